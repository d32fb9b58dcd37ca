"""Threads for the compiled kernels, which are serial and release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.native_threads import one_native_thread

T = TypeVar("T")
R = TypeVar("R")


class _Budget(threading.local):
    """The threads that the current thread may use. No pool is shared, so nesting cannot block."""

    n_threads = 1

    def __init__(self) -> None:
        # A forked child has another process id, and so starts threads of its own.
        self.pool = cache(lambda n_threads, process_id: ThreadPoolExecutor(n_threads, "fairweave"))


_budget = _Budget()


@cache
def _n_cores() -> int:
    """Return the cores that this process may use, also in a container."""
    from joblib import cpu_count  # Slow to import.

    return cpu_count()


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` stands for."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(1, _n_cores() + 1 + n_jobs)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `each` and `in_blocks` use `n_jobs` threads: -1 means all cores, and None one.

    BLAS and OpenMP run on one thread meanwhile. Their idle threads would spin on our
    cores, and their rounding depends on how many there are.
    """
    with use_own_threads(n_jobs), one_native_thread():
        yield


@contextmanager
def use_own_threads(n_jobs: int | None) -> Iterator[None]:
    """As `use_threads`, for work that calls neither BLAS nor OpenMP. It is quicker to enter."""
    before = _budget.n_threads
    _budget.n_threads = count_threads(n_jobs)
    try:
        yield
    finally:
        _budget.n_threads = before


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function` of every item, in order.

    With fewer items than threads, each item may use its part of them for nested work.
    """
    items = list(items)
    n_threads = _budget.n_threads
    if n_threads == 1 or len(items) < 2:
        return [function(item) for item in items]

    def work(item: T) -> R:
        _budget.n_threads = max(1, n_threads // len(items))
        return function(item)

    return list(_budget.pool(n_threads, os.getpid()).map(work, items))


def in_blocks(function: Callable[[int, int], R], n_items: int, block_size: int) -> list[R]:
    """Return ``function(start, stop)`` for consecutive blocks of ``range(n_items)``.

    The blocks do not depend on the number of threads, so neither do the results.
    """
    starts = range(0, n_items, block_size)
    return each(lambda start: function(start, min(start + block_size, n_items)), starts)


def in_shares(function: Callable[[int, int], R], n_items: int) -> list[R]:
    """Like `in_blocks`, with one block for each thread.

    Use it only where the result does not depend on where the blocks end.
    """
    return in_blocks(function, n_items, max(1, ceil_div(n_items, _budget.n_threads)))
