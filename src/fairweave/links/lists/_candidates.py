"""What a model hands to the list policy."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.threads import in_blocks
from fairweave._inputs.pairs import PairTyping, type_of_pair

NO_TARGET = -1
ROWS_PER_BLOCK = 2048
_PAIRS_PER_SLICE = 2**15

compiled_type_of_pair = hot_step(type_of_pair)


class Candidates(NamedTuple):
    """A row of distinct targets for each source, the best first, as the arrays of a CSR matrix.

    Attributes
    ----------
    sources : ndarray of int64, shape (n_rows,)
    indptr : ndarray of int64, shape (n_rows + 1,)
        Row r holds the entries from ``indptr[r]`` up to ``indptr[r + 1]``.
    targets : ndarray of int32, shape (n_entries,)
    scores : ndarray of float64, shape (n_entries,)
        The model's unrepaired scores.
    calibrated : ndarray of float64, shape (n_entries,), optional
        The scores after a repair for sufficiency.
    """

    sources: np.ndarray
    indptr: np.ndarray
    targets: np.ndarray
    scores: np.ndarray
    calibrated: np.ndarray | None = None

    @classmethod
    def of_pairs(cls, scores: np.ndarray, pairs: np.ndarray, *, self_pairs: bool = True) -> Self:
        """Return the candidates among checked pairs, as `of_blocks` does."""
        return cls.of_blocks([(scores, pairs)], self_pairs=self_pairs)

    @classmethod
    def of_blocks(
        cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], *, self_pairs: bool = True
    ) -> Self:
        """Return the candidates among blocks of checked (scores, pairs), in any order.

        A repeated pair keeps its best score, and ties go to the lower target. Where both ends are
        the same nodes, ``self_pairs=False`` drops the pairs of a node with itself.
        """
        # Small slices are converted in the cache, without a second copy of everything.
        waiting = deque(
            (scores[start : start + _PAIRS_PER_SLICE], pairs[start : start + _PAIRS_PER_SLICE])
            for scores, pairs in blocks
            for start in range(0, len(pairs), _PAIRS_PER_SLICE)
        )
        n_numbers = max((int(pairs.max()) + 1 for _, pairs in waiting), default=0)
        lengths = np.zeros(n_numbers, np.int64)
        for _, pairs in waiting:
            _count_sources(_for_kernels(pairs), lengths)
        next_entry = lengths.cumsum() - lengths
        targets = np.empty(lengths.sum(), np.int32)
        scores = np.empty(len(targets))
        while waiting:  # Each block is freed once it is placed.
            block_scores, pairs = waiting.popleft()
            block_scores = np.require(block_scores, np.float64, ["C", "W"])
            _place(block_scores, _for_kernels(pairs), next_entry, targets, scores)

        sources = np.flatnonzero(lengths)
        indptr = _indptr_of(lengths[sources])

        def tidy(start: int, stop: int) -> int:
            last_row_of = np.zeros(n_numbers, np.int32)
            return _tidy(sources, indptr, targets, scores, self_pairs, last_row_of, start, stop)

        n_dropped = sum(in_blocks(tidy, len(sources), max(ROWS_PER_BLOCK, n_numbers // 32)))
        if n_dropped:
            _close_gaps(indptr, targets, scores)
        return cls(sources, indptr, targets[: indptr[-1]], scores[: indptr[-1]])

    @classmethod
    def of_rows(cls, sources: np.ndarray, targets: np.ndarray, scores: np.ndarray) -> Self:
        """Return the candidates in arrays of shape (source, depth), padded with `NO_TARGET`.

        Ties keep the order of the columns.
        """
        indptr = _indptr_of((targets != NO_TARGET).sum(axis=1))
        flat_targets = np.empty(indptr[-1], np.int32)
        flat_scores = np.empty(indptr[-1])

        def fill(start: int, stop: int) -> None:
            order = np.argsort(-scores[start:stop], axis=1, kind="stable")
            in_order = np.take_along_axis(targets[start:stop], order, axis=1)
            is_filled = in_order != NO_TARGET
            entries = slice(indptr[start], indptr[stop])
            flat_targets[entries] = in_order[is_filled]
            flat_scores[entries] = np.take_along_axis(scores[start:stop], order, axis=1)[is_filled]

        in_blocks(fill, len(sources), ROWS_PER_BLOCK)
        return cls(sources.astype(np.int64), indptr, flat_targets, flat_scores)

    @classmethod
    def empty(cls) -> Self:
        """Return the candidates of no source."""
        return cls(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Return the rows of several parts, one after another."""
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        sources, _, targets, scores, calibrated = zip(*parts, strict=True)
        return cls(
            np.concatenate(sources),
            _indptr_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate(targets),
            np.concatenate(scores),
            None if calibrated[0] is None else np.concatenate(calibrated),
        )

    @property
    def lengths(self) -> np.ndarray:
        """The number of candidates in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def ranking_scores(self) -> np.ndarray:
        """The scores that say which pair is the likelier link: calibrated, if there are such."""
        return self.scores if self.calibrated is None else self.calibrated

    def pairs(self) -> np.ndarray:
        """Return the source and the target of each entry."""
        return np.column_stack([np.repeat(self.sources, self.lengths), self.targets])

    def top(self, k: int) -> np.ndarray:
        """Return the unrepaired lists: each row's first `k` positions, padded with `NO_TARGET`."""
        positions = np.arange(k, dtype=np.int32)
        return np.where(positions < self.lengths[:, None], positions, np.int32(NO_TARGET))

    def positions(self) -> np.ndarray:
        """Return each entry's position in its row, from 0."""
        return np.arange(len(self.targets)) - np.repeat(self.indptr[:-1], self.lengths)

    def entries_at(self, positions: np.ndarray) -> np.ndarray:
        """Return the entries at `positions` of shape (row, slot), in order, less the padding."""
        return (self.indptr[:-1, None] + positions)[positions != NO_TARGET]

    def types(self, typing: PairTyping) -> np.ndarray:
        """Return each entry's type. The source groups of `typing` are by row."""
        row_groups, target_groups = typing
        return type_of_pair(np.repeat(row_groups, self.lengths), target_groups[self.targets])

    def take(self, rows: np.ndarray) -> Self:
        """Return these rows, in this order."""
        if len(rows) == len(self.sources) and np.array_equal(rows, np.arange(len(rows))):
            return self
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = _indptr_of(lengths)
        entries = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], lengths)
        return self._with_entries(self.sources[rows], indptr, entries)

    def select(self, is_kept: np.ndarray) -> Self:
        """Return the entries for which `is_kept` is true. Every row stays, if only empty."""
        n_dropped_before = np.searchsorted(np.flatnonzero(~is_kept), self.indptr)
        return self._with_entries(self.sources, self.indptr - n_dropped_before, is_kept)

    def led_by(self, other: Self, k: int) -> Self:
        """Return the first `k` of each row of `other`, then the rest of this one's.

        An entry may then score higher than one before it, and counts as no better.
        """
        leaders = other.select(other.positions() < k)
        rest = self.without(leaders.pairs())
        places = np.repeat(rest.indptr[:-1], leaders.lengths)
        targets = np.insert(rest.targets, places, leaders.targets)
        scores = np.insert(rest.scores, places, leaders.scores)
        return type(self)(self.sources, leaders.indptr + rest.indptr, targets, scores)

    def without(self, pairs: np.ndarray) -> Self:
        """Return the candidates that are none of these (source, target) pairs."""
        return self.select(~self.are_among(pairs))

    def are_among(self, pairs: np.ndarray) -> np.ndarray:
        """Return for each entry whether it is one of these (source, target) pairs."""
        pairs = pairs.astype(np.int64)
        keys = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
        starts = np.searchsorted(keys, self.sources << 32)
        stops = np.searchsorted(keys, (self.sources + 1) << 32)
        is_among = np.zeros(len(self.targets), bool)
        _find(self.indptr, self.targets, keys & 0xFFFFFFFF, starts, stops, is_among)
        return is_among

    def _with_entries(self, sources: np.ndarray, indptr: np.ndarray, entries: np.ndarray) -> Self:
        calibrated = None if self.calibrated is None else self.calibrated[entries]
        return type(self)(sources, indptr, self.targets[entries], self.scores[entries], calibrated)


def _indptr_of(lengths: np.ndarray) -> np.ndarray:
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def _for_kernels(pairs: np.ndarray) -> np.ndarray:
    return np.require(pairs, np.int32, ["C", "W"])


@hot_kernel
def _count_sources(pairs: np.ndarray, counts: np.ndarray) -> None:
    for at in range(len(pairs)):
        counts[unsigned(pairs[at, 0])] += 1


@hot_kernel
def _place(
    block_scores: np.ndarray,
    pairs: np.ndarray,
    next_entry: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Append each pair to the row of its source."""
    for at in range(len(pairs)):
        source = unsigned(pairs[at, 0])
        entry = unsigned(next_entry[source])
        next_entry[source] += 1
        targets[entry] = pairs[at, 1]
        scores[entry] = block_scores[at]


@hot_kernel
def _tidy(
    sources: np.ndarray,
    indptr: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
    self_pairs: bool,
    last_row_of: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Sort some rows by Shell's method, and mark and count the entries that must go."""
    n_dropped = 0
    for row in range(start, stop):
        first = indptr[row]
        end = indptr[row + 1]
        gap = 1
        while gap < (end - first) // 9:
            gap = 3 * gap + 1
        while gap:
            for entry in range(first + gap, end):
                score = scores[unsigned(entry)]
                target = targets[unsigned(entry)]
                at = entry
                while at - gap >= first:
                    above = unsigned(at - gap)
                    if scores[above] > score or (
                        scores[above] == score and targets[above] <= target
                    ):
                        break
                    scores[unsigned(at)] = scores[above]
                    targets[unsigned(at)] = targets[above]
                    at -= gap
                scores[unsigned(at)] = score
                targets[unsigned(at)] = target
            gap //= 3

        if not self_pairs:
            last_row_of[sources[row]] = row + 1
        for entry in range(first, end):
            node = unsigned(targets[entry])
            if last_row_of[node] == row + 1:
                targets[entry] = NO_TARGET
                n_dropped += 1
            last_row_of[node] = row + 1
    return n_dropped


@hot_kernel
def _close_gaps(indptr: np.ndarray, targets: np.ndarray, scores: np.ndarray) -> None:
    """Move the entries up over those that are `NO_TARGET`, in place."""
    entry = n_kept = unsigned(0)
    for row in range(1, len(indptr)):
        while entry < unsigned(indptr[row]):
            targets[n_kept] = targets[entry]
            scores[n_kept] = scores[entry]
            n_kept += unsigned(targets[entry] != NO_TARGET)
            entry += unsigned(1)
        indptr[row] = n_kept


@hot_kernel
def _find(
    indptr: np.ndarray,
    targets: np.ndarray,
    wanted: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    is_found: np.ndarray,
) -> None:
    """Look for each row's targets in its own sorted part of `wanted`, by bisection."""
    for row in range(len(starts)):
        if starts[row] == stops[row]:
            continue
        for entry in range(indptr[row], indptr[row + 1]):
            low = starts[row]
            high = stops[row] - 1
            while low < high:
                middle = (low + high) // 2
                if wanted[middle] < targets[entry]:
                    low = middle + 1
                else:
                    high = middle
            is_found[entry] = wanted[low] == targets[entry]
