"""Edge weights for a graph whose pattern is settled."""

import numpy as np
from scipy import sparse

from fairweave.neighbors._space import Space

# An edge that fairness asked for keeps some weight however long it is, so no degree is zero.
SMALLEST_WEIGHT = 1e-6


def weighted(pattern: sparse.csr_array, space: Space, mode: str) -> sparse.csr_array:
    """Return the edges of `pattern` with weight 1, their length, or Eq. 1 of their length."""
    if mode == "connectivity":
        data = np.ones(pattern.nnz)
    else:
        data = space.distances(pattern.indptr, pattern.indices)
    if mode == "gaussian":
        sample = data[:: 1 + len(data) // 2**20]
        sigma = np.median(sample[sample > 0]) if sample.any() else 1.0
        data = np.maximum(np.exp(-0.5 * np.minimum(data / sigma, 10) ** 2), SMALLEST_WEIGHT)
    return sparse.csr_array((data, pattern.indices, pattern.indptr), shape=pattern.shape)


def sort_by_weight(graph: sparse.csr_array, k: int) -> None:
    """Put the lightest of each row's k entries first, as scikit-learn's estimators expect."""
    data, indices = graph.data.reshape(-1, k), graph.indices.reshape(-1, k)
    order = np.argsort(data, axis=1)
    data[:], indices[:] = np.take_along_axis(data, order, 1), np.take_along_axis(indices, order, 1)
