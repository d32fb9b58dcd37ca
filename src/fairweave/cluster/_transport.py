"""Balanced assignment: the cheapest labels that give every cluster the population's mix.

This is a minimum-cost flow. Rows flow to *cells* (a group within a cluster), and each cell
passes between its lower and upper bound on to its cluster, which takes exactly its size. Every
cell and cluster has a price. Each row starts where cost less price is least, and shortest paths
among the cells then move the surplus, one row at a time, while the prices keep all rows content.
Good starting prices leave little to move.
"""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed


class Assignment(NamedTuple):
    """Labels, and the prices that prove them optimal."""

    labels: np.ndarray
    prices: np.ndarray  # (group, cluster), then one more row for the clusters themselves


def cheapest(cost: np.ndarray, codes: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Return the cluster where each row's cost, less its group's price, is least."""
    labels = np.empty(len(cost), np.int32)
    _choose(cost, codes, prices, labels)
    return labels


def count_cells(labels: np.ndarray, codes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the number of rows of each (group, cluster)."""
    return np.bincount(codes * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape)


def cell_bounds(
    group_sizes: np.ndarray, sizes: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts that are less than ``1 + tolerance x target`` from share x size."""
    n, scaled = group_sizes.sum(), np.outer(group_sizes, sizes)
    width = np.minimum(float(tolerance) * scaled, n * n).astype(np.int64)
    return np.maximum((scaled - width) // n, 0), -((scaled + width) // -n)


def balanced_assignment(
    cost: np.ndarray,
    codes: np.ndarray,
    sizes: np.ndarray,
    tolerance: float = 0.0,
    prices: np.ndarray | None = None,
) -> Assignment:
    """Minimise the total of ``cost[row, label]``, with these cluster sizes and `cell_bounds`."""
    (n, c), group_sizes = cost.shape, np.bincount(codes)
    shape = len(group_sizes), c
    prices = np.zeros((shape[0] + 1, c)) if prices is None else prices.copy()
    low, high = cell_bounds(group_sizes, sizes, tolerance)
    labels = cheapest(cost, codes, prices)
    counts = count_cells(labels, codes, shape)
    # A cell that is dearer than its cluster must be at its lower bound, a cheaper one at its upper.
    premium, noise = prices[:-1] - prices[-1], 1e-12 * np.ptp(prices)
    flow = np.select([premium > noise, premium < -noise], [low, high], np.clip(counts, low, high))
    surplus = np.vstack([counts - flow, flow.sum(axis=0) - sizes]).ravel()
    while to_move := surplus[surplus > 0].sum():
        room = min(to_move, n // flow.size + 64)
        bounds = np.r_[0, np.cumsum(count_cells(labels, codes, shape) + room)]
        heaps = np.empty((c, bounds[-1])), np.empty((c, bounds[-1]), np.int32)
        lengths = np.zeros((flow.size, c), np.int64)
        _fill_heaps(cost, codes, labels, heaps, bounds, lengths)
        n_edges = prices.size * (c + 3)
        _move_surplus(
            cost,
            (low.ravel(), flow.reshape(-1), high.ravel(), surplus, prices.reshape(-1)),
            (heaps, bounds, lengths),
            (np.empty(n_edges), np.empty(n_edges, np.int32)),
            (np.empty(prices.size), *np.empty((2, prices.size), np.int64)),
            labels,
        )
    return Assignment(labels, prices)


@kernel
def _choose(cost: np.ndarray, codes: np.ndarray, prices: np.ndarray, labels: np.ndarray) -> None:
    for row in range(len(cost)):
        best, least = 0, np.inf
        for cluster in range(cost.shape[1]):
            net = cost[row, cluster] - prices[codes[row], cluster]
            best, least = cluster if net < least else best, min(net, least)
        labels[row] = best


@hot_step
def _push(keys: np.ndarray, items: np.ndarray, base: int, size: int, key: float, item: int) -> None:
    """Add to the heap of `size` entries that starts at `base`."""
    while size and key < keys[base + (size - 1) // 2]:
        parent = (size - 1) // 2
        keys[base + size], items[base + size] = keys[base + parent], items[base + parent]
        size = parent
    keys[base + size], items[base + size] = key, item


@hot_step
def _sink(keys: np.ndarray, items: np.ndarray, base: int, size: int, at: int, source: int) -> None:
    """Put entry `source` in place of entry `at`, and let it sink to where it belongs."""
    key, item = keys[base + source], items[base + source]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += keys[base + min(child + 1, size - 1)] < keys[base + child]
        if key <= keys[base + child]:
            break
        keys[base + at], items[base + at] = keys[base + child], items[base + child]
        at = child
    keys[base + at], items[base + at] = key, item


@kernel
def _fill_heaps(
    cost: np.ndarray,
    codes: np.ndarray,
    labels: np.ndarray,
    heaps: tuple[np.ndarray, np.ndarray],
    bounds: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """For each cell and other cluster, heap the cell's rows by the cost of going there."""
    (keys, rows), c = heaps, cost.shape[1]
    for row in range(len(cost)):
        cell = codes[row] * c + labels[row]
        for target in range(c):
            at = bounds[cell] + lengths[cell, target]
            keys[target, at], rows[target, at] = cost[row, target] - cost[row, labels[row]], row
            lengths[cell, target] += target != labels[row]
    for cell in range(len(lengths)):
        for target in range(c):
            for at in range(lengths[cell, target] // 2 - 1, -1, -1):
                _sink(keys[target], rows[target], bounds[cell], lengths[cell, target], at, at)


@hot_step
def _shortest_paths(
    network: tuple, exits: tuple, queue: tuple, paths: tuple, labels: np.ndarray
) -> int:
    """Run Dijkstra's search from all nodes with a surplus, and raise the prices by the distances.

    Lists the nodes that lack a row, nearest first, and returns their number.
    """
    (low, flow, high, surplus, prices), ((keys, rows), bounds, lengths) = network, exits
    (waiting_keys, waiting), (distance, previous, lacking) = queue, paths
    (n_cells, c), zero = lengths.shape, signed(0)
    size, n_lacking, n_found, reached = zero, 0, 0, 0.0
    for node in range(len(distance)):
        distance[node], previous[node] = 0.0 if surplus[node] > 0 else np.inf, -1
        waiting_keys[size], waiting[size] = 0.0, node
        size, n_lacking = size + (surplus[node] > 0), n_lacking + (surplus[node] < 0)
    while size and n_found < n_lacking:
        reached, node, size = waiting_keys[0], signed(waiting[0]), size - 1
        _sink(waiting_keys, waiting, zero, size, zero, size)
        if reached > distance[node]:
            continue
        lacking[n_found] = node
        n_found, cluster = n_found + (surplus[node] < 0), node % c
        for branch in range(c if node < n_cells else n_cells // c):
            if node >= n_cells:  # From a cluster back to one of its cells.
                other, length = branch * c + cluster, 0.0
                is_open = flow[other] > low[other]
            elif branch == cluster:  # From a cell on to its cluster.
                other, length, is_open = n_cells + cluster, 0.0, flow[node] < high[node]
            elif distance[node - cluster + branch] <= reached:
                continue
            else:  # To the same group's cell in another cluster, past rows that have left.
                base, left = bounds[node], lengths[node, branch]
                while left and labels[rows[branch, base]] != cluster:
                    left = lengths[node, branch] = left - 1
                    _sink(keys[branch], rows[branch], base, left, zero, left)
                other, length, is_open = node - cluster + branch, keys[branch, base], left > 0
            further = reached + max(length + prices[node] - prices[other], 0.0)
            if is_open and further < distance[other]:
                distance[other], previous[other] = further, node
                _push(waiting_keys, waiting, zero, size, further, other)
                size += 1
    for node in range(len(prices)):
        prices[node] += min(distance[node] - reached, 0.0)
    return n_found


@kernel
def _move_surplus(
    cost: np.ndarray, network: tuple, exits: tuple, queue: tuple, paths: tuple, labels: np.ndarray
) -> None:
    """Move rows along shortest paths that share no node, until done or a heap is full."""
    (_, flow, _, surplus, _), ((keys, rows), bounds, lengths) = network, exits
    (distance, previous, lacking), (n_cells, c), is_full, n_found = paths, lengths.shape, False, 1
    while n_found and not is_full:
        n_found = _shortest_paths(network, exits, queue, paths, labels)
        for node in lacking[:n_found]:
            source = node
            while previous[source] >= 0 and distance[source] >= 0:
                source = previous[source]
            if distance[source] < 0:  # The mark of a node that a path has used.
                continue
            surplus[source], surplus[node] = surplus[source] - 1, surplus[node] + 1
            distance[source] = -1
            while node != source:
                origin, cluster, distance[node] = previous[node], node % c, -1
                if node >= n_cells:
                    flow[origin] += 1
                elif origin >= n_cells:
                    flow[node] -= 1
                else:
                    row = signed(rows[cluster, bounds[origin]])
                    labels[row] = cluster
                    for target in range(c):
                        if target != cluster:
                            key, size = (
                                cost[row, target] - cost[row, cluster],
                                lengths[node, target],
                            )
                            _push(keys[target], rows[target], bounds[node], size, key, row)
                            lengths[node, target] += 1
                            is_full |= bounds[node] + size + 1 == bounds[node + 1]
                node = origin
