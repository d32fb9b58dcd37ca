"""Run a plan's cases, keeping each result so that an interrupted run can go on."""

import hashlib
import json
import logging
import math
import platform
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np
import psutil
from scipy import sparse

from fairweave.errors import InputError
from fairweave.experiments._plan import Case
from fairweave.io import write_output

Record = dict[str, Any]
LIBRARIES = ("fairweave", "numba", "numpy", "scikit-learn", "scipy", "torch")
_KEY_LENGTH = 24  # hex digits in the name of a case's file
_POLL_SECONDS = 0.01


def run_cases(cases: Sequence[Case], folder: Path) -> list[Record]:
    """Return a record for each case. Each is kept in `folder`, under the hash of its inputs."""
    records = []
    installed = versions()
    last_load = None
    for number, case in enumerate(cases, 1):
        record: Record = {
            "dataset": case.dataset,
            "method": case.method,
            "seed": case.seed,
            "settings": dict(case.settings),
            "parameters": dict(case.parameters),
        }
        if case.skip:
            records.append(record | {"figures": {}, "note": f"Not run: {case.skip}"})
            continue
        stage = f"Case {number} of {len(cases)}: {case.method} on {case.dataset}"
        logging.getLogger("fairweave").info(stage)
        if case.load is not last_load:
            last_load = case.load
            data = case.load()
            data_hash = fingerprint(data)
        record |= {"data_sha256": data_hash, "versions": installed}
        records.append(_reuse_or_measure(case, data, record, folder))
    return records


def _reuse_or_measure(case: Case, data: Any, inputs: Record, folder: Path) -> Record:
    """Return the record that `folder` holds for these `inputs`, or else measure and keep one."""
    key = hashlib.sha256(as_json(inputs)).hexdigest()[:_KEY_LENGTH]
    path = folder / f"{key}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    record = inputs | _measure(case, data)
    if record["figures"]:  # A refusal may come from a missing extra, so it is tried anew.
        write_output(path, as_json(record))
    return record


def as_json(value: Any) -> bytes:
    """Return JSON, with NumPy's numbers as plain ones."""
    return json.dumps(value, indent=1, default=lambda each: each.tolist()).encode()


def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that decide the results."""
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def fingerprint(data: Any) -> str:
    """Return the SHA-256 of the values in nested arrays."""
    digest = hashlib.sha256()
    stack = [data]
    while stack:
        part = stack.pop()
        if sparse.issparse(part):
            part = part.tocsr()
            stack += [part.shape, part.indptr, part.indices, part.data]
        elif isinstance(part, Mapping):
            stack += part.items()
        elif isinstance(part, list | tuple):
            stack += [len(part), *part]
        elif isinstance(part, np.ndarray):
            part = part.astype(str) if part.dtype == object else part
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(f"{part!r},".encode())
    return digest.hexdigest()


def _measure(case: Case, data: Any) -> Record:
    """Fit and score a case. Return its "figures", and a refusal or first warning as its "note"."""
    with warnings.catch_warnings(record=True) as caught, _without_progress():
        warnings.simplefilter("always")
        try:
            with _time_and_memory() as cost:
                result = case.fit(data)
        except InputError as error:
            return {"figures": {}, "note": f"Refused: {error}"}
    figures = {
        name: None if value is None or not math.isfinite(value) else float(value)
        for name, value in case.score(data, result).items()
    }
    return {"figures": figures | cost, "note": str(caught[0].message) if caught else ""}


@contextmanager
def _without_progress() -> Iterator[None]:
    """Keep a method's own progress from hiding the count of cases."""
    log = logging.getLogger("fairweave")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def _time_and_memory() -> Iterator[dict[str, float]]:
    """Measure the time, and the process's highest resident memory, which a thread polls."""
    process = psutil.Process()
    done = Event()
    cost = {"seconds": 0.0, "peak MB": 0.0}

    def read_memory() -> None:
        cost["peak MB"] = max(cost["peak MB"], process.memory_info().rss / 1e6)

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            read_memory()

    watcher = Thread(target=watch, daemon=True)
    start = time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost["seconds"] = time.perf_counter() - start
        done.set()
        watcher.join()
        read_memory()
