"""How well clusters fit the points, or known classes."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import pairwise_distances

from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, integer, one_of
from fairweave._inputs.points import as_points
from fairweave.metrics._labels import cross_counts, encode_labels

_RULES = {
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
    labels : array-like of shape (n_rows,)
    metric : {"euclidean", "cosine"}, default="euclidean"
    sample_size : int or None, default=3000
        The most rows to use. None uses all, in time quadratic in their number.
    random_state : int, generator or None, default=0

    Returns
    -------
    float or None
        From -1 to 1; higher is better. None with one cluster, or with one row in each.
    """
    check_options(_RULES, metric=metric, sample_size=sample_size, random_state=random_state)
    X = as_points(X)
    codes = encode_labels(labels, n_rows=X.shape[0]).codes
    if sample_size is not None and sample_size < len(codes):
        sample = generator(random_state).choice(len(codes), sample_size, replace=False)
        X, codes = X[sample], codes[sample]
    if not 1 < len(np.unique(codes)) < len(codes):
        return None
    if metric == "euclidean" and isinstance(X, np.ndarray):
        # Distances come from dot products, which lose their digits far from the origin.
        X = X - X.mean(axis=0)
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.argsort(codes, kind="stable")
    X, codes, starts = X[order], codes[order], np.cumsum(sizes) - sizes

    def coefficients(start: int, stop: int) -> np.ndarray:
        rows, own = np.arange(stop - start), codes[start:stop]
        distances = pairwise_distances(X[start:stop], X, metric=metric)
        distances[rows, rows + start] = 0
        sums = np.add.reduceat(distances, starts, axis=1)
        inside, sums[rows, own] = sums[rows, own] / np.maximum(sizes[own] - 1, 1), np.inf
        outside = (sums / sizes).min(axis=1)
        return (
            (sizes[own] > 1) * (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
        )

    with use_threads(-1):
        return float(np.concatenate(in_blocks(coefficients, len(codes), 256)).mean())


def matched_accuracy(y_true: Any, labels: Any) -> float | None:
    """Return the share of rows in the right class, after the best one-to-one matching.

    Parameters
    ----------
    y_true, labels : array-like of shape (n_rows,)
        Each row's class and cluster. Their numbers of distinct values may differ.

    Examples
    --------
    >>> matched_accuracy(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    0.75
    """
    classes = encode_labels(y_true)
    counts = cross_counts(classes, encode_labels(labels, n_rows=len(classes)))
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return float(matched / len(classes)) if len(classes) else None


def clustering_error(y_true: Any, labels: Any) -> float | None:
    """Return one minus `matched_accuracy`."""
    accuracy = matched_accuracy(y_true, labels)
    return None if accuracy is None else 1 - accuracy
