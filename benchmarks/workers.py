"""Each stage on one thread and on two Dask workers: python -m benchmarks.workers."""

import os
import pickle
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np

import fairweave
from benchmarks.inputs import write_scores
from benchmarks.timing import heading, row, seconds
from fairweave import audit, io
from fairweave.cluster._assigner import Assigner
from fairweave.datasets import make_biased_graph
from fairweave.neighbors import ExactSearch, Space
from fairweave.threads import use_threads


class Meter:
    """Stands for a client, and sums the pickled sizes of the tasks and of their results."""

    def __init__(self, client):
        self.client, self.nthreads, self.sent, self.returned = client, client.nthreads, 0, 0

    def submit(self, function, *arguments, **options):
        self.sent += len(pickle.dumps(arguments[-1]))
        future = self.client.submit(function, *arguments, **options)
        if "workers" in options:
            future.result = partial(self.weigh, future.result)
        return future

    def weigh(self, result):
        self.returned += len(pickle.dumps(found := result()))
        return found


def stages(folder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2**19, 32))
    rows = np.arange(2**15, dtype=np.int32)
    search = ExactSearch(Space(X[: len(rows)], "euclidean"))
    yield f"Exact neighbors, {len(rows):,} x 32", partial(search.nearest, rows, rows, 20)

    assigner = Assigner(X[:2048], abs(X[:2048, :8]), np.zeros((1, 8)), (), "euclidean")
    yield f"Costs of assigning {len(X):,} x 32", partial(assigner.costs_of, X)

    graph = make_biased_graph(10_000, random_state=0)
    model = fairweave.FairLinkPredictor(random_state=0, n_jobs=1)
    model.fit(graph.adjacency, sensitive_features=graph.groups)
    yield "Recommending for 10,000 nodes", model.recommend

    write_scores(folder, n_pairs := 2**22, 10**5)
    read = io.open_scores(folder / "scores.parquet", folder / "nodes.parquet", sensitive=["group"])
    groups = read.nodes.table.groups("group")
    yield f"Auditing {n_pairs:,} pairs", partial(audit.audit_link_parts, read.scored, groups)

    repair = fairweave.ScoreRepair().fit_parts(read.scored, groups)
    repaired = repair.transform_parts(read.scored, groups)
    yield f"Repairing and writing {n_pairs:,}", partial(read.write, folder / "o.parquet", repaired)


def main():
    from distributed import Client, LocalCluster

    here = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **here) as cluster,
        Client(cluster, set_as_default=False) as client,
        TemporaryDirectory() as folder,
        use_threads(1),
    ):
        heading("Stage", "One thread, s", "Two workers, s", "Speed-up", "MB sent", "MB returned")
        for name, job in stages(Path(folder)):
            with fairweave.use_dask(meter := Meter(client)):  # This run also warms the workers.
                job()
            with fairweave.use_dask(client):
                shared = seconds(job, 1)
            alone = seconds(job, 2)
            row(name, alone, shared, alone / shared, meter.sent / 1e6, meter.returned / 1e6)


if __name__ == "__main__":
    main()
