"""The edges and non-edges on which link baselines train."""

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import pair_keys
from fairweave.errors import InputError
from fairweave.links import sample_non_edges


def edges_of(graph: sparse.csr_array) -> np.ndarray:
    """Return each edge of a symmetric graph once, in the order of its entries."""
    ends = np.column_stack(graph.tocoo().coords)
    return ends[ends[:, 0] < ends[:, 1]]


class NonEdges:
    """The pairs of nodes that a graph does not link."""

    def __init__(self, graph: sparse.csr_array) -> None:
        n_nodes = graph.shape[0]
        self._n_nodes = n_nodes
        self._edge_keys = pair_keys(edges_of(graph), n_nodes)
        self._n_non_edges = n_nodes * (n_nodes - 1) // 2 - len(self._edge_keys)
        if self._n_non_edges == 0:
            raise InputError("Every pair of nodes is linked, so there is no link to predict.")

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return `size` distinct non-edges, or all if there are fewer, with shape (m, 2)."""
        return sample_non_edges(self._edge_keys, self._n_nodes, min(size, self._n_non_edges), rng)
