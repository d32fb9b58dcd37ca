"""Adjacency matrices with their ids, and the square tables that hold one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.adjacency import list_edges
from fairweave._inputs.graph_containers import Edges
from fairweave.errors import InputError
from fairweave.io.networks._cells import YES_NO_AS_DIGITS, numbers_in
from fairweave.io.networks._edge_list import ListedEdges
from fairweave.io.networks._nodes import NodeTable
from fairweave.io.tables import Table


class Matrix(NamedTuple):
    """A square sparse matrix, with the ids and the node table that its file holds, if any."""

    entries: Any
    ids: pl.Series | None = None
    table: Table | None = None
    shows_row_numbers: bool = False  # As text, which a node table may have taken its ids from.


def edges_of_matrix(matrix: Matrix, node_table: NodeTable, notes: list[str]) -> ListedEdges:
    """Return an edge for each entry. The user's node table comes before the file's own."""
    if node_table.table is None:
        node_table = replace(node_table, table=matrix.table)
    edges = list_edges(matrix.entries)
    pairs, weights, n_rows = edges
    notes.append(f"Read a matrix of {n_rows:,} by {n_rows:,} weights.")
    if matrix.ids is None:
        nodes = node_table.join_by_position(n_rows, notes)
        if matrix.shows_row_numbers:
            _check_not_shuffled(nodes.ids)
        return ListedEdges(edges, nodes)
    if not len(matrix.ids) == matrix.ids.n_unique() == n_rows:
        raise InputError(f"Each of the matrix's {n_rows:,} rows needs an id, and no two the same.")
    nodes = node_table.join_by_id(matrix.ids, notes)
    return ListedEdges(Edges(nodes.numbers(matrix.ids)[pairs], weights, len(nodes.ids)), nodes)


def _check_not_shuffled(ids: pl.Series) -> None:
    """Refuse ids that are the rows' numbers in another order, as they could mean either."""
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.has_nulls() or numbers.is_sorted():
        return
    if numbers.min() in (0, 1) and (numbers.sort().diff() == 1).all():
        raise InputError(
            "The node table's ids are the matrix's row numbers in another order. If they mean "
            "those rows, sort the table by them. If not, give it other ids."
        )


def is_square(table: Table) -> bool:
    """Say whether a table has a matrix's shape. Up to three columns are an edge list."""
    n_rows, n_columns = table.frame.shape
    return n_columns > 3 and abs(n_columns - n_rows) <= 1


def matrix_in_table(table: Table, index: Any = None) -> Matrix | None:
    """Return the matrix in a table that `is_square`, or None if its labels show that it is none.

    Ids along the top and down the side must be the same, in any order. The side is the first
    column, or else the `index` of the pandas frame that the table was read from.
    """
    frame = table.frame
    names = pl.Series(frame.columns)
    first_column = table.text(names[0])
    side = [] if index is None else list(map(str, index))
    if sorted(side) == sorted(names):
        return Matrix(_entries(frame[side]), pl.Series(side))
    if table.has_header and frame.width > frame.height:
        if names[1:].sort().equals(first_column.sort()):
            return Matrix(_entries(frame[first_column.to_list()]), first_column)
        if _looks_like_weights(frame[:, 1:]):
            raise InputError("A matrix needs the same ids along the top and down the side.")
        return None
    if table.has_header:
        if not _looks_like_weights(frame):
            return None
        if side and side != list(map(str, range(len(side)))):
            raise InputError("A matrix needs the same ids along the top and down the side.")
        is_unnamed = names.str.contains(r"^(?:column_|V|X)\d+$").all()  # As by polars and R.
        return Matrix(_entries(frame), None if is_unnamed else names)
    if frame.height == frame.width + 1:  # A header of numbers, as pandas writes without an index.
        top = pl.Series(table.cells.row(0))
        is_matrix = top.is_unique().all() and _looks_like_weights(frame[1:])
        return Matrix(_entries(frame[1:]), top) if is_matrix else None
    if frame.width != frame.height:
        return None
    # Ids that are numbers do not look like a header, and so were read as the first row.
    column_of_id = dict(zip(table.cells.row(0)[1:], names[1:], strict=True))
    ids = first_column[1:]
    has_ids = len(column_of_id) == len(ids) and set(column_of_id) == set(ids)
    if first_column[0] is None and has_ids:
        return Matrix(_entries(frame[1:].select(column_of_id[id] for id in ids)), ids)
    return Matrix(_entries(frame))


def _looks_like_weights(frame: pl.DataFrame) -> bool:
    """Tell a square of weights from a short edge list: it is sparse, symmetric or without loops."""
    texts = frame.cast(pl.String).select(pl.all().str.to_lowercase().replace(YES_NO_AS_DIGITS))
    weights = texts.cast(pl.Float64, strict=False).to_numpy()
    if frame.width != frame.height or np.isnan(weights).any():
        return False
    is_mostly_empty = 2 * int(np.count_nonzero(weights)) < weights.size
    return is_mostly_empty or not weights.diagonal().any() or np.array_equal(weights, weights.T)


def _entries(frame: pl.DataFrame) -> sparse.coo_array:
    table = Table.of(frame)
    columns = [numbers_in(table, name, "a matrix's numbers") for name in frame.columns]
    return sparse.coo_array(np.column_stack(columns))
