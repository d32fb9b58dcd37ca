"""The disk cache of compiled kernels. Where it cannot be used, kernels are compiled anew."""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from fairweave._compute.compilers import KERNEL_COMPILER
from fairweave._compute.fingerprint import Fingerprint

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compile_cached(
    function: Any, before_compiling: Callable[[set[str]], None], **more_options: bool
) -> Any:
    """Return `function` compiled on its first call, free of the GIL and with exact arithmetic.

    If the cache lacks it, `before_compiling` gets the names of the modules that it is made of.
    """
    compiled = numba.njit(pipeline_class=KERNEL_COMPILER, **_OPTIONS, **more_options)(function)
    compiled._cache = _KernelCache(function, before_compiling)
    return compiled


class _Files(FunctionCache):
    """The files of one version of a kernel."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load a kernel. numba would first load all that it can compile, which takes far longer."""
        rtsys.initialize(target_context)  # The kernel's calls to allocate arrays go there.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _KernelCache(NullCache):
    """Gives each version of a kernel, for each signature and processor, files of its own.

    No file ever changes its meaning, so neither a write that fails halfway nor two processes
    that write at once can leave the wrong code under a name.
    """

    def __init__(self, function: Any, before_compiling: Callable[[set[str]], None]) -> None:
        self._function = function
        self._before_compiling = before_compiling
        self._files: dict[Any, FunctionCache] = {}  # By signature.

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        fingerprint = Fingerprint(self._function, sig)
        processor = target_context.codegen().magic_tuple()
        with self._optional():
            digest = fingerprint.digest(
                processor, numba.__version__, llvmlite.__version__, _OPTIONS
            )
            files = self._files[sig] = _Files(_with_suffix(self._function, digest))
            try:
                if compiled := files.load_overload(sig, target_context):
                    return compiled
            except (EOFError, pickle.UnpicklingError):  # Cut short, as by a power failure.
                files.flush()
        self._before_compiling(fingerprint.modules)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if sig in self._files:
            with self._optional():
                self._files[sig].save_overload(sig, cres)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:  # The latter if no folder is writable.
            logging.getLogger("fairweave").debug("No cache for %s: %s", self._function, error)


def _with_suffix(function: Any, suffix: str) -> FunctionType:
    """Return a copy of `function` under a longer name, after which numba names its files."""
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy
