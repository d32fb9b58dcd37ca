"""The audit of any model's scores for pairs of nodes."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, overload

import numpy as np

from fairweave._inputs import options
from fairweave._inputs.adjacency import (
    is_directed,
)
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups
from fairweave._inputs.items import read_items
from fairweave._inputs.options import Rule, Seed, check_options, generator, integer, number, one_of
from fairweave._inputs.pairs import CROSS, SAME, as_outcomes, as_pairs, as_scores
from fairweave._inputs.scored_pairs import ScoredParts
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import MIN_ROWS, Findings
from fairweave.audit.links._breakdowns import (
    GroupRates,
    PairType,
    RankBand,
    Spread,
    Stratum,
    describe_groups,
    describe_ranks,
    describe_strata,
    describe_type,
    spread_of_means,
)
from fairweave.audit.links._criteria import (
    Estimate,
    estimate_measures,
    largest_estimate,
    unmatched_share,
)
from fairweave.audit.links._expectations import expected_sizes, same_chance_by_true_type
from fairweave.audit.links._exposure import Exposure
from fairweave.audit.links._histograms import LINK, N_FOLDS, Binning, check_n_groups, count_pairs
from fairweave.audit.links._item_scores import ItemAudit, audit_item_parts
from fairweave.audit.links._jackknife import Jackknife
from fairweave.audit.links._nodes import read_nodes
from fairweave.audit.links._score_levels import ScoreLevels, choose_levels, level_at_rank
from fairweave.audit.links._self_pairs import without_self_pairs
from fairweave.audit.links._strata import DEGREE_STRATA, HOP_STRATA
from fairweave.audit.links._top_pairs import count_top_pairs
from fairweave.errors import InputError, Option
from fairweave.metrics import count_in_top, defined, ndkl, ratio

RULES = {
    "k": integer(1),
    "target": number(0, 1) | one_of(None),
    "threshold": Rule(number(-np.inf).accepts, "a finite number") | one_of(None),
    "population": Rule(lambda value: isinstance(value, str), "text") | one_of(None),
    "intervals": options.BOOLEAN,
    "directed": options.BOOLEAN | one_of(None),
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
    is_expected : bool
        Whether the groups are uncertain. Every figure is then that of the expected counts, and
        the counts of pairs and nodes are rounded. See `Estimate.reliability`.
    n_pairs, n_unknown_pairs : int
        All pairs, and those with an end of unknown group, which count only for `auc` and `ap`.
    n_self_pairs : int
        The pairs of a node with itself. They count nowhere else, not even in `n_pairs`.
    coverage : Coverage
        The pairs of known groups, on which the shares and the breakdowns rest. Each `Estimate`
        has its own.
    absent_groups : tuple of str
        The known groups of 10 nodes or more that are in no pair, so that no gap can show them.
    has_constant_scores : bool
        Whether all pairs have one score, so that there can be no gap.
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
    is_directed : bool
        If so, `by_group_pair` runs from the source's group to the target's, and `exposure`
        counts only targets.
    attributes : tuple of LinkAudit
        With several sensitive columns, the audit of each. The fields above are then about their
        intersections: a pair is same-group only if its ends agree in every column.
    attribute : str or None
        In an entry of `attributes`, the column's name, or else its position from 1.
    """

    population: str
    is_expected: bool
    n_nodes: int
    n_pairs: int
    n_unknown_pairs: int
    n_self_pairs: int
    coverage: Coverage
    absent_groups: tuple[str, ...]
    has_constant_scores: bool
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
    same: PairType
    cross: PairType
    by_group_pair: tuple[GroupRates, ...]
    by_group: tuple[GroupRates, ...]
    group_pair_spread: Spread
    group_spread: Spread
    top: tuple[RankBand, ...]
    by_rank: tuple[RankBand, ...]
    k: int
    target: float | None
    ndkl: float | None
    exposure: tuple[Exposure, ...]
    by_degree: tuple[Stratum, ...] | None
    by_hops: tuple[Stratum, ...] | None
    is_directed: bool
    attributes: tuple["LinkAudit", ...]
    attribute: str | None

    @property
    def judged(self) -> tuple["LinkAudit", ...]:
        """The audits that limits apply to: that of each attribute."""
        return self.attributes or (self,)

    def largest(self, measure: str) -> Estimate:
        """Return a measure, such as "ks", for the attribute where it is largest or undefined."""
        return largest_estimate([getattr(audit, measure) for audit in self.judged])


@overload
def audit_links(
    scores: Any, pairs: Any, *, item_groups: None = None, **options: Any
) -> LinkAudit: ...
@overload
def audit_links(scores: Any, pairs: Any, *, item_groups: Any, **options: Any) -> ItemAudit: ...
def audit_links(  # type: ignore[misc]
    scores: Any,
    pairs: Any,
    *,
    sensitive_features: Any,
    y_true: Any = None,
    item_groups: Any = None,
    adjacency: Any = None,
    directed: bool | None = None,
    threshold: float | None = None,
    k: int = 1000,
    target: float | None = None,
    population: str | None = None,
    intervals: bool = True,
    confidence: float = 0.95,
    random_state: Seed = 0,
) -> LinkAudit | ItemAudit:
    """Measure how any model's scores treat same-group and cross-group pairs.

    With `item_groups`, it measures whether each item group scores alike for all groups of users.

    Parameters
    ----------
    scores : array-like of shape (n_pairs,)
        Higher means likelier to be a link. Gaps of means are in the scores' own units.
    pairs : array-like of shape (n_pairs, 2)
        Node numbers, or with `item_groups` a user's number and an item's.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns), or Probabilities
        Each node's group. With `Probabilities`, a pair counts as same-group with the chance that
        its ends share a group. Such gaps can understate the true ones: see `Estimate.reliability`.
    y_true : array-like of shape (n_pairs,), optional
        1 for a real link, else 0. Accuracy, separation and sufficiency need it.
    item_groups : array-like of shape (n_items,) or "each", optional
        Each item's group, or "each" if every item is its own. `sensitive_features` are then the
        users' groups. The options from `adjacency` to `target`, and `intervals`, do not apply.
    adjacency : graph, optional
        The graph that the model saw, for gaps by degree and by hop distance. Those two ignore
        the direction of its edges.
    directed : bool, optional
        Whether a pair runs from its first node to its second. By default, only if `adjacency` is
        a directed NetworkX or igraph graph. Each row counts once either way.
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
        Whether to give each criterion an interval, from a jackknife over nodes.
    confidence : float, default=0.95
        The level of the intervals.
    random_state : int, Generator or None, default=0
        It affects only the intervals, and with `item_groups` the estimate of the noise.

    Returns
    -------
    LinkAudit or ItemAudit
        Accuracy, independence, separation and sufficiency, each with its interval, and the
        pairs broken down by type, group and rank. A figure that the pairs cannot give is None.
        With several sensitive columns, ``attributes`` holds the figures of each.

    See Also
    --------
    audit_recommendations : The audit of top-k lists.
    diagnose_graph : What the graph itself does to the gap between groups.

    References
    ----------
    .. [1] Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections",
       ICLR 2021.
    .. [2] Geyik, Ambler and Kenthapadi, "Fairness-Aware Ranking in Search & Recommendation
       Systems with Application to LinkedIn Talent Search", KDD 2019. It defines NDKL.

    Examples
    --------
    >>> pairs = [[0, 1], [2, 3], [0, 2], [1, 3]]
    >>> audit = audit_links([1, 0.5, 0.5, 0], pairs, sensitive_features=["a", "a", "b", "b"])
    >>> audit.dp.value, audit.ks.value, audit.auc.value
    (0.5, 0.5, None)
    """
    check_options(RULES, k=k, target=target, threshold=threshold, population=population)
    check_options(RULES, intervals=intervals, confidence=confidence, random_state=random_state)
    check_options(RULES, directed=directed)
    if item_groups is not None:
        _refuse_with_items(adjacency=adjacency, threshold=threshold, target=target)
    directed = is_directed(adjacency, directed)
    adjacency, groups = read_nodes(adjacency, sensitive_features)
    pairs, scores, y_true = align_rows(pairs=pairs, scores=scores, y_true=y_true)
    items = read_items(item_groups, pairs)
    pairs = as_pairs(pairs, len(groups), None if items is None else items.n_items)
    if not len(pairs):
        raise InputError("There are no pairs to audit.")
    is_link = None if y_true is None else as_outcomes(y_true, len(pairs))
    scored = ScoredParts.of(as_scores(scores, len(pairs)), pairs, is_link)
    if items is not None:
        return audit_item_parts(scored, groups, items, population, float(confidence), random_state)
    return audit_link_parts(
        scored,
        groups,
        adjacency,
        threshold=threshold,
        k=k,
        target=target,
        population=population,
        confidence=float(confidence) if intervals else None,
        random_state=random_state,
        directed=directed,
    )


def _refuse_with_items(**options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(Option(name), " cannot go with ", Option("item_groups"), ".")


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
    directed: bool = False,
) -> LinkAudit:
    """Do the work of `audit_links` on checked input, in three passes over its parts.

    Each of several attributes takes two more. A `confidence` of None skips the intervals.
    """
    check_n_groups(len(groups.names))
    levels, n_self_pairs = choose_levels(scored, k)
    if n_self_pairs:
        scored = without_self_pairs(scored, n_self_pairs)
        levels, _ = choose_levels(scored, k)
    audit = partial(
        _audit_groups,
        scored=scored,
        levels=levels,
        n_self_pairs=n_self_pairs,
        adjacency=adjacency,
        threshold=threshold,
        k=k,
        target=target,
        population=population,
        confidence=confidence,
        random_state=random_state,
        directed=directed,
    )
    if len(groups.labels) == 1:
        return audit(groups)
    attributes = tuple(
        replace(audit(each), attribute=each.columns[0]) for each in groups.by_attribute()
    )
    return replace(audit(groups), attributes=attributes)


def _audit_groups(
    groups: Groups,
    *,
    scored: ScoredParts,
    levels: ScoreLevels,
    n_self_pairs: int,
    adjacency: Any,
    threshold: float | None,
    k: int,
    target: float | None,
    population: str | None,
    confidence: float | None,
    random_state: Seed,
    directed: bool,
) -> LinkAudit:
    """Audit pairs, none of a node with itself, for one way of grouping the nodes."""
    if groups.probabilities is not None and (groups.probabilities.max(axis=1) == 1).all():
        groups = replace(groups, probabilities=None)  # Certain groups are labels.
    sizes = expected_sizes(groups)
    can_compare = np.count_nonzero(sizes[~groups.unknown]) >= 2
    has_outcomes = scored.has_labels
    rng = generator(random_state)

    # One pass fills the histograms.
    node_folds = None if confidence is None else rng.permutation(len(groups)) % N_FOLDS
    binning = Binning(levels, groups, adjacency, node_folds, directed)
    by_level, coarse = count_pairs(scored, binning)

    # Another counts the pairs above cut-offs that the histogram locates.
    level_totals = by_level.counts.sum(axis=(0, 1))
    n_links = int(by_level.counts[:, LINK].sum())
    if threshold is None and n_links:
        threshold = levels.scores[level_at_rank(level_totals, n_links)]
    n_predicted, exposure = count_top_pairs(
        scored, groups, levels.scores, level_totals, threshold, directed
    )

    # For NDKL: the cross-group share of the top 1, 2, ..., k pairs of known groups.
    cross = by_level.counts[CROSS].sum(axis=0)
    known = by_level.counts[SAME].sum(axis=0) + cross
    cross_share = defined(ratio(cross.sum(), known.sum())) if can_compare else None
    target = cross_share if target is None else float(target)
    # With pairs of one type only, every ranking would meet their own share.
    has_ndkl = cross_share is not None and not (target == cross_share and target in (0, 1))
    depths = np.arange(1, min(k, int(known.sum())) + 1)
    top_shares = count_in_top(cross, known, depths) / depths

    jackknife = None if confidence is None else Jackknife(coarse, confidence, rng)
    by_true_type = (
        None if groups.probabilities is None else same_chance_by_true_type(scored, groups)
    )
    top, by_rank = describe_ranks(by_level, has_outcomes)
    by_group_pair, by_group = describe_groups(coarse.by_group_pair, groups, has_outcomes)
    of_which_links = f", of which {n_links:,} are links" if has_outcomes else ""
    return LinkAudit(
        population=population or f"{scored.n_pairs:,} given pairs{of_which_links}",
        is_expected=groups.probabilities is not None,
        n_nodes=len(groups),
        n_pairs=scored.n_pairs,
        n_unknown_pairs=scored.n_pairs - round(known.sum()),
        n_self_pairs=n_self_pairs,
        coverage=Coverage.of(round(known.sum()), scored.n_pairs),
        absent_groups=_absent_groups(groups, exposure),
        has_constant_scores=len(levels.scores) == 1,
        groups=groups.names,
        group_sizes=tuple(map(round, sizes)),
        cross_share=cross_share,
        cross_share_of_all_pairs=_cross_share_of_all_pairs(groups) if can_compare else None,
        confidence=confidence,
        **estimate_measures(by_level, coarse, has_outcomes, jackknife, by_true_type),
        sufficiency_unmatched=unmatched_share(coarse.by_quantile) if has_outcomes else None,
        threshold=None if threshold is None else float(threshold),
        histogram_edges=tuple(binning.plot_edges.tolist()),
        same=describe_type(SAME, by_level, coarse.by_plot_bin, n_predicted, has_outcomes),
        cross=describe_type(CROSS, by_level, coarse.by_plot_bin, n_predicted, has_outcomes),
        by_group_pair=by_group_pair,
        by_group=by_group,
        group_pair_spread=spread_of_means(by_group_pair),
        group_spread=spread_of_means(by_group),
        top=top,
        by_rank=by_rank,
        k=len(depths),
        target=target,
        ndkl=ndkl(top_shares, target) if has_ndkl and target is not None else None,
        exposure=exposure,
        by_degree=None if adjacency is None else describe_strata(coarse.by_degree, DEGREE_STRATA),
        by_hops=None if adjacency is None else describe_strata(coarse.by_hops, HOP_STRATA),
        is_directed=directed,
        attributes=(),
        attribute=None,
    )


def _absent_groups(groups: Groups, exposure: tuple[Exposure, ...]) -> tuple[str, ...]:
    """Return the sizeable known groups of which no node is in a pair."""
    is_sizeable = ~groups.unknown & (expected_sizes(groups) >= MIN_ROWS)
    return tuple(row.group for row in compress(exposure, is_sizeable) if not row.n_nodes)


def _cross_share_of_all_pairs(groups: Groups) -> float | None:
    """Return the share of cross-group pairs among all pairs of distinct nodes of known group."""
    sizes = expected_sizes(groups)[~groups.unknown]
    n_known = sizes.sum()
    # The products of sizes also pair each node with itself, so those pairs are taken out.
    if groups.probabilities is None:
        n_self_known = n_self_same = n_known
    else:
        known = groups.probabilities[:, ~groups.unknown]
        n_self_known = np.square(known.sum(axis=1)).sum()
        n_self_same = np.square(known).sum()
    n_all = n_known**2 - n_self_known
    n_same = sizes @ sizes - n_self_same
    return defined(ratio(n_all - n_same, n_all))
