"""Fair neighborhoods for new rows, among the rows of an earlier fit."""

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._inputs.groups import Groups
from fairweave._inputs.points import Points, stacked
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._quotas import quotas_for, repair
from fairweave.neighbors._radius import check_room, radius_demands
from fairweave.neighbors._select import Lists
from fairweave.neighbors._space import Space

_FEWER = "Transform fewer rows at a time."


class NewRows:
    """New rows, numbered after the fitted ones in one space, that can find only those."""

    def __init__(self, fitted: Points, new: Points, groups: Groups, metric: str) -> None:
        self.n, self.space = len(groups), Space(stacked(fitted, new), metric)
        self.search = ExactSearch(self.space)
        self.rows = np.arange(self.n, len(self.space), dtype=np.int32)
        # One more group, without rows, stands for all that the fit did not see.
        self.groups = Groups.from_group_labels(
            groups.codes, [*groups.group_labels, [""] * len(groups.labels)], groups.columns
        )
        self.anchors = groups.codes[self.nearest(self.rows, np.arange(self.n), 1).rows[:, 0]]
        self.codes = np.r_[groups.codes, self.anchors]

    def set_groups(self, groups: Groups) -> None:
        self.codes[self.n :] = groups.codes_in(self.groups.names) % len(self.groups.names)

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        return self.search.nearest(queries, among[among < self.n], k)

    def fair_lists(self, k: int, alpha: float, quota: str) -> np.ndarray:
        """Return each row's nearest fitted row and k fair neighbors besides it, by number."""
        graphs.check_edge_count((k + 1) * len(self.rows), _FEWER)
        quotas, sizes = quotas_for(self.groups, k, alpha, quota), self.groups.sizes
        lists = np.empty((len(self.rows), k + 1), np.int32)
        for group in np.unique(self.anchors):
            # The nearest row fills no quota, so each one that it would count for rises by one.
            queries, is_its = self.rows[self.anchors == group], np.arange(len(sizes)) == group
            raised = quotas._replace(
                others=np.minimum(quotas.others + (quotas.others > 0) * ~is_its, self.n - sizes),
                each=quotas.each + (quotas.each > 0) * is_its,
            )
            plain = self.nearest(queries, np.arange(self.n), k + 1)
            lists[queries - self.n] = repair(
                plain, queries, self.codes, raised, self.space, self.nearest
            )
        return np.sort(lists)

    def within(self, radius: float) -> sparse.csr_array:
        """Link each new row to the fitted rows that are at most `radius` away, exactly."""
        bound, queries, depth, ends = self.space.squared_bound(radius), self.rows, 64, []
        while len(queries):  # Look deeper for the rows whose whole list lies inside.
            depth = min(depth, self.n)
            check_room(depth * len(queries), _FEWER)
            found = self.nearest(queries, np.arange(self.n), depth).rows
            is_inside = self.space.squared_between(queries, found) <= bound
            is_open = (is_inside.sum(axis=1) == depth) & (depth < self.n)
            at, place = np.nonzero(is_inside & ~is_open[:, None])
            ends.append((queries[at] - self.n, found[at, place]))
            queries, depth = queries[is_open], 4 * depth
        rows, columns = np.hstack(ends)
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(self.rows), self.n))

    def made_fair(self, within: sparse.csr_array, alpha: float, quota: str) -> sparse.csr_array:
        """Add the nearest donors that each row lacks to a graph from the new rows to the fitted."""
        graph, codes, first = within, self.codes[: self.n], self.n
        if quota == "pooled":  # This one compares both ends' groups, so it needs a square graph.
            indptr = np.r_[np.zeros(self.n, int), within.indptr]
            graph, codes, first = (
                graphs.unweighted(indptr, within.indices.astype(np.int32)),
                self.codes,
                0,
            )
        for is_donor, askers, _, wanted in radius_demands(graph, codes, alpha, quota):
            donors = np.flatnonzero(is_donor[: self.n])
            depths = np.minimum(2 ** np.ceil(np.log2(wanted)), len(donors)).astype(int)
            for depth in np.unique(depths[depths > 0]).tolist():
                queries = (askers[depths == depth] + first).astype(np.int32)
                found = np.sort(self.nearest(queries, donors, depth).rows)
                ranks = self.space.squared_between(queries, found).argsort(kind="stable").argsort()
                at, place = np.nonzero(ranks < wanted[depths == depth, None])
                ends = queries[at] - self.n, found[at, place]
                within = within + sparse.csr_array((np.ones(len(at)), ends), within.shape)
        return within
