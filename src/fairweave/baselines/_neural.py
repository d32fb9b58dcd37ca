"""Link baselines on the encoder of FairAdj: VGAE, its adversarial form, and FairDrop."""

try:
    import torch
except ModuleNotFoundError as error:
    raise ImportError(
        "VGAE, AdversarialVGAE and FairDrop need PyTorch: pip install 'fairweave[gnn]'."
    ) from error

import logging
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import maxabs_scale, normalize
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from fairweave._inputs.adjacency import from_edges
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed, check_options, generator, number
from fairweave._inputs.pairs import CROSS, SAME, pair_types
from fairweave._inputs.points import Points
from fairweave.baselines._sampling import NonEdges, edges_of
from fairweave.errors import InputError
from fairweave.links import NOT_FINITE, LinkModel, fairadj, mean_filter, membership
from fairweave.links.fairadj import FAIRADJ_RULES, Features, SparseMatrix, Trainer
from fairweave.metrics import graph_filter

_RULES = {**FAIRADJ_RULES, "penalty": number(0), "delta": number(0, 0.5)}
_ADVERSARY_WIDTH = 16
_REDRAW_EVERY = 10  # epochs


class VGAE(LinkModel):
    """The variational graph autoencoder (Kipf and Welling, 2016). It ignores the groups.

    It is `FairAdj` without fairness steps, at the learning rate of the papers.

    Parameters
    ----------
    n_components, n_hidden : int, default=16 and 32
        The widths of the embedding and the hidden layer.
    n_epochs : int, default=200
    learning_rate : float, default=0.01
    device, n_jobs, random_state
        As in `FairAdj`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> VGAE(random_state=0).fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 16)
    """

    def __init__(
        self,
        *,
        n_components: int = 16,
        n_hidden: int = 32,
        n_epochs: int = 200,
        learning_rate: float = 0.01,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any) -> Self:
        """Learn the embedding. The arguments are those of `FairAdj.fit`."""
        check_options(_RULES, **self.get_params())
        X, device = self._read(adjacency, X, sensitive_features), fairadj.find_device(self.device)
        rng = generator(self.random_state)
        noise = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        logging.getLogger("fairweave").info("Training %s", type(self).__name__)
        with fairadj.torch_threads(self.n_jobs):
            width = len(self.groups_) if X is None else X.shape[1]
            encoder = fairadj.VGAE(width, self.n_hidden, self.n_components, noise)
            self.embedding_ = self._train(encoder, X, noise, rng).numpy(force=True)
        return self

    def _train(
        self,
        encoder: fairadj.VGAE,
        X: Points | None,
        noise: torch.Generator,
        rng: np.random.Generator,
    ) -> Tensor:
        x = Features(X, len(self.groups_), noise.device)
        adjacency = SparseMatrix(mean_filter(self.graph_), noise.device)
        trainer = Trainer(encoder, x, adjacency, self.learning_rate, noise)
        trainer.run(self.n_epochs, self._penalty(trainer))
        return trainer.embedding()

    def _penalty(self, trainer: Trainer) -> Callable[[Tensor], Tensor] | None:
        return None


class AdversarialVGAE(VGAE):
    """A `VGAE` that learns to hide the groups from a small classifier of its embedding.

    Parameters
    ----------
    penalty : float, default=10.0
        The weight, lambda, of the classifier's cross-entropy. Nodes of unknown group have none.
    learning_rate : float, default=0.001
        For both networks. The other options are those of `VGAE`.
    """

    def __init__(
        self,
        *,
        penalty: float = 10.0,
        n_components: int = 16,
        n_hidden: int = 32,
        n_epochs: int = 200,
        learning_rate: float = 0.001,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            n_components=n_components,
            n_hidden=n_hidden,
            n_epochs=n_epochs,
            learning_rate=learning_rate,
            device=device,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.penalty = penalty

    def _penalty(self, trainer: Trainer) -> Callable[[Tensor], Tensor]:
        adversary = Adversary(self.n_components, self.groups_, trainer.rng)
        trainer.optimizer.add_param_group({"params": adversary.parameters()})
        return lambda z: self.penalty * adversary(z)


class Adversary(nn.Module):
    """A classifier of the known groups, with one hidden layer, and one output for two groups."""

    def __init__(self, n_components: int, groups: Groups, rng: torch.Generator) -> None:
        super().__init__()
        members = membership(groups).tocoo()
        n_groups = members.shape[0]
        if n_groups < 2:
            raise InputError(f"An adversary needs two known groups, but there are {n_groups}.")
        self.codes, self.nodes = torch.tensor(np.array(members.coords), device=rng.device).long()

        def layer(n_in: int, n_out: int) -> nn.Module:
            linear = nn.utils.skip_init(nn.Linear, n_in, n_out, device=rng.device)
            for weights in linear.parameters():  # Torch's usual start, from our own generator.
                nn.init.uniform_(weights, -(n_in**-0.5), n_in**-0.5, generator=rng)
            return linear

        last = layer(_ADVERSARY_WIDTH, 1 if n_groups == 2 else n_groups)
        self.layers = nn.Sequential(layer(n_components, _ADVERSARY_WIDTH), nn.ReLU(), last)

    def forward(self, z: Tensor) -> Tensor:
        """Return the cross-entropy. Its gradient reaches `z` with the sign reversed."""
        logits = self.layers((2 * z.detach() - z).index_select(0, self.nodes))
        if logits.shape[1] == 1:
            return binary_cross_entropy_with_logits(logits[:, 0], self.codes.float())
        return cross_entropy(logits, self.codes)


class FairDrop(VGAE):
    """A graph network trained on edges drawn in favor of cross-group ones (Spinelli et al., 2021).

    Every ten epochs it draws the edges that pass messages and serve as positives, and every epoch
    as many non-edges. It then embeds the whole graph. Nothing in it is variational.
    Each feature is divided by its largest size, and each node's features by their length.

    Parameters
    ----------
    delta : float from 0 to 0.5, default=0.16
        A cross-group edge is kept with chance 1/2 + delta, a same-group edge with 1/2 - delta,
        and an edge with an end of unknown group with 1/2.
    n_components, n_hidden : int, default=128
    n_epochs : int, default=100
    learning_rate : float, default=0.005
    device, n_jobs, random_state
        As in `FairAdj`.
    """

    def __init__(
        self,
        *,
        delta: float = 0.16,
        n_components: int = 128,
        n_hidden: int = 128,
        n_epochs: int = 100,
        learning_rate: float = 0.005,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.delta = delta
        self.n_components, self.n_hidden = n_components, n_hidden
        self.n_epochs, self.learning_rate = n_epochs, learning_rate
        self.device, self.n_jobs, self.random_state = device, n_jobs, random_state

    def _train(
        self,
        encoder: fairadj.VGAE,
        X: Points | None,
        noise: torch.Generator,
        rng: np.random.Generator,
    ) -> Tensor:
        graph, n, device = self.graph_, len(self.groups_), noise.device
        rows = sparse.eye_array(n) if X is None else normalize(maxabs_scale(X))
        x = SparseMatrix(sparse.csr_array(rows), device)
        edges, non_edges = edges_of(graph), NonEdges(graph)
        weights, types = graph[edges[:, 0], edges[:, 1]], pair_types(edges, self.groups_)
        loops = weights.mean() * sparse.eye_array(n)
        optimizer = torch.optim.Adam(encoder.parameters(), self.learning_rate, fused=True)

        def messages(kept: sparse.csr_array) -> SparseMatrix:
            return SparseMatrix(graph_filter(kept + loops, "symmetric"), device)

        def embed(adjacency: SparseMatrix) -> Tensor:
            return encoder.convolve(x @ encoder.to_hidden, adjacency) @ encoder.to_mean

        for epoch in range(self.n_epochs):
            if epoch % _REDRAW_EVERY == 0:
                is_kept = draw_edges(types, self.delta, rng)
                links = edges[is_kept]
                adjacency = messages(from_edges(links, weights[is_kept], n))
            if len(links):
                others = non_edges.draw(len(links), rng)
                signs = np.repeat([1.0, -1.0], [len(links), len(others)])
                examples = SparseMatrix(from_edges(np.vstack([links, others]), signs, n), device)
                z = embed(adjacency)
                optimizer.zero_grad()
                z.backward(logistic_gradient(z, examples))
                optimizer.step()
        z = embed(messages(graph))
        if not z.isfinite().all():
            raise InputError(NOT_FINITE)
        return z


def draw_edges(types: np.ndarray, delta: float, rng: np.random.Generator) -> np.ndarray:
    """Return which edges FairDrop keeps, given their `pair_types`."""
    return rng.random(len(types)) < 0.5 + delta * (types == CROSS) - delta * (types == SAME)


def logistic_gradient(z: Tensor, examples: SparseMatrix) -> Tensor:
    """Return the gradient of the mean logistic loss of ``z @ z.T`` on symmetric entries of ±1."""
    signs = examples.weights
    slopes = -signs * (-signs * examples.entries(z, z)).sigmoid()
    return examples.multiply(2 * slopes / len(signs), z)
