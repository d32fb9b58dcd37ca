"""Running the blocks of a stage here, or on the workers of a Dask cluster."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import cycle, islice
from typing import Any, Generic, TypeVar

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.threads import each, use_threads
from fairweave.errors import InputError, needs_extra

S = TypeVar("S")
P = TypeVar("P")
R = TypeVar("R")

SECONDS_TO_CONNECT = 5
SECONDS_WITHOUT_WORKERS = 120
_SECONDS_BETWEEN_CHECKS = 2
_MOST_PARTS_PER_TASK = 16

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def use_dask(client: Any) -> Iterator[None]:
    """Run the block-parallel stages on a Dask cluster. The results are those of one machine.

    The stages are exact neighbor search, the costs of assigning rows, the search for each node's
    candidates, the commands' passes over Parquet files, and the choice of lists in `rerank`.

    Parameters
    ----------
    client : distributed.Client, str or None
        A client, or the address of a scheduler. None runs everything here.

    Returns
    -------
    context manager
        Calls inside the ``with`` block use the cluster. A connection that was opened from an
        address is closed at its end.

    Raises
    ------
    InputError
        If no scheduler answers at the address, or the cluster has no workers. If it loses them
        all, a stage waits two minutes for a new one.

    See Also
    --------
    fair_kneighbors_graph : Its exact search is one of the stages.

    Examples
    --------
    >>> from fairweave import fair_kneighbors_graph
    >>> scheduler = None  # Or an address, such as "tcp://scheduler:8786".
    >>> with use_dask(scheduler):
    ...     graph = fair_kneighbors_graph([[0.0], [1.0]], 1, sensitive_features=["a", "b"])
    >>> graph.indices.tolist()
    [1, 0]
    """
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        if client is not None:
            import dask.config

            if not _threads_by_worker(client):
                raise InputError("The Dask cluster has no workers. Start one with 'dask worker'.")
            # Input travels with the tasks on purpose: see `on_workers`.
            limit = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
            stack.enter_context(dask.config.set(limit))
        stack.callback(_client.reset, _client.set(client))
        yield


def shares_of(n_items: int, unit: int, per_thread: int = 2) -> list[slice]:
    """Cut a range into whole `unit`s for the workers' threads. On one machine it stays whole."""
    client = _client.get()
    n_shares = 1 if client is None else per_thread * len(_worker_threads(client))
    size = unit * max(1, ceil_div(n_items, unit * n_shares))
    return [slice(start, start + size) for start in range(0, max(n_items, 1), size)]


def on_workers(function: Callable[[S, P], R], shared: S, parts: Iterable[P]) -> Iterator[R]:
    """Yield ``function(shared, part)`` for each part, in order, with few results held at a time.

    On one machine the parts take turns, and each may use all threads. On Dask, `shared` goes
    to every worker once, and the parts of a worker that is lost run again elsewhere.
    """
    client = _client.get()
    if client is None:
        yield from (function(shared, part) for part in parts)
        return
    threads = _worker_threads(client)
    running = deque[Any]()
    sent = _send(client, shared)
    for part, worker in zip(parts, cycle(threads)):
        running.append(_submit(client, worker, _run, function, sent, _Opaque(part)))
        if len(running) > 2 * len(threads):
            yield _result(running.popleft())
    while running:
        yield _result(running.popleft())


def side_by_side(function: Callable[[S, P], R], shared: S, parts: Iterable[P]) -> Iterator[R]:
    """Like `on_workers`, for a serial `function`: on one machine, each thread takes a part."""
    client = _client.get()
    parts = iter(parts)
    if client is None:
        while batch := list(islice(parts, 2 * (os.cpu_count() or 1))):
            yield from each(partial(function, shared), batch)
        return
    batches = _growing_batches(parts, len(_worker_threads(client)))
    for results in on_workers(partial(_run_batch, function), shared, batches):
        yield from results


class Held(Generic[P]):
    """Values that stay where they were made: here, or each on a worker.

    If a worker is lost, Dask makes its values again on another. So a function may change a value
    only in ways that change no later result, as a cache does.
    """

    def __init__(self, values: list[Any], client: Any, workers: list[str]) -> None:
        self._values = values  # On Dask, futures of `_Opaque`.
        self._client = client
        self._workers = workers

    @classmethod
    def here(cls, *values: P) -> "Held[P]":
        """Return values that stay in this process, even if there is a cluster."""
        return cls(list(values), None, [])

    @classmethod
    def spread(cls, values: list[P]) -> "Held[P]":
        """Return small values, such as places in a file, which go to the workers in turn."""
        client = _client.get()
        if client is None:
            return cls.here(*values)
        workers = list(islice(cycle(_worker_threads(client)), len(values)))
        return cls(list(map(_Opaque, values)), client, workers)

    def then(self, function: Callable[..., R], *shared: Any) -> "Held[R]":
        """Hold ``function(value, *shared)`` beside each value. Workers start on it at once."""
        if self._client is None:
            return Held.here(*self.map(function, *shared))
        return self._start(function, _send(self._client, shared))

    def map(self, function: Callable[..., R], *shared: Any) -> list[R]:
        """Return ``function(value, *shared)`` for each value. `shared` travels with each task."""
        if self._client is None:
            return [function(value, *shared) for value in self._values]
        return self._start(function, _Opaque(shared)).fetch()

    def fetch(self) -> list[P]:
        """Return the values."""
        if self._client is None:
            return self._values
        return [_result(future).content for future in self._values]

    def _start(self, function: Callable[..., R], shared: Any) -> "Held[Any]":
        futures = [
            _submit(self._client, worker, _run_on_held, function, shared, value)
            for value, worker in zip(self._values, self._workers, strict=True)
        ]
        return Held(futures, self._client, self._workers)


def _send(client: Any, shared: Any) -> Any:
    """Return the future of something that many tasks need, so that it is sent only once."""
    # The scheduler can run a task again, but scattered data would be lost with its workers.
    return client.submit(_Opaque.keep, _Opaque(shared), pure=False)


def _submit(client: Any, worker: str, *task: Any) -> Any:
    # Left alone, Dask would queue all parts on the first worker that has what they share.
    return client.submit(*task, pure=False, workers=[worker], allow_other_workers=True)


def _growing_batches(parts: Iterator[P], n_threads: int) -> Iterator[list[P]]:
    """Yield a few parts for each task, as each costs the client some milliseconds.

    A batch stays small beside the work so far, so that the threads finish at about the same time.
    """
    n_taken = 0
    while batch := list(islice(parts, min(1 + n_taken // (8 * n_threads), _MOST_PARTS_PER_TASK))):
        n_taken += len(batch)
        yield batch


def _run_batch(function: Callable[[S, P], R], shared: S, batch: list[P]) -> list[R]:
    return [function(shared, part) for part in batch]


def _worker_threads(client: Any) -> list[str]:
    """Return each worker's address once for each of its threads, with the workers taking turns."""
    n_threads = _await_workers(client)
    turns = sorted((turn, worker) for worker in n_threads for turn in range(n_threads[worker]))
    return [worker for _, worker in turns]


def _await_workers(client: Any) -> dict[str, int]:
    """Return each worker's number of threads. If all are lost, wait some time for a new one."""
    if n_threads := _threads_by_worker(client):
        return n_threads
    logging.getLogger("fairweave").warning(
        "The Dask cluster has lost its last worker. Waiting %g seconds for another.",
        SECONDS_WITHOUT_WORKERS,
    )
    deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
    while time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_CHECKS)
        if n_threads := _threads_by_worker(client):
            return n_threads
    raise InputError(
        f"The Dask cluster has had no worker for {SECONDS_WITHOUT_WORKERS:g} seconds. "
        "Start one with 'dask worker', and run again."
    )


def _threads_by_worker(client: Any) -> dict[str, int]:
    try:
        return client.nthreads()
    except (OSError, RuntimeError) as error:
        raise InputError("The Dask scheduler does not answer. Check that it runs.") from error


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return _fetch(future)
    except KilledWorker as error:
        raise InputError("Workers keep dying on one part. Give each more memory.") from error
    except CancelledError as error:
        raise InputError("The Dask scheduler dropped the work. Check that it runs.") from error


def _fetch(future: Any) -> Any:
    """Wait for a result in short spells: even a finished one may be lost with the last worker."""
    seconds = _SECONDS_BETWEEN_CHECKS
    while True:
        try:
            return future.result(seconds)
        except TimeoutError:
            if future.status == "error":
                return future.result()  # Raises the part's own error.
        _await_workers(future.client)
        if future.status == "finished":
            seconds *= 2  # A large result needs longer to arrive.


class _Opaque:
    """Keeps Dask from looking for tasks inside tuples and lists."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def keep(self) -> "_Opaque":
        """Return this object, as a task whose result stays on the workers."""
        return self


def _run(function: Callable[[Any, Any], R], shared: _Opaque, part: _Opaque) -> R:
    with use_threads(1):  # Dask runs one task on each of a worker's threads.
        return function(shared.content, part.content)


def _run_on_held(function: Callable[..., Any], shared: _Opaque, value: _Opaque) -> _Opaque:
    with use_threads(1):
        return _Opaque(function(value.content, *shared.content))


def _connect(address: str) -> Any:
    with needs_extra("dask", "A scheduler"):
        from distributed import Client
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}. Check the address.") from error
