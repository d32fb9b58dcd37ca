"""What an entry is worth: its chance of a hit, estimated from a score of any scale."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.threads import in_shares
from fairweave.links.lists._candidates import Candidates

PINNED = np.inf  # The value of an entry that keeps its place.
BARRED = -np.inf

_SAMPLE_SIZE = 100_000
_N_KNOTS = 64
_NARROWEST_TOP_TENTH = 0.08  # Of the range of chances. Evenly spread ones give 0.1.
_TIE_BREAK = 1e-3  # Of the usual difference between two candidates of one row.
_RELATIVE_TIE_BREAK = 1e-5  # Of the value itself, which survives its rounding to float32.


class ChanceCurve(NamedTuple):
    """A rising line from scores to values from 0 to 1, which are proportional to chances."""

    scores: np.ndarray
    values: np.ndarray

    @classmethod
    def of_scores(cls, candidates: Candidates) -> Self:
        """Take scores for chances if they look like them, and else use only their order.

        A chance then falls as 1 / (1 + the number of better candidates that an average row has).
        """
        scores = candidates.ranking_scores
        knots, share_above = knots_of(scores)
        if len(knots) > 1 and _look_like_chances(knots, share_above):
            return cls._scaled(knots[[0, -1]], knots[[0, -1]])
        n_above_in_a_row = share_above * len(scores) / max(len(candidates.sources), 1)
        return cls._scaled(knots, 1 / (1 + n_above_in_a_row))

    @classmethod
    def of_labels(cls, scores: np.ndarray, is_link: np.ndarray) -> Self:
        """Learn the chances from whether each scored pair is a link."""
        knots, _ = knots_of(scores)
        return cls._scaled(knots, isotonic_chances(scores, is_link, knots))

    @classmethod
    def _scaled(cls, scores: np.ndarray, chances: np.ndarray) -> Self:
        if len(scores) < 2 or scores[0] == scores[-1]:
            return cls(np.r_[0.0, 1.0], np.zeros(2))
        return cls(scores, (chances - chances[0]) / (chances[-1] - chances[0]))

    def usual_difference(self, candidates: Candidates, k: int) -> float:
        """Return by how much a row's last candidate usually falls short of its k-th."""
        rows = np.flatnonzero(candidates.lengths > k)
        rows = rows[:: len(rows) // 10_000 + 1]
        ends = np.array([candidates.indptr[rows] + k - 1, candidates.indptr[rows + 1] - 1])
        kth, last = np.interp(candidates.ranking_scores[ends], self.scores, self.values)
        differences = (kth - last)[kth > last]
        return max(float(np.median(differences)), 1e-9) if len(differences) else 0.01

    def values_of(
        self,
        candidates: Candidates,
        is_exempt_row: np.ndarray,
        is_exempt_target: np.ndarray,
        k: int,
        usual_difference: float,
    ) -> np.ndarray:
        """Return each entry's value, with ties broken by a hash of the pair.

        First places are `PINNED`. So are the unrepaired lists' pairs with an exempt end, and all
        other such pairs are `BARRED`.
        """
        sources, indptr, targets, *_ = candidates
        values = np.empty(len(targets), np.float32)
        rows = (sources, indptr, targets, candidates.ranking_scores)
        rules = (is_exempt_row, is_exempt_target, k, usual_difference * _TIE_BREAK)
        fill = partial(_fill_values, *rows, self.scores, self.values, *rules, values)
        in_shares(fill, len(sources))
        return values


def largest_tie_break(usual_difference: float) -> float:
    """Return the most that `ChanceCurve.values_of` adds to a value, with room for rounding."""
    return 2 * (usual_difference * _TIE_BREAK + _RELATIVE_TIE_BREAK)


def _look_like_chances(knots: np.ndarray, share_above: np.ndarray) -> bool:
    """Tell whether scores lie from 0 to 1, and do not crowd at the top.

    Those of a classifier that learned from half links do, which hides how much the best differ.
    """
    if knots[0] < 0 or knots[-1] > 1:
        return False
    top_tenth = knots[-1] - np.interp(-0.1, -share_above, knots)
    return top_tenth >= _NARROWEST_TOP_TENTH * (knots[-1] - knots[0])


def knots_of(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return distinct scores, denser towards the top, and the share of scores above each."""
    if len(scores) == 0:
        return scores, scores
    if len(scores) > _SAMPLE_SIZE:
        rows = np.random.default_rng(0).integers(len(scores), size=_SAMPLE_SIZE)
        scores = np.r_[scores[rows], scores.min(), scores.max()]
    ranked = np.sort(scores)
    n_above = np.rint(np.linspace(0, 1, _N_KNOTS) ** 3 * (len(ranked) - 1)).astype(int)
    knots = np.unique(ranked[-1 - n_above])
    middles = (np.searchsorted(ranked, knots) + np.searchsorted(ranked, knots, "right")) / 2
    return knots, 1 - middles / len(ranked)


def isotonic_chances(scores: np.ndarray, is_link: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the chance of a link at each knot: a line through the steps of an isotonic fit."""
    from scipy.optimize import isotonic_regression

    bins = np.searchsorted(knots, scores).clip(max=len(knots) - 1)
    n_pairs = np.bincount(bins, minlength=len(knots)) + 1e-9
    fit = isotonic_regression(np.bincount(bins, is_link, len(knots)) / n_pairs, weights=n_pairs)
    starts = fit.blocks[:-1]
    places = np.arange(len(knots))
    centres = np.add.reduceat(n_pairs * places, starts) / fit.weights
    # Where the labels cannot tell scores apart, their order still counts.
    slope = 0.1 * is_link.mean() / len(knots) + 1e-12
    return np.interp(places, centres, fit.x[starts]) + slope * places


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
    knot_scores: np.ndarray,
    knot_values: np.ndarray,
    is_exempt_row: np.ndarray,
    is_exempt_target: np.ndarray,
    k: int,
    tie_break: float,
    values: np.ndarray,
    start: int,
    stop: int,
) -> None:
    last_piece = len(knot_scores) - 2
    for row in range(start, stop):
        piece = last_piece
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            position = np.int64(entry) - indptr[row]
            if position == 0 or is_exempt_row[row] or is_exempt_target[unsigned(targets[entry])]:
                values[entry] = PINNED if position < k else BARRED
                continue
            score = scores[entry]
            while piece > 0 and score < knot_scores[piece]:
                piece -= 1
            while piece < last_piece and score > knot_scores[piece + 1]:
                piece += 1
            # Halves, so that no difference overflows.
            width = knot_scores[piece + 1] / 2 - knot_scores[piece] / 2
            part = min(max((score / 2 - knot_scores[piece] / 2) / width, 0.0), 1.0)
            value = knot_values[piece] + part * (knot_values[piece + 1] - knot_values[piece])
            noise = tie_break + _RELATIVE_TIE_BREAK * value
            values[entry] = value + noise * _pair_hash(sources[row], targets[entry])
