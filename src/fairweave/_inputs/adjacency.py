"""One reading of a user's graph for every entrance."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._inputs.groups import Groups, encode_groups
from fairweave.errors import InputError

AMBIGUOUS_ORDER = (
    "The graph's nodes are 0 to n - 1 in another order, so a plain list of groups could mean "
    "either. Pass the name of a node attribute, or a dict from node to group."
)


class Edges(NamedTuple):
    """The edges as the user listed them, with repeats and self-loops."""

    ends: np.ndarray  # (m, 2), int64
    weights: np.ndarray
    n_nodes: int


def as_adjacency(graph: Any, n_nodes: int | None = None) -> sparse.csr_array:
    """Return a symmetric float64 CSR array, sorted, without self-loops or stored zeros.

    Parameters
    ----------
    graph : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        An edge array holds node numbers, with shape (m, 2) or, as in PyG, (2, m). NetworkX nodes
        are numbered in the graph's order, unless they are the numbers 0 to n - 1 themselves.
        An edge that is listed twice, in either direction, keeps its largest weight.
    n_nodes : int, optional
        The number of nodes. An edge array does not show those after its highest.
    """
    if getattr(graph, "format", None) == "csr" and graph.shape == (n_nodes or graph.shape[0],) * 2:
        matrix = sparse.csr_array(graph, dtype=np.float64)
        matrix = matrix.copy() if matrix.has_sorted_indices else matrix.T.tocsr()
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
        if _is_adjacency(matrix.indptr, matrix.indices, matrix.data, matrix.indptr.copy()):
            return matrix
    ends, weights, n_nodes = list_edges(graph, n_nodes)
    kept = distinct_edges(ends, -weights, weights > 0, n_nodes)
    return from_edges(ends[kept], weights[kept], n_nodes)


def graph_with_groups(graph: Any, sensitive_features: Any) -> tuple[sparse.csr_array, Groups]:
    """Return `as_adjacency` of the graph, and the group of each node.

    With a NetworkX graph, `sensitive_features` may name a node attribute or map nodes to groups.
    """
    if _is_networkx(graph):
        nodes = _node_order(graph)
        if isinstance(sensitive_features, str):
            name = sensitive_features
            sensitive_features = dict(graph.nodes(name))
            if all(value is None for value in sensitive_features.values()):
                raise InputError(f"No node has the attribute {name!r}.")
        if isinstance(sensitive_features, Mapping) and any(v in sensitive_features for v in nodes):
            sensitive_features = [sensitive_features.get(node) for node in nodes]
        elif nodes != list(graph):
            raise InputError(AMBIGUOUS_ORDER)
    groups = encode_groups(sensitive_features)
    return as_adjacency(graph, len(groups)), groups


def list_edges(graph: Any, n_nodes: int | None = None) -> Edges:
    """Return the edges of any form that `as_adjacency` takes, checked but not yet merged."""
    if _is_networkx(graph):
        edges = _from_networkx(graph)
    elif hasattr(graph, "edge_index"):
        edges = _from_pyg(graph)
    else:
        edges = _from_matrix_or_array(graph, n_nodes)
    if n_nodes is not None and edges.n_nodes != n_nodes:
        raise InputError(f"The graph has {edges.n_nodes:,} nodes, but there are {n_nodes:,} rows.")
    is_valid = np.isfinite(edges.weights) & (edges.weights >= 0)
    if not is_valid.all():
        row, column = edges.ends[is_valid.argmin()]
        weight = edges.weights[is_valid.argmin()]
        raise InputError(
            f"The edge in row {row}, column {column} has weight {weight}. "
            "Weights must be finite and not negative."
        )
    return edges


def pair_keys(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return one 64-bit number for each pair, the same in both directions."""
    u, v = pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)
    return np.minimum(u, v) * n_nodes + np.maximum(u, v)


def distinct_edges(ends: np.ndarray, rank: np.ndarray, is_edge: np.ndarray, n: int) -> np.ndarray:
    """Return the listing of lowest `rank` for each edge, without self-loops."""
    at = np.flatnonzero(is_edge & (ends[:, 0] != ends[:, 1]))
    keys = pair_keys(ends, n)[at]
    order = np.argsort(keys) if (rank[:1] == rank).all() else np.lexsort((rank[at], keys))
    return at[order[np.diff(keys[order], prepend=-1) > 0]]


def from_edges(ends: np.ndarray, weights: np.ndarray, n_nodes: int) -> sparse.csr_array:
    """Return the symmetric matrix of distinct edges."""
    one_way = sparse.csr_array((weights, tuple(ends.T.astype(np.int32))), shape=(n_nodes, n_nodes))
    return one_way + one_way.T


@kernel
def _is_adjacency(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, unmatched: np.ndarray
) -> bool:
    """Say whether a sorted matrix is one that `as_adjacency` could return. Most that come are.

    `unmatched` starts as a copy of `indptr`: each row's first entry that has no mirror image yet.
    """
    for row in range(len(indptr) - 1):
        last = row
        for entry in range(unmatched[row], indptr[row + 1]):
            column = indices[entry]
            mirror = unmatched[column]
            if column <= last or not 0 < weights[entry] < np.inf or mirror == indptr[column + 1]:
                return False
            if indices[mirror] != row or weights[mirror] != weights[entry]:
                return False
            last = column
            unmatched[column] = mirror + 1
    return True


def _from_networkx(graph: Any) -> Edges:
    number = {node: at for at, node in enumerate(_node_order(graph))}
    listed = [(number[u], number[v], w) for u, v, w in graph.edges(data="weight", default=1)]
    table = np.array(listed, np.float64).reshape(-1, 3)
    return Edges(table[:, :2].astype(np.int64), table[:, 2], len(number))


def _from_pyg(data: Any) -> Edges:
    edges = _from_array(data.edge_index.cpu().numpy().T, data.num_nodes)
    if getattr(data, "edge_weight", None) is None:
        return edges
    return edges._replace(weights=data.edge_weight.detach().cpu().double().numpy())


def _from_matrix_or_array(graph: Any, n_nodes: int | None) -> Edges:
    is_tensor = hasattr(graph, "cpu")
    is_sparse = sparse.issparse(graph)
    array = graph if is_sparse else np.asarray(graph.cpu() if is_tensor else graph)
    shape = array.shape
    is_square = len(shape) == 2 and shape[0] == shape[1]
    if is_square and (is_sparse or shape[0] != 2 or _is_two_nodes(array, n_nodes)):
        matrix = sparse.coo_array(array, dtype=np.float64)
        return Edges(np.c_[matrix.coords].astype(np.int64), matrix.data, shape[0])
    if len(shape) == 2 and 2 in shape and not is_sparse:
        by_column = shape[0] == 2 and (is_tensor or not is_square)
        return _from_array(array.T if by_column else array, n_nodes)
    raise InputError(f"A graph is a square matrix or (m, 2) edges, not of shape {shape}.")


def _from_array(ends: np.ndarray, n_nodes: int | None) -> Edges:
    if ends.size and (ends.dtype.kind not in "iu" or ends.min() < 0):
        raise InputError(
            "An edge array must hold node numbers from 0. fairweave.io.read_graph takes any ids."
        )
    n_nodes = max(int(ends.max(initial=-1)) + 1, n_nodes or 0)
    if n_nodes >= 2**31:
        raise InputError(f"Node {n_nodes - 1:,} is past the limit. Number the nodes from 0.")
    return Edges(ends.astype(np.int64), np.ones(len(ends)), n_nodes)


def _is_two_nodes(array: np.ndarray, n_nodes: int | None) -> bool:
    """Tell a 2 x 2 matrix from two edges."""
    return n_nodes == 2 or array.dtype.kind not in "iu" or (n_nodes is None and array.max() < 2)


def _is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_multigraph")


def _node_order(graph: Any) -> list[Any]:
    numbers = list(range(len(graph)))
    return numbers if set(graph) == set(numbers) else list(graph)
