"""Fair k-means on more rows than memory holds, in passes over the parts of a table.

It starts from a fit on a sample. In each pass, every part returns its clusters' sums and counts,
and its rows on the shortlists of `balance._borders`. Those give new prices and new centres. Once
the centres have come to rest, a pass whose shortlists suffice gives the exact guarantee.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, unsigned
from fairweave._compute.memory import available_memory
from fairweave._compute.workers import side_by_side
from fairweave.cluster.balance._borders import (
    BorderRows,
    Shortlists,
    Solution,
    find_shortlists,
    open_limits,
    random_bits,
)
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._flow import balanced_assignment, cheapest, count_cells
from fairweave.cluster.balance._sizes import apportion, within_limits
from fairweave.cluster.kmeans._centres import cluster_sums, sum_of_squares
from fairweave.errors import InputError, Option

LONGEST_LIST = 2048  # rows
_SHORTEST_LIST = 256
_LISTED_BYTES = 2**28  # Lists are shorter where they would take more.
_TOL = 1e-4  # The centres rest once a step gains less than this share of the sum of squares.
_MOST_STEPS = 10
_FAR_OFF = 3  # standard errors of a count in the sample
_WAVE_GROWTH = 4
_TIE_BREAK = 1e-6  # of the rows' variance

_log = logging.getLogger("fairweave")


class RowBlock(NamedTuple):
    """Some rows of a table."""

    numbers: np.ndarray  # int64: their positions in the whole table, in rising order
    points: np.ndarray  # float64
    codes: np.ndarray  # int32: their groups


class RowStream(NamedTuple):
    """A table's parts in order, and a function that reads one, here or on a worker."""

    parts: Sequence[Any]
    read: Callable[[Any], RowBlock]
    n_rows: int


class _Rule(NamedTuple):
    """Puts a row in its cheapest cluster, in exactly the same way wherever it is read."""

    centres: np.ndarray
    prices: np.ndarray
    tie_break: float  # The largest random cost, by which prices can split a heap of equal rows.

    def place(self, block: RowBlock) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' costs and labels."""
        costs = np.empty((len(block.points), len(self.centres)))
        _fill_costs(block.points, block.numbers, self.centres, self.tie_break, costs)
        return costs, cheapest(costs, block.codes, self.prices)


@dataclass(frozen=True, eq=False)
class StreamLabels:
    """The cluster of every row, as a rule and its exceptions. It does not grow with the rows.

    Attributes
    ----------
    rule : _Rule
    moved_rows, moved_labels : ndarray
        The exceptions, by rising row number.
    numbers : ndarray of shape (n_clusters,)
        The final number of each of the rule's clusters.
    counts : ndarray of shape (n_groups, n_clusters)
        By the final numbers.
    """

    rule: _Rule
    moved_rows: np.ndarray
    moved_labels: np.ndarray
    numbers: np.ndarray
    counts: np.ndarray

    def of(self, block: RowBlock) -> tuple[np.ndarray, np.ndarray]:
        """Return the clusters of a part's rows, and its share of the `counts`."""
        _, labels = self.rule.place(block)
        first, last = block.numbers[[0, -1]]
        is_here = (first <= self.moved_rows) & (self.moved_rows <= last)
        labels[self.moved_rows[is_here] - first] = self.moved_labels[is_here]
        labels = self.numbers[labels]
        return labels, count_cells(labels, block.codes, self.counts.shape)


class StreamFit(NamedTuple):
    """The clusters of all rows."""

    labels: StreamLabels
    means: np.ndarray
    inertia: float


class _Totals(NamedTuple):
    """What some rows add up to in their clusters."""

    counts: np.ndarray  # (group, cluster)
    sums: np.ndarray  # (cluster, feature)
    squares: float  # of the distances to the rule's centres

    @classmethod
    def of(cls, block: RowBlock, labels: np.ndarray, rule: _Rule) -> "_Totals":
        return cls(
            count_cells(labels, block.codes, rule.prices[:-1].shape),
            cluster_sums(block.points, labels, len(rule.centres), np.ones(len(labels))),
            sum_of_squares(block.points, labels, rule.centres),
        )

    def plus(self, other: "_Totals", times: int = 1) -> "_Totals":
        pairs: Any = zip(self, other, strict=True)
        return _Totals._make(own + times * added for own, added in pairs)


def fit_stream(
    stream: RowStream,
    X: np.ndarray,
    labels: np.ndarray,
    means: np.ndarray,
    constraints: Constraints,
) -> StreamFit:
    """Go on from the `labels` and `means` of a sample `X` to all rows.

    The `constraints` are the sample's, with the limits on the sizes of all rows.
    """
    sample = RowBlock(np.arange(len(X)), X, constraints.codes)
    no_prices = np.zeros((constraints.n_steered + 1, len(means)))
    rule = _Rule(means, no_prices, _TIE_BREAK * (float(X.var(axis=0).sum()) or 1.0))
    rule = _priced_on(sample, rule, np.bincount(labels), constraints)
    sizes = within_limits(apportion(np.bincount(labels), stream.n_rows), constraints)
    length = _list_length(stream, rule)
    is_resting = False
    last_level = np.inf
    for n_passes in count(1):
        _log.info("Pass %d over all %s rows", n_passes, f"{stream.n_rows:,}")
        _check_memory(stream, rule, length)
        totals, listed, shortlists = _run_pass(stream, rule, length)
        costs, labels = rule.place(listed)
        border = BorderRows(costs, listed.codes, labels, shortlists, totals.counts, rule.prices)
        solved = border.solve(sizes, constraints)
        sizes = solved.sizes
        totals = _after_moves(totals, listed, labels, solved, rule)
        cluster_sizes = totals.counts.sum(axis=0)[:, None]
        means = np.where(
            cluster_sizes > 0, totals.sums / np.maximum(cluster_sizes, 1), rule.centres
        )
        gain = float((cluster_sizes * (means - rule.centres) ** 2).sum())
        has_converged = n_passes > 1 and gain + solved.gain <= _TOL * totals.squares
        is_resting = is_resting or has_converged or n_passes > _MOST_STEPS
        if is_resting and solved.level == 0:
            break
        if is_resting:
            if solved.level >= last_level:
                length *= 2  # In the end, level 0 lists every row.
            last_level = solved.level
        rule = rule._replace(prices=solved.prices)
        if not is_resting:
            rule = _with_centres(rule, means, sample, sizes, constraints)

    by_size = np.argsort(-sizes, kind="stable")
    moves = listed.numbers[solved.rows], solved.labels
    final = StreamLabels(rule, *moves, np.argsort(by_size), totals.counts[:, by_size])
    return StreamFit(final, means[by_size], max(totals.squares - gain, 0.0))


def _priced_on(sample: RowBlock, rule: _Rule, sizes: np.ndarray, constraints: Constraints) -> _Rule:
    """Return the rule with the prices that balance the sample, in clusters of such `sizes`."""
    costs, _ = rule.place(sample)
    sizes = apportion(sizes, len(costs))
    solved = balanced_assignment(costs, sample.codes, sizes, constraints.tolerance, rule.prices)
    return rule._replace(prices=solved.prices)


def _with_centres(
    rule: _Rule, centres: np.ndarray, sample: RowBlock, sizes: np.ndarray, constraints: Constraints
) -> _Rule:
    """Move the centres. The prices of all rows stay, unless the sample shows them to be far off.

    That happens where a price splits many equal rows: the least step sends them all one way.
    """
    moved = rule._replace(centres=centres)
    shape = rule.prices[:-1].shape
    before = count_cells(rule.place(sample)[1], sample.codes, shape)
    after = count_cells(moved.place(sample)[1], sample.codes, shape)
    sampling_noise = np.sqrt(before + after)
    if (np.abs(after - before) > _FAR_OFF * sampling_noise).any():
        return _priced_on(sample, moved, sizes, constraints)
    return moved


def _bytes_per_place(stream: RowStream, rule: _Rule) -> int:
    """Return about the memory that one more row on every shortlist takes."""
    n_clusters, n_features = rule.centres.shape
    n_lists = open_limits(stream.n_rows, rule.prices[:-1].shape, LONGEST_LIST).size
    return n_lists * 8 * (n_features + n_clusters + 3)


def _list_length(stream: RowStream, rule: _Rule) -> int:
    length = _LISTED_BYTES // _bytes_per_place(stream, rule)
    return min(max(length, _SHORTEST_LIST), LONGEST_LIST)


def _check_memory(stream: RowStream, rule: _Rule, length: int) -> None:
    if length * _bytes_per_place(stream, rule) > available_memory():
        n_groups, n_clusters = rule.prices[:-1].shape
        raise InputError(
            f"Balancing {n_groups:,} groups in {n_clusters:,} clusters needs more memory than is "
            "free. Ask for fewer ",
            Option("n_clusters"),
            ", or use fewer groups.",
        )


def _run_pass(stream: RowStream, rule: _Rule, length: int) -> tuple[_Totals, RowBlock, Shortlists]:
    """Return the totals of all rows, the rows on any shortlist, and those lists."""
    no_limits = open_limits(stream.n_rows, rule.prices[:-1].shape, length)
    limits = no_limits.copy()
    totals = _Totals(np.zeros(limits.shape[1:3], np.int64), np.zeros(rule.centres.shape), 0.0)
    listed: list[RowBlock] = []
    # Each task takes the limits as they are when it is sent. They only spare rows the journey.
    waves = (((part, limits) for part in wave) for wave in _waves(stream.parts))
    sweep = partial(side_by_side, _sweep_part, (stream.read, rule, length))
    for part_totals, rows in chain.from_iterable(map(sweep, waves)):
        totals = totals.plus(part_totals)
        listed.append(rows)
        kept, *new = (len(block.numbers) for block in listed)
        if 2 * sum(new) > kept:
            candidates = _joined(listed)
            _, shortlists = _shortlist(candidates, rule, no_limits, length)
            listed = [_take(candidates, shortlists.members())]
            limits = shortlists.limits
    candidates = _joined(listed)
    return totals, candidates, _shortlist(candidates, rule, no_limits, length)[1]


def _waves(parts: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Yield ever longer runs of parts, so that many workers do not all begin without limits."""
    start = 0
    stop = _WAVE_GROWTH
    while start < len(parts):
        yield parts[start:stop]
        start = stop
        stop *= _WAVE_GROWTH


def _sweep_part(
    shared: tuple[Callable[[Any], RowBlock], _Rule, int], task: tuple[Any, np.ndarray]
) -> tuple[_Totals, RowBlock]:
    """Return a part's totals, and its rows that may be on a shortlist."""
    read, rule, length = shared
    part, limits = task
    block = read(part)
    labels, shortlists = _shortlist(block, rule, limits, length)
    return _Totals.of(block, labels, rule), _take(block, shortlists.members())


def _shortlist(
    block: RowBlock, rule: _Rule, limits: np.ndarray, length: int
) -> tuple[np.ndarray, Shortlists]:
    costs, labels = rule.place(block)
    rows = costs, block.codes, labels, block.numbers
    return labels, find_shortlists(*rows, rule.prices, limits, length)


def _after_moves(
    totals: _Totals, listed: RowBlock, labels: np.ndarray, solved: Solution, rule: _Rule
) -> _Totals:
    """Return the totals of the balanced clusters. Above level 0, they are estimates."""
    moved = _take(listed, solved.rows)
    totals = totals.plus(_Totals.of(moved, labels[solved.rows], rule), -solved.weight)
    return totals.plus(_Totals.of(moved, solved.labels, rule), solved.weight)


def _take(block: RowBlock, rows: np.ndarray) -> RowBlock:
    return RowBlock._make(values[rows] for values in block)


def _joined(blocks: list[RowBlock]) -> RowBlock:
    return RowBlock._make(map(np.concatenate, zip(*blocks, strict=True)))


@hot_kernel
def _fill_costs(
    points: np.ndarray, numbers: np.ndarray, centres: np.ndarray, tie_break: float, out: np.ndarray
) -> None:
    """Write the squared distances, plus a random part of `tie_break` that the row number fixes.

    BLAS would round a row's costs in a way that depends on the other rows.
    """
    n_clusters, n_features = centres.shape
    for row in range(len(points)):
        for cluster in range(n_clusters):
            # Negative numbers, so that the bits are not those that choose the row's level.
            bits = random_bits(-2 - numbers[row] * n_clusters - cluster)
            cost = tie_break * ((bits >> unsigned(11)) / (1 << 53))
            for feature in range(n_features):
                difference = points[row, feature] - centres[cluster, feature]
                cost += difference * difference
            out[row, cluster] = cost
