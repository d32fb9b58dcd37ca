"""Choosing the type of pair that each rank of each list shows.

Within a type the best target always comes first, so these types decide the whole list. They
are arrays of shape (list, rank), which hold `PAST_THE_END` where a list is short.
"""

import numpy as np

from fairweave._inputs.pairs import CROSS, NEITHER, SAME

PAST_THE_END = -1

_GOLDEN_RATIO_FRACTION = (5**0.5 - 1) / 2


def types_by_score(scores: np.ndarray) -> np.ndarray:
    """Return the types if the `scores`, of shape (list, type, depth), alone decide."""
    n_lists, n_types, depth = scores.shape
    scores = scores.reshape(n_lists, n_types * depth)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    is_filled = np.take_along_axis(scores, best, axis=1) > -np.inf
    return np.where(is_filled, best // depth, PAST_THE_END)


def types_by_repaired_score(unrepaired: np.ndarray, repaired_scores: np.ndarray) -> np.ndarray:
    """Refill the same-group and cross-group ranks of the `unrepaired` types by the new scores."""
    is_open = _is_open(unrepaired)
    in_order = types_by_score(repaired_scores[:, :NEITHER])
    refilled = np.take_along_axis(in_order, is_open.cumsum(axis=1) - 1, axis=1)
    return np.where(is_open, refilled, unrepaired)


def types_by_quota(
    unrepaired: np.ndarray,
    n_eligible: np.ndarray,
    cross_shares: np.ndarray,
    strength: float,
    rounding_offsets: np.ndarray,
) -> np.ndarray:
    """Refill the same-group and cross-group ranks, so that every prefix meets a quota.

    Of the first n such ranks, the number that are cross-group is::

        floor((1 - strength) * unrepaired number + strength * cross_share * n + rounding_offset)

    or as near to that as the list's `n_eligible` targets of both types allow. Each list has its
    own share and offset.
    """
    is_open = _is_open(unrepaired)
    n_open = is_open.cumsum(axis=1)
    n_cross_before = (unrepaired == CROSS).cumsum(axis=1)
    quota = (1 - strength) * n_cross_before + strength * cross_shares[:, None] * n_open
    n_cross = np.clip(
        np.floor(quota + rounding_offsets[:, None]),
        n_open - n_eligible[:, [SAME]],
        n_eligible[:, [CROSS]],
    )
    refilled = np.where(np.diff(n_cross, prepend=0) > 0, CROSS, SAME)
    return np.where(is_open, refilled, unrepaired)


def rounding_offsets(source_groups: np.ndarray) -> np.ndarray:
    """Return a number in (0, 1) for each source, so that a group's rounding errors cancel.

    A group's members get consecutive terms of the golden-ratio sequence, which are evenly spread.
    """
    position = np.argsort(np.argsort(source_groups, kind="stable"))
    return np.clip((0.5 + position * _GOLDEN_RATIO_FRACTION) % 1, 1e-9, 1 - 1e-9)


def share_for_equal_recall(recall_by_rank: np.ndarray, k: int) -> float:
    """Return the cross-group share at which lists of k have the same recall for both types.

    ``recall_by_rank[type, r]`` is the part of that type's held-out links that came r-th among
    their source's targets of the type.
    """
    shares = np.linspace(0, 1, 1001)
    lengths = np.arange(recall_by_rank.shape[1] + 1)
    recall_by_length = np.cumsum(np.pad(recall_by_rank, ((0, 0), (1, 0))), axis=1)
    cross_recall = np.interp(k * shares, lengths, recall_by_length[CROSS])
    same_recall = np.interp(k * (1 - shares), lengths, recall_by_length[SAME])
    gaps = abs(cross_recall - same_recall)
    return float(np.median(shares[gaps == gaps.min()]))


def _is_open(types: np.ndarray) -> np.ndarray:
    """Return the ranks that a repair may refill. Pairs of neither type keep theirs."""
    return (types == SAME) | (types == CROSS)
