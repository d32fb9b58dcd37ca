"""Fair NN-Descent: approximate neighbors, from the neighbors of neighbors (Algorithms 1 and 2).

Each node keeps a pool of its nearest nodes and a pool for each quota, so that the descent follows
links across groups too, however long they are. It runs until a sample of rows, searched exactly,
shows the recall that was asked for, and widens the pools if it settles short of that.
"""

import logging
from typing import Any, NamedTuple

import numpy as np

from fairweave.graphs import inverse, renumbered
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._join import fill_gaps, join, work_for
from fairweave.neighbors._pools import (
    EMPTY,
    STRIDE,
    Bags,
    Pools,
    apply_offers,
    bag_own_neighbors,
    bag_reverse_neighbors,
    unpack,
)
from fairweave.neighbors._quotas import Quotas
from fairweave.neighbors._rounding import rounding_of_differences
from fairweave.neighbors._select import Lists
from fairweave.neighbors._space import Space
from fairweave.neighbors._tree import tree_order
from fairweave.simd import aligned_zeros
from fairweave.threads import each, in_blocks, in_shares

_N_TREES, _LEAF = 4, 128  # For the start.
_ROOM = 64  # The most new, and the most old, members of a bag.
_FEW_DONORS = 2048  # A quota that so few rows can fill is searched exactly.
_SAMPLE = 300
_SETTLED = 0.004  # The gain in recall below which a step has not helped.
_MOST_STEPS = 60
_BLOCK, _BLOCKS_AT_ONCE = 128, 16


def descent_cost(space: Space, k: int) -> float:
    """Return the multiplications for each row that exact search must exceed to be given up."""
    return 1000 * (k + 20) * (space.n_terms + 130) * (20 if space.is_sparse else 1)


class Demand(NamedTuple):
    """Which nodes need how many neighbors from which, and the pool that gathers them."""

    askers: np.ndarray
    donors: np.ndarray
    k: int
    pool: int


class DescentSearch:
    """Finds the plain lists and those of the `quotas` together. `nearest` then hands them out."""

    def __init__(
        self,
        exact: ExactSearch,
        codes: np.ndarray,
        k: int,
        quotas: Quotas,
        recall: float,
        rng: np.random.Generator,
    ) -> None:
        self.exact, self.space, self._rng = exact, exact.space, rng
        sketch = self.space.sketch
        # Inside, nodes are numbered in this order, which keeps near ones near in memory.
        self.order = exact.order
        self._position = inverse(self.order)
        points = (self.space.exact if self.space.is_sparse else self.space.rough)[self.order]
        self._points = (
            (points.indptr, points.indices, points.data) if self.space.is_sparse else points
        )
        self._plan(codes[self.order], k, quotas)
        self._start(sketch[self.order])
        self._descend(recall)
        del self._points

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        """Return the k nearest found `among` all rows, or among the rows that fill a quota."""
        pools, nodes = self._pools, self._position[queries]
        pool = 0
        if len(among) < len(self.order):
            asker, donor = pools.codes[nodes[0]], pools.codes[self._position[among[0]]]
            pool = pools.for_group[donor] + pools.for_others[asker]
            if pool == 0:
                return self.exact.nearest(queries, among, k)
        found, values = unpack(pools.entries[nodes, pools.bounds[pool] : pools.bounds[pool] + k])
        rounding = rounding_of_differences(self.space.n_terms, np.float32)
        return Lists(renumbered(found, self.order), values.astype(self.space.rough.dtype), rounding)

    def _plan(self, codes: np.ndarray, k: int, quotas: Quotas) -> None:
        n, sizes, everyone = len(codes), np.bincount(codes), np.arange(len(codes), dtype=np.int32)
        # Pooled quotas all share one pool. Its recall is checked for the three largest groups.
        for_others = ((quotas.others > 0) & (n - sizes > _FEW_DONORS)).astype(np.int64)
        has_pool = (quotas.each > 0) & (sizes > _FEW_DONORS)
        for_group = np.cumsum(has_pool) * has_pool
        self._demands = [Demand(everyone, everyone, k, 0)]
        if for_others.any():
            wanted = int(quotas.others.max())
            for group in np.argsort(-sizes * for_others)[: min(for_others.sum(), 3)]:
                inside = codes == group
                self._demands.append(Demand(everyone[inside], everyone[~inside], wanted, 1))
        for group in np.flatnonzero(has_pool):
            donors = everyone[codes == group]
            self._demands.append(
                Demand(everyone, donors, int(quotas.each[group]), for_group[group])
            )
        self._pools = Pools(
            np.empty((n, 0), np.int64), np.zeros(1, np.int64), codes, for_others, for_group
        )
        wanted_by_pool = {demand.pool: demand.k for demand in self._demands}
        self._resize(np.array([1.1 * k + 4 for k in wanted_by_pool.values()]))

    def _resize(self, widths: np.ndarray) -> None:
        """Make the pools at least this wide, and every entry new."""
        old = self._pools
        bounds = np.r_[0, np.cumsum(np.ceil(widths / STRIDE).astype(np.int64) * STRIDE)]
        entries = aligned_zeros((len(old.codes) + 1, bounds[-1]), np.int64)[1:]
        entries.fill(EMPTY)
        for start, part in zip(
            bounds, np.split(old.entries, old.bounds[1:-1], axis=1), strict=False
        ):
            np.bitwise_or(part, part != EMPTY, out=entries[:, start : start + part.shape[1]])
        self._pools = old._replace(entries=entries, bounds=bounds)

    def _start(self, sketch: np.ndarray) -> None:
        """Compare the rows that share a leaf of randomly rotated k-d trees."""
        n, width = sketch.shape
        rotations = np.linalg.qr(self._rng.normal(size=(_N_TREES - 1, width, width))).Q
        everyone = np.arange(n, dtype=np.int32)
        orders = each(
            lambda turn: tree_order(sketch @ turn.astype(sketch.dtype), everyone), rotations
        )
        for order in (everyone, *orders):
            members = np.repeat(np.resize(order, (-(n // -_LEAF), 1, _LEAF)), 2, axis=1)
            self._join(Bags(members, np.tile(np.array([_LEAF, 0], np.int32), (len(members), 1))))
        self._fill_gaps()

    def _fill_gaps(self) -> None:
        pools, rng = self._pools, self._rng
        codes, everyone = pools.codes, np.arange(len(pools.codes))
        for pool, stop in enumerate(pools.bounds[1:]):
            nodes = np.flatnonzero(pools.entries[:, stop - 1] == EMPTY)
            is_pooled = pool > 0 and pools.for_others.any()
            for group in (
                np.unique(codes[nodes][pools.for_others[codes[nodes]] > 0]) if is_pooled else [0]
            ):
                can_give = (
                    codes != group if is_pooled else (pools.for_group[codes] == pool) | (pool == 0)
                )
                askers = nodes[codes[nodes] == group] if is_pooled else nodes
                donors, starts = (
                    rng.permutation(everyone[can_give]),
                    rng.integers(2**31, size=len(askers)),
                )
                fill_gaps(self._points, pools, pool, askers, donors, starts)

    def _join(self, bags: Bags) -> None:
        """Find offers for a few blocks of bags at a time, and then make them."""
        n, room = len(self.order), bags.members.shape[2]
        most = _BLOCK * int(np.minimum(bags.sizes, room).sum(axis=1).max()) ** 2 + 1
        rooms = [
            (work_for(self._points, room, n), np.empty((most, 2), np.int64))
            for _ in range(_BLOCKS_AT_ONCE)
        ]

        def find(start: int) -> np.ndarray:
            work, offers = rooms[start // _BLOCK % _BLOCKS_AT_ONCE]
            part = Bags(*(array[start : start + _BLOCK] for array in bags))
            return offers[: join(self._points, self._pools, part, work, offers)]

        starts = range(0, len(bags.members), _BLOCK)
        for first in range(0, len(starts), _BLOCKS_AT_ONCE):
            found = each(find, starts[first : first + _BLOCKS_AT_ONCE])
            in_shares(lambda a, b: [apply_offers(self._pools, o, a, b) for o in found], n)  # noqa: B023

    def _step(self) -> None:
        n, room = len(self.order), int(np.clip(self._pools.bounds[-1], 32, _ROOM))
        bags = Bags(np.empty((n, 2, room), np.int32), np.empty((n, 2), np.int32))
        n_own, seed = np.empty((n, 2), np.int32), int(self._rng.integers(2**31))
        in_blocks(lambda a, b: bag_own_neighbors(self._pools, bags, a, b, n_own), n, 8192)
        in_shares(lambda a, b: bag_reverse_neighbors(bags, n_own, seed, a, b), n)
        self._join(bags)

    def _descend(self, wanted: float) -> None:
        checks, before = [self._check_for(demand) for demand in self._demands], 0.0
        for _ in range(_MOST_STEPS):
            recalls = np.array([check() for check in checks])
            logging.getLogger("fairweave").info(
                "Improving the neighbors: %.0f%% found", 100 * recalls.min()
            )
            if recalls.min() >= wanted:
                return
            if recalls.min() - before < _SETTLED + (wanted - recalls.min()) / 8:
                lagging = [
                    d.pool for d, r in zip(self._demands, recalls, strict=True) if r < wanted
                ]
                widths = np.diff(self._pools.bounds).astype(float)
                widths[[0, *lagging]] *= 1.5
                self._resize(widths)
            before = recalls.min()
            self._step()

    def _check_for(self, demand: Demand) -> Any:
        """Return a function that measures the recall of a demand. A tie counts as found."""
        nodes = self._rng.choice(demand.askers, min(_SAMPLE, len(demand.askers)), replace=False)
        truth = self.exact.nearest(self.order[nodes], np.sort(self.order[demand.donors]), demand.k)
        reach = self.space.squared_between(self.order[nodes], truth.rows).max(axis=1, keepdims=True)

        def check() -> float:
            start = self._pools.bounds[demand.pool]
            found, _ = unpack(self._pools.entries[nodes, start : start + demand.k])
            lengths = self.space.squared_between(self.order[nodes], self.order[found])
            return float(np.mean(lengths <= reach))

        return check
