"""Results go to standard output; progress, warnings and errors to standard error."""

from __future__ import annotations

import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairweave import workflows
from fairweave.cli._flags import as_flag
from fairweave.errors import FairweaveWarning

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status

_log = logging.getLogger("fairweave")


def _console(*, stderr: bool) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show(result: workflows.Result, *lines: str) -> None:
    """Print a workflow's report, and then each of `lines` that is not empty."""
    from fairweave.report import to_terminal

    _console(stderr=False).print(to_terminal(result.report))
    for line in filter(None, lines):
        say(line)


def folder_line(result: workflows.Result, out: Path | None, apart_from: Path | None = None) -> str:
    """Return a line that says what a run changed in the folder `out`."""
    if out is None:
        return ""
    *names, last = (path.name for path in result.written if path != apart_from)
    removed = "".join(f", and removed an earlier run's {path.name}" for path in result.removed)
    return f"Wrote {', '.join(names)} and {last} to {out}{removed}"


def say(line: str, style: str = "", *, stderr: bool = False) -> None:
    """Print one line as plain text."""
    _print_line(_console(stderr=stderr), line, style)


def _print_line(console: Console, line: str, style: str) -> None:
    from fairweave.report import printable

    console.print(printable(line), style=style, soft_wrap=True)


class _Progress(logging.Handler):
    """Shows each stage beside a spinner, or on a line of its own if there is no terminal."""

    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def emit(self, record: logging.LogRecord) -> None:
        from rich.text import Text

        from fairweave.report import printable

        is_stage = record.levelno < logging.WARNING
        if is_stage and self.status.console.is_interactive:
            self.status.update(Text(printable(record.getMessage())))
        else:
            _print_line(self.status.console, record.getMessage(), "" if is_stage else "yellow")


@contextmanager
def progress(scheduler: str | None = None) -> Iterator[None]:
    """Show the library's stages and warnings. The stages run on the Dask `scheduler`, if any."""
    from fairweave._compute.workers import use_dask
    from fairweave.io.tables import remembering_pipes

    with (
        _console(stderr=True).status("Starting") as status,
        _logging_to(_Progress(status)),
        _warnings_logged(),
        workflows.spelling_options(as_flag),
        use_dask(scheduler),
        remembering_pipes(),  # One pipe may serve two of a command's arguments.
    ):
        yield


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    level = _log.level
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _log.setLevel(level)


@contextmanager
def _warnings_logged() -> Iterator[None]:
    """Log each distinct warning of fairweave's, with flags for the options that it names."""
    shown: set[str] = set()
    show_other = warnings.showwarning

    def show_warning(message: Warning | str, *rest: Any) -> None:
        if not isinstance(message, FairweaveWarning):
            show_other(message, *rest)
        elif (text := message.worded(as_flag)) not in shown:
            shown.add(text)
            _log.warning("Warning: %s", text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", FairweaveWarning)
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield
