"""Expected counts of nodes and pairs, where groups are known only as probabilities.

The two ends of a pair are taken to draw their groups independently.
"""

from collections.abc import Iterator

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NEITHER, SAME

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
    pairs: np.ndarray, scores: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected number of pairs between groups g <= h, and the sum of their scores.

    Both are upper triangular, of shape (n_groups, n_groups).
    """
    n_groups = probabilities.shape[1]
    totals = np.zeros((2, n_groups, n_groups))
    for rows, sources, targets in _gathered(pairs, probabilities):
        totals[0] += sources.T @ targets
        totals[1] += sources.T @ (targets * scores[rows, None])
    counts, sums = np.triu(totals) + np.triu(totals.transpose(0, 2, 1), 1)
    return counts, sums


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
