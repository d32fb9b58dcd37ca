"""The edges and non-edges on which link baselines train."""

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import pair_keys
from fairweave.errors import InputError
from fairweave.links import sample_non_edges


def edges_of(graph: sparse.csr_array) -> np.ndarray:
    """Return each edge of a symmetric graph once, in the order of its entries."""
    ends = np.c_[graph.tocoo().coords]
    return ends[ends[:, 0] < ends[:, 1]]


class NonEdges:
    """The pairs of nodes that a graph does not link."""

    def __init__(self, graph: sparse.csr_array) -> None:
        self._n_nodes = n = graph.shape[0]
        self._taken = pair_keys(edges_of(graph), n)
        self._n_free = n * (n - 1) // 2 - len(self._taken)
        if not self._n_free:
            raise InputError("Every pair of nodes is linked, so there is no link to predict.")

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return `size` distinct ones, or all if there are fewer."""
        return sample_non_edges(self._taken, self._n_nodes, min(size, self._n_free), rng)
