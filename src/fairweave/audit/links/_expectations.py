"""Expected counts of nodes and pairs, where groups are known only as probabilities.

The two ends of a pair are taken to draw their groups independently.
"""

from collections.abc import Iterator

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NEITHER, SAME
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.metrics import ratio

# Chances are multiples of this, so that float64 adds and subtracts those of 2**31 pairs exactly.
# Totals then stay whole, and a bin that the jackknife empties holds 0 and no rounding error.
CHANCE_STEP = 2.0**-22
MAX_GATHERED = 2**21  # The most probabilities that are copied at once, for each end.


def expected_sizes(groups: Groups) -> np.ndarray:
    """Return the expected number of nodes in each group."""
    return groups.sizes if groups.probabilities is None else groups.probabilities.sum(axis=0)


def type_chances(pairs: np.ndarray, probabilities: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return each pair's chance of each type, in shape (n_pairs, N_PAIR_TYPES).

    `probabilities` has a row for each node, and `is_known` an entry for each of its columns.
    """
    chances = np.empty((len(pairs), N_PAIR_TYPES))
    for rows, sources, targets in _gathered(pairs, probabilities):
        sources *= is_known
        targets *= is_known
        same = _to_step(np.einsum("pg,pg->p", sources, targets))
        known = np.maximum(_to_step(sources.sum(axis=1) * targets.sum(axis=1)), same)
        chances[rows, SAME] = same
        chances[rows, CROSS] = known - same
        chances[rows, NEITHER] = 1 - known
    return chances


def group_pair_totals(
    pairs: np.ndarray, scores: np.ndarray, probabilities: np.ndarray, directed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected number of pairs from group g to group h, and the sum of their scores.

    Both have the shape (n_groups, n_groups). Unless `directed`, they are upper triangular.
    """
    n_groups = probabilities.shape[1]
    totals = np.zeros((2, n_groups, n_groups))
    for rows, sources, targets in _gathered(pairs, probabilities):
        totals[0] += sources.T @ targets
        totals[1] += sources.T @ (targets * scores[rows, None])
    if not directed:
        totals = np.triu(totals) + np.triu(totals.transpose(0, 2, 1), 1)
    counts, sums = totals
    return counts, sums


def same_chance_by_true_type(scored: ScoredParts, groups: Groups) -> tuple[float, float]:
    """Return a pair's mean chance of being same-group, if it truly is and if it truly is not.

    Both follow from the first two moments of that chance, over random pairs of the pairs' ends.
    """
    assert groups.probabilities is not None
    n_ends = np.zeros(len(groups))
    for nodes, counts in scored.map(_count_ends, None):
        n_ends[nodes] += counts
    known = groups.probabilities[:, ~groups.unknown]
    known_chances = known.sum(axis=1)
    given_known = known / np.where(known_chances > 0, known_chances, 1)[:, None]
    weights = ratio(n_ends * known_chances, n_ends @ known_chances)
    mean = np.square(weights @ given_known).sum()
    mean_square = np.square(given_known.T @ (given_known * weights[:, None])).sum()
    if_same, if_cross = _to_step(
        np.array([ratio(mean_square, mean), ratio(mean - mean_square, 1 - mean)])
    )
    return if_same, if_cross


def _count_ends(_: None, block: ScoredBlock) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(block.pairs.ravel())
    nodes = np.flatnonzero(counts)
    return nodes, counts[nodes]


def _gathered(
    pairs: np.ndarray, probabilities: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a run of pairs at a time, with copies of their sources' and targets' probabilities."""
    step = MAX_GATHERED // probabilities.shape[1]
    for start in range(0, len(pairs), step):
        rows = slice(start, start + step)
        sources, targets = pairs[rows].T
        yield rows, probabilities.take(sources, axis=0), probabilities.take(targets, axis=0)


def _to_step(chances: np.ndarray) -> np.ndarray:
    return np.rint(chances / CHANCE_STEP) * CHANCE_STEP
