"""Clustering under constraints: python -m benchmarks.constraints [PART ...].

The part "equal" needs k-means-constrained. Its OR-Tools pins other packages, so keep both in a
folder of their own, and put that on PYTHONPATH:

    pip install --no-deps --target FOLDER k-means-constrained six ortools protobuf absl-py \\
        immutabledict
"""

import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.kmeans import published_file, sum_of_squares
from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds
from fairweave import FairKMeans, InputError, metrics
from fairweave.io import read_table
from fairweave.preprocessing import TableEncoder
from tests.cluster.constraint_oracle import (
    Problem,
    assert_keeps_sizes_and_keys,
    cheapest_labels,
    random_problem,
    worst_gap,
)

STUDENT_ATTRIBUTES = ["sex", "address", "schoolsup", "higher", "internet"]
# Sex, race, marital status and native country.
ADULT_ATTRIBUTES = ["column_10", "column_9", "column_6", "column_14"]
SEEDS = range(3)
EXACT_SECONDS = 5  # A problem that the exact program cannot settle in this time is left out.


def codes_of(frame):
    return np.column_stack([column.rank("dense").fill_null(0) for column in frame.iter_columns()])


def fit(problem, seed=0):
    return FairKMeans(**problem.options, random_state=seed).fit(problem.X, **problem.by_row)


def mean_seconds(problem):
    return float(np.mean([seconds(partial(fit, problem, seed)) for seed in SEEDS]))


def classes():
    """Target: under 3 s."""
    frame = read_table(FOLDER / "student/student-por.csv").frame
    X = TableEncoder(exclude=STUDENT_ATTRIBUTES).fit_transform(frame)
    pairs = np.random.default_rng(0).permutation(len(X)) // 2
    problem = Problem(X, 24, codes_of(frame[STUDENT_ATTRIBUTES]), size_min=27, size_max=28)
    problem.together = np.where(pairs < 5, pairs, np.nan)
    problem.apart = np.where((pairs >= 5) & (pairs < 10), pairs, np.nan)
    heading("Student in 24 classes", "Seconds", "Largest gap, in allowances")
    for name, problem.intersections in ("With intersections", True), ("Separately", False):
        labels = fit(problem).labels_
        assert_keeps_sizes_and_keys(problem, labels)
        row(name, mean_seconds(problem), worst_gap(problem, labels))


def attributes():
    """Target for four attributes separately: under 5 times the time, and 29% explained."""
    frame = published_file("adult/adult.data")
    X = TableEncoder(exclude=ADULT_ATTRIBUTES, robust=False, min_people=1).fit_transform(frame)
    codes = codes_of(frame[ADULT_ATTRIBUTES])
    weights = frame["column_3"].to_numpy().astype(float)
    problems = {
        "Sex": Problem(X, 6, codes[:, :1]),
        "Four attributes, separately": Problem(X, 6, codes, intersections=False),
        "Four attributes and their intersections": Problem(X, 6, codes),
        "Sex, with the survey's weights": Problem(X, 6, codes[:, :1], weights=weights),
    }
    heading("Adult in 6 clusters", "Seconds", "Ratio", "Explained", "Largest gap, in allowances")
    times = []
    for name, problem in problems.items():
        results = [fit(problem, seed).labels_ for seed in SEEDS]
        explained = np.mean([metrics.explained_variance(X, labels) for labels in results])
        gap = max(worst_gap(problem, labels) for labels in results)
        times.append(mean_seconds(problem))
        row(name, times[-1], times[-1] / times[0], explained, f"{gap:.5f}")


def cost_ratio(problem):
    """Return our cost over the exact one: infinite for a needless miss, NaN if infeasible."""
    rows = np.arange(len(problem.X))
    try:
        model = fit(problem)
    except InputError:
        model = None
    if model is None or model.miss_:
        no_costs = np.zeros((len(rows), problem.n_clusters))
        return np.nan if cheapest_labels(problem, no_costs, EXACT_SECONDS) is None else np.inf
    costs = model.transform(problem.X) ** 2 * problem.masses[:, None]
    # Where the fit meets its tighter first bound, the exact program must meet it too.
    meets_aim = worst_gap(problem, model.labels_) * problem.allowance() < problem.aim()
    allowance = problem.aim() if meets_aim else problem.allowance()
    best = cheapest_labels(problem, costs, EXACT_SECONDS, allowance)
    return costs[rows, model.labels_].sum() / costs[rows, best].sum()


def exact():
    """Target: within 1% of the exact program's cost for the same centres."""
    heading("Rows", "Solved exactly", "Infeasible", "Median cost ratio", "Worst", "Over 1.01")
    for n_rows in 30, 60, 150:
        ratios = []
        for seed in range(1000, 1040):
            with suppress(TimeoutError):
                ratios.append(cost_ratio(random_problem(seed, n_rows)))
        figures = (f"{ratio:.4f}" for ratio in (np.nanmedian(ratios), np.nanmax(ratios)))
        n_over = sum(ratio > 1.01 for ratio in ratios)
        row(n_rows, f"{len(ratios)} of 40", np.isnan(ratios).sum(), *figures, n_over)


def equal():
    """Target: 10 times as fast as k-means-constrained, with a sum of squares within 1%."""
    from k_means_constrained import KMeansConstrained

    heading("Rows", "FairKMeans, s", "k-means-constrained", "Ratio", "Ratio of sums of squares")
    # The peer's default is ten starts, which take over five minutes on the larger input.
    for n_rows, n_init in (10_000, 10), (100_000, 1):
        X, _ = inputs.segments(n_rows, 10)
        problem = Problem(X, 10, np.zeros((n_rows, 1), int), size_min="equal", size_max="equal")
        labels = fit(problem).labels_
        assert_keeps_sizes_and_keys(problem, labels)
        own_seconds = seconds(partial(fit, problem))
        # It runs on one core: with `n_jobs`, it fails on the larger input.
        peer = KMeansConstrained(10, n_rows // 10, n_rows // 10, n_init=n_init, random_state=0)
        start = time.perf_counter()
        peer.fit(X)
        peer_seconds = time.perf_counter() - start
        squares = sum_of_squares(X, labels) / sum_of_squares(X, peer.labels_)
        row(f"{n_rows:,}", own_seconds, peer_seconds, peer_seconds / own_seconds, f"{squares:.4f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["classes", "attributes", "exact", "equal"]:
        globals()[part]()
