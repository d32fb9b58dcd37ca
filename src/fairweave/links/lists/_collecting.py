"""From scored pairs in any order to a sorted row for each source."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.threads import in_blocks
from fairweave.errors import InputError
from fairweave.links.lists._candidates import NO_TARGET, ROWS_PER_BLOCK, Candidates

_NO_ROW = -1
_PAIRS_PER_SLICE = 2**15
_LONGEST_COUNTED = 512  # A longer row is sorted sooner by comparisons than by counting.
_LANES = 16  # Of float32, in the widest vectors.


def candidates_among(scores: np.ndarray, pairs: np.ndarray, *, self_pairs: bool) -> Candidates:
    """Return the candidates among checked pairs, by rising source. See `Collector.finish`."""
    n_numbers = int(pairs.max(initial=-1)) + 1
    collector = Collector(np.arange(n_numbers), n_numbers, scores.dtype.type)
    collector.add([(scores, pairs)])
    return collector.finish(self_pairs=self_pairs)


class Collector:
    """Collects the pairs of some sources into their rows, and passes over all other pairs.

    Parameters
    ----------
    sources : ndarray of int64
        In the order that the rows will have.
    n_numbers : int
        All sources and targets have a lower number.
    dtype : numpy.float32 or numpy.float64
        A type that holds the scores exactly.
    """

    def __init__(self, sources: np.ndarray, n_numbers: int, dtype: type) -> None:
        self._sources = sources
        self._row_of = np.full(n_numbers, _NO_ROW, np.int32)
        self._row_of[sources] = np.arange(len(sources))
        self._ends = np.zeros(len(sources), np.int64)
        self._counts = np.zeros(len(sources), np.int64)
        self._targets = np.empty(0, np.int32)
        self._scores: np.ndarray = np.empty(0, dtype)
        self._last_row = 0
        self._n_pairs = 0

    def reserve(self, n_pairs: int) -> None:
        """Make room for so many pairs in all. Room that stays empty takes no memory."""
        if n_pairs > len(self._targets):
            old_targets = self._targets
            old_scores = self._scores
            self._targets = np.empty(n_pairs, np.int32)
            self._scores = np.empty(n_pairs, old_scores.dtype)
            self._targets[: len(old_targets)] = old_targets
            self._scores[: len(old_scores)] = old_scores

    def add(self, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Add blocks of (scores, pairs). They are all held until the last has come.

        Their pairs may be in any order, but not for a row before the last of an earlier call.
        """
        # Small slices are converted in the cache, without a second copy of everything.
        waiting = deque(
            (scores[start : start + _PAIRS_PER_SLICE], pairs[start : start + _PAIRS_PER_SLICE])
            for scores, pairs in blocks
            for start in range(0, len(pairs), _PAIRS_PER_SLICE)
        )
        first_row = self._last_row
        for _, pairs in waiting:
            lowest, highest = _count(_contiguous(pairs, np.int32), self._row_of, self._counts)
            if lowest < first_row:
                raise InputError("The candidates changed while they were read. Try again.")
            self._last_row = max(self._last_row, highest)

        rows = slice(first_row, self._last_row + 1)
        counts = self._counts[rows]
        self._ends[rows] = self._n_pairs + counts.cumsum() - counts
        self._n_pairs += int(counts.sum())
        self.reserve(self._n_pairs)
        counts[:] = 0
        while waiting:  # Each block is freed once it is placed.
            scores, pairs = waiting.popleft()
            block = _contiguous(scores, self._scores.dtype), _contiguous(pairs, np.int32)
            _place(*block, self._row_of, self._ends, self._targets, self._scores)

    def finish(self, *, self_pairs: bool) -> Candidates:
        """Return the rows of the sources that had a pair, each with the best first.

        A repeated pair keeps its best score, and ties go to the lower target. Where both ends are
        the same nodes, ``self_pairs=False`` drops the pairs of a node with itself.
        """
        has_pairs = np.diff(np.maximum.accumulate(self._ends), prepend=0) > 0
        sources = self._sources[has_pairs]
        indptr = np.concatenate([[0], self._ends[has_pairs]])
        rows = (sources, indptr, self._targets, self._scores)
        n_numbers = len(self._row_of)

        def tidy(start: int, stop: int) -> int:
            keys = np.empty(_LONGEST_COUNTED, np.float32)
            spare = np.empty(len(keys), np.int32), np.empty(len(keys), self._scores.dtype)
            n_placed = np.empty(len(keys), np.int32)
            last_row_of = np.zeros(n_numbers, np.int32)
            return _tidy(*rows, self_pairs, keys, *spare, n_placed, last_row_of, start, stop)

        if sum(in_blocks(tidy, len(sources), max(ROWS_PER_BLOCK, n_numbers // 32))):
            _close_gaps(indptr, self._targets, self._scores)
        return Candidates(sources, indptr, self._targets[: indptr[-1]], self._scores[: indptr[-1]])


def _contiguous(array: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    return np.require(array, dtype, ["C", "W"])


@hot_kernel
def _count(pairs: np.ndarray, row_of: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Add the pairs to the counts of their rows, and return the lowest row and the highest."""
    lowest = len(counts)
    highest = 0
    for at in range(len(pairs)):
        row = row_of[unsigned(pairs[at, 0])]
        if row != _NO_ROW:
            counts[unsigned(row)] += 1
            lowest = min(lowest, row)
            highest = max(highest, row)
    return lowest, highest


@hot_kernel
def _place(
    block_scores: np.ndarray,
    pairs: np.ndarray,
    row_of: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Append each pair to the row of its source."""
    for at in range(len(pairs)):
        row = row_of[unsigned(pairs[at, 0])]
        if row != _NO_ROW:
            entry = unsigned(ends[unsigned(row)])
            ends[unsigned(row)] += 1
            targets[entry] = pairs[at, 1]
            scores[entry] = block_scores[at]


@hot_kernel
def _tidy(
    sources: np.ndarray,
    indptr: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
    self_pairs: bool,
    keys: np.ndarray,
    spare_targets: np.ndarray,
    spare_scores: np.ndarray,
    n_placed: np.ndarray,
    last_row_of: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Sort some rows, and mark and count the entries that must go."""
    n_dropped = 0
    for row in range(start, stop):
        first = indptr[row]
        end = indptr[row + 1]
        n_unordered = end - first
        if n_unordered <= len(keys):
            scratch = (keys, spare_targets, spare_scores, n_placed)
            n_unordered = _sort_by_counting(targets, scores, first, end - first, *scratch)
        _shell_sort(targets, scores, first, end, n_unordered)

        if not self_pairs:
            last_row_of[sources[row]] = row + 1
        for entry in range(unsigned(first), unsigned(end)):
            node = unsigned(targets[entry])
            if last_row_of[node] == row + 1:
                targets[entry] = NO_TARGET
                n_dropped += 1
            last_row_of[node] = row + 1
    return n_dropped


@hot_step
def _sort_by_counting(
    targets: np.ndarray,
    scores: np.ndarray,
    first: int,
    length: int,
    keys: np.ndarray,
    spare_targets: np.ndarray,
    spare_scores: np.ndarray,
    n_placed: np.ndarray,
) -> int:
    """Put each entry after all that score higher as float32, and return the longest run of ties.

    That compares every two entries, but in vectors, and with no branch to mispredict.
    """
    n_keys = (length + _LANES - 1) // _LANES * _LANES
    for at in range(unsigned(length)):
        spare_targets[at] = targets[unsigned(first) + at]
        spare_scores[at] = scores[unsigned(first) + at]
        keys[at] = spare_scores[at]
        n_placed[at] = 0
    for at in range(unsigned(length), unsigned(n_keys)):
        keys[at] = -np.inf
    most_ties = 0
    for at in range(unsigned(length)):
        n_higher = np.int32(0)
        for other in range(unsigned(n_keys)):
            n_higher = np.int32(n_higher + np.int32(keys[other] > keys[at]))
        entry = unsigned(first + n_higher + n_placed[unsigned(n_higher)])
        n_placed[unsigned(n_higher)] += 1
        most_ties = max(most_ties, n_placed[unsigned(n_higher)])
        targets[entry] = spare_targets[at]
        scores[entry] = spare_scores[at]
    return most_ties


@hot_step
def _shell_sort(
    targets: np.ndarray, scores: np.ndarray, first: int, end: int, n_unordered: int
) -> None:
    """Sort a row whose entries are less than `n_unordered` places from where they belong."""
    gap = int(n_unordered > 1)
    while gap < n_unordered // 9:
        gap = 3 * gap + 1
    while gap:
        for entry in range(first + gap, end):
            score = scores[unsigned(entry)]
            target = targets[unsigned(entry)]
            at = entry
            while at - gap >= first:
                above = unsigned(at - gap)
                if scores[above] > score or (scores[above] == score and targets[above] <= target):
                    break
                scores[unsigned(at)] = scores[above]
                targets[unsigned(at)] = targets[above]
                at -= gap
            scores[unsigned(at)] = score
            targets[unsigned(at)] = target
        gap //= 3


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
