"""How well clusters fit the points, or known classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, integer, one_of
from fairweave._inputs.points import Points, as_points
from fairweave.metrics._labels import cross_counts, encode_labels
from fairweave.metrics._noise import without_noise

BLOCK_ROWS = 128
RULES = {
    "metric": one_of("euclidean", "cosine"),
    "sample_size": integer(3) | one_of(None),
    "random_state": RANDOM_STATE,
}


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = 3000,
    random_state: Seed = 0,
) -> float | None:
    """Return the mean silhouette coefficient, of a random sample if the input is large.

    Parameters
    ----------
    X : array-like or sparse array of shape (n_rows, n_features)
        The points.
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows.
    sample_size : int or None, default=3000
        The most rows to use. None uses all, in time quadratic in their number.
    random_state : int, generator or None, default=0
        It chooses the sample.

    Returns
    -------
    float or None
        From -1 to 1; higher is better. None with one cluster, or with one row in each.

    See Also
    --------
    normalized_cut : A measure of fit on a graph.

    References
    ----------
    .. [1] Rousseeuw, "Silhouettes: a Graphical Aid to the Interpretation and Validation of
       Cluster Analysis", 1987.

    Examples
    --------
    >>> round(silhouette([[0], [1], [10], [11]], [0, 0, 1, 1]), 2)
    0.9
    """
    check_options(RULES, metric=metric, sample_size=sample_size, random_state=random_state)
    X, labels = align_rows(X=X, labels=labels)
    X = as_points(X)
    clustered = without_noise(labels, n_rows=X.shape[0])
    X = clustered.rows_of(X)
    codes = clustered.clusters.codes
    if sample_size is not None and sample_size < len(codes):
        sample = generator(random_state).choice(len(codes), sample_size, replace=False)
        X, codes = X[sample], codes[sample]
    if not 1 < len(np.unique(codes)) < len(codes):
        return None
    if metric == "euclidean" and isinstance(X, np.ndarray):
        # Distances come from dot products, which lose their digits far from the origin.
        X = X - X.mean(axis=0)
    return float(_silhouette_coefficients(X, codes, metric).mean())


def _silhouette_coefficients(X: Points, codes: np.ndarray, metric: str) -> np.ndarray:
    """Return ``(b - a) / max(a, b)`` for each row, sorted by cluster, or 0 for a row on its own.

    a is the row's mean distance to the rest of its cluster, and b that to the nearest other one.
    """
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.argsort(codes, kind="stable")
    X, codes = X[order], codes[order]
    cluster_starts = np.cumsum(sizes) - sizes
    distances_from = _distances_among(X, metric)

    def of_block(start: int, stop: int) -> np.ndarray:
        rows = np.arange(stop - start)
        own = codes[start:stop]
        distances = distances_from(slice(start, stop))
        distances[rows, rows + start] = 0
        sums = np.add.reduceat(distances, cluster_starts, axis=1)
        a = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
        sums[rows, own] = np.inf
        b = (sums / sizes).min(axis=1)
        scale = np.maximum(np.maximum(a, b), 1e-300)  # Both are 0 among copies of one point.
        return np.where(sizes[own] > 1, (b - a) / scale, 0.0)

    with use_threads(-1):
        return np.concatenate(in_blocks(of_block, len(codes), BLOCK_ROWS))


def _distances_among(X: Points, metric: str) -> Callable[[slice], np.ndarray]:
    """Return a function that gives the distances from some rows to all."""
    if metric != "euclidean" or sparse.issparse(X):
        from sklearn.metrics import pairwise_distances  # Slow to import.

        return lambda rows: pairwise_distances(X[rows], X, metric=metric)

    # One product gives |x|^2 - 2 x.y + |y|^2.
    norms = np.einsum("ij,ij->i", X, X)
    ones = np.ones(len(X))
    left = np.column_stack([-2 * X, norms, ones])
    right = np.vstack([X.T, ones, norms])

    def euclidean(rows: slice) -> np.ndarray:
        squared = left[rows] @ right
        np.abs(squared, out=squared)  # Rounding can take a 0 just below it.
        return np.sqrt(squared, out=squared)

    return euclidean


def matched_accuracy(y_true: Any, labels: Any) -> float | None:
    """Return the share of rows in the right class, after the best one-to-one matching.

    Parameters
    ----------
    y_true, labels : array-like of shape (n_rows,)
        Each row's class and cluster. Their numbers of distinct values may differ. A row
        with the label -1 (noise), or with none, is in no class, so it counts as wrong.

    Returns
    -------
    float or None
        From 0 to 1. None without rows.

    See Also
    --------
    clustering_error : One minus this.

    Examples
    --------
    >>> matched_accuracy(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    0.75
    """
    y_true, labels = align_rows(y_true=y_true, labels=labels)
    classes = encode_labels(y_true)
    clusters, is_clustered = without_noise(labels, n_rows=len(classes))
    counts = cross_counts(classes.take(is_clustered), clusters)
    # A 0 would mean that two cannot be matched. Adding 1 raises every matching's total alike.
    matching = min_weight_full_bipartite_matching(sparse.csr_array(counts + 1), maximize=True)
    matched = counts[matching].sum()
    return float(matched / len(classes)) if len(classes) else None


def clustering_error(y_true: Any, labels: Any) -> float | None:
    """Return the share of rows in the wrong class, after the best one-to-one matching.

    Parameters
    ----------
    y_true, labels : array-like of shape (n_rows,)
        Each row's class and cluster. Their numbers of distinct values may differ.

    Returns
    -------
    float or None
        From 0 to 1. None without rows.

    See Also
    --------
    matched_accuracy : One minus this.

    Examples
    --------
    >>> clustering_error(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    0.25
    """
    accuracy = matched_accuracy(y_true, labels)
    return None if accuracy is None else 1 - accuracy
