"""Start-up and the first run's compiling: python -m benchmarks.command."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds


def run(*arguments, **variables):
    command = [sys.executable, "-m", "fairweave", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


if __name__ == "__main__":
    heading("Command", "s", "The first run's compiling, s")
    row("`--help`", seconds(partial(run, "--help")), "")
    with TemporaryDirectory() as folder:
        bank = f"{FOLDER}/bank/bank-full.csv.xz", "--sensitive", "marital", "--clusters", "5"
        commands = {
            "`cluster` on Bank's file": ("cluster", *bank, "--out", folder),
            "The same with `--method spectral`": (
                "cluster",
                *bank,
                "--method",
                "spectral",
                "--out",
                folder,
            ),
            "`demo`": ("demo",),
        }
        for number, (name, command) in enumerate(commands.items()):
            job = partial(run, *command, NUMBA_CACHE_DIR=f"{folder}/cache-{number}")
            cold = seconds(job, 1)
            warm = seconds(job, 1)
            row(name, warm, cold - warm)
