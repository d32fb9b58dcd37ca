"""All pairs within a radius, exactly: filtered by tree or by tiles, and then refined."""

from functools import partial

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.simd import LANES, count, load16, multiply_add
from fairweave._compute.threads import in_blocks
from fairweave.errors import Option
from fairweave.neighbors._distances import squared_distance
from fairweave.neighbors._error_bounds import error_margin, error_of_differences, error_of_products
from fairweave.neighbors._shortlists import Refinement, Shortlist, append
from fairweave.neighbors._space import FEW_COLUMNS, Space
from fairweave.neighbors.exact import (
    LEAF_SIZE,
    TILE_SIZE,
    BoxQueue,
    Tile,
    Tree,
    build_tiles,
    build_tree,
    leaves_within,
    scan_leaf,
)

_QUERIES_PER_BLOCK = TILE_SIZE  # So each block starts on a tile.
_BUFFERED_EDGES = 2**20


def pairs_within(space: Space, radius: float) -> sparse.csr_array:
    """Link each row to all others at most `radius` away. The rows must be in tree order."""
    rows = np.arange(len(space), dtype=np.int32)
    squared_radius = space.squared_radius(radius)
    uses_tree = not space.is_sparse and space.n_terms <= FEW_COLUMNS
    if uses_tree:
        search = partial(_search_tree, build_tree(space.rough, rows), space, squared_radius)
    else:
        search = partial(_search_tiles, build_tiles(space, rows), space, squared_radius)
    degrees, neighbors = zip(*in_blocks(search, len(space), _QUERIES_PER_BLOCK), strict=True)

    indptr = np.r_[0, np.cumsum(np.concatenate(degrees))]
    graphs.check_edge_count(indptr[-1], "Lower ", Option("radius"), ".")
    graph = graphs.unweighted(indptr, np.concatenate(neighbors))
    return graph if uses_tree else graphs.union(graph)  # Tiles find each pair one way only.


def _search_tree(
    tree: Tree, space: Space, squared_radius: float, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return how many neighbors each of the rows ``start:stop`` has, and all of them in turn."""
    rough = space.rough
    refinement = Refinement.of(space, error_of_differences(space.n_terms, rough.dtype))
    queue = BoxQueue.for_tree(tree)
    found = Shortlist.empty(len(space) + _BUFFERED_EDGES, rough.dtype)
    degrees = np.zeros(stop - start, np.int64)
    neighbors = []
    query = start
    while query < stop:
        degrees_left = degrees[query - start :]
        query, n_found = _scan_tree(
            tree, rough, query, stop, squared_radius, refinement, queue, found, degrees_left
        )
        neighbors.append(found.rows[:n_found].copy())
    return degrees, np.concatenate(neighbors)


def _search_tiles(
    tiles: list[Tile], space: Space, squared_radius: float, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """Like `_search_tree`, but find only the neighbors with a higher row number."""
    dtype = space.rough.dtype
    refinement = Refinement.of(space, error_of_products(space.n_terms, dtype))
    points = space.rough[start:stop]
    n_queries = stop - start
    buffer = np.empty(n_queries * TILE_SIZE, dtype)
    found = Shortlist.empty(n_queries * len(tiles[0].rows) + LANES, dtype)
    indptr = np.zeros(n_queries + 1, np.int32)

    places_by_tile, neighbors_by_tile = [], []
    for tile in tiles[start // TILE_SIZE :]:
        products = tile.products(points, buffer)
        _scan_tile(
            products,
            tile.rows,
            tile.squared_norms,
            start,
            squared_radius,
            refinement,
            found,
            indptr,
        )
        places_by_tile.append(np.repeat(np.arange(n_queries), np.diff(indptr)))
        neighbors_by_tile.append(found.rows[: indptr[-1]].copy())

    places = np.concatenate(places_by_tile)
    by_query = np.argsort(places.astype(np.int16), kind="stable")  # 16 bits get a radix sort.
    return np.bincount(places, minlength=n_queries), np.concatenate(neighbors_by_tile)[by_query]


@kernel
def _scan_tree(
    tree: Tree,
    rough: np.ndarray,
    start: int,
    stop: int,
    squared_radius: float,
    refinement: Refinement,
    queue: BoxQueue,
    found: Shortlist,
    degrees: np.ndarray,
) -> tuple[int, int]:
    """Search from row `start` on while `found` has room. Return the next row, and the size."""
    _, squared_norms, error = refinement
    squared, rows = found
    leaves = queue.nodes
    most_per_query = len(rough) + 2 * LEAF_SIZE
    size = signed(0)
    for query in range(start, stop):
        if size + most_per_query > len(rows):
            return query, size
        point = rough[query]
        limit = squared_radius + error_margin(squared_radius, squared_norms[query], error)
        first = size
        leaves_start, leaves_stop = leaves_within(tree, point, limit, queue)
        for at in range(leaves_start, leaves_stop):
            size = scan_leaf(tree, leaves[at], point, query, limit, squared, rows, size)
        size = _drop_outside(found, first, size, query, squared_radius, refinement)
        degrees[query - start] = size - first
    return stop, size


@kernel
def _scan_tile(
    products: np.ndarray,
    tile_rows: np.ndarray,
    tile_norms: np.ndarray,
    first_query: int,
    squared_radius: float,
    refinement: Refinement,
    found: Shortlist,
    indptr: np.ndarray,
) -> None:
    """Write each query's higher-numbered neighbors in one tile to `found`, in CSR form."""
    _, squared_norms, error = refinement
    squared, rows = found
    size = signed(0)
    for place in range(len(products)):
        query = first_query + place
        squared_norm = squared_norms[query]
        limit = squared_radius + error_margin(squared_radius, squared_norm, error)
        first = size
        for at in range(0, len(tile_rows), LANES):
            norm_sums = load16(tile_norms, at) + squared_norm
            new_squared = multiply_add(load16(products, (place, at)), -2, norm_sums)
            if count(new_squared <= limit):
                new_rows = load16(tile_rows, at)
                is_near = (new_squared <= limit) & (new_rows > query)
                size = append(squared, rows, size, new_squared, new_rows, is_near)
        size = _drop_outside(found, first, size, query, squared_radius, refinement)
        indptr[place + 1] = size


@hot_step
def _drop_outside(
    found: Shortlist,
    start: int,
    stop: int,
    query: int,
    squared_radius: float,
    refinement: Refinement,
) -> int:
    """Drop those of the rows ``start:stop`` that only rounding let in, and return the new end."""
    points, squared_norms, error = refinement
    squared, rows = found
    sure = squared_radius - error_margin(squared_radius, squared_norms[query], error)
    n_doubtful = 0
    for value in squared[start:stop]:
        n_doubtful += value > sure
    if n_doubtful == 0:
        return stop
    end = start
    for at in range(start, stop):
        row = rows[at]
        rows[end] = row
        end += squared[at] <= sure or squared_distance(points, query, signed(row)) <= squared_radius
    return end
