"""What the command line adds to a fit: python -m benchmarks.command."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.clustering import ours
from benchmarks.reference import NCUT_TO_BEAT, table
from benchmarks.timing import heading, row, seconds


def run(*arguments, **variables):
    command = [sys.executable, "-m", "fairweave", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


with TemporaryDirectory() as folder:
    heading("Table", "Fit, s", "Command, s", "Added: start-up, reading and the report")
    for name in NCUT_TO_BEAT:
        X, groups = table(name)
        pl.DataFrame(X).with_columns(group=groups).write_csv(path := f"{folder}/table.csv")
        arguments = "cluster", path, "--sensitive", "group", "--clusters", "5", "--out", folder
        fit, whole = seconds(partial(ours, X, groups), 2), seconds(partial(run, *arguments), 2)
        row(name, fit, whole, whole - fit)
    heading("Command", "s")
    row("--help", seconds(partial(run, "--help")))
    for command in (arguments, ("demo",)):
        empty = f"{folder}/{command[0]}-cache"
        cold, warm = (seconds(partial(run, *command, NUMBA_CACHE_DIR=empty), 1) for _ in range(2))
        row(f"{command[0]}: the first run's compiling", cold - warm)
