"""The decorator that compiles hot loops, caches them, and announces the wait."""

import logging
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Casts for kernels. One integer type means one compiled version of each step, and an unsigned
# index spares the test for a negative one.
signed: Any = np.int64
unsigned: Any = np.uint64

COMPILING = "Compiling fairweave's kernels. This takes some seconds, and the result is cached."

# Marks a source file whose code can be compiled into the kernels of another file.
_DEFINES_STEPS = re.compile(rb"step\ndef|@overload|@intrinsic")
# Files of plain functions that another folder turns into steps.
_COMPILED_ELSEWHERE = ["_inputs/pairs.py"]


class _Announcer(event.Listener):
    """Logs one line when the first of our kernels is not found in the cache."""

    done = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.done and module.startswith("fairweave."):
            self.done = True
            logging.getLogger("fairweave").warning(COMPILING)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _fingerprint(folder: Path) -> int:
    """Return a checksum of the code that a folder's kernels can include from other files."""
    shared = Path(__file__).parent
    # A package's subfolders share their steps, so the whole package counts.
    package = next((each for each in folder.parents if each.parent == shared.parent), folder)
    paths = sorted({*package.rglob("*.py"), *shared.glob("*.py")})
    sources = [text for text in map(Path.read_bytes, paths) if _DEFINES_STEPS.search(text)]
    sources += [(shared.parent / name).read_bytes() for name in _COMPILED_ELSEWHERE]
    return zlib.crc32(b"".join(sources))


def kernel(function: F) -> F:
    """Compile `function` on its first call, free of the GIL and with exact arithmetic."""
    # numba notices changes to the kernel's own file only. The name is part of its cache key.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        logging.getLogger("fairweave").debug("No writable cache for %s.", function.__name__)
    return cast(F, compiled)


def step(function: F, **more_options: bool) -> F:
    """Compile a part of a kernel. Python cannot call it, which halves its compile time."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(**options, **more_options)(function))


def hot_step(function: F) -> F:
    """Compile a step that allocates nothing, without the cost of counting references to arrays."""
    return step(function, _nrt=False)
