"""Histograms of scored pairs. They add up over blocks, so memory does not grow with the pairs."""

import math
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, SAME, pair_types
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.audit.links._expectations import group_pair_totals, type_chances
from fairweave.audit.links._score_levels import N_QUANTILES, ScoreLevels
from fairweave.audit.links._strata import DEGREE_STRATA, HOP_STRATA, degree_strata, hop_strata
from fairweave.errors import InputError

MAX_GROUPS = 1000
N_PLOT_BINS = 20
N_FOLDS = 512
NON_LINK, LINK = 0, 1
N_OUTCOMES = 2
N_CELLS = N_PAIR_TYPES * N_OUTCOMES


def check_n_groups(n_groups: int) -> None:
    """Refuse more groups than the tables by group can hold."""
    if n_groups > MAX_GROUPS:
        raise InputError(
            f"There are {n_groups:,} groups, and the limit is {MAX_GROUPS:,}. Merge some."
        )


class Entries(NamedTuple):
    """What pairs add to a histogram. An uncertain pair has an entry for each type it may have.

    Attributes
    ----------
    rows : ndarray or slice
        Each entry's pair.
    cells : ndarray
        Each entry's flat position in a table of pair types by outcomes.
    weights : ndarray or None
        The chance of the entry's type. None for certain groups, where it is 1.
    same_chances : ndarray or None
        The chance that the entry's pair is same-group, given that both its groups are known.
    """

    rows: np.ndarray | slice
    cells: np.ndarray
    weights: np.ndarray | None = None
    same_chances: np.ndarray | None = None

    @classmethod
    def of(cls, pairs: np.ndarray, is_link: np.ndarray, groups: Groups) -> Self:
        """Return the entries of these pairs, in the pairs' order."""
        if groups.probabilities is None:
            types = pair_types(pairs, groups).astype(np.int64)
            return cls(slice(None), N_OUTCOMES * types + is_link)
        chances = type_chances(pairs, groups.probabilities, ~groups.unknown)
        known = chances[:, SAME] + chances[:, CROSS]
        same_chances = chances[:, SAME] / np.where(known > 0, known, 1)
        rows, types = np.nonzero(chances)
        cells = N_OUTCOMES * types + is_link[rows]
        return cls(rows, cells, chances[rows, types], same_chances[rows])


class Histogram(NamedTuple):
    """Pairs by type, outcome and score bin. A leading axis, if any, runs over strata.

    Attributes
    ----------
    counts : ndarray of shape (..., N_PAIR_TYPES, N_OUTCOMES, n_bins)
    sums : ndarray of shape (..., N_PAIR_TYPES, N_OUTCOMES)
        The sum of the pairs' scores.
    """

    counts: np.ndarray
    sums: np.ndarray

    @classmethod
    def empty(cls, n_bins: int, *, n_strata: int | None = None) -> Self:
        """Return a histogram of no pairs."""
        shape = (
            (N_PAIR_TYPES, N_OUTCOMES) if n_strata is None else (n_strata, N_PAIR_TYPES, N_OUTCOMES)
        )
        return cls(np.zeros((*shape, n_bins)), np.zeros(shape))

    def add(
        self,
        scores: np.ndarray,
        cells: np.ndarray,
        bins: np.ndarray | int,
        strata: np.ndarray | int = 0,
        weights: np.ndarray | None = None,
    ) -> None:
        """Count entries in place, given the score, cell, bin, stratum and weight of each."""
        n_bins = self.counts.shape[-1]
        cells = strata * N_CELLS + cells
        np.add.at(
            self.counts.reshape(-1), cells * n_bins + bins, 1.0 if weights is None else weights
        )
        np.add.at(self.sums.reshape(-1), cells, scores if weights is None else scores * weights)

    def without(self, other: "Histogram") -> "Histogram":
        """Return what is left when the pairs of `other`, or of each of its strata, are removed."""
        return Histogram(self.counts - other.counts, self.sums - other.sums)


class Binning(NamedTuple):
    """All that decides the bin and the strata of a pair.

    Attributes
    ----------
    levels : ScoreLevels
    groups : Groups
    graph : sparse array or None
        None skips the strata by degree and by hops.
    node_folds : ndarray of shape (n_nodes,) or None
        Each node's fold in the jackknife. None skips the folds.
    directed : bool
        Whether (u, v) and (v, u) lie between different pairs of groups.
    """

    levels: ScoreLevels
    groups: Groups
    graph: sparse.csr_array | None
    node_folds: np.ndarray | None
    directed: bool

    @property
    def plot_edges(self) -> np.ndarray:
        """The edges of `N_PLOT_BINS` equal bins that span the scores.

        The outer two are rounded outward, since the lowest and highest score are single pairs'.
        """
        lowest, highest = (Decimal(str(score)) for score in self.levels.scores[[0, -1]])
        if highest > lowest:
            step = Decimal(10) ** ((highest - lowest).adjusted() - 2)
            lowest = math.floor(lowest / step) * step
            highest = math.ceil(highest / step) * step
        start, stop = np.nan_to_num([float(lowest), float(highest)])
        return np.linspace(start, stop, N_PLOT_BINS + 1)


class CoarseHistograms(NamedTuple):
    """The histograms with few bins. Those by degree, hops and folds have quantile bins.

    Attributes
    ----------
    by_quantile, by_plot_bin : Histogram
        All pairs, in bins of equal count and of equal width.
    by_group_pair : Histogram
        One bin. Pairs from group g to h have the stratum ``g * n_groups + h``. Unless they are
        directed, g <= h.
    by_degree, by_hops : Histogram
    by_node_fold : Histogram
        A pair counts in the fold of each of its ends.
    by_pair_fold : Histogram
        A pair counts in one fold.
    of_same_chances : Histogram
        One bin, with `Entries.same_chances` in place of the scores. Empty for certain groups.
    """

    by_quantile: Histogram
    by_plot_bin: Histogram
    by_group_pair: Histogram
    by_degree: Histogram
    by_hops: Histogram
    by_node_fold: Histogram
    by_pair_fold: Histogram
    of_same_chances: Histogram

    @classmethod
    def empty(cls, binning: Binning) -> Self:
        """Return the histograms of no pairs."""
        n_folds = 0 if binning.node_folds is None else N_FOLDS
        return cls(
            by_quantile=Histogram.empty(N_QUANTILES),
            by_plot_bin=Histogram.empty(N_PLOT_BINS),
            by_group_pair=Histogram.empty(1, n_strata=len(binning.groups.names) ** 2),
            by_degree=Histogram.empty(N_QUANTILES, n_strata=len(DEGREE_STRATA)),
            by_hops=Histogram.empty(N_QUANTILES, n_strata=len(HOP_STRATA)),
            by_node_fold=Histogram.empty(N_QUANTILES, n_strata=n_folds),
            by_pair_fold=Histogram.empty(N_QUANTILES, n_strata=n_folds),
            of_same_chances=Histogram.empty(1),
        )


def count_pairs(scored: ScoredParts, binning: Binning) -> tuple[Histogram, CoarseHistograms]:
    """Return the histogram with a bin for each score level, and the coarse ones, in one pass.

    The blocks are added in order, so that rounding is the same with and without workers.
    """
    level_counts = Histogram.empty(len(binning.levels.scores)).counts
    coarse = CoarseHistograms.empty(binning)
    for positions, weights, block_histograms in scored.map(_count_block, binning):
        np.add.at(level_counts.reshape(-1), positions, 1.0 if weights is None else weights)
        for total, histogram in zip(coarse, block_histograms, strict=True):
            total.counts[...] += histogram.counts
            total.sums[...] += histogram.sums
    return Histogram(level_counts, coarse.by_quantile.sums), coarse


def _count_block(
    binning: Binning, block: ScoredBlock
) -> tuple[np.ndarray, np.ndarray | None, list[Histogram]]:
    """Return each entry's flat position and weight in the histogram by level, and the coarse ones.

    The histogram by level can be far larger than a block, so it is not built here.
    """
    order = np.argsort(block.scores)  # Sorted scores find their levels faster.
    pairs = block.pairs.take(order, axis=0).astype(np.int64, copy=False)
    groups = binning.groups
    rows, cells, weights, same_chances = Entries.of(pairs, block.is_link[order], groups)
    scores = block.scores[order[rows]]
    sources, targets = np.ascontiguousarray(pairs[rows].T)
    levels = np.searchsorted(binning.levels.scores, scores, side="right") - 1
    quantiles = binning.levels.quantile_bins[levels]

    coarse = CoarseHistograms.empty(binning)
    coarse.by_quantile.add(scores, cells, quantiles, weights=weights)
    plot_bins = np.searchsorted(binning.plot_edges[1:-1], scores, side="right")
    coarse.by_plot_bin.add(scores, cells, plot_bins, weights=weights)

    if same_chances is None:
        first, second = groups.codes[sources], groups.codes[targets]
        if not binning.directed:
            first, second = np.minimum(first, second), np.maximum(first, second)
        group_pairs = first * len(groups.names) + second
        coarse.by_group_pair.add(scores, cells, bins=0, strata=group_pairs)
    else:
        _expect_group_pairs(coarse.by_group_pair, block, binning)
        coarse.of_same_chances.add(same_chances, cells, bins=0, weights=weights)

    if (graph := binning.graph) is not None:
        degrees = degree_strata(graph, sources, targets)
        coarse.by_degree.add(scores, cells, quantiles, degrees, weights)
        coarse.by_hops.add(scores, cells, quantiles, hop_strata(graph, sources, targets), weights)

    if binning.node_folds is not None:
        source_folds = binning.node_folds[sources]
        target_folds = binning.node_folds[targets]
        coarse.by_node_fold.add(scores, cells, quantiles, source_folds, weights)
        apart = source_folds != target_folds
        weights_apart = None if weights is None else weights[apart]
        coarse.by_node_fold.add(
            scores[apart], cells[apart], quantiles[apart], target_folds[apart], weights_apart
        )
        pair_folds = (source_folds + target_folds) % N_FOLDS
        coarse.by_pair_fold.add(scores, cells, quantiles, pair_folds, weights)

    positions = _downcast(cells * len(binning.levels.scores) + levels)
    if weights is not None:
        return positions, weights, list(coarse)
    return positions, None, [Histogram(_downcast(counts), sums) for counts, sums in coarse]


def _expect_group_pairs(by_group_pair: Histogram, block: ScoredBlock, binning: Binning) -> None:
    """Fill an empty histogram with the block's expected pairs between each two uncertain groups."""
    groups = binning.groups
    assert groups.probabilities is not None
    n_groups = len(groups.names)
    strata = np.arange(n_groups**2)
    group_pairs = np.column_stack(np.divmod(strata, n_groups))
    one_node_each = replace(groups, codes=np.arange(n_groups), probabilities=None)
    types = pair_types(group_pairs, one_node_each)
    for outcome in (NON_LINK, LINK):
        rows = block.is_link == outcome
        counts, sums = group_pair_totals(
            block.pairs[rows], block.scores[rows], groups.probabilities, binning.directed
        )
        by_group_pair.counts[strata, types, outcome, 0] = counts.ravel()
        by_group_pair.sums[strata, types, outcome] = sums.ravel()


def _downcast(numbers: np.ndarray) -> np.ndarray:
    """Return whole numbers in the smallest dtype, as a worker may send them over a network."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))
