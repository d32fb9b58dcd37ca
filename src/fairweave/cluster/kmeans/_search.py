"""The search for the balanced clusters with the least sum of squares.

Many starts run on a small sample. The best distinct ones go on to ever larger samples, and the last
few to all rows. Each runs Lloyd's algorithm under the balance penalty, and the flow then gives the
finalists the exact guarantee.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fairweave._compute.arithmetic import ceil_div, round_up
from fairweave._compute.simd import LANES
from fairweave._compute.threads import each, in_blocks
from fairweave._inputs.points import Points
from fairweave.cluster.balance._flow import count_cells
from fairweave.cluster.balance._penalty import Penalty, new_penalty
from fairweave.cluster.balance._rounding import round_to_guarantee
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.kmeans import _kernels as kernels
from fairweave.cluster.kmeans._kernels import Centres
from fairweave.cluster.kmeans._points import ShuffledPoints, shuffled_points

_FIRST_SAMPLE = 2048  # rows
_FIRST_ROWS_PER_CLUSTER = 64  # Many clusters get a larger first sample.
_GROWTH = 4  # Each sample is this many times the last, and has that many times fewer starts.
_MOST_STARTS = 64
_FINAL_ROWS = 48_000  # Two runs go on to all rows, or as many as hold this many together.
_BATCH_STARTS = 6  # After each batch of starts, the search asks whether it needs more.
_SAMPLE_ITER = 16
_FINAL_ITER = 100

# A run ends once its sum of squares changes by less than this share.
_SAMPLE_TOL = 1e-3
_FINAL_TOL = 1e-4

# Two runs found the same clusters if this share of each cluster's rows stay together.
_SAME_ROWS = 0.8
_SAME_VALUE = 0.03
_COMPARED_ROWS = 100  # for each cluster

_SHARD_ROWS = 2**15  # A sweep over many rows is cut into shards, for the threads.
_MOST_SHARDS = 32
_MOST_ROUNDINGS = 20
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
    order = rng.permutation(X.shape[0])
    constraints = constraints._replace(codes=constraints.codes[order])
    labels = np.empty(len(order), np.int32)
    for dtype in (np.float32, np.float64):
        points = shuffled_points(X, order, dtype)
        total = points.norms.sum()
        if dtype is np.float32 and not total < _FLOAT32_RANGE:
            continue
        best = _Search(points, n_clusters, constraints).run(n_init, rng)
        labels[order] = best.labels
        if best.value >= _FLOAT32_RESOLUTION * total:
            break
    return labels


class _Search:
    """The search on one set of points. The constraints' codes are in the points' order."""

    def __init__(self, points: ShuffledPoints, n_clusters: int, constraints: Constraints) -> None:
        self.points = points
        self.n_clusters = n_clusters
        self.constraints = constraints
        self.n_rows = len(points.norms)
        self.n_groups = constraints.codes.max() + 1

    def run(self, n_init: int | None, rng: np.random.Generator) -> _Run:
        size = self._next_size(max(_FIRST_SAMPLE, _FIRST_ROWS_PER_CLUSTER * self.n_clusters))
        # Together, the starts see about four times as many rows as there are.
        fewest_starts = 24 if size <= 2 * _FIRST_SAMPLE else 4
        n_runs = n_init or int(np.clip(4 * self.n_rows // size, fewest_starts, _MOST_STARTS))
        n_trials = min(2 + int(math.log(self.n_clusters)), LANES)
        draws = rng.random((n_runs, self.n_clusters, n_trials))
        is_thorough = n_init is not None or size == self.n_rows
        runs: list[_Run] = []
        while len(runs) < n_runs and (is_thorough or not _is_confirmed(runs)):
            runs += each(partial(self._start, size), draws[len(runs) :][:_BATCH_STARTS])
        while size < self.n_rows:
            size = self._next_size(_GROWTH * size)
            n_runs = max(n_runs // _GROWTH, 1)
            if size == self.n_rows:
                n_runs = min(n_runs, max(2, _FINAL_ROWS // size))
            runs = each(partial(self._resume, size), _best_distinct(runs, n_runs))
        # On few rows, the rounding can change which run is best.
        finalists = _best_distinct(runs, int(np.clip(2 * _FIRST_SAMPLE // self.n_rows, 1, 12)))
        return min(each(self._round, finalists), key=lambda run: run.value)

    def _next_size(self, size: int) -> int:
        """A sample of over half of the rows would save too little."""
        return size if 2 * size <= self.n_rows else self.n_rows

    def _start(self, size: int, draws: np.ndarray) -> _Run:
        points = self.points
        centres = points.empty_centres(self.n_clusters)
        norms = points.norms[:size].astype(points.values.dtype)
        trials = points.empty_centres(draws.shape[1])
        kernels.seed_centres(*points.arrays, norms, draws, trials, centres.means)
        kernels.load_means(centres)
        return self._descend(centres, self._new_penalty(size), size)

    def _resume(self, size: int, run: _Run) -> _Run:
        """Go on with a run on a larger sample, from its centres and multipliers."""
        penalty = self._new_penalty(size)
        penalty.multipliers[:] = run.penalty.multipliers
        penalty.boosts[:] = run.penalty.boosts
        penalty.surcharges[:] = run.penalty.surcharges
        run.centres.sums[:] = 0
        return self._descend(run.centres, penalty, size)

    def _new_penalty(self, size: int) -> Penalty:
        codes, tolerance, size_min = self.constraints
        group_sizes = np.bincount(codes[:size], minlength=self.n_groups)
        size_min = np.maximum(size_min * size / self.n_rows, 1)
        width = round_up(self.n_clusters, LANES)
        return new_penalty(
            group_sizes, self.n_clusters, tolerance, size_min, width, self.points.values.dtype
        )

    def _descend(self, centres: Centres, penalty: Penalty, size: int) -> _Run:
        """Run Lloyd's algorithm on the first `size` rows."""
        labels = np.full(size, -1, np.int32)
        total = self.points.norms[:size].sum()
        tol = _FINAL_TOL if size == self.n_rows else _SAMPLE_TOL
        max_iter = _FINAL_ITER if size == self.n_rows else _SAMPLE_ITER
        if size <= 2 * _SHARD_ROWS:
            state = centres, penalty, labels
            arrays = *self.points.arrays, self.constraints.codes
            return _Run(kernels.lloyd(*arrays, *state, max_iter, total, tol), *state)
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
            arrays = *self.points.arrays, self.constraints.codes
            kernels.sweep(*arrays, start, stop, own_centres, own_penalty, n_shards, labels)
            return own_centres.sums, (own_penalty.counts - penalty.counts) / n_shards

        for sums, counts in in_blocks(sweep, len(labels), ceil_div(len(labels), n_shards)):
            centres.sums[:] += sums
            penalty.counts[:] += counts

    def _round(self, run: _Run) -> _Run:
        """Give a run the exact guarantee, and go on with exact steps while they gain."""
        _, centres, penalty, labels = run
        arrays = self.points.arrays
        prices = penalty.prices()
        margins = np.empty(self.n_rows, np.float32)
        total = self.points.norms.sum()
        best = run._replace(value=np.inf)

        def find_margins(start: int, stop: int) -> None:
            state = centres, penalty.surcharges, labels
            kernels.margins(*arrays, self.constraints.codes, start, stop, *state, margins)

        def costs_of(rows: np.ndarray) -> np.ndarray:
            return (centres.means**2).sum(axis=1) - self.points.take(rows) @ (2 * centres.means.T)

        in_blocks(find_margins, self.n_rows, _SHARD_ROWS)
        value = run.value
        for _ in range(_MOST_ROUNDINGS):
            moved, prices = round_to_guarantee(labels, margins, costs_of, self.constraints, prices)
            kernels.move_rows(*arrays, labels, moved, centres.sums)
            labels = moved
            centres.means[:] = centres.sums / np.bincount(labels)[:, None]
            previous = value
            value = total - np.vdot(centres.means, centres.sums)
            if value < best.value:
                best = run._replace(value=value, labels=labels)
            if abs(previous - value) <= _FINAL_TOL * value:
                break
        return best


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
