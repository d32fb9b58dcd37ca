"""Timing and printing that all benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def seconds(job: Callable[[], object], repeats: int = 3, warm: bool = False) -> float:
    """Return the fastest of several runs. Once the caches are `warm`, a slow run is the last."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if (warm and times[-1] > 5) or (len(times) > 1 and times[-1] > 1):
            break
    return min(times)


def timed(job: Callable[[], object]) -> tuple[object, float]:
    """Return what one run gives, and its seconds."""
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def peak_gigabytes() -> float:
    """Return this process's peak resident memory, on Linux."""
    status = Path("/proc/self/status").read_text()
    kibibytes = int(status.split("VmHWM:")[1].split()[0])
    return kibibytes * 1024 / 1e9


def command(*arguments: object, folder: Path | None = None) -> tuple[float, float]:
    """Run a fairweave command in a new process, and return its seconds and its peak GB."""
    program = (
        "import os; from benchmarks.timing import peak_gigabytes; from fairweave.cli import main; "
        f"os.chdir({str(folder or '.')!r}); assert main() == 0; print(peak_gigabytes())"
    )
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)])
    return time.perf_counter() - start, float(output.split()[-1])


def heading(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    """Print one row of a Markdown table, with floats to three significant digits."""
    texts = (f"{cell:#.3g}".rstrip(".") if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(map(str, texts)), "|", flush=True)
