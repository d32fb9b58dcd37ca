"""The sizes of clusters."""

import math

import numpy as np

MOST_SUGGESTED = 12  # clusters, where the data is to suggest their number


def smallest_size(n_rows: int, n_clusters: int, is_network: bool = False) -> int:
    """No cluster has fewer rows: a fifth of an even split, or for points 1% if that is less.

    Networks are full of small dangling parts, and each would be a cheap cut.
    """
    n_parts = 5 * n_clusters if is_network else max(100, 5 * n_clusters)
    return math.ceil(n_rows / n_parts)


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Return whole numbers in the proportions of `weights` that add up to `total`."""
    cumulative = np.r_[0, np.cumsum(weights)]
    return np.diff(cumulative * total // max(cumulative[-1], 1))


def with_minimum(sizes: np.ndarray, size_min: int | np.ndarray) -> np.ndarray:
    """Raise small sizes to `size_min`. The others give way in proportion to their excess."""
    excess = np.maximum(sizes - size_min, 0)
    return size_min + apportion(excess, sizes.sum() - np.broadcast_to(size_min, len(sizes)).sum())


def numbered_by_size(labels: np.ndarray) -> np.ndarray:
    """Number clusters from the largest down. Equal sizes go by their first row."""
    sizes = np.bincount(labels)
    has_ties = len(np.unique(sizes)) < len(sizes)
    first_rows = np.unique(labels, return_index=True)[1] if has_ties else sizes
    return np.argsort(np.lexsort((first_rows, -sizes)))[labels]
