"""Recognize adjacency lists, whose rows hold a node and all its neighbors.

Read as an edge list, such a file would lose every neighbor but the first.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option

_SEPARATOR = re.compile(r"[\t,;]|:\s")
_COMMENT = re.compile(r"\s*(?:[#%]|$)")
_IN_A_LIST = r"[^\s,;|\[\]'\"]+"
_NARROW_ROWS = 1000  # This many rows of two cells show an edge list.
_NAME_THE_ENDS = (
    "If each row is one edge, name its columns with ",
    Option("source"),
    " and ",
    Option("target"),
    ".",
)


def split_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield each line's cells. Spaces separate them until a line has another separator."""
    is_spaced = True
    for line in lines:
        if not _COMMENT.match(line):
            is_spaced = is_spaced and not _SEPARATOR.search(line)
            cells = line.split() if is_spaced else _SEPARATOR.split(line.rstrip(" \t\r\n,;:"))
            yield [cell.strip(' "') for cell in cells]


def check_not_adjacency_list(lines: Iterable[str]) -> None:
    """Refuse text in which each node opens one row, and the cells after the second are nodes."""
    rows: dict[str, list[str]] = {}
    widths = set()
    for row in split_rows(lines):
        widths.add(len(row))
        is_narrow = len(rows) > _NARROW_ROWS and max(widths) <= 2
        if is_narrow or row[0] in rows or "" in row or len(set(row[1:])) < len(row) - 1:
            return
        rows[row[0]] = row
    further = [cell for row in rows.values() for cell in row[2:]]
    if len(further) < 3 or len(rows) < 3:
        return
    nodes = {cell for row in rows.values() for cell in row[:2]}
    share_of_nodes = sum(cell in nodes for cell in further) / len(further)
    if len(widths) == 1:
        is_list = share_of_nodes == 1 and all(row[0] not in row[1:] for row in rows.values())
    else:
        is_list = share_of_nodes >= 0.5 or (len(widths) > 2 and all(map(str.isdigit, further)))
    if is_list:
        raise InputError(
            "Each row seems to list a node and all its neighbors. To read it so, remove any "
            "header and end the file's name in .adjlist. ",
            *_NAME_THE_ENDS,
        )


def check_no_further_targets(target: str, unused: Sequence[str]) -> None:
    """Refuse a header such as "pupil, friend1, friend2, friend3"."""
    stem = _without_number(target)
    if further := [name for name in unused if stem and _without_number(name) == stem]:
        raise InputError(
            f"Like {target!r}, {listed(further)} may hold neighbors, whose edges would be lost. "
            "Write one edge on each row. ",
            *_NAME_THE_ENDS,
        )


def check_no_lists_in_cells(ids: pl.Series) -> None:
    """Refuse distinct `ids` of which many are lists of other ids, such as "2;3;4"."""
    parts = ids.filter(ids.str.contains(r"[\s,;|]")).str.extract_all(_IN_A_LIST)
    if parts.is_empty():
        return
    is_known = parts.list.eval(pl.element().is_in(ids.implode()))
    n_lists = ((is_known.list.sum() > 1) & is_known.list.all()).sum()
    if n_lists > len(ids) / 5:
        raise InputError(
            f"{n_lists:,} cells hold a list of neighbors in place of one id. "
            "Write one edge on each row."
        )


def _without_number(name: str) -> str:
    return re.sub(r"[\W_]*\d*$", "", name.lower())
