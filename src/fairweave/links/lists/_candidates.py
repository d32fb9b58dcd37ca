"""What a model hands to the list policy."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.threads import in_blocks
from fairweave._inputs.pairs import PairTyping, type_of_pair

NO_TARGET = -1
ROWS_PER_BLOCK = 2048

compiled_type_of_pair = hot_step(type_of_pair)


class Candidates(NamedTuple):
    """A row of distinct targets for each source, the best first, as the arrays of a CSR matrix.

    Attributes
    ----------
    sources : ndarray of int64, shape (n_rows,)
    indptr : ndarray of int64, shape (n_rows + 1,)
        Row r holds the entries from ``indptr[r]`` up to ``indptr[r + 1]``.
    targets : ndarray of int32, shape (n_entries,)
    scores : ndarray of float64 or float32, shape (n_entries,)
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

    def at(self, positions: np.ndarray, array: np.ndarray) -> np.ndarray:
        """Return an entry-wise `array` at `positions` of shape (row, slot), less the padding."""
        picked = np.empty(positions.size, array.dtype)
        return picked[: _pick(self.indptr, positions, array, picked)]

    def shown(self, positions: np.ndarray) -> Self:
        """Return the lists with these `positions`, each in the order of its ranks."""
        indptr = _indptr_of(np.minimum(self.lengths, positions.shape[1]))
        entries = self.at(positions, self.targets), self.at(positions, self.scores)
        return type(self)(self.sources, indptr, *entries)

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

    def run(self, start: int, stop: int) -> Self:
        """Return consecutive rows, without a copy of their entries."""
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return self._with_entries(self.sources[start:stop], indptr - indptr[0], entries)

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

    def _with_entries(
        self, sources: np.ndarray, indptr: np.ndarray, entries: np.ndarray | slice
    ) -> Self:
        calibrated = None if self.calibrated is None else self.calibrated[entries]
        return type(self)(sources, indptr, self.targets[entries], self.scores[entries], calibrated)


def _indptr_of(lengths: np.ndarray) -> np.ndarray:
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


@hot_kernel
def _pick(indptr: np.ndarray, positions: np.ndarray, array: np.ndarray, picked: np.ndarray) -> int:
    n_picked = 0
    for row in range(len(positions)):
        for slot in range(positions.shape[1]):
            if positions[row, slot] != NO_TARGET:
                picked[n_picked] = array[unsigned(indptr[row] + positions[row, slot])]
                n_picked += 1
    return n_picked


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
