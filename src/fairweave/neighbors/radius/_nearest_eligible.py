"""Adding the nearest eligible rows, which an exact search finds without walking the graph."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._shortlists import (
    PADDING,
    NeighborLists,
    Refinement,
    Shortlist,
    keep_nearest,
)
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.radius._additions import Additions, add_rows
from fairweave.neighbors.radius._deficits import Deficit
from fairweave.neighbors.radius._density import CoreGraph

# For a query that lacks n rows, the nearest 1.25 n + 24 eligible ones are tried.
_TRIED_PER_MISSING = 1.25
_TRIED_EXTRA = 24
_MIN_K = 64
_QUERIES_PER_BLOCK = 512


class _Buffers(NamedTuple):
    """One thread's scratch space."""

    neighbor_of: np.ndarray  # By row: the last query that has it as a neighbor.
    shortlist: Shortlist
    spare: Shortlist


def add_nearest(
    search: ExactSearch,
    graph: CoreGraph,
    deficit: Deficit,
    additions: Additions,
    *,
    at_two_hops: bool,
) -> None:
    """Serve the queries that still lack eligible rows with the nearest that they do not have.

    With `at_two_hops`, only rows two hops away count, and a query is served only if enough of
    them are among its nearest. That is a short cut to the result of `add_reachable`. It serves
    most queries, at a cost in step with the edges written.
    """
    space = search.space
    queries = deficit.queries
    eligible = np.flatnonzero(deficit.is_eligible)
    is_waiting = additions.n_missing > 0
    if at_two_hops:
        is_waiting &= graph.is_core[queries]

    # Each query's k is rounded up to a power of two, so that many share a search.
    n_wanted = deficit.n_present + np.diff(additions.starts) * _TRIED_PER_MISSING + _TRIED_EXTRA
    ks = 2 ** np.ceil(np.log2(np.maximum(n_wanted, _MIN_K)))
    ks = np.minimum(ks, len(eligible) - deficit.is_eligible[queries]).astype(int)

    def serve(places: np.ndarray, lists: NeighborLists, start: int, stop: int) -> None:
        block = slice(start, stop)
        block_lists = NeighborLists(lists.rows[block], lists.squared[block], lists.error)
        capacity = lists.rows.shape[1] + PADDING
        buffers = _Buffers(
            neighbor_of=np.full(len(space), -1, np.int32),
            shortlist=Shortlist.empty(capacity, lists.squared.dtype),
            spare=Shortlist.empty(capacity, np.float64),
        )
        refinement = Refinement.of(space, lists.error)
        _add_from_lists(
            graph, places[block], block_lists, at_two_hops, refinement, buffers, additions
        )

    for k in np.unique(ks[is_waiting & (ks > 0)]).tolist():
        places = np.flatnonzero(is_waiting & (ks == k))
        lists = search.nearest(queries[places].astype(np.int32), eligible, k)
        in_blocks(partial(serve, places, lists), len(places), _QUERIES_PER_BLOCK)


@kernel
def _add_from_lists(
    graph: CoreGraph,
    places: np.ndarray,
    lists: NeighborLists,
    at_two_hops: bool,
    refinement: Refinement,
    buffers: _Buffers,
    additions: Additions,
) -> None:
    """Serve the queries at these `places` of the additions from their lists of eligible rows."""
    indptr, indices, _ = graph
    listed_rows, listed_squared, _ = lists
    queries, starts, ends, added_rows = additions
    neighbor_of, shortlist, spare = buffers
    squared, rows = shortlist
    for at, place in enumerate(places):
        query = signed(queries[place])
        for row in indices[indptr[query] : indptr[query + 1]]:
            neighbor_of[unsigned(row)] = query
        for row in added_rows[starts[place] : ends[place]]:
            neighbor_of[row] = query

        # Shortlist the rows that are not its neighbors yet.
        size = signed(0)
        farthest = 0.0
        for rank, row in enumerate(listed_rows[at]):
            squared[size] = listed_squared[at, rank]
            rows[size] = row
            farthest = max(farthest, np.float64(squared[size]))
            size += neighbor_of[row] != query

        n_missing = starts[place + 1] - ends[place]
        if at_two_hops:
            n_tried = min(size, signed(_TRIED_PER_MISSING * n_missing + _TRIED_EXTRA))
            if n_tried < size:
                farthest = keep_nearest(
                    squared, rows, size, n_tried, farthest, query, refinement, spare
                )
            size = _keep_two_hops_away(graph, query, neighbor_of, shortlist, n_tried, n_missing)
            if size < n_missing:
                continue
        if size > n_missing:
            keep_nearest(squared, rows, size, n_missing, farthest, query, refinement, spare)
        add_rows(additions, place, rows, min(size, n_missing))


@hot_step
def _keep_two_hops_away(
    graph: CoreGraph,
    query: int,
    neighbor_of: np.ndarray,
    shortlist: Shortlist,
    size: int,
    n_needed: int,
) -> int:
    """Keep the shortlisted rows that lie next to a core neighbor of `query`, and count them.

    It gives up, with a count below `n_needed`, as soon as too few rows are left to reach that.
    """
    indptr, indices, is_core = graph
    squared, rows = shortlist
    n_kept = 0
    for at in range(size):
        if n_kept + (size - at) < n_needed:
            break
        row = rows[at]
        rows[n_kept] = row
        squared[n_kept] = squared[at]
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            between = unsigned(indices[entry])
            if neighbor_of[between] == query and is_core[between]:
                n_kept += 1
                break
    return n_kept
