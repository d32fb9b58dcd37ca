"""Exact search in many columns, or sparse ones: matrix products, one tile of rows at a time.

A rough squared distance is |x|^2 + |y|^2 - 2 x.y.
"""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.arithmetic import round_up
from fairweave._compute.kernels import kernel, signed
from fairweave._compute.simd import LANES, count, load16, maximum, multiply_add
from fairweave.neighbors._shortlists import PADDING, Refinement, Shortlist, append, keep_nearest
from fairweave.neighbors._space import Space

TILE_SIZE = 512


class Tile(NamedTuple):
    """Some rows of a space, padded to whole vectors. The padding has NaN for a norm."""

    transposed: Any  # (column, row), dense or sparse
    rows: np.ndarray
    squared_norms: np.ndarray

    def products(self, points: Any, buffer: np.ndarray) -> np.ndarray:
        """Return each point's product with each row. Reusing `buffer` keeps it in the cache."""
        out = buffer[: points.shape[0] * len(self.rows)].reshape(-1, len(self.rows))
        if isinstance(points, np.ndarray):
            return np.matmul(points, self.transposed, out=out)
        return (points @ self.transposed).toarray(out=out)


class _Progress(NamedTuple):
    """What each query has found in the tiles so far."""

    shortlists: Shortlist  # (query, capacity)
    sizes: np.ndarray
    limits: np.ndarray  # No row beyond this rough squared distance is among the k nearest.


def build_tiles(space: Space, rows: np.ndarray) -> list[Tile]:
    """Cut `rows` into tiles."""
    tiles = []
    for start in range(0, len(rows), TILE_SIZE):
        members = rows[start : start + TILE_SIZE]
        padded = np.resize(members, round_up(len(members), LANES))
        squared_norms = space.squared_norms[padded]
        squared_norms[len(members) :] = np.nan
        transposed = space.rough[padded].T
        tiles.append(
            Tile(transposed.tocsr() if space.is_sparse else transposed, padded, squared_norms)
        )
    return tiles


def search_tiles(
    tiles: list[Tile],
    space: Space,
    queries: np.ndarray,
    k: int,
    refinement: Refinement,
    shortlists: Shortlist,
    spare: Shortlist,
) -> None:
    """Leave the k nearest rows of each query at the front of its row of `shortlists`."""
    points = space.rough[queries]
    # |x - y|^2 <= 4 max(|x|^2, |y|^2), so the first limits let every row pass.
    limits = np.full(len(queries), 4.1 * float(space.squared_norms.max()))
    limits += refinement.error.underflow
    progress = _Progress(shortlists, np.zeros(len(queries), np.int64), limits)
    buffer = np.empty(len(queries) * TILE_SIZE, space.rough.dtype)

    # Near tiles first: the limits then tighten early, and little more gets on the lists.
    tiles = _nearest_first(tiles, space, points[[len(queries) // 2]])
    for tile in tiles:
        products = tile.products(points, buffer)
        is_last = tile is tiles[-1]
        _scan_tile(
            products,
            tile.rows,
            tile.squared_norms,
            is_last,
            queries,
            k,
            progress,
            refinement,
            spare,
        )


def _nearest_first(tiles: list[Tile], space: Space, point: Any) -> list[Tile]:
    """Sort tiles by the distance from their first row to `point`, which is a matrix of one row."""
    first_rows = [tile.rows[0] for tile in tiles]
    products = (space.rough[first_rows] @ point.T).sum(axis=1)
    return [tiles[at] for at in np.argsort(space.squared_norms[first_rows] - 2 * products)]


@kernel
def _scan_tile(
    products: np.ndarray,
    tile_rows: np.ndarray,
    tile_norms: np.ndarray,
    is_last_tile: bool,
    queries: np.ndarray,
    k: int,
    progress: _Progress,
    refinement: Refinement,
    spare: Shortlist,
) -> None:
    """Add a tile's rows to each query's shortlist. Cut a list to k when full, and at the end."""
    shortlists, sizes, limits = progress
    all_squared, all_rows = shortlists
    squared_norms = refinement.squared_norms
    full = all_rows.shape[1] - PADDING
    last_vector = len(tile_rows) - LANES
    for place in range(len(queries)):
        query = signed(queries[place])
        squared_norm = squared_norms[query]
        squared, rows = all_squared[place], all_rows[place]
        size = sizes[place]
        limit = limits[place]
        for at in range(0, len(tile_rows), LANES):
            norm_sums = load16(tile_norms, at) + squared_norm
            new_squared = multiply_add(load16(products, (place, at)), -2, norm_sums)
            if count(new_squared <= limit):
                new_rows = load16(tile_rows, at)
                is_near = (new_squared <= limit) & (new_rows != query)
                size = append(squared, rows, size, maximum(new_squared, 0), new_rows, is_near)
            if size >= full or (is_last_tile and at == last_vector):
                kth_bound = keep_nearest(squared, rows, size, k, limit, query, refinement, spare)
                limit = min(limit, kth_bound)
                size = k
        sizes[place] = size
        limits[place] = limit
