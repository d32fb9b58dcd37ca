"""FairDrop: a graph network trained on edges drawn in favor of cross-group ones."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import maxabs_scale, normalize

from fairweave._inputs.adjacency import from_edges
from fairweave._inputs.options import Seed
from fairweave._inputs.pairs import CROSS, SAME, pair_types
from fairweave._inputs.points import Points
from fairweave.baselines._training_pairs import NonEdges, edges_of
from fairweave.errors import InputError, needs_extra
from fairweave.links.reweighting import NOT_FINITE
from fairweave.metrics import graph_filter

with needs_extra("gnn", "FairDrop"):
    import torch
    from torch import Tensor

    from fairweave.baselines._vgae import VGAE
    from fairweave.links.fairadj import Encoder, SparseMatrix

_EPOCHS_PER_DRAW = 10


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

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = FairDrop(n_epochs=10, random_state=0)
    >>> model.fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 128)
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
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(
        self,
        encoder: Encoder,
        X: Points | None,
        torch_rng: torch.Generator,
        rng: np.random.Generator,
    ) -> Tensor:
        graph = self.graph_
        n_nodes = graph.shape[0]
        device = torch_rng.device
        features = sparse.eye_array(n_nodes) if X is None else normalize(maxabs_scale(X))
        x = SparseMatrix(sparse.csr_array(features), device)
        edges = edges_of(graph)
        non_edges = NonEdges(graph)
        weights = graph[edges[:, 0], edges[:, 1]]
        types = pair_types(edges, self.groups_)
        self_loops = weights.mean() * sparse.eye_array(n_nodes)
        optimizer = torch.optim.Adam(encoder.parameters(), self.learning_rate, fused=True)

        def normalized(subgraph: sparse.csr_array) -> SparseMatrix:
            return SparseMatrix(graph_filter(subgraph + self_loops, "symmetric"), device)

        def embed(adjacency: SparseMatrix) -> Tensor:
            return encoder.convolve(x @ encoder.to_hidden, adjacency) @ encoder.to_mean

        for epoch in range(self.n_epochs):
            if epoch % _EPOCHS_PER_DRAW == 0:
                is_kept = draw_edges(types, self.delta, rng)
                positives = edges[is_kept]
                adjacency = normalized(from_edges(positives, weights[is_kept], n_nodes))
            if len(positives) == 0:
                continue
            negatives = non_edges.draw(len(positives), rng)
            signs = np.repeat([1.0, -1.0], [len(positives), len(negatives)])
            examples = from_edges(np.vstack([positives, negatives]), signs, n_nodes)
            z = embed(adjacency)
            optimizer.zero_grad()
            z.backward(logistic_gradient(z, SparseMatrix(examples, device)))
            optimizer.step()
        z = embed(normalized(graph))
        if not z.isfinite().all():
            raise InputError(*NOT_FINITE)
        return z


def draw_edges(types: np.ndarray, delta: float, rng: np.random.Generator) -> np.ndarray:
    """Return which edges FairDrop keeps, given their `pair_types`."""
    chances = 0.5 + delta * (types == CROSS) - delta * (types == SAME)
    return rng.random(len(types)) < chances


def logistic_gradient(z: Tensor, examples: SparseMatrix) -> Tensor:
    """Return the gradient of the mean logistic loss of ``z @ z.T`` on symmetric entries of ±1."""
    signs = examples.weights
    logits = examples.entry_products(z, z)
    slopes = -signs * (-signs * logits).sigmoid()
    return examples.multiply(2 * slopes / len(signs), z)
