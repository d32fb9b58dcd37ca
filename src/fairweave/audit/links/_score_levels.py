"""The score levels at which pairs are counted, so that no audit has to sort all pairs.

A level is a distinct score. Past `MAX_LEVELS` pairs, the levels are the scores of a random sample
and of the top `k` pairs, and each score is rounded down to a level.
"""

from typing import NamedTuple

import numpy as np

from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.audit.links._self_pairs import is_self_pair

MAX_LEVELS = 2**21
N_QUANTILES = 200


class ScoreLevels(NamedTuple):
    """The levels, from low to high, and the quantile bin that holds each.

    A quantile bin is a run of levels with about 1 / `N_QUANTILES` of the pairs.
    """

    scores: np.ndarray
    quantile_bins: np.ndarray


class _Sampling(NamedTuple):
    """The share of the pairs to sample, and the number of top scores to keep exactly."""

    rate: float
    k: int


def choose_levels(scored: ScoredParts, k: int) -> tuple[ScoreLevels, int]:
    """Find the levels in one pass. The lowest score and the `k` highest are always among them.

    It also returns the number of pairs of a node with itself, to spare a pass for those.
    """
    sampling = _Sampling(rate=MAX_LEVELS / scored.n_pairs, k=k)
    samples = []
    extremes = np.empty(0)
    n_self_pairs = 0
    for block_sample, block_extremes, n_in_block in scored.map(_sample_block, sampling):
        n_self_pairs += n_in_block
        samples.append(block_sample)
        extremes = _extremes(np.r_[extremes, block_extremes], k)
    sample = np.sort(np.concatenate(samples))
    levels = np.unique(np.r_[sample, extremes])

    n_below = np.searchsorted(sample, levels)
    n_up_to = np.searchsorted(sample, levels, side="right")
    midranks = (n_below + n_up_to) / 2
    quantile_bins = np.minimum(midranks * N_QUANTILES // len(sample), N_QUANTILES - 1)
    return ScoreLevels(levels, quantile_bins.astype(np.uint8)), n_self_pairs


def level_at_rank(counts: np.ndarray, rank: float) -> int:
    """Return the level of the pair at `rank`, where 1 is the best, from each level's count."""
    n_levels_above = int(np.searchsorted(counts[::-1].cumsum(), rank))
    return len(counts) - 1 - n_levels_above


def _sample_block(sampling: _Sampling, block: ScoredBlock) -> tuple[np.ndarray, np.ndarray, int]:
    """Return a block's sampled scores, its extreme ones, and its number of self-pairs."""
    is_sampled = block.sampling_keys() <= sampling.rate
    n_self_pairs = np.count_nonzero(is_self_pair(block.pairs))
    return block.scores[is_sampled], _extremes(block.scores, sampling.k), int(n_self_pairs)


def _extremes(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the lowest score and the `k` highest."""
    if len(scores) <= k:
        return scores
    return np.r_[scores.min(), np.partition(scores, -k)[-k:]]
