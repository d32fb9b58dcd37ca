"""Measures of scores, from counts of the pairs at each score level.

The last axis runs over the levels from low to high, so tied scores are one step. Leading axes
hold separate tables. An undefined entry is NaN.
"""

from typing import Any

import numpy as np

from fairweave.metrics._undefined import defined, ratio


def auc_of_counts(non_links: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return the chance that a link outscores a non-link. A tie counts half."""
    n_beaten = non_links.cumsum(axis=-1) - non_links / 2
    share_beaten = ratio(n_beaten, non_links.sum(axis=-1, keepdims=True))
    return ratio((links * share_beaten).sum(axis=-1), links.sum(axis=-1))


def average_precision_of_counts(non_links: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return the mean, over links, of the precision among pairs that score at least as high.

    Like the AUC, it is undefined unless there are both links and non-links.
    """
    links = links[..., ::-1]
    non_links = non_links[..., ::-1]
    precision = links.cumsum(axis=-1) / np.maximum((links + non_links).cumsum(axis=-1), 1)
    n_links = np.where(non_links.any(axis=-1), links.sum(axis=-1), 0)
    return ratio((links * precision).sum(axis=-1), n_links)


def cdf_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the difference of two distribution functions. Its largest size is the KS distance."""
    return _cdf(first) - _cdf(second)


def _cdf(counts: np.ndarray) -> np.ndarray:
    cumulative = counts.cumsum(axis=-1)
    return ratio(cumulative, cumulative[..., -1:])


def count_in_top(part: np.ndarray, whole: np.ndarray, k: Any) -> np.ndarray:
    """Return how many of the top `k` belong to `part`, on average over all orders of the ties."""
    best_first = np.flatnonzero(whole)[::-1]
    ranks = np.r_[0, whole[best_first].cumsum()]
    in_part = np.r_[0, part[best_first].cumsum()]
    return np.interp(k, ranks, in_part)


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

    References
    ----------
    .. [1] Geyik, Ambler and Kenthapadi, "Fairness-Aware Ranking in Search & Recommendation
       Systems with Application to LinkedIn Talent Search", KDD 2019. It defines NDKL.

    Examples
    --------
    >>> ndkl([0.5, 0.5], 0.5)
    0.0
    """
    shares = np.clip(shares, 0, 1)
    weights = rank_weights(np.arange(1, len(shares) + 1) if ranks is None else ranks)
    divergence = _relative_entropy(shares, target) + _relative_entropy(1 - shares, 1 - target)
    return defined(ratio(weights @ divergence, weights.sum()))


def _relative_entropy(shares: np.ndarray, target: float) -> np.ndarray:
    """Return SciPy's `rel_entr`, whose import would take longer than a small audit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(shares == 0, 0.0, shares * np.log(shares / target))
