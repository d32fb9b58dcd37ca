"""The state of NN-Descent: for each node, bounded priority queues of the nearest nodes met so far.

Queue 0, the plain queue, takes any node. Each further queue serves a quota, and takes only the
groups that fill it. A queue is a sorted run of int64 entries. From the top, an entry holds

- 32 bits: the float32 squared distance, so that entries sort by distance,
- 31 bits: the node,
- 1 bit: whether the entry is new, which means that no local join has used it yet.
"""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.simd import aligned_zeros, count, load, select, spread, store
from fairweave._compute.threads import in_blocks, in_shares
from fairweave.neighbors._distances import KernelPoints, squared_distance

PLAIN = 0  # As the queue of a quota, it means that there is none.
POOLED = 1  # All pooled quotas use this queue, as a node has only its own group's.

EMPTY = 0x7F800000_FFFFFFFE  # An infinite distance, to no node.
NEW_BIT = 1
_NODE_BITS = 0xFFFFFFFE
_ENTRIES_PER_BLOCK = 2**17
INT64_LANES = 8  # Every queue is a whole number of vectors wide.


class Queues(NamedTuple):
    """Queue q of node v is ``entries[v, bounds[q] : bounds[q + 1]]``."""

    entries: np.ndarray  # A view that follows a spare row, as `push` reads one place before.
    bounds: np.ndarray
    to_beat: np.ndarray  # For each queue, the column of `entries` that a join's nodes must beat.
    codes: np.ndarray  # Each node's group.
    queue_for_others: np.ndarray  # Pooled: where a node of each group keeps all other groups.
    queue_for_group: np.ndarray  # Proportional: where every node keeps each group.
    is_pooled: bool

    def widened(self, min_widths: np.ndarray) -> Self:
        """Return queues that are at least this wide, with the same entries, all marked new."""
        widths = np.ceil(min_widths / INT64_LANES).astype(np.int64) * INT64_LANES
        bounds = np.r_[0, np.cumsum(widths)]
        entries = aligned_zeros((len(self.codes) + 1, bounds[-1]), np.int64)[1:]
        in_shares(lambda start, stop: entries[start:stop].fill(EMPTY), len(entries))
        for queue in range(len(self.bounds) - 1):
            old = self.entries[:, self.bounds[queue] : self.bounds[queue + 1]]
            front = entries[:, bounds[queue] : bounds[queue] + old.shape[1]]
            np.bitwise_or(old, old != EMPTY, out=front)  # True is the NEW_BIT.
        return self._replace(entries=entries, bounds=bounds, to_beat=bounds[1:] - 1)

    def nearest(self, nodes: np.ndarray, queue: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first k nodes in one queue of each of `nodes`, and their squared distances."""
        start = self.bounds[queue]
        found = np.empty((len(nodes), k), np.int32)
        squared = np.empty((len(nodes), k), np.float32)

        def unpack(first: int, last: int) -> None:
            entries = self.entries[nodes[first:last], start : start + k]
            found[first:last] = (entries & _NODE_BITS) >> 1
            squared.view(np.int32)[first:last] = entries >> 32

        in_blocks(unpack, len(nodes), 1 + _ENTRIES_PER_BLOCK // k)
        return found, squared


@hot_step
def new_entry(squared: float, node: int) -> int:
    """Pack a squared distance and a node."""
    distance_bits = signed(np.float32(max(squared, 0.0)).view(np.int32))
    return (distance_bits << 32) | (node << 1) | NEW_BIT


@hot_step
def node_of(entry: int) -> int:
    """Unpack an entry's node."""
    return (entry & _NODE_BITS) >> 1


@hot_step
def squared_of(entry: int) -> np.float32:
    """Unpack an entry's squared distance."""
    return np.int32(entry >> 32).view(np.float32)


@hot_step
def quota_queue(queues: Queues, node: int, other: int) -> int:
    """Return the quota queue of `node` that takes `other`, or `PLAIN` if none does."""
    own_group, other_group = queues.codes[node], queues.codes[other]
    pooled = queues.queue_for_others[own_group] * (own_group != other_group)
    return pooled + queues.queue_for_group[other_group]  # At least one of the two is 0.


@hot_step
def improves(queues: Queues, node: int, queue: int, entry: int) -> bool:
    """Algorithm 2's test: the entry is nearer than the worst, or fills a gap, and is not there."""
    entries = queues.entries
    start, stop = queues.bounds[queue], queues.bounds[queue + 1]
    if entry >= entries[node, stop - 1]:
        return False
    n_different = 0
    for at in range(start, stop, INT64_LANES):
        n_different += count((load(entries, (node, at)) & _NODE_BITS) != (entry & _NODE_BITS))
    return n_different == stop - start


@hot_step
def push(queues: Queues, node: int, queue: int, entry: int) -> None:
    """Put an entry in its place in a queue and drop the worst, if it `improves` the queue."""
    if not improves(queues, node, queue, entry):
        return
    entries = queues.entries
    start, stop = queues.bounds[queue], queues.bounds[queue + 1]
    first = min(entries[node, start], entry)
    # Insertion without branches: each place takes the median of the new entry, its own entry
    # and the one before it.
    new = spread(entry)
    for at in range(stop - INT64_LANES, start - 1, -INT64_LANES):
        own = load(entries, (node, at))
        before = load(entries, (node, at - 1))
        store(entries, (node, at), select(own <= new, own, select(before > new, before, new)))
    entries[node, start] = first


@hot_step
def push_to_all(queues: Queues, node: int, entry: int) -> None:
    """Push an entry to the node's plain queue, and to the quota queue that takes it."""
    push(queues, node, signed(PLAIN), entry)
    queue = quota_queue(queues, node, node_of(entry))
    if queue != PLAIN:
        push(queues, node, queue, entry)


@kernel
def fill_gaps(
    points: KernelPoints,
    queues: Queues,
    queue: int,
    nodes: np.ndarray,
    eligible: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fill one queue of each node, by going round the `eligible` nodes from its offset on."""
    entries = queues.entries
    last = queues.bounds[queue + 1] - 1
    for place in range(len(nodes)):
        node = signed(nodes[place])
        for turn in range(len(eligible)):
            if entries[node, last] != EMPTY:
                break
            other = signed(eligible[(offsets[place] + turn) % len(eligible)])
            if other != node:
                push(queues, node, queue, new_entry(squared_distance(points, node, other), other))
