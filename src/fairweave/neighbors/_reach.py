"""Algorithm 3's choice of edges to add: density-reachable donors, by hops and then by distance.

Most askers find theirs two hops away, among the nearest donors. For the rest, one
breadth-first search serves 64 neighboring askers, each a bit of a mask. It stops once all are
served, and never enters a node whose nearest donor lies past the hops that are left.
"""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.kernels import hot_step, kernel, signed, step, unsigned
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._select import Lists, keep_nearest, scratch
from fairweave.neighbors._space import Space, squared_distance

_SPARE, _EXTRA = 1.25, 24  # Of the nearest donors, this many times the need, and more, are tried.
_FAR = 2**30  # hops


class Additions(NamedTuple):
    """Asker i has room for new neighbors from ``starts[i]``, filled up to ``ends[i]``."""

    askers: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray

    @classmethod
    def with_room(cls, askers: np.ndarray, needs: np.ndarray) -> "Additions":
        starts = np.r_[0, np.cumsum(needs)]
        return cls(askers, starts, starts[:-1].copy(), np.full(starts[-1], -1, np.int32))

    @property
    def lacking(self) -> np.ndarray:
        return self.starts[1:] - self.ends


class Density:
    """The core points of a radius graph. Only they pass reachability on."""

    def __init__(self, graph: sparse.csr_array, min_samples: int) -> None:
        self.graph, self.is_core = graph, np.diff(graph.indptr) + 1 >= min_samples

    @cached_property
    def _clusters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each core point's cluster, and every (cluster, member) pair. Border points can repeat."""
        n, outer = self.graph.shape[0], np.flatnonzero(~self.is_core)
        cluster = graphs.components(self.graph, among=self.is_core)
        border = graphs.rows_of(self.graph, outer).tocoo()
        members = np.r_[np.arange(n), outer[border.row]]
        clusters = np.r_[cluster, cluster[border.col]]
        return cluster, *np.divmod(np.unique((clusters * signed(n) + members)[clusters >= 0]), n)

    def add_reachable(
        self, space: Space, is_donor: np.ndarray, has: np.ndarray, new: Additions
    ) -> None:
        """Serve each asker, which `has` some donors already, as far as its cluster can."""
        n, (cluster, clusters, members) = len(space), self._clusters
        edges = self.graph.indptr, self.graph.indices
        n_donors = np.bincount(clusters[is_donor[members]], minlength=n + 1)  # Cluster -1 has none.
        within_reach = n_donors[cluster[new.askers]] - has - is_donor[new.askers]
        goals = new.starts[:-1] + np.clip(within_reach, 0, new.lacking)
        places = np.flatnonzero(goals > new.ends)
        if not len(places):
            return
        hops, donors = np.where(is_donor, 0, _FAR).astype(np.int32), np.flatnonzero(is_donor)
        _count_hops(*edges, self.is_core, donors, np.empty(n, np.int64), hops)

        def serve(start: int, stop: int) -> None:
            work = *np.zeros((3, n), np.uint64), *np.empty((2, n + 1), np.int32)
            graph, spare = (*edges, self.is_core, hops), scratch(n + 1, np.float64)
            _serve(graph, space.cells, places[start:stop], goals, new, work, spare)

        in_blocks(serve, len(places), max(128, n // 4096 * 64))

    def add_nearest(
        self,
        search: ExactSearch,
        is_donor: np.ndarray,
        has: np.ndarray,
        new: Additions,
        at_two_hops: bool,
    ) -> None:
        """Serve the askers that still lack donors with the nearest that they do not have.

        With `at_two_hops`, only askers with enough such donors among their nearest are served.
        That is most of them, at a cost in step with the edges written.
        """
        space, donors, is_asking = search.space, np.flatnonzero(is_donor), new.lacking > 0
        wanted = has + np.diff(new.starts) * _SPARE + _EXTRA
        if at_two_hops:
            is_asking &= self.is_core[new.askers]
        depths = 2 ** np.ceil(np.log2(np.maximum(wanted, 64)))  # Like needs share a search.
        depths = np.minimum(depths, len(donors) - is_donor[new.askers]).astype(int)
        graph = self.graph.indptr, self.graph.indices, self.is_core

        def serve(places: np.ndarray, lists: Lists, start: int, stop: int) -> None:
            room, part = lists.rows.shape[1] + 2 * LANES, slice(start, stop)
            _top_up(
                graph,
                (space.cells, space.norms, lists.rounding),
                (places[part], lists.values[part], lists.rows[part]),
                at_two_hops,
                (np.full(len(space), -1, np.int32), *scratch(room, lists.values.dtype)),
                scratch(room, np.float64),
                new,
            )

        for depth in np.unique(depths[is_asking & (depths > 0)]).tolist():
            places = np.flatnonzero(is_asking & (depths == depth))
            lists = search.nearest(new.askers[places].astype(np.int32), donors, depth)
            in_blocks(partial(serve, places, lists), len(places), 512)


@step
def _take(cells: Any, new: Additions, place: int, goal: int, spare: tuple, size: int) -> None:
    """Add the nearest of the first `size` spare rows, until the asker's end reaches `goal`."""
    (keys, rows), n_taken = spare, min(size, goal - new.ends[place])
    if n_taken < size:
        for at in range(size):
            keys[at] = squared_distance(cells, signed(new.askers[place]), signed(rows[at]))
        partition(keys, rows, signed(0), size, n_taken)
    for at in range(n_taken):
        new.rows[new.ends[place] + at] = rows[at]
    new.ends[place] += n_taken


@hot_step
def _spread(
    indptr: np.ndarray,
    indices: np.ndarray,
    nodes: np.ndarray,
    masks: np.ndarray,
    arriving: np.ndarray,
    reached: np.ndarray,
) -> int:
    """Pass the masks of `nodes` on to their neighbors, and list those, perhaps twice."""
    n_edges = size = 0
    for node in nodes:
        mask, n_edges = masks[node], n_edges + indptr[node + 1] - indptr[node]
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            arriving[unsigned(indices[entry])] |= mask
    if n_edges > len(arriving):
        for other in range(len(arriving)):
            reached[size] = other
            size += arriving[other] != 0
        return size
    for node in nodes:
        for entry in range(indptr[node], indptr[node + 1]):
            reached[size] = indices[entry]
            size += 1
    return size


@kernel
def _count_hops(
    indptr: np.ndarray,
    indices: np.ndarray,
    is_core: np.ndarray,
    donors: np.ndarray,
    queue: np.ndarray,
    hops: np.ndarray,
) -> None:
    size = len(donors)
    for at in range(len(queue)):
        if at == size:
            break
        node = donors[at] if at < len(donors) else queue[at]
        for other in indices[indptr[node] : indptr[node + 1]]:
            if hops[unsigned(other)] == _FAR and is_core[other]:
                hops[other], queue[size], size = hops[node] + 1, other, size + 1


@kernel
def _serve(
    graph: tuple,
    cells: Any,
    places: np.ndarray,
    goals: np.ndarray,
    new: Additions,
    work: tuple,
    spare: tuple,
) -> None:
    indptr, indices, is_core, hops = graph
    seen, arriving, fresh, visited, frontier = work
    for first in range(0, len(places), 64):
        batch, deepest, detour, waiting = places[first : first + 64], 0, 2, unsigned(0)
        for bit, place in enumerate(batch):
            deepest, waiting = max(deepest, hops[new.askers[place]]), waiting | unsigned(1 << bit)
        while waiting:
            n_visited = 0
            for bit, place in enumerate(batch):
                if waiting & unsigned(1 << bit):
                    node, new.ends[place] = new.askers[place], new.starts[place]
                    seen[node] = fresh[node] = unsigned(1 << bit)
                    visited[n_visited] = frontier[n_visited] = node
                    n_visited += 1
            size = n_visited
            for level in range(1, deepest + detour + 1):
                # The next frontier is gathered in `spare`, which is free until it is copied back.
                n_open, reached = signed(0), spare[1]
                for node in frontier[:size]:
                    fresh[node] &= waiting
                    if fresh[node] and is_core[node] and level - 1 + hops[node] <= deepest + detour:
                        frontier[n_open], n_open = node, n_open + 1
                n_reached = _spread(indptr, indices, frontier[:n_open], fresh, arriving, reached)
                size = n_donors = 0
                for node in reached[:n_reached]:
                    if arriving[node] == 0:  # It was listed twice.
                        continue
                    visited[n_visited] = node
                    n_visited += seen[node] == 0
                    fresh[node], arriving[node] = arriving[node] & ~seen[node], 0
                    seen[node] |= fresh[node]
                    if fresh[node]:
                        frontier[size], size = node, size + 1
                        if hops[node] == 0:  # Donors go to the front.
                            frontier[size - 1], frontier[n_donors] = frontier[n_donors], node
                            n_donors += 1
                for bit, place in enumerate(batch):
                    own = unsigned(1 << bit)
                    if level > 1 and waiting & own:
                        n_found = signed(0)
                        for node in frontier[:n_donors]:
                            reached[n_found] = node
                            n_found += fresh[node] & own != 0
                        _take(cells, new, place, goals[place], spare, n_found)
                        waiting ^= own if new.ends[place] == goals[place] else unsigned(0)
                if waiting == 0 or size == 0:
                    break
            for node in visited[:n_visited]:
                seen[node] = 0
            waiting, detour = waiting if detour < len(seen) else unsigned(0), 4 * detour


@kernel
def _top_up(
    graph: tuple,
    space: tuple,
    lists: tuple,
    at_two_hops: bool,
    work: tuple,
    spare: tuple,
    new: Additions,
) -> None:
    (indptr, indices, is_core), (cells, norms, rounding) = graph, space
    (places, listed_values, listed_rows), (owner, values, rows) = lists, work
    for at, place in enumerate(places):
        node, size, high = signed(new.askers[place]), signed(0), 0.0
        for row in indices[indptr[node] : indptr[node + 1]]:
            owner[unsigned(row)] = node
        for row in new.rows[new.starts[place] : new.ends[place]]:
            owner[row] = node
        for rank, row in enumerate(listed_rows[at]):
            values[size], rows[size] = listed_values[at, rank], row
            size, high = size + (owner[row] != node), max(high, np.float64(values[size]))
        lacking = new.starts[place + 1] - new.ends[place]
        if at_two_hops:
            n_tried = min(size, signed(_SPARE * lacking + _EXTRA))
            if n_tried < size:
                high = keep_nearest(
                    values, rows, size, n_tried, high, node, norms[node], rounding, cells, spare
                )
            size = signed(0)
            for rank in range(n_tried):
                if size + n_tried - rank < lacking:  # Too few are left to serve this asker.
                    break
                row = rows[size] = rows[rank]
                values[size] = values[rank]
                for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                    if owner[unsigned(indices[entry])] == node and is_core[indices[entry]]:
                        size += 1
                        break
        if size > lacking:
            keep_nearest(
                values, rows, size, lacking, high, node, norms[node], rounding, cells, spare
            )
        if size >= lacking or not at_two_hops:
            _take(cells, new, place, new.starts[place + 1], (spare[0], rows), min(size, lacking))
