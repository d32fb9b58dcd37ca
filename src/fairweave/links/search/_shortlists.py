"""Picking the most promising targets of each pool, by an estimate that is cheaper than a score."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave.links.search._pools import pool_of

N_SHORTLISTS = 4  # for each source


class Query(NamedTuple):
    """The search for one source's targets."""

    source: int
    source_group: int
    row: int  # The source's position among the sources.
    groups: np.ndarray  # This and the next are those of `Pools`.
    cross_pools: np.ndarray
    marks: np.ndarray  # (node,): equal to `row` where a node is excluded or already scored
    n_wanted: np.ndarray  # (pool,): the targets to find


class Shortlists(NamedTuple):
    """A list for each pool, in no order. It fills to twice its length, and is cut back."""

    keys: np.ndarray  # (pool, position): the estimates, negated so that the lowest are the best
    nodes: np.ndarray  # (pool, position)
    sizes: np.ndarray  # (pool,)
    limits: np.ndarray  # (pool,): only lower keys can still get on the list
    lengths: np.ndarray  # (stage, pool)

    @classmethod
    def empty(cls, lengths: np.ndarray) -> "Shortlists":
        n_pools = lengths.shape[1]
        return cls(
            keys=np.empty((n_pools, 2 * lengths.max()), np.float32),
            nodes=np.empty((n_pools, 2 * lengths.max()), np.int32),
            sizes=np.empty(n_pools, np.int64),
            limits=np.empty(n_pools, np.float32),
            lengths=lengths,
        )


@hot_step
def shortlist(
    targets: np.ndarray, estimates: np.ndarray, query: Query, stage: int, out: Shortlists
) -> None:
    """Fill `out` with each pool's unscored `targets` of highest `estimates`.

    `targets` may repeat. `stage` says which of the source's `N_SHORTLISTS` this is.
    """
    _, source_group, row, groups, cross_pools, marks, n_wanted = query
    keys, nodes, sizes, limits, lengths = out
    for each in range(len(sizes)):
        sizes[each] = 0
        limits[each] = np.inf if n_wanted[each] else -np.inf
    # Below -1 and unique to this call, so that marks never need clearing.
    listed_mark = -2 - N_SHORTLISTS * row - stage
    highest_limit = np.float32(np.inf)
    for at in range(len(targets)):
        key = -estimates[at]
        if key >= highest_limit:
            continue
        node = unsigned(targets[at])
        pool = unsigned(pool_of(source_group, groups, cross_pools, node))
        if key < limits[pool] and marks[node] != row and marks[node] != listed_mark:
            marks[node] = listed_mark
            keys[pool, sizes[pool]] = key
            nodes[pool, sizes[pool]] = node
            sizes[pool] += 1
            if sizes[pool] == 2 * lengths[stage, pool]:
                _keep_best(out, signed(pool), lengths[stage, pool])
                highest_limit = limits[0]
                for other in range(1, len(limits)):
                    highest_limit = max(highest_limit, limits[other])
    for each in range(len(sizes)):
        _keep_best(out, each, lengths[stage, each])


@hot_step
def _keep_best(shortlists: Shortlists, pool: int, length: int) -> None:
    """Cut one pool's list back to its `length` lowest keys, the highest of which is its limit."""
    keys, nodes, sizes, limits, _ = shortlists
    if sizes[pool] > length:
        partition(keys[pool], nodes[pool], signed(0), sizes[pool], length)
        sizes[pool] = length
        limits[pool] = -np.inf
        for at in range(length):
            limits[pool] = max(limits[pool], keys[pool, at])
