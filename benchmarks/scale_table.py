"""Time `fairweave cluster` on large Parquet files, and measure what sampling costs in NCut.

    python benchmarks/scale_table.py [ROWS ...] [--compare ROWS]

Every size is fitted on the share that the default takes of 10,000,000 rows.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from timing import heading, row

from fairweave import FairSpectralClustering, io, metrics
from fairweave.cluster import sample_size

SHARE = sample_size(10_000_000) / 10_000_000
N_CLUSTERS, N_NUMBERS, N_TEXTS = 5, 12, 3


def write_table(path: Path, n_rows: int) -> None:
    """Write overlapping segments with unlike mixes of three groups: an id, numbers and text."""
    rng = np.random.default_rng(0)
    centres = 1.2 * rng.normal(size=(N_NUMBERS, N_CLUSTERS))
    segment = rng.integers(N_CLUSTERS, size=n_rows)
    group = np.digitize(rng.random(n_rows) + 0.05 * segment, [0.7, 1.05])
    columns = {"id": np.arange(n_rows), "group": pl.Series(["a", "b", "c"]).gather(group)}
    for at, centre in enumerate(centres):
        columns[f"x{at}"] = (centre[segment] + rng.normal(size=n_rows)).astype(np.float32)
    for at in range(N_TEXTS):
        place = (segment + rng.geometric(0.6, n_rows)) % 4
        columns[f"t{at}"] = pl.Series(["north", "south", "east", "west"]).gather(place)
    pl.DataFrame(columns).write_parquet(path)


def run(path: Path, n_rows: int) -> tuple[float, float, float]:
    """Run the command. Return its seconds on the clock and on the CPU, and its peak in GB."""
    options = f"--sensitive group --id id --clusters {N_CLUSTERS} --sample {round(SHARE * n_rows)}"
    command = [sys.executable, "-m", "fairweave", "cluster", path, "--out", path.parent]
    start = time.perf_counter()
    with subprocess.Popen([*command, *options.split()], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def time_size(folder: Path, n_rows: int) -> None:
    # A child's peak memory starts at its parent's, so another process makes the table.
    script = f"import scale_table; scale_table.write_table({str(folder / 't.parquet')!r}, {n_rows})"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
    measured = run(folder / "t.parquet", n_rows)
    fair = json.loads((folder / "report.json").read_bytes())["findings"]["fair"]
    row(f"{n_rows:,}", *measured, fair["proportionality_gap"])


def compare(folder: Path, n_rows: int) -> None:
    """Score both labelings on the plain graph of all rows, which the full fit was tuned to."""
    write_table(path := folder / "t.parquet", n_rows)
    run(path, n_rows)
    rows = io.read_rows(path, sensitive=["group"], id="id")
    full = FairSpectralClustering(N_CLUSTERS, random_state=0)
    full.fit(rows.X, sensitive_features=rows.groups)
    graph, sampled = full.plain_graph_, pl.read_csv(folder / "labels.csv")["cluster"].to_numpy()
    heading("Rows", "NCut, all rows fitted", f"NCut, {SHARE:.0%} fitted")
    row(
        f"{n_rows:,}", *(f"{metrics.normalized_cut(graph, y):.4f}" for y in (full.labels_, sampled))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--compare", type=int, default=300_000, help="0 leaves this out")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        heading("Rows", "Seconds", "CPU seconds", "Peak GB", "Largest gap, rows")
        for n_rows in given.rows:
            time_size(Path(folder), n_rows)
        if given.compare:
            compare(Path(folder), given.compare)


if __name__ == "__main__":
    main()
