"""One entrance for every kind of graph file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.adjacency import distinct_edges, from_edges, pair_keys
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

# An undirected list has its edges one way or both ways. A share between these is a real mixture.
_MIXED_SHARES = (0.01, 0.99)
_SAMPLED_EDGES = 100_000  # About so many are enough to measure that share.


@dataclass(frozen=True, eq=False)
class Network:
    """A graph as it was read.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Without self-loops. Symmetric, unless `directed`.
    nodes : Nodes
        The id and the table's row for each node.
    times : csr_array like `adjacency`, or None
        The order in which the edges first appeared, from 1, to pass to `split_edges` as `time`.
    notes : tuple of str
        One sentence for each decision about the edges and the join.
    directed : bool
        Whether an edge runs one way, from its row to its column.
    """

    adjacency: sparse.csr_array
    nodes: Nodes
    times: sparse.csr_array | None
    notes: tuple[str, ...]
    directed: bool = False

    @property
    def n_edges(self) -> int:
        """The number of distinct edges."""
        return self.adjacency.nnz if self.directed else self.adjacency.nnz // 2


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
    directed: bool | None = None,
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
    directed : bool, optional
        Whether each edge runs one way: from source to target, or from row to column. By default
        edges are undirected, and a note says so if the file looks directed.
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
    named = EdgeColumns(source, target, weight, time, same_nodes, bool(directed))
    found = _read_edges(edges, named, node_table, edge_options, notes)

    pairs, weights, n_nodes = found.edges
    if weight is False:
        weights = np.sign(weights)
    is_one_way = named.directed and found.directed is not False
    adjacency = _merge_repeats(Edges(pairs, weights, n_nodes), is_one_way, notes)
    if named.directed and not is_one_way:
        notes.append("The file says that its edges are undirected, so each runs both ways.")
    if directed is None and (sign := _sign_of_direction(found)):
        notes.append(
            f"The edges were read as undirected, but {sign}. To predict who follows whom, "
            "give --directed (in Python, directed=True)."
        )
    times = None
    if found.times is not None:
        earliest = distinct_edges(pairs, found.times, weights > 0, n_nodes, is_one_way)
        times = from_edges(pairs[earliest], found.times[earliest], n_nodes, is_one_way)
    return Network(adjacency, found.nodes, times, tuple(notes), named.directed)


def _sign_of_direction(found: ListedEdges) -> str | None:
    """Return why the edges look directed, as a part of a sentence, or None if they do not."""
    if found.directed is False:
        return None
    pairs, weights, n_nodes = found.edges
    # Both listings of a pair have one sum, so the sample has both or neither.
    sample = np.flatnonzero((pairs[:, 0] + pairs[:, 1]) % (len(pairs) // _SAMPLED_EDGES + 1) == 0)
    pairs = pairs[sample[weights[sample] > 0]]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    n_one_way = pl.Series(pair_keys(pairs, n_nodes, directed=True)).n_unique()
    n_pairs = pl.Series(pair_keys(pairs, n_nodes)).n_unique()
    mutual_share = (n_one_way - n_pairs) / max(n_pairs, 1)
    fewest, most = _MIXED_SHARES
    if fewest < mutual_share < most:
        return f"{mutual_share:.0%} of the linked pairs are listed both ways and the rest one way"
    if found.directed and mutual_share < most:
        return "the file gives them a direction"
    return None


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


def _merge_repeats(edges: Edges, directed: bool, notes: list[str]) -> sparse.csr_array:
    """Return the adjacency, with each edge's largest weight. Note what is left out or merged."""
    pairs, weights, n_nodes = edges
    is_edge = weights > 0
    kept = distinct_edges(pairs, -weights, is_edge, n_nodes, directed)
    if not len(kept):
        raise InputError("There is no edge between two different nodes. Check the columns.")
    adjacency = from_edges(pairs[kept], weights[kept], n_nodes, directed)

    if n_zeros := int((~is_edge).sum()):
        notes.append(f"Left out {counted(n_zeros, 'pair')} of weight 0.")
    if n_loops := int((is_edge & (pairs[:, 0] == pairs[:, 1])).sum()):
        notes.append(f"Left out {counted(n_loops, 'self-loop')}.")
    if n_repeats := len(pairs) - n_zeros - n_loops - len(kept):
        repeats = counted(n_repeats, "repeat")
        rule = ", keeping the largest weight" if np.ptp(weights[is_edge]) else ""
        if directed:
            notes.append(f"Edges are directed: merged {repeats} in the same direction{rule}.")
        else:
            notes.append(f"Edges are undirected: merged {repeats}, in either direction{rule}.")
    has_edge = np.diff(adjacency.indptr) > 0
    if directed:
        has_edge[adjacency.indices] = True
    if n_isolated := int((~has_edge).sum()):
        notes.append(f"Kept {counted(n_isolated, 'node')} without an edge.")
    return adjacency
