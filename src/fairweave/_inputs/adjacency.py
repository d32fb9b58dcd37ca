"""One reading of a user's graph for every entrance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._inputs.alignment import align_nodes, align_rows, row_index
from fairweave._inputs.graph_containers import (
    Edges,
    edges_in,
    has_attributes,
    is_networkx,
    node_attribute,
    node_labels,
)
from fairweave._inputs.groups import Groups, encode_groups
from fairweave.errors import InputError

_AMBIGUOUS_ORDER = (
    "The graph's nodes are 0 to n - 1 in another order, so a plain list of groups could mean "
    "either. Pass a dict from node to group, or the name of a node attribute."
)


def as_adjacency(
    graph: Any, n_nodes: int | None = None, *, directed: bool = False
) -> sparse.csr_array:
    """Return a float64 CSR array, sorted, without self-loops or stored zeros.

    Parameters
    ----------
    graph : matrix, frame, tensor, NetworkX or igraph graph, edge array, or PyG data
        An edge array holds node numbers, with shape (m, 2) or, as in PyG, (2, m). NetworkX nodes
        are numbered in the graph's order, unless they are the numbers 0 to n - 1 themselves.
        A labelled frame's columns are matched to its rows.
        An edge that is listed twice keeps its largest weight.
    n_nodes : int, optional
        The number of nodes. An edge array does not show those after its highest.
    directed : bool, default=False
        Whether an edge runs one way, from its row to its column. If not, the result is symmetric.
    """
    is_csr = getattr(graph, "format", None) == "csr"
    if is_csr and not directed and graph.shape == (n_nodes or graph.shape[0],) * 2:
        matrix = sparse.csr_array(graph, dtype=np.float64)
        matrix = matrix.copy() if matrix.has_sorted_indices else matrix.T.tocsr()
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
        if _is_adjacency(matrix.indptr, matrix.indices, matrix.data, matrix.indptr.copy()):
            return matrix
    ends, weights, n_nodes = list_edges(graph, n_nodes)
    directed = directed and not is_undirected_container(graph)
    kept = distinct_edges(ends, -weights, weights > 0, n_nodes, directed)
    return from_edges(ends[kept], weights[kept], n_nodes, directed)


def is_directed(graph: Any, directed: bool | None = None) -> bool:
    """Return `directed`, or if that is None, whether the graph's own type says that it is.

    Only NetworkX and igraph say so. A matrix or an edge array often lists an edge just one way.
    """
    if directed is not None:
        return bool(directed)
    return has_attributes(graph) and graph.is_directed()


def is_undirected_container(graph: Any) -> bool:
    """Say whether the graph's own type makes each listed edge run both ways."""
    return has_attributes(graph) and not graph.is_directed()


def graph_with_groups(
    graph: Any, sensitive_features: Any, *, directed: bool = False
) -> tuple[sparse.csr_array, Groups]:
    """Return `as_adjacency` of the graph, and the group of each node.

    Where the graph labels its nodes, a pandas object or a mapping is matched to them by label.
    With NetworkX and igraph, `sensitive_features` may also name a node attribute.
    """
    if has_attributes(graph) and isinstance(sensitive_features, str):
        name = sensitive_features
        sensitive_features = node_attribute(graph, name)
        if all(value is None for value in sensitive_features):
            raise InputError(f"No node has the attribute {name!r}.")
    else:
        _check_order_is_clear(graph, sensitive_features)
        (sensitive_features,) = align_nodes(
            node_labels(graph), sensitive_features=sensitive_features
        )
    groups = encode_groups(sensitive_features)
    return as_adjacency(graph, len(groups), directed=directed), groups


def align_with_graph(graph: Any, **inputs: Any) -> tuple[Any, ...]:
    """Return the graph and inputs with a row for each node, matched by any labels they have."""
    nodes = node_labels(graph)
    if nodes is None:
        return align_rows(graph=graph, **inputs)
    for values in inputs.values():
        if values is not None:
            _check_order_is_clear(graph, values)
    return graph, *align_nodes(nodes, **inputs)


def list_edges(graph: Any, n_nodes: int | None = None) -> Edges:
    """Return the edges of any form that `as_adjacency` takes, checked but not yet merged."""
    edges = edges_in(graph, n_nodes)
    if n_nodes is not None and edges.n_nodes != n_nodes:
        raise InputError(f"The graph has {edges.n_nodes:,} nodes, but there are {n_nodes:,} rows.")
    check_weights(edges.ends, edges.weights)
    return edges


def check_weights(ends: np.ndarray, weights: np.ndarray) -> None:
    """Refuse a weight that is negative, infinite or missing."""
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row, column = ends[is_valid.argmin()]
        weight = weights[is_valid.argmin()]
        raise InputError(
            f"The edge in row {row}, column {column} has weight {weight}. "
            "Weights must be finite and not negative."
        )


def as_weight_matrix(graph: Any) -> sparse.csr_array:
    """Return the weights as given: directed edges stay one-way, and self-loops stay."""
    if sparse.issparse(graph) or isinstance(graph, np.ndarray | list | tuple):
        return sparse.csr_array(graph)
    ends, weights, n_nodes = list_edges(graph)
    if is_undirected_container(graph):
        ends = np.vstack([ends, ends[:, ::-1]])
        weights = np.tile(weights, 2)
    heaviest_first = np.argsort(-weights)
    _, firsts = np.unique((ends @ [n_nodes, 1])[heaviest_first], return_index=True)
    kept = heaviest_first[firsts]
    return sparse.csr_array((weights[kept], tuple(ends[kept].T)), shape=(n_nodes, n_nodes))


def pair_keys(pairs: np.ndarray, n_nodes: int, directed: bool = False) -> np.ndarray:
    """Return one 64-bit number for each pair: the same in both directions, unless `directed`."""
    u, v = pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)
    return u * n_nodes + v if directed else np.minimum(u, v) * n_nodes + np.maximum(u, v)


def distinct_edges(
    ends: np.ndarray, rank: np.ndarray, is_edge: np.ndarray, n: int, directed: bool = False
) -> np.ndarray:
    """Return the listing of lowest `rank` for each edge, without self-loops."""
    at = np.flatnonzero(is_edge & (ends[:, 0] != ends[:, 1]))
    return at[lowest_of_each_key(pair_keys(ends, n, directed)[at], rank[at])]


def lowest_of_each_key(keys: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Return the position of lowest `rank` for each distinct key, in the order of the keys."""
    order = np.argsort(keys) if (rank[:1] == rank).all() else np.lexsort((rank, keys))
    return order[np.diff(keys[order], prepend=-1) > 0]


def from_edges(
    ends: np.ndarray, weights: np.ndarray, n_nodes: int, directed: bool = False
) -> sparse.csr_array:
    """Return the matrix of distinct edges, which is symmetric unless they are `directed`."""
    one_way = sparse.csr_array((weights, tuple(ends.T.astype(np.int32))), shape=(n_nodes, n_nodes))
    return one_way if directed else one_way + one_way.T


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


def _check_order_is_clear(graph: Any, values: Any) -> None:
    if is_networkx(graph) and node_labels(graph) != list(graph) and not _has_labels(values):
        raise InputError(_AMBIGUOUS_ORDER)


def _has_labels(values: Any) -> bool:
    """Say whether `values` are keyed by node. pandas' default index may be mere positions."""
    if isinstance(values, Mapping):
        return not any(isinstance(key, str) for key in values)
    index = row_index(values)
    return index is not None and index.tolist() != list(range(len(index)))
