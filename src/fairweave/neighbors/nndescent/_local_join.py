"""The local join of NN-Descent: compare the members of a set, and update each one's queues."""

from functools import partial

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, kernel, signed
from fairweave._compute.simd import LANES, count, load, prefetch, spread, store
from fairweave._compute.threads import each, in_shares
from fairweave.neighbors._distances import KernelPoints
from fairweave.neighbors._shortlists import append
from fairweave.neighbors.nndescent._candidates import NEW, Candidates
from fairweave.neighbors.nndescent._distance_table import (
    ROWS_AT_ONCE,
    JoinBuffers,
    fill_table,
    load_members,
)
from fairweave.neighbors.nndescent._queues import (
    EMPTY,
    INT64_LANES,
    PLAIN,
    POOLED,
    Queues,
    improves,
    new_entry,
    push_to_all,
    quota_queue,
    squared_of,
)

_TABLE_ROWS = 4 * ROWS_AT_ONCE  # A cell's distances are computed for so many visitors at a time.
_UPDATES_PER_BLOCK = 2**22  # A block is as many candidate sets as can make that many.
_BLOCKS_PER_ROUND = 16
_BISECTIONS = 14  # They settle a float32's exponent, and six bits more.
_NO_GROUP = -1


def join_cells(
    points: KernelPoints,
    queues: Queues,
    members: np.ndarray,
    bounds: np.ndarray,
    visitors: np.ndarray,
    visitor_bounds: np.ndarray,
) -> None:
    """Offer the members of each cell to its visitors. Only the visitors' queues change.

    Cell c has ``members[bounds[c] : bounds[c + 1]]``, and its visitors are listed alike.
    """
    buffers = JoinBuffers.empty(points, _TABLE_ROWS, int(np.diff(bounds).max()))
    _join_cells(points, queues, members, bounds, visitors, visitor_bounds, buffers)


def join_candidates(points: KernelPoints, queues: Queues, candidates: Candidates) -> None:
    """Join each node's candidates.

    The sets overlap, so threads cannot update the queues as they go. In each round, a few blocks
    of sets list their updates. Then each thread applies those to its own share of the nodes.
    """
    n_nodes, n_ages, capacity = candidates.members.shape
    max_members = n_ages * capacity
    block_size = _UPDATES_PER_BLOCK // max_members**2
    # The blocks of a round each have a slot of scratch space, which the next round uses again.
    slots = range(_BLOCKS_PER_ROUND)
    buffers = [JoinBuffers.empty(points, max_members, max_members) for _ in slots]
    is_member = [np.zeros(n_nodes, bool) for _ in slots]
    updates = [np.empty((_UPDATES_PER_BLOCK, 2), np.int64) for _ in slots]

    def list_updates(start: int) -> np.ndarray:
        slot = start // block_size % _BLOCKS_PER_ROUND
        stop = start + block_size
        block = Candidates(candidates.members[start:stop], candidates.sizes[start:stop])
        n_updates = _join_sets(points, queues, block, buffers[slot], is_member[slot], updates[slot])
        return updates[slot][:n_updates]

    def apply(listed: list[np.ndarray], start: int, stop: int) -> None:
        for block_updates in listed:
            _apply_updates(queues, block_updates, start, stop)

    starts = range(0, n_nodes, block_size)
    for first in range(0, len(starts), _BLOCKS_PER_ROUND):
        listed = each(list_updates, starts[first : first + _BLOCKS_PER_ROUND])
        in_shares(partial(apply, listed), n_nodes)


@hot_kernel
def _join_cells(
    points: KernelPoints,
    queues: Queues,
    members: np.ndarray,
    bounds: np.ndarray,
    visitors: np.ndarray,
    visitor_bounds: np.ndarray,
    buffers: JoinBuffers,
) -> None:
    for cell in range(len(visitor_bounds) - 1):
        first, last = visitor_bounds[cell], visitor_bounds[cell + 1]
        if first == last:
            continue
        size = bounds[cell + 1] - bounds[cell]
        for at in range(size):
            buffers.nodes[at] = members[bounds[cell] + at]
            buffers.codes[at] = queues.codes[buffers.nodes[at]]
        load_members(points, buffers, size)
        for start in range(first, last, _TABLE_ROWS):
            nodes = visitors[start : min(start + _TABLE_ROWS, last)]
            for node in nodes:
                for at in range(0, queues.entries.shape[1], INT64_LANES):
                    prefetch(queues.entries, (node, at))
            fill_table(points, buffers, size, nodes)
            for row in range(len(nodes)):
                node = signed(nodes[row])
                for at in range(_shortlist_row(queues, buffers, node, row, size)):
                    entry = new_entry(buffers.near_squared[at], signed(buffers.near_nodes[at]))
                    push_to_all(queues, node, entry)


@kernel
def _join_sets(
    points: KernelPoints,
    queues: Queues,
    candidates: Candidates,
    buffers: JoinBuffers,
    is_member: np.ndarray,
    updates: np.ndarray,
) -> int:
    """List the (node, entry) updates that some candidate sets give, and return their number."""
    nodes, codes = buffers.nodes, buffers.codes
    all_codes = queues.codes
    members, sizes = candidates
    capacity = members.shape[2]
    n_updates = signed(0)
    for owner in range(len(members)):
        if sizes[owner, NEW] == 0:
            continue

        # Gather the distinct members, new ones first.
        size = n_new = signed(0)
        for age in range(2):
            for at in range(min(sizes[owner, age], capacity)):
                node = members[owner, age, at]
                nodes[size] = node
                codes[size] = all_codes[node]
                size += not is_member[node]
                is_member[node] = True
            if age == NEW:
                n_new = size
        for at in range(size):
            is_member[nodes[at]] = False

        if size > 1:
            load_members(points, buffers, size)
            fill_table(points, buffers, size, nodes[:n_new])
            n_updates = _list_updates(queues, buffers, n_new, size, updates, n_updates)
    return n_updates


@hot_step
def _list_updates(
    queues: Queues, buffers: JoinBuffers, n_new: int, size: int, updates: np.ndarray, n_updates: int
) -> int:
    """Add the updates from a table of the new members against all, and return the new count."""
    table = buffers.table
    for old in range(n_new, size):
        for new in range(n_new):
            table[old, new] = table[new, old]
    for member in range(size):
        node = signed(buffers.nodes[member])
        n_compared = size if member < n_new else n_new
        n_near = _shortlist_row(queues, buffers, node, member, n_compared)
        for at in range(n_near):
            other = signed(buffers.near_nodes[at])
            entry = new_entry(buffers.near_squared[at], other)
            queue = quota_queue(queues, node, other)
            updates[n_updates, 0] = node
            updates[n_updates, 1] = entry
            n_updates += improves(queues, node, signed(PLAIN), entry) or (
                queue != PLAIN and improves(queues, node, queue, entry)
            )
    return n_updates


@kernel
def _apply_updates(queues: Queues, updates: np.ndarray, start: int, stop: int) -> None:
    """Apply those of the (node, entry) updates that go to the nodes ``start:stop``."""
    for at in range(len(updates)):
        if start <= updates[at, 0] < stop:
            push_to_all(queues, updates[at, 0], updates[at, 1])


@hot_step
def _shortlist_row(queues: Queues, buffers: JoinBuffers, node: int, row: int, size: int) -> int:
    """Shortlist those of the first `size` members that are near enough for a queue of `node`.

    Its distances are in this `row` of the table. Returns the size of the shortlist.
    """
    nodes, codes, table = buffers.nodes, buffers.codes, buffers.table
    entries, bounds = queues.entries, queues.bounds
    group = queues.codes[node]
    n_queues = len(bounds) - 1
    store(table, (row, size), spread(np.float32(np.nan)))

    # The entries to beat give one limit for the node's own group, and one for others.
    worst_plain = entries[node, queues.to_beat[PLAIN]]
    worst = worst_plain
    if not queues.is_pooled or queues.queue_for_others[group] != PLAIN:
        for queue in range(1, n_queues):
            worst = max(worst, entries[node, queues.to_beat[queue]])
    own_limit = squared_of(worst_plain if queues.queue_for_group[group] == PLAIN else worst)
    others_limit = squared_of(worst)

    # Queues with gaps would let every member pass, so take about as many as they can hold.
    if worst_plain == EMPTY and (queues.is_pooled or n_queues == 1):
        n_with_itself = bounds[PLAIN + 1] + 1
        own_limit = _limit_for_count(buffers, row, size, signed(_NO_GROUP), n_with_itself)
        others_limit = own_limit
        if queues.is_pooled:
            width = bounds[POOLED + 1] - bounds[POOLED]
            others_limit = _limit_for_count(buffers, row, size, signed(group), width)

    n_near = signed(0)
    for at in range(0, size, LANES):
        squared = load(table, (row, at))
        if not count(squared <= max(own_limit, others_limit)):
            continue
        others = load(nodes, at)
        is_other_group = load(codes, at) != group
        is_near = (squared <= own_limit) | ((squared <= others_limit) & is_other_group)
        is_wanted = is_near & (others != node)
        n_near = append(
            buffers.near_squared, buffers.near_nodes, n_near, squared, others, is_wanted
        )
    return n_near


@hot_step
def _limit_for_count(
    buffers: JoinBuffers, row: int, size: int, except_group: int, n_wanted: int
) -> np.float32:
    """Return a limit that lets not many more than `n_wanted` members of a table's row pass."""
    table, codes = buffers.table, buffers.codes
    # Floats that are not negative sort as their bits do, so bisect the bits from 0 to infinity.
    low, high = 0, EMPTY >> 32
    for _ in range(_BISECTIONS):
        middle = (low + high) // 2
        limit = np.int32(middle).view(np.float32)
        n_below = 0
        for at in range(0, size, LANES):
            n_below += count((load(table, (row, at)) <= limit) & (load(codes, at) != except_group))
        if n_below >= n_wanted:
            high = middle
        else:
            low = middle
    return np.int32(high).view(np.float32)
