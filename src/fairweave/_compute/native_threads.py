"""Holding BLAS and OpenMP to one thread, while any number of our own threads ask for it.

Some of these libraries keep one limit for the whole process. With threadpoolctl alone, the second
of two overlapping fits would take the first one's limit for the user's, and restore that.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


class _SharedLimits:
    """The process-wide limits, which the last block to end restores."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_blocks = 0
        self.undo = ExitStack()


_shared = _SharedLimits()


@contextmanager
def one_native_thread() -> Iterator[None]:
    """Run BLAS and OpenMP on one thread inside the block."""
    controller = _controller(len(sys.modules))
    with ExitStack() as own_undo:
        with _changing_limits(controller):
            _shared.n_blocks += 1
            own_undo.callback(_end_block, controller)
            for library in controller.lib_controllers:
                before = library.num_threads
                if before is not None and before > 1:
                    undo = _shared.undo if _is_process_wide(library) else own_undo
                    undo.callback(library.set_num_threads, before)
                    library.set_num_threads(1)
        yield


def _end_block(controller: ThreadpoolController) -> None:
    with _changing_limits(controller):
        _shared.n_blocks -= 1
        if _shared.n_blocks == 0:
            _shared.undo.close()


@contextmanager
def _changing_limits(controller: ThreadpoolController) -> Iterator[None]:
    # threadpoolctl 3.8 reserves OpenBLAS for the thread that last set its limit, until that
    # thread leaves a `limit` block. This one is over no libraries, and so restores nothing.
    with _shared.lock, controller.select(user_api=[]).limit():
        yield


@lru_cache(1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Find BLAS and OpenMP. An import may bring another, so `n_modules` is the cache's key."""
    from threadpoolctl import ThreadpoolController  # An audit of clusters does without.

    return ThreadpoolController()


@cache
def _is_process_wide(library: Any) -> bool:
    """Tell whether all threads share a library's limit, which is above 1 and may be left at 1."""
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        return True
    # For the others it depends on the system and on the version of threadpoolctl, so try it.
    other = threading.Thread(target=library.set_num_threads, args=[1])
    other.start()
    other.join()
    return library.num_threads == 1
