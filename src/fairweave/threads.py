"""Threads for the compiled kernels, which are serial and release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Unset in the workers themselves, so nested calls run in line and cannot deadlock.
_n_threads: ContextVar[int] = ContextVar("n_threads", default=1)


@cache
def _pool(n_threads: int, process_id: int) -> ThreadPoolExecutor:
    """A forked child has another process id, and so starts threads of its own."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix="fairweave")


_libraries = cache(ThreadpoolController)
_n_jobs = cache(effective_n_jobs)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `each` and `in_blocks` use `n_jobs` threads: -1 means all cores, and None one.

    BLAS and OpenMP run on one thread meanwhile. Their idle threads would spin on our
    cores, and their rounding depends on how many there are.
    """
    token = _n_threads.set(_n_jobs(n_jobs or 1))
    try:
        with _libraries().limit(limits=1):
            yield
    finally:
        _n_threads.reset(token)


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function` of every item, in order."""
    items = list(items)
    if _n_threads.get() == 1 or len(items) < 2:
        return [function(item) for item in items]
    return list(_pool(_n_threads.get(), os.getpid()).map(function, items))


def in_blocks(function: Callable[[int, int], R], n_items: int, block_size: int) -> list[R]:
    """Return ``function(start, stop)`` for consecutive blocks of ``range(n_items)``.

    The blocks do not depend on the number of threads, so neither do the results.
    """
    starts = range(0, n_items, block_size)
    return each(lambda start: function(start, min(start + block_size, n_items)), starts)
