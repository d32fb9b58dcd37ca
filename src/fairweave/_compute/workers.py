"""Running the blocks of a stage here, or on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import cycle
from typing import Any, TypeVar

from fairweave._compute.threads import use_threads
from fairweave.errors import InputError

S = TypeVar("S")
P = TypeVar("P")
R = TypeVar("R")

SECONDS_TO_CONNECT = 5

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def use_dask(client: Any) -> Iterator[None]:
    """Run the block-parallel stages on a Dask cluster. The results are those of one machine.

    The stages are exact neighbor search, the costs of assigning rows, recommending, and the
    commands' passes over Parquet files.

    Parameters
    ----------
    client : distributed.Client, str or None
        A client, or the address of a scheduler. None runs everything here.
    """
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        if client is not None:
            import dask.config

            _threads(client)
            # Input travels with the tasks on purpose: see `on_workers`.
            limit = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
            stack.enter_context(dask.config.set(limit))
        stack.callback(_client.reset, _client.set(client))
        yield


def shares_of(n_items: int, unit: int, per_thread: int = 2) -> list[slice]:
    """Cut a range into whole `unit`s for the workers' threads. On one machine it stays whole."""
    client = _client.get()
    n_shares = 1 if client is None else per_thread * len(_threads(client))
    size = unit * max(1, -(n_items // -(unit * n_shares)))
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
    threads, running = _threads(client), deque[Any]()
    # The scheduler can run a task again, but scattered data would be lost with its workers.
    sent = client.submit(_Parcel.keep, _Parcel(shared), pure=False)
    for part, worker in zip(parts, cycle(threads)):
        # Left alone, Dask would queue all parts on the first worker that has `shared`.
        where = {"workers": [worker], "allow_other_workers": True}
        running.append(client.submit(_run, function, sent, _Parcel(part), pure=False, **where))
        if len(running) > 2 * len(threads):
            yield _result(running.popleft())
    while running:
        yield _result(running.popleft())


def _threads(client: Any) -> list[str]:
    """Return each worker's address once for each of its threads, with the workers taking turns."""
    turns = sorted((at, worker) for worker, n in client.nthreads().items() for at in range(n))
    if not turns:
        raise InputError("The Dask cluster has no workers. Start one with 'dask worker'.")
    return [worker for _, worker in turns]


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise InputError("Workers keep dying on one part. Give each more memory.") from error
    except CancelledError as error:
        raise InputError("The Dask scheduler dropped the work. Check that it runs.") from error


class _Parcel:
    """Keeps Dask from looking for tasks inside tuples and lists."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def keep(self) -> "_Parcel":
        return self


def _run(function: Callable[[Any, Any], R], shared: _Parcel, part: _Parcel) -> R:
    with use_threads(1):  # Dask runs one task on each of a worker's threads.
        return function(shared.content, part.content)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs the extra 'dask': pip install \".[dask]\"") from error
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}. Check the address.") from error
