"""Fair NN-Descent: approximate neighbors, from the neighbors of neighbors (Algorithms 1 and 2).

Each node keeps a pool of its nearest nodes and a pool for each quota, so that the descent follows
links across groups too, however long they are. It runs until a sample of rows, searched exactly,
shows enough recall, and widens the pools if it settles short of that.
"""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairweave._compute.graphs import inverse, renumbered
from fairweave._compute.simd import aligned_zeros
from fairweave._compute.threads import each, in_blocks, in_shares
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._join import fill_gaps, join_bags, join_leaves
from fairweave.neighbors._pools import (
    EMPTY,
    STRIDE,
    Bags,
    Pools,
    bag_own_neighbors,
    bag_reverse_neighbors,
    unpack,
)
from fairweave.neighbors._quotas import Quotas
from fairweave.neighbors._rounding import rounding_of_differences
from fairweave.neighbors._select import Lists
from fairweave.neighbors._space import Space
from fairweave.neighbors._tree import tree_order

_RECALL, _LOOSE_RECALL = 0.965, 0.9
_FEWEST_TREES = 4
_HELPS = 0.86  # More follow while two trees leave no more than this part of what was missing.
_HELPS_IF_WIDE = 0.62  # With many columns, a step costs only a few trees.
_ROOM = 64  # The most new, and the most old, members of a bag, before any widening.
_PATIENCE = 4  # The pools widen if more steps like the last one would be needed.
_WIDENINGS = 3  # After that, exact search takes over from the pools that still lag.
_FEW_DONORS = 2048  # A quota that so few rows can fill is searched exactly.
_SAMPLE = 300

_log = logging.getLogger("fairweave")


def descent_cost(space: Space, k: int, slack: float) -> float:
    """Return the multiplications for each row that exact search must exceed to be given up."""
    effort = 250 if slack else 1000  # With a slack, a few trees are enough.
    return effort * (k + 20) * (space.n_terms + 130) * (20 if space.is_sparse else 1)


class Demand(NamedTuple):
    """Which nodes need how many neighbors from which, and the pool that gathers them."""

    askers: np.ndarray
    donors: np.ndarray
    k: int
    pool: int


class DescentSearch:
    """Finds the plain lists and those of the `quotas` together. `nearest` then hands them out.

    With a `slack`, a neighbor that much farther than the true k-th counts as found.
    """

    def __init__(
        self,
        exact: ExactSearch,
        codes: np.ndarray,
        k: int,
        quotas: Quotas,
        slack: float,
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
        self._sketch = points if sketch is self.space.rough else sketch[self.order]
        self._given_up: set[int] = set()
        self._descend(_RECALL if slack == 0 else _LOOSE_RECALL, slack)
        del self._points, self._sketch

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        """Return the k nearest found `among` all rows, or among the rows that fill a quota."""
        pools, nodes = self._pools, self._position[queries]
        asker, donor = pools.codes[nodes[0]], pools.codes[self._position[among[0]]]
        is_quota = len(among) < len(self.order)
        pool = pools.for_group[donor] + pools.for_others[asker] if is_quota else 0
        if (is_quota and pool == 0) or pool in self._given_up:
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
            np.empty((n, 0), np.int64),
            np.zeros(1, np.int64),
            codes,
            for_others,
            for_group,
            bool(for_others.any()),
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

    def _plant(self, leaf: int) -> None:
        """Compare the rows that share a leaf of a randomly rotated k-d tree."""
        n, width = self._sketch.shape
        turn = np.linalg.qr(self._rng.normal(size=(width, width))).Q.astype(self._sketch.dtype)
        turned = np.empty_like(self._sketch)
        in_blocks(lambda a, b: np.matmul(self._sketch[a:b], turn, out=turned[a:b]), n, 2**15)
        join_leaves(
            self._points, self._pools, tree_order(turned, np.arange(n, dtype=np.int32), leaf), leaf
        )

    def _fill_gaps(self) -> None:
        pools, rng = self._pools, self._rng
        codes, everyone = pools.codes, np.arange(len(pools.codes))
        for pool, stop in enumerate(pools.bounds[1:]):
            nodes = np.flatnonzero(pools.entries[:, stop - 1] == EMPTY)
            is_pooled = pool > 0 and pools.is_pooled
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

    def _step(self, room: int) -> None:
        n, room = len(self.order), min(room, self._pools.bounds[-1])
        bags = Bags(np.empty((n, 2, room), np.int32), np.empty((n, 2), np.int32))
        n_own, seed = np.empty((n, 2), np.int32), int(self._rng.integers(2**31))
        in_blocks(lambda a, b: bag_own_neighbors(self._pools, bags, a, b, n_own), n, 8192)
        in_shares(lambda a, b: bag_reverse_neighbors(bags, n_own, seed, a, b), n)
        join_bags(self._points, self._pools, bags)

    def _descend(self, wanted: float, slack: float) -> None:
        samples = [
            (demand, self._rng.choice(demand.askers, min(_SAMPLE, len(demand.askers)), False))
            for demand in self._demands
        ]
        checks = each(lambda sample: self._check_for(*sample, slack), samples)

        def measure() -> np.ndarray:
            recalls = np.array([check() for check in checks])
            _log.info("Improving the neighbors: %.0f%% found", 100 * recalls.min())
            return recalls

        # Big leaves are matrix products, so trees are the cheapest start for as long as they help.
        # Descent cannot leave a leaf by itself, so it needs a few in any case.
        leaf = 128 if self.space.is_sparse else 2048 if self.space.n_terms <= 128 else 512
        helps = _HELPS if leaf == 2048 else _HELPS_IF_WIDE
        missing = [1.0]
        while missing[-1] > 1 - wanted and (
            len(missing) <= _FEWEST_TREES or missing[-1] < helps * missing[-3]
        ):
            self._plant(leaf)
            self._fill_gaps()
            recalls = measure()
            missing.append(1 - recalls.min())

        rooms = [
            max(_ROOM, min(self._demands[0].k, 256)) * 3**n // 2**n for n in range(_WIDENINGS + 1)
        ]
        while recalls.min() < wanted:
            before = recalls.min()
            self._step(rooms[0])
            recalls = measure()
            if (
                recalls.min() - before < max(wanted - recalls.min(), 0.004) / _PATIENCE
                and recalls.min() < wanted
            ):
                lagging = [
                    d.pool for d, r in zip(self._demands, recalls, strict=True) if r < wanted
                ]
                rooms.pop(0)
                if not rooms:
                    self._given_up = set(lagging)
                    return
                widths = np.diff(self._pools.bounds).astype(float)
                widths[[0, *lagging]] *= 1.5
                self._resize(widths)

    def _check_for(self, demand: Demand, nodes: np.ndarray, slack: float) -> Callable[[], float]:
        """Return a function that measures the recall at some askers. A tie counts as found."""
        truth = self.exact.nearest(self.order[nodes], np.sort(self.order[demand.donors]), demand.k)
        reach = self.space.squared_between(self.order[nodes], truth.rows).max(axis=1, keepdims=True)

        def check() -> float:
            start = self._pools.bounds[demand.pool]
            found, _ = unpack(self._pools.entries[nodes, start : start + demand.k])
            lengths = self.space.squared_between(self.order[nodes], self.order[found])
            return float(np.mean(lengths <= reach * (1 + 1e-5 + slack) ** 2))

        return check
