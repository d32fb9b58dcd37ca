"""What the graph's structure says about a pair: short paths between its ends, and their degrees.

In a directed graph, the paths from u to v are u -> w -> v and u -> a <- b -> v: whom u's followees
follow, and whom the people follow who have the same followees as u.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_step, unsigned

N_SIGNALS = 10  # The length of `signals`.
N_DIRECTION_SIGNALS = 8  # The length of `direction_signals`.
MOST_THIRD_STEPS = 64  # from each node, in the search for candidates

INVERSE_DEGREE, LOG_DEGREE = 0, 1  # The columns of `Walks.nodes`.
ONE_STEP, TWO_STEPS, FOLLOWS_SOURCE = 0, 1, 2  # The columns of `Reach.weights`.


class Steps(NamedTuple):
    """The weighted steps from each node, as the arrays of a CSR matrix."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, graph: sparse.csr_array) -> "Steps":
        indices = graph.indices.astype(np.int32, copy=False)
        return cls(graph.indptr.astype(np.int32), indices, graph.data)

    @classmethod
    def of_one_node(cls, targets: np.ndarray) -> "Steps":
        """Return steps of weight 1 from a single node."""
        indptr = np.array([0, len(targets)], np.int32)
        return cls(indptr, targets.astype(np.int32), np.ones(len(targets), np.float32))


class Walks(NamedTuple):
    """A graph with a bounded number of steps from each node, so that hubs cost no more."""

    outer: Steps  # The first and last step of a path.
    inner: Steps  # The middle one of three, against the edges, and divided by its ends' degrees.
    nodes: np.ndarray  # (node, 2): 1 / degree and log(1 + degree), of the edges that come in
    incoming: Steps  # The last step of a path, from its end.
    followers: Steps  # All the edges that come in, however many. Unused if undirected.
    sources: np.ndarray  # As `nodes`, of the edges that go out.
    directed: bool

    @classmethod
    def undirected(cls, outer: Steps, inner: Steps, nodes: np.ndarray) -> "Walks":
        """Return the walks of a graph whose edges all come in and go out."""
        return cls(outer, inner, nodes, outer, outer, nodes, directed=False)

    @property
    def n_signals(self) -> int:
        """The number of a pair's `signals` and `direction_signals`."""
        return N_SIGNALS + N_DIRECTION_SIGNALS * self.directed

    def degrees_of(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the summed weights of the edges that go out of some nodes, and that come in."""
        return np.expm1(self.sources[nodes, LOG_DEGREE]), np.expm1(self.nodes[nodes, LOG_DEGREE])


class Reach(NamedTuple):
    """Scratch space for where one source's walks of one and two steps end."""

    weights: np.ndarray  # (node, 2, or 3 if directed): the summed weight of the walks to there
    nodes: np.ndarray  # The end of each two-step walk, so a node may repeat.

    @classmethod
    def empty(cls, walks: Walks, own: Walks) -> "Reach":
        """Make room for the walks from any node of `own`."""
        most_first_steps = int(np.diff(own.outer.indptr).max())
        most_second_steps = int(np.diff(walks.inner.indptr).max())
        nodes = np.empty(most_first_steps * most_second_steps, np.int32)
        return cls(np.zeros((len(walks.nodes), 2 + walks.directed)), nodes)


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


def walks_on(
    graph: sparse.csr_array, n_steps: int, transposed: sparse.csr_array | None = None
) -> Walks:
    """Keep up to `n_steps` from each node. A directed graph also gives its `transposed`."""
    out_degrees = graph.sum(axis=1)
    sources = _degree_columns(out_degrees)
    if transposed is None:
        outer = _without_hubs(graph, out_degrees, n_steps)
        inner = outer.minimum(outer.T) if outer.nnz < graph.nnz else outer.copy()
        inner.data *= np.sqrt(_inverse_degree_products(inner, sources, sources))
        return Walks.undirected(Steps.of(outer), Steps.of(inner), sources)

    in_degrees = transposed.sum(axis=1)
    nodes = _degree_columns(in_degrees)
    outer = _without_hubs(graph, in_degrees, n_steps)
    incoming = _without_hubs(transposed, out_degrees, n_steps)
    inner = incoming.copy()
    inner.data *= _inverse_degree_products(inner, nodes, sources)
    followers = Steps.of(transposed.astype(np.float32))
    return Walks(
        Steps.of(outer), Steps.of(inner), nodes, Steps.of(incoming), followers, sources, True
    )


def walks_of_newcomer(walks: Walks, neighbors: np.ndarray, followers: np.ndarray) -> Walks:
    """Return the first steps of one source that is not in the graph, as `inputs_of` takes them."""
    return walks._replace(
        outer=Steps.of_one_node(neighbors),
        followers=Steps.of_one_node(followers),
        sources=_degree_columns(np.array([len(neighbors)])),
    )


def _degree_columns(degrees: np.ndarray) -> np.ndarray:
    return np.column_stack([1 / np.maximum(degrees, 1), np.log1p(degrees)])


def _without_hubs(graph: sparse.csr_array, degrees: np.ndarray, n_steps: int) -> sparse.csr_array:
    """Keep each node's `n_steps` neighbors of lowest degree, which say the most about it."""
    kept = graph.astype(np.float32)
    for hub in np.flatnonzero(np.diff(graph.indptr) > n_steps):
        row = slice(kept.indptr[hub], kept.indptr[hub + 1])
        dropped = np.argpartition(degrees[kept.indices[row]], n_steps)[n_steps:]
        kept.data[row][dropped] = 0
    kept.eliminate_zeros()
    return kept


def _inverse_degree_products(
    steps: sparse.csr_array, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Return 1 / (the degree of each step's start times that of its end)."""
    at_starts = np.repeat(starts[:, INVERSE_DEGREE], np.diff(steps.indptr))
    return at_starts * ends[steps.indices, INVERSE_DEGREE]


def degree_scores(walks: Walks, signal_weights: np.ndarray) -> np.ndarray:
    """Return what each node adds to any pair's score through the last three `signals`."""
    log_degrees = walks.nodes[:, LOG_DEGREE]
    return np.column_stack([log_degrees, log_degrees**2, log_degrees == 0]) @ signal_weights[-3:]


@hot_step
def walk_two_steps(walks: Walks, own: Walks, source: int, reach: Reach) -> int:
    """Fill an empty `reach` from a source in `own`, and return the number of its two-step walks."""
    indptr, indices, first_weights = own.outer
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
    if walks.directed:
        indptr, followers, follow_weights = own.followers
        for entry in range(indptr[source], indptr[source + 1]):
            weights[followers[entry], FOLLOWS_SOURCE] = follow_weights[entry]
    return n_walks


@hot_step
def walk_further(
    walks: Walks, starts: np.ndarray, reach: Reach, column: int, far: FarReach, n_walks: int
) -> int:
    """Step on from `starts`, with their weights in a `column` of `reach`.

    Add to the `n_walks` in `far`, and return their new number.
    """
    indptr, indices, last_weights = walks.outer
    weights = reach.weights
    far_weights, far_nodes = far
    for node in starts:
        for entry in range(indptr[node], min(indptr[node + 1], indptr[node] + MOST_THIRD_STEPS)):
            end = unsigned(indices[entry])
            far_nodes[n_walks] = end
            far_weights[end] += weights[node, column] * last_weights[entry]
            n_walks += 1
    return n_walks


@hot_step
def clear_reach(own: Walks, source: int, reach: Reach, n_walks: int) -> None:
    """Undo `walk_two_steps`, touching only the nodes that it touched."""
    indptr, indices, _ = own.outer
    weights, reached = reach
    for entry in range(indptr[source], indptr[source + 1]):
        weights[indices[entry], ONE_STEP] = 0
    for walk in range(n_walks):
        weights[unsigned(reached[walk]), TWO_STEPS] = 0
    if own.directed:
        indptr, followers, _ = own.followers
        for entry in range(indptr[source], indptr[source + 1]):
            weights[followers[entry], FOLLOWS_SOURCE] = 0


@hot_step
def degrees_of_source(own: Walks, source: int) -> tuple[float, float]:
    """Return the source's row of `Walks.sources`."""
    return own.sources[source, INVERSE_DEGREE], own.sources[source, LOG_DEGREE]


@hot_step
def signals(
    walks: Walks, source: tuple[float, float], target: int, weights: np.ndarray
) -> tuple[float, ...]:
    """Measure a pair, given the `degrees_of_source` and its `Reach.weights`.

    The first three signals are the square roots of the common neighbors, of the resource
    allocation index, and of the paths of three steps. The next three are those divided by the
    fourth root of the product of the ends' degrees. The last four depend on the degrees alone.
    """
    indptr, indices, last_weights = walks.incoming
    nodes = walks.nodes
    sources = walks.sources
    common = 0.0
    allocation = 0.0
    three_steps = 0.0
    for entry in range(unsigned(indptr[target]), unsigned(indptr[target + 1])):
        node = unsigned(indices[entry])
        three_steps += weights[node, TWO_STEPS] * last_weights[entry]
        if weights[node, ONE_STEP] > 0:
            path_weight = weights[node, ONE_STEP] * last_weights[entry]
            common += path_weight
            allocation += path_weight * sources[node, INVERSE_DEGREE]
    common = np.sqrt(common)
    allocation = np.sqrt(allocation)
    three_steps = np.sqrt(three_steps)
    damping = np.sqrt(np.sqrt(source[INVERSE_DEGREE] * nodes[target, INVERSE_DEGREE]))
    source_log = source[LOG_DEGREE]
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


@hot_step
def direction_signals(
    walks: Walks, source: tuple[float, float], target: int, weights: np.ndarray
) -> tuple[float, ...]:
    """Measure what only a directed graph says of a pair, with the arguments of `signals`.

    The first four are the square roots of: the edge back from the target, the followees that
    both share, the followers that both share, and the paths u -> w -> v on which w also shares
    followees with u. The others are those again, damped as in `signals`.
    """
    indptr, indices, last_weights = walks.incoming
    sources = walks.sources
    followers = 0.0
    through_peers = 0.0
    for entry in range(unsigned(indptr[target]), unsigned(indptr[target + 1])):
        node = unsigned(indices[entry])
        weight = last_weights[entry]
        followers += weights[node, FOLLOWS_SOURCE] * weight * sources[node, INVERSE_DEGREE]
        through_peers += weights[node, ONE_STEP] * weights[node, TWO_STEPS] * weight
    back = np.sqrt(weights[target, FOLLOWS_SOURCE])
    followees = np.sqrt(weights[target, TWO_STEPS])
    followers = np.sqrt(followers)
    through_peers = np.sqrt(through_peers)
    damping = np.sqrt(np.sqrt(source[INVERSE_DEGREE] * walks.nodes[target, INVERSE_DEGREE]))
    return (
        back,
        followees,
        followers,
        through_peers,
        back * damping,
        followees * damping,
        followers * damping,
        through_peers * damping,
    )
