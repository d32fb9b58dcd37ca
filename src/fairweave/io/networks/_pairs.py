"""What edge lists and files of scores share: two columns of ids, and numbers beside them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.networks._nodes import Nodes, join_by_id
from fairweave.io.tables._read import read_table
from fairweave.io.tables._table import Table

END_NAMES = [
    ("source", "target"),
    ("sourceid", "targetid"),
    ("source", "destination"),
    ("src", "dst"),
    ("from", "to"),
    ("node1", "node2"),
    ("node", "recommended"),
    ("u", "v"),
]
ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_pairs(
    path: Place, ends: list[str | None], nodes: Table | None, options: Mapping[str, Any] | None
) -> Table:
    """Read a table of pairs. A first row that names known nodes is no header, however it looks."""
    options = {
        **(options or {}),
        "text_columns": [at if name is None else name for at, name in enumerate(ends)],
    }
    table = read_table(path, **options)
    names = table.frame.columns[:2]
    is_doubtful = table.has_header and options.get("header") is None and not any(ends)
    if is_doubtful and _usual_ends(table) is None and table.cells is not table.frame:
        texts = [c for c in (() if nodes is None else nodes.cells) if c.dtype == pl.String]
        is_listed = any(c.is_in(names).any() and c.is_unique().all() for c in texts)
        if is_listed or any(column.is_in(names).any() for column in table.cells[:, :2]):
            options = {**options, "header": False}
            return read_table(path, **options)
    return table


def retyped(path: Place, rows: Table, ends: list[str], options: Mapping[str, Any] | None) -> Table:
    """Read the file again if `ends` are not its first columns, which were kept as text."""
    if set(ends) == set(rows.frame.columns[:2]):
        return rows
    places = [rows.frame.columns.index(name) for name in ends]
    options = {**(options or {}), "text_columns": places, "header": rows.has_header}
    return read_table(path, **options)


def find_ends(
    table: Table, ends: list[str | None], taken: list[str | None], notes: list[str]
) -> list[str]:
    """Return the source and target columns: as given, as usually named, or the first two free."""
    given = [None if name is None else table.column(name) for name in ends]
    free = [name for name in table.frame.columns if name not in given + taken]
    if not any(given) and (usual := _usual_ends(table)):
        free = usual
    elif not all(given) and table.has_header and len(free) > 2 and _counts(table.text(free[0])):
        raise InputError(f"{free[0]!r} may number the rows. Name the source and target columns.")
    if len(free) < given.count(None) or given[0] == given[1] is not None:
        raise InputError(
            f"Pairs need a source and a target column, but found {listed(table.frame.columns)}. "
            "Name two columns, or give the separator."
        )
    found = [name or free.pop(0) for name in given]
    notes.append(f"Each row pairs {found[0]!r} with {found[1]!r}.")
    return found


def number_pairs(
    rows: Table,
    ends: list[str],
    table: Table | None,
    id: str | None,
    sensitive: Sequence[str],
    notes: list[str],
) -> tuple[np.ndarray, Nodes]:
    """Return the pairs as node numbers of shape (m, 2), and the nodes."""
    for column in ends:
        check_cells(rows, column, rows.text(column).is_not_null().to_numpy(), "ids")
    ids = pl.concat(rows.text(column).alias("id") for column in ends)
    nodes = join_by_id(ids.unique(maintain_order=True), table, id, sensitive, notes)
    return np.column_stack(np.split(nodes.numbers(ids), 2)), nodes


def numbers_in(table: Table, column: str, role: str) -> np.ndarray:
    """Return a column as finite floats, with 1 and 0 for yes and no."""
    values = table.frame[column]
    if values.dtype == pl.String:
        values = values.str.to_lowercase().replace(ANSWERS)
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    check_cells(table, column, np.isfinite(numbers) & (not values.dtype.is_temporal()), role)
    return numbers


def check_cells(table: Table, column: str, is_valid: np.ndarray, role: str) -> None:
    """Name the first cell that cannot serve as `role`."""
    if not is_valid.all():
        row = int(is_valid.argmin())
        cell = table.text(column)[row]
        raise InputError(
            f"Data row {row + 1:,} has {'nothing' if cell is None else listed([cell])} in the "
            f"column {column!r}, which must hold {role}. Correct or remove that row."
        )


def _usual_ends(table: Table) -> list[str] | None:
    found = ([table.named_like([name]) or "" for name in names] for names in END_NAMES)
    return next(filter(all, found), None)


def _counts(texts: pl.Series) -> bool:
    numbers = texts.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and (numbers.diff() == 1).all()
