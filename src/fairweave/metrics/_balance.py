"""How closely each cluster mirrors the population."""

from typing import Any

import numpy as np

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, encode_groups
from fairweave.metrics._labels import cross_counts
from fairweave.metrics._noise import without_noise


def group_counts(labels: Any, *, sensitive_features: Any) -> np.ndarray:
    """Count each group's rows in each cluster.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.

    Returns
    -------
    ndarray of int64, shape (n_clusters, n_groups)
        Clusters and groups that occur, in sorted order, with "unknown" last.

    See Also
    --------
    balance, proportionality_gap : Two summaries of these counts.

    Examples
    --------
    >>> group_counts([0, 0, 1], sensitive_features=["a", "b", "b"]).tolist()
    [[1, 1], [0, 1]]
    """
    return cross_counts(*_clusters_and_groups(labels, sensitive_features))


def _clusters_and_groups(labels: Any, sensitive_features: Any) -> tuple[Groups, Groups]:
    """Return the cluster and the group of each clustered row. A group may have none of them."""
    labels, sensitive_features = align_rows(labels=labels, sensitive_features=sensitive_features)
    clusters, is_clustered = without_noise(labels)
    groups = encode_groups(sensitive_features, n_rows=len(is_clustered))
    return clusters, groups if is_clustered.all() else groups.take(is_clustered)


def balance(labels: Any, *, sensitive_features: Any, n_clusters: int | None = None) -> float | None:
    """Return the smallest group count over the largest, in the worst cluster.

    Rows of unknown group do not count. Read the result beside `balance_ceiling`.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.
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
    clusters, groups = _clusters_and_groups(labels, sensitive_features)
    counts = cross_counts(clusters, groups)[:, ~groups.unknown]
    n_found, n_groups = counts.shape
    if n_groups < 2 or n_found < max(2, n_clusters or 0):
        return None
    group_sizes = counts.sum(axis=0)
    cluster_sizes = counts.sum(axis=1)
    if group_sizes.min() < n_found or cluster_sizes.min() == 0:
        return None
    return float((counts.min(axis=1) / counts.max(axis=1)).min())


def balance_ceiling(sensitive_features: Any) -> float | None:
    """Return the Balance of the whole data, which no clustering can exceed.

    Parameters
    ----------
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.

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
    groups = encode_groups(sensitive_features)
    sizes = groups.sizes[~groups.unknown]
    return float(sizes.min() / sizes.max()) if len(sizes) > 1 and sizes.any() else None


def proportionality_gap(labels: Any, *, sensitive_features: Any) -> float | None:
    """Return the largest ``|count - group's share * cluster's size|``, in rows.

    Every group counts, "unknown" too.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.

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
    clusters, groups = _clusters_and_groups(labels, sensitive_features)
    counts = cross_counts(clusters, groups)
    if len(counts) < 2 or not groups.can_compare:
        return None
    # Whole numbers until the last step, so that a gap of exactly one row never reads as less.
    n_rows = counts.sum()
    gaps = counts * n_rows - np.outer(counts.sum(axis=1), counts.sum(axis=0))
    return float(np.abs(gaps).max() / n_rows)
