"""K-means on a Parquet folder too large for memory: python -m benchmarks.stream PART [ROWS].

`command` times `fairweave cluster` and checks its labels. `workers` sets one thread against two
Dask workers, and counts the bytes moved. `quality` sets the streamed fit beside one in memory.
"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

if sys.argv[1:2] == ["workers"]:
    os.environ["POLARS_MAX_THREADS"] = "1"  # Before polars is imported. The workers inherit it.

import numpy as np
import polars as pl

import fairweave
from benchmarks.timing import command, heading, row, seconds
from fairweave import workflows

FILE_ROWS = 2**20
N_COLUMNS = 10
N_CLUSTERS = 5
WARMING_ROWS = 300_000  # Two parts, so that both workers load their kernels.
OPTIONS = {"sensitive": "group", "id": "id", "n_clusters": N_CLUSTERS}


def write_table(folder, n_rows):
    """Write seven overlapping segments, with unlike mixes of three groups."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    centres = 1.2 * rng.standard_normal((N_COLUMNS, 7), np.float32)
    for start in range(0, n_rows, FILE_ROWS):
        size = min(FILE_ROWS, n_rows - start)
        segment = rng.integers(7, size=size)
        group = np.digitize(rng.random(size) + 0.04 * segment, [0.7, 1.05])
        columns = {"id": start + np.arange(size), "group": pl.Series(list("abc")).gather(group)}
        for at, centre in enumerate(centres):
            columns[f"x{at}"] = centre[segment] + rng.standard_normal(size, np.float32)
        pl.DataFrame(columns).write_parquet(folder / f"part-{start}.parquet", compression="lz4")
    return folder


def gigabytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e9


def largest_gap(table, labels):
    """Count the written labels by the table's own groups, one file at a time."""
    clusters = pl.scan_csv(labels).select(pl.col("cluster").cast(pl.UInt8)).collect()["cluster"]
    counts = np.zeros((3, N_CLUSTERS), np.int64)
    for path in table.iterdir():
        part = pl.read_parquet(path, columns=["id", "group"])
        codes = part["group"].cast(pl.Enum(list("abc"))).to_physical()
        np.add.at(counts, (codes.to_numpy(), clusters.gather(part["id"]).to_numpy()), 1)
    assert counts.sum() == len(clusters)
    return abs(counts - np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(clusters)).max()


def whole_command(folder, n_rows):
    line = f"--sensitive group --id id --clusters {N_CLUSTERS} --sample stream --out out".split()
    command("cluster", write_table(folder / "few", WARMING_ROWS), *line, folder=folder)
    table = write_table(folder / "table", n_rows)
    cost = command("cluster", table, *line, folder=folder)
    heading("Rows", "Parquet, GB", "s", "Peak GB", "Largest gap, rows")
    row(f"{n_rows:,}", gigabytes(table), *cost, largest_gap(table, folder / "out" / "labels.csv"))


def workers(folder, n_rows):
    from benchmarks.workers import Meter, two_workers  # It too holds polars to one thread.

    run = partial(workflows.cluster, **OPTIONS, sample="stream", n_jobs=1, out=folder / "out")
    few = write_table(folder / "few", WARMING_ROWS)
    table = write_table(folder / "table", n_rows)
    run(few)
    alone = seconds(partial(run, table), 1)
    with two_workers() as client:
        with fairweave.use_dask(client):
            run(few)
        with fairweave.use_dask(meter := Meter(client)):
            shared = seconds(partial(run, table), 1)
    heading("Rows", "One thread, s", "Two workers, s", "Speed-up", "MB sent", "MB returned")
    row(f"{n_rows:,}", alone, shared, alone / shared, meter.sent / 1e6, meter.returned / 1e6)


def quality(folder, n_rows):
    table = write_table(folder / "table", n_rows)
    points = pl.read_parquet(table).sort("id").drop("id", "group")
    points = points.select((pl.all() - pl.all().mean()) / pl.all().std()).to_numpy()
    heading(f"Of {n_rows:,} rows", "Share of the variance explained")
    for sample in ("all", "stream", 500_000):
        labels = workflows.cluster(table, **OPTIONS, sample=sample).labels["cluster"]
        row(f"`--sample {sample}`", f"{fairweave.metrics.explained_variance(points, labels):.6f}")


if __name__ == "__main__":
    parts = {
        "command": (whole_command, 10**8),
        "workers": (workers, 10**8),
        "quality": (quality, 3 * 10**6),
    }
    measure, usual_rows = parts[sys.argv[1]]
    with TemporaryDirectory() as scratch:
        measure(Path(scratch), int(float(sys.argv[2])) if sys.argv[2:] else usual_rows)
