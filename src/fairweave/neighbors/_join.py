"""The local join of NN-Descent: compare the members of each bag, and list the useful finds."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.simd import LANES, count, load, multiply_add, spread, store
from fairweave._compute.threads import each, in_blocks, in_shares
from fairweave.neighbors._pools import (
    EMPTY,
    Bags,
    Pools,
    apply_offers,
    improves,
    offer,
    offer_to_pools,
    pack,
    quota_pool,
)
from fairweave.neighbors._select import append
from fairweave.neighbors._space import squared_distance

_OFFERS, _BLOCKS_AT_ONCE = 2**22, 16  # A block is as many bags as can make that many offers.
_CANCELS = 1e-3
_CHUNK = 64  # rows of a table


class Work(NamedTuple):
    """Scratch space for one set of nodes."""

    nodes: np.ndarray
    codes: np.ndarray
    offsets: np.ndarray  # From the first node. It is nearby, so products lose no precision.
    norms: np.ndarray
    products: np.ndarray
    table: np.ndarray  # Squared distances.
    near: np.ndarray  # A shortlist.
    hits: np.ndarray

    @classmethod
    def of_size(cls, points: Any, n_rows: int, n_nodes: int) -> "Work":
        size, width = n_nodes + 2 * LANES, 0 if isinstance(points, tuple) else points.shape[1]
        shapes = (size, width), size, n_rows * size, (n_rows, size), size
        nodes, codes, hits = np.zeros((3, size), np.int32)
        offsets, norms, products, table, near = (np.zeros(shape, np.float32) for shape in shapes)
        return cls(nodes, codes, offsets, norms, products, table, near, hits)


def _fill_table(points: Any, work: Work, size: int, start: int, stop: int) -> None:
    """Write the squared distances from nodes ``start:stop`` to all. `start` 0 must come first."""
    raise NotImplementedError


def _by_products(points: Any, work: Work, size: int, start: int, stop: int) -> None:
    nodes, _, offsets, norms, products, table = work[:6]
    for at in range(size if start == 0 else 0):
        node, origin, norm = unsigned(nodes[at]), unsigned(nodes[0]), np.float32(0)
        for column in range(points.shape[1]):
            offsets[at, column] = points[node, column] - points[origin, column]
            norm += offsets[at, column] * offsets[at, column]
        norms[at] = norm
    np.dot(
        offsets[start:stop], offsets[:size].T, products[: (stop - start) * size].reshape(-1, size)
    )
    for row in range(stop - start):
        for at in range(0, size, LANES):
            sums = load(norms, at) + norms[start + row]
            squared = multiply_add(load(products, row * size + at), -2, sums)
            store(table, (row, at), squared)
            # Two nodes that are near each other but far from the first cancel to noise.
            if count(squared <= sums * _CANCELS):
                for other in range(at, min(at + LANES, size)):
                    if table[row, other] <= (norms[other] + norms[start + row]) * _CANCELS:
                        ends = signed(nodes[start + row]), signed(nodes[other])
                        table[row, other] = squared_distance(points, *ends)


def _by_pairs(points: Any, work: Work, size: int, start: int, stop: int) -> None:
    nodes, table = work.nodes, work.table
    for row in range(start, stop):
        for at in range(size):
            table[row - start, at] = squared_distance(points, signed(nodes[row]), signed(nodes[at]))


@overload(_fill_table, jit_options={"fastmath": {"reassoc", "contract"}})
def _choose_table(points: Any, work: Work, size: int, start: int, stop: int) -> Any:
    return _by_products if isinstance(points, types.Array) else _by_pairs


@hot_step
def _bound(work: Work, row: int, size: int, except_code: int, n_wanted: int) -> Any:
    """Return a limit that lets not many more than `n_wanted` nodes of a table's row pass."""
    table, codes = work.table, work.codes
    low, high = 0, EMPTY >> 32  # Floats sort as their bits do.
    for _ in range(14):
        middle, n_below = (low + high) // 2, 0
        for at in range(0, size, LANES):
            is_below = load(table, (row, at)) <= np.int32(middle).view(np.float32)
            n_below += count(is_below & (load(codes, at) != except_code))
        low, high = (low, middle) if n_below >= n_wanted else (middle, high)
    return np.int32(high).view(np.float32)


@hot_step
def _shortlist(pools: Pools, work: Work, place: int, row: int, size: int) -> int:
    """List the nodes of a table's row that are near enough for some pool of node `place`."""
    (entries, bounds), (nodes, codes), table = pools[:2], work[:2], work.table
    node, code, n_hits = nodes[place], codes[place], signed(0)
    store(table, (row, size), spread(np.float32(np.nan)))
    worst = loosest = entries[node, bounds[1] - 1]
    # A pooled quota loosens the limit for other groups only.
    for pool in range(1, len(bounds) - 1 if pools.for_others[code] or not pools.is_pooled else 0):
        loosest = max(loosest, entries[node, bounds[pool + 1] - 1])
    own_limit = np.int32((loosest if pools.for_group[code] else worst) >> 32).view(np.float32)
    limit = np.int32(loosest >> 32).view(np.float32)
    if worst == EMPTY and (pools.is_pooled or len(bounds) == 2):
        own_limit = _bound(work, row, size, signed(-1), bounds[1] + 1)
        limit = (
            own_limit
            if len(bounds) == 2
            else _bound(work, row, size, signed(code), bounds[2] - bounds[1])
        )
    for at in range(0, size, LANES):
        new, ids = load(table, (row, at)), load(nodes, at)
        is_near = (new <= own_limit) | ((new <= limit) & (load(codes, at) != code))
        n_hits = append(work.near, work.hits, n_hits, new, ids, is_near & (ids != node))
    return n_hits


@hot_step
def _offer_rows(pools: Pools, work: Work, size: int, start: int, stop: int) -> None:
    for place in range(start, stop):
        for at in range(_shortlist(pools, work, place, place - start, size)):
            offer_to_pools(
                pools, signed(work.nodes[place]), pack(work.near[at], signed(work.hits[at]))
            )


@hot_step
def _list_offers(
    pools: Pools, work: Work, n_new: int, size: int, offers: np.ndarray, n_offers: int
) -> int:
    table = work.table
    for row in range(n_new, size):
        for at in range(n_new):
            table[row, at] = table[at, row]
    for row in range(size):
        node = signed(work.nodes[row])
        for at in range(_shortlist(pools, work, row, row, size if row < n_new else n_new)):
            other = signed(work.hits[at])
            entry, pool = pack(work.near[at], other), quota_pool(pools, node, other)
            offers[n_offers, 0], offers[n_offers, 1] = node, entry
            n_offers += improves(pools, node, signed(0), entry) or (
                pool > 0 and improves(pools, node, pool, entry)
            )
    return n_offers


def join_leaves(points: Any, pools: Pools, order: np.ndarray, leaf: int) -> None:
    """Compare all nodes in each run of `leaf`. The runs are disjoint, so no offer has to wait."""

    def run(start: int, stop: int) -> None:
        _join_leaves(points, pools, order[start:stop], leaf, Work.of_size(points, _CHUNK, leaf))

    in_blocks(run, len(order), 4096)


@kernel
def _join_leaves(points: Any, pools: Pools, order: np.ndarray, leaf: int, work: Work) -> None:
    for first in range(0, len(order), leaf):
        size = min(leaf, len(order) - first)
        for at in range(size):
            work.nodes[at], work.codes[at] = order[first + at], pools.codes[order[first + at]]
        for start in range(0, size, _CHUNK):
            _fill_table(points, work, size, start, min(start + _CHUNK, size))
            _offer_rows(pools, work, size, start, min(start + _CHUNK, size))


def join_bags(points: Any, pools: Pools, bags: Bags) -> None:
    """Compare the members of each bag. Bags overlap, so a few blocks list their offers first."""
    n, _, room = bags.members.shape
    block = _OFFERS // (2 * room) ** 2
    rooms = [
        (
            Work.of_size(points, 2 * room, 2 * room),
            np.zeros(n, bool),
            np.empty((_OFFERS, 2), np.int64),
        )
        for _ in range(_BLOCKS_AT_ONCE)
    ]

    def find(start: int) -> np.ndarray:
        work, in_bag, offers = rooms[start // block % _BLOCKS_AT_ONCE]
        part = Bags(*(array[start : start + block] for array in bags))
        return offers[: _join_bags(points, pools, part, work, in_bag, offers)]

    def apply(found: list[np.ndarray], start: int, stop: int) -> None:
        for offers in found:
            apply_offers(pools, offers, start, stop)

    starts = range(0, n, block)
    for first in range(0, len(starts), _BLOCKS_AT_ONCE):
        in_shares(partial(apply, each(find, starts[first : first + _BLOCKS_AT_ONCE])), n)


@kernel
def _join_bags(
    points: Any, pools: Pools, bags: Bags, work: Work, in_bag: np.ndarray, offers: np.ndarray
) -> int:
    (nodes, codes), (members, sizes), n_offers = work[:2], bags, signed(0)
    for bag in range(len(members)):
        size = n_new = signed(0)
        for age in range(2 * (sizes[bag, 0] > 0)):
            n_new = size
            for at in range(min(sizes[bag, age], members.shape[2])):
                node = members[bag, age, at]
                nodes[size], codes[size] = node, pools.codes[node]
                size, in_bag[node] = size + (not in_bag[node]), True
        for at in range(size):
            in_bag[nodes[at]] = False
        if size > 1:
            _fill_table(points, work, size, signed(0), n_new)
            n_offers = _list_offers(pools, work, n_new, size, offers, n_offers)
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
