"""One pass over scored pairs, block by block, into counts that add up."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave.groups import Groups
from fairweave.kernels import kernel
from fairweave.pairs import pair_types

BLOCK = 2**21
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


class Tally:
    """All that an audit needs to know of the pairs, in memory that does not grow with them.

    A *level* is a distinct score. Past `MAX_LEVELS` pairs, the levels are the scores of a sample
    and of the top `k`, and a score counts at the level next below it. A *step* is a run of levels
    that holds about 1 / `N_STEPS` of the pairs, and a *bar* is a bin of the histogram.
    """

    def __init__(
        self,
        scores: np.ndarray,
        k: int,
        groups: Groups,
        adjacency: sparse.csr_array | None,
        folds: np.ndarray | None,
    ) -> None:
        self.groups, self.adjacency, self.folds = groups, adjacency, folds
        self.levels, self.step_of = _choose_levels(scores, k)
        self.bar_edges = np.linspace(self.levels[0], self.levels[-1], N_BARS + 1)
        self.by_level = Table.empty(1, len(self.levels))
        self.by_step = Table.empty(1, N_STEPS)
        self.by_bar = Table.empty(1, N_BARS)
        self.by_groups = Table.empty(len(groups.names) ** 2, 1)
        self.by_degree = Table.empty(len(DEGREES), N_STEPS)
        self.by_hops = Table.empty(len(HOPS), N_STEPS)
        self.by_node_fold = Table.empty(N_FOLDS, N_STEPS)
        self.by_pair_fold = Table.empty(N_FOLDS, N_STEPS)

    def add(self, scores: np.ndarray, pairs: np.ndarray, is_link: np.ndarray) -> None:
        """Count one block of pairs."""
        order = np.argsort(scores)
        scores, pairs = scores[order], pairs.take(order, axis=0).astype(np.int64, copy=False)
        u, v = np.ascontiguousarray(pairs.T)
        cells = 2 * pair_types(pairs, self.groups) + is_link[order]
        levels = np.searchsorted(self.levels, scores, side="right") - 1
        steps, only = self.step_of[levels], np.zeros_like(levels)
        self.by_level.add(only, cells, levels, scores)
        self.by_step.add(only, cells, steps, scores)
        self.by_bar.add(only, cells, np.searchsorted(self.bar_edges[1:-1], scores, "right"), scores)
        g, h = self.groups.codes[u], self.groups.codes[v]
        both = np.minimum(g, h) * len(self.groups.names) + np.maximum(g, h)
        self.by_groups.add(both, cells, only, scores)
        if self.adjacency is not None:
            indptr, indices = self.adjacency.indptr, self.adjacency.indices
            bands = np.minimum(np.frexp(np.diff(indptr))[1], len(DEGREES) - 1)
            self.by_degree.add(np.minimum(bands[u], bands[v]), cells, steps, scores)
            self.by_hops.add(_hops(indptr, indices, u, v) - 1, cells, steps, scores)
        if self.folds is not None:
            g, h = self.folds[u], self.folds[v]
            apart = g != h
            self.by_node_fold.add(g, cells, steps, scores)
            self.by_node_fold.add(h[apart], cells[apart], steps[apart], scores[apart])
            self.by_pair_fold.add((g + h) % N_FOLDS, cells, steps, scores)


def blocks(n_pairs: int) -> Iterator[slice]:
    """Cut the pairs into pieces of bounded size."""
    return (slice(start, start + BLOCK) for start in range(0, n_pairs, BLOCK))


def _choose_levels(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted levels, and the step of each."""
    if len(scores) <= MAX_LEVELS:
        sample = np.sort(scores)
        levels = np.unique(sample)
    else:
        sample = np.sort(scores[np.random.default_rng(0).integers(len(scores), size=MAX_LEVELS)])
        top = scores[:0]
        for block in blocks(len(scores)):
            top = np.r_[top, scores[block]]
            top = np.partition(top, -min(k, len(top)))[-k:]
        levels = np.unique(np.r_[scores.min(), sample, top])
    middle = (np.searchsorted(sample, levels) + np.searchsorted(sample, levels, "right")) / 2
    return levels, np.minimum(middle * N_STEPS // len(sample), N_STEPS - 1).astype(np.int64)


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
