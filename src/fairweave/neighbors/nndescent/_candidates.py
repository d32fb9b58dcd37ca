"""The candidate sets of one iteration: each node's neighbors and reverse neighbors, sampled."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.threads import in_blocks, in_shares
from fairweave.neighbors.nndescent._queues import EMPTY, NEW_BIT, Queues, node_of

NEW, OLD = 0, 1  # A candidate's age. Two old ones have been compared before.

_NODES_PER_BLOCK = 8192


class Candidates(NamedTuple):
    """For each node, a set of nodes to compare with each other."""

    members: np.ndarray  # (node, age, capacity)
    sizes: np.ndarray  # (node, age). Sampling counts on past the capacity.


def sample_candidates(queues: Queues, capacity: int, seed: int) -> Candidates:
    """Draw at most `capacity` new and as many old candidates for each node.

    Up to half come from the node's own queues, where they are marked old. The rest are nodes
    that drew it.
    """
    n_nodes = len(queues.codes)
    members = np.empty((n_nodes, 2, capacity), np.int32)
    candidates = Candidates(members, np.empty((n_nodes, 2), np.int32))

    def add_forward(start: int, stop: int) -> None:
        _add_neighbors(queues, candidates, start, stop)

    def add_reverse(start: int, stop: int) -> None:
        _add_reverse_neighbors(candidates, n_forward, seed, start, stop)

    in_blocks(add_forward, n_nodes, _NODES_PER_BLOCK)
    n_forward = candidates.sizes.copy()
    in_shares(add_reverse, n_nodes)
    return candidates


@kernel
def _add_neighbors(queues: Queues, candidates: Candidates, start: int, stop: int) -> None:
    """Start the sets ``start:stop`` with the nearest entries of the node's queues, in turn."""
    entries, bounds = queues.entries, queues.bounds
    members, sizes = candidates
    half_capacity = members.shape[2] // 2
    for node in range(start, stop):
        sizes[node, NEW] = 0
        sizes[node, OLD] = 1
        members[node, OLD, 0] = node
        for rank in range(bounds[1]):
            for queue in range(len(bounds) - 1):
                at = bounds[queue] + rank
                if at >= bounds[queue + 1] or entries[node, at] == EMPTY:
                    continue
                age = OLD - (entries[node, at] & NEW_BIT)
                size = sizes[node, age]
                if size < half_capacity:
                    other = node_of(entries[node, at])
                    members[node, age, size] = other
                    sizes[node, age] += not _contains(members[node, age], size, other)
                    entries[node, at] &= ~NEW_BIT


@kernel
def _add_reverse_neighbors(
    candidates: Candidates, n_forward: np.ndarray, seed: int, start: int, stop: int
) -> None:
    """Fill the sets ``start:stop`` with the nodes that drew them, by reservoir sampling."""
    members, sizes = candidates
    capacity = members.shape[2]
    for node in range(len(members)):
        for age in range(2):
            first_neighbor = 1 if age == OLD else 0  # The first old member is the node itself.
            for other in members[node, age, first_neighbor : n_forward[node, age]]:
                if start <= other < stop:
                    place = signed(sizes[other, age])
                    sizes[other, age] += 1
                    if place >= capacity:
                        first_reverse = n_forward[other, age]
                        n_seen = place - first_reverse + 1
                        place = first_reverse + _random_below(n_seen, seed, node, other)
                    if place < capacity:
                        members[other, age, place] = node


@hot_step
def _random_below(bound: int, seed: int, node: int, other: int) -> int:
    """Draw from ``range(bound)`` by hashing an edge, so that the order of threads cannot matter."""
    hashed = ((node + seed) * 0x9E3779B1 + other) * 0x85EBCA6B
    random_32_bits = (hashed >> 20) & 0xFFFFFFFF
    return (random_32_bits * bound) >> 32


@hot_step
def _contains(nodes: np.ndarray, size: int, node: int) -> bool:
    """Say whether `node` is among the first `size`."""
    found = False
    for at in range(size):
        found |= nodes[at] == node
    return found
