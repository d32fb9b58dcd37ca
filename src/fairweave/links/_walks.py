"""What the graph's structure says about a pair: short paths between its ends, and their degrees."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, kernel, unsigned
from fairweave._compute.threads import in_blocks

N_SIGNALS = 10
THIRD_STEPS = 64  # from each node, in the search for candidates
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and weights of a CSR array


class Walks(NamedTuple):
    """A graph with a bounded number of steps from each node, so that hubs cost no more."""

    outer: Rows  # The first and last step of a path.
    inner: Rows  # The middle one of three. Symmetric, and damped by the degrees of its ends.
    nodes: np.ndarray  # (node, 2): 1 / degree and log(1 + degree)


def most_steps(graph: sparse.csr_array) -> int:
    """Return the steps to keep at each node. Walking from all nodes costs edges times this."""
    return int(np.clip(2**30 // max(graph.nnz, 1), 64, 1024))


def walks_on(graph: sparse.csr_array, n_steps: int) -> Walks:
    """Keep each node's `n_steps` neighbors of lowest degree, which say the most about it."""
    degree, counts = graph.sum(axis=1), np.diff(graph.indptr)
    outer = graph.astype(np.float32)
    for hub in np.flatnonzero(counts > n_steps):
        row = slice(outer.indptr[hub], outer.indptr[hub + 1])
        outer.data[row][np.argpartition(degree[outer.indices[row]], n_steps)[n_steps:]] = 0
    outer.eliminate_zeros()
    inverse = 1 / np.maximum(degree, 1)
    inner = outer.minimum(outer.T) if outer.nnz < graph.nnz else outer.copy()
    inner.data *= np.sqrt(np.repeat(inverse, np.diff(inner.indptr)) * inverse[inner.indices])
    return Walks(_rows(outer), _rows(inner), np.c_[inverse, np.log1p(degree)])


def signals_of(walks: Walks, pairs: np.ndarray) -> np.ndarray:
    """Return the `N_SIGNALS` measures of each pair."""
    pairs = np.sort(pairs, axis=1).astype(np.int64)
    order, out = np.argsort(pairs[:, 0]), np.empty((len(pairs), N_SIGNALS))
    in_blocks(
        lambda a, b: _measure(walks, pairs, order[a:b], trail_for(walks), out), len(pairs), 2**14
    )
    return out


def degree_signals(walks: Walks) -> np.ndarray:
    """Return each node's own part of the last three signals, which are sums over both ends."""
    size = walks.nodes[:, 1]
    return np.c_[size, size**2, size == 0]


def trail_for(walks: Walks) -> tuple[np.ndarray, np.ndarray]:
    """Return room for `walk_from`: the weight that reaches each node, and a list of nodes."""
    n_paths = np.diff(walks.outer[0]).max() * np.int64(np.diff(walks.inner[0]).max())
    return np.zeros((len(walks.nodes), 2)), np.empty(n_paths, np.int32)


def _rows(graph: sparse.csr_array) -> Rows:
    return graph.indptr.astype(np.int32), graph.indices.astype(np.int32, copy=False), graph.data


@hot_step
def walk_from(walks: Walks, source: int, weight: np.ndarray, reached: np.ndarray) -> int:
    """Record the weight of one and of two steps to each node, and list where two steps end."""
    (starts, ends, first), (inner_starts, inner_ends, second), size = walks.outer, walks.inner, 0
    for entry in range(starts[source], starts[source + 1]):
        middle = ends[entry]
        weight[middle, 0] = first[entry]
        for onward in range(unsigned(inner_starts[middle]), unsigned(inner_starts[middle + 1])):
            node = reached[size] = unsigned(inner_ends[onward])
            weight[node, 1] += np.float64(first[entry]) * second[onward]
            size += 1
    return size


@hot_step
def walk_on(walks: Walks, nodes: np.ndarray, weight: np.ndarray, far: tuple, size: int) -> int:
    """Take a third step from some reached `nodes`. `far` gains the weights, and lists the ends."""
    (starts, ends, last), (far_weight, far_nodes) = walks.outer, far
    for node in nodes:
        for entry in range(starts[node], min(starts[node + 1], starts[node] + THIRD_STEPS)):
            end = far_nodes[size] = unsigned(ends[entry])
            far_weight[end] += weight[node, 1] * last[entry]
            size += 1
    return size


@hot_step
def erase(walks: Walks, source: int, weight: np.ndarray, reached: np.ndarray, size: int) -> None:
    """Undo `walk_from`."""
    starts, ends, _ = walks.outer
    for entry in range(starts[source], starts[source + 1]):
        weight[ends[entry], 0] = 0
    for at in range(size):
        weight[unsigned(reached[at]), 1] = 0


@hot_step
def signals(walks: Walks, source: int, target: int, weight: np.ndarray) -> tuple[float, ...]:
    """Measure a pair, after `walk_from` its source."""
    (starts, ends, last), nodes = walks.outer, walks.nodes
    common = allocated = longer = 0.0
    for entry in range(unsigned(starts[target]), unsigned(starts[target + 1])):
        node = unsigned(ends[entry])
        longer += weight[node, 1] * last[entry]
        if weight[node, 0] > 0:
            common += weight[node, 0] * last[entry]
            allocated += weight[node, 0] * last[entry] * nodes[node, 0]
    a, b, c = np.sqrt(common), np.sqrt(allocated), np.sqrt(longer)
    damping = np.sqrt(np.sqrt(nodes[source, 0] * nodes[target, 0]))
    u, v = nodes[source, 1], nodes[target, 1]
    n_alone = 1.0 * (u == 0) + (v == 0)
    return a, b, c, a * damping, b * damping, c * damping, u * v, u + v, u * u + v * v, n_alone


@kernel
def _measure(
    walks: Walks,
    pairs: np.ndarray,
    order: np.ndarray,
    trail: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    (weight, reached), at = trail, 0
    while at < len(order):
        source = pairs[order[at], 0]
        size = walk_from(walks, source, weight, reached)
        while at < len(order) and pairs[order[at], 0] == source:
            for column, value in enumerate(signals(walks, source, pairs[order[at], 1], weight)):
                out[order[at], column] = value
            at += 1
        erase(walks, source, weight, reached, size)
