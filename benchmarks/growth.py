"""What ten times the rows, clusters or groups cost: python -m benchmarks.growth [PATTERN].

Each time is that of one thread, in seconds of CPU. The aim is a ratio of at most 14.
"""

import re
import sys
import time
from functools import cache

import numpy as np

import fairweave
from benchmarks import inputs
from benchmarks.timing import heading, row

USUAL = {"rows": 50_000, "clusters": 10, "groups": 2}
STEPS = {
    "rows": (5_000, 50_000, 500_000),
    "clusters": (3, 30, 300),
    "groups": (2, 20, 200),
}
SEEDS = (0, 1, 2)
LONG = 3  # seconds. A longer fit is timed for one seed only.

network = cache(inputs.network)


def kmeans(rows, clusters, groups):
    X, labels = inputs.segments(rows, n_groups=groups)
    return fairweave.FairKMeans(clusters, n_jobs=1), X, labels


def communities(rows, clusters, groups):
    """The generator's two groups are cut at random into as many as are wanted."""
    graph, pair = network(rows)
    pieces = np.random.default_rng(0).integers(groups // 2, size=rows)
    return fairweave.FairCommunities(clusters, n_jobs=1), graph, 2 * pieces + pair


def cpu_seconds(model, data, groups):
    times = []
    for seed in SEEDS:
        start = time.process_time()
        model.set_params(random_state=seed).fit(data, sensitive_features=groups)
        times.append(time.process_time() - start)
        if times[-1] > LONG:
            break
    return float(np.mean(times))


def main(pattern):
    heading("Method", "Of", "Sizes", "s", "s", "s", "First ratio", "Second ratio")
    for method in (kmeans, communities):
        for name, steps in STEPS.items():
            if not re.search(pattern, f"{method.__name__} {name}"):
                continue
            cpu_seconds(*method(**USUAL | {"rows": 2000}))  # This loads the kernels.
            times = [cpu_seconds(*method(**USUAL | {name: step})) for step in steps]
            sizes = ", ".join(f"{step:,}" for step in steps)
            row(method.__name__, name, sizes, *times, times[1] / times[0], times[2] / times[1])


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "")
