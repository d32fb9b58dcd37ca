"""Adjacency matrices with their ids, and the square tables that hold one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.adjacency import Edges, list_edges
from fairweave.errors import InputError
from fairweave.io.networks._cells import numbers_in
from fairweave.io.networks._edge_list import ListedEdges
from fairweave.io.networks._nodes import NodeTable
from fairweave.io.tables import Table


class Matrix(NamedTuple):
    """A square sparse matrix, with the ids and the node table that its file holds, if any."""

    entries: Any
    ids: pl.Series | None = None
    table: Table | None = None


def edges_of_matrix(matrix: Matrix, node_table: NodeTable, notes: list[str]) -> ListedEdges:
    """Return an edge for each entry. The user's node table comes before the file's own."""
    if node_table.table is None:
        node_table = replace(node_table, table=matrix.table)
    edges = list_edges(matrix.entries)
    pairs, weights, n_rows = edges
    notes.append(f"Read a matrix of {n_rows:,} by {n_rows:,} weights.")
    if matrix.ids is None:
        return ListedEdges(edges, node_table.join_by_position(n_rows, notes))
    if not len(matrix.ids) == matrix.ids.n_unique() == n_rows:
        raise InputError(f"Each of the matrix's {n_rows:,} rows needs an id, and no two the same.")
    nodes = node_table.join_by_id(matrix.ids, notes)
    return ListedEdges(Edges(nodes.numbers(matrix.ids)[pairs], weights, len(nodes.ids)), nodes)


def is_square(table: Table) -> bool:
    """Say whether a table has a matrix's shape. Up to three columns are an edge list."""
    n_rows, n_columns = table.frame.shape
    return n_columns > 3 and n_columns in (n_rows, n_rows + 1)


def matrix_in_table(table: Table, index: Any = None) -> Matrix | None:
    """Return the matrix in a table that `is_square`, or None if its labels show that it is none.

    Ids must be the same along the top and down the side. The side is the first column, or else
    the `index` of the pandas frame that the table was read from.
    """
    frame = table.frame
    names = pl.Series(frame.columns)
    first_column = table.text(names[0])
    if index is not None and list(map(str, index)) == frame.columns:
        return Matrix(_entries(frame), names)
    if table.has_header:
        has_ids = names[1:].equals(first_column)
        return Matrix(_entries(frame[:, 1:]), first_column) if has_ids else None
    if frame.width != frame.height:
        return None
    # Ids that are numbers do not look like a header, and so were read as the first row.
    if first_column[0] is None and table.cells.row(0)[1:] == tuple(first_column[1:]):
        return Matrix(_entries(frame[1:, 1:]), first_column[1:])
    return Matrix(_entries(frame))


def _entries(frame: pl.DataFrame) -> sparse.coo_array:
    table = Table.of(frame)
    columns = [numbers_in(table, name, "a matrix's numbers") for name in frame.columns]
    return sparse.coo_array(np.column_stack(columns))
