"""Two commands beside the plain script: python -m benchmarks.whole_commands [ROWS ...].

It ends with what a first small run spends on compiling.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.breadth.commands import COMMANDS, compile_bytecode, python
from benchmarks.breadth.files import write_table
from benchmarks.timing import heading, row, seconds

SIZES = 1000, 20_000, 60_000, 500_000


def fairweave(name, folder, more=""):
    return python(folder, "-m", "fairweave", *f"{name} {COMMANDS[name][0]}{more}".split())


def compare(name, n_rows, folder, more=""):
    _, peer, script = COMMANDS[name]
    jobs = fairweave(name, folder, more), python(folder, "-c", script)
    ours, theirs = (seconds(job, 5) for job in jobs)
    row(f"`fairweave {name}{more}`", peer, f"{n_rows:,}", ours, theirs, f"{theirs / ours:.2f}")


if __name__ == "__main__":
    compile_bytecode()
    heading("Command", "Peer", "Rows", "s", "The peer's s", "Ratio")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for n_rows in list(map(int, sys.argv[1:])) or SIZES:
            write_table(n_rows, folder)
            compare("cluster", n_rows, folder)
            compare("audit clusters", n_rows, folder)
            compare("audit clusters", n_rows, folder, " --out .")
        write_table(SIZES[0], folder)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        first, second = (seconds(fairweave("cluster", folder), 1) for _ in range(2))
        print(f"\nThe first `cluster` on {SIZES[0]:,} rows compiles for {first - second:.1f} s.")
