"""Exact nearest neighbors, by tree or by tiles, whichever costs less. Both give the same rows."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairweave._compute.simd import LANES
from fairweave._compute.threads import in_blocks
from fairweave._compute.workers import on_workers, shares_of
from fairweave.neighbors._copies import share_lists
from fairweave.neighbors._rounding import rounding_of_differences, rounding_of_products
from fairweave.neighbors._select import Lists, scratch
from fairweave.neighbors._space import FEW_COLUMNS, Space
from fairweave.neighbors._tiles import Tile, build_tiles, search_tiles
from fairweave.neighbors._tree import LEAF, Tree, build_tree, search_tree, tree_order

_NEVER_TREE = 256  # columns
_MANY_PAIRS = 2**24  # Fewer are not worth a trial of the tree.
_SHARE = 0.25  # A tree that scans more of its leaves than this loses to tiles.
_PER_PAIR = 12  # Filtering a pair costs about this many multiplications of a matrix product.
_MANY_COPIES = 0.1  # If this share of the queries repeat others, each value is searched once.
_BLOCK = 512


class ExactSearch:
    """Finds nearest rows in a space. Ties go to the lower row, and no row finds itself."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._is_wide = space.is_sparse or space.n_terms > _NEVER_TREE
        self._last = np.empty(0), np.empty(0)

    @cached_property
    def order(self) -> np.ndarray:
        """All rows, with near ones together. Queries are quickest in this order."""
        return self._arrange(np.arange(len(self.space), dtype=np.int32))

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        """Return the k nearest of the sorted rows `among`, which has enough, for each query."""
        among = self._usable(among, k)
        if (copies := self.space.copies(queries, 1, share=_MANY_COPIES)) is not None:
            return share_lists(queries, *copies, among, partial(self._search, among=among, k=k))
        return self._search(queries, among, k)

    def _search(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        index, shares = self._index(queries, among, k), shares_of(len(queries), 8 * _BLOCK)
        if len(shares) == 1:
            return index.search(queries)
        rows, values, rounding = zip(
            *on_workers(_Index.search, index, (queries[share] for share in shares)), strict=True
        )
        return Lists(np.vstack(rows), np.vstack(values), rounding[0])

    def costs_more(self, k: int, budget: float) -> bool:
        """Say whether finding all rows' k nearest takes over `budget` multiplications for each.

        The tree's cost is counted in a trial, not timed, so that the answer is repeatable.
        """
        space, per_pair = self.space, self.space.n_terms + _PER_PAIR
        if len(space) * per_pair <= budget or self._is_wide:
            return len(space) * per_pair > budget
        tree = _Index(space, k, build_tree(space.rough, self._usable(np.arange(len(space)), k)))
        return tree.leaves_per_query(self.order) * LEAF * per_pair / _SHARE > budget

    def _index(self, queries: np.ndarray, among: np.ndarray, k: int) -> "_Index":
        space = self.space
        is_narrow = not self._is_wide and space.n_terms <= FEW_COLUMNS
        is_worth_trying = len(queries) >= 2048 and len(queries) * len(among) >= _MANY_PAIRS
        if is_narrow or (is_worth_trying and not self._is_wide):
            index = _Index(space, k, build_tree(space.rough, among))
            if is_narrow or index.leaves_per_query(queries) * LEAF < _SHARE * len(among):
                return index
        return _Index(space, k, build_tiles(space, among))

    def _usable(self, among: np.ndarray, k: int) -> np.ndarray:
        among = self.space.without_spare_copies(among.astype(np.int32), k + 1)
        return self.order if len(among) == len(self.space) else self._arrange(among)

    def _arrange(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` in tree order. Searches in a row are often among the same ones."""
        known, order = self._last
        if not np.array_equal(rows, known):
            order = tree_order(self.space.sketch if self._is_wide else self.space.rough, rows)
            self._last = rows, order
        return order


class _Index(NamedTuple):
    """All that a thread or a Dask worker needs to answer queries."""

    space: Space
    k: int
    layout: Tree | list[Tile]

    def search(self, queries: np.ndarray) -> Lists:
        out = self._lists(len(queries))
        in_blocks(partial(self._fill, queries, out), len(queries), _BLOCK)
        return out

    def leaves_per_query(self, queries: np.ndarray) -> float:
        """Try the tree on a few runs, less the first query of each, which has no radius yet."""
        out, starts = self._lists(9), range(0, len(queries), 1 + len(queries) // 6)
        scans = (partial(self._fill, queries[start:], out, 0) for start in starts)
        return float(np.mean([scan(9) - scan(1) for scan in scans])) / 8

    def _lists(self, n_queries: int) -> Lists:
        space = self.space
        bound = rounding_of_differences if isinstance(self.layout, Tree) else rounding_of_products
        return Lists.empty(space, n_queries, self.k, bound(space.n_terms, space.rough.dtype))

    def _fill(self, queries: np.ndarray, out: Lists, start: int, stop: int) -> int:
        """Answer some queries. Return the number of leaves scanned, if there is a tree."""
        (space, k, layout), part, dtype = self, slice(start, stop), out.values.dtype
        room = 3 * k + 3 * LEAF  # A shortlist is cut back to k whenever it fills.
        spare = scratch(room, np.float64)
        if isinstance(layout, Tree):
            points = space.rough, space.norms, out.rounding, space.cells
            work = scratch(room, dtype), spare, scratch(layout.children.size + 2 * LANES, dtype)
            return search_tree(
                layout, *points, queries[part], *work, out.values[part], out.rows[part]
            )
        values, rows = scratch((stop - start, room), dtype)
        search_tiles(layout, space, out.rounding, queries[part], (values, rows), spare, k)
        out.values[part], out.rows[part] = values[:, :k], rows[:, :k]
        return 0
