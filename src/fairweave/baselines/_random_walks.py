"""The random walks of node2vec and Fairwalk."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel


def share_among_groups(graph: sparse.csr_array, codes: np.ndarray) -> sparse.csr_array:
    """Rescale each row so that every group among the node's neighbors has a weight of 1."""
    rows, columns = graph.tocoo().coords
    _, cells = np.unique(rows * np.int64(codes.max() + 1) + codes[columns], return_inverse=True)
    weights = graph.data / np.bincount(cells, graph.data)[cells]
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
    chances = np.array([1 / p, 1, 1 / q])
    walks = np.empty((len(starts), length), np.int32)
    walks[:, 0] = starts
    bounds = np.r_[0, shares.cumsum()]
    _walk(graph.indptr, graph.indices, bounds, chances / chances.max(), rng, walks)
    return walks


@kernel
def _walk(
    indptr: np.ndarray,
    indices: np.ndarray,
    bounds: np.ndarray,
    chances: np.ndarray,
    rng: np.random.Generator,
    walks: np.ndarray,
) -> None:
    """Propose steps by weight and accept them by chance, which needs no table per edge."""
    for walk in walks:
        for at in range(1, len(walk)):
            start, stop = indptr[walk[at - 1]], indptr[walk[at - 1] + 1]
            while True:
                point = bounds[start] + rng.random()
                walk[at] = indices[start + np.searchsorted(bounds[start + 1 : stop], point)]
                if at == 1:
                    break
                known = indices[indptr[walk[at - 2]] : indptr[walk[at - 2] + 1]]
                is_near = known[np.searchsorted(known[:-1], walk[at])] == walk[at]
                if rng.random() < chances[0 if walk[at] == walk[at - 2] else 1 if is_near else 2]:
                    break
