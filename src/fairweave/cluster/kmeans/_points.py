"""Points as the k-means kernels read them: shuffled, centred, scaled, and mostly in float32."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.arithmetic import round_up
from fairweave._compute.kernels import hot_kernel, unsigned
from fairweave._compute.simd import LANES, aligned_zeros
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points
from fairweave.cluster.kmeans._kernels import BATCH, Centres

_MEDIAN_ROWS = 255


class ShuffledPoints(NamedTuple):
    """Rows in random order, so that the first m of them are a sample for any m.

    A batch of zero rows follows the last, since the kernels read whole batches.
    """

    values: np.ndarray  # Row after row, or the entries of a CSR matrix.
    indptr: np.ndarray | None
    indices: np.ndarray | None
    norms: np.ndarray  # Each row's squared length.
    n_features: int

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The first three arguments of the kernels."""
        return self.values, self.indptr, self.indices

    def take(self, rows: np.ndarray) -> Points:
        """Return some rows, as an array or a sparse matrix."""
        if self.indptr is None:
            return self.values.reshape(-1, self.n_features)[rows]
        shape = (len(self.indptr) - 1, self.n_features)
        return sparse.csr_array((self.values, self.indices, self.indptr), shape)[rows]

    def empty_centres(self, n_clusters: int) -> Centres:
        """Return room for centres of these points."""
        return empty_centres(n_clusters, self.n_features, self.values.dtype)


def empty_centres(n_clusters: int, n_features: int, dtype: Any) -> Centres:
    """Return room for the centres of points of this `dtype`."""
    padded = aligned_zeros((n_features + 1, round_up(n_clusters, LANES)), dtype)
    padded[-1] = np.inf
    return Centres(
        means=np.zeros((n_clusters, n_features)),
        sums=np.zeros((n_clusters, n_features)),
        weights=padded[:-1],
        offsets=padded[-1],
    )


def whole_batch_arrays(X: Points) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Return the first three arguments of the kernels for rows as they are: a batch at least."""
    n_lacking = max(BATCH - X.shape[0], 0)
    if sparse.issparse(X):
        return X.data, np.append(X.indptr, X.indptr[-1:].repeat(n_lacking)), X.indices
    if n_lacking:
        X = np.concatenate([X, np.zeros((n_lacking, X.shape[1]))])
    return X.ravel(), None, None


def shuffled_points(X: Points, order: np.ndarray, dtype: Any) -> ShuffledPoints:
    """Return the rows ``X[order]``, moved and scaled so that `dtype` holds their distances well."""
    n_rows, n_features = X.shape
    if sparse.issparse(X):
        X = X[order]
        X.data /= abs(X.data).max(initial=0) or 1.0
        norms = X.power(2).sum(axis=1)
        indptr = np.r_[X.indptr, np.full(BATCH, X.nnz)].astype(np.int64)
        indices = X.indices.astype(np.uint32)
        return ShuffledPoints(X.data.astype(dtype), indptr, indices, norms, n_features)
    sample = X[order[:_MEDIAN_ROWS]]
    centre = np.median(sample, axis=0)
    scale = abs(sample - centre).max() or abs(X - centre).max() or 1.0
    values = np.empty((n_rows + BATCH, n_features), dtype)
    values[n_rows:] = 0
    norms = np.empty(n_rows)

    def copy_block(start: int, stop: int) -> None:
        _copy_rows(X, order[start:stop], centre, 1 / scale, values[start:stop], norms[start:stop])

    in_blocks(copy_block, n_rows, 1 + 2**18 // n_features)
    return ShuffledPoints(values.reshape(-1), None, None, norms, n_features)


@hot_kernel
def _copy_rows(
    X: np.ndarray,
    rows: np.ndarray,
    centre: np.ndarray,
    factor: float,
    out: np.ndarray,
    norms: np.ndarray,
) -> None:
    for at in range(len(rows)):
        point, copy = X[unsigned(rows[at])], out[at]
        for feature in range(len(point)):
            copy[feature] = (point[feature] - centre[feature]) * factor
        norm = 0.0
        for feature in range(len(point)):
            norm += np.float64(copy[feature]) * np.float64(copy[feature])
        norms[at] = norm
