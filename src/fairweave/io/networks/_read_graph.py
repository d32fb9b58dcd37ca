"""One entrance for every kind of graph file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import distinct_edges, from_edges
from fairweave._inputs.graph_containers import Edges
from fairweave._inputs.wording import counted
from fairweave.errors import InputError
from fairweave.io.networks._attributed import AttributedGraph, edges_of_attributed
from fairweave.io.networks._edge_list import (
    EdgeColumns,
    ListedEdges,
    edges_in_columns,
    edges_of_list,
)
from fairweave.io.networks._graph_formats import read_graph_format
from fairweave.io.networks._matrix import Matrix, edges_of_matrix, is_square, matrix_in_table
from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._pair_table import read_pair_table, with_ends_as_text
from fairweave.io.tables import TableLike, remembering_pipes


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


@remembering_pipes()
def read_graph(
    edges: TableLike,
    nodes: TableLike | None = None,
    *,
    id: str | None = None,
    sensitive: Sequence[str] = (),
    source: str | None = None,
    target: str | None = None,
    weight: str | Literal[False] | None = None,
    time: str | None = None,
    same_nodes: bool = False,
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
) -> Network:
    """Read an edge list, an adjacency matrix or a graph file, and join a table of nodes to it.

    Parameters
    ----------
    edges : path-like or data frame
        An edge list or square matrix in any form that `read_table` takes, or a file of GML,
        GraphML, GEXF, Pajek, adjacency lists, Matrix Market, SciPy (.npz) or Matlab (.mat).
    nodes : path-like or data frame, optional
        A table with a row for each node. By default, the node attributes in the graph's file.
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
    same_nodes : bool, default=False
        Whether an id is the same node in both columns, although they are named for two kinds of
        node, like "user_id" and "item_id". If not, an id in both is an error.
    edge_options, node_options : mapping, optional
        Options of `read_table` for each file, such as ``{"header": False}``.

    Returns
    -------
    Network
        The adjacency matrix, its nodes, and a note on each decision.

    Raises
    ------
    InputError
        If a file is unreadable or ambiguous, node ids repeat, or the files' ids hardly match.

    Examples
    --------
    >>> import polars as pl
    >>> friends = pl.DataFrame({"source": ["ann", "bo"], "target": ["bo", "cy"]})
    >>> members = pl.DataFrame({"id": ["cy", "bo", "ann"], "sex": ["m", "m", "f"]})
    >>> network = read_graph(friends, members, sensitive=["sex"])
    >>> network.nodes.ids.to_list()
    ['cy', 'bo', 'ann']
    >>> network.adjacency.toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """
    notes: list[str] = []
    node_table = NodeTable.read(nodes, id, sensitive, node_options)
    named = EdgeColumns(source, target, weight, time, same_nodes)
    found = _read_edges(edges, named, node_table, edge_options, notes)

    pairs, weights, n_nodes = found.edges
    if weight is False:
        weights = np.sign(weights)
    adjacency = _merge_repeats(Edges(pairs, weights, n_nodes), notes)
    times = None
    if found.times is not None:
        earliest = distinct_edges(pairs, found.times, weights > 0, n_nodes)
        times = from_edges(pairs[earliest], found.times[earliest], n_nodes)
    return Network(adjacency, found.nodes, times, tuple(notes))


def _read_edges(
    file: TableLike,
    named: EdgeColumns,
    node_table: NodeTable,
    options: Mapping[str, Any] | None,
    notes: list[str],
) -> ListedEdges:
    """Read `file` as a graph format, or else as a square table, or else as an edge list."""
    encoding = (options or {}).get("encoding")
    parsed = read_graph_format(file, encoding, bool(named.source or named.target), notes)
    if isinstance(parsed, AttributedGraph):
        return edges_of_attributed(parsed, named, node_table, notes)
    if isinstance(parsed, Matrix):
        if named.names_any():
            raise InputError(
                "A matrix has no source, target, weight or time column. Leave them out."
            )
        return edges_of_matrix(parsed, node_table, notes)

    if parsed is not None:
        return _read_edges(parsed, named, node_table, None, notes)

    table = read_pair_table(file, named.source, named.target, node_table, options)
    notes += table.notes
    if not named.names_any() and (pairs := edges_in_columns(table)) is not None:
        notes.append("Read two rows of node numbers as an edge in each column, as in PyG.")
        return _read_edges(pairs, named, node_table, None, notes)
    if is_square(table) and not named.names_any():
        index = file.index if nw.dependencies.is_pandas_dataframe(file) else None
        matrix = matrix_in_table(with_ends_as_text(file, table, [], options), index)
        if matrix is not None:
            return edges_of_matrix(matrix, node_table, notes)
    return edges_of_list(file, table, named, node_table, options, notes)


def _merge_repeats(edges: Edges, notes: list[str]) -> sparse.csr_array:
    """Return the adjacency, with each edge's largest weight. Note what is left out or merged."""
    pairs, weights, n_nodes = edges
    is_edge = weights > 0
    kept = distinct_edges(pairs, -weights, is_edge, n_nodes)
    if not len(kept):
        raise InputError("There is no edge between two different nodes. Check the columns.")
    adjacency = from_edges(pairs[kept], weights[kept], n_nodes)

    if n_zeros := int((~is_edge).sum()):
        notes.append(f"Left out {counted(n_zeros, 'pair')} of weight 0.")
    if n_loops := int((is_edge & (pairs[:, 0] == pairs[:, 1])).sum()):
        notes.append(f"Left out {counted(n_loops, 'self-loop')}.")
    if n_repeats := len(pairs) - n_zeros - n_loops - len(kept):
        repeats = counted(n_repeats, "repeat")
        rule = ", keeping the largest weight" if np.ptp(weights[is_edge]) else ""
        notes.append(f"Edges are undirected: merged {repeats}, in either direction{rule}.")
    if n_isolated := int((np.diff(adjacency.indptr) == 0).sum()):
        notes.append(f"Kept {counted(n_isolated, 'node')} without an edge.")
    return adjacency
