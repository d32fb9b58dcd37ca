"""The pass over the best-scored pairs: those that reach the threshold, and those that are shown."""

from typing import NamedTuple

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import N_PAIR_TYPES
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.audit.links._exposure import Exposure, exposure_by_group
from fairweave.audit.links._histograms import N_CELLS, N_OUTCOMES, Entries
from fairweave.audit.links._score_levels import level_at_rank

SHOWN_FRACTION = 0.1


class _Cutoffs(NamedTuple):
    """The lowest scores at which a pair is predicted to be a link, is tied, and is shown."""

    groups: Groups
    predicted: float
    tied: float
    shown: float
    ends: slice  # The ends of a pair that are shown.


class _BlockTop(NamedTuple):
    """What one block holds above the cut-offs."""

    n_predicted: np.ndarray  # by cell
    shown_ends: np.ndarray  # the nodes that the shown pairs show
    tied_ends: np.ndarray
    paired_bits: np.ndarray  # whether each node is in any pair, as packed bits


def count_top_pairs(
    scored: ScoredParts,
    groups: Groups,
    levels: np.ndarray,
    level_totals: np.ndarray,
    threshold: float | None,
    directed: bool,
) -> tuple[np.ndarray, tuple[Exposure, ...]]:
    """Count the predicted links, and each node's appearances in the top tenth of the ranking.

    `levels` are the score levels from low to high, and `level_totals` the pairs at each.
    A `directed` pair shows only its target.

    Returns
    -------
    n_predicted : ndarray of shape (N_PAIR_TYPES, N_OUTCOMES)
        The pairs that reach `threshold`. All NaN if it is None.
    exposure : tuple of Exposure
        For each group, among the nodes that are in any pair.
    """
    n_shown = np.ceil(SHOWN_FRACTION * scored.n_pairs)
    tied_level = level_at_rank(level_totals, n_shown)
    # The pairs that tie for the last places share them.
    tie_weight = (n_shown - level_totals[tied_level + 1 :].sum()) / level_totals[tied_level]
    cutoffs = _Cutoffs(
        groups,
        predicted=np.inf if threshold is None else threshold,
        tied=levels[tied_level],
        shown=levels[tied_level + 1] if tied_level + 1 < len(levels) else np.inf,
        ends=slice(1, 2) if directed else slice(None),
    )

    n_nodes = len(groups)
    n_predicted = np.full(N_CELLS, np.nan if threshold is None else 0.0)
    times_shown = np.zeros(n_nodes)
    times_tied = np.zeros(n_nodes)
    paired_bits = np.packbits(np.zeros(n_nodes, bool))
    for top in scored.map(_top_of_block, cutoffs):
        n_predicted += top.n_predicted
        np.add.at(times_shown, top.shown_ends, 1.0)
        np.add.at(times_tied, top.tied_ends, 1.0)
        paired_bits |= top.paired_bits

    is_paired = np.unpackbits(paired_bits, count=n_nodes) == 1
    exposure = exposure_by_group(times_shown + tie_weight * times_tied, is_paired, groups)
    return n_predicted.reshape(N_PAIR_TYPES, N_OUTCOMES), exposure


def _top_of_block(cutoffs: _Cutoffs, block: ScoredBlock) -> _BlockTop:
    predicted = np.flatnonzero(block.scores >= cutoffs.predicted)
    entries = Entries.of(block.pairs[predicted], block.is_link[predicted], cutoffs.groups)
    is_shown = block.scores >= cutoffs.shown
    is_tied = (block.scores >= cutoffs.tied) & ~is_shown
    is_paired = np.zeros(len(cutoffs.groups), bool)
    ends = block.pairs[:, cutoffs.ends]
    is_paired[ends] = True
    return _BlockTop(
        n_predicted=np.bincount(entries.cells, entries.weights, minlength=N_CELLS),
        shown_ends=ends[is_shown].ravel(),
        tied_ends=ends[is_tied].ravel(),
        paired_bits=np.packbits(is_paired),
    )
