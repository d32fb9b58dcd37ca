"""How much more memory this process may use."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")


class _CgroupNames(NamedTuple):
    """What one version of Linux's control groups calls its memory figures."""

    folder: str
    limit: str
    usage: str
    file_cache: tuple[str, str]  # Keys in memory.stat.


_VERSION_1 = _CgroupNames(
    "memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
_VERSION_2 = _CgroupNames("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def available_memory() -> int:
    """Return the bytes that this process can still allocate.

    That is the least of what the machine has free, what the limit of a container or batch job
    (a cgroup) leaves, and what ``ulimit -v`` leaves.
    """
    rooms = [psutil.virtual_memory().available, *_room_in_cgroups(), *_room_in_address_space()]
    return max(0, min(rooms))


def _room_in_cgroups() -> Iterator[int]:
    """Yield the room under the limit of each cgroup that holds this process, parents included."""
    if not _OWN_CGROUPS.exists():
        return
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        names = _VERSION_1 if controllers else _VERSION_2
        own = Path(path.lstrip("/"))
        for cgroup in (own, *own.parents):
            # A container sees only some of these folders, and "max" stands for no limit.
            with suppress(OSError, ValueError):
                yield _room_in(_CGROUP_MOUNT / names.folder / cgroup, names)


def _room_in(cgroup: Path, names: _CgroupNames) -> int:
    """Return a cgroup's limit less its usage. Cached files give way, so they count as room."""
    limit = int((cgroup / names.limit).read_text())
    usage = int((cgroup / names.usage).read_text())
    statistics = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    return limit - usage + sum(int(statistics.get(key, 0)) for key in names.file_cache)


def _room_in_address_space() -> Iterator[int]:
    if sys.platform == "linux":
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            yield limit - process.memory_info().vms
