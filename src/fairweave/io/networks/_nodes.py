"""Join the nodes that a file of pairs names to the rows of a node table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError, Option
from fairweave.io._ids import (
    ID_NAMES,
    MIN_MATCH_SHARE,
    check_id_is_not_sensitive,
    check_ids,
    differ_by_spelling,
    join_ids,
    positions,
    quote_ids,
)
from fairweave.io.tables import Table, TableLike, as_text, read_table

_ITEM_ID_NAMES = ("itemid", "item", "id")
_SAMPLE_ROWS = 1000  # That show whether a column is varied enough to hold ids.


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
    first_rows : ndarray or None
        If the table was taken from a log, the row at which each node first occurs there.

    Examples
    --------
    >>> Nodes(pl.Series(["ann", "bo", "cy"])).numbers(["cy", "ann"]).tolist()
    [2, 0]
    """

    ids: pl.Series
    table: Table | None = None
    id_column: str | None = None
    n_unlisted: int = 0
    first_rows: np.ndarray | None = None

    def columns(self, names: Sequence[str]) -> list[pl.Series]:
        """Return these columns of the node table, as they were typed."""
        return [] if self.table is None else list(map(self.table.text, names))

    def find(self, ids: pl.Series) -> np.ndarray:
        """Return the position of each id, or -1 for one that is no node."""
        return positions(ids, self.ids).cast(pl.Int64).fill_null(-1).to_numpy()

    def numbers(self, ids: Sequence[str] | pl.Series) -> np.ndarray:
        """Return the position of each id, or raise `InputError` for one that is no node."""
        ids = pl.Series(ids, dtype=pl.String)
        found = self.find(ids)
        if (found < 0).any():
            raise InputError(f"There is no node {quote_ids(ids.filter(found < 0))}.")
        return found.copy()  # polars' own array is read-only.


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The user's table of nodes, if there is one, and the columns that they named in it.

    Messages call each row a `noun`: "node", "user" or "item". `earlier` holds the nodes of
    another file, if this one must number them alike.
    """

    table: Table | None
    id: str | None
    sensitive: Sequence[str]
    noun: str = "node"
    earlier: Nodes | None = None
    min_match_share: float = MIN_MATCH_SHARE

    @classmethod
    def read(
        cls,
        nodes: TableLike | None,
        id: str | None,
        sensitive: Sequence[str],
        options: Mapping[str, Any] | None,
        noun: str = "node",
    ) -> Self:
        """Read the table, with its ids and groups as typed. The `options` are `read_table`'s."""
        if nodes is None:
            return cls(None, id, sensitive, noun)
        text_columns: list[str | int] = [*sensitive, 0 if id is None else id]
        table = read_table(nodes, text_columns=text_columns, **options or {}).escaped()
        return cls(table, id, sensitive, noun)

    @classmethod
    def continuing(cls, earlier: Nodes, noun: str, may_be_strangers: bool) -> Self:
        """Return the table that `earlier` nodes were joined to, for one more file of pairs."""
        share = 0 if may_be_strangers or earlier.table is None else MIN_MATCH_SHARE
        return cls(earlier.table, earlier.id_column, (), noun, earlier, share)

    @property
    def id_option(self) -> str:
        """The option that names this table's id column."""
        return "item_id" if self.noun == "item" else "id"

    def has_any_id(self, texts: Sequence[str]) -> bool:
        """Say whether one of `texts` is in a column of distinct texts, which may be the ids."""
        return self.table is not None and any(
            column.dtype == pl.String and column.is_in(texts).any() and column.is_unique().all()
            for column in self.table.cells
        )

    def share_known(self, ids: pl.Series) -> float:
        """Return the largest share of `ids` that a column holds. Without a table, that is 1."""
        table = self.table
        if table is None or ids.is_empty():
            return 1
        names = table.frame.columns if self.id is None else [table.column(self.id)]
        return max(int(ids.is_in(table.text(name).implode()).sum()) for name in names) / len(ids)

    def join_by_id(self, graph_ids: pl.Series, notes: list[str]) -> Nodes:
        """Return the table's nodes, and after them the distinct `graph_ids` that it lacks.

        The `graph_ids` are text, or integers, which stand for their text.
        """
        if self.earlier is not None:
            return self._extend(self.earlier, as_text(graph_ids), notes)
        table = self.table
        if table is None:
            return Nodes(as_text(graph_ids))
        lacking: list[str] = []
        column = self._expected_id_column(table)
        if column is not None and _holds_all_numbers(table.text(column), graph_ids):
            nodes = Nodes(table.text(column), table, column)
        else:
            texts = as_text(graph_ids)
            column = self._find_id_column(texts, table)
            nodes = self._extend(Nodes(table.text(column), table, column), texts, lacking)
        notes += [f"Joined the {self.noun} table by its column {column!r}.", *lacking]
        check_id_is_not_sensitive(column, map(table.column, self.sensitive))
        return nodes

    def _extend(self, known: Nodes, graph_ids: pl.Series, notes: list[str]) -> Nodes:
        """Return the `known` nodes, and after them the distinct `graph_ids` that they lack."""
        noun = self.noun
        # No table says which spelling is right, and a file that has both means two ids.
        are_exact = known.table is None and any(map(differ_by_spelling, (known.ids, graph_ids)))
        rows = join_ids(
            graph_ids,
            known.ids,
            ids_in="pairs",
            known_in="first file of pairs" if known.table is None else f"{noun} table",
            min_matches=self.min_match_share * min(len(graph_ids), len(known.ids)),
            id_option=self.id_option,
            check_spelling=not are_exact,
        )
        unlisted = graph_ids.filter(rows.is_null()).alias(known.ids.name)
        if unlisted.is_empty():
            return known
        ids = pl.concat([known.ids, unlisted])
        if known.table is None:
            return Nodes(ids)
        notes.append(f"The {noun} table lacks {counted(len(unlisted), noun)}: group unknown.")
        table = _with_empty_rows(known.table, len(unlisted))
        return Nodes(ids, table, known.id_column, known.n_unlisted + len(unlisted))

    def _expected_id_column(self, table: Table) -> str | None:
        """Return the column that the user named, or else one that is named like an id."""
        if self.id is not None:
            return table.column(self.id)
        return table.named_like(_ITEM_ID_NAMES if self.noun == "item" else ID_NAMES)

    def _find_id_column(self, graph_ids: pl.Series, table: Table) -> str:
        """Return the column that was named, or is named like an id and fits, or fits best."""
        if self.id is not None:
            return table.column(self.id)

        def count_matches(column: str) -> int:
            return int(graph_ids.is_in(table.text(column).implode()).sum())

        usual = self._expected_id_column(table)
        if usual is not None and 2 * count_matches(usual) >= min(len(graph_ids), len(table.frame)):
            return usual

        head = table.cells.head(_SAMPLE_ROWS).drop(map(table.column, self.sensitive))
        varied = [column.name for column in head if 2 * column.n_unique() > len(head)]
        n_matches = {column: count_matches(column) for column in varied or table.frame.columns[:1]}
        most = max(n_matches.values())
        best, *tied = (column for column, count in n_matches.items() if count == most)
        tied = [column for column in tied if not table.text(column).equals(table.text(best))]
        if tied and most:
            choices = f"The ids could be in any of {listed([best, *tied])}. "
            raise InputError(choices, "Name one with ", Option(self.id_option), ".")
        return best

    def join_by_position(self, n_nodes: int, notes: list[str]) -> Nodes:
        """Return the nodes of a matrix without ids, whose rows pair in order with the table's."""
        table = self.table
        if table is not None:
            if len(table.frame) != n_nodes:
                raise InputError(
                    f"The matrix has {n_nodes:,} rows and no ids, but the node table "
                    f"{len(table.frame):,} rows. It needs one for each, in the same order."
                )
            notes.append("The matrix has no ids, so its rows pair in order with the node table's.")
            usual_column = table.named_like(ID_NAMES) or table.row_labels
            column = table.column(self.id) if self.id else usual_column
            if column is not None:
                check_id_is_not_sensitive(column, map(table.column, self.sensitive))
                check_ids(table.text(column), "node table")
                return Nodes(table.text(column), table, column)
        notes.append("Nodes are numbered from 0.")
        return Nodes(pl.int_range(n_nodes, eager=True).cast(pl.String), table)


def _holds_all_numbers(texts: pl.Series, ids: pl.Series) -> bool:
    """Say whether the `texts` spell distinct integers, among which are all `ids`.

    Nothing is then left to check, and integers are compared several times as fast as texts.
    """
    if not ids.dtype.is_integer():
        return False
    numbers = texts.cast(ids.dtype, strict=False)
    return (
        not numbers.has_nulls()
        and as_text(numbers).equals(texts)
        and numbers.n_unique() == len(numbers)
        and ids.is_in(numbers.implode()).all()
    )


def _with_empty_rows(table: Table, n_rows: int) -> Table:
    """Return the table with `n_rows` rows of nulls at its end."""
    frame = pl.concat([table.frame, table.frame.clear(n_rows)])
    cells = pl.concat([table.cells, table.cells.clear(n_rows)])
    return replace(table, frame=frame, cells=cells)
