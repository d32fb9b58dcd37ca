"""Each stage on one thread and on two Dask workers: python -m benchmarks.workers."""

import os
import pickle
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np

import fairweave
from benchmarks import inputs
from benchmarks.timing import heading, row, seconds
from fairweave import audit
from fairweave._compute.threads import use_threads
from fairweave._compute.workers import _Opaque
from fairweave.cluster import costs_in_blocks
from fairweave.io.networks import open_scores
from fairweave.neighbors import ExactSearch, Space
from fairweave.workflows._encoding import encode_table


class Meter:
    """Stands for a client, and sums the pickled sizes of the tasks and of their results."""

    def __init__(self, client):
        self.client = client
        self.nthreads = client.nthreads
        self.sent = 0
        self.returned = 0

    def submit(self, function, *arguments, **options):
        self.sent += len(pickle.dumps([each for each in arguments if isinstance(each, _Opaque)]))
        future = self.client.submit(function, *arguments, **options)
        if "workers" in options:
            future.result = partial(self.count_result, future.result)
        return future

    def count_result(self, get_result, *timeout):
        result = get_result(*timeout)
        self.returned += len(pickle.dumps(result))
        return result


def stages(folder):
    X = inputs.blobs(100_000)[0]
    rows = np.arange(100_000, dtype=np.int32)
    search = ExactSearch(Space(X, "euclidean"))
    yield "Exact neighbors, 100,000 x 32", partial(search.nearest, rows, rows, 20)

    path = folder / "table.parquet"
    inputs.customers(2**21).write_parquet(path)
    sample = encode_table(path, sensitive=["group"], id="id", sample=20_000, random_state=0)
    model = fairweave.FairSpectralClustering(5, random_state=0, n_jobs=1)
    model.fit(sample.X, sensitive_features=sample.groups)
    table = sample.all_rows
    given = model, table.chunks, table.n_rows, table.encode
    yield f"Costs of assigning {table.n_rows:,} rows", partial(costs_in_blocks, *given)

    graph, groups = inputs.network(100_000)
    model = fairweave.FairLinkPredictor(random_state=0, n_jobs=1)
    yield "Fitting lists for 100,000 nodes", partial(model.fit, graph, sensitive_features=groups)

    n_pairs = 2**24
    inputs.write_scores(folder, n_pairs, 10**5)
    read = open_scores(folder / "scores.parquet", folder / "nodes.parquet", sensitive=["group"])
    groups = read.nodes.table.groups("group")
    yield f"Auditing {n_pairs:,} pairs", partial(audit.audit_link_parts, read.scored, groups)

    repair = fairweave.ScoreRepair().fit_parts(read.scored, groups)
    repaired = repair.transform_parts(read.scored, groups)
    yield f"Repairing and writing {n_pairs:,}", partial(read.write, folder / "o.parquet", repaired)


@contextmanager
def two_workers():
    """Yield a client of two local workers, with one thread each."""
    from distributed import Client, LocalCluster

    # As docs/scale.md starts them. Dask's own setting maps every large array anew.
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
    here = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **here) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def main():
    with two_workers() as client, TemporaryDirectory() as folder, use_threads(1):
        heading("Stage", "One thread, s", "Two workers, s", "Speed-up", "MB sent", "MB returned")
        for name, job in stages(Path(folder)):
            with fairweave.use_dask(meter := Meter(client)):  # This run also warms the workers.
                job()
            with fairweave.use_dask(client):
                shared = seconds(job, 1)
            alone = seconds(job, 2, warm=True)
            row(name, alone, shared, alone / shared, meter.sent / 1e6, meter.returned / 1e6)


if __name__ == "__main__":
    main()
