"""The inputs of a pair: its cosines, its signals, and the traits of both ends.

Training, scoring and the search for candidates all get them from `write_inputs`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed
from fairweave._compute.simd import LANES, load, multiply_add, prefetch, spread, total
from fairweave._compute.threads import in_blocks
from fairweave.links.search._walks import (
    N_SIGNALS,
    Reach,
    Walks,
    clear_reach,
    degrees_of_source,
    direction_signals,
    signals,
    walk_two_steps,
)

_PAIRS_PER_BLOCK = 2**13
_PREFETCH_DISTANCE = 2  # targets


class NodeData(NamedTuple):
    """What is known of each node, whichever node it is paired with.

    Attributes
    ----------
    vectors : ndarray of float32, shape (n_nodes, a multiple of LANES)
    cosine_bounds : ndarray of int64
        The product of two vectors' columns between each two bounds is one cosine.
    walks : Walks
    traits : ndarray of float32, shape (n_nodes, n_traits)
        In an undirected graph, a pair's inputs have the end whose traits sort lower first.
    """

    vectors: np.ndarray
    cosine_bounds: np.ndarray
    walks: Walks
    traits: np.ndarray

    @property
    def n_inputs(self) -> int:
        """The number of inputs of a pair."""
        return len(self.cosine_bounds) - 1 + self.walks.n_signals + 2 * self.traits.shape[1]


def inputs_of(
    nodes: NodeData,
    pairs: np.ndarray,
    own: NodeData | None = None,
    *,
    then: Callable[[np.ndarray], np.ndarray] = np.asarray,
    dtype: type = np.float32,
) -> np.ndarray:
    """Return a row of inputs for each (source, target) pair, or what `then` makes of such rows.

    The sources are the nodes of `own`, if those are not in the graph.
    """
    of_sources = own or nodes
    order = np.argsort(pairs[:, 0])  # So that each source is walked once.

    def of_block(start: int, stop: int) -> np.ndarray:
        block = pairs.take(order[start:stop], axis=0)
        sources, targets = np.ascontiguousarray(block.T, np.int32)
        inputs: np.ndarray = np.empty((len(block), nodes.n_inputs), dtype)
        reach = Reach.empty(nodes.walks, of_sources.walks)
        _write_sorted_pairs(nodes, of_sources, sources, targets, reach, inputs)
        return then(inputs)

    by_source = np.concatenate(
        in_blocks(of_block, len(pairs), _PAIRS_PER_BLOCK) or [of_block(0, 0)]
    )
    in_order = np.empty_like(by_source)
    in_order[order] = by_source
    return in_order


@hot_kernel
def _write_sorted_pairs(
    nodes: NodeData,
    own: NodeData,
    sources: np.ndarray,
    targets: np.ndarray,
    reach: Reach,
    inputs: np.ndarray,
) -> None:
    start = signed(0)
    while start < len(sources):
        source = signed(sources[start])
        stop = start + 1
        while stop < len(sources) and sources[stop] == source:
            stop += 1
        n_walks = walk_two_steps(nodes.walks, own.walks, source, reach)
        write_inputs(nodes, own, source, reach, targets, start, stop, inputs)
        clear_reach(own.walks, source, reach, n_walks)
        start = stop


@hot_step
def write_inputs(
    nodes: NodeData,
    own: NodeData,
    source: int,
    reach: Reach,
    targets: np.ndarray,
    start: int,
    stop: int,
    inputs: np.ndarray,
) -> None:
    """Write the rows ``start:stop`` of `inputs`, for one source and those rows of `targets`."""
    walks = nodes.walks
    degrees = degrees_of_source(own.walks, source)
    for row in range(start, stop):
        target = signed(targets[row])
        later_target = signed(targets[min(row + _PREFETCH_DISTANCE, len(targets) - 1)])
        column = _write_cosines(nodes, own, source, target, later_target, inputs, row)
        for at, value in enumerate(signals(walks, degrees, target, reach.weights)):
            inputs[row, column + at] = value
        column += N_SIGNALS
        if walks.directed:
            for value in direction_signals(walks, degrees, target, reach.weights):
                inputs[row, column] = value
                column += 1
        _write_traits(nodes, own, source, target, inputs, row, column)


@hot_step
def _write_cosines(
    nodes: NodeData,
    own: NodeData,
    source: int,
    target: int,
    later_target: int,
    inputs: np.ndarray,
    row: int,
) -> int:
    """Write the first inputs and return their number. Meanwhile fetch a later target's vector."""
    vectors, bounds, _, _ = nodes
    own_vectors = own.vectors
    for block in range(len(bounds) - 1):
        sums = spread(np.float32(0))
        for at in range(bounds[block], bounds[block + 1], LANES):
            prefetch(vectors, (later_target, at))
            sums = multiply_add(load(own_vectors, (source, at)), load(vectors, (target, at)), sums)
        inputs[row, block] = total(sums)
    return len(bounds) - 1


@hot_step
def _write_traits(
    nodes: NodeData,
    own: NodeData,
    source: int,
    target: int,
    inputs: np.ndarray,
    row: int,
    first: int,
) -> None:
    """Write the traits of both ends from column `first` on."""
    traits, own_traits = nodes.traits, own.traits
    n_traits = traits.shape[1]
    is_swapped = False
    for column in range(0 if nodes.walks.directed else n_traits):
        if own_traits[source, column] != traits[target, column]:
            is_swapped = own_traits[source, column] > traits[target, column]
            break
    for column in range(n_traits):
        inputs[row, first + n_traits * is_swapped + column] = own_traits[source, column]
        inputs[row, first + n_traits * (not is_swapped) + column] = traits[target, column]
