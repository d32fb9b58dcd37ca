"""From a node's features to the few numbers that its profile starts with."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_range_finder
from sklearn.utils.sparsefuncs import mean_variance_axis

from fairweave._compute.rows import unit_rows
from fairweave._inputs.points import Points
from fairweave.errors import InputError

_LEAST_SPREAD = 1e-12  # Relative to its mean. A column that varies less is constant.


class FeatureMap(NamedTuple):
    """Weights each column, keeps the main axes, and centres. It is kept for nodes that come later.

    Attributes
    ----------
    are_counts : bool
        Whether the columns are counts that are mostly zero. Their square roots get TF-IDF weights,
        and each row gets length 1. Other columns are standardised.
    shift, scale : ndarray of shape (n_features,)
        A column becomes ``(column - shift) * scale``.
    axes : ndarray of float32, shape (n_features, width), or None
        None if the columns are few enough to keep.
    centre : ndarray of shape (width,)
    """

    are_counts: bool
    shift: np.ndarray
    scale: np.ndarray
    axes: np.ndarray | None
    centre: np.ndarray

    def transform(self, X: Points) -> np.ndarray:
        """Return the vectors of new nodes."""
        if X.shape[1] != len(self.scale):
            raise InputError(f"X has {X.shape[1]:,} columns, but had {len(self.scale):,} at fit.")
        if self.are_counts and X.min() < 0:
            raise InputError("X has a negative number, but held only counts at fit.")
        return self._projected(self._weighted(X)) - self.centre

    def _weighted(self, X: Points) -> Points:
        if self.are_counts:
            return unit_rows((sparse.csr_array(X).sqrt() * self.scale).tocsr())
        if sparse.issparse(X) and not self.shift.any():
            return (X * self.scale).tocsr()
        return (X - self.shift) * self.scale

    def _projected(self, weighted: Points) -> np.ndarray:
        if self.axes is None:
            return weighted.toarray() if sparse.issparse(weighted) else weighted
        return weighted.astype(np.float32, copy=False) @ self.axes


def fit_feature_map(
    X: Points, width: int, sorts_beyond: int, rng: np.random.Generator
) -> tuple[FeatureMap, np.ndarray]:
    """Return the map to at most `width` numbers, and the vectors of `X`.

    If there are more than `sorts_beyond` numbers, they are the principal components in order.
    """
    n_nodes, n_features = X.shape
    n_nonzero = (X != 0).sum(axis=0)
    are_counts = bool(X.min() >= 0 and n_nonzero.mean() < n_nodes / 4)
    shift = np.zeros(n_features)
    if are_counts:
        scale = np.log((1 + n_nodes) / (1 + n_nonzero))
    else:
        mean, spread = _mean_and_spread(X)
        scale = 1 / np.where(spread > _LEAST_SPREAD * abs(mean), spread, 1)
        shift = shift if sparse.issparse(X) else mean
    found = FeatureMap(are_counts, shift, scale, axes=None, centre=np.empty(0))
    weighted = found._weighted(X)
    if n_features > width:
        weighted = weighted.astype(np.float32)
        seed = int(rng.integers(2**31))
        axes = randomized_range_finder(
            weighted.T, size=width, n_iter=1, power_iteration_normalizer="none", random_state=seed
        )
        found = found._replace(axes=np.ascontiguousarray(axes))

    vectors = found._projected(weighted)
    centre = vectors.mean(axis=0, dtype=np.float64)
    vectors = (vectors - centre.astype(vectors.dtype)).astype(np.float32, copy=False)
    if vectors.shape[1] > sorts_beyond:
        rotation = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1].copy()
        found = found._replace(axes=rotation if found.axes is None else found.axes @ rotation)
        centre = centre @ rotation
        vectors = vectors @ rotation
    return found._replace(centre=centre), vectors


def _mean_and_spread(X: Points) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation."""
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X.astype(np.float64), axis=0)
        return mean, np.sqrt(variance)
    return X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
