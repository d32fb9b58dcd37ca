"""Edge weights for a graph whose pattern is settled."""

import numpy as np
from scipy import sparse

from fairweave.neighbors._space import Space

# An edge that fairness asked for keeps some weight however long it is, so no degree is zero.
_SMALLEST_WEIGHT = 1e-6
_MAX_SIGMAS = 10  # Far past the smallest weight. It keeps the square from overflow.
_SAMPLE_EDGES = 2**20


def weighted(pattern: sparse.csr_array, space: Space, mode: str) -> sparse.csr_array:
    """Return the edges of `pattern` with weight 1, their length, or a Gaussian of their length."""
    if mode == "connectivity":
        weights = np.ones(pattern.nnz)
    else:
        weights = space.distances(pattern.indptr, pattern.indices)
    if mode == "gaussian":
        weights = _gaussian(weights)
    return sparse.csr_array((weights, pattern.indices, pattern.indptr), shape=pattern.shape)


def _gaussian(lengths: np.ndarray) -> np.ndarray:
    """Return ``exp(-length^2 / (2 sigma^2))``, where sigma is the median length that is not 0."""
    sample = lengths[:: 1 + len(lengths) // _SAMPLE_EDGES]
    sigma = np.median(sample[sample > 0]) if sample.any() else 1.0
    weights = np.exp(-0.5 * np.minimum(lengths / sigma, _MAX_SIGMAS) ** 2)
    return np.maximum(weights, _SMALLEST_WEIGHT)


def sort_by_weight(graph: sparse.csr_array, k: int) -> None:
    """Put the lightest of each row's k entries first, as scikit-learn's estimators expect."""
    weights = graph.data.reshape(-1, k)
    indices = graph.indices.reshape(-1, k)
    order = np.argsort(weights, axis=1)
    weights[:] = np.take_along_axis(weights, order, axis=1)
    indices[:] = np.take_along_axis(indices, order, axis=1)
