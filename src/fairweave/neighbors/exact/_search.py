"""Exact nearest neighbors, by tree or by tiles, whichever costs less. Both give the same rows."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairweave._compute.threads import in_blocks
from fairweave._compute.workers import on_workers, shares_of
from fairweave.neighbors._error_bounds import error_of_differences, error_of_products
from fairweave.neighbors._shortlists import NeighborLists, Refinement, Shortlist
from fairweave.neighbors._space import FEW_COLUMNS, Space
from fairweave.neighbors.exact._copies import search_distinct
from fairweave.neighbors.exact._tiles import Tile, build_tiles, search_tiles
from fairweave.neighbors.exact._tree import LEAF_SIZE, Tree, build_tree, tree_order
from fairweave.neighbors.exact._tree_search import BoxQueue, search_tree

# From FEW_COLUMNS to here, a trial decides between tree and tiles, if the search is large enough.
_MAX_TREE_COLUMNS = 256
_MIN_QUERIES_FOR_TRIAL = 2048
_MIN_PAIRS_FOR_TRIAL = 2**24
_TRIAL_RUNS = 6
_TRIAL_QUERIES = 8  # in each run
_BREAK_EVEN_SHARE = 0.25  # A tree that scans more of its rows than this loses to tiles.

_FILTER_COST = 12  # Filtering a pair costs about this many multiplications of a matrix product.
_MANY_COPIES = 0.1  # If this share of the queries repeat others, each value is searched once.
_QUERIES_PER_BLOCK = 512
_MIN_QUERIES_PER_TASK = 8 * _QUERIES_PER_BLOCK  # on Dask


class ExactSearch:
    """Finds nearest rows in a space. Ties go to the lower row, and no row finds itself."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._allows_tree = not space.is_sparse and space.n_terms <= _MAX_TREE_COLUMNS
        self._last_ordering = np.empty(0), np.empty(0)

    @cached_property
    def order(self) -> np.ndarray:
        """All rows, with near ones together. Queries are quickest in this order."""
        return self._sorted(np.arange(len(self.space), dtype=np.int32))

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> NeighborLists:
        """Return the k nearest of the sorted rows `among`, which has enough, for each query."""
        among = self.space.without_spare_copies(among.astype(np.int32), k + 1)
        search = partial(self._search, among=among, k=k)
        copies = self.space.copies(queries, 1, share=_MANY_COPIES)
        if copies is None:
            return search(queries)
        return search_distinct(queries, copies, among, search)

    def costs_more(self, k: int, budget: float) -> bool:
        """Say whether finding all rows' k nearest takes over `budget` multiplications for each.

        The tree's cost is counted in a trial, not timed, so that the answer is repeatable.
        """
        space = self.space
        cost_per_pair = space.n_terms + _FILTER_COST
        if len(space) * cost_per_pair <= budget:
            return False
        if not self._allows_tree:
            return True
        rows = space.without_spare_copies(np.arange(len(space), dtype=np.int32), k + 1)
        index = _Index(space, k, build_tree(space.rough, self._in_tree_order(rows)))
        return index.rows_scanned(self.order) * cost_per_pair / _BREAK_EVEN_SHARE > budget

    def _search(self, queries: np.ndarray, among: np.ndarray, k: int) -> NeighborLists:
        index = self._cheaper_index(queries, among, k)
        shares = shares_of(len(queries), _MIN_QUERIES_PER_TASK)
        if len(shares) == 1:
            return index.search(queries)
        parts = list(on_workers(_Index.search, index, (queries[share] for share in shares)))
        rows = np.vstack([part.rows for part in parts])
        squared = np.vstack([part.squared for part in parts])
        return NeighborLists(rows, squared, parts[0].error)

    def _cheaper_index(self, queries: np.ndarray, among: np.ndarray, k: int) -> "_Index":
        space = self.space
        is_narrow = space.n_terms <= FEW_COLUMNS
        n_pairs = len(queries) * len(among)
        is_worth_a_trial = (
            len(queries) >= _MIN_QUERIES_FOR_TRIAL and n_pairs >= _MIN_PAIRS_FOR_TRIAL
        )
        # Ordering pays for tiles too, unless the queries are few.
        if is_narrow or len(queries) > _QUERIES_PER_BLOCK:
            among = self._in_tree_order(among)
        if self._allows_tree and (is_narrow or is_worth_a_trial):
            index = _Index(space, k, build_tree(space.rough, among))
            if is_narrow or index.rows_scanned(queries) < _BREAK_EVEN_SHARE * len(among):
                return index
        return _Index(space, k, build_tiles(space, among))

    def _in_tree_order(self, rows: np.ndarray) -> np.ndarray:
        """Sort `rows`. The last answer is kept, as one search after another often needs it."""
        if len(rows) == len(self.space):
            return self.order
        last_rows, ordered = self._last_ordering
        if not np.array_equal(rows, last_rows):
            ordered = self._sorted(rows)
            self._last_ordering = rows, ordered
        return ordered

    def _sorted(self, rows: np.ndarray) -> np.ndarray:
        return tree_order(self.space.rough if self._allows_tree else self.space.sketch, rows)


class _Index(NamedTuple):
    """All that a thread or a Dask worker needs to answer queries."""

    space: Space
    k: int
    structure: Tree | list[Tile]

    def search(self, queries: np.ndarray) -> NeighborLists:
        out = self._empty_lists(len(queries))
        in_blocks(partial(self._search_block, queries, out), len(queries), _QUERIES_PER_BLOCK)
        return out

    def rows_scanned(self, queries: np.ndarray) -> float:
        """Estimate how many rows the tree scans for each query, from a few runs of queries."""
        out = self._empty_lists(1 + _TRIAL_QUERIES)
        n_leaves = []
        for start in range(0, len(queries), 1 + len(queries) // _TRIAL_RUNS):
            # The first query of a run has no radius to start from, so its cost is left out.
            whole_run = self._search_block(queries[start:], out, 0, 1 + _TRIAL_QUERIES)
            first_query = self._search_block(queries[start:], out, 0, 1)
            n_leaves.append(whole_run - first_query)
        return float(np.mean(n_leaves)) / _TRIAL_QUERIES * LEAF_SIZE

    def _empty_lists(self, n_queries: int) -> NeighborLists:
        dtype = self.space.rough.dtype
        error_of = error_of_differences if isinstance(self.structure, Tree) else error_of_products
        squared, rows = Shortlist.empty((n_queries, self.k), dtype)
        return NeighborLists(rows, squared, error_of(self.space.n_terms, dtype))

    def _search_block(self, queries: np.ndarray, out: NeighborLists, start: int, stop: int) -> int:
        """Answer ``queries[start:stop]``. Return the number of leaves scanned, or 0 for tiles."""
        space, k, structure = self
        queries = queries[start:stop]
        out_squared, out_rows = out.squared[start:stop], out.rows[start:stop]
        refinement = Refinement.of(space, out.error)
        capacity = 3 * k + 3 * LEAF_SIZE  # A shortlist is cut back to k whenever it fills.
        spare = Shortlist.empty(capacity, np.float64)

        if isinstance(structure, Tree):
            queue = BoxQueue.for_tree(structure)
            shortlist = Shortlist.empty(capacity, out_squared.dtype)
            return search_tree(
                structure,
                space.rough,
                queries,
                refinement,
                queue,
                shortlist,
                spare,
                out_squared,
                out_rows,
            )

        shortlists = Shortlist.empty((len(queries), capacity), out_squared.dtype)
        search_tiles(structure, space, queries, k, refinement, shortlists, spare)
        out_squared[:] = shortlists.squared[:, :k]
        out_rows[:] = shortlists.rows[:, :k]
        return 0
