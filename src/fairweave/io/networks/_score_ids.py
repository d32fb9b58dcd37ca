"""The first pass over the chunks of scored pairs: their distinct ids, and where sources lie."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairweave._compute.workers import on_workers, shares_of, side_by_side
from fairweave.io.networks._id_lookup import INDEX_TYPES
from fairweave.io.networks._score_chunks import ScoreChunk, locating_errors
from fairweave.io.networks._score_columns import ScoreColumns, checked_ends

_MAX_GROWTH = 4  # Of the ids that wait for a merge, over those of the last merge.
_SMALL_IDS = 2**26  # Whole ids below this are marked in an array.


class SourceOrder(NamedTuple):
    """Where a file has the pairs of its sources.

    Attributes
    ----------
    sources : ndarray of int64
        Their numbers, in the order in which they first occur.
    spans : ndarray of shape (n_chunks, 2), or None
        If each source's rows are together: the start and the stop of each chunk's `sources`.
    """

    sources: np.ndarray
    spans: np.ndarray | None

    def chunks_with(self, some: slice, n_chunks: int) -> list[int]:
        """Return the chunks that may hold the pairs of a slice of the `sources`."""
        if self.spans is None:
            return list(range(n_chunks))
        starts, stops = self.spans.T
        return np.flatnonzero((starts < some.stop) & (stops > some.start)).tolist()


class _Runs(NamedTuple):
    """How many runs of rows with one source a chunk has, and the first source and the last."""

    n_runs: int
    first: Any
    last: Any


class FoundIds(NamedTuple):
    """The distinct ids of both `ends`, in order of appearance, and each chunk's `runs`."""

    ends: list[pl.Series]
    runs: list[_Runs]

    def source_order(self, numbers: np.ndarray) -> SourceOrder:
        """Return where the sources lie, given the node number of each distinct source id."""
        if np.bincount(numbers).max() > 1:  # Two ids can have the same text.
            numbers = pl.Series(numbers).unique(maintain_order=True).to_numpy()
        sources = numbers.astype(np.int64)
        n_runs = np.array([runs.n_runs for runs in self.runs])
        goes_on = [False, *(one.last == next_.first for one, next_ in pairwise(self.runs))]
        stops = np.cumsum(n_runs - goes_on)
        are_together = stops[-1] == len(sources)
        return SourceOrder(
            sources, np.column_stack([stops - n_runs, stops]) if are_together else None
        )


def find_ids(columns: ScoreColumns, chunks: Sequence[ScoreChunk], is_on_disk: bool) -> FoundIds:
    """Read the ids, and no other column. Workers take runs of chunks, if those are on disk."""
    if not is_on_disk:
        return _ids_in(columns, chunks, _in_turn)
    shares = (chunks[share] for share in shares_of(len(chunks), 1, per_thread=1))
    return _merged(on_workers(_ids_in, columns, shares), _Distinct(), _Distinct())


class _Distinct:
    """The distinct ids of a column so far, in order of appearance."""

    def __init__(self) -> None:
        self._pending: list[pl.Series] = []
        self._may_repeat = False
        self._is_known = np.zeros(1, bool)  # By small whole id. The last stands for all larger.

    def maybe_new(self, ids: pl.Series) -> pl.Series:
        """Return the `ids`, less those that are quickly told to be known."""
        numbers = _as_indices(ids)
        return ids if numbers is None else ids.filter(~self._is_known.take(numbers, mode="clip"))

    def add(self, ids: pl.Series) -> None:
        """Add distinct ids. A merge at each growth by a constant factor bounds time and memory."""
        ids = self.maybe_new(ids)
        numbers = _as_indices(ids)
        if numbers is not None and (highest := int(numbers.max())) < _SMALL_IDS:
            if highest + 1 >= len(self._is_known):
                self._is_known = np.pad(self._is_known, (0, highest + 1))
            self._is_known[numbers] = True
        elif self._pending and ids.is_empty():
            return
        else:
            self._may_repeat = True
        self._pending.append(ids)
        if self._may_repeat and sum(map(len, self._pending)) > _MAX_GROWTH * len(self._pending[0]):
            self._pending = [self.ids()]

    def ids(self) -> pl.Series:
        """Return them all."""
        ids = pl.concat(self._pending)
        return ids.unique(maintain_order=True) if self._may_repeat and self._pending[1:] else ids


def _as_indices(ids: pl.Series) -> np.ndarray | None:
    """Return the ids as an array, if there are some, and they could index one."""
    if ids.is_empty() or ids.dtype not in INDEX_TYPES:
        return None
    numbers = ids.to_numpy()
    return numbers if numbers.min() >= 0 else None


def _in_turn(function: Callable, shared: Any, parts: Iterable[Any]) -> Iterable[Any]:
    return (function(shared, part) for part in parts)


def _ids_in(
    columns: ScoreColumns, chunks: Sequence[ScoreChunk], run: Callable = side_by_side
) -> FoundIds:
    sources = _Distinct()
    targets = _Distinct()

    def read(columns: ScoreColumns, chunk: ScoreChunk) -> FoundIds:
        with locating_errors(chunk):
            source_ids, target_ids = checked_ends(chunk.read(columns.ends), columns)
        firsts = source_ids.filter(source_ids.ne_missing(source_ids.shift()))
        runs = _Runs(len(firsts), firsts[0], firsts[-1])
        ends = sources.maybe_new(firsts), targets.maybe_new(target_ids)
        return FoundIds([ids.unique(maintain_order=True) for ids in ends], [runs])

    return _merged(run(read, columns, chunks), sources, targets)


def _merged(of_runs: Iterable[FoundIds], *ends: _Distinct) -> FoundIds:
    runs = []
    for found in of_runs:
        runs += found.runs
        for end, ids in zip(ends, found.ends, strict=True):
            end.add(ids)
    return FoundIds([end.ids() for end in ends], runs)
