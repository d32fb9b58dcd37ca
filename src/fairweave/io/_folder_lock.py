"""A lock on a folder that leaves no file behind, and ends with its process."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SECONDS_TO_WAIT = 60
_SECONDS_BETWEEN_TRIES = 0.01


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread holds the folder, and hold it inside the block."""
    deadline = time.monotonic() + SECONDS_TO_WAIT
    while True:
        try:
            descriptor = _try_to_lock(folder)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise OSError(errno.EBUSY, "another run is writing there") from None
            time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _try_to_lock(folder: Path) -> int | None:
    """Return a descriptor that holds the lock, or None where the file system has no locks."""
    if sys.platform == "win32":
        try:
            return os.open(folder / ".fairweave-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except (FileExistsError, PermissionError) as error:  # The latter while it is deleted.
            raise BlockingIOError from error

    import fcntl

    descriptor = None
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if descriptor is not None:
            os.close(descriptor)
        if isinstance(error, BlockingIOError):
            raise
        return None
    return descriptor
