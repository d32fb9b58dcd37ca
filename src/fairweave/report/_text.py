"""The parts of terminal reports. Users' text goes in only as `Text`, which is never markup."""

import re
from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

MAX_LISTED = 40
MAX_NAME = 40
# Control codes, line separators, marks that reorder text, and bytes of undecodable file names.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def columns(first: str, *others: str) -> Table:
    """Start a table whose other columns hold figures."""
    rest = (Column(plain(name), justify="right", overflow="fold") for name in others)
    return Table(first, *rest, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def plain(text: str, style: str = "") -> Text:
    """Return text that a terminal only shows."""
    return Text(printable(text), style)


def figure(value: float | None, form: str = ".3f") -> str:
    """Format a measure that may be undefined."""
    return "undefined" if value is None else format(value, form)


def short(name: str) -> str:
    """Shorten a long name."""
    return name if len(name) <= MAX_NAME else name[: MAX_NAME - 3] + "..."


def listed(items: Sequence[str], separator: str = ", ", most: int = MAX_LISTED) -> str:
    """Join the first items, and count the others."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more
