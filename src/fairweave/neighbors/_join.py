"""The local join of NN-Descent: compare the members of each bag, and list the useful finds."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from fairweave.kernels import hot_step, kernel, signed
from fairweave.neighbors._pools import (
    EMPTY,
    Bags,
    Pools,
    improves,
    offer,
    pack,
    quota_pool,
)
from fairweave.neighbors._select import append
from fairweave.neighbors._space import squared_distance
from fairweave.simd import LANES, load


def work_for(points: Any, room: int, n_nodes: int) -> tuple[np.ndarray, ...]:
    """Return scratch space for `join`, on bags with `room` members of each age."""
    size, n_columns = 2 * room + 2 * LANES, 0 if isinstance(points, tuple) else points.shape[1]
    floats = [(size, n_columns), (size * size,), (size, size), (size,), (size,)]
    integers = np.zeros((3, size), np.int32)
    return *(np.zeros(shape, np.float32) for shape in floats), *integers, np.zeros(n_nodes, bool)


def _fill_table(points: Any, nodes: np.ndarray, n_new: int, work: tuple) -> None:
    """Write the squared distances from the first `n_new` nodes to all into the work's table."""
    raise NotImplementedError


def _by_products(points: Any, nodes: np.ndarray, n_new: int, work: tuple) -> None:
    offsets, products, table, norms = work[:4]
    origin = points[nodes[0]]  # Nearby, so that the products lose no precision.
    for at in range(len(nodes)):
        point, offset, norm = points[nodes[at]], offsets[at], np.float32(0)
        for column in range(len(origin)):
            offset[column] = point[column] - origin[column]
            norm += offset[column] * offset[column]
        norms[at] = norm
    block = products[: n_new * len(nodes)].reshape(n_new, len(nodes))
    np.dot(offsets[:n_new], offsets[: len(nodes)].T, block)
    for row in range(n_new):
        for at in range(len(nodes)):
            table[row, at] = norms[row] + norms[at] - block[row, at] - block[row, at]


def _by_pairs(points: Any, nodes: np.ndarray, n_new: int, work: tuple) -> None:
    for row in range(n_new):
        for at in range(len(nodes)):
            work[2][row, at] = squared_distance(points, signed(nodes[row]), signed(nodes[at]))


@overload(_fill_table, jit_options={"fastmath": {"reassoc", "contract"}})
def _choose_table(points: Any, nodes: np.ndarray, n_new: int, work: tuple) -> Any:
    return _by_products if isinstance(points, types.Array) else _by_pairs


@hot_step
def _list_offers(
    pools: Pools,
    is_pooled: bool,
    work: tuple,
    n_new: int,
    size: int,
    offers: np.ndarray,
    n_offers: int,
) -> int:
    (table, _, near, nodes, codes, hits, _), (entries, bounds) = work[2:], pools[:2]
    for row in range(size):
        node, stop = signed(nodes[row]), size if row < n_new else n_new
        for at in range(0 if row < n_new else n_new):
            table[row, at] = table[at, row]
        table[row, row] = np.nan
        for at in range(stop, stop + LANES):
            table[row, at] = np.nan
        # A pooled quota loosens the limit for other groups only.
        worst = loosest = entries[node, bounds[1] - 1]
        for pool in range(1, len(bounds) - 1):
            loosest = max(loosest, entries[node, bounds[pool + 1] - 1])
        if pools.for_group[codes[row]]:
            worst = loosest
        elif is_pooled and not pools.for_others[codes[row]]:
            loosest = worst
        own_limit = np.int32(worst >> 32).view(np.float32)
        limit, n_hits = np.int32(loosest >> 32).view(np.float32), signed(0)
        for at in range(0, stop, LANES):
            new = load(table, (row, at))
            is_near = (new <= own_limit) | ((new <= limit) & (load(codes, at) != codes[row]))
            n_hits = append(near, hits, n_hits, new, load(nodes, at), is_near)
        for at in range(n_hits):
            other = signed(hits[at])
            entry, pool = pack(near[at], other), quota_pool(pools, node, other)
            offers[n_offers, 0], offers[n_offers, 1] = node, entry
            n_offers += improves(pools, node, signed(0), entry) or (
                pool > 0 and improves(pools, node, pool, entry)
            )
    return n_offers


@kernel
def join(points: Any, pools: Pools, bags: Bags, work: tuple, offers: np.ndarray) -> int:
    """Write a (node, entry) offer for each meeting that would improve a pool. Return how many."""
    (nodes, codes, _, in_bag), (members, sizes), n_offers = work[5:], bags, signed(0)
    is_pooled = bool(pools.for_others.any())
    for bag in range(len(members)):
        size = n_new = signed(0)
        for age in range(2 * (sizes[bag, 0] > 0)):
            n_new = size
            for node in members[bag, age, : sizes[bag, age]]:
                nodes[size], codes[size] = node, pools.codes[node]
                size, in_bag[node] = size + (not in_bag[node]), True
        for node in nodes[:size]:
            in_bag[node] = False
        if size < 2:
            continue
        _fill_table(points, nodes[:size], n_new, work)
        n_offers = _list_offers(pools, is_pooled, work, n_new, size, offers, n_offers)
    return n_offers


@kernel
def fill_gaps(
    points: Any, pools: Pools, pool: int, nodes: np.ndarray, donors: np.ndarray, starts: np.ndarray
) -> None:
    """Fill what is empty of each node's pool from `donors`, so that no quota stays unmet."""
    last = pools.bounds[pool + 1] - 1
    for place in range(len(nodes)):
        node = signed(nodes[place])
        for turn in range(len(donors)):
            if pools.entries[node, last] != EMPTY:
                break
            other = signed(donors[(starts[place] + turn) % len(donors)])
            if other != node:
                offer(pools, node, pool, pack(squared_distance(points, node, other), other))
