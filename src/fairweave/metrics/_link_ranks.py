"""How high real links rank among given non-links: MRR and Hits@K."""

from typing import Any

import numpy as np

from fairweave._inputs.options import check_options, integer
from fairweave.errors import InputError


def mean_reciprocal_rank(link_scores: Any, non_link_scores: Any) -> float:
    """Return the mean of 1 / rank, where each link is ranked among non-links alone.

    Tied scores take their mean rank, so a constant score earns nothing.

    Parameters
    ----------
    link_scores : array-like of shape (n_links,)
    non_link_scores : array-like of shape (n_non_links,) or (n_links, n_non_links)
        One set that all links are ranked in, or a row for each link.

    Returns
    -------
    float
        From 0 to 1. It falls as non-links are added, so compare it only on the same ones.

    See Also
    --------
    fairweave.links.hard_negatives : Finds a row of plausible non-links for each link.

    References
    ----------
    Li et al., "Evaluating Graph Neural Networks for Link Prediction: Current Pitfalls and New
    Benchmarking", 2023.

    Examples
    --------
    >>> mean_reciprocal_rank([0.9, 0.5], [0.7, 0.2, 0.1])
    0.75
    """
    return float(np.mean(1 / _ranks(link_scores, non_link_scores)))


def hits_at_k(link_scores: Any, non_link_scores: Any, *, k: int = 10) -> float:
    """Return the share of links whose rank among non-links is `k` or better.

    Tied scores take their mean rank.

    Parameters
    ----------
    link_scores : array-like of shape (n_links,)
    non_link_scores : array-like of shape (n_non_links,) or (n_links, n_non_links)
        One set that all links are ranked in, or a row for each link.
    k : int, default=10

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> hits_at_k([0.9, 0.5], [[0.7, 0.2], [0.6, 0.1]], k=1)
    0.5
    """
    check_options({"k": integer(1)}, k=k)
    return float(np.mean(_ranks(link_scores, non_link_scores) <= k))


def _ranks(link_scores: Any, non_link_scores: Any) -> np.ndarray:
    """Return each link's rank from 1: one more than the non-links above it and half of the ties."""
    links = _as_numbers(link_scores, "link_scores")
    non_links = _as_numbers(non_link_scores, "non_link_scores")
    if links.ndim != 1 or non_links.ndim == 0 or non_links.shape[:-1] not in ((), links.shape):
        raise InputError(
            f"The scores have shapes {links.shape} and {non_links.shape}. Give one for each link, "
            "and for the non-links either one list or a row for each link."
        )
    if non_links.ndim == 2:
        n_above = (non_links > links[:, None]).sum(axis=1)
        n_not_below = (non_links >= links[:, None]).sum(axis=1)
    else:
        ascending = np.sort(non_links)
        n_above = len(ascending) - np.searchsorted(ascending, links, side="right")
        n_not_below = len(ascending) - np.searchsorted(ascending, links, side="left")
    return 1 + (n_above + n_not_below) / 2


def _as_numbers(scores: Any, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(scores, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, in rows of one length.") from error
    if numbers.size == 0 or np.isnan(numbers).any():
        raise InputError(f"{name} is empty or holds NaN.")
    return numbers
