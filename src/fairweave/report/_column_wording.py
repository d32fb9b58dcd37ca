"""What became of a table's columns, for both the terminal and the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fairweave.preprocessing import Decision

MIN_SHARED = 3  # A reason that so many columns have is given once, on a line of their own.
PLAIN = "numbers"  # This reason goes without saying.


class ColumnLine(NamedTuple):
    """Columns that were treated alike. Each has a name, and its reason unless that is shared."""

    action: str
    shared_reason: str
    columns: list[tuple[str, str]]


def column_lines(decisions: Sequence[Decision]) -> list[ColumnLine]:
    """Group the columns by action, and within it by any reason that several have."""
    n_alike = Counter((decision["action"], decision["reason"]) for decision in decisions)
    by_action: dict[str, dict[str, list[tuple[str, str]]]] = {}
    for decision in decisions:
        action = decision["action"]
        reason = "" if decision["reason"] == PLAIN else decision["reason"]
        shared, own = (reason, "") if n_alike[action, reason] >= MIN_SHARED else ("", reason)
        lines = by_action.setdefault(action, {"": []})
        lines.setdefault(shared, []).append((decision["column"], own))
    return [
        ColumnLine(action, shared, columns)
        for action, lines in by_action.items()
        for shared, columns in lines.items()
        if columns
    ]
