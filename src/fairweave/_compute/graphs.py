"""Fast operations on the pattern of a CSR graph."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.threads import in_blocks
from fairweave.errors import InputError

MAX_EDGES = 2**30  # Directed. Their union still fits 32-bit positions.


def check_edge_count(n_edges: int, remedy: str) -> None:
    """Refuse a graph that is too large, before any of it is built."""
    if n_edges >= MAX_EDGES:
        raise InputError(f"That is {n_edges:,} edges, and the limit is {MAX_EDGES:,}. {remedy}")


def unweighted(indptr: np.ndarray, indices: np.ndarray) -> sparse.csr_array:
    """Return a square graph whose weights, all 1, are read-only and take no memory."""
    n, ones = len(indptr) - 1, np.broadcast_to(1.0, len(indices))
    return sparse.csr_array((ones, indices, indptr.astype(np.int32, copy=False)), shape=(n, n))


def from_lists(lists: np.ndarray) -> sparse.csr_array:
    """Return the graph that links each row to the nodes listed in that row of `lists`."""
    return unweighted(np.arange(len(lists) + 1) * lists.shape[1], lists.reshape(-1))


def is_unweighted(graph: sparse.csr_array) -> bool:
    """Say whether `graph` came from `unweighted`."""
    return graph.data.strides == (0,)


def degrees(graph: sparse.csr_array) -> np.ndarray:
    """Return the total weight at each node."""
    return np.diff(graph.indptr).astype(np.float64) if is_unweighted(graph) else graph.sum(axis=1)


def inverse(order: np.ndarray) -> np.ndarray:
    """Return the position of each node in `order`."""
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return position


def renumbered(indices: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return ``numbers[indices]``, without the 64-bit copy of `indices` that NumPy would make."""
    flat, out = indices.reshape(-1), np.empty(indices.size, np.int32)
    in_blocks(lambda a, b: _look_up(numbers, flat[a:b], out[a:b]), len(flat), 2**20)
    return out.reshape(indices.shape)


def rows_of(graph: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
    """Return ``graph[nodes]``. SciPy would first write out all weights of an unweighted graph."""
    if not is_unweighted(graph):
        return graph[nodes]
    starts = graph.indptr[nodes]
    indptr = np.r_[0, np.cumsum(graph.indptr[nodes + 1] - starts)].astype(np.int32)
    indices = np.empty(indptr[-1], np.int32)
    in_blocks(
        lambda a, b: _copy_rows(graph.indices, starts[a:b], indptr[a:], indices), len(nodes), 8192
    )
    ones = np.broadcast_to(1.0, len(indices))
    return sparse.csr_array((ones, indices, indptr), shape=(len(nodes), graph.shape[1]))


def reordered(graph: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """Return the graph whose node i is node ``order[i]`` of `graph`."""
    rows = rows_of(graph, order)
    indices, indptr = renumbered(rows.indices, inverse(order)), rows.indptr.astype(np.int32)
    return sparse.csr_array((rows.data, indices, indptr), shape=graph.shape)


def union(graph: sparse.csr_array) -> sparse.csr_array:
    """Return the unweighted graph that has each stored edge of `graph` in both directions."""
    n = graph.shape[0]
    indptr, indices = np.zeros(n + 2, np.int64), np.empty(2 * graph.nnz + 1, np.int32)
    _unite(graph.indptr, graph.indices, np.full(n, -1, np.int32), indptr, indices)
    indices.resize(indptr[n], refcheck=False)
    return unweighted(indptr[: n + 1], indices)


def extended(
    graph: sparse.csr_array, more: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> sparse.csr_array:
    """Add edges. Each part of `more` is (distinct nodes, how many each gains, their targets)."""
    parts = [
        (np.arange(graph.shape[0]), np.diff(graph.indptr).astype(np.int64), graph.indices),
        *more,
    ]
    sizes = np.zeros(graph.shape[0], np.int64)
    for nodes, counts, _ in parts:
        sizes[nodes] += counts
    indptr = np.r_[0, np.cumsum(sizes)]
    indices, ends = np.empty(indptr[-1], np.int32), indptr[:-1].copy()
    for part in parts:
        _append(*part, ends, indices)
    return unweighted(indptr, indices)


def count_unlike(graph: sparse.csr_array, codes: np.ndarray) -> np.ndarray:
    """Count each node's edges to nodes with another code."""
    out = np.zeros(len(codes), np.int64)
    in_blocks(lambda a, b: _count(graph.indptr, graph.indices, codes, a, b, out), len(codes), 8192)
    return out


def components(
    graph: sparse.csr_array, seeds: np.ndarray | None = None, among: np.ndarray | None = None
) -> np.ndarray:
    """Number what each of the `seeds` in turn is the first to reach, and return each node's number.

    On a symmetric graph these are the connected components. By default all nodes are seeds.
    Nodes outside the mask `among` are never entered, and get -1.
    """
    n = graph.shape[0]
    among = np.ones(n, bool) if among is None else among
    labels, seeds = (
        np.where(among, -1, 0).astype(np.int32),
        np.arange(n) if seeds is None else seeds,
    )
    _flood(graph.indptr, graph.indices, seeds, np.empty_like(labels), labels)
    return np.where(among, labels, -1)


@kernel
def _copy_rows(
    indices: np.ndarray, starts: np.ndarray, indptr: np.ndarray, out: np.ndarray
) -> None:
    for at, start in enumerate(starts):
        source, room = indices[start:], out[indptr[at] : indptr[at + 1]]
        for entry in range(len(room)):
            room[entry] = source[entry]


@kernel
def _append(
    nodes: np.ndarray, counts: np.ndarray, targets: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    start = 0
    for at, node in enumerate(nodes):
        source, room = targets[start : start + counts[at]], out[ends[node] :]
        for entry in range(len(source)):
            room[entry] = source[entry]
        start, ends[node] = start + counts[at], ends[node] + counts[at]


@kernel
def _count(
    indptr: np.ndarray,
    indices: np.ndarray,
    codes: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    for node in range(start, stop):
        n_unlike = 0
        for other in indices[indptr[node] : indptr[node + 1]]:
            n_unlike += codes[unsigned(other)] != codes[node]
        out[node] = n_unlike


@kernel
def _look_up(table: np.ndarray, keys: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(keys)):
        out[at] = table[unsigned(keys[at])]


@kernel
def _unite(
    indptr: np.ndarray, indices: np.ndarray, seen: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    # The transpose goes in the upper half of `out`. The union grows from below and cannot
    # catch up with the part that is still unread.
    n = len(seen)
    for target in indices:
        starts[unsigned(target + 2)] += 1
    starts[0] = starts[1] = len(indices) + 1
    for node in range(n):
        starts[node + 2] += starts[node + 1]
    for node in range(n):
        for target in indices[indptr[node] : indptr[node + 1]]:
            out[unsigned(starts[unsigned(target + 1)])] = node
            starts[unsigned(target + 1)] += 1
    size = unsigned(0)
    for node in range(n):
        sources, starts[node] = out[starts[node] : starts[node + 1]], size
        for target in indices[indptr[node] : indptr[node + 1]]:
            out[size] = target
            size += unsigned(seen[unsigned(target)] != node)
            seen[unsigned(target)] = node
        for source in sources:
            out[size] = source
            size += unsigned(seen[unsigned(source)] != node)
            seen[unsigned(source)] = node
    starts[n] = size


@kernel
def _flood(
    indptr: np.ndarray,
    indices: np.ndarray,
    seeds: np.ndarray,
    stack: np.ndarray,
    labels: np.ndarray,
) -> None:
    n_found = n_components = 0
    for seed in seeds:
        if labels[seed] >= 0:
            continue
        labels[seed], stack[0], height, n_found = n_components, seed, 1, n_found + 1
        while height and n_found < len(labels):
            height -= 1
            node = stack[height]
            for other in indices[indptr[node] : indptr[node + 1]]:
                if labels[unsigned(other)] < 0:
                    labels[other], stack[height] = n_components, other
                    height, n_found = height + 1, n_found + 1
        n_components += 1
