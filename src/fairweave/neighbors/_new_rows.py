"""Fair neighborhoods for new rows, among the rows of an earlier fit."""

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._inputs.groups import Groups
from fairweave._inputs.points import Points, stacked
from fairweave.neighbors._quotas import Quotas, meet_quotas, quotas_for
from fairweave.neighbors._shortlists import NeighborLists
from fairweave.neighbors._space import Space
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.radius import check_memory, find_deficits

_REMEDY = "Transform fewer rows at a time."
_FIRST_K = 64  # A search within a radius starts with this many neighbors.
_K_GROWTH = 4


class NewRows:
    """New rows, numbered after the fitted ones in one space, that can find only those.

    Without `new_groups`, a new row has the group of its nearest fitted row. All groups that the
    fit did not see get one more code, which no fitted row has.
    """

    def __init__(
        self, fitted: Points, groups: Groups, new: Points, new_groups: Groups | None, metric: str
    ) -> None:
        self._space = Space(stacked(fitted, new), metric)
        self._search = ExactSearch(self._space)
        self._n_fitted = len(groups)
        self._fitted_rows = np.arange(self._n_fitted)
        self._new_rows = np.arange(self._n_fitted, len(self._space), dtype=np.int32)

        nearest = self._nearest(self._new_rows, self._fitted_rows, 1).rows[:, 0]
        self._codes_of_nearest = groups.codes[nearest]
        if new_groups is None:
            new_codes = self._codes_of_nearest
        else:
            new_codes = new_groups.codes_in(groups.names)
            new_codes[new_codes < 0] = len(groups.sizes)
        self._codes = np.r_[groups.codes, new_codes]
        self._group_sizes = np.append(groups.sizes, 0)

    def fair_lists(self, k: int, alpha: float, quota: str) -> np.ndarray:
        """Return each row's nearest fitted row and k fair neighbors besides it, by number."""
        graphs.check_edge_count((k + 1) * len(self._new_rows), _REMEDY)
        quotas = quotas_for(self._group_sizes, k, alpha, quota)
        lists = np.empty((len(self._new_rows), k + 1), np.int32)
        for group in np.unique(self._codes_of_nearest):
            has_this_nearest = self._codes_of_nearest == group
            queries = self._new_rows[has_this_nearest]
            plain = self._nearest(queries, self._fitted_rows, k + 1)
            raised = self._with_place_for_nearest(quotas, group)
            lists[has_this_nearest] = meet_quotas(
                plain, queries, self._codes, raised, self._space, self._nearest
            )
        return np.sort(lists)

    def fair_radius_graph(self, radius: float, alpha: float, quota: str) -> sparse.csr_array:
        """Link each new row to the fitted rows within `radius`, and the nearest that it lacks."""
        graph = self._within(radius)
        if quota == "pooled":
            square = graphs.unweighted(self._square(graph.indptr), graph.indices.astype(np.int32))
            deficits = find_deficits(square, self._codes, alpha, quota)
            first_query = 0
        else:
            deficits = find_deficits(graph, self._codes[: self._n_fitted], alpha, quota)
            first_query = self._n_fitted
        for deficit in deficits:
            queries = (deficit.queries + first_query).astype(np.int32)
            eligible = np.flatnonzero(deficit.is_eligible[: self._n_fitted])
            # Each query's k is rounded up to a power of two, so that many share a search.
            ks = np.minimum(2 ** np.ceil(np.log2(deficit.n_required)), len(eligible)).astype(int)
            for k in np.unique(ks[ks > 0]).tolist():
                n_required = deficit.n_required[ks == k]
                graph = graph + self._links_to_nearest(queries[ks == k], eligible, k, n_required)
        return graph

    def distances(self, indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the length of each edge of a CSR pattern from the new rows to the fitted."""
        return self._space.distances(self._square(indptr), indices)

    def _square(self, indptr: np.ndarray) -> np.ndarray:
        """Put an empty row for each fitted row before the new rows of a CSR pattern."""
        return np.r_[np.zeros(self._n_fitted, int), indptr]

    def _nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> NeighborLists:
        return self._search.nearest(queries, among[among < self._n_fitted], k)

    def _with_place_for_nearest(self, quotas: Quotas, group_of_nearest: int) -> Quotas:
        """Raise by one each quota that the nearest row would count for, as it must fill none."""
        is_its_group = np.arange(len(self._group_sizes)) == group_of_nearest
        from_others = quotas.from_others + ((quotas.from_others > 0) & ~is_its_group)
        from_group = quotas.from_group + ((quotas.from_group > 0) & is_its_group)
        n_outside = self._n_fitted - self._group_sizes
        return Quotas(np.minimum(from_others, n_outside), from_group, quotas.n_unmet)

    def _within(self, radius: float) -> sparse.csr_array:
        """Link each new row to the fitted rows that are at most `radius` away, exactly."""
        squared_radius = self._space.squared_radius(radius)
        sources, targets = [], []
        queries = self._new_rows
        k = _FIRST_K
        while len(queries):
            k = min(k, self._n_fitted)
            check_memory(k * len(queries), _REMEDY)
            found = self._nearest(queries, self._fitted_rows, k).rows
            is_inside = self._space.squared_between(queries, found) <= squared_radius
            # A row whose whole list lies inside may have more, and is searched again.
            may_have_more = (is_inside.sum(axis=1) == k) & (k < self._n_fitted)
            places, ranks = np.nonzero(is_inside & ~may_have_more[:, None])
            sources.append(queries[places])
            targets.append(found[places, ranks])
            queries = queries[may_have_more]
            k *= _K_GROWTH
        return self._graph_of(np.concatenate(sources), np.concatenate(targets))

    def _links_to_nearest(
        self, queries: np.ndarray, eligible: np.ndarray, k: int, counts: np.ndarray
    ) -> sparse.csr_array:
        """Link each query to its count, at most k, of the nearest `eligible` rows."""
        found = np.sort(self._nearest(queries, eligible, k).rows)  # So ties go to the lower row.
        by_distance = self._space.squared_between(queries, found).argsort(kind="stable")
        ranks = by_distance.argsort()
        places, columns = np.nonzero(ranks < counts[:, None])
        return self._graph_of(queries[places], found[places, columns])

    def _graph_of(self, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
        """Return the graph of these edges, with a row for each new row."""
        edges = sources - self._n_fitted, targets
        shape = len(self._new_rows), self._n_fitted
        return sparse.csr_array((np.ones(len(sources)), edges), shape)
