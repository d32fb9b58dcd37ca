import subprocess
import sys

import pytest

from fairweave._compute import memory


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def version_2(folder, limit):
    stat = "anon 300\nactive_file 40\ninactive_file 60"
    files = {"memory.max": limit, "memory.current": 400, "memory.stat": stat}
    return {f"mount/{folder}/{name}": text for name, text in files.items()}


VERSION_1 = {
    "own": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc",
    "mount/memory/memory.limit_in_bytes": 1000,
    "mount/memory/memory.usage_in_bytes": 400,
    "mount/memory/memory.stat": "total_active_file 40\ntotal_inactive_file 60",
}
LAYOUTS = {
    "container": {"own": "0::/"} | version_2(".", 1000),
    "step of a job": {"own": "0::/job/step"}
    | version_2("job", 1000)
    | version_2("job/step", "max"),
    "version 1": VERSION_1,
}


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_MOUNT", tmp_path / "mount")
    return tmp_path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cgroup_limits_the_memory(system, layout):
    write(system, LAYOUTS[layout])
    assert memory.available_memory() == 1000 - 400 + 40 + 60


@pytest.mark.parametrize("files", [{}, {"own": "0::/"} | version_2(".", "max")])
def test_without_a_limit_the_machine_decides(system, files):
    write(system, files)
    assert 10**7 < memory.available_memory() <= memory.psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_ulimit_limits_the_memory():
    code = """
import resource
from fairweave._compute.memory import available_memory
resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))
assert 2**27 < available_memory() < 2**28
bytearray(available_memory() - 2**22)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
