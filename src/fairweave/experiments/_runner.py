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


def run_cases(cases: Sequence[Case], folder: Path) -> list[Record]:
    """Return a record for each case. Each is kept in `folder`, under the hash of its inputs."""
    records, load, installed = [], None, versions()
    for number, case in enumerate(cases, 1):
        record: Record = {name: getattr(case, name) for name in ("dataset", "method", "seed")}
        record |= {"settings": dict(case.settings), "parameters": dict(case.parameters)}
        if case.skip:
            records.append(record | {"figures": {}, "note": f"Not run: {case.skip}"})
            continue
        stage = f"Case {number} of {len(cases)}: {case.method} on {case.dataset}"
        logging.getLogger("fairweave").info(stage)
        if case.load is not load:
            load, data = case.load, case.load()
            data_hash = fingerprint(data)
        record |= {"data_sha256": data_hash, "versions": installed}
        path = folder / f"{hashlib.sha256(as_json(record)).hexdigest()[:24]}.json"
        try:
            record = json.loads(path.read_bytes())
        except (OSError, ValueError):
            record |= _measure(case, data)
            if record["figures"]:  # A refusal may come from a missing extra, so it is tried anew.
                write_output(path, as_json(record))
        records.append(record)
    return records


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
    digest, waiting = hashlib.sha256(), [data]
    while waiting:
        part = waiting.pop()
        if sparse.issparse(part):
            part = part.tocsr()
            waiting += [part.shape, part.indptr, part.indices, part.data]
        elif isinstance(part, Mapping):
            waiting += part.items()
        elif isinstance(part, list | tuple):
            waiting += [len(part), *part]
        elif isinstance(part, np.ndarray):
            part = part.astype(str) if part.dtype == object else part
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(f"{part!r},".encode())
    return digest.hexdigest()


def _measure(case: Case, data: Any) -> Record:
    with warnings.catch_warnings(record=True) as caught, _without_stages():
        warnings.simplefilter("always")
        try:
            with _cost() as cost:
                result = case.fit(data)
        except InputError as error:
            return {"figures": {}, "note": f"Refused: {error}"}
    figures = {
        name: None if value is None or not math.isfinite(value) else float(value)
        for name, value in case.score(data, result).items()
    }
    return {"figures": figures | cost, "note": str(caught[0].message) if caught else ""}


@contextmanager
def _without_stages() -> Iterator[None]:
    """Keep a method's own progress from hiding the count of cases."""
    log = logging.getLogger("fairweave")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def _cost() -> Iterator[dict[str, float]]:
    """Measure the time, and the process's highest resident memory, read every 10 ms."""
    process, done = psutil.Process(), Event()
    cost = {"seconds": 0.0, "peak MB": 0.0}

    def read() -> None:
        cost["peak MB"] = max(cost["peak MB"], process.memory_info().rss / 1e6)

    def watch() -> None:
        while not done.wait(0.01):
            read()

    watcher, start = Thread(target=watch, daemon=True), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost["seconds"] = time.perf_counter() - start
        done.set()
        watcher.join()
        read()
