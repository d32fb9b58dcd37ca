"""Results go to standard output; progress, warnings and errors to standard error."""

from __future__ import annotations

import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fairweave.errors import FairweaveWarning

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status


_FLAGS = {
    "n_neighbors": "--neighbors",
    "n_clusters": "--clusters",
    "n_components": "--clusters",
    "min_samples": "--min-samples",
    "cross_share": "--cross-share",
    "radius=": "--radius ",
    "Raise it": "Raise --radius",
    "alpha asks": "--alpha asks",
    "alpha must": "--alpha must",
    "separator must": "--separator must",
    "decimal must": "--decimal must",
    "Give the decimal mark:": "Give the decimal mark with --decimal:",
    "Name it as the weight": "Name it with --weight",
    "give the weight as none": "give --weight none",
    "X holds": "A feature holds",
}


def in_flags(message: str) -> str:
    """Put flags for the library's names of options. Users' text is quoted, and stays as it is."""
    quoted = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
    pattern = rf"{quoted}|\b(?:{'|'.join(_FLAGS)})"
    return re.sub(pattern, lambda found: _FLAGS.get(found[0], found[0]), message)


def _console(*, stderr: bool) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show(result: Any, *lines: str) -> None:
    """Print a report, and then each of `lines` that is not empty."""
    from fairweave.report import to_terminal

    _console(stderr=False).print(to_terminal(result))
    for line in filter(None, lines):
        say(line)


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
def progress() -> Iterator[list[str]]:
    """Show the library's stages and warnings, and yield the list that gathers the warnings."""
    log = logging.getLogger("fairweave")
    gathered: list[str] = []
    show_other = warnings.showwarning

    def show_warning(message: Warning | str, *rest: Any) -> None:
        if not isinstance(message, FairweaveWarning):
            show_other(message, *rest)
        elif (text := in_flags(str(message))) not in gathered:
            gathered.append(text)
            log.warning("Warning: %s", text)

    with _console(stderr=True).status("Starting") as status, warnings.catch_warnings():
        warnings.simplefilter("always", FairweaveWarning)
        warnings.showwarning = show_warning  # type: ignore[assignment]
        handler, level = _Progress(status), log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            yield gathered
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
