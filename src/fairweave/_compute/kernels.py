"""The decorator that compiles hot loops, caches them, and announces the wait."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from fairweave._compute.compilers import STEP_COMPILER
from fairweave._compute.kernel_cache import compile_cached

F = TypeVar("F", bound=Callable[..., Any])

# Casts for kernels. One integer type means one compiled version of each step, and an unsigned
# index spares the test for a negative one.
signed: Any = np.int64
unsigned: Any = np.uint64

COMPILING = "Compiling fairweave's kernels. This takes some seconds, and the result is cached."


class _Announcer(event.Listener):
    """Logs one line when the first of our kernels is not found in the cache."""

    def __init__(self) -> None:
        self.done = False
        self.callbacks: list[Callable[[], None]] = []

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.done and module.startswith("fairweave."):
            self.done = True
            logging.getLogger("fairweave").warning(COMPILING)
            for callback in self.callbacks:
                callback()

    def on_end(self, ended: event.Event) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` if this process starts to compile its first kernel inside the block."""
    _announcer.callbacks.append(callback)
    try:
        yield
    finally:
        _announcer.callbacks.remove(callback)


def kernel(function: F) -> F:
    """Compile `function` on its first call, free of the GIL and with exact arithmetic."""
    return cast(F, compile_cached(function, _check_any_vectors))


def hot_kernel(function: F) -> F:
    """Compile a kernel that makes no array and returns none. That is quicker to compile."""
    return cast(F, compile_cached(function, _check_any_vectors, _nrt=False))


def _check_any_vectors(modules: set[str]) -> None:
    if "fairweave._compute.simd" in modules:
        from fairweave._compute.vector_check import check_vectors

        check_vectors()


def step(function: F, **more_options: bool) -> F:
    """Compile a part of a kernel. Python cannot call it, which halves its compile time."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(pipeline_class=STEP_COMPILER, **options, **more_options)(function))


def hot_step(function: F) -> F:
    """Compile a step that allocates nothing, without the cost of counting references to arrays."""
    return step(function, _nrt=False)
