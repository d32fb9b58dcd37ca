"""Lists in which every prefix has its own share of cross-group entries.

Within a type of pair the best target comes first, so the type of each rank decides the list.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_kernel
from fairweave._compute.threads import in_shares
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NEITHER, SAME
from fairweave.links.lists._candidates import NO_TARGET, Candidates, compiled_type_of_pair
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._rules import SHARE_TOLERANCE, share_of
from fairweave.links.lists._selection import summable

_PAST_THE_END = -1
_LIKELIER_TYPE = N_PAIR_TYPES  # Same-group or cross-group, as the calibrated scores decide.
_BELOW_FLOOR = 2  # Added to SAME or CROSS, the queue of the targets that are below their floors.
_N_QUEUES = 4
_GOLDEN_RATIO_FRACTION = (5**0.5 - 1) / 2


class Quotas(NamedTuple):
    """For each source: its group or `NO_GROUP`, its share, and its offset for rounding."""

    groups: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, shares: np.ndarray) -> Self:
        """Give the sources offsets from 0 to 1, so that a group's rounding errors cancel.

        Its members get consecutive terms of the golden-ratio sequence, which are evenly spread.
        """
        position = np.argsort(np.argsort(groups, kind="stable"))
        offsets = np.clip((0.5 + position * _GOLDEN_RATIO_FRACTION) % 1, 1e-9, 1 - 1e-9)
        return cls(groups, shares, offsets)

    def take(self, sources: np.ndarray) -> "Quotas":
        """Return the quotas of these sources."""
        return Quotas(*(column[sources] for column in self))


class QuotaLists:
    """The type of each rank of some lists, to be filled under any floors of the targets."""

    def __init__(
        self,
        candidates: Candidates,
        quotas: Quotas,
        target_groups: np.ndarray,
        k: int,
        strength: float,
    ) -> None:
        self._candidates = candidates
        self._quotas = quotas
        self._strength = strength
        self._types = np.empty(len(candidates.targets), np.int8)
        unrepaired = np.full((len(candidates.sources), k), _PAST_THE_END, np.int8)
        n_available = np.zeros((len(candidates.sources), N_PAIR_TYPES), np.int64)
        rows = (candidates.indptr, candidates.targets, quotas.groups, target_groups)
        _find_types(*rows, self._types, unrepaired, n_available)
        self._unrepaired = unrepaired
        self._rank_types = _types_by_quota(unrepaired, n_available, quotas, strength)

    def fill(self, values: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """Return the lists as positions of shape (row, rank). `floors` is as in `Prices`."""
        candidates = self._candidates
        _, indptr, targets, *_ = candidates
        positions = np.full(self._rank_types.shape, NO_TARGET, np.int32)
        longest = int(candidates.lengths.max(initial=0))

        def fill_rows(start: int, stop: int) -> None:
            entries = (targets, values, candidates.ranking_scores, self._types)
            queues = np.empty((_N_QUEUES, longest), np.int32)
            sizes, heads = np.empty((2, _N_QUEUES), np.int64)
            rules = (self._rank_types, floors)
            _fill(indptr, *entries, *rules, queues, sizes, heads, positions, start, stop)

        in_shares(fill_rows, len(positions))
        return positions

    def counts(self, positions: np.ndarray, n_groups: int) -> np.ndarray:
        """Return each group's entries under a quota, due and real cross-group ones, and lists."""
        groups, shares, _ = self._quotas
        is_open = _is_open(self._unrepaired) & ~np.isnan(shares)[:, None]
        rows, ranks = np.nonzero(is_open)
        types = self._candidates.at(np.where(is_open, positions, NO_TARGET), self._types)
        was_cross = self._unrepaired[rows, ranks] == CROSS
        quotas = (1 - self._strength) * was_cross + self._strength * shares[rows]
        by_entry = (None, summable(quotas), types == CROSS)
        n_lists = np.bincount(groups[is_open.any(axis=1)], minlength=n_groups)
        return np.array(
            [*(np.bincount(groups[rows], each, n_groups) for each in by_entry), n_lists]
        )


def quota_misses(counts: np.ndarray, names: Sequence[str]) -> list[Miss]:
    """Return the groups, of these `names`, whose `QuotaLists.counts` fall short of their quotas."""
    n_entries, n_due, n_cross, n_lists = counts
    wanted = share_of(n_due, n_entries)
    reached = share_of(n_cross, n_entries)
    # Rounding moves each list by under one entry, which cancels only in a large group.
    rounding = share_of(np.minimum(n_lists, 2 * np.sqrt(n_lists)), n_entries)
    is_missed = abs(reached - wanted) > np.maximum(SHARE_TOLERANCE, rounding)
    return [
        Miss("cross_share", None, names[group], float(wanted[group]), float(reached[group]))
        for group in np.flatnonzero(is_missed).tolist()
    ]


def _is_open(types: np.ndarray) -> np.ndarray:
    """Return the ranks that a quota may refill. Pairs of neither type keep theirs."""
    return (types == SAME) | (types == CROSS)


def _types_by_quota(
    unrepaired: np.ndarray, n_available: np.ndarray, quotas: Quotas, strength: float
) -> np.ndarray:
    """Refill the same-group and cross-group ranks, so that every prefix meets its quota.

    Of the first n such ranks, the number that are cross-group is::

        floor((1 - strength) * unrepaired number + strength * share * n + offset)

    or as near to that as the `n_available` candidates of both types allow.
    """
    is_open = _is_open(unrepaired)
    n_open = is_open.cumsum(axis=1)
    n_cross_before = (unrepaired == CROSS).cumsum(axis=1)
    quota = (1 - strength) * n_cross_before + strength * quotas.shares[:, None] * n_open
    n_cross = np.clip(
        np.floor(quota + quotas.offsets[:, None]),
        n_open - n_available[:, [SAME]],
        n_available[:, [CROSS]],
    )
    refilled = np.where(np.diff(n_cross, prepend=0) > 0, CROSS, SAME)
    refilled[np.isnan(quotas.shares)] = _LIKELIER_TYPE
    return np.where(is_open, refilled, unrepaired).astype(np.int8)


@hot_kernel
def _find_types(
    indptr: np.ndarray,
    targets: np.ndarray,
    row_groups: np.ndarray,
    target_groups: np.ndarray,
    types: np.ndarray,
    unrepaired: np.ndarray,
    n_available: np.ndarray,
) -> None:
    for row in range(len(row_groups)):
        for position in range(indptr[row + 1] - indptr[row]):
            entry = indptr[row] + position
            types[entry] = compiled_type_of_pair(row_groups[row], target_groups[targets[entry]])
            n_available[row, types[entry]] += 1
            if position < unrepaired.shape[1]:
                unrepaired[row, position] = types[entry]


@hot_kernel
def _fill(
    indptr: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
    calibrated: np.ndarray,
    types: np.ndarray,
    rank_types: np.ndarray,
    floors: np.ndarray,
    queues: np.ndarray,
    sizes: np.ndarray,
    heads: np.ndarray,
    positions: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Give each rank the best free target of its type, or else of the other type."""
    k = positions.shape[1]
    for row in range(start, stop):
        first = indptr[row]
        length = indptr[row + 1] - first
        for queue in range(_N_QUEUES):
            sizes[queue] = heads[queue] = 0
        for position in range(length):
            if types[first + position] != NEITHER:
                floor = floors[targets[first + position], int(position >= k)]
                queue = types[first + position] + _BELOW_FLOOR * (values[first + position] < floor)
                queues[queue, sizes[queue]] = position
                sizes[queue] += 1

        for rank in range(min(k, length)):
            wanted = rank_types[row, rank]
            if wanted == NEITHER:
                positions[row, rank] = rank
                continue
            is_any_open = heads[SAME] < sizes[SAME] or heads[CROSS] < sizes[CROSS]
            same = SAME if is_any_open else SAME + _BELOW_FLOOR
            cross = CROSS if is_any_open else CROSS + _BELOW_FLOOR
            if heads[same] == sizes[same] or heads[cross] == sizes[cross]:
                takes_cross = heads[same] == sizes[same]
            elif not is_any_open:
                takes_cross = queues[cross, heads[cross]] < queues[same, heads[same]]
            elif wanted == _LIKELIER_TYPE:
                best_same = calibrated[first + queues[same, heads[same]]]
                takes_cross = calibrated[first + queues[cross, heads[cross]]] > best_same
            else:
                takes_cross = wanted == CROSS
            queue = cross if takes_cross else same
            positions[row, rank] = queues[queue, heads[queue]]
            heads[queue] += 1
