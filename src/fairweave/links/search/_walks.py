"""What the graph's structure says about a pair: short paths between its ends, and their degrees."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, kernel, unsigned
from fairweave._compute.threads import in_blocks

N_SIGNALS = 10  # The length of `signals`.
MOST_THIRD_STEPS = 64  # from each node, in the search for candidates

INVERSE_DEGREE, LOG_DEGREE = 0, 1  # The columns of `Walks.nodes`.
ONE_STEP, TWO_STEPS = 0, 1  # The columns of `Reach.weights`.


class Steps(NamedTuple):
    """The weighted steps from each node, as the arrays of a CSR matrix."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, graph: sparse.csr_array) -> "Steps":
        indices = graph.indices.astype(np.int32, copy=False)
        return cls(graph.indptr.astype(np.int32), indices, graph.data)


class Walks(NamedTuple):
    """A graph with a bounded number of steps from each node, so that hubs cost no more."""

    outer: Steps  # The first and last step of a path.
    inner: Steps  # The middle one of three. Symmetric, and divided by sqrt(product of degrees).
    nodes: np.ndarray  # (node, 2): 1 / degree and log(1 + degree)


class Reach(NamedTuple):
    """Scratch space for where one source's walks of one and two steps end."""

    weights: np.ndarray  # (node, 2): the summed weight of the walks that end there
    nodes: np.ndarray  # The end of each two-step walk, so a node may repeat.

    @classmethod
    def empty(cls, walks: Walks) -> "Reach":
        most_first_steps = int(np.diff(walks.outer.indptr).max())
        most_second_steps = int(np.diff(walks.inner.indptr).max())
        nodes = np.empty(most_first_steps * most_second_steps, np.int32)
        return cls(np.zeros((len(walks.nodes), 2)), nodes)


class FarReach(NamedTuple):
    """Scratch space for where some of a source's three-step walks end."""

    weights: np.ndarray  # (node,): the summed weight of the walks that end there
    nodes: np.ndarray  # The end of each walk.

    @classmethod
    def empty(cls, walks: Walks, n_starts: int) -> "FarReach":
        """Make room for the third steps from `n_starts` nodes."""
        nodes = np.empty(n_starts * MOST_THIRD_STEPS, np.int32)
        return cls(np.zeros(len(walks.nodes), np.float32), nodes)


def most_steps(graph: sparse.csr_array) -> int:
    """Return the steps to keep at each node. Walking from all nodes costs edges times this."""
    return int(np.clip(2**30 // max(graph.nnz, 1), 64, 1024))


def walks_on(graph: sparse.csr_array, n_steps: int) -> Walks:
    """Keep each node's `n_steps` neighbors of lowest degree, which say the most about it."""
    degrees = graph.sum(axis=1)
    outer = graph.astype(np.float32)
    for hub in np.flatnonzero(np.diff(graph.indptr) > n_steps):
        row = slice(outer.indptr[hub], outer.indptr[hub + 1])
        dropped = np.argpartition(degrees[outer.indices[row]], n_steps)[n_steps:]
        outer.data[row][dropped] = 0
    outer.eliminate_zeros()

    inverse_degrees = 1 / np.maximum(degrees, 1)
    inner = outer.minimum(outer.T) if outer.nnz < graph.nnz else outer.copy()
    at_starts = np.repeat(inverse_degrees, np.diff(inner.indptr))
    inner.data *= np.sqrt(at_starts * inverse_degrees[inner.indices])
    nodes = np.column_stack([inverse_degrees, np.log1p(degrees)])
    return Walks(Steps.of(outer), Steps.of(inner), nodes)


def signals_of(walks: Walks, pairs: np.ndarray) -> np.ndarray:
    """Return the `signals` of each (source, target) pair, in shape (pair, N_SIGNALS)."""
    pairs = np.ascontiguousarray(pairs, np.int64)
    by_source = np.argsort(pairs[:, 0])
    out = np.empty((len(pairs), N_SIGNALS))

    def measure(start: int, stop: int) -> None:
        _measure_pairs(walks, pairs, by_source[start:stop], Reach.empty(walks), out)

    in_blocks(measure, len(pairs), 2**14)
    return out


def degree_scores(walks: Walks, signal_weights: np.ndarray) -> np.ndarray:
    """Return what each node adds to any pair's score through the last three `signals`."""
    log_degrees = walks.nodes[:, LOG_DEGREE]
    return np.column_stack([log_degrees, log_degrees**2, log_degrees == 0]) @ signal_weights[-3:]


@hot_step
def walk_two_steps(walks: Walks, source: int, reach: Reach) -> int:
    """Fill an empty `reach` from a source, and return the number of its two-step walks."""
    indptr, indices, first_weights = walks.outer
    inner_indptr, inner_indices, second_weights = walks.inner
    weights, reached = reach
    n_walks = 0
    for first in range(indptr[source], indptr[source + 1]):
        middle = indices[first]
        weights[middle, ONE_STEP] = first_weights[first]
        for second in range(unsigned(inner_indptr[middle]), unsigned(inner_indptr[middle + 1])):
            end = unsigned(inner_indices[second])
            reached[n_walks] = end
            weights[end, TWO_STEPS] += np.float64(first_weights[first]) * second_weights[second]
            n_walks += 1
    return n_walks


@hot_step
def walk_third_step(
    walks: Walks, starts: np.ndarray, reach: Reach, far: FarReach, n_walks: int
) -> int:
    """Walk on from `starts`, which two steps reach. Add to the `n_walks` in `far`, and recount."""
    indptr, indices, last_weights = walks.outer
    weights = reach.weights
    far_weights, far_nodes = far
    for node in starts:
        for entry in range(indptr[node], min(indptr[node + 1], indptr[node] + MOST_THIRD_STEPS)):
            end = unsigned(indices[entry])
            far_nodes[n_walks] = end
            far_weights[end] += weights[node, TWO_STEPS] * last_weights[entry]
            n_walks += 1
    return n_walks


@hot_step
def clear_reach(walks: Walks, source: int, reach: Reach, n_walks: int) -> None:
    """Undo `walk_two_steps`, touching only the nodes that it touched."""
    indptr, indices, _ = walks.outer
    weights, reached = reach
    for entry in range(indptr[source], indptr[source + 1]):
        weights[indices[entry], ONE_STEP] = 0
    for walk in range(n_walks):
        weights[unsigned(reached[walk]), TWO_STEPS] = 0


@hot_step
def signals(walks: Walks, source: int, target: int, weights: np.ndarray) -> tuple[float, ...]:
    """Measure a pair, given the `Reach.weights` of its source.

    The first three signals are the square roots of the common neighbors, of the resource
    allocation index, and of the paths of three steps. The next three are those divided by the
    fourth root of the product of the ends' degrees. The last four depend on the degrees alone.
    """
    indptr, indices, last_weights = walks.outer
    nodes = walks.nodes
    common = 0.0
    allocation = 0.0
    three_steps = 0.0
    for entry in range(unsigned(indptr[target]), unsigned(indptr[target + 1])):
        node = unsigned(indices[entry])
        three_steps += weights[node, TWO_STEPS] * last_weights[entry]
        if weights[node, ONE_STEP] > 0:
            path_weight = weights[node, ONE_STEP] * last_weights[entry]
            common += path_weight
            allocation += path_weight * nodes[node, INVERSE_DEGREE]
    common = np.sqrt(common)
    allocation = np.sqrt(allocation)
    three_steps = np.sqrt(three_steps)
    damping = np.sqrt(np.sqrt(nodes[source, INVERSE_DEGREE] * nodes[target, INVERSE_DEGREE]))
    source_log = nodes[source, LOG_DEGREE]
    target_log = nodes[target, LOG_DEGREE]
    n_isolated = 1.0 * (source_log == 0) + (target_log == 0)
    return (
        common,
        allocation,
        three_steps,
        common * damping,
        allocation * damping,
        three_steps * damping,
        source_log * target_log,
        source_log + target_log,
        source_log * source_log + target_log * target_log,
        n_isolated,
    )


@kernel
def _measure_pairs(
    walks: Walks, pairs: np.ndarray, rows: np.ndarray, reach: Reach, out: np.ndarray
) -> None:
    """Write the signals of some `rows` of `pairs`, sorted so that each source is walked once."""
    weights = reach.weights
    at = 0
    while at < len(rows):
        source = pairs[rows[at], 0]
        n_walks = walk_two_steps(walks, source, reach)
        while at < len(rows) and pairs[rows[at], 0] == source:
            row = rows[at]
            for column, value in enumerate(signals(walks, source, pairs[row, 1], weights)):
                out[row, column] = value
            at += 1
        clear_reach(walks, source, reach, n_walks)
