"""The scored pairs that a repair learns from: all of them, or a sample of each type."""

from typing import NamedTuple

import numpy as np

from fairweave._inputs.pairs import COMPARED_TYPES, N_PAIR_TYPES, NEITHER, SAME, PairTyping
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.errors import InputError

_LARGEST_SCORE = 1e300  # Interpolating between larger scores overflows.


class Sample(NamedTuple):
    """Checked pairs, with one entry of each array for each.

    With several attributes, `types` has a row of entries for each.
    """

    scores: np.ndarray
    pairs: np.ndarray
    types: np.ndarray
    is_link: np.ndarray | None

    def of_attribute(self, attribute: int) -> "Sample":
        """Return the pairs with the types of one of several attributes."""
        return self._replace(types=self.types[attribute])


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
        return cls(*score_range(everything.scores), same_share, everything.scores[is_compared])

    def bounds(self) -> tuple[float, float]:
        """Return the scores by which a repair has faded out, beyond those that it has seen."""
        return score_bounds(self.lowest_score, self.highest_score)


def score_bounds(lowest: float, highest: float) -> tuple[float, float]:
    """Return 0 and 1 for probabilities, and else the scores' range with as much on each side."""
    if lowest >= 0 and highest <= 1:
        return 0.0, 1.0
    span = (highest - lowest) or abs(highest) or 1.0
    return lowest - span, highest + span


def uniform_sample(scored: ScoredParts, size: int) -> ScoredBlock:
    """Draw about `size` pairs, or all, in one pass."""
    return ScoredBlock.joined(scored.map(_sample_uniformly, size / scored.n_pairs))


def _sample_uniformly(rate: float, block: ScoredBlock) -> ScoredBlock:
    score_range(block.scores, block.first_row)
    return block.take(np.flatnonzero(block.sampling_keys() <= rate))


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
    return counts, *score_range(block.scores, block.first_row)


def _sample_block(job: tuple[PairTyping, np.ndarray], block: ScoredBlock) -> tuple[np.ndarray, ...]:
    """Sample each type at its own rate, and mark the pairs that the lower rate would take too."""
    typing, rates = job
    types = typing.types(block.pairs)
    keys = block.sampling_keys()
    rows = np.flatnonzero(keys <= rates[types])
    is_pooled = keys[rows] <= rates[list(COMPARED_TYPES)].min()
    return block.scores[rows], block.pairs[rows], types[rows], block.is_link[rows], is_pooled


def score_range(scores: np.ndarray, first_row: int = 0) -> tuple[float, float]:
    """Return the lowest and the highest score, and refuse any that is too large to repair."""
    if abs(scores).max() > _LARGEST_SCORE:
        row = first_row + abs(scores).argmax()
        raise InputError(
            f"The score of pair {row} is beyond {_LARGEST_SCORE:g} in size. "
            "Leave out masked pairs, or scale the scores down."
        )
    return scores.min(), scores.max()
