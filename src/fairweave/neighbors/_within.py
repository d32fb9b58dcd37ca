"""All pairs within a radius, exactly: filtered like the nearest neighbors, by tree or by tiles."""

from typing import Any

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.kernels import kernel, signed, step
from fairweave._compute.simd import LANES, count, load16, multiply_add
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._rounding import Rounding, rounding_of_differences, rounding_of_products
from fairweave.neighbors._select import append, scratch, slack
from fairweave.neighbors._space import FEW_COLUMNS, Space, squared_distance
from fairweave.neighbors._tiles import TILE, build_tiles
from fairweave.neighbors._tree import LEAF, Tree, build_tree, leaves_within, scan_leaf


def pairs_within(space: Space, radius: float) -> sparse.csr_array:
    """Link each row to all others at most `radius` away. The rows must be in tree order."""
    n, dtype, bound = len(space), space.rough.dtype, space.squared_bound(radius)
    everyone, by_tree = (
        np.arange(n, dtype=np.int32),
        not space.is_sparse and space.n_terms <= FEW_COLUMNS,
    )
    rounding = (rounding_of_differences if by_tree else rounding_of_products)(space.n_terms, dtype)
    test = space.cells, space.norms, rounding, bound

    def search_tree(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        found, counts = [], np.zeros(stop - start, np.int64)
        frontier, row = scratch(tree.children.size + 2 * LANES, dtype), start
        while row < stop:
            values, rows = scratch(n + 2**20, dtype)
            row, size = _scan(
                tree, space.rough, test, row, stop, frontier, values, rows, counts[row - start :]
            )
            found.append(rows[:size].copy())
        return counts, np.concatenate(found)

    def search_tiles(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        points, blocks, room = space.rough[start:stop], [], np.empty((stop - start) * TILE, dtype)
        values, rows = scratch((stop - start) * len(tiles[0].rows) + LANES, dtype)
        for tile in tiles[start // TILE :]:  # Each pair once. The union adds the other way.
            products, ends = tile.products(points, room), np.zeros(stop - start + 1, np.int32)
            _sift(products, tile.rows, tile.norms, test, start, values, rows, ends)
            blocks.append(
                (np.repeat(np.arange(stop - start), np.diff(ends)), rows[: ends[-1]].copy())
            )
        places, found = map(np.concatenate, zip(*blocks, strict=True))
        order = np.argsort(places.astype(np.int16), kind="stable")
        return np.bincount(places, minlength=stop - start), found[order]

    if by_tree:
        tree = build_tree(space.rough, everyone)
    else:
        tiles = build_tiles(space, everyone)
    counts, found = zip(*in_blocks(search_tree if by_tree else search_tiles, n, 512), strict=True)
    indptr = np.r_[0, np.cumsum(np.concatenate(counts))]
    graphs.check_edge_count(indptr[-1], "Lower the radius.")
    graph = graphs.unweighted(indptr, np.concatenate(found))
    return graph if by_tree else graphs.union(graph)


@step
def _confirm(
    test: tuple[Any, np.ndarray, Rounding, float],
    query: int,
    values: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Drop those of a query's finds that only rounding let in, and return the new end."""
    cells, norms, rounding, bound = test
    sure, n_doubtful = bound - slack(bound, norms[query], rounding), 0
    for value in values[start:stop]:
        n_doubtful += value > sure
    if n_doubtful == 0:
        return stop
    size = start
    for at in range(start, stop):
        rows[size] = row = rows[at]
        size += values[at] <= sure or squared_distance(cells, query, signed(row)) <= bound
    return size


@kernel
def _scan(
    tree: Tree,
    rough: np.ndarray,
    test: tuple[Any, np.ndarray, Rounding, float],
    start: int,
    stop: int,
    frontier: tuple[np.ndarray, np.ndarray],
    values: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Search while there is room. Return the first query left, and the number of finds."""
    (_, norms, rounding, bound), (gaps, queue), size = test, frontier, signed(0)
    for query in range(start, stop):
        if size + len(rough) + 2 * LEAF > len(rows):
            return query, size
        limit, before = bound + slack(bound, norms[query], rounding), size
        first, last = leaves_within(tree, rough[query], limit, gaps, queue)
        for leaf in queue[first:last]:
            size = scan_leaf(tree, leaf, rough[query], query, limit, values, rows, size)
        size = _confirm(test, query, values, rows, before, size)
        counts[query - start] = size - before
    return stop, size


@kernel
def _sift(
    products: np.ndarray,
    tile_rows: np.ndarray,
    tile_norms: np.ndarray,
    test: tuple[Any, np.ndarray, Rounding, float],
    start: int,
    values: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
) -> None:
    (_, norms, rounding, bound), size = test, signed(0)
    for place in range(len(products)):
        query, before = start + place, size
        limit = bound + slack(bound, norms[query], rounding)
        for at in range(0, len(tile_rows), LANES):
            new = multiply_add(
                load16(products, (place, at)), -2, load16(tile_norms, at) + norms[query]
            )
            if count(new <= limit):
                ids = load16(tile_rows, at)
                size = append(values, rows, size, new, ids, (new <= limit) & (ids > query))
        ends[place + 1] = size = _confirm(test, query, values, rows, before, size)
