"""What an entry is worth: its chance of a hit, estimated from a score of any scale."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.threads import in_shares
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._knots import Knots, isotonic_chances
from fairweave.links.lists._parts import CandidateParts

PINNED = np.inf  # The value of an entry that keeps its place.
BARRED = -np.inf

_LANES = 32  # A loop over a multiple of this runs in whole vectors.
_RELATIVE_TIE_BREAK = 1e-5  # Of the value itself, which survives its rounding to float32.


class ChanceCurve(NamedTuple):
    """A rising line from scores to values from 0 to 1, which are proportional to chances.

    Where many pairs have a knot's score, their values are spread by up to its `spreads`. A price
    then moves them one by one, and not all at once.
    """

    scores: np.ndarray
    values: np.ndarray
    spreads: np.ndarray

    @classmethod
    def identity(cls) -> Self:
        """Return the curve of scores that are chances already."""
        return cls(np.r_[0.0, 1.0], np.r_[0.0, 1.0], np.zeros(2))

    @classmethod
    def of_scores(cls, knots: Knots, parts: CandidateParts) -> Self:
        """Take scores for chances if they look like them, and else use only their order.

        A chance then falls as 1 / (1 + the number of better candidates that an average row has).
        """
        if len(knots.scores) > 1 and knots.look_like_chances():
            return cls._scaled(knots, knots.scores)
        n_above_in_a_row = knots.share_above * parts.lengths.sum() / max(len(parts.sources), 1)
        return cls._scaled(knots, 1 / (1 + n_above_in_a_row))

    @classmethod
    def of_labels(cls, knots: Knots, counts: np.ndarray) -> Self:
        """Learn the chances from the `counts` of `count_links`."""
        return cls._scaled(knots, isotonic_chances(counts.sum(axis=0)))

    @classmethod
    def _scaled(cls, knots: Knots, chances: np.ndarray) -> Self:
        if len(knots.scores) < 2:
            return cls.identity()._replace(values=np.zeros(2))
        values = (chances - chances[0]) / (chances[-1] - chances[0])
        gaps = np.r_[np.inf, np.diff(values), np.inf]
        return cls(knots.scores, values, knots.is_tied * np.minimum(gaps[:-1], gaps[1:]) / 2)

    def values_at(self, scores: np.ndarray) -> np.ndarray:
        """Return the values of some scores, with no tie broken."""
        return np.interp(scores, self.scores, self.values)

    def largest_tie_break(self, tie_break: float) -> float:
        """Return the most that `values_of` adds to a value, with room for rounding."""
        return self.spreads.max() + 2 * (tie_break + _RELATIVE_TIE_BREAK)

    def usual_difference(self, parts: CandidateParts, k: int) -> float:
        """Return by how much a row's last candidate usually falls short of its k-th."""
        rows = np.flatnonzero(parts.lengths > k)
        rows = rows[:: len(rows) // 10_000 + 1]
        positions = np.r_[np.full(len(rows), k - 1), parts.lengths[rows] - 1]
        kth, last = self.values_at(parts.scores_at(np.tile(rows, 2), positions)).reshape(2, -1)
        differences = (kth - last)[kth > last]
        return max(float(np.median(differences)), 1e-9) if len(differences) else 0.01

    def values_of(
        self,
        candidates: Candidates,
        is_exempt_row: np.ndarray,
        is_exempt_target: np.ndarray,
        k: int,
        tie_break: float,
    ) -> np.ndarray:
        """Return each entry's value, with ties going to the unrepaired list, and else by a hash.

        First places are `PINNED`. So are the unrepaired lists' pairs with an exempt end, and all
        other such pairs are `BARRED`.
        """
        sources, indptr, targets, *_ = candidates
        values = np.empty(len(targets), np.float32)
        rows = (sources, indptr, targets, candidates.ranking_scores, candidates.calibrated is None)
        rules = (is_exempt_row, is_exempt_target, k, tie_break)
        inner_knots = np.full(_LANES * ceil_div(len(self.scores) - 2, _LANES), np.inf)
        inner_knots[: len(self.scores) - 2] = self.scores[1:-1]
        curve = (inner_knots, self.scores, self.values, self.spreads)
        fill = partial(_fill_values, *rows, *curve, *rules, values)
        in_shares(fill, len(sources))
        return values


@hot_step
def _pair_hash(source: int, target: int) -> float:
    """Hash a pair to a number from 0 to 1."""
    key = (unsigned(source) << unsigned(32)) + unsigned(target) + unsigned(1)
    for _ in range(2):
        key *= unsigned(0x9E3779B97F4A7C15)
        key ^= key >> unsigned(32)
    return np.int64(key & unsigned(0xFFFFFF)) / 0x1000000


@hot_kernel
def _fill_values(
    sources: np.ndarray,
    indptr: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
    are_in_order: bool,
    inner_knots: np.ndarray,
    knot_scores: np.ndarray,
    knot_values: np.ndarray,
    spreads: np.ndarray,
    is_exempt_row: np.ndarray,
    is_exempt_target: np.ndarray,
    k: int,
    tie_break: float,
    values: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        score = np.inf
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            position = np.int64(entry) - indptr[row]
            if position == 0 or is_exempt_row[row] or is_exempt_target[unsigned(targets[entry])]:
                values[entry] = PINNED if position < k else BARRED
                continue
            score = min(score, scores[entry]) if are_in_order else scores[entry]
            piece = unsigned(0)
            for knot in range(unsigned(len(inner_knots))):  # In vectors, with no branch.
                piece += unsigned(inner_knots[knot] <= score)
            following = piece + unsigned(1)
            # Halves, so that no difference overflows.
            width = knot_scores[following] / 2 - knot_scores[piece] / 2
            part = min(max((score / 2 - knot_scores[piece] / 2) / width, 0.0), 1.0)
            value = knot_values[piece] + part * (knot_values[following] - knot_values[piece])
            spread = tie_break + _RELATIVE_TIE_BREAK * value
            if part == 0 or part == 1:
                spread += spreads[following if part else piece]
            share = ((position < k) + _pair_hash(sources[row], targets[entry])) / 2
            values[entry] = value + spread * share
