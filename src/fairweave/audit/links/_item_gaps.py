"""Gaps between a group of users and all other users, within each item group.

A *cell* is the pairs of one item group and one user group. Each measure is a vector of signed
terms for each cell, such as the gap at each threshold. In a small cell they are mostly noise, so
the figure for all cells is a root mean square from which the noise's variance is subtracted.

The noise comes from a wild bootstrap over users: each user's residuals get one standard normal
multiplier in all cells, because a user's scores for different items are not independent.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.links._criteria import N_CALIBRATION_BINS

N_DRAWS = 100
N_FOLDS = 4096  # Of users, who share their multipliers.
N_THRESHOLDS = 20
MIN_USERS = 2  # On each side of a cell. One user shows no variance.
_MOST_VALUES = 2**20  # In one chunk's array of cells by bins by draws.


class ItemPairs(NamedTuple):
    """Pairs of known user group, sorted by item group and then by score."""

    item_groups: np.ndarray
    user_groups: np.ndarray
    users: np.ndarray
    scores: np.ndarray
    is_link: np.ndarray

    def take(self, rows: np.ndarray) -> "ItemPairs":
        """Return these pairs."""
        return ItemPairs(*(column[rows] for column in self))

    def quantile_bins(self, n_bins: int) -> np.ndarray:
        """Return each score's bin of equal count within its item group. Ties share a bin."""
        is_first = np.r_[True, (np.diff(self.item_groups) != 0) | (np.diff(self.scores) != 0)]
        starts = np.flatnonzero(is_first)
        n_tied = np.diff(np.r_[starts, len(is_first)])
        sizes = np.bincount(self.item_groups)
        groups = self.item_groups[starts]
        midranks = starts + n_tied / 2 - (sizes.cumsum() - sizes)[groups]
        return np.repeat((midranks * n_bins / sizes[groups]).astype(np.intp), n_tied)


class Cells(NamedTuple):
    """The cells that hold a pair, sorted by item group, and the distinct users in each."""

    item_groups: np.ndarray
    user_groups: np.ndarray
    n_users: np.ndarray
    n_other_users: np.ndarray

    @classmethod
    def of(cls, pairs: ItemPairs) -> tuple[Self, np.ndarray]:
        """Return the cells, and each pair's position among them."""
        n_groups = int(pairs.user_groups.max()) + 1
        keys = pairs.item_groups * n_groups + pairs.user_groups
        is_used = np.bincount(keys) > 0
        positions = (is_used.cumsum() - 1)[keys]
        item_groups, user_groups = np.divmod(np.flatnonzero(is_used), n_groups)
        members = sparse.csr_array((np.ones(len(keys), bool), (positions, pairs.users)))
        n_users = np.diff(members.indptr)
        n_other_users = np.bincount(item_groups, n_users)[item_groups] - n_users
        return cls(item_groups, user_groups, n_users, n_other_users), positions

    def chunks(self, size: int) -> Iterator[tuple[slice, "Cells"]]:
        """Yield runs of about `size` cells that hold whole item groups."""
        starts = np.unique(np.searchsorted(self.item_groups, self.item_groups[::size]))
        for start, stop in pairwise([*starts, len(self.item_groups)]):
            yield slice(start, stop), Cells(*(column[start:stop] for column in self))

    def item_totals(self, values: np.ndarray) -> np.ndarray:
        """Return, for each cell, the sum of `values` over all cells of its item group."""
        _, starts, sizes = np.unique(self.item_groups, return_index=True, return_counts=True)
        return np.repeat(np.add.reduceat(values, starts), sizes, axis=0)


class Terms(NamedTuple):
    """Each cell's signed gaps. A positive one favors the cell's users.

    Attributes
    ----------
    gaps, null_variances : ndarray of shape (n_cells, n_terms)
        The variances hold for independent pairs and no true gap.
    errors : ndarray of shape (n_cells, n_terms, N_DRAWS)
        Simulated errors of the gaps.
    n_pairs : ndarray of shape (n_cells,)
        The cell's pairs that count in them. With none, the gaps are undefined.
    """

    gaps: np.ndarray
    null_variances: np.ndarray
    errors: np.ndarray
    n_pairs: np.ndarray


class ItemMeasure(NamedTuple):
    """A measure, as a function of each cell's counts and sums in quantile bins of the scores.

    Both have the shape (n_cells, n_bins, 1 + N_DRAWS): as they are, then with each draw's
    multipliers.
    """

    n_bins: int
    summed: Callable[[ItemPairs], np.ndarray] | None
    terms: Callable[[Cells, np.ndarray, np.ndarray], Terms]


class CellGaps(NamedTuple):
    """A measure's result for each cell, and its mean square for each user group.

    Attributes
    ----------
    cells : Cells
    n_pairs : ndarray of shape (n_cells,)
        As in `Terms`.
    largest, deviations : ndarray of shape (n_cells,)
        The term of largest size, and the largest standard error of any term.
    squares : ndarray of shape (n_user_groups,)
        The mean square of the gaps, less that of their errors, at the term where that is largest.
        NaN for a group without a defined cell.
    null_squares : ndarray of shape (n_user_groups, N_DRAWS)
        The same for each draw of errors alone.
    """

    cells: Cells
    n_pairs: np.ndarray
    largest: np.ndarray
    deviations: np.ndarray
    squares: np.ndarray
    null_squares: np.ndarray

    def standouts(self, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells whose gap chance cannot explain, and a lower bound on each one's gap.

        The bounds hold for all cells together, by Bonferroni's rule and a sub-Gaussian tail.
        """
        n_fewer = np.minimum(self.cells.n_users, self.cells.n_other_users)
        tested = np.flatnonzero((self.n_pairs > 0) & (n_fewer >= MIN_ROWS))
        factor = np.sqrt(2 * np.log(2 * max(len(tested), 1) / (1 - confidence)))
        bounds = abs(self.largest[tested]) - factor * self.deviations[tested]
        return tested[bounds > 1e-12], bounds[bounds > 1e-12]


def measure_cells(
    measure: ItemMeasure,
    pairs: ItemPairs,
    item_weights: np.ndarray,
    n_user_groups: int,
    rng: np.random.Generator,
) -> CellGaps:
    """Measure every cell. In the means, a cell counts by the weight of its item group."""
    cells, positions = Cells.of(pairs)
    n_cells = len(cells.item_groups)
    n_bins = measure.n_bins
    folds = rng.permutation(int(pairs.users.max()) + 1)[pairs.users] % N_FOLDS
    multipliers = np.c_[np.ones(N_FOLDS), rng.standard_normal((N_FOLDS, N_DRAWS))]
    entries = positions * n_bins + pairs.quantile_bins(n_bins), folds
    shape = n_cells * n_bins, N_FOLDS
    count_table = sparse.csr_array((np.ones(len(folds)), entries), shape)
    sum_table = None
    if measure.summed is not None:
        sum_table = sparse.csr_array((measure.summed(pairs), entries), shape)

    n_pairs, largest, deviations = np.zeros((3, n_cells))
    total_weights = np.zeros(n_user_groups)
    squares = np.zeros((n_user_groups, n_bins, 1 + N_DRAWS))
    for rows, chunk in cells.chunks(_MOST_VALUES // (n_bins * N_DRAWS)):
        table_rows = slice(rows.start * n_bins, rows.stop * n_bins)
        counts = (count_table[table_rows] @ multipliers).reshape(-1, n_bins, 1 + N_DRAWS)
        sums = counts if sum_table is None else sum_table[table_rows] @ multipliers
        terms = measure.terms(chunk, counts, sums.reshape(counts.shape))
        has_users = np.minimum(chunk.n_users, chunk.n_other_users) >= MIN_USERS
        n_pairs[rows] = terms.n_pairs * has_users
        largest[rows] = terms.gaps[np.arange(len(counts)), abs(terms.gaps).argmax(axis=1)]
        squared_errors = np.square(terms.errors)
        variances = np.maximum(squared_errors.mean(axis=2), terms.null_variances)
        deviations[rows] = np.sqrt(variances.max(axis=1))

        weights = item_weights[chunk.item_groups] * (n_pairs[rows] > 0)
        by_group = (chunk.user_groups == np.arange(n_user_groups)[:, None]) * weights
        total_weights += by_group.sum(axis=1)
        squares[..., 0] += by_group @ np.square(terms.gaps)
        squares[..., 1:] += np.tensordot(by_group, squared_errors, axes=1)

    squares -= squares[..., 1:].mean(axis=2, keepdims=True)
    means = squares.max(axis=1) / np.where(total_weights > 0, total_weights, np.nan)[:, None]
    return CellGaps(cells, n_pairs, largest, deviations, means[:, 0], means[:, 1:])


def _compare_means(
    cells: Cells, counts: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Compare each cell's mean with that of the other users in its item group.

    It returns the gaps, their simulated errors, the mean of both sides together, and
    ``1 / (1 / n + 1 / m)`` for sides of n and m pairs. That is 0 if a side has under two.
    """

    def mean_and_errors(
        counts: np.ndarray, sums: np.ndarray, n_users: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        n_pairs = np.maximum(counts[..., :1], 1)
        mean = sums[..., :1] / n_pairs
        # Residuals about their own mean are too small, by Bessel's factor.
        n_units = np.maximum(np.minimum(n_pairs, n_users[:, None, None]), 2)
        scale = np.sqrt(n_units / (n_units - 1)) / n_pairs
        return mean[..., 0], (sums[..., 1:] - mean * counts[..., 1:]) * scale

    all_counts = cells.item_totals(counts)
    all_sums = cells.item_totals(sums)
    own, own_errors = mean_and_errors(counts, sums, cells.n_users)
    other, other_errors = mean_and_errors(all_counts - counts, all_sums - sums, cells.n_other_users)
    n_own = counts[..., 0]
    n_all = all_counts[..., 0]
    precisions = n_own * (n_all - n_own) / np.maximum(n_all, 1)
    precisions *= np.minimum(n_own, n_all - n_own) >= 2
    return (
        own - other,
        own_errors - other_errors,
        all_sums[..., 0] / np.maximum(n_all, 1),
        precisions,
    )


def _passing_gaps(cells: Cells, counts: np.ndarray, _: np.ndarray) -> Terms:
    """Return a term for each threshold: the gap in the share of pairs that pass it."""
    n_passing = counts[:, ::-1].cumsum(axis=1)
    sizes = n_passing[:, -1:]
    gaps, errors, shares, precisions = _compare_means(cells, sizes, n_passing)
    return Terms(gaps, shares * (1 - shares) / np.maximum(precisions, 1), errors, sizes[:, 0, 0])


def _mean_gap(cells: Cells, counts: np.ndarray, sums: np.ndarray) -> Terms:
    """Return one term: the gap in mean score."""
    gaps, errors, _, _ = _compare_means(cells, counts, sums)
    # The errors' variance is itself estimated from the smaller side, so its tails are Student's.
    n_fewer = np.minimum(cells.n_users, cells.n_other_users)[:, None]
    variances = np.square(errors).mean(axis=2) * (1 + 3 * MIN_ROWS / np.maximum(n_fewer, 1))
    return Terms(gaps, variances, errors, counts[:, 0, 0])


def _calibration_gaps(cells: Cells, counts: np.ndarray, links: np.ndarray) -> Terms:
    """Return a term for each tenth: the weighted sum of the gaps in link rate down to it.

    The weights are Mantel and Haenszel's. Fewer links at the same score favor a cell's users.
    """
    gaps, errors, rates, precisions = _compare_means(cells, counts[:, ::-1], links[:, ::-1])
    has_both_outcomes = rates.any(axis=1) & ((1 - rates) * (precisions > 0)).any(axis=1)
    total_precisions = np.maximum(precisions.sum(axis=1, keepdims=True), 1)
    weights = precisions / total_precisions
    return Terms(
        gaps=-(weights * gaps).cumsum(axis=1),
        null_variances=(weights * rates * (1 - rates)).cumsum(axis=1) / total_precisions,
        errors=(weights[..., None] * errors).cumsum(axis=1),
        n_pairs=(counts[:, ::-1, 0] * (precisions > 0)).sum(axis=1) * has_both_outcomes,
    )


DISTRIBUTION_GAP = ItemMeasure(N_THRESHOLDS, None, _passing_gaps)
MEAN_GAP = ItemMeasure(1, lambda pairs: pairs.scores, _mean_gap)
CALIBRATION_GAP = ItemMeasure(
    N_CALIBRATION_BINS, lambda pairs: pairs.is_link * 1.0, _calibration_gaps
)
