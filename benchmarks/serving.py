"""One request at a time to a loaded model of links: python -m benchmarks.serving [NODES]."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fairweave
from benchmarks import inputs
from benchmarks.timing import heading, row
from fairweave.io import Bundle

N_REQUESTS = 300


def milliseconds(request, ids):
    """Return the time of the first request, and the median and the 99th percentile of the rest."""
    times = []
    for id in ids:
        start = time.perf_counter()
        request(id)
        times.append(1000 * (time.perf_counter() - start))
    return times[0], *np.percentile(times[1:], [50, 99]).tolist()


def main():
    n_nodes = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    graph, groups = inputs.network(n_nodes)
    model = fairweave.FairLinkPredictor(random_state=0).fit(graph, sensitive_features=groups)
    ids = [f"member-{node}" for node in range(n_nodes)]
    with TemporaryDirectory() as folder:
        fairweave.save(Bundle(model, sensitive="group", node_ids=ids), Path(folder, "model"))
        bundle = fairweave.load(Path(folder, "model"))
    asked = np.random.default_rng(0).choice(ids, N_REQUESTS).tolist()

    heading(f"Request, {n_nodes:,} nodes", "First, ms", "Median, ms", "99th percentile, ms")
    row("`recommend`", *milliseconds(bundle.recommend, asked))
    shown = {id: bundle.recommend(id)["recommended"].to_list() for id in asked}

    def without_three(id):
        return bundle.recommend(id, exclude=shown[id][:3])

    def for_newcomer(id):
        return bundle.recommend_new(shown[id], {"group": groups[0]})

    row("`recommend`, without its first three", *milliseconds(without_three, asked))
    row("`recommend_new`, with ten contacts", *milliseconds(for_newcomer, asked[:30]))


if __name__ == "__main__":
    main()
