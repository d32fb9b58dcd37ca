"""Cleaning up when the process is asked to end, as by ``kill`` or a job's time limit."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Windows has no SIGHUP.
_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def unwinding_on_termination(report: Callable[[str], object] | None = None) -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the block, as Ctrl-C does, before they end the process.

    `report` gets the signal's name at the end. A signal that the program handles or ignores is
    left to it. Python lets only the main thread handle signals, so elsewhere this does nothing.
    """
    received: list[signal.Signals] = []

    def unwind(number: int, frame: Any) -> None:
        if not received:  # `timeout` signals twice, and the second must not stop the cleanup.
            received.append(signal.Signals(number))
            raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [
        each for each in _SIGNALS if in_main_thread and signal.getsignal(each) == signal.SIG_DFL
    ]
    try:
        for each in taken:
            signal.signal(each, unwind)
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received:
            if report:
                report(received[0].name)
            signal.raise_signal(received[0])
