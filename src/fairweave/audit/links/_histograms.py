"""One pass over scored pairs, block by block, into counts that add up."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import pair_types
from fairweave._inputs.scored_pairs import Block, ScoredParts

MAX_LEVELS = 2**21
N_STEPS = 200
N_BARS = 20
N_FOLDS = 512
DEGREES = ("0", "1", *(f"{2**k}-{2 ** (k + 1) - 1}" for k in range(1, 10)), "1024+")
HOPS = ("1", "2", "3+")


class Table(NamedTuple):
    """Pairs by type, outcome and score level, and their summed scores by type and outcome."""

    counts: np.ndarray  # (..., 3, 2, n_levels)
    sums: np.ndarray  # (..., 3, 2)

    @classmethod
    def empty(cls, n_rows: int, n_levels: int) -> "Table":
        return cls(np.zeros((n_rows, 3, 2, n_levels)), np.zeros((n_rows, 3, 2)))

    def add(self, rows: np.ndarray, cells: np.ndarray, at: np.ndarray, scores: np.ndarray) -> None:
        cells = rows * 6 + cells
        np.add.at(self.counts.reshape(-1), cells * self.counts.shape[-1] + at, 1.0)
        np.add.at(self.sums.reshape(-1), cells, scores)

    def row(self, at: int) -> "Table":
        return Table(self.counts[at], self.sums[at])


class Layout(NamedTuple):
    """Where a pair is counted.

    A *level* is a distinct score. Past `MAX_LEVELS` pairs, the levels are the scores of a sample
    and of the top `k`, and a score counts at the level next below it. A *step* is a run of levels
    that holds about 1 / `N_STEPS` of the pairs, and a *bar* is a bin of the histogram.
    """

    levels: np.ndarray
    step_of: np.ndarray
    groups: Groups
    adjacency: sparse.csr_array | None
    folds: np.ndarray | None


class Tally:
    """All that an audit needs to know of the pairs, in memory that does not grow with them."""

    def __init__(self, layout: Layout, n_levels: int) -> None:
        self.groups, self.levels = layout.groups, layout.levels
        self.bar_edges = np.linspace(self.levels[0], self.levels[-1], N_BARS + 1)
        n_folds = 0 if layout.folds is None else N_FOLDS
        self.by_level = Table.empty(1, n_levels)
        self.by_step = Table.empty(1, N_STEPS)
        self.by_bar = Table.empty(1, N_BARS)
        self.by_groups = Table.empty(len(self.groups.names) ** 2, 1)
        self.by_degree = Table.empty(len(DEGREES), N_STEPS)
        self.by_hops = Table.empty(len(HOPS), N_STEPS)
        self.by_node_fold = Table.empty(n_folds, N_STEPS)
        self.by_pair_fold = Table.empty(n_folds, N_STEPS)

    @classmethod
    def of(cls, scored: ScoredParts, layout: Layout) -> "Tally":
        """Add up the blocks' counts, in order, so that rounding is the same everywhere."""
        tally = cls(layout, len(layout.levels))
        for slots, tables in scored.map(_count, layout):
            np.add.at(tally.by_level.counts.reshape(-1), slots, 1.0)
            for total, table in zip(tally.small_tables(), tables, strict=True):
                total.counts[...] += table.counts
                total.sums[...] += table.sums
        tally.by_level.sums[...] = tally.by_step.sums
        return tally

    def small_tables(self) -> list[Table]:
        """Return all tables but the one by level."""
        return [t for t in vars(self).values() if isinstance(t, Table) and t is not self.by_level]


def _count(layout: Layout, block: Block) -> tuple[np.ndarray, list[Table]]:
    """Return each pair's place in the table by level, and the block's other tables."""
    tally, groups, order = Tally(layout, 0), layout.groups, np.argsort(block.scores)
    scores, pairs = (
        block.scores[order],
        block.pairs.take(order, axis=0).astype(np.int64, copy=False),
    )
    u, v = np.ascontiguousarray(pairs.T)
    cells = 2 * pair_types(pairs, groups).astype(np.int64) + block.is_link[order]
    levels = np.searchsorted(layout.levels, scores, side="right") - 1
    steps, only = layout.step_of[levels], np.zeros_like(levels)
    tally.by_step.add(only, cells, steps, scores)
    tally.by_bar.add(only, cells, np.searchsorted(tally.bar_edges[1:-1], scores, "right"), scores)
    g, h = groups.codes[u], groups.codes[v]
    tally.by_groups.add(
        np.minimum(g, h) * len(groups.names) + np.maximum(g, h), cells, only, scores
    )
    if layout.adjacency is not None:
        indptr, indices = layout.adjacency.indptr, layout.adjacency.indices
        bands = np.minimum(np.frexp(np.diff(indptr))[1], len(DEGREES) - 1)
        tally.by_degree.add(np.minimum(bands[u], bands[v]), cells, steps, scores)
        tally.by_hops.add(_hops(indptr, indices, u, v) - 1, cells, steps, scores)
    if layout.folds is not None:
        g, h = layout.folds[u], layout.folds[v]
        apart = g != h
        tally.by_node_fold.add(g, cells, steps, scores)
        tally.by_node_fold.add(h[apart], cells[apart], steps[apart], scores[apart])
        tally.by_pair_fold.add((g + h) % N_FOLDS, cells, steps, scores)
    tables = [Table(_narrowed(counts), sums) for counts, sums in tally.small_tables()]
    return _narrowed(cells * len(layout.levels) + levels), tables


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    """Return whole numbers in the fewest bytes, as they may have to cross a network."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def choose_levels(scored: ScoredParts, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted levels, and the step of each."""
    samples, extremes = [], np.empty(0)
    for drawn, ends in scored.map(_draw, (MAX_LEVELS / scored.n_pairs, k)):
        samples.append(drawn)
        extremes = _extremes(np.r_[extremes, ends], k)
    sample = np.sort(np.concatenate(samples))
    levels = np.unique(np.r_[sample, extremes])
    middle = (np.searchsorted(sample, levels) + np.searchsorted(sample, levels, "right")) / 2
    return levels, np.minimum(middle * N_STEPS // len(sample), N_STEPS - 1).astype(np.uint8)


def _draw(job: tuple[float, int], block: Block) -> tuple[np.ndarray, np.ndarray]:
    rate, k = job
    return block.scores[block.lots() <= rate], _extremes(block.scores, k)


def _extremes(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the lowest score and the k highest."""
    if len(scores) <= k:
        return scores
    return np.r_[scores.min(), np.partition(scores, -k)[-k:]]


@kernel
def _hops(indptr: np.ndarray, indices: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return 1 for neighbors, 2 for a shared neighbor, else 3. A hub is searched, not walked."""
    hops = np.full(len(u), 3)
    for pair in range(len(u)):
        a, b = u[pair], v[pair]
        if indptr[a + 1] - indptr[a] > indptr[b + 1] - indptr[b]:
            a, b = b, a
        low, end = indptr[b], indptr[b + 1]
        for edge in range(indptr[a], indptr[a + 1]):
            node, high = indices[edge], end
            if node == b:
                hops[pair] = 1
                break
            while hops[pair] == 3 and low < high:
                middle = (low + high) // 2
                if indices[middle] == node:
                    hops[pair] = 2
                elif indices[middle] < node:
                    low = middle + 1
                else:
                    high = middle
    return hops
