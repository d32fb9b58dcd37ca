"""The random walks of node2vec and Fairwalk."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel

# Where a step leads, seen from the node before: back to it, to its neighbor, or further.
_BACK, _NEAR, _FAR = range(3)


def share_among_groups(graph: sparse.csr_array, codes: np.ndarray) -> sparse.csr_array:
    """Rescale each row so that every group among the node's neighbors has a weight of 1."""
    rows, columns = graph.tocoo().coords
    n_groups = np.int64(codes.max() + 1)
    _, row_and_group = np.unique(rows * n_groups + codes[columns], return_inverse=True)
    totals = np.bincount(row_and_group, weights=graph.data)
    weights = graph.data / totals[row_and_group]
    return sparse.csr_array((weights, graph.indices, graph.indptr), graph.shape)


def random_walks(
    graph: sparse.csr_array,
    starts: np.ndarray,
    length: int,
    p: float,
    q: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a walk of `length` nodes from each start, which must have an edge.

    An edge's weight counts 1/p times if it leads back, once if it leads to a neighbor of the
    last node, and 1/q times otherwise. The pattern of `graph` is symmetric and sorted.
    """
    shares = graph.data / np.repeat(graph.sum(axis=1), np.diff(graph.indptr))
    cumulative_shares = np.concatenate([[0], shares.cumsum()])
    biases = np.array([1 / p, 1, 1 / q])  # by _BACK, _NEAR and _FAR
    walks = np.empty((len(starts), length), np.int32)
    walks[:, 0] = starts
    _fill_walks(graph.indptr, graph.indices, cumulative_shares, biases / biases.max(), rng, walks)
    return walks


@kernel
def _fill_walks(
    indptr: np.ndarray,
    indices: np.ndarray,
    cumulative_shares: np.ndarray,
    acceptance: np.ndarray,
    rng: np.random.Generator,
    walks: np.ndarray,
) -> None:
    """Fill each walk from its first node by rejection sampling, which needs no table per edge.

    A step is proposed by edge weight, and kept with the `acceptance` of where it leads.
    """
    for walk in walks:
        for position in range(1, len(walk)):
            current = walk[position - 1]
            start, stop = indptr[current], indptr[current + 1]
            while True:
                draw = cumulative_shares[start] + rng.random()
                proposed = indices[
                    start + np.searchsorted(cumulative_shares[start + 1 : stop], draw)
                ]
                if position == 1:
                    break
                previous = walk[position - 2]
                neighbors = indices[indptr[previous] : indptr[previous + 1]]
                if proposed == previous:
                    direction = _BACK
                elif neighbors[np.searchsorted(neighbors[:-1], proposed)] == proposed:
                    direction = _NEAR
                else:
                    direction = _FAR
                if rng.random() < acceptance[direction]:
                    break
            walk[position] = proposed
