"""Re-ranking a Parquet file of candidates, beside a plain top 10 in polars.

python -m benchmarks.rerank [USERS] [--depth 100] [--items N] [--ids small|large|text]
                            [--shuffled] [--dask] [--no-peer]
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fairweave
from benchmarks.timing import command, heading, row, seconds
from fairweave import workflows

ROWS_PER_PART = 2**21
GROUP_SHARES = [0.6, 0.3, 0.1]
SAME_GROUP_SHARE = 0.5  # Of the candidates that are drawn from the user's own group.

PLAIN_TOP_10 = """
import polars as pl
best = pl.col("target", "score").top_k_by("score", 10)
top = pl.scan_parquet("candidates.parquet").group_by("source").agg(best).explode("target", "score")
top.sink_parquet("peer.parquet")
"""


def make_ids(n, kind, rng):
    if kind == "small":
        return pl.Series(np.arange(n))
    large = pl.Series(rng.permutation(n) * 7_919_123 + 10**12)
    return large if kind == "large" else "u" + large.cast(pl.String)


def write_candidates(folder, n_users, depth, n_items=None, ids="small", shuffled=False):
    """Write candidates.parquet and people.parquet, of a ranker that favors one's own group.

    Targets are people, or else `n_items` items. Some are far more popular than others.
    """
    rng = np.random.default_rng(n_users)
    groups = rng.choice(len(GROUP_SHARES), n_users, p=GROUP_SHARES)
    user_ids = make_ids(n_users, ids, rng)
    pl.DataFrame({"id": user_ids, "group": groups}).write_parquet(folder / "people.parquet")
    target_groups = rng.choice(len(GROUP_SHARES), n_items, p=GROUP_SHARES) if n_items else groups
    target_ids = make_ids(n_items, ids, rng) if n_items else user_ids
    by_group = np.argsort(target_groups, kind="stable")
    sizes = np.bincount(target_groups)
    starts = sizes.cumsum() - sizes

    n_pairs = n_users * depth
    order = rng.permutation(n_users) if shuffled else None
    with TemporaryDirectory(dir=folder) as scratch:
        parts = []
        for start in range(0, n_pairs, ROWS_PER_PART):
            rows = np.arange(start, min(start + ROWS_PER_PART, n_pairs))
            sources = order[rows % n_users] if shuffled else rows // depth
            any_group = rng.choice(len(GROUP_SHARES), len(rows), p=GROUP_SHARES)
            group = np.where(rng.random(len(rows)) < SAME_GROUP_SHARE, groups[sources], any_group)
            obscurity = rng.random(len(rows)) ** 2
            targets = by_group[starts[group] + (obscurity * sizes[group]).astype(int)]
            scores = rng.normal(size=len(rows)) + (group == groups[sources]) - obscurity
            columns = {
                "source": user_ids.gather(sources),
                "target": target_ids.gather(targets),
                "score": scores.astype(np.float32),
            }
            parts.append(Path(scratch, str(start)))
            pl.DataFrame(columns).write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts).sink_parquet(folder / "candidates.parquet", compression="snappy")


def run_peer(folder):
    program = (
        f"import os; from benchmarks.timing import peak_gigabytes; os.chdir({str(folder)!r})"
        f"{PLAIN_TOP_10}print(peak_gigabytes())"
    )
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program])
    return time.perf_counter() - start, float(output)


def on_dask(arguments, folder):
    """Set one thread against two workers of one thread each. Each time is the lower of two."""
    from benchmarks.workers import Meter, two_workers

    def call(client=None):
        people = {arguments[2].removeprefix("--"): folder / "people.parquet"}
        options = {"sensitive": "group", "out": folder / "lists.parquet", "n_jobs": 1}
        with fairweave.use_dask(client):
            workflows.rerank(folder / "candidates.parquet", **people, **options)

    def whole_command(*more):
        return min(command(*arguments, *more, folder=folder) for _ in range(2))

    start = time.process_time(), time.perf_counter()
    alone = seconds(call, 2)
    n_busy_cores = (time.process_time() - start[0]) / (time.perf_counter() - start[1])
    command_alone, gigabytes_alone = whole_command("--jobs", 1)
    with two_workers() as client:
        shared = seconds(partial(call, client), 2)
        del os.environ["POLARS_MAX_THREADS"]
        command_shared, gigabytes = whole_command("--scheduler", client.scheduler.address)
        call(meter := Meter(client))  # Untimed, since it pickles everything a second time.
    heading("Run", "One thread, s", "Two workers, s", "Speed-up")
    row("`workflows.rerank`, one thread on the client", alone, shared, alone / shared)
    times = command_alone, command_shared, command_alone / command_shared
    row("`fairweave rerank`, all threads on the client", *times)
    heading("Cores that one thread uses", "MB sent", "MB returned", "Peak GB", "Of the client")
    row(n_busy_cores, meter.sent / 1e6, meter.returned / 1e6, gigabytes_alone, gigabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("users", type=int, nargs="?", default=100_000)
    parser.add_argument("--depth", type=int, default=100, help="candidates for each user")
    parser.add_argument("--items", type=int, help="recommend so many items, not people")
    parser.add_argument("--ids", choices=["small", "large", "text"], default="small")
    parser.add_argument("--shuffled", action="store_true", help="scatter each user's rows")
    parser.add_argument("--dask", action="store_true", help="one thread against two workers")
    parser.add_argument("--no-peer", action="store_true")
    asked = parser.parse_args()
    if asked.dask:
        os.environ["POLARS_MAX_THREADS"] = "1"  # Before polars starts its threads.

    table = "--users" if asked.items else "--nodes"
    arguments = f"rerank candidates.parquet {table} people.parquet --sensitive group".split()
    arguments += ["--out", "lists.parquet"]
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        small, large = Path(small), Path(large)
        write_candidates(small, 2000, 50, asked.items and 500)
        command(*arguments, folder=small)  # This compiles the kernels.
        write_candidates(large, asked.users, asked.depth, asked.items, asked.ids, asked.shuffled)
        if asked.dask:
            on_dask(arguments, large)
            return
        heading(f"{asked.users * asked.depth:,} candidates", "Seconds", "Peak GB")
        row("`fairweave rerank`", *command(*arguments, folder=large))
        if not asked.no_peer:
            row("A plain top 10 in polars", *run_peer(large))


if __name__ == "__main__":
    main()
