"""Running the blocks of a stage here, or on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from fairweave.errors import InputError
from fairweave.threads import use_threads

S = TypeVar("S")
P = TypeVar("P")
R = TypeVar("R")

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
        if client is not None and not client.nthreads():
            raise InputError("The Dask cluster has no workers. Start one with 'dask worker'.")
        stack.callback(_client.reset, _client.set(client))
        yield


def shares_of(n_items: int, unit: int, per_thread: int = 2) -> list[slice]:
    """Cut a range into whole `unit`s for the workers' threads. On one machine it stays whole."""
    client = _client.get()
    n_shares = 1 if client is None else per_thread * sum(client.nthreads().values())
    size = unit * max(1, -(n_items // -(unit * max(n_shares, 1))))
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
    window, running = 2 * sum(client.nthreads().values()), deque[Any]()
    (sent,) = client.scatter([_Parcel(shared)], broadcast=True, hash=False)
    for part in parts:
        running.append(client.submit(_run, function, sent, _Parcel(part), pure=False))
        if len(running) > window:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


class _Parcel:
    """Keeps Dask from looking for tasks inside tuples and lists."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run(function: Callable[[Any, Any], R], shared: _Parcel, part: _Parcel) -> R:
    with use_threads(1):  # Dask runs one task on each of a worker's threads.
        return function(shared.content, part.content)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs the extra 'dask': pip install \".[dask]\"") from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}.") from error
