"""The search for the balanced clusters with the least sum of squares.

Many starts run on a small sample. The best distinct ones go on to ever larger samples, and the last
few to all rows. Each runs Lloyd's algorithm under the balance penalty, and the flow then gives the
finalists the exact guarantee.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.arithmetic import ceil_div, round_up
from fairweave._compute.simd import LANES
from fairweave._compute.threads import each, in_blocks
from fairweave._inputs.points import Points
from fairweave.cluster.balance._constraints import Constraints, one_hot
from fairweave.cluster.balance._flow import count_cells
from fairweave.cluster.balance._penalty import Penalty, new_penalty
from fairweave.cluster.balance._program import is_tiny
from fairweave.cluster.balance._rounding import margins_of, round_to_guarantee, with_better_sizes
from fairweave.cluster.balance._sizes import matching_the_limits
from fairweave.cluster.kmeans import _kernels as kernels
from fairweave.cluster.kmeans._kernels import Centres
from fairweave.cluster.kmeans._points import ShuffledPoints, shuffled_points

_FIRST_SAMPLE = 2048  # rows
_FIRST_ROWS_PER_CLUSTER = 64  # Many clusters get a larger first sample.
_GROWTH = 4  # Each sample is this many times the last, and has that many times fewer starts.
_MOST_STARTS = 64
_FINAL_ROWS = 200_000  # Two runs go on to all rows, or as many as hold this many together.
_BATCH_STARTS = 6  # After each batch of starts, the search asks whether it needs more.
_SAMPLE_ITER = 16
_FINAL_ITER = 100

# A run ends once its sum of squares changes by less than this share.
_SAMPLE_TOL = 1e-3
_FINAL_TOL = 1e-4

# On a larger sample, the squares for each row rise by less than this / sqrt(rows in a cluster).
_CHANCE_RISE = 4

# Two runs found the same clusters if this share of each cluster's rows stay together.
_SAME_ROWS = 0.8
_SAME_VALUE = 0.03
_COMPARED_ROWS = 100  # for each cluster

_SHARD_ROWS = 2**15  # A sweep over many rows is cut into shards, for the threads.
_MOST_SHARDS = 32
_FEW_ROWS = 100
_FEW_COSTS = 8000
_MOST_ROUNDINGS = 20
_PROGRAM_TOL = 0.02  # The integer program is slow, so it runs again only after a change this large.
_FLOAT32_RESOLUTION = 1e-4  # A smaller sum of squares, relative to the norms, needs float64.
_FLOAT32_RANGE = 1e30


class _Run(NamedTuple):
    """One start, as far as it has come."""

    value: float  # The sum of squares of the rows that it has seen.
    centres: Centres
    penalty: Penalty
    labels: np.ndarray


def least_squares_labels(
    X: Points,
    n_clusters: int,
    constraints: Constraints,
    n_init: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the best labels that `n_init` starts find. None fits their number to the input."""
    if constraints.unit_of_row is not None:
        X = _unit_means(X, constraints)
    order = rng.permutation(X.shape[0])
    shuffled = constraints.take(order)
    labels = np.empty(len(order), np.int32)
    for dtype in (np.float32, np.float64):
        points = shuffled_points(X, order, dtype)
        if dtype is np.float32 and not points.norms.sum() < _FLOAT32_RANGE:
            continue
        search = _Search(points, n_clusters, shuffled)
        best = search.run(n_init, rng)
        labels[order] = best.labels
        if best.value >= _FLOAT32_RESOLUTION * search.weighted_norms.sum():
            break
    return constraints.of_rows(labels)


def _unit_means(X: Points, constraints: Constraints) -> Points:
    """Return each unit's mean. A unit costs what its mean does, times its mass, plus a constant."""
    weights = np.maximum(constraints.row_masses(), 1e-100)
    assert constraints.unit_of_row is not None
    totals = np.bincount(constraints.unit_of_row, weights)
    shares = one_hot(constraints.unit_of_row, len(totals), weights / constraints.of_rows(totals))
    means = shares.T @ X
    return means.tocsr() if sparse.issparse(means) else np.ascontiguousarray(means)


class _Search:
    """The search on one set of points. The constraints' codes are in the points' order."""

    def __init__(self, points: ShuffledPoints, n_clusters: int, constraints: Constraints) -> None:
        self.points = points
        self.n_clusters = n_clusters
        self.constraints = constraints
        self.n_rows = len(points.norms)
        self.masses = constraints.or_ones(constraints.masses)
        self.weighted_norms = (
            points.norms if constraints.masses is None else self.masses * points.norms
        )
        units = None if constraints.steers_by_codes else constraints.units
        self.arrays = *points.arrays, constraints.codes, units
        self.penalties: dict[int, Penalty] = {}

    def run(self, n_init: int | None, rng: np.random.Generator) -> _Run:
        size = self._next_size(max(_FIRST_SAMPLE, _FIRST_ROWS_PER_CLUSTER * self.n_clusters))
        # Together, the starts see about four times as many rows as there are.
        fewest_starts = 24 if size <= 2 * _FIRST_SAMPLE else 4
        # A start takes several times as long where each row has several groups.
        most_starts = _MOST_STARTS // 2 if self.constraints.groups_overlap else _MOST_STARTS
        n_runs = n_init or int(np.clip(4 * self.n_rows // size, fewest_starts, most_starts))
        n_trials = min(2 + int(math.log(self.n_clusters)), LANES)
        draws = rng.random((n_runs, self.n_clusters, n_trials))
        is_thorough = n_init is not None or size == self.n_rows
        runs = self._start(size, draws) if is_thorough else []
        while len(runs) < n_runs and not _is_confirmed(runs):
            runs += self._start(size, draws[len(runs) :][:_BATCH_STARTS])
        while size < self.n_rows:
            size = self._next_size(_GROWTH * size)
            n_runs = max(n_runs // _GROWTH, 1)
            if size == self.n_rows:
                n_runs = min(n_runs, max(2, _FINAL_ROWS // size))
            runs = each(partial(self._resume, size), _best_distinct(runs, n_runs))
        # On few rows, the rounding can change which run is best.
        rounded_rows = 2 * _FIRST_SAMPLE if self.constraints.amounts is None else _FEW_ROWS
        finalists = _best_distinct(runs, int(np.clip(rounded_rows // self.n_rows, 1, 6)))
        best = min(each(partial(self._round, self.constraints), finalists), key=self._rank)
        if self.constraints.amounts is None and is_tiny(self.n_rows, self.n_clusters):
            return min(best, self._round_with_free_sizes(best), key=self._rank)
        return best

    def _round_with_free_sizes(self, run: _Run) -> _Run:
        """Go on with the integer program, which chooses the sizes too. The flow holds them."""
        members = one_hot(run.labels, self.n_clusters)
        sums = members.T @ self.points.take(np.arange(self.n_rows)).astype(np.float64)
        run.centres.sums[:] = sums.toarray() if sparse.issparse(sums) else sums
        constraints = replace(self.constraints, amounts=self.constraints.steered_amounts)
        return self._round(constraints, run)

    def _rank(self, run: _Run) -> tuple[float, float]:
        return self.constraints.miss_rank(run.labels, self.n_clusters), run.value

    def _next_size(self, size: int) -> int:
        """A sample of over half of the rows would save too little."""
        return size if 2 * size <= self.n_rows else self.n_rows

    def _start(self, size: int, draws: np.ndarray) -> list[_Run]:
        """Return a run on the first `size` rows for each of the `draws` of k-means++.

        The arrays are made beforehand. Threads that made them would mostly wait for the GIL.
        """
        points = self.points
        norms = points.norms[:size].astype(points.values.dtype)
        masses = self.masses[:size].astype(norms.dtype)
        _, n_clusters, n_trials = draws.shape

        def run(start: tuple[np.ndarray, Centres, _Run]) -> _Run:
            own_draws, trials, blank = start
            centres = blank.centres
            kernels.seed_centres(*points.arrays, norms, masses, own_draws, trials, centres)
            if self.constraints.limits_each_cluster:
                nearest = self._costs(centres, np.arange(size)).argmin(axis=1)
                sizes = np.bincount(nearest, minlength=n_clusters)
                centres.means[matching_the_limits(sizes, self.constraints)] = centres.means.copy()
                kernels.load_means(centres)
            return self._descend(blank)

        starts = [
            (
                own,
                points.empty_centres(n_trials),
                self._blank(points.empty_centres(n_clusters), size),
            )
            for own in draws
        ]
        return each(run, starts)

    def _resume(self, size: int, run: _Run) -> _Run:
        """Go on with a run on a larger sample, from its centres and multipliers.

        If it ends far worse than it was, it also goes on from the centres alone.
        """
        blank = self._blank(run.centres, size)
        penalty = blank.penalty
        penalty.multipliers[:] = run.penalty.multipliers
        penalty.clusters["boost"] = np.sqrt(run.penalty.clusters["boost"])
        penalty.clusters["scale"] = run.penalty.clusters["scale"]
        penalty.surcharges[:] = run.penalty.surcharges
        run.centres.sums[:] = 0
        means = run.centres.means.copy()
        resumed = self._descend(blank)
        n_before = len(run.labels)
        by_chance = _CHANCE_RISE * math.sqrt(self.n_clusters / n_before)
        if resumed.value / size <= (1 + by_chance) * run.value / n_before:
            return resumed
        # Multipliers that held many equal rows in place can send all of them to a wrong cluster.
        centres = self.points.empty_centres(self.n_clusters)
        centres.means[:] = means
        kernels.load_means(centres)
        restarted = self._descend(self._blank(centres, size))
        return min(resumed, restarted, key=lambda run: run.value)

    def _blank(self, centres: Centres, size: int) -> _Run:
        """Return a run on the first `size` rows, none of which is in a cluster yet."""
        if size not in self.penalties:
            sample = self.constraints.take(slice(size)) if size < self.n_rows else self.constraints
            width = round_up(self.n_clusters, LANES)
            self.penalties[size] = new_penalty(
                sample, self.n_clusters, width, self.points.values.dtype
            )
        total = self.weighted_norms[:size].sum()
        return _Run(total, centres, self.penalties[size].copy(), np.full(size, -1, np.int32))

    def _descend(self, blank: _Run) -> _Run:
        """Run Lloyd's algorithm from a `_blank` run, whose value is its rows' squared norms."""
        total, centres, penalty, labels = blank
        size = len(labels)
        tol = _FINAL_TOL if size == self.n_rows else _SAMPLE_TOL
        max_iter = _FINAL_ITER if size == self.n_rows else _SAMPLE_ITER
        if size <= 2 * _SHARD_ROWS or self.constraints.keys is not None:
            state = centres, penalty, labels
            return _Run(kernels.lloyd(*self.arrays, *state, max_iter, total, tol), *state)
        value = np.inf
        for _ in range(max_iter):
            self._sweep_in_shards(centres, penalty, labels)
            previous = value
            value = total + kernels.end_sweep(centres, penalty)
            if abs(previous - value) <= tol * value:
                break
        return _Run(value, centres, penalty, labels)

    def _sweep_in_shards(self, centres: Centres, penalty: Penalty, labels: np.ndarray) -> None:
        """Sweep each shard with its own copy of the sums and counts, and add up the changes."""
        n_shards = min(2 ** int(math.log2(len(labels) / _SHARD_ROWS)), _MOST_SHARDS)

        def sweep(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            own_centres = centres._replace(sums=np.zeros_like(centres.sums))
            own_penalty = penalty.copy()
            kernels.sweep(*self.arrays, start, stop, own_centres, own_penalty, n_shards, labels)
            return own_centres.sums, (own_penalty.counts - penalty.counts) / n_shards

        for sums, counts in in_blocks(sweep, len(labels), ceil_div(len(labels), n_shards)):
            centres.sums[:] += sums
            penalty.counts[:] += counts

    def _round(self, constraints: Constraints, run: _Run) -> _Run:
        """Give a run the exact guarantee, and go on with exact steps while they gain."""
        value, centres, penalty, labels = run
        margins = self._margins(run)
        costs_of = partial(self._costs, centres)
        total = self.weighted_norms.sum()
        tol = _FINAL_TOL if constraints.amounts is None else _PROGRAM_TOL
        results: list[_Run] = []
        for _ in range(_MOST_ROUNDINGS if constraints.amounts is None else 3):
            rounded = round_to_guarantee(labels, margins, costs_of, constraints, penalty, value)
            if constraints.amounts is None and self.n_rows * self.n_clusters <= _FEW_COSTS:
                rounded = with_better_sizes(costs_of(np.arange(self.n_rows)), rounded, constraints)
            rows = np.flatnonzero(rounded != labels)
            moves = rows, self.masses[rows], labels[rows], rounded[rows]
            kernels.move_rows(*self.points.arrays, *moves, centres.sums)
            labels = rounded
            masses = np.bincount(labels, constraints.masses, self.n_clusters)
            has_mass = masses > 1e-9
            centres.means[has_mass] = centres.sums[has_mass] / masses[has_mass, None]
            previous = value
            value = total - np.vdot(centres.means, centres.sums)
            results.append(run._replace(value=value, labels=labels))
            if abs(previous - value) <= tol * value:
                break
            if constraints.miss_rank(labels, self.n_clusters) > 0:
                break  # New centres make the constraints no easier to meet.
        return min(results, key=self._rank)

    def _costs(self, centres: Centres, rows: np.ndarray) -> np.ndarray:
        """Return the cost of each cluster for some rows, less a term that all clusters share."""
        costs = (centres.means**2).sum(axis=1) - self.points.take(rows) @ (2 * centres.means.T)
        return costs * np.maximum(self.masses[rows, None], 1e-4)

    def _margins(self, run: _Run) -> np.ndarray:
        margins = np.empty(self.n_rows, np.float32)

        def fill(start: int, stop: int) -> None:
            if self.constraints.steers_by_codes:
                state = run.centres, run.penalty.surcharges, run.labels
                kernels.margins(*self.arrays[:-1], start, stop, *state, margins)
                return
            rows = np.arange(start, stop)
            net = run.penalty.net_costs(self._costs(run.centres, rows), self.constraints, rows)
            margins[rows] = margins_of(net, run.labels[rows])

        in_blocks(fill, self.n_rows, _SHARD_ROWS)
        return margins


def _are_alike(run: _Run, other: _Run) -> bool:
    """Say whether two runs found about the same clusters."""
    k = len(run.centres.means)
    head = slice(_COMPARED_ROWS * k)
    shared = count_cells(run.labels[head], other.labels[head], (k, k))
    return bool((shared.max(axis=0) >= _SAME_ROWS * shared.sum(axis=0)).all())


def _is_confirmed(runs: list[_Run]) -> bool:
    """Say whether half of the starts reach the best clusters, so that more would hardly help."""
    if not runs:
        return False
    best, *others = sorted(runs, key=lambda run: run.value)
    close = (run for run in others if run.value <= (1 + _SAME_VALUE) * best.value)
    return sum(_are_alike(best, run) for run in close) >= max(4, len(runs) // 2)


def _best_distinct(runs: list[_Run], n_wanted: int) -> list[_Run]:
    """Return the runs of least value, without those that repeat a better one."""
    kept: list[_Run] = []
    for run in sorted(runs, key=lambda run: run.value):
        if not any(_are_alike(run, other) for other in kept):
            kept.append(run)
            if len(kept) == n_wanted:
                break
    return kept
