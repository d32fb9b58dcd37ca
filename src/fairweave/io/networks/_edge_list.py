"""The edges in a table that has one on each row, with their weights and times."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from fairweave._inputs.graph_containers import Edges
from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError, Option
from fairweave.io.networks._adjacency_lists import check_no_further_targets, check_no_lists_in_cells
from fairweave.io.networks._cells import (
    YES_NO_AS_DIGITS,
    check_cells,
    check_no_empty_id,
    numbers_in,
)
from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._pair_table import check_one_kind, find_ends, with_ends_as_text
from fairweave.io.networks._times import time_ranks
from fairweave.io.tables import Table, TableLike

_COMMENT = r"^[#%]+\s"  # A comment that holds the separator, and so has several cells.
_SAVETXT_NUMBER = r"^\d\.\d{18}e\+(?:0\d|1[0-4])$"  # Small enough to be exact.
_NO = ["0", "0.0", "-1"]
_YES = ["1", "1.0", "+1"]

# Words in the names of a source and a target column that only make sense with a direction.
_ONE_WAY_NAMES = (
    ("follower", "followee"),
    ("follower", "followed"),
    ("follower", "following"),
    ("citing", "cited"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("caller", "callee"),
    ("truster", "trustee"),
    ("trustor", "trustee"),
)


class EdgeColumns(NamedTuple):
    """The columns that the user named, as `read_graph` takes them."""

    source: str | None
    target: str | None
    weight: str | Literal[False] | None
    time: str | None
    same_nodes: bool
    directed: bool = False

    def names_any(self) -> bool:
        """Say whether a column was named."""
        return any((self.source, self.target, self.weight, self.time))

    def find_values(self, table: Table) -> tuple[str | None, str | None]:
        """Return the columns of weights and of times, where there are any."""
        weight = table.column(self.weight) if self.weight else None
        if self.weight is None:
            weight = table.named_like(["weight", "weights"])
        return weight, table.column(self.time) if self.time else None


class ListedEdges(NamedTuple):
    """Edges as a file lists them, with any repeats and self-loops, and their nodes."""

    edges: Edges
    nodes: Nodes
    times: np.ndarray | None = None  # For each edge, the rank of its time, from 1.
    directed: bool | None = None  # What the file's format or its columns' names say, if anything.


def edges_of_list(
    file: TableLike,
    table: Table,
    named: EdgeColumns,
    node_table: NodeTable,
    options: Mapping[str, Any] | None,
    notes: list[str],
) -> ListedEdges:
    """Return an edge for each row of `table`, which was read from `file` with these `options`."""
    weight, time = named.find_values(table)
    ends = find_ends(table, named.source, named.target, [weight, time], notes)
    if named.directed:
        if not (named.source or named.target) and _are_one_way_names(*ends[::-1]):
            ends.reverse()
        notes.append(f"Each edge runs from {ends[0]!r} to {ends[1]!r}.")
    table = _drop_comments(with_ends_as_text(file, table, ends, options), ends[0], notes)

    if unused := [name for name in table.frame.columns if name not in (*ends, weight, time)]:
        if table.has_header and named.target is None:
            check_no_further_targets(ends[1], unused)
        if named.weight is None:
            for column in unused:
                _check_not_yes_no(table, column)
        notes.append(f"Not used, as weights or otherwise: {listed(unused)}.")
    weights = np.ones(len(table.frame)) if weight is None else read_weights(table, weight, notes)
    times = None if time is None else time_ranks(table, time)

    for end in ends:
        check_no_empty_id(table, end)
    end_ids = [table.text(end).alias("id") for end in ends]
    if not named.same_nodes:
        check_one_kind(ends, end_ids)
    ids = _whole_if_from_savetxt(pl.concat(end_ids), node_table)
    distinct_ids = ids.unique(maintain_order=True)
    if named.target is None:
        check_no_lists_in_cells(distinct_ids)
    nodes = node_table.join_by_id(distinct_ids, notes)
    pairs = np.column_stack(np.split(nodes.numbers(ids), 2))
    is_one_way = _are_one_way_names(*ends) or _are_one_way_names(*ends[::-1])
    return ListedEdges(Edges(pairs, weights, len(nodes.ids)), nodes, times, is_one_way or None)


def _are_one_way_names(source: str, target: str) -> bool:
    """Say whether two columns are named like "follower_id" and "followee_id", in this order."""
    return any(
        first in source.lower() and second in target.lower() for first, second in _ONE_WAY_NAMES
    )


def edges_in_columns(table: Table) -> pl.DataFrame | None:
    """Return an edge list if the table is two long rows of whole numbers, like an edge_index."""
    if table.frame.height != 2 or table.frame.width <= 3:
        return None
    cells = table.cells.drop(table.row_labels or [])
    if table.has_header and not all(name.split("_")[-1].isdigit() for name in cells.columns):
        return None
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    if not ((numbers == numbers.round()) & (numbers >= 0) & (numbers < 2**53)).all():
        return None
    return pl.DataFrame(numbers.astype(np.int64), ["source", "target"], orient="col")


def _whole_if_from_savetxt(ids: pl.Series, node_table: NodeTable) -> pl.Series:
    """Return ids such as ``numpy.savetxt``'s 7.000000000000000000e+00 as 7."""
    is_savetxt = all(part.str.contains(_SAVETXT_NUMBER).all() for part in (ids.head(1), ids))
    if not is_savetxt or node_table.has_any_id(ids.head(1).to_list()):
        return ids
    numbers = ids.cast(pl.Float64)
    return numbers.cast(pl.Int64).cast(pl.String) if (numbers % 1 == 0).all() else ids


def _drop_comments(table: Table, source: str, notes: list[str]) -> Table:
    is_comment = table.text(source).str.contains(_COMMENT).fill_null(False)
    if not is_comment.any():
        return table
    notes.append(f"Skipped {counted(int(is_comment.sum()), 'comment line')}.")
    return Table(table.frame.filter(~is_comment), table.cells.filter(~is_comment))


def _check_not_yes_no(table: Table, column: str) -> None:
    """Refuse to take every row for an edge when an unused column may say that some are not."""
    values = table.text(column).unique().drop_nulls().str.to_lowercase().replace(YES_NO_AS_DIGITS)
    is_no = values.is_in(_NO)
    is_yes = values.is_in(_YES)
    if (is_no | is_yes).all() and is_no.any() and is_yes.any() and column != table.row_labels:
        raise InputError(
            f"The column {column!r} may say which rows are edges. Name it with ",
            Option("weight"),
            " to keep only its 1s, or give ",
            Option("weight", "False"),
            " to keep every row.",
        )


def read_weights(table: Table, column: str, notes: list[str]) -> np.ndarray:
    """Return a column of numbers that are 0 or more."""
    weights = numbers_in(table, column, "weights")
    check_cells(table, column, weights >= 0, "weights of 0 or more")
    notes.append(f"The weights are in {column!r}.")
    return weights
