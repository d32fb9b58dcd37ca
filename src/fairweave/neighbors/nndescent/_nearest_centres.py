"""Each node's few nearest among some thousand centres, by comparing it with all."""

from typing import Any

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, count, load, select, spread, store
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._shortlists import Shortlist, append
from fairweave.neighbors.nndescent._distance_table import (
    ROWS_AT_ONCE,
    JoinBuffers,
    fill_table,
    load_members,
)

_N_MINIMA = 4 * LANES
_NODES_PER_BLOCK = 4096


def nearest_centres(
    centres: np.ndarray, points: np.ndarray, nodes: np.ndarray, n_nearest: int
) -> Shortlist:
    """Return up to `n_nearest` <= 64 centres for each node. Only the nearest is in its place."""
    n_centres = len(centres)
    out = Shortlist.empty((len(nodes), min(n_nearest, n_centres)), np.float32)

    def search(start: int, stop: int) -> None:
        both = np.vstack([centres, points[nodes[start:stop]]])
        queries = np.arange(n_centres, len(both), dtype=np.int32)
        buffers = JoinBuffers.empty(both, ROWS_AT_ONCE, n_centres + _N_MINIMA)
        buffers.nodes[:n_centres] = np.arange(n_centres)
        _search(both, n_centres, queries, buffers, out.squared[start:stop], out.rows[start:stop])

    in_blocks(search, len(nodes), _NODES_PER_BLOCK)
    return out


@hot_kernel
def _search(
    points: np.ndarray,
    n_centres: int,
    queries: np.ndarray,
    buffers: JoinBuffers,
    out_squared: np.ndarray,
    out_centres: np.ndarray,
) -> None:
    """The centres are the first rows of `points`, and the members of `buffers`."""
    table, squared, centres = buffers.table, buffers.near_squared, buffers.near_nodes
    n_nearest = out_centres.shape[1]
    load_members(points, buffers, n_centres)
    for start in range(0, len(queries), ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, len(queries))
        fill_table(points, buffers, n_centres, queries[start:stop])
        for row in range(stop - start):
            limit = _limit_for(table, row, n_centres, n_nearest, squared)
            size = signed(0)
            for at in range(0, n_centres, LANES):
                these = load(table, (row, at))
                if count(these <= limit):
                    numbers = load(buffers.nodes, at)
                    size = append(squared, centres, size, these, numbers, these <= limit)
            partition(squared, centres, signed(0), size, n_nearest)
            partition(squared, centres, signed(0), n_nearest, signed(1))
            for at in range(n_nearest):
                out_squared[start + row, at] = squared[at]
                out_centres[start + row, at] = centres[at]


@hot_step
def _limit_for(
    table: np.ndarray, row: int, size: int, n_wanted: int, minima: np.ndarray
) -> np.float32:
    """Return a limit that at least `n_wanted` of a row's first `size` are within, and few more.

    It is the n-th smallest among the minima of 64 interleaved parts. `minima` is scratch space.
    """
    infinite = spread(np.float32(np.inf))
    for part in range(0, _N_MINIMA, LANES):
        store(table, (row, size + part), infinite)
    a = b = c = d = infinite
    for at in range(0, size, _N_MINIMA):
        a = _smaller(a, load(table, (row, at)))
        b = _smaller(b, load(table, (row, at + LANES)))
        c = _smaller(c, load(table, (row, at + 2 * LANES)))
        d = _smaller(d, load(table, (row, at + 3 * LANES)))
    for part, vector in enumerate((a, b, c, d)):
        store(minima, part * LANES, vector)
    limit = np.float32(np.inf)
    for at in range(_N_MINIMA):
        value = minima[at]
        n_within = count(a <= value) + count(b <= value) + count(c <= value) + count(d <= value)
        limit = min(limit, value if n_within >= n_wanted else limit)
    return limit


@hot_step
def _smaller(a: Any, b: Any) -> Any:
    return select(a > b, b, a)
