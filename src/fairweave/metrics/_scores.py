"""Measures of scores, from counts of the pairs at each score level.

The last axis runs over the levels from low to high, so tied scores are one step. Leading axes
hold separate tables. An array marks an undefined entry with NaN, and `defined` turns it to None.
"""

from typing import Any

import numpy as np
import scipy


def defined(value: Any) -> float | None:
    """Return a plain float, or None for NaN and infinity."""
    return float(value) if np.isfinite(value) else None


def ratio(part: Any, whole: Any) -> np.ndarray:
    """Return ``part / whole``, with NaN where the whole is 0."""
    return np.asarray(part / np.where(whole == 0, np.nan, whole))


def auc_of_counts(others: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return the chance that a link outscores a non-link. A tie counts half."""
    beaten = ratio(others.cumsum(-1) - others / 2, others.sum(-1, keepdims=True))
    return ratio((links * beaten).sum(-1), links.sum(-1))


def average_precision_of_counts(others: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return the mean, over links, of the precision among pairs that score at least as high."""
    links, others = links[..., ::-1], others[..., ::-1]
    precision = links.cumsum(-1) / np.maximum((links + others).cumsum(-1), 1)
    return ratio((links * precision).sum(-1), links.sum(-1) * others.any(-1))


def cdf_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the difference of two distribution functions. Its largest size is the KS distance."""
    first, second = first.cumsum(-1), second.cumsum(-1)
    return ratio(first, first[..., -1:]) - ratio(second, second[..., -1:])


def count_in_top(part: np.ndarray, whole: np.ndarray, k: Any) -> np.ndarray:
    """Return how many of the top `k` belong to `part`, on average over all orders of the ties."""
    filled = np.flatnonzero(whole)[::-1]
    return np.interp(k, np.r_[0, whole[filled].cumsum()], np.r_[0, part[filled].cumsum()])


def rank_weights(ranks: Any) -> np.ndarray:
    """Return the attention that each rank gets, ``1 / log2(rank + 1)``."""
    return 1 / np.log2(np.asarray(ranks) + 1.0)


def ndkl(shares: Any, target: float, *, ranks: Any = None) -> float | None:
    """Return how far the top of a ranking strays from a target share, in nats.

    Parameters
    ----------
    shares : array-like of shape (k,)
        The share of cross-group pairs in the top 1, the top 2, and so on.
    target : float
        The share that is wanted.
    ranks : array-like of shape (k,), optional
        The depth of each share, if not 1 to k.

    Returns
    -------
    float or None
        The normalised discounted Kullback-Leibler divergence. None for an empty ranking, and
        for one that holds a type of pair which the target rules out.

    Examples
    --------
    >>> ndkl([0.5, 0.5], 0.5)
    0.0
    """
    shares = np.clip(shares, 0, 1)
    weights = rank_weights(np.arange(1, len(shares) + 1) if ranks is None else ranks)
    rel_entr = scipy.special.rel_entr  # SciPy loads it here, which spares the audit of clusters.
    divergence = rel_entr(shares, target) + rel_entr(1 - shares, 1 - target)
    return defined(ratio(weights @ divergence, weights.sum()))
