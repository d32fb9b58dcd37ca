"""Join the nodes that a file of pairs names to the rows of a node table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.tables._read import read_table
from fairweave.io.tables._table import Table

ID_NAMES = ("id", "nodeid", "node", "userid")
LEAST_MATCH = 0.2  # of the smaller side
SAMPLE_ROWS = 1000
THOUSANDS = r"^[1-9]\d{0,2}(?:[,.'\u2019 ]\d{3})+$"  # 1,234
EXPONENT = r"^[0-9](?:[.,][0-9]+)?e\+[0-9]{1,2}$"  # 1e+05, as R writes a round id


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of a graph: those of the node table in its order, then any that it lacks.

    Attributes
    ----------
    ids : polars.Series of String
        As typed. Nodes without ids are numbered from 0.
    table : Table or None
        One row for each node, all null where the node table has none.
    id_column : str or None
    n_unlisted : int
        How many nodes the node table lacks.
    """

    ids: pl.Series
    table: Table | None = None
    id_column: str | None = None
    n_unlisted: int = 0

    def columns(self, names: Sequence[str]) -> list[pl.Series]:
        """Return these columns of the node table, as they were typed."""
        return [] if self.table is None else list(map(self.table.text, names))

    def numbers(self, ids: Sequence[str] | pl.Series) -> np.ndarray:
        """Return the position of each id, or raise `InputError` for one that is no node."""
        ids = pl.Series(ids, dtype=pl.String)
        found = positions(ids, self.ids)
        if found.has_nulls():
            raise InputError(f"There is no node {sample(ids.filter(found.is_null()))}.")
        return found.to_numpy().astype(np.int64)


def positions(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Return where each id stands among distinct ones, or null."""
    lookup = among.to_frame("id").with_row_index()
    return ids.to_frame("id").join(lookup, on="id", how="left", maintain_order="left")["index"]


def read_nodes(
    path: Place | None, id: str | None, sensitive: Sequence[str], options: Mapping[str, Any] | None
) -> Table | None:
    """Read a node table, if there is one."""
    text_columns: list[str | int] = [*sensitive, 0 if id is None else id]
    return None if path is None else read_table(path, text_columns=text_columns, **options or {})


def join_by_id(
    named: pl.Series,
    table: Table | None,
    id: str | None,
    sensitive: Sequence[str],
    notes: list[str],
) -> Nodes:
    """Return the table's nodes, and after them those of the distinct ids `named` that it lacks."""
    if table is None:
        return Nodes(named)
    column = _find_id_column(named, table, sensitive) if id is None else table.column(id)
    ids = table.text(column)
    unlisted = named.filter(~named.is_in(ids.implode()))
    check_spelling(unlisted, ids, "pairs", "node table")
    n_matched = len(named) - len(unlisted)
    if n_matched < LEAST_MATCH * min(len(named), len(ids)):
        raise InputError(
            f"Only {n_matched:,} of the {len(named):,} ids in the pairs are in the node table's "
            f"column {column!r}: they have {sample(unlisted)}, and it has {sample(ids)}. "
            "Name the right id, source and target columns."
        )
    _check_ids(ids, table, sensitive)
    notes.append(f"Joined the node table by its column {column!r}.")
    if len(unlisted):
        notes.append(f"The node table lacks {counted(len(unlisted), 'node')}: group unknown.")
        frame, cells = (pl.concat([f, f.clear(len(unlisted))]) for f in (table.frame, table.cells))
        table = replace(table, frame=frame, cells=cells)
    return Nodes(pl.concat([ids, unlisted.alias(column)]), table, column, len(unlisted))


def join_by_position(
    n_nodes: int, table: Table | None, id: str | None, sensitive: Sequence[str], notes: list[str]
) -> Nodes:
    """Pair the rows of a matrix without labels with those of the table."""
    if table is not None:
        if len(table.frame) != n_nodes:
            raise InputError(
                f"The matrix has {n_nodes:,} rows and no ids, but the node table "
                f"{len(table.frame):,} rows. It needs one for each, in the same order."
            )
        notes.append("The matrix has no ids, so its rows pair in order with the node table's.")
        column = table.column(id) if id else table.named_like(ID_NAMES) or table.row_labels
        if column is not None:
            _check_ids(table.text(column), table, sensitive)
            return Nodes(table.text(column), table, column)
    notes.append("Nodes are numbered from 0.")
    return Nodes(pl.int_range(n_nodes, eager=True).cast(pl.String), table)


def _find_id_column(named: pl.Series, table: Table, sensitive: Sequence[str]) -> str:
    """Return the column that is named like an id and fits, or else the one that fits best."""

    def matches(column: str) -> int:
        return int(named.is_in(table.text(column).implode()).sum())

    usual = table.named_like(ID_NAMES)
    if usual is not None and 2 * matches(usual) >= min(len(named), len(table.frame)):
        return usual
    head = table.cells.head(SAMPLE_ROWS).drop(map(table.column, sensitive))
    varied = [column.name for column in head if 2 * column.n_unique() > len(head)]
    found = {column: matches(column) for column in varied or table.frame.columns[:1]}
    first, *rivals = (column for column in found if found[column] == max(found.values()))
    rivals = [column for column in rivals if not table.text(column).equals(table.text(first))]
    if rivals and found[first]:
        raise InputError(f"The ids could be in any of {listed([first, *rivals])}. Name the id.")
    return first


def _check_ids(ids: pl.Series, table: Table, sensitive: Sequence[str]) -> None:
    if ids.name in map(table.column, sensitive):
        raise InputError(f"{ids.name!r} cannot be both the id and a sensitive column.")
    if ids.has_nulls():
        row = ids.is_null().arg_true()[0] + 1
        raise InputError(f"Data row {row:,} of the node table has no id in {ids.name!r}. Add it.")
    if ids.n_unique() < len(ids):
        raise InputError(
            f"The node table repeats {sample(ids.filter(ids.is_duplicated()))} in its column "
            f"{ids.name!r}. Give each node one row, or name another id column."
        )


def check_spelling(unlisted: pl.Series, ids: pl.Series, named_in: str, table: str) -> None:
    """Refuse ids that miss the table only as a spreadsheet would have changed them."""
    if unlisted.is_empty():
        return
    # Both are tried, as 1.000 may be a thousand or one.
    for loose in (_without_number_format, _without_case_or_zeros):
        missed, known = loose(unlisted), loose(ids)
        if len(near := missed.is_in(known.implode()).arg_true()):
            raise InputError(
                f"The {named_in} have the id {sample(unlisted.gather(near[:1]))} where the {table} "
                f"has {sample(ids.filter(known == missed[near[0]]))}. "
                "Spell ids alike in both files."
            )


def _without_case_or_zeros(ids: pl.Series) -> pl.Series:
    ids = ids.str.normalize("NFKC").str.to_lowercase()
    return ids.str.replace(r"^0*(\d+)(?:[.,]0+)?$", "${1}")


def _without_number_format(ids: pl.Series) -> pl.Series:
    text = pl.lit(ids).str.normalize("NFKC").str.to_lowercase()
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    plain = pl.select(
        pl.when(text.str.contains(THOUSANDS))
        .then(text.str.replace_all(r"\D", ""))
        .when(text.str.contains(EXPONENT))
        .then(number.cast(pl.String))
        .otherwise(text)
    )
    return _without_case_or_zeros(plain.to_series())


def sample(ids: pl.Series) -> str:
    """Quote a few of the ids."""
    return listed(ids.drop_nulls().unique(maintain_order=True).head(3).to_list())
