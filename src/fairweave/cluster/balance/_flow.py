"""Balanced assignment: the cheapest labels that give every cluster the population's mix.

This is a minimum-cost flow, solved by successive shortest paths. Rows flow to *cells* (a group
within a cluster), and each cell passes between its lower and upper bound on to its cluster, which
takes exactly its size. Every cell and cluster has a *price*, its dual variable. Each row starts
where cost less price is least. Shortest paths among the cells then move the surplus, one row at a
time, and the prices change so that every row stays in a cheapest cell. Good starting prices leave
little to move.

The network's nodes are the cells, numbered ``group * n_clusters + cluster``, and then the clusters.
"""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed
from fairweave.cluster.balance._heap import push, sift_down
from fairweave.errors import InputError

_SPARE_ROOM = 64  # Rows that a cell can gain, beyond an even share, before its heaps are rebuilt.
_FEW_CELLS = 100  # With more, a search of the whole network finds too few paths for its cost.
_ALL_SOURCES = -1


class NoAssignmentError(InputError):
    """No row that may move brings the counts nearer to their bounds."""


class Assignment(NamedTuple):
    """Labels, and the prices that prove them optimal."""

    labels: np.ndarray
    prices: np.ndarray  # (group, cluster), then one more row for the clusters themselves


class _Network(NamedTuple):
    """A flow that is optimal for its prices, but may not balance at every node yet."""

    low: np.ndarray  # For each cell: the bounds on what it passes to its cluster,
    high: np.ndarray
    flow: np.ndarray  # and what it passes now.
    surplus: np.ndarray  # For each node: what enters it, less what leaves.
    prices: np.ndarray


class _Moves(NamedTuple):
    """For each cell and target cluster, the cell's row that is cheapest to move there.

    Few of these rows ever leave. Only when one has left, or ties with another, do the cell's rows
    get a heap by the cost of that move. A row that has left stays in it until it comes to the top.
    """

    best_costs: np.ndarray  # (cell, target)
    best_rows: np.ndarray  # (cell, target): -1 where only a heap can tell.
    lengths: np.ndarray  # (cell, target): of the heap, or for the cell's own cluster, of `members`.
    bases: np.ndarray  # (cell, target): where the heap begins, or -1.
    members: np.ndarray  # Each cell's first rows, and then those that came to it.
    starts: np.ndarray  # Where each cell's members begin. Each of its heaps has as much room.
    n_first: np.ndarray  # (cell,)
    heap_costs: np.ndarray
    heap_rows: np.ndarray
    heaps_end: np.ndarray  # One number: where the next heap will begin.


class _Search(NamedTuple):
    """The working arrays of Dijkstra's algorithm."""

    queue_distances: np.ndarray
    queue_nodes: np.ndarray
    distance: np.ndarray  # For each node.
    previous: np.ndarray  # For each node, or -1 at the start of a path.
    sinks: np.ndarray  # The nodes that lack a row, nearest first.
    visited: np.ndarray  # The nodes whose distance is finite,
    n_visited: np.ndarray  # and their number.


def cheapest(cost: np.ndarray, codes: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Return the cluster where each row's cost, less its group's price, is least."""
    labels = np.empty(len(cost), np.int32)
    _choose_cheapest(cost, codes, prices, labels)
    return labels


def count_cells(labels: np.ndarray, codes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the number of rows of each (group, cluster)."""
    n_groups, n_clusters = shape
    return np.bincount(codes * n_clusters + labels, minlength=n_groups * n_clusters).reshape(shape)


def cell_bounds(
    group_sizes: np.ndarray, sizes: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and most rows of each (group, cluster).

    Both are less than ``1 + tolerance x target`` from the target, which is share x size.
    """
    n_rows = int(sizes.sum())
    # Everything is n_rows times its value, so that the rounding is exact.
    as_integers: Any = np.int64 if n_rows < 2**31 else _as_python_integers
    target = np.outer(as_integers(group_sizes), as_integers(sizes))
    margin = as_integers(np.minimum(float(tolerance) * target, n_rows * n_rows))
    low = np.maximum((target - margin) // n_rows, 0)
    high = (target + margin + n_rows - 1) // n_rows
    return low.astype(np.int64), high.astype(np.int64)


def _as_python_integers(values: np.ndarray) -> np.ndarray:
    """Return whole numbers whose products cannot overflow."""
    return np.frompyfunc(int, 1, 1)(values)


def balanced_assignment(
    cost: np.ndarray,
    codes: np.ndarray,
    sizes: np.ndarray,
    tolerance: float = 0.0,
    prices: np.ndarray | None = None,
    settled: np.ndarray | None = None,
    wanted: np.ndarray | None = None,
    *,
    from_all_sources: bool = False,
) -> Assignment:
    """Minimise the total of ``cost[row, label]``, with these cluster sizes and `cell_bounds`.

    `codes` are the rows' groups. `prices`, from a similar problem, make it quicker. `settled`
    counts, for each (group, cluster), other rows that stay where they are. `wanted` gives the
    exact counts, in place of the bounds. `from_all_sources` searches a large network in the way
    of a small one. That is slower, and chooses differently among labels of equal cost.
    """
    n_rows, n_clusters = cost.shape
    if settled is None:
        settled = np.zeros((codes.max() + 1, n_clusters), np.int64)
    group_sizes = np.bincount(codes, minlength=len(settled)) + settled.sum(axis=1)
    shape = len(group_sizes), n_clusters
    prices = np.zeros((len(group_sizes) + 1, n_clusters)) if prices is None else prices.copy()
    labels = cheapest(cost, codes, prices)
    low, high = cell_bounds(group_sizes, sizes, tolerance) if wanted is None else (wanted, wanted)
    counts = count_cells(labels, codes, shape) + settled
    network = _initial_network(counts, np.maximum(low, settled), high, sizes, prices)
    search = _empty_search(prices.size, n_clusters)
    start = _ALL_SOURCES if from_all_sources or low.size <= _FEW_CELLS else 0
    while n_to_move := network.surplus[network.surplus > 0].sum():
        room = min(n_to_move, n_rows // low.size + _SPARE_ROOM)
        moves = _empty_moves(count_cells(labels, codes, shape), room)
        _fill_moves(cost, codes, labels, moves)
        _move_surplus(cost, network, moves, search, labels, start)
        if network.surplus[network.surplus > 0].sum() == n_to_move:
            raise NoAssignmentError(
                "The values are too large or too small to compare. Rescale them."
            )
    return Assignment(labels, prices)


def _initial_network(
    counts: np.ndarray, low: np.ndarray, high: np.ndarray, sizes: np.ndarray, prices: np.ndarray
) -> _Network:
    """Return the flow nearest to `counts` that suits the `prices`, which it shares."""
    # Complementary slackness: a cell whose price is above its cluster's must be at its lower
    # bound, and one whose price is below at its upper bound.
    premium = prices[:-1] - prices[-1]
    noise = 1e-12 * np.ptp(prices)
    flow = np.where(premium < -noise, high, np.minimum(np.maximum(counts, low), high))
    flow = np.where(premium > noise, low, flow)
    surplus = np.vstack([counts - flow, flow.sum(axis=0) - sizes])
    return _Network(low.ravel(), high.ravel(), flow.ravel(), surplus.ravel(), prices.reshape(-1))


def _empty_moves(counts: np.ndarray, spare_room: int) -> _Moves:
    n_clusters = counts.shape[1]
    shape = counts.size, n_clusters
    starts = np.zeros(counts.size + 1, np.int64)
    np.cumsum(counts + spare_room, out=starts[1:])
    return _Moves(
        best_costs=np.full(shape, np.inf),
        best_rows=np.full(shape, -1, np.int32),
        lengths=np.zeros(shape, np.int32),
        bases=np.full(shape, -1),
        members=np.empty(starts[-1], np.int32),
        starts=starts,
        n_first=counts.ravel(),
        heap_costs=np.empty(n_clusters * starts[-1]),
        heap_rows=np.empty(n_clusters * starts[-1], np.int32),
        heaps_end=np.zeros(1, np.int64),
    )


def _empty_search(n_nodes: int, n_clusters: int) -> _Search:
    most_edges = n_nodes * (n_clusters + 3)
    return _Search(
        queue_distances=np.empty(most_edges),
        queue_nodes=np.empty(most_edges, np.int32),
        distance=np.full(n_nodes, np.inf),
        previous=np.empty(n_nodes, np.int64),
        sinks=np.empty(n_nodes, np.int64),
        visited=np.empty(n_nodes, np.int64),
        n_visited=np.zeros(1, np.int64),
    )


@hot_kernel
def _choose_cheapest(
    cost: np.ndarray, codes: np.ndarray, prices: np.ndarray, labels: np.ndarray
) -> None:
    for row in range(len(cost)):
        best = 0
        least = np.inf
        for cluster in range(cost.shape[1]):
            net = cost[row, cluster] - prices[codes[row], cluster]
            best = cluster if net < least else best
            least = min(net, least)
        labels[row] = best


@hot_kernel
def _fill_moves(cost: np.ndarray, codes: np.ndarray, labels: np.ndarray, moves: _Moves) -> None:
    best_costs, best_rows, lengths = moves.best_costs, moves.best_rows, moves.lengths
    members, starts = moves.members, moves.starts
    n_clusters = cost.shape[1]
    for row in range(len(cost)):
        own = labels[row]
        cell = codes[row] * n_clusters + own
        members[starts[cell] + lengths[cell, own]] = row
        own_cost = cost[row, own]
        for target in range(n_clusters):
            extra_cost = cost[row, target] - own_cost
            lengths[cell, target] += 1
            if extra_cost <= best_costs[cell, target]:
                best_rows[cell, target] = row if extra_cost < best_costs[cell, target] else -1
                best_costs[cell, target] = extra_cost


@hot_step
def _find_best_row(
    cost: np.ndarray, moves: _Moves, cell: int, target: int, labels: np.ndarray
) -> None:
    """Look in the heap for the cheapest row that is still in the cell. Make the heap if need be."""
    keys, rows = moves.heap_costs, moves.heap_rows
    own = cell % cost.shape[1]
    length = signed(moves.lengths[cell, target])
    base = moves.bases[cell, target]
    top = signed(0)  # A literal 0 would compile the heap's steps once more.
    if base < 0:
        base = moves.bases[cell, target] = moves.heaps_end[0]
        start = moves.starts[cell]
        moves.heaps_end[0] += moves.starts[cell + 1] - start
        for at in range(length):
            row = rows[base + at] = moves.members[start + at]
            keys[base + at] = cost[row, target] - cost[row, own]
        # In two steps, so that ties fall as if the heap had been there from the start.
        n_first = moves.n_first[cell]
        for at in range(n_first // 2 - 1, -1, -1):
            sift_down(keys, rows, base, n_first, at, at)
        for at in range(n_first, length):
            push(keys, rows, base, at, keys[base + at], signed(rows[base + at]))
    while length and labels[rows[base]] != own:
        length -= 1
        sift_down(keys, rows, base, length, top, length)
    moves.lengths[cell, target] = length
    moves.best_costs[cell, target] = keys[base] if length else np.inf
    moves.best_rows[cell, target] = rows[base] if length else -1


@hot_step
def _shortest_paths(
    cost: np.ndarray,
    network: _Network,
    moves: _Moves,
    search: _Search,
    labels: np.ndarray,
    source: int,
) -> int:
    """Run Dijkstra's algorithm, and add the distances to the prices.

    It runs from `_ALL_SOURCES`, the nodes with a surplus, to all nodes that lack a row, or else
    from one `source` to the nearest of those. Fills `search.sinks`, and returns their number.
    """
    low, high, flow, surplus, prices = network
    best_costs, best_rows = moves.best_costs, moves.best_rows
    queue_distances, queue_nodes, distance, previous, sinks, visited, _ = search
    n_cells, n_clusters = best_costs.shape
    is_local = source != _ALL_SOURCES
    top = signed(0)  # A literal 0 would compile the heap's steps once more.

    for at in range(search.n_visited[0]):
        distance[visited[at]] = np.inf
    n_queued = signed(0)
    n_sinks = signed(is_local)
    for node in range(max(source, 0), source + 1 if is_local else len(distance)):
        n_sinks += surplus[node] < 0
        if surplus[node] > 0:
            distance[node] = queue_distances[n_queued] = 0.0
            previous[node] = -1
            visited[n_queued] = queue_nodes[n_queued] = node
            n_queued += 1
    n_visited = n_queued

    n_found = 0
    reached = 0.0
    nearest_sink = np.inf  # A local search need look no further.
    while n_queued and n_found < n_sinks:
        reached = queue_distances[top]
        node = signed(queue_nodes[top])
        if reached >= nearest_sink:
            n_found = 1
            break
        n_queued -= 1
        sift_down(queue_distances, queue_nodes, top, n_queued, top, n_queued)
        if reached > distance[node]:
            continue
        if surplus[node] < 0:
            sinks[n_found] = node
            n_found += 1
        cluster = node % n_clusters
        for branch in range(n_clusters if node < n_cells else n_cells // n_clusters):
            length = 0.0
            if node >= n_cells:  # From a cluster back to one of its cells.
                other = branch * n_clusters + cluster
                is_open = flow[other] > low[other]
            elif branch == cluster:  # From a cell on to its cluster.
                other = n_cells + cluster
                is_open = flow[node] < high[node]
            else:  # To the same group's cell in another cluster, by the cheapest row to move.
                other = node - cluster + branch
                # If the best row has left, the next costs no less.
                least = reached + best_costs[node, branch] + prices[node] - prices[other]
                if is_local and least >= min(distance[other], nearest_sink):
                    continue
                if distance[other] <= reached:
                    continue
                row = best_rows[node, branch]
                if row < 0 or labels[row] != cluster:
                    _find_best_row(cost, moves, node, branch, labels)
                length = best_costs[node, branch]
                is_open = True  # Without a row, the length is infinite.
            further = reached + max(length + prices[node] - prices[other], 0.0)
            if is_open and further < min(distance[other], nearest_sink):
                if distance[other] == np.inf:
                    visited[n_visited] = other
                    n_visited += 1
                distance[other] = further
                previous[other] = node
                push(queue_distances, queue_nodes, top, n_queued, further, other)
                n_queued += 1
                if is_local and surplus[other] < 0:
                    nearest_sink = further
                    sinks[0] = other

    for at in range(n_visited):
        prices[visited[at]] += min(distance[visited[at]] - reached, 0.0)
    search.n_visited[0] = n_visited
    return n_found


@hot_step
def _move_row(cost: np.ndarray, moves: _Moves, origin: int, cell: int, labels: np.ndarray) -> bool:
    """Move the cheapest row from cell `origin` to `cell`. Return whether that fills its heaps."""
    best_costs, best_rows, lengths, bases = moves[:4]
    cluster = cell % cost.shape[1]
    row = signed(best_rows[origin, cluster])
    labels[row] = cluster
    start = moves.starts[cell]
    room = moves.starts[cell + 1] - start
    if lengths[cell, cluster] < room:  # Otherwise every target has its heap already.
        moves.members[start + lengths[cell, cluster]] = row
        lengths[cell, cluster] += 1
    is_full = False
    for target in range(cost.shape[1]):
        if target == cluster:
            continue
        extra_cost = cost[row, target] - cost[row, cluster]
        if bases[cell, target] >= 0:
            length = signed(lengths[cell, target])
            push(moves.heap_costs, moves.heap_rows, bases[cell, target], length, extra_cost, row)
        if extra_cost < best_costs[cell, target]:
            best_costs[cell, target] = extra_cost
            best_rows[cell, target] = row
        lengths[cell, target] += 1
        is_full |= lengths[cell, target] == room
    return is_full


@hot_kernel
def _move_surplus(
    cost: np.ndarray,
    network: _Network,
    moves: _Moves,
    search: _Search,
    labels: np.ndarray,
    start: int,
) -> None:
    """Move rows along shortest paths that share no node, until done or a heap is full.

    The paths begin at `_ALL_SOURCES` at once, or else at one node after another from `start` on.
    """
    flow, surplus = network.flow, network.surplus
    distance, previous = search.distance, search.previous
    n_cells = len(flow)
    used = -1.0  # In place of the distance of a node that a path has passed.
    is_full = False
    n_found = 1
    while n_found and not is_full:
        while start != _ALL_SOURCES and start + 1 < len(surplus) and surplus[start] <= 0:
            start += 1
        n_found = _shortest_paths(cost, network, moves, search, labels, start)
        for sink in search.sinks[:n_found]:
            source = sink
            while previous[source] >= 0 and distance[source] != used:
                source = previous[source]
            if distance[source] == used:
                continue
            surplus[source] -= 1
            surplus[sink] += 1
            distance[source] = used
            node = sink
            while node != source:
                origin = previous[node]
                distance[node] = used
                if node >= n_cells:
                    flow[origin] += 1
                elif origin >= n_cells:
                    flow[node] -= 1
                else:
                    is_full |= _move_row(cost, moves, origin, node, labels)
                node = origin
