"""A cached kernel is used only while all that was compiled into it is the same."""

import importlib
import sys

import pytest
from numba import config
from numba.core.caching import IndexDataCacheFile

SOURCES = {
    "constants": "FACTOR = 2\nOFFSET = 0\nUNUSED = 0\n",
    "records": """
from typing import NamedTuple
class Pair(NamedTuple):
    first: int
    second: int
""",
    "steps": """
from numba.extending import overload
from fairweave._compute.kernels import step
from sample.constants import FACTOR
@step
def scale(x):
    return FACTOR * x
def shift(x): ...
@overload(shift)
def _shift(x):
    return lambda x: x + 0
""",
    "main": """
from fairweave._compute.kernels import kernel
from sample import constants
from sample.steps import scale, shift
@kernel
def compute(pair):
    return shift(scale(pair.first)) + constants.OFFSET
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "sample").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "sample" / f"{name}.py").write_text(source, newline="\r\n")
    return tmp_path / "sample"


def run():
    """Import the package anew. Return the kernel's result, and whether the cache had it."""
    importlib.invalidate_caches()
    try:
        compute = importlib.import_module("sample.main").compute
        result = compute(importlib.import_module("sample.records").Pair(first=10, second=1))
        return result, bool(compute.stats.cache_hits)
    finally:
        for name in ["sample", *(f"sample.{name}" for name in SOURCES)]:
            del sys.modules[name]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new), newline="\r\n")


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("constants", "FACTOR = 2", "FACTOR = 3", (30, False)),
        ("constants", "OFFSET = 0", "OFFSET = 5", (25, False)),
        ("constants", "UNUSED = 0", "UNUSED = 5", (20, True)),
        ("steps", "FACTOR * x", "FACTOR + x", (12, False)),
        ("steps", "x + 0", "x + 1", (21, False)),
        ("records", "first: int\n    second", "second: int\n    first", (20, False)),
    ],
)
def test_an_edit_in_another_file(package, name, old, new, expected):
    assert run() == (20, False)
    edit(package / f"{name}.py", old, new)
    assert run() == expected


def test_a_full_disk_costs_only_the_cache(package, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    assert run() == (20, False)
    edit(package / "main.py", "pair.first", "pair.second")
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)  # The index still fits.
        assert run() == (2, False)
    assert [run(), run()] == [(2, False), (2, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_was_cut_short_is_replaced(package, suffix):
    run()
    (path,) = package.parent.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:30])
    assert [run(), run()] == [(20, False), (20, True)]
