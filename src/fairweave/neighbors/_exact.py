"""Exact nearest neighbors, by tree or by tiles, whichever costs less. Both give the same rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from fairweave.neighbors._rounding import rounding_of_differences, rounding_of_products
from fairweave.neighbors._select import Lists, scratch
from fairweave.neighbors._space import FEW_COLUMNS, Space
from fairweave.neighbors._tiles import Tile, build_tiles, search_tiles
from fairweave.neighbors._tree import LEAF, Tree, build_tree, search_tree, tree_order
from fairweave.simd import LANES
from fairweave.threads import in_blocks

_NEVER_TREE = 256  # columns
_MANY_PAIRS = 2**24
_SHARE = 0.25  # A tree that scans more of its leaves than this loses to tiles.
_PER_PAIR = 12  # Filtering a pair costs about this many multiplications of a matrix product.
_BLOCK = 512


class ExactSearch:
    """Finds nearest rows in a space. Ties go to the lower row, and no row finds itself."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._last = np.empty(0), np.empty(0)

    @cached_property
    def order(self) -> np.ndarray:
        """All rows, with near ones together. Queries are quickest in this order."""
        return self._arrange(np.arange(len(self.space), dtype=np.int32))

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Lists:
        """Return the k nearest of the sorted rows `among`, which has enough, for each query."""
        space, n_columns = self.space, self.space.rough.shape[1]
        among = space.without_spare_copies(among.astype(np.int32), k + 1)
        among = self.order if len(among) == len(space) else self._arrange(among)
        is_worth_trying = n_columns <= _NEVER_TREE and len(queries) * len(among) >= _MANY_PAIRS
        if not space.is_sparse and (n_columns <= FEW_COLUMNS or is_worth_trying):
            tree = build_tree(space.rough, among)
            out = Lists.empty(
                space, len(queries), k, rounding_of_differences(space.n_terms, space.rough.dtype)
            )
            search = partial(self._by_tree, tree, queries, out)
            if n_columns <= FEW_COLUMNS or _leaves(search, len(queries)) < _SHARE * len(tree.rows):
                in_blocks(search, len(queries), _BLOCK)
                return out
        out = Lists.empty(
            space, len(queries), k, rounding_of_products(space.n_terms, space.rough.dtype)
        )
        search = partial(self._by_tiles, build_tiles(space, among), queries, out)
        in_blocks(search, len(queries), _BLOCK)
        return out

    def costs_more(self, k: int, budget: float) -> bool:
        """Say whether finding all rows' k nearest takes over `budget` multiplications for each.

        The tree's cost is counted in a trial, not timed, so that the answer is repeatable.
        """
        space = self.space
        if len(space) * (space.n_terms + _PER_PAIR) <= budget:
            return False
        if space.is_sparse or space.n_terms > _NEVER_TREE:
            return True
        among = space.without_spare_copies(np.arange(len(space), dtype=np.int32), k + 1)
        tree = build_tree(
            space.rough, self.order if len(among) == len(space) else self._arrange(among)
        )
        out = Lists.empty(
            space, len(space), k, rounding_of_differences(space.n_terms, space.rough.dtype)
        )
        n_leaves = _leaves(partial(self._by_tree, tree, self.order, out), len(space))
        return n_leaves * LEAF * (space.n_terms + _PER_PAIR) / _SHARE > budget

    def _arrange(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` in tree order. Searches in a row are often among the same ones."""
        if not np.array_equal(rows, self._last[0]):
            is_wide = self.space.is_sparse or self.space.n_terms > _NEVER_TREE
            self._last = rows, tree_order(self.space.sketch if is_wide else self.space.rough, rows)
        return self._last[1]

    def _by_tree(self, tree: Tree, queries: np.ndarray, out: Lists, start: int, stop: int) -> int:
        return search_tree(
            tree,
            self.space.rough,
            self.space.norms,
            out.rounding,
            self.space.cells,
            queries[start:stop],
            scratch(_capacity(out), out.values.dtype),
            scratch(_capacity(out), np.float64),
            scratch(tree.children.size + 2 * LANES, out.values.dtype),
            out.values[start:stop],
            out.rows[start:stop],
        )

    def _by_tiles(
        self, tiles: list[Tile], queries: np.ndarray, out: Lists, start: int, stop: int
    ) -> Any:
        k, spare = out.rows.shape[1], scratch(_capacity(out), np.float64)
        values, rows = scratch((stop - start, _capacity(out)), out.values.dtype)
        search_tiles(tiles, self.space, out.rounding, queries[start:stop], (values, rows), spare, k)
        out.values[start:stop], out.rows[start:stop] = values[:, :k], rows[:, :k]


def _leaves(search: Callable[[int, int], int], n_queries: int) -> float:
    """Measure the leaves scanned per query, less the first of a run, which has no radius yet."""
    starts = range(0, n_queries, 1 + n_queries // 6)
    return float(np.mean([search(at, at + 9) - search(at, at + 1) for at in starts])) / 8


def _capacity(out: Lists) -> int:
    """A shortlist is cut back to k whenever it fills."""
    return 3 * out.rows.shape[1] + 3 * LEAF
