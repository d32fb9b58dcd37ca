"""How closely each cluster mirrors the population."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, encode_groups, uncertain_groups
from fairweave._inputs.row_rules import as_weights
from fairweave.metrics._labels import cross_counts
from fairweave.metrics._noise import without_noise


def group_counts(labels: Any, *, sensitive_features: Any, sample_weight: Any = None) -> np.ndarray:
    """Count each group's rows in each cluster.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. With `Probabilities`, counts are expectations.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Counts are then sums of weights.

    Returns
    -------
    ndarray of shape (n_clusters, n_groups)
        Clusters and groups that occur, in sorted order, with "unknown" last. The counts are
        integers unless there are weights or probabilities.

    See Also
    --------
    balance, proportionality_gap : Two summaries of these counts.

    Examples
    --------
    >>> group_counts([0, 0, 1], sensitive_features=["a", "b", "b"]).tolist()
    [[1, 1], [0, 1]]
    """
    return cross_counts(*_clustered_rows(labels, sensitive_features, sample_weight))


class _Rows(NamedTuple):
    clusters: Groups
    groups: Groups
    weights: np.ndarray | None


def _clustered_rows(labels: Any, sensitive_features: Any, sample_weight: Any) -> _Rows:
    """Return the cluster, group and weight of each clustered row. A group may have no such row."""
    uncertain = uncertain_groups(sensitive_features, like=labels)
    labels, given, sample_weight = align_rows(
        labels=labels,
        sensitive_features=sensitive_features if uncertain is None else uncertain,
        sample_weight=sample_weight,
    )
    clusters, is_clustered = without_noise(labels)
    n_rows = len(is_clustered)
    groups = uncertain_groups(given, n_rows=n_rows) or encode_groups(given, n_rows=n_rows)
    weights = as_weights(sample_weight, n_rows)
    if is_clustered.all():
        return _Rows(clusters, groups, weights)
    weights = None if weights is None else weights[is_clustered]
    return _Rows(clusters, groups.take(is_clustered), weights)


def balance(
    labels: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    n_clusters: int | None = None,
) -> float | None:
    """Return the smallest group count over the largest, in the worst cluster.

    Rows of unknown group do not count. Read the result beside `balance_ceiling`.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. With `Probabilities`, counts are expectations.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Counts are then sums of weights.
    n_clusters : int, optional
        The number of clusters that was asked for, so that an empty one is noticed.

    Returns
    -------
    float or None
        From 0 to 1; higher is more even. None with fewer than two groups or two clusters, with
        an empty cluster, or with a group too small to have a row in every cluster.

    See Also
    --------
    balance_ceiling : The most that these groups allow.
    proportionality_gap : The distance from proportional, in rows.

    References
    ----------
    .. [1] Chierichetti, Kumar, Lattanzi and Vassilvitskii, "Fair Clustering Through Fairlets",
       NeurIPS 2017. It defines Balance.

    Examples
    --------
    >>> balance([0, 0, 0, 1, 1], sensitive_features=["a", "a", "b", "a", "b"])
    0.5
    """
    clusters, groups, weights = _clustered_rows(labels, sensitive_features, sample_weight)
    counts = cross_counts(clusters, groups, weights)[:, ~groups.unknown]
    n_found, n_groups = counts.shape
    if n_groups < 2 or n_found < max(2, n_clusters or 0):
        return None
    rows = (
        counts
        if weights is None
        else cross_counts(clusters, groups, np.sign(weights))[:, ~groups.unknown]
    )
    if rows.sum(axis=0).min() < n_found or counts.sum(axis=1).min() == 0:
        return None
    return float((counts.min(axis=1) / counts.max(axis=1)).min())


def balance_ceiling(sensitive_features: Any, *, sample_weight: Any = None) -> float | None:
    """Return the Balance of the whole data, which no clustering can exceed.

    Parameters
    ----------
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. With `Probabilities`, counts are expectations.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Counts are then sums of weights.

    Returns
    -------
    float or None
        The smallest known group's size over the largest's. None with fewer than two of them.

    See Also
    --------
    balance : The same ratio in a clustering's worst cluster.

    Examples
    --------
    >>> balance_ceiling(["a", "a", "b", None])
    0.5
    """
    groups = uncertain_groups(sensitive_features, like=sample_weight)
    if groups is None:
        groups = encode_groups(sensitive_features, like=sample_weight)
    weights = as_weights(sample_weight, len(groups))
    if groups.probabilities is None:
        sizes = np.bincount(groups.codes, weights, len(groups.names))
    else:
        sizes = (np.ones(len(groups)) if weights is None else weights) @ groups.probabilities
    sizes = sizes[~groups.unknown]
    return float(sizes.min() / sizes.max()) if len(sizes) > 1 and sizes.any() else None


def proportionality_gap(
    labels: Any, *, sensitive_features: Any, sample_weight: Any = None
) -> float | None:
    """Return the largest ``|count - group's share * cluster's size|``, in rows.

    Every group counts, "unknown" too. With weights, the gap is in their unit.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. With `Probabilities`, counts are expectations.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Counts are then sums of weights.

    Returns
    -------
    float or None
        0 if every cluster mirrors the population exactly. None unless there are two clusters or
        more, and they hold two known groups or more.

    See Also
    --------
    group_counts : The counts themselves.
    balance : The ratio of the smallest to the largest count.

    Examples
    --------
    >>> proportionality_gap([0, 0, 1, 1], sensitive_features=["a", "a", "a", "b"])
    0.5
    """
    clusters, groups, weights = _clustered_rows(labels, sensitive_features, sample_weight)
    counts = cross_counts(clusters, groups, weights)
    if len(counts) < 2 or np.count_nonzero(counts.sum(axis=0)[~groups.unknown]) < 2:
        return None
    # Whole numbers until the last step, so that a gap of exactly one row never reads as less.
    n_rows = counts.sum()
    gaps = counts * n_rows - np.outer(counts.sum(axis=1), counts.sum(axis=0))
    return float(np.abs(gaps).max() / n_rows)
