"""The audit of any model's scores for pairs of nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave import metrics
from fairweave._inputs import options
from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import Rule, Seed, check_options, generator, integer, number, one_of
from fairweave._inputs.pairs import (
    CROSS,
    NEITHER,
    SAME,
    as_outcomes,
    as_pairs,
    as_scores,
    pair_types,
)
from fairweave._inputs.scored_pairs import Block, ScoredParts
from fairweave.audit._findings import Findings
from fairweave.audit.links import _breakdowns as views
from fairweave.audit.links._criteria import Estimate, estimate_all, unmatched_mass
from fairweave.audit.links._exposure import Exposure, exposure_by_group
from fairweave.audit.links._histograms import DEGREES, HOPS, N_FOLDS, Layout, Tally, choose_levels
from fairweave.errors import InputError

MAX_GROUPS = 1000
SHOWN_FRACTION = 0.1
RULES = {
    "k": integer(1),
    "target": number(0, 1) | one_of(None),
    "threshold": Rule(number(-np.inf).accepts, "a finite number") | one_of(None),
    "population": Rule(lambda value: isinstance(value, str), "text") | one_of(None),
    "intervals": options.BOOLEAN,
    "confidence": number(0.5, 0.99),
    "random_state": options.RANDOM_STATE,
}


@dataclass(frozen=True)
class LinkAudit(Findings):
    """How scores treat same-group and cross-group pairs. docs/link-audit.md explains each figure.

    Attributes
    ----------
    population : str
        The pairs that every figure describes.
    n_pairs, n_unknown_pairs : int
        All pairs, and those with an end of unknown group, which count only for `auc` and `ap`.
    cross_share, cross_share_of_all_pairs : float or None
        The share of cross-group pairs among those audited, and among all that the nodes can form.
    confidence : float or None
        The level of the intervals. None if they are switched off.
    auc, ap : Estimate
        Accuracy.
    dp, ks : Estimate
        Independence: the gap between the two types' mean scores, and between their distributions.
    true, false, fnr, tnr : Estimate
        Separation: `dp` among links and among non-links, then `ks` among each.
    sufficiency : Estimate
        The gap in link rate at equal scores.
    sufficiency_unmatched : float or None
        The share of pairs that `sufficiency` leaves out, as their bin of scores lacks a type.
    perfect_dp : Estimate
        The gap in base rates, which is the `dp` and `ks` of a perfect predictor.
    same, cross : PairType
        Each type's base rate, error rates at `threshold`, and histogram on `histogram_edges`.
    by_group_pair, by_group : tuple of GroupRates
        Each pair of groups that occurs, and each group, for which a pair counts once per end.
    group_pair_spread, group_spread : Spread
        The highest minus the lowest of those means.
    top, by_rank : tuple of RankBand
        The top 1% to 50% of the ranking, and each tenth of it.
    ndkl : float or None
        How far the top `k` pairs stray from the cross-group share `target`.
    exposure : tuple of Exposure
        How often each group's nodes appear in the top tenth, among nodes that are in any pair.
    by_degree, by_hops : tuple of Stratum or None
        Gaps by the lower degree of the two ends, and by their distance. None without a graph.
    """

    population: str
    n_nodes: int
    n_pairs: int
    n_unknown_pairs: int
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    cross_share: float | None
    cross_share_of_all_pairs: float | None
    confidence: float | None
    auc: Estimate
    ap: Estimate
    dp: Estimate
    ks: Estimate
    true: Estimate
    false: Estimate
    fnr: Estimate
    tnr: Estimate
    sufficiency: Estimate
    sufficiency_unmatched: float | None
    perfect_dp: Estimate
    threshold: float | None
    histogram_edges: tuple[float, ...]
    same: views.PairType
    cross: views.PairType
    by_group_pair: tuple[views.GroupRates, ...]
    by_group: tuple[views.GroupRates, ...]
    group_pair_spread: views.Spread
    group_spread: views.Spread
    top: tuple[views.RankBand, ...]
    by_rank: tuple[views.RankBand, ...]
    k: int
    target: float | None
    ndkl: float | None
    exposure: tuple[Exposure, ...]
    by_degree: tuple[views.Stratum, ...] | None
    by_hops: tuple[views.Stratum, ...] | None


def audit_links(
    scores: Any,
    pairs: Any,
    *,
    sensitive_features: Any,
    y_true: Any = None,
    adjacency: Any = None,
    threshold: float | None = None,
    k: int = 1000,
    target: float | None = None,
    population: str | None = None,
    intervals: bool = True,
    confidence: float = 0.95,
    random_state: Seed = 0,
) -> LinkAudit:
    """Measure how any model's scores treat same-group and cross-group pairs.

    Parameters
    ----------
    scores : array-like of shape (n_pairs,)
        Higher means likelier to be a link. Gaps of means are in the scores' own units.
    pairs : array-like of shape (n_pairs, 2)
        Node numbers.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
        Each node's group.
    y_true : array-like of shape (n_pairs,), optional
        1 for a real link, else 0. Accuracy, separation and sufficiency need it.
    adjacency : graph, optional
        The graph that the model saw, for gaps by degree and by hop distance.
    threshold : float, optional
        For error rates, the lowest score that predicts a link. By default, the score at
        which there are as many predicted links as real ones.
    k : int, default=1000
        The depth of NDKL.
    target : float, optional
        NDKL's wanted share of cross-group pairs. By default, their share of `pairs`.
    population : str, optional
        Words for how the pairs were chosen, such as "held-out edges and random non-edges".
    intervals : bool, default=True
    confidence : float, default=0.95
    random_state : int, Generator or None, default=0
        It affects only the intervals.

    Examples
    --------
    >>> pairs = [[0, 1], [2, 3], [0, 2], [1, 3]]
    >>> audit = audit_links([1, 0.5, 0.5, 0], pairs, sensitive_features=["a", "a", "b", "b"])
    >>> audit.dp.value, audit.ks.value, audit.auc.value
    (0.5, 0.5, None)
    """
    check_options(RULES, k=k, target=target, threshold=threshold, population=population)
    check_options(RULES, intervals=intervals, confidence=confidence, random_state=random_state)
    if adjacency is None:
        groups = encode_groups(sensitive_features)
    else:
        adjacency, groups = graph_with_groups(adjacency, sensitive_features)
    pairs = as_pairs(pairs, len(groups))
    if not len(pairs):
        raise InputError("There are no pairs to audit.")
    is_link = None if y_true is None else as_outcomes(y_true, len(pairs))
    scored = ScoredParts.of(as_scores(scores, len(pairs)), pairs, is_link)
    level = float(confidence) if intervals else None
    return audit_link_parts(
        scored, groups, adjacency, threshold, k, target, population, level, random_state
    )


def audit_link_parts(
    scored: ScoredParts,
    groups: Groups,
    adjacency: Any = None,
    threshold: float | None = None,
    k: int = 1000,
    target: float | None = None,
    population: str | None = None,
    confidence: float | None = 0.95,
    random_state: Seed = 0,
) -> LinkAudit:
    """Do the work of `audit_links` on checked input, in three passes over its parts.

    A `confidence` of None skips the intervals.
    """
    if len(groups.names) > MAX_GROUPS:
        raise InputError(
            f"There are {len(groups.names):,} groups, and the limit is {MAX_GROUPS:,}. Merge some."
        )
    rng, has_outcomes = generator(random_state), scored.has_labels
    folds = None if confidence is None else rng.permutation(len(groups)) % N_FOLDS
    tally = Tally.of(scored, Layout(*choose_levels(scored, k), groups, adjacency, folds))

    counts = tally.by_level.counts[0]
    known, cross = counts[:NEITHER].sum((0, 1)), counts[CROSS].sum(0)
    n_links = int(counts[:, 1].sum())
    if threshold is None and n_links:
        threshold = tally.levels[_level_of_rank(counts.sum((0, 1)), n_links)]
    passed, exposure = _count_the_top(tally, scored, threshold)
    cross_share = metrics.defined(metrics.ratio(cross.sum(), known.sum()))
    target = cross_share if target is None else float(target)
    depths = np.arange(1, min(k, int(known.sum())) + 1)
    top_shares = metrics.count_in_top(cross, known, depths) / depths
    top, by_rank = views.describe_ranks(counts[:NEITHER], has_outcomes)
    by_group_pair, by_group = views.describe_groups(tally, has_outcomes)
    sizes = groups.sizes[~groups.unknown]
    links = f", of which {n_links:,} are links" if has_outcomes else ""
    return LinkAudit(
        population=population or f"{scored.n_pairs:,} given pairs{links}",
        n_nodes=len(groups),
        n_pairs=scored.n_pairs,
        n_unknown_pairs=int(counts[NEITHER].sum()),
        groups=groups.names,
        group_sizes=tuple(groups.sizes.tolist()),
        cross_share=cross_share,
        cross_share_of_all_pairs=metrics.defined(
            metrics.ratio(sizes @ (sizes.sum() - sizes), sizes.sum() * (sizes.sum() - 1))
        ),
        confidence=confidence,
        **estimate_all(tally, has_outcomes, confidence, rng),
        sufficiency_unmatched=unmatched_mass(tally.by_step.row(0)) if has_outcomes else None,
        threshold=None if threshold is None else float(threshold),
        histogram_edges=tuple(tally.bar_edges.tolist()),
        same=views.describe_type(tally, SAME, passed[SAME], has_outcomes),
        cross=views.describe_type(tally, CROSS, passed[CROSS], has_outcomes),
        by_group_pair=by_group_pair,
        by_group=by_group,
        group_pair_spread=views.spread(by_group_pair),
        group_spread=views.spread(by_group),
        top=top,
        by_rank=by_rank,
        k=len(depths),
        target=target,
        ndkl=None if target is None else metrics.ndkl(top_shares, target),
        exposure=exposure,
        by_degree=None if adjacency is None else views.describe_strata(tally.by_degree, DEGREES),
        by_hops=None if adjacency is None else views.describe_strata(tally.by_hops, HOPS),
    )


def _level_of_rank(counts: np.ndarray, rank: float) -> int:
    """Return the level of the pair at `rank`, counted from the top."""
    return len(counts) - 1 - int(np.searchsorted(counts[::-1].cumsum(), rank))


def _count_the_top(
    tally: Tally, scored: ScoredParts, threshold: float | None
) -> tuple[np.ndarray, tuple[Exposure, ...]]:
    """Return the pairs that reach `threshold`, by type and outcome, and the nodes' exposure."""
    counts = tally.by_level.counts[0].sum((0, 1))
    n_shown = np.ceil(SHOWN_FRACTION * scored.n_pairs)
    last = _level_of_rank(counts, n_shown)
    # The pairs that tie for the last places share them.
    tie_weight = (n_shown - counts[last + 1 :].sum()) / counts[last]
    lowest, above = np.r_[tally.levels[last : last + 2], np.inf][:2]
    passed = np.full(6, np.nan if threshold is None else 0.0)
    groups, n_nodes = tally.groups, len(tally.groups)
    times, paired = np.zeros((2, n_nodes)), np.packbits(np.zeros(n_nodes, bool))
    for reached, shown, ends in scored.map(_top_of, (groups, threshold, lowest, above)):
        passed += reached
        paired |= ends
        for total, nodes in zip(times, shown, strict=True):
            np.add.at(total, nodes, 1.0)
    exposure, is_paired = times[0] + tie_weight * times[1], np.unpackbits(paired)[:n_nodes] == 1
    return passed.reshape(3, 2), exposure_by_group(exposure, is_paired, groups)


def _top_of(job: tuple, block: Block) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Return what reaches the threshold, the ends of shown and of tied pairs, and all as bits."""
    (groups, threshold, lowest, above), (scores, pairs, is_link, _) = job, block
    is_paired = np.zeros(len(groups), bool)
    is_paired[pairs] = True
    at = np.flatnonzero(scores >= (np.inf if threshold is None else threshold))
    passed = np.bincount(2 * pair_types(pairs[at], groups) + is_link[at], minlength=6)
    shown = [pairs[scores >= above].ravel(), pairs[(scores >= lowest) & (scores < above)].ravel()]
    return passed, shown, np.packbits(is_paired)
