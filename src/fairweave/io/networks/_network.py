"""One entrance for every kind of graph file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.adjacency import Edges, distinct_edges, from_edges, list_edges
from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.networks._matrix import Matrix, as_matrix, is_square, read_matrix
from fairweave.io.networks._nodes import Nodes, join_by_id, join_by_position, read_nodes
from fairweave.io.networks._pairs import (
    ANSWERS,
    check_cells,
    find_ends,
    number_pairs,
    numbers_in,
    read_pairs,
    retyped,
)
from fairweave.io.tables._table import Table

COMMENT = r"^[#%]+\s"  # a comment that holds the separator, and so has several cells
NO, YES = ["0", "0.0", "-1"], ["1", "1.0", "+1"]


@dataclass(frozen=True, eq=False)
class Network:
    """An undirected graph as it was read.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Symmetric, without self-loops.
    nodes : Nodes
        The id and the table's row for each node.
    times : csr_array like `adjacency`, or None
        The order in which the edges first appeared, from 1, to pass to `split_edges` as `time`.
    notes : tuple of str
        One sentence for each decision about the edges and the join.
    """

    adjacency: sparse.csr_array
    nodes: Nodes
    times: sparse.csr_array | None
    notes: tuple[str, ...]


def read_graph(
    edges: Place,
    nodes: Place | None = None,
    *,
    id: str | None = None,
    sensitive: Sequence[str] = (),
    source: str | None = None,
    target: str | None = None,
    weight: str | Literal[False] | None = None,
    time: str | None = None,
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
) -> Network:
    """Read an edge list or an adjacency matrix, and join a table of nodes to it.

    Parameters
    ----------
    edges : path-like
        An edge list or square matrix in any form that `read_table` takes, or a .npz or .mat file.
    nodes : path-like, optional
        A table with a row for each node. Facebook100's .mat files bring their own.
    id : str, optional
        The node table's id column. By default, the one that holds the ids of the edges.
    sensitive : sequence of str
        The node table's group columns, which stay as typed.
    source, target : str, optional
        The columns of the edges' ends. By default those so named, or else the first two.
    weight : str or False, optional
        The column of weights, where 0 means no edge. By default only a column named "weight".
        With False, every row is an edge of weight 1.
    time : str, optional
        A column of numbers or dates.
    edge_options, node_options : mapping, optional
        Options of `read_table` for each file, such as ``{"header": False}``.

    Raises
    ------
    InputError
        If a file is unreadable or ambiguous, node ids repeat, or the files' ids hardly match.
    """
    table, times = read_nodes(nodes, id, sensitive, node_options), None
    notes: list[str] = []
    names_columns = any([source, target, weight, time])
    matrix = read_matrix(Path(edges))
    if matrix is None:
        rows = read_pairs(edges, [source, target], table, edge_options)
        notes += rows.notes
        if is_square(rows) and not names_columns:
            matrix = as_matrix(retyped(edges, rows, [], edge_options))
    elif names_columns:
        raise InputError("A matrix has no source, target, weight or time column. Leave them out.")

    if matrix is not None:
        listing, found = _from_matrix(matrix, table or matrix.table, id, sensitive, notes)
        if weight is False:
            listing = listing._replace(weights=np.sign(listing.weights))
    else:
        weights_in, times_in = (rows.column(name) if name else None for name in (weight, time))
        if weight is None:
            weights_in = rows.named_like(["weight", "weights"])
        ends = find_ends(rows, [source, target], [weights_in, times_in], notes)
        rows = _drop_comments(retyped(edges, rows, ends, edge_options), ends[0], notes)
        if others := [c for c in rows.frame.columns if c not in (*ends, weights_in, times_in)]:
            for column in others if weight is None else ():
                _check_not_label(rows, column)
            notes.append(f"Not used, as weights or otherwise: {listed(others)}.")
        weights, times = _weights(rows, weights_in, notes), _times(rows, times_in)
        pairs, found = number_pairs(rows, ends, table, id, sensitive, notes)
        listing = Edges(pairs, weights, len(found.ids))
    adjacency, first_times = _merge(listing, times, notes)
    return Network(adjacency, found, first_times, tuple(notes))


def _from_matrix(
    matrix: Matrix, table: Table | None, id: str | None, sensitive: Sequence[str], notes: list[str]
) -> tuple[Edges, Nodes]:
    ends, weights, n_nodes = listing = list_edges(matrix.entries)
    notes.append(f"Read a matrix of {n_nodes:,} by {n_nodes:,} weights.")
    if matrix.ids is None:
        return listing, join_by_position(n_nodes, table, id, sensitive, notes)
    if not len(matrix.ids) == matrix.ids.n_unique() == n_nodes:
        raise InputError(f"Each of the matrix's {n_nodes:,} rows needs an id, and no two the same.")
    found = join_by_id(matrix.ids, table, id, sensitive, notes)
    return Edges(found.numbers(matrix.ids)[ends], weights, len(found.ids)), found


def _drop_comments(rows: Table, source: str, notes: list[str]) -> Table:
    is_kept = ~rows.text(source).str.contains(COMMENT).fill_null(False)
    if is_kept.all():
        return rows
    notes.append(f"Skipped {counted(int((~is_kept).sum()), 'comment line')}.")
    return Table(rows.frame.filter(is_kept), rows.cells.filter(is_kept))


def _check_not_label(rows: Table, column: str) -> None:
    """Refuse to take rows for edges when a column may say that they are not."""
    values = rows.text(column).unique().drop_nulls().str.to_lowercase().replace(ANSWERS)
    is_flag = values.is_in(NO + YES).all() and values.is_in(NO).any() and values.is_in(YES).any()
    if is_flag and column != rows.row_labels:
        raise InputError(
            f"The column {column!r} may say which rows are edges. Name it as the weight to keep "
            "only its 1s, or give the weight as none to keep every row."
        )


def _weights(rows: Table, column: str | None, notes: list[str]) -> np.ndarray:
    if column is None:
        return np.ones(len(rows.frame))
    weights = numbers_in(rows, column, "weights")
    check_cells(rows, column, weights >= 0, "weights of 0 or more")
    notes.append(f"The weights are in {column!r}.")
    return weights


def _times(rows: Table, column: str | None) -> np.ndarray | None:
    if column is None:
        return None
    times = rows.frame[column]
    role = "numbers, or dates that can be read in one way only, such as 2024-01-31"
    if times.dtype == pl.String:
        times = pl.Series(numbers_in(rows, column, role))
    check_cells(rows, column, times.is_not_null().to_numpy(), role)
    return times.rank("dense").to_numpy().astype(np.float64)


def _merge(
    listing: Edges, times: np.ndarray | None, notes: list[str]
) -> tuple[sparse.csr_array, sparse.csr_array | None]:
    """Return the adjacency and the edges' first times, and note each listing that is dropped."""
    ends, weights, n_nodes = listing
    counts = weights > 0
    kept = distinct_edges(ends, -weights, counts, n_nodes)
    if not len(kept):
        raise InputError("There is no edge between two different nodes. Check the columns.")
    adjacency = from_edges(ends[kept], weights[kept], n_nodes)
    n_loops = int((counts & (ends[:, 0] == ends[:, 1])).sum())
    merged = "Edges are undirected: merged {}, in either direction"
    for number, noun, note in (
        ((~counts).sum(), "pair", "Left out {} of weight 0."),
        (n_loops, "self-loop", "Left out {}."),
        (
            counts.sum() - n_loops - len(kept),
            "repeat",
            merged + (", keeping the largest weight." if np.ptp(weights[counts]) else "."),
        ),
        ((np.diff(adjacency.indptr) == 0).sum(), "node", "Kept {} without an edge."),
    ):
        if number:
            notes.append(note.format(counted(int(number), noun)))
    if times is None:
        return adjacency, None
    first = distinct_edges(ends, times, counts, n_nodes)
    return adjacency, from_edges(ends[first], times[first], n_nodes)
