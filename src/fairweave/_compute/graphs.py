"""Fast operations on the pattern of a CSR graph."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.threads import in_blocks
from fairweave.errors import InputError, Option

MAX_EDGES = 2**30  # Directed. Their union still fits 32-bit positions.

_NODES_PER_BLOCK = 8192
_ENTRIES_PER_BLOCK = 2**20


def check_edge_count(n_edges: int, *remedy: str | Option) -> None:
    """Refuse a graph that is too large, before any of it is built."""
    if n_edges >= MAX_EDGES:
        raise InputError(f"That is {n_edges:,} edges, and the limit is {MAX_EDGES:,}. ", *remedy)


def unweighted(indptr: np.ndarray, indices: np.ndarray) -> sparse.csr_array:
    """Return a square graph whose weights, all 1, are read-only and take no memory."""
    n = len(indptr) - 1
    ones = np.broadcast_to(1.0, len(indices))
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
    flat = indices.reshape(-1)
    out = np.empty(len(flat), np.int32)

    def look_up(start: int, stop: int) -> None:
        _look_up(numbers, flat[start:stop], out[start:stop])

    in_blocks(look_up, len(flat), _ENTRIES_PER_BLOCK)
    return out.reshape(indices.shape)


def rows_of(graph: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
    """Return ``graph[nodes]``. SciPy would first write out all weights of an unweighted graph."""
    if not is_unweighted(graph):
        return graph[nodes]
    starts = graph.indptr[nodes]
    indptr = np.r_[0, np.cumsum(graph.indptr[nodes + 1] - starts)].astype(np.int32)
    indices = np.empty(indptr[-1], np.int32)

    def copy(start: int, stop: int) -> None:
        _copy_rows(graph.indices, starts[start:stop], indptr[start:], indices)

    in_blocks(copy, len(nodes), _NODES_PER_BLOCK)
    ones = np.broadcast_to(1.0, len(indices))
    return sparse.csr_array((ones, indices, indptr), shape=(len(nodes), graph.shape[1]))


def reordered(graph: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """Return the graph whose node i is node ``order[i]`` of `graph`."""
    rows = rows_of(graph, order)
    indices = renumbered(rows.indices, inverse(order))
    indptr = rows.indptr.astype(np.int32)
    return sparse.csr_array((rows.data, indices, indptr), shape=graph.shape)


def union(graph: sparse.csr_array) -> sparse.csr_array:
    """Return the unweighted graph that has each stored edge of `graph` in both directions."""
    n = graph.shape[0]
    indptr = np.zeros(n + 2, np.int64)
    indices = np.empty(2 * graph.nnz + 1, np.int32)
    last_listed_by = np.full(n, -1, np.int32)
    _unite_with_transpose(graph.indptr, graph.indices, last_listed_by, indptr, indices)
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
    indices = np.empty(indptr[-1], np.int32)
    ends = indptr[:-1].copy()
    for nodes, counts, targets in parts:
        _append_edges(nodes, counts, targets, ends, indices)
    return unweighted(indptr, indices)


def count_unlike(graph: sparse.csr_array, codes: np.ndarray) -> np.ndarray:
    """Count each node's edges to nodes with another code."""
    out = np.zeros(len(codes), np.int64)

    def count(start: int, stop: int) -> None:
        _count_unlike(graph.indptr, graph.indices, codes, start, stop, out)

    in_blocks(count, len(codes), _NODES_PER_BLOCK)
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
    seeds = np.arange(n) if seeds is None else seeds
    labels = np.where(among, -1, 0).astype(np.int32)  # A label marks a node as already visited.
    _flood_fill(graph.indptr, graph.indices, seeds, np.empty_like(labels), labels)
    return np.where(among, labels, -1)


@kernel
def _copy_rows(
    indices: np.ndarray, starts: np.ndarray, indptr: np.ndarray, out: np.ndarray
) -> None:
    """Copy the entries from each of the `starts` on into the row of `out` that `indptr` gives."""
    for at, start in enumerate(starts):
        source = indices[start:]
        room = out[indptr[at] : indptr[at + 1]]
        for entry in range(len(room)):
            room[entry] = source[entry]


@kernel
def _append_edges(
    nodes: np.ndarray, counts: np.ndarray, targets: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    """Write each node's `counts` next `targets` at its end in `out`, and move that end on."""
    start = 0
    for at, node in enumerate(nodes):
        source = targets[start : start + counts[at]]
        room = out[ends[node] :]
        for entry in range(len(source)):
            room[entry] = source[entry]
        start += counts[at]
        ends[node] += counts[at]


@kernel
def _count_unlike(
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
def _unite_with_transpose(
    indptr: np.ndarray,
    indices: np.ndarray,
    last_listed_by: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the CSR pattern of a graph plus its transpose to `starts` and `out`."""
    n = len(last_listed_by)

    # A counting sort puts the transpose in the upper half of `out`.
    for target in indices:
        starts[unsigned(target + 2)] += 1
    starts[0] = starts[1] = len(indices) + 1
    for node in range(n):
        starts[node + 2] += starts[node + 1]
    for node in range(n):
        for target in indices[indptr[node] : indptr[node + 1]]:
            out[unsigned(starts[unsigned(target + 1)])] = node
            starts[unsigned(target + 1)] += 1

    # The union grows from below, and cannot catch up with the part that is still unread.
    size = unsigned(0)
    for node in range(n):
        sources = out[starts[node] : starts[node + 1]]
        starts[node] = size
        for target in indices[indptr[node] : indptr[node + 1]]:
            out[size] = target
            size += unsigned(last_listed_by[unsigned(target)] != node)
            last_listed_by[unsigned(target)] = node
        for source in sources:
            out[size] = source
            size += unsigned(last_listed_by[unsigned(source)] != node)
            last_listed_by[unsigned(source)] = node
    starts[n] = size


@kernel
def _flood_fill(
    indptr: np.ndarray,
    indices: np.ndarray,
    seeds: np.ndarray,
    stack: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Search depth first from each seed without a label, and give what it reaches the next one."""
    n_labelled = 0
    n_components = 0
    for seed in seeds:
        if labels[seed] >= 0:
            continue
        labels[seed] = n_components
        n_labelled += 1
        stack[0] = seed
        height = 1
        while height and n_labelled < len(labels):
            height -= 1
            node = stack[height]
            for other in indices[indptr[node] : indptr[node + 1]]:
                if labels[unsigned(other)] < 0:
                    labels[other] = n_components
                    n_labelled += 1
                    stack[height] = other
                    height += 1
        n_components += 1
