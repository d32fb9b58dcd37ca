"""The state of NN-Descent: for each node, sorted pools of the nearest nodes met so far.

The first pool takes any node. Each further pool serves a quota, and takes only the groups that
fill it. An entry packs a float32 squared distance, a node and an *is new* bit into one int64,
so that entries sort by distance.
"""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.simd import count, load, select, spread, store

EMPTY = 0x7F800000_FFFFFFFE  # An infinite distance, to no node.
NODE_BITS = 0xFFFFFFFE
STRIDE = 8  # int64 lanes. Every pool is a whole number of these wide.


class Pools(NamedTuple):
    """Pool p of node v is ``entries[v, bounds[p] : bounds[p + 1]]``."""

    entries: np.ndarray  # A view that follows a spare row, as `offer` reads one place before.
    bounds: np.ndarray
    codes: np.ndarray
    # The quota pool for rows of each group, and for nodes of each group, or 0 for none. A pooled
    # quota goes by the first, and takes all other groups. A proportional one goes by the second.
    for_others: np.ndarray
    for_group: np.ndarray
    is_pooled: bool


class Bags(NamedTuple):
    """Sets of nodes to compare with each other. Two old members have met before."""

    members: np.ndarray  # (bag, new or old, place)
    sizes: np.ndarray  # (bag, new or old). Sampling counts on past the room that there is.


def unpack(entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes and the squared distances."""
    halves = np.ascontiguousarray(entries, "<i8").view("<u4")
    return (halves[..., ::2] >> 1).view(np.int32), halves[..., 1::2].view("<f4").copy()


@hot_step
def pack(distance: float, node: int) -> int:
    """Return a new entry."""
    return signed(np.float32(max(distance, 0.0)).view(np.int32)) << 32 | node << 1 | 1


@hot_step
def quota_pool(pools: Pools, node: int, other: int) -> int:
    """Return the quota pool of `node` that takes `other`, or 0."""
    own, theirs = pools.codes[node], pools.codes[other]
    return pools.for_group[theirs] + pools.for_others[own] * (own != theirs)


@hot_step
def improves(pools: Pools, node: int, pool: int, entry: int) -> bool:
    """Algorithm 2's test: the entry is nearer than the worst, or fills a gap, and is not there."""
    entries, start, stop = pools.entries, pools.bounds[pool], pools.bounds[pool + 1]
    if entry >= entries[node, stop - 1]:
        return False
    n_others = 0
    for at in range(start, stop, STRIDE):
        n_others += count((load(entries, (node, at)) & NODE_BITS) != (entry & NODE_BITS))
    return n_others == stop - start


@hot_step
def offer(pools: Pools, node: int, pool: int, entry: int) -> None:
    """Put an entry in its place in a pool, if it `improves` it."""
    if not improves(pools, node, pool, entry):
        return
    # Each place takes the middle one of the entry, its own and the one before it.
    entries, start = pools.entries, pools.bounds[pool]
    first, new = min(entries[node, start], entry), spread(entry)
    for at in range(pools.bounds[pool + 1] - STRIDE, start - 1, -STRIDE):
        own, before = load(entries, (node, at)), load(entries, (node, at - 1))
        store(entries, (node, at), select(own <= new, own, select(before > new, before, new)))
    entries[node, start] = first


@hot_step
def offer_to_pools(pools: Pools, node: int, entry: int) -> None:
    """Offer an entry to the node's first pool, and to the quota pool that takes it."""
    offer(pools, node, signed(0), entry)
    pool = quota_pool(pools, node, (entry & NODE_BITS) >> 1)
    if pool:
        offer(pools, node, pool, entry)


@kernel
def apply_offers(pools: Pools, offers: np.ndarray, start: int, stop: int) -> None:
    """Make those of the (node, entry) offers that go to the nodes ``start:stop``."""
    for at in range(len(offers)):
        if start <= offers[at, 0] < stop:
            offer_to_pools(pools, offers[at, 0], offers[at, 1])


@kernel
def bag_own_neighbors(pools: Pools, bags: Bags, start: int, stop: int, n_own: np.ndarray) -> None:
    """Start each node's bag with the nearest new and old entries of its pools, in turn."""
    (entries, bounds), (members, sizes) = pools[:2], bags
    for node in range(start, stop):
        sizes[node, 0], sizes[node, 1], members[node, 1, 0] = 0, 1, node
        for rank in range(bounds[1]):
            for pool in range(len(bounds) - 1):
                at = bounds[pool] + rank
                if at >= bounds[pool + 1] or entries[node, at] == EMPTY:
                    continue
                age = 1 - (entries[node, at] & 1)
                if sizes[node, age] < members.shape[2] // 2:
                    size, other = sizes[node, age], (entries[node, at] & NODE_BITS) >> 1
                    members[node, age, size] = other
                    sizes[node, age] += not has(members[node, age], size, other)
                    entries[node, at] &= ~1
        n_own[node, 0], n_own[node, 1] = sizes[node, 0], sizes[node, 1]


@kernel
def bag_reverse_neighbors(bags: Bags, n_own: np.ndarray, seed: int, start: int, stop: int) -> None:
    """Fill the bags ``start:stop`` with an even sample of the nodes whose own part lists them."""
    (members, sizes), room = bags, bags.members.shape[2]
    for node in range(len(members)):
        for age in range(2):
            for other in members[node, age, age : n_own[node, age]]:
                if start <= other < stop:
                    place, first = signed(sizes[other, age]), n_own[other, age]
                    sizes[other, age] += 1
                    if place >= room:
                        luck = ((node + seed) * 0x9E3779B1 + other) * 0x85EBCA6B >> 20 & 0xFFFFFFFF
                        place = first + (luck * (place - first + 1) >> 32)
                    if place < room:
                        members[other, age, place] = node


@hot_step
def has(nodes: np.ndarray, size: int, node: int) -> bool:
    """Say whether `node` is among the first `size`."""
    found = False
    for at in range(size):
        found |= nodes[at] == node
    return found
