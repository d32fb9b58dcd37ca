"""Whatever stops a write, the folder holds the files of one whole run, and nothing else."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from fairweave.errors import InputError
from fairweave.io import _folder_lock, _output, check_output, write_output, write_outputs

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def windows(monkeypatch):
    """Take Windows' branches. O_TEMPORARY deletes a file when it is closed."""
    paths = {}

    def open_temporary(path, flags):
        descriptor = os.open(path, flags)
        paths[descriptor] = path
        return descriptor

    def close(descriptor):
        paths.pop(descriptor).unlink()
        os.close(descriptor)

    flags = {"O_CREAT": os.O_CREAT, "O_EXCL": os.O_EXCL, "O_TEMPORARY": 0}
    monkeypatch.setattr(
        _folder_lock, "os", SimpleNamespace(open=open_temporary, close=close, **flags)
    )
    for module in _output, _folder_lock:
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_two_runs_into_one_folder_do_not_mix(tmp_path, monkeypatch, request, as_on_windows):
    if as_on_windows:
        request.getfixturevalue("windows")
    swap = _output._swap
    halfway = threading.Event()
    second_done = threading.Event()

    def swap_slowly(staged, *rest):
        if staged.name == "b" and staged.read_bytes() == b"first":
            halfway.set()
            second_done.wait(0.3)
        swap(staged, *rest)

    monkeypatch.setattr(_output, "_swap", swap_slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(write_outputs, tmp_path, {"a": b"first", "b": b"first"})
        assert halfway.wait(30)
        write_outputs(tmp_path, {"a": b"second", "b": b"second"})
        second_done.set()
        first.result()
    assert contents(tmp_path) == {"a": b"second", "b": b"second"}


def test_a_folder_that_stays_locked_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(_folder_lock, "SECONDS_TO_WAIT", 0)
    with _folder_lock.locked(tmp_path), pytest.raises(InputError, match="another run is writing"):
        write_output(tmp_path / "a", b"")
    assert contents(tmp_path) == {}


@on_linux
@pytest.mark.parametrize("method", ["sink_parquet", "sink_csv"])
def test_a_full_disk_gets_one_line_and_leaves_nothing(tmp_path, method):
    def write(path):
        path.write_bytes(b"the start")
        getattr(pl.LazyFrame({"a": range(10_000)}), method)("/dev/full")

    with pytest.raises(InputError, match=r"': No space left on device\. Choose"):
        write_output(tmp_path / "new" / "folder" / "scores", write)
    assert contents(tmp_path) == {}


SIGNAL_WHILE_WRITING = """
import os, signal, sys
from fairweave import cli, io
signal.signal(signal.{name}, signal.SIG_DFL)  # Under nohup it would be ignored.
os.fsync = lambda file: signal.raise_signal(signal.{name})
{call}
"""
COMMAND = "cli.main('audit clusters ../rows.csv --sensitive g --cluster c --out .'.split())"


@on_linux
@pytest.mark.parametrize(
    ("name", "call", "errors"),
    [
        ("SIGTERM", COMMAND, ["Error: Stopped by SIGTERM."]),
        ("SIGHUP", "io.write_output('report.json', b'new')", []),
    ],
)
def test_termination_leaves_the_earlier_files_only(tmp_path, name, call, errors):
    (tmp_path / "rows.csv").write_text("g,c\n" + "a,0\nb,0\na,1\nb,1\n" * 10)
    write_output(tmp_path / "out" / "report.json", b"old")
    program = SIGNAL_WHILE_WRITING.format(name=name, call=call)
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path / "out", capture_output=True, text=True
    )
    assert done.returncode == -getattr(signal, name)
    assert [line for line in done.stderr.splitlines() if "Error" in line] == errors
    assert "Traceback" not in done.stderr
    assert contents(tmp_path / "out") == {"report.json": b"old"}


def test_a_programs_own_signal_handler_stays(tmp_path):
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, frame: received.append(number))
    try:
        write_output(
            tmp_path / "a", lambda path: (path.touch(), signal.raise_signal(signal.SIGTERM))
        )
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received == [signal.SIGTERM]
    assert contents(tmp_path) == {"a": b""}


def test_a_denied_folder_is_tried_once(tmp_path, monkeypatch, windows):
    tries = []

    def deny(path, *arguments):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", deny)
    with pytest.raises(InputError, match="Access is denied"):
        check_output(tmp_path, inputs=[], folder=True)
    with pytest.raises(InputError, match="Access is denied"):
        write_output(tmp_path / "a", b"")
    assert len(tries) == 2


def test_on_windows_no_folder_is_made_private(tmp_path, monkeypatch, windows):
    """There the mode 0o700 sets permissions that files inherit, and keep when they move."""
    modes = set()
    mkdir = os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: (modes.add(mode), mkdir(path, mode)))
    write_output(Path(tmp_path, "new", "a"), b"")
    assert modes == {0o777}


@on_linux
def test_a_full_disk_under_standard_output_gets_one_line(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "fairweave", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: No space left on device.\n"
