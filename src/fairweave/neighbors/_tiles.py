"""Exact search in many columns, or sparse ones: matrix products, one tile at a time."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import kernel, signed
from fairweave._compute.simd import LANES, count, load16, maximum, multiply_add
from fairweave.neighbors._rounding import Rounding
from fairweave.neighbors._select import append, keep_nearest
from fairweave.neighbors._space import Space

TILE = 512


class Tile(NamedTuple):
    """Some rows of a space. `rows` and `norms` are padded to whole vectors, the norms with NaN."""

    columns: Any  # (column, row), dense or sparse
    rows: np.ndarray
    norms: np.ndarray

    def products(self, points: Any, room: np.ndarray) -> np.ndarray:
        """Return each point's product with each row. Reusing `room` keeps it in the cache."""
        out = room[: points.shape[0] * len(self.rows)].reshape(-1, len(self.rows))
        if isinstance(points, np.ndarray):
            return np.matmul(points, self.columns, out=out)
        return (points @ self.columns).toarray(out=out)


def build_tiles(space: Space, rows: np.ndarray) -> list[Tile]:
    """Cut `rows` into tiles."""
    tiles = []
    for start in range(0, len(rows), TILE):
        part = rows[start : start + TILE]
        ids = np.resize(part, len(part) + -len(part) % LANES)
        norms, columns = space.norms[ids], space.rough[ids].T
        norms[len(part) :] = np.nan
        tiles.append(Tile(columns.tocsr() if space.is_sparse else columns, ids, norms))
    return tiles


def search_tiles(
    tiles: list[Tile],
    space: Space,
    rounding: Rounding,
    queries: np.ndarray,
    shortlists: tuple[np.ndarray, np.ndarray],
    spare: tuple[np.ndarray, np.ndarray],
    k: int,
) -> None:
    """Leave the k nearest rows of each query at the front of its shortlist."""
    points, norms = space.rough[queries], space.norms[queries]
    sizes = np.zeros(len(queries), np.int64)
    limits = 4.1 * np.maximum(norms, space.norms.max(), dtype=np.float64) + rounding.least
    room = np.empty(len(queries) * TILE, space.rough.dtype)
    # Near tiles first: the limits then tighten early, and little more gets on the lists.
    heads, probe = [tile.rows[0] for tile in tiles], points[[len(queries) // 2]]
    nearness = space.norms[heads] - 2 * (space.rough[heads] @ probe.T).sum(axis=1)
    for rank, index in enumerate(np.argsort(nearness), start=1):
        tile = tiles[index]
        _filter(
            tile.products(points, room),
            (tile.rows, tile.norms),
            (queries, norms, sizes, limits),
            shortlists,
            k,
            rank == len(tiles),
            rounding,
            space.cells,
            spare,
        )


@kernel
def _filter(
    products: np.ndarray,
    tile: tuple[np.ndarray, np.ndarray],
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    shortlists: tuple[np.ndarray, np.ndarray],
    k: int,
    is_last: bool,
    rounding: Rounding,
    cells: Any,
    spare: tuple[np.ndarray, np.ndarray],
) -> None:
    (tile_rows, tile_norms), (queries, norms, sizes, limits) = tile, state
    full, last = shortlists[0].shape[1] - 2 * LANES, len(tile_rows) - LANES
    for place in range(len(queries)):
        query, norm, size, limit = (
            signed(queries[place]),
            norms[place],
            sizes[place],
            limits[place],
        )
        values, rows = shortlists[0][place], shortlists[1][place]
        for at in range(0, len(tile_rows), LANES):
            new = multiply_add(load16(products, (place, at)), -2, load16(tile_norms, at) + norm)
            if count(new <= limit):
                ids = load16(tile_rows, at)
                size = append(
                    values, rows, size, maximum(new, 0), ids, (new <= limit) & (ids != query)
                )
            if size >= full or (is_last and at == last):
                reach = keep_nearest(
                    values, rows, size, k, limit, query, norm, rounding, cells, spare
                )
                limit, size = min(limit, reach), k
        sizes[place], limits[place] = size, limit
