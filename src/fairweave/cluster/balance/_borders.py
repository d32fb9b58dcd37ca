"""The balanced assignment of more rows than memory holds, from the rows nearest to a border.

A pass over the rows puts each in its cheapest cluster at some prices, and counts every *cell* (a
group within a cluster). For each cell it also keeps two *shortlists* of fixed length: the rows that
would lose least by leaving it, and those that would lose least by entering it. If the counts are
nearly right, the flow moves some of those rows, and the guarantee holds over all.

If they are far off, the shortlists are too short. So they are also kept for random samples of the
rows: *level* 0 is all rows, and each further level has an eighth of the last. The flow on a sample
moves few rows too, and gives prices at which the next pass comes much nearer.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed, unsigned
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._count_table import balanced_counts
from fairweave.cluster.balance._flow import (
    Assignment,
    NoAssignmentError,
    balanced_assignment,
    cell_bounds,
    count_cells,
)
from fairweave.cluster.balance._heap import push, sift_down
from fairweave.cluster.balance._sizes import apportion, within_limits

_THINNING = 8  # Each level has one in so many rows of the last.
_LEAVING = 0
_ENTERING = 1
_SIZE_TRIALS = 8


class Shortlists(NamedTuple):
    """The rows nearest to each border. The first axes are (level, group, cluster, direction)."""

    rows: np.ndarray  # Positions among the given rows, along a fifth axis. -1 fills a short list.
    limits: np.ndarray  # The greatest loss on a full list, and infinity for any other.

    def members(self, level: int | slice = slice(None)) -> np.ndarray:
        """Return the sorted positions of the rows on a level's lists, or on any."""
        rows = self.rows[level]
        return np.flatnonzero(np.bincount(rows[rows >= 0]))


def open_limits(n_rows: int, shape: tuple[int, int], length: int) -> np.ndarray:
    """Return the `limits` of empty shortlists, with levels up to one whose lists never fill."""
    n_levels = 1 + max(0, math.ceil(math.log(2 * n_rows / length, _THINNING)))
    return np.full((n_levels, *shape, 2), np.inf)


def find_shortlists(
    costs: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    row_numbers: np.ndarray,
    prices: np.ndarray,
    limits: np.ndarray,
    length: int,
) -> Shortlists:
    """Return the shortlists of some rows, whose `labels` are the cheapest at these `prices`.

    `row_numbers` count over the whole table, and decide which samples a row is in. A row that
    would lose more than the `limits`, which other rows have set, is left out.
    """
    shape = (*limits.shape, min(length, len(costs) + 1))
    lists = Shortlists(np.full(shape, -1, np.int32), limits.copy())
    _fill_shortlists(
        costs,
        codes,
        labels,
        row_numbers,
        prices,
        lists.limits,
        np.zeros(limits.size, np.int64),
        np.empty(lists.rows.size),
        lists.rows.reshape(-1),
    )
    return lists


class Solution(NamedTuple):
    """The cheapest moves that balance one level. At level 0 they give the exact guarantee."""

    level: int
    rows: np.ndarray  # The positions of the rows that move,
    labels: np.ndarray  # and their new clusters.
    prices: np.ndarray
    sizes: np.ndarray  # For all rows.
    gain: float  # What changing the sizes saves, over all rows.

    @property
    def weight(self) -> int:
        """The number of rows that each row of the level stands for."""
        return _THINNING**self.level


@dataclass(frozen=True, eq=False)
class BorderRows:
    """What a pass has kept of all rows.

    Attributes
    ----------
    costs, codes, labels : ndarray
        Of the rows on the shortlists.
    shortlists : Shortlists
    counts : ndarray of shape (n_groups, n_clusters)
        Of all rows.
    prices : ndarray of shape (n_groups + 1, n_clusters)
        At which the labels and the counts are the cheapest.
    """

    costs: np.ndarray
    codes: np.ndarray
    labels: np.ndarray
    shortlists: Shortlists
    counts: np.ndarray
    prices: np.ndarray

    def solve(self, sizes: np.ndarray, constraints: Constraints) -> Solution:
        """Balance the lowest level whose shortlists suffice, with these sizes or cheaper ones.

        The `constraints` may be those of a sample that holds every group, but their limits on the
        sizes are for all rows.
        """
        for level in range(len(self.shortlists.limits)):
            problem = _LevelProblem(self, level, constraints)
            if (first := problem.assign(sizes, self.prices)) is not None:
                break
        assert first is not None  # The last level has no full list, so all of its rows are free.
        solved, sizes = problem.with_cheaper_sizes(first, sizes)
        gain = (problem.total_cost(first) - problem.total_cost(solved)) * _THINNING**level
        if level == 0 and constraints.amounts is not None:
            solved = problem.with_each_attribute_balanced(solved, sizes)
        has_moved = solved.labels != problem.labels
        moves = problem.rows[has_moved], solved.labels[has_moved]
        return Solution(level, *moves, solved.prices, sizes, gain)


class _LevelProblem:
    """The assignment of one level's sample, in which only the rows on its shortlists may move."""

    def __init__(self, border: BorderRows, level: int, constraints: Constraints) -> None:
        self.constraints = constraints
        self.rows = border.shortlists.members(level)
        self.costs = border.costs[self.rows]
        self.codes = border.codes[self.rows]
        self.labels = border.labels[self.rows]
        is_full = np.isfinite(border.shortlists.limits[level])
        # Where more than half of a list moves, better rows may have been left off the other lists.
        self.most_moves = np.where(is_full, border.shortlists.rows.shape[-1] // 2, np.inf)
        # Scaling the counts of all rows is more precise than counting the sample.
        scaled = np.rint(border.counts / _THINNING**level).astype(np.int64)
        free = count_cells(self.labels, self.codes, scaled.shape)
        self.settled = np.where(is_full[..., _LEAVING], np.maximum(scaled - free, 0), 0)
        self.counts = self.settled + free

    def assign(self, sizes: np.ndarray, prices: np.ndarray) -> Assignment | None:
        """Return the flow's assignment for these `sizes` of all rows, if the lists suffice."""
        sizes = apportion(sizes, int(self.counts.sum()))
        tolerance = self.constraints.tolerance
        low, high = cell_bounds(self.counts.sum(axis=1), sizes, tolerance)
        if not self._allows(self.counts - high, low - self.counts):
            return None
        try:
            solved = balanced_assignment(
                self.costs, self.codes, sizes, tolerance, prices, self.settled
            )
        except NoAssignmentError:
            return None
        has_moved = solved.labels != self.labels
        leaving, entering = (
            count_cells(labels[has_moved], self.codes[has_moved], self.counts.shape)
            for labels in (self.labels, solved.labels)
        )
        return solved if self._allows(leaving, entering) else None

    def with_cheaper_sizes(
        self, best: Assignment, sizes: np.ndarray
    ) -> tuple[Assignment, np.ndarray]:
        """Move the sizes towards those that the rows would choose, as long as that costs less.

        The flow holds the sizes fixed, so its prices include a charge for each cluster's size.
        """
        step = 1.0
        for _ in range(_SIZE_TRIALS):
            counts = self._counts_of(best.labels)
            level_sizes = counts.sum(axis=0)
            size_prices = (counts * best.prices[:-1]).sum(axis=0) / np.maximum(level_sizes, 1)
            chosen = (self.costs - (best.prices - size_prices)[self.codes]).argmin(axis=1)
            change = self._counts_of(chosen).sum(axis=0) - level_sizes
            trial_sizes = apportion(level_sizes + np.rint(step * change).astype(int), sizes.sum())
            trial_sizes = within_limits(trial_sizes, self.constraints)
            if (trial_sizes == sizes).all():
                break
            trial = self.assign(trial_sizes, best.prices)
            if trial is not None and self.total_cost(trial) < self.total_cost(best):
                best = trial
                sizes = trial_sizes
            else:
                step /= 2
        return best, sizes

    def with_each_attribute_balanced(self, solved: Assignment, sizes: np.ndarray) -> Assignment:
        """Go on from balanced intersections to balanced attributes, if there is a way."""
        counts = self._counts_of(solved.labels)
        wanted = balanced_counts(counts, solved.prices[:-1], self.constraints)
        if wanted is None or wanted is counts:
            return solved
        return balanced_assignment(
            self.costs, self.codes, sizes, 0.0, solved.prices, self.settled, wanted
        )

    def total_cost(self, assignment: Assignment) -> float:
        """Return the cost of the rows that may move."""
        return float(self.costs[np.arange(len(self.costs)), assignment.labels].sum())

    def _counts_of(self, labels: np.ndarray) -> np.ndarray:
        return self.settled + count_cells(labels, self.codes, self.settled.shape)

    def _allows(self, leaving: np.ndarray, entering: np.ndarray) -> bool:
        return bool((np.stack([leaving, entering], axis=-1) <= self.most_moves).all())


@hot_step
def random_bits(number: int) -> int:
    """Return 64 bits that look random but depend only on `number`, by the mixing of SplitMix64."""
    bits = (unsigned(number) + unsigned(1)) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return bits ^ (bits >> unsigned(31))


@hot_kernel
def _fill_shortlists(
    costs: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    row_numbers: np.ndarray,
    prices: np.ndarray,
    limits: np.ndarray,
    lengths: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Each list is a heap in `keys` and `rows`, by minus the loss, so its worst row is on top."""
    n_levels, n_groups, n_clusters, _ = limits.shape
    room = len(rows) // len(lengths)
    top = signed(0)
    for row in range(len(costs)):
        group = codes[row]
        own = labels[row]
        own_cost = costs[row, own] - prices[group, own]
        margin = np.inf
        for cluster in range(n_clusters):
            if cluster != own:
                margin = min(margin, costs[row, cluster] - prices[group, cluster] - own_cost)
        bits = random_bits(row_numbers[row])
        for level in range(n_levels):
            for cluster in range(n_clusters):
                loss = costs[row, cluster] - prices[group, cluster] - own_cost
                loss = margin if cluster == own else loss
                direction = _LEAVING if cluster == own else _ENTERING
                if loss >= limits[level, group, cluster, direction]:
                    continue
                heap = ((level * n_groups + group) * n_clusters + cluster) * 2 + direction
                base = heap * room
                if lengths[heap] < room:
                    push(keys, rows, base, lengths[heap], -loss, row)
                    lengths[heap] += 1
                else:
                    keys[base] = -loss
                    rows[base] = row
                    sift_down(keys, rows, base, room, top, top)
                if lengths[heap] == room:
                    limits[level, group, cluster, direction] = -keys[base]
            if bits % unsigned(_THINNING):
                break
            bits //= unsigned(_THINNING)
