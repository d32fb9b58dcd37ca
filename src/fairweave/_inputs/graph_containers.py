"""The edges and node labels in each library's type of graph. None of them is imported."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from fairweave._compute.memory import available_memory
from fairweave._inputs.node_kinds import DISTINCT_IDS, are_two_kinds, two_kinds_error
from fairweave.errors import InputError

_MAX_NODES = 2**31 - 1
_ALWAYS_FITS = 100_000  # Nodes, so few that free memory is not looked up.
_BYTES_PER_NODE = 200  # Less than any method needs for a node's id, group and results.
_IGRAPH_NAMES = ("name", "_nx_name")  # The second is from igraph's Graph.from_networkx.
_PYG_WEIGHTS = ("edge_weight", "weight", "edge_attr")  # The second is from PyG's from_networkx.


class Edges(NamedTuple):
    """The edges as the user listed them, with repeats and self-loops."""

    ends: np.ndarray  # (m, 2), int64
    weights: np.ndarray
    n_nodes: int


def edges_in(graph: Any, n_nodes: int | None = None) -> Edges:
    """Return the edges in any container. `n_nodes` counts where an edge array cannot show it."""
    if is_networkx(graph):
        return _from_networkx(graph)
    if _is_igraph(graph):
        return _from_igraph(graph)
    if nw.dependencies.is_into_dataframe(graph):
        return _from_array(_frame_values(graph), n_nodes)
    if hasattr(graph, "edge_types") or hasattr(graph, "x_t"):
        raise InputError(
            "This graph numbers each kind of node from 0. Number all nodes in one sequence, "
            "as HeteroData.to_homogeneous() does."
        )
    if hasattr(graph, "edge_index"):
        return _from_pyg(graph)
    if hasattr(graph, "detach"):
        return _from_tensor(graph.detach().cpu(), n_nodes)
    if sparse.issparse(graph):
        return _from_sparse(graph)
    return _from_array(np.asarray(graph), n_nodes)


def node_labels(graph: Any) -> list[Any] | None:
    """Return each node's label, in the order of the nodes' numbers, if the container has any."""
    if is_networkx(graph):
        numbers = list(range(len(graph)))
        return numbers if set(graph) == set(numbers) else list(graph)
    if _is_igraph(graph):
        names = [name for name in _IGRAPH_NAMES if name in graph.vs.attributes()]
        return graph.vs[names[0]] if names else None
    if nw.dependencies.is_into_dataframe(graph):
        return _frame_labels(graph)
    return None


def has_attributes(graph: Any) -> bool:
    """Say whether the container keeps named values on its nodes and edges."""
    return is_networkx(graph) or _is_igraph(graph)


def node_attribute(graph: Any, name: str) -> list[Any]:
    """Return each node's value, or None, in the order of the nodes' numbers."""
    if is_networkx(graph):
        return [graph.nodes[node].get(name) for node in node_labels(graph) or ()]
    return graph.vs[name] if name in graph.vs.attributes() else [None] * graph.vcount()


def edge_attribute(graph: Any, name: str) -> list[Any]:
    """Return each edge's value, or None, in the order of `edges_in`."""
    if is_networkx(graph):
        return [value for *_, value in graph.edges(data=name)]
    return graph.es[name] if name in graph.es.attributes() else [None] * graph.ecount()


def check_node_count(n_nodes: int, bytes_per_node: int = _BYTES_PER_NODE) -> None:
    """Refuse a number of nodes that cannot fit in memory, before anything is allocated."""
    if n_nodes <= _ALWAYS_FITS:
        return
    most = min(_MAX_NODES, available_memory() // bytes_per_node)
    if n_nodes > most:
        raise InputError(
            f"A graph of {n_nodes:,} nodes is past the limit of {most:,} for this machine's "
            "memory. Number the nodes from 0 without gaps, or use a part of the graph."
        )


def is_networkx(graph: Any) -> bool:
    """Say whether `graph` is one of NetworkX's four types."""
    return hasattr(graph, "adj") and hasattr(graph, "is_multigraph")


def check_sides_apart(sides: Sequence[Any], ends: np.ndarray) -> None:
    """Refuse a bipartite graph in which an id was added to both `sides`.

    NetworkX keeps one node for that id, on the later side, so some edge lies within a side.
    """
    if None not in sides and any(sides[u] == sides[v] for u, v in ends.tolist()):
        raise InputError(
            "The graph is marked as bipartite, but has edges within a side, as when a user and an "
            f"item share an id. {DISTINCT_IDS}, or remove the node attribute 'bipartite'."
        )


def _is_igraph(graph: Any) -> bool:
    return hasattr(graph, "get_edgelist")


def _from_networkx(graph: Any) -> Edges:
    number = {node: at for at, node in enumerate(node_labels(graph) or ())}
    ends = np.fromiter((number[end] for edge in graph.edges() for end in edge), np.int64)
    return _with_attributes(graph, ends.reshape(-1, 2), len(number))


def _from_igraph(graph: Any) -> Edges:
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return _with_attributes(graph, ends, graph.vcount())


def _with_attributes(graph: Any, ends: np.ndarray, n_nodes: int) -> Edges:
    check_sides_apart(node_attribute(graph, "bipartite"), ends)
    return Edges(ends, _as_weights(edge_attribute(graph, "weight")), n_nodes)


def _as_weights(values: Sequence[Any]) -> np.ndarray:
    """Return the values of the edge attribute "weight" as floats, with 1 where there is none."""
    try:
        return np.fromiter((1 if value is None else value for value in values), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The edge attribute 'weight' must hold numbers.") from error


def _from_pyg(data: Any) -> Edges:
    if data.edge_index is None:
        raise InputError("The graph has no edge_index. Pass its sparse matrix instead.")
    edges = _from_pairs(data.edge_index.cpu().numpy().T, data.num_nodes)
    for name in _PYG_WEIGHTS:
        weights = getattr(data, name, None)
        if weights is None:
            continue
        weights = weights.flatten() if name == "edge_weight" else weights
        if weights.shape == edges.weights.shape:
            return edges._replace(weights=weights.detach().cpu().double().numpy())
        if name == "edge_weight":
            raise InputError(f"edge_weight needs one number for each of {len(edges.ends):,} edges.")
    return edges


def _from_tensor(tensor: Any, n_nodes: int | None) -> Edges:
    if tensor.is_floating_point():
        tensor = tensor.double()  # NumPy lacks some of torch's floats.
    if str(tensor.layout) == "torch.strided":
        return _from_array(tensor.numpy(), n_nodes, is_edge_index=True)
    entries = tensor.to_sparse_coo().coalesce()
    coordinates = tuple(entries.indices().numpy())
    return _from_sparse(sparse.coo_array((entries.values().numpy(), coordinates), entries.shape))


def _from_sparse(matrix: Any) -> Edges:
    """Return an edge for each entry. As everywhere in SciPy, an entry stored twice is a sum."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise _shape_error(matrix.shape)
    check_node_count(matrix.shape[0])
    entries = sparse.coo_array(matrix)
    if not getattr(matrix, "has_canonical_format", True):
        summed = entries.tocsr()
        if summed.nnz < entries.nnz:  # Else the order stays, as times may be listed in it.
            entries = summed.tocoo()
    ends = np.column_stack(entries.coords).astype(np.int64)
    return Edges(ends, entries.data.astype(np.float64, copy=False), matrix.shape[0])


def _from_array(array: np.ndarray, n_nodes: int | None, is_edge_index: bool = False) -> Edges:
    """Read a matrix or pairs. Two edges are in the columns if `is_edge_index`, else in the rows."""
    if array.ndim != 2:
        raise _shape_error(array.shape)
    n_rows, n_columns = array.shape
    if n_rows == n_columns and (n_rows != 2 or _is_two_nodes(array, n_nodes)):
        try:
            weights = array if array.dtype.kind in "biu" else np.asarray(array, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError("An adjacency matrix must hold numbers.") from error
        return _from_sparse(sparse.coo_array(weights))
    if 2 not in array.shape:
        raise _shape_error(array.shape)
    by_column = n_rows == 2 and (is_edge_index or n_columns != 2)
    return _from_pairs(array.T if by_column else array, n_nodes)


def _from_pairs(ends: np.ndarray, n_nodes: int | None) -> Edges:
    if ends.size and (ends.dtype.kind not in "iu" or ends.min() < 0):
        raise InputError(
            "An edge array must hold node numbers from 0. fairweave.io.read_graph takes any ids."
        )
    n_nodes = max(int(ends.max()) + 1 if ends.size else 0, n_nodes or 0)
    check_node_count(n_nodes)
    return Edges(ends.astype(np.int64), np.ones(len(ends)), n_nodes)


def _is_two_nodes(array: np.ndarray, n_nodes: int | None) -> bool:
    """Tell a 2 x 2 matrix from two edges."""
    return n_nodes == 2 or array.dtype.kind not in "iu" or (n_nodes is None and array.max() < 2)


def _shape_error(shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"A graph is a square matrix or (m, 2) edges, not of shape {shape}. "
        "fairweave.io.read_graph takes a table of edges with more columns."
    )


def _frame_labels(frame: Any) -> list[Any] | None:
    """Return the labels of a square frame: along the side, or else along the top."""
    n_rows, n_columns = frame.shape
    if n_rows != n_columns:
        return None
    numbers = list(range(n_rows))
    top = list(frame.columns)
    side = list(getattr(frame, "index", numbers))
    # A CSV file gives numbers along the side and text along the top.
    is_same = len(set(map(str, side))) == n_rows and set(map(str, side)) == set(map(str, top))
    if is_same:
        return side
    if n_rows == 2:  # Two edges.
        return None
    if top in (numbers, [f"column_{number}" for number in numbers]):
        return None if side == numbers else side
    if side == numbers:
        return top
    raise InputError(
        "An adjacency frame needs the same labels along the top and down the side, each once. "
        "To pair rows and columns by position, pass frame.to_numpy()."
    )


def _frame_values(frame: Any) -> np.ndarray:
    """Return a frame of edges as it is, and an adjacency frame with its columns in row order."""
    values = nw.from_native(frame, eager_only=True).to_numpy()
    labels = _frame_labels(frame)
    top = list(map(str, frame.columns))
    override = "pass frame.to_numpy()"
    if labels is None:
        is_pairs = len(top) == 2 and values.dtype.kind in "iu"
        if is_pairs and are_two_kinds(*top) and (shared := np.intersect1d(*values.T)).size:
            raise two_kinds_error(top[0], top[1], len(shared), override)
        return values
    if hasattr(frame, "index"):
        side_name = str(frame.index.name)
        top_name = str(frame.columns.name)
        if are_two_kinds(side_name, top_name):
            raise two_kinds_error(side_name, top_name, len(labels), override)
    position = {label: at for at, label in enumerate(top)}
    if position.keys() != set(map(str, labels)):
        return values
    return values[:, [position[str(label)] for label in labels]].astype(np.float64)
