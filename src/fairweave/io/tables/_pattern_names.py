"""Column names that polars would take for patterns: "*", and any like "^a.*$".

polars expands such a name wherever it meets one, even inside the methods of a single series. So
the commands work with a space after it, and take that off when they write. `find_name` ignores
the space, so users never type it.
"""

from collections.abc import Sequence

import polars as pl


def escaped_names(names: Sequence[str]) -> list[str]:
    """Return the names, with a space after each that is a pattern. They stay distinct."""
    taken = set(names)
    escaped = []
    for name in names:
        if _is_pattern(name):
            while name in taken:
                name += " "
        escaped.append(name)
    return escaped


def escape_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with no name that is a pattern."""
    return _renamed(frame, escaped_names(frame.columns))


def unescape_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo `escape_names`."""
    names = frame.columns
    for position, name in enumerate(names):
        original = name.rstrip(" ")
        if _is_pattern(original) and original not in names:
            names[position] = original
    return _renamed(frame, names)


def _is_pattern(name: str) -> bool:
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def _renamed(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if names != frame.columns:
        frame = frame.clone()
        frame.columns = names
    return frame
