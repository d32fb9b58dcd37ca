"""Timing and printing that all benchmarks share."""

import time
from collections.abc import Callable


def seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """Return the fastest of several runs. The first also warms any cache."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def heading(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    """Print one row of a Markdown table, with floats to three significant digits."""
    texts = (f"{cell:#.3g}".rstrip(".") if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(map(str, texts)), "|", flush=True)
