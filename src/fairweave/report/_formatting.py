"""Figures and users' text as strings, for both the terminal and the page."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

MAX_LISTED = 40
MAX_NAME = 40
# Control codes, line separators, marks that reorder text, and bytes of undecodable file names.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on, as its Python escape."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0]).strip("'"), text)


def figure(value: float | None, spec: str = ".3f") -> str:
    """Format a measure that may be undefined."""
    return "undefined" if value is None else format(value, spec)


def amount(value: float) -> str:
    """Format a number in the user's units, with the digits that it has."""
    return f"{value:,.12g}"


def month(days: float) -> str:
    """Return the year and month of a day, counted from 1970 and kept within the calendar."""
    epoch = date(1970, 1, 1)
    earliest = (date.min - epoch).days
    latest = (date.max - epoch).days
    day = epoch + timedelta(min(max(days, earliest), latest))
    return f"{day.year:04}-{day.month:02}"


def shortened(name: str) -> str:
    """Cut the end off a long name."""
    return name if len(name) <= MAX_NAME else name[: MAX_NAME - 3] + "..."


def join_first(items: Sequence[str], separator: str = ", ", most: int = MAX_LISTED) -> str:
    """Join the first items, and count the others."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more
