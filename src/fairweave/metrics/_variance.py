"""The share of the points' variance that their clusters explain."""

from typing import Any

import numpy as np

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.points import Points, as_points
from fairweave._inputs.row_rules import as_weights
from fairweave.metrics._labels import indicator_matrix
from fairweave.metrics._noise import without_noise

BLOCK_CELLS = 2**18


def explained_variance(X: Any, labels: Any, *, sample_weight: Any = None) -> float | None:
    """Return the sum of squares between the clusters, as a share of the total sum of squares.

    It is what k-means maximizes: ``1 - inertia / total``.

    Parameters
    ----------
    X : array-like or sparse array of shape (n_rows, n_features)
        The points.
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float or None
        From 0 to 1; higher is better. None if all rows are the same.

    See Also
    --------
    silhouette : A measure of fit that does not rise with the number of clusters.

    Examples
    --------
    >>> round(explained_variance([[0], [2], [4], [6]], [0, 0, 1, 1]), 2)
    0.8
    """
    X, labels, sample_weight = align_rows(X=X, labels=labels, sample_weight=sample_weight)
    X = as_points(X)
    clustered = without_noise(labels, n_rows=X.shape[0])
    clusters = clustered.clusters
    weights = as_weights(sample_weight, X.shape[0])
    weights = (
        np.ones(len(clusters)) if weights is None else clustered.rows_of(weights / weights.max())
    )
    if not weights.any():
        return None
    sums, squares = _sums(clustered.rows_of(X), clusters.codes, len(clusters.names), weights)
    sizes = np.bincount(clusters.codes, weights, len(clusters.names))
    of_the_mean = (sums.sum(axis=0) ** 2).sum() / sizes.sum()
    between = ((sums**2).sum(axis=1) / np.where(sizes > 0, sizes, 1)).sum() - of_the_mean
    total = squares - of_the_mean
    return float(np.clip(between / total, 0, 1)) if total > 1e-12 * squares else None


def _sums(
    X: Points, codes: np.ndarray, n_clusters: int, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return each cluster's weighted sum of rows, and the weighted sum of all squared cells.

    Dense rows are measured from the first, as squares lose their digits far from the origin.
    """
    n_rows, n_features = X.shape
    members = indicator_matrix(codes, n_clusters, weights)
    if not isinstance(X, np.ndarray):
        return (members @ X).toarray(), float(weights @ X.astype(float).power(2).sum(axis=1))
    sums = np.zeros((n_clusters, n_features))
    squares = 0.0
    step = max(1, BLOCK_CELLS // n_features)
    for start in range(0, n_rows, step):
        block = np.subtract(X[start : start + step], X[0], dtype=float)
        sums += members[:, start : start + step] @ block
        squares += float(weights[start : start + step] @ np.einsum("ij,ij->i", block, block))
    return sums, squares
