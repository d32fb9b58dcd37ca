"""Sharing the compiling of a first clustering with a second process.

numba compiles on one core. The kernels that the other process caches are ready when they are
needed. If they are not, or it fails, this process compiles them as it would have.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def compiling_ahead(n_jobs: int) -> Iterator[None]:
    """Start the other process if a kernel is not in the cache, and end it with the block."""
    from fairweave._compute.kernels import on_first_compile
    from fairweave._compute.threads import count_threads

    def start() -> None:
        if count_threads(n_jobs) < 2:
            return
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fairweave.cluster._precompile"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            at_end.enter_context(process)
            at_end.callback(process.terminate)

    with ExitStack() as at_end, on_first_compile(start):
        yield
