"""Scored pairs at scale, and Dask: python -m benchmarks.scale_pairs [pairs [N ...]] [dask]."""

import os
import pickle
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["POLARS_MAX_THREADS"] = "1"  # For the `dask` part. The commands get all threads.

import numpy as np
import polars as pl

import fairweave
from benchmarks.timing import heading, row, seconds
from fairweave import audit, io
from fairweave.cluster._assigner import Assigner
from fairweave.datasets import make_biased_graph
from fairweave.neighbors import ExactSearch, Space
from fairweave.threads import use_threads

CHUNK = 10**6


def write_pairs(folder, n_pairs, n_nodes):
    """Write random pairs whose scores favor the same group, as one Parquet file, and the nodes."""
    rng = np.random.default_rng(0)
    groups = rng.choice(3, n_nodes, p=[0.6, 0.3, 0.1])
    pl.DataFrame({"id": range(n_nodes), "group": groups}).write_parquet(folder / "nodes.parquet")
    with TemporaryDirectory(dir=folder) as scratch:
        files = [Path(scratch, str(start)) for start in range(0, n_pairs, CHUNK)]
        for file in files:
            u, v = rng.integers(n_nodes, size=(2, min(CHUNK, n_pairs - int(file.name))))
            score = 1 / (1 + np.exp(1 - rng.normal(size=len(u)) - (groups[u] == groups[v])))
            columns = {"u": u, "v": v, "score": score, "label": rng.random(len(u)) < score}
            pl.DataFrame(columns).write_parquet(file, compression="uncompressed")
        pl.scan_parquet(files).sink_parquet(folder / "scores.parquet", compression="snappy")


def measure(words, folder):
    """Return a command's seconds and its peak resident gigabytes."""
    command = [sys.executable, "-m", "fairweave", *words.split()]
    env = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def pairs(sizes):
    heading("Pairs", "Command", "Seconds", "Peak GB")
    for n_pairs in sizes or (10**7, 10**8):
        with TemporaryDirectory() as folder:
            write_pairs(Path(folder), n_pairs, 10**6)
            for name, more in ("audit links", ""), ("repair", "--out fair.parquet"):
                words = f"{name} scores.parquet --nodes nodes.parquet --sensitive group {more}"
                row(f"{n_pairs:,}", f"`{name}`", *measure(words, folder))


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

    write_pairs(folder, n_pairs := 2**22, 10**5)
    read = io.open_scores(folder / "scores.parquet", folder / "nodes.parquet", sensitive=["group"])
    groups = read.nodes.table.groups("group")
    yield f"Auditing {n_pairs:,} pairs", partial(audit.audit_link_parts, read.scored, groups)

    repair = fairweave.ScoreRepair().fit_parts(read.scored, groups)
    repaired = repair.transform_parts(read.scored, groups)
    yield f"Repairing and writing {n_pairs:,}", partial(read.write, folder / "o.parquet", repaired)


def dask():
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
    asked = sys.argv[1:] or ["pairs", "dask"]
    if "pairs" in asked:
        pairs([int(word) for word in asked if word.isdigit()])
    if "dask" in asked:
        dask()
