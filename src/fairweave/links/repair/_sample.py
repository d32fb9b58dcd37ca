"""The scored pairs that a repair learns from: all of them, or a sample of each type."""

from typing import NamedTuple

import numpy as np

from fairweave._inputs.pairs import COMPARED_TYPES, N_PAIR_TYPES, NEITHER, SAME, PairTyping
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.errors import InputError

_LARGEST_SCORE = 1e300  # Interpolating between larger scores overflows.


class Sample(NamedTuple):
    """Checked pairs, with one entry of each array for each."""

    scores: np.ndarray
    pairs: np.ndarray
    types: np.ndarray
    is_link: np.ndarray | None


class Population(NamedTuple):
    """The facts about all pairs that a sample stratified by type does not show."""

    lowest_score: float
    highest_score: float
    same_share: float  # Of the same-group and cross-group pairs, the part that is same-group.
    pooled_scores: np.ndarray  # Scores of both types, in their true proportion.

    @classmethod
    def of(cls, everything: Sample) -> "Population":
        """Describe a sample that holds all the pairs."""
        is_compared = everything.types != NEITHER
        same_share = np.mean(everything.types[is_compared] == SAME)
        return cls(*_score_range(everything.scores), same_share, everything.scores[is_compared])

    def bounds(self) -> tuple[float, float]:
        """Return the scores by which a repair has faded out, beyond those that it has seen."""
        low, high = self.lowest_score, self.highest_score
        if low >= 0 and high <= 1:
            return 0.0, 1.0
        span = (high - low) or abs(high) or 1.0
        return low - span, high + span


def stratified_sample(
    scored: ScoredParts, typing: PairTyping, size: int
) -> tuple[Sample, Population]:
    """Draw about `size` same-group and `size` cross-group pairs, or all, in two passes."""
    counts, lowest, highest = zip(*scored.map(_summarise_block, typing), strict=True)
    n_by_type = np.maximum(np.sum(counts, axis=0)[list(COMPARED_TYPES)], 1)
    rates = np.append(size / n_by_type, -1)  # No pair of neither type is drawn.

    drawn = zip(*scored.map(_sample_block, (typing, rates)), strict=True)
    scores, pairs, types, is_link, is_pooled = map(np.concatenate, drawn)
    sample = Sample(scores, pairs, types, is_link if scored.has_labels else None)
    same_share = n_by_type[SAME] / n_by_type.sum()
    return sample, Population(min(lowest), max(highest), same_share, scores[is_pooled])


def _summarise_block(typing: PairTyping, block: ScoredBlock) -> tuple[np.ndarray, float, float]:
    """Return the number of pairs of each type, the lowest score and the highest."""
    counts = np.bincount(typing.types(block.pairs), minlength=N_PAIR_TYPES)
    return counts, *_score_range(block.scores, block.first_row)


def _sample_block(job: tuple[PairTyping, np.ndarray], block: ScoredBlock) -> tuple[np.ndarray, ...]:
    """Sample each type at its own rate, and mark the pairs that the lower rate would take too."""
    typing, rates = job
    types = typing.types(block.pairs)
    keys = block.sampling_keys()
    rows = np.flatnonzero(keys <= rates[types])
    is_pooled = keys[rows] <= rates[list(COMPARED_TYPES)].min()
    return block.scores[rows], block.pairs[rows], types[rows], block.is_link[rows], is_pooled


def _score_range(scores: np.ndarray, first_row: int = 0) -> tuple[float, float]:
    if abs(scores).max() > _LARGEST_SCORE:
        row = first_row + abs(scores).argmax()
        raise InputError(
            f"The score of pair {row} is beyond {_LARGEST_SCORE:g} in size. "
            "Leave out masked pairs, or scale the scores down."
        )
    return scores.min(), scores.max()
