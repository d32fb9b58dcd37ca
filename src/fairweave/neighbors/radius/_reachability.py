"""Adding density-reachable rows, by fewest hops and then by distance (the paper's Algorithm 3).

This is a multi-source breadth-first search. One search serves a batch of 64 neighboring
queries, each a bit of a mask. It stops once all are served, and never enters a node whose
nearest eligible row lies past the hops that are left. If that depth limit was too tight, the
search starts again with a higher one.
"""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._distances import KernelPoints, squared_distance
from fairweave.neighbors._space import Space
from fairweave.neighbors.radius._additions import Additions, add_rows
from fairweave.neighbors.radius._deficits import Deficit
from fairweave.neighbors.radius._density import CoreGraph, DensityClusters

_BATCH_SIZE = 64  # The bits of a mask.
_UNREACHABLE = 2**30  # hops
_FIRST_EXTRA_HOPS = 2  # The first depth limit is this far past the nearest eligible rows.
_EXTRA_HOPS_GROWTH = 4


class _Task(NamedTuple):
    """What all searches for one deficit share."""

    points: KernelPoints
    hops: np.ndarray  # From each node to its nearest eligible row.
    additions: Additions
    final_ends: np.ndarray  # Each query is served when its end in `additions` gets here.


class _Buffers(NamedTuple):
    """One thread's scratch space. The masks have a bit for each query of a batch."""

    seen: np.ndarray  # By node, a mask: the queries that have reached it.
    fresh: np.ndarray  # By node, a mask: those that first reached it on the current level.
    arriving: np.ndarray  # By node, a mask: those that reach it on the next level.
    visited: np.ndarray  # The nodes whose `seen` must be cleared afterwards.
    frontier: np.ndarray  # The nodes of the current level.
    listed: np.ndarray  # A passing list of nodes.
    squared: np.ndarray  # The distances of `listed`.

    @classmethod
    def empty(cls, n_nodes: int) -> Self:
        seen, fresh, arriving = np.zeros((3, n_nodes), np.uint64)
        visited, frontier, listed = np.empty((3, n_nodes + 1), np.int32)
        return cls(seen, fresh, arriving, visited, frontier, listed, np.empty(n_nodes + 1))


def add_reachable(
    space: Space, clusters: DensityClusters, deficit: Deficit, additions: Additions
) -> None:
    """Serve each query that still lacks eligible rows, as far as its cluster can."""
    is_eligible, queries = deficit.is_eligible, deficit.queries
    n_in_cluster = clusters.count_reachable(queries, is_eligible)
    n_available = n_in_cluster - deficit.n_present - is_eligible[queries]
    final_ends = additions.starts[:-1] + np.clip(n_available, 0, additions.n_missing)
    places = np.flatnonzero(final_ends > additions.ends)
    if not len(places):
        return

    graph = clusters.core_graph
    n_nodes = len(space)
    hops = np.where(is_eligible, 0, _UNREACHABLE).astype(np.int32)
    _count_hops(graph, np.flatnonzero(is_eligible), np.empty(n_nodes, np.int64), hops)
    task = _Task(space.kernel_points, hops, additions, final_ends)

    def serve(start: int, stop: int) -> None:
        _serve_queries(graph, task, places[start:stop], _Buffers.empty(n_nodes))

    batches_per_block = max(2, n_nodes // 4096)  # Enough to repay the buffers.
    in_blocks(serve, len(places), batches_per_block * _BATCH_SIZE)


@kernel
def _count_hops(graph: CoreGraph, sources: np.ndarray, queue: np.ndarray, hops: np.ndarray) -> None:
    """Write each core point's hops from the nearest of the `sources`, whose `hops` are 0."""
    indptr, indices, is_core = graph
    size = len(sources)
    for at in range(size):
        queue[at] = sources[at]
    head = 0
    while head < size:
        node = queue[head]
        head += 1
        for other in indices[indptr[node] : indptr[node + 1]]:
            if hops[unsigned(other)] == _UNREACHABLE and is_core[other]:
                hops[other] = hops[node] + 1
                queue[size] = other
                size += 1


@kernel
def _serve_queries(graph: CoreGraph, task: _Task, places: np.ndarray, buffers: _Buffers) -> None:
    """Serve the queries at these `places` of the additions, batch by batch."""
    hops, queries = task.hops, task.additions.queries
    for first in range(0, len(places), _BATCH_SIZE):
        batch = places[first : first + _BATCH_SIZE]
        waiting = unsigned(0)
        most_hops = signed(0)
        for bit, place in enumerate(batch):
            waiting |= unsigned(1 << bit)
            most_hops = max(most_hops, hops[queries[place]])

        extra_hops = signed(_FIRST_EXTRA_HOPS)
        while waiting:
            waiting = _search_batch(graph, task, batch, waiting, most_hops + extra_hops, buffers)
            if extra_hops >= len(hops):  # No path is longer.
                break
            extra_hops *= _EXTRA_HOPS_GROWTH


@hot_step
def _search_batch(
    graph: CoreGraph, task: _Task, batch: np.ndarray, waiting: int, max_hops: int, buffers: _Buffers
) -> int:
    """Search afresh for the queries in the mask `waiting`. Return the mask of those not served."""
    hops, additions, is_core = task.hops, task.additions, graph.is_core
    seen, fresh, arriving, visited, frontier, listed, _ = buffers

    n_visited = 0
    for bit, place in enumerate(batch):
        if waiting & unsigned(1 << bit):
            additions.ends[place] = additions.starts[place]
            node = additions.queries[place]
            seen[node] = fresh[node] = unsigned(1 << bit)
            visited[n_visited] = frontier[n_visited] = node
            n_visited += 1
    frontier_size = n_visited

    for level in range(1, max_hops + 1):
        # Go on from the core points that can still lead a waiting query to an eligible row.
        n_open = signed(0)
        for node in frontier[:frontier_size]:
            fresh[node] &= waiting
            if fresh[node] and is_core[node] and level - 1 + hops[node] <= max_hops:
                frontier[n_open] = node
                n_open += 1
        n_listed = _pass_masks_on(graph, frontier[:n_open], fresh, arriving, listed)

        # The nodes that some query reaches for the first time are the next frontier.
        frontier_size = 0
        n_eligible = signed(0)
        for node in listed[:n_listed]:
            if arriving[node] == 0:  # It was listed twice.
                continue
            visited[n_visited] = node
            n_visited += seen[node] == 0
            fresh[node] = arriving[node] & ~seen[node]
            seen[node] |= fresh[node]
            arriving[node] = 0
            if fresh[node]:
                frontier[frontier_size] = node
                if hops[node] == 0:  # Eligible rows go to the front.
                    frontier[frontier_size] = frontier[n_eligible]
                    frontier[n_eligible] = node
                    n_eligible += 1
                frontier_size += 1

        if level > 1:  # Those on the first level are neighbors already.
            waiting = _add_level(task, batch, waiting, frontier[:n_eligible], buffers)
        if waiting == 0 or frontier_size == 0:
            break

    for node in visited[:n_visited]:
        seen[node] = 0
    return waiting


@hot_step
def _pass_masks_on(
    graph: CoreGraph, nodes: np.ndarray, masks: np.ndarray, arriving: np.ndarray, listed: np.ndarray
) -> int:
    """Add the masks of `nodes` to their neighbors'. List those, perhaps twice, and count them."""
    indptr, indices, _ = graph
    n_edges = 0
    for node in nodes:
        mask = masks[node]
        n_edges += indptr[node + 1] - indptr[node]
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            arriving[unsigned(indices[entry])] |= mask

    size = 0
    if n_edges > len(arriving):  # A pass over all nodes is shorter, and fits in the list.
        for other in range(len(arriving)):
            listed[size] = other
            size += arriving[other] != 0
    else:
        for node in nodes:
            for entry in range(indptr[node], indptr[node + 1]):
                listed[size] = indices[entry]
                size += 1
    return size


@hot_step
def _add_level(
    task: _Task, batch: np.ndarray, waiting: int, eligible: np.ndarray, buffers: _Buffers
) -> int:
    """Give each waiting query the `eligible` nodes that it has just reached, nearest first.

    Returns the mask of the queries that are still waiting.
    """
    points, _, additions, final_ends = task
    fresh, listed, squared = buffers.fresh, buffers.listed, buffers.squared
    for bit, place in enumerate(batch):
        own_bit = unsigned(1 << bit)
        if not waiting & own_bit:
            continue
        n_found = signed(0)
        for node in eligible:
            listed[n_found] = node
            n_found += (fresh[node] & own_bit) != 0

        n_missing = final_ends[place] - additions.ends[place]
        if n_found > n_missing:
            query = signed(additions.queries[place])
            for at in range(n_found):
                squared[at] = squared_distance(points, query, signed(listed[at]))
            partition(squared, listed, signed(0), n_found, n_missing)
        add_rows(additions, place, listed, min(n_found, n_missing))
        if n_found >= n_missing:
            waiting ^= own_bit
    return waiting
