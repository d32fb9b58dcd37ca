"""FairAdj: train an autoencoder, reweight the edges that it averages over, and repeat."""

import logging
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import (
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave._inputs.pairs import CROSS, SAME
from fairweave.errors import needs_extra
from fairweave.links._base import LinkModel
from fairweave.links.fairadj._saved import SAVED_STATE
from fairweave.links.reweighting import (
    Gap,
    all_pairs_gap,
    edge_gap,
    edge_types,
    known_members,
    lower_gap,
    mean_filter,
)

with needs_extra("gnn", "FairAdj"):
    import torch

    from fairweave.links.fairadj._encoder import Encoder
    from fairweave.links.fairadj._features import Features
    from fairweave.links.fairadj._sparse import SparseMatrix
    from fairweave.links.fairadj._training import (
        Trainer,
        find_device,
        seeded_globally,
        torch_generator,
        torch_threads,
    )
    from fairweave.links.fairadj._user_encoder import UserEncoder

# Equal means on edges cost almost no accuracy, while on all pairs they cost much of it.
AUTO_STRENGTH = {"all_pairs": 0.62, "edges": 1.0}

FAIRADJ_RULES = {
    "encoder": Rule(
        lambda module: module is None or isinstance(module, torch.nn.Module),
        "a torch.nn.Module or None",
    ),
    "objective": one_of("auto", "all_pairs", "edges"),
    "strength": number(0, 1) | one_of("auto"),
    "n_components": integer(1),
    "n_hidden": integer(1),
    "n_rounds": integer(1),
    "n_epochs": integer(1),
    "n_fair_steps": integer(0),
    "learning_rate": POSITIVE,
    "device": Rule(lambda name: isinstance(name, str), "a name such as 'auto', 'cpu' or 'cuda:0'"),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}


class FairAdj(LinkModel):
    """A variational graph autoencoder whose adjacency is reweighted for dyadic fairness.

    It narrows the gap between the mean logits of same-group and cross-group pairs, and promises no
    bound. See docs/fairadj.md.

    Parameters
    ----------
    encoder : torch.nn.Module, optional
        Takes the place of the two graph convolutions, and of `n_hidden` and `n_components`. A copy
        is trained. It is called as ``encoder(x, edge_index, edge_weight)``, like a model of
        PyTorch Geometric, and returns the embedding, or its means and log standard deviations.
    objective : {"auto", "all_pairs", "edges"}, default="auto"
        The pairs whose gap is narrowed. "auto" takes all pairs if the graph has under half of the
        cross-group edges that random mixing would give it, and else the edges.
    strength : float from 0 to 1 or "auto", default="auto"
        The share of the gap that each round sets out to remove. "auto" is 0.62 for all pairs and
        1 for the edges.
    n_components : int, default=16
        The width of the embedding.
    n_hidden : int, default=32
        The width of the hidden layer.
    n_rounds : int, default=4
        How often training the network alternates with reweighting the adjacency.
    n_epochs : int, default=50
        Steps on the network's weights in each round.
    n_fair_steps : int, default=20
        Steps on the adjacency in each round. 0 gives the plain autoencoder, as does strength 0.
    learning_rate : float, default=0.005
        Adam's, for the network's weights.
    device : str, default="auto"
        A torch device. "auto" is a CUDA GPU if there is one.
    n_jobs : int or None, default=-1
        CPU threads. The result does not depend on their number.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
    adjacency_ : csr_array of shape (n_nodes, n_nodes)
        Row i holds the weights, summing to 1, with which node i averages itself and its
        neighbors. Weights that fell to zero stay stored.
    encoder_ : torch.nn.Module or None
        The trained copy of `encoder`. A model file holds neither.
    objective_ : str
        "all_pairs" or "edges".
    history_ : dict of lists of lists, one for each round
        "loss" before each epoch, and "gap" before the first fairness step and after each.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = FairAdj(random_state=0).fit(ring, sensitive_features=list("aaaabbbb"))
    >>> model.embedding_.shape, model.adjacency_.nnz
    ((8, 16), 24)
    """

    _saved_state = SAVED_STATE

    def __init__(
        self,
        *,
        encoder: Any = None,
        objective: str = "auto",
        strength: float | str = "auto",
        n_components: int = 16,
        n_hidden: int = 32,
        n_rounds: int = 4,
        n_epochs: int = 50,
        n_fair_steps: int = 20,
        learning_rate: float = 0.005,
        device: str = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.encoder = encoder
        self.objective = objective
        self.strength = strength
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_rounds = n_rounds
        self.n_epochs = n_epochs
        self.n_fair_steps = n_fair_steps
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, adjacency: Any, X: Any = None, *, sensitive_features: Any, exclude: Any = None
    ) -> Self:
        """Learn the embedding and the adjacency.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
            It is read as undirected. Edge weights set the starting adjacency.
        X : array or sparse matrix of shape (n_nodes, n_features), optional
            Node features. Each column is standardised.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
            Nodes of unknown group are embedded, but are in no pair of the gap.
        exclude : array-like of shape (m, 2), optional
            Pairs of nodes that are never shown to each other, also after saving.

        Returns
        -------
        self
        """
        check_options(FAIRADJ_RULES, **self.get_params())
        X = self._read(adjacency, X, sensitive_features, exclude)
        device = find_device(self.device)
        graph, groups = self.graph_, self.groups_
        objective = _choose_objective(graph, groups) if self.objective == "auto" else self.objective
        gap = all_pairs_gap(groups) if objective == "all_pairs" else edge_gap(graph, groups)
        strength = AUTO_STRENGTH[objective] if self.strength == "auto" else float(self.strength)
        n_fair_steps = self.n_fair_steps if strength > 0 else 0
        rng = torch_generator(device, generator(self.random_state))
        fair_adjacency = mean_filter(graph)
        history: dict[str, list[list[float]]] = {"loss": [], "gap": []}

        with torch_threads(self.n_jobs), seeded_globally(rng):
            x = Features(X, len(groups), device)
            messages = SparseMatrix(fair_adjacency, device)
            encoder: Encoder | UserEncoder
            if self.encoder is None:
                encoder = Encoder(x.n_features, self.n_hidden, self.n_components, rng)
            else:
                encoder = UserEncoder(self.encoder, x, messages)
            trainer = Trainer(encoder, x, messages, self.learning_rate, rng)
            for round_number in range(1, self.n_rounds + 1):
                logging.getLogger("fairweave").info("Training FairAdj, round %d", round_number)
                history["loss"].append(trainer.run(self.n_epochs))
                weights, gaps = lower_gap(
                    fair_adjacency, _gap_of_weights(trainer, gap), strength, n_fair_steps
                )
                history["gap"].append(gaps)
                fair_adjacency.data = weights
                messages.set_weights(weights)
            self.embedding_ = trainer.embedding().cpu().numpy()
        self.encoder_ = encoder.module if isinstance(encoder, UserEncoder) else None
        self.adjacency_ = fair_adjacency
        self.objective_ = objective
        self.history_ = history
        return self


def _gap_of_weights(trainer: Trainer, gap_of_embedding: Gap) -> Gap:
    """Return the gap as a function of the adjacency's weights, with the encoder held fixed."""
    adjacency = trainer.adjacency
    means_of = trainer.encoder.means_by_adjacency(trainer.x)

    def gap(weights: np.ndarray) -> tuple[float, np.ndarray]:
        adjacency.set_weights(weights, requires_grad=True)
        z = means_of(adjacency)
        value, z_gradient = gap_of_embedding(z.numpy(force=True))
        (gradient,) = torch.autograd.grad(z, adjacency.weights, z.new_tensor(z_gradient))
        return value, gradient.numpy(force=True)

    return gap


def _choose_objective(graph: sparse.csr_array, groups: Groups) -> str:
    """Return "all_pairs" where groups keep apart. Where they mix, that gap is near zero already.

    Groups keep apart if they have under half of the cross-group edges that a random graph with the
    same degrees would have (the configuration model).
    """
    counts = np.bincount(edge_types(graph, groups), minlength=2)
    if counts[SAME] == 0 or counts[CROSS] == 0:
        return "all_pairs"
    members = known_members(groups)
    is_known = members.sum(axis=0)
    volumes = members @ (graph.sign() @ is_known)  # Each group's sum of degrees among known nodes.
    expected_cross = volumes.sum() - volumes @ volumes / volumes.sum()
    return "all_pairs" if counts[CROSS] < expected_cross / 2 else "edges"
