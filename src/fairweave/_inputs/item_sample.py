"""A sample of scored pairs from users to items, in which small item groups stay whole."""

import numpy as np

from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts


def sample_by_item_group(
    scored: ScoredParts, item_codes: np.ndarray, size: int
) -> tuple[ScoredBlock, np.ndarray]:
    """Draw about `size` pairs, or all, by thinning the largest item groups to one size.

    `item_codes` holds each item's group. It also returns each group's pairs before the thinning.
    """
    n_by_group = np.sum(list(scored.map(_count_block, item_codes)), axis=0)
    rates = _largest_kept(n_by_group, size) / np.maximum(n_by_group, 1)
    return ScoredBlock.joined(scored.map(_sample_block, rates[item_codes])), n_by_group


def order_by_group_and_score(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the order that sorts pairs by their group, and within a group by rising score."""
    by_score = np.argsort(scores)
    narrow_groups = groups.astype(np.min_scalar_type(groups.max(initial=0)))  # For radix sort.
    return by_score[np.argsort(narrow_groups[by_score], kind="stable")]


def _largest_kept(counts: np.ndarray, total: int) -> float:
    """Return the cap at which the capped `counts` sum to `total`, or the largest if none does."""
    rising = np.sort(counts)
    n_larger = np.arange(len(rising))[::-1]
    totals_if_cap = rising.cumsum() + rising * n_larger
    return float(np.interp(total, np.r_[0, totals_if_cap], np.r_[0, rising]))


def _count_block(item_codes: np.ndarray, block: ScoredBlock) -> np.ndarray:
    return np.bincount(item_codes[block.pairs[:, 1]], minlength=item_codes.max() + 1)


def _sample_block(item_rates: np.ndarray, block: ScoredBlock) -> ScoredBlock:
    return block.take(np.flatnonzero(block.sampling_keys() <= item_rates[block.pairs[:, 1]]))
