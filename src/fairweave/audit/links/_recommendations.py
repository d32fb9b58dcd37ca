"""The audit of top-k lists."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit._reliability import group_reliability
from fairweave.audit.links._exposure import Exposure, exposure_by_group
from fairweave.audit.links._list_accuracy import Accuracy, SourceAccuracy
from fairweave.audit.links._list_groups import (
    AttributeLists,
    ItemExposure,
    attribute_name,
    exposure_gap,
    known_users,
    lists_of_items,
    lists_of_nodes,
)
from fairweave.audit.links._list_inputs import ListSetting, RankedLists, Target
from fairweave.audit.links._list_shares import RankShare, ShareCounts, shares_by_rank
from fairweave.audit.links._memberships import Memberships
from fairweave.metrics import defined, ndkl, ratio


@dataclass(frozen=True)
class SourceShare:
    """The cross-group share of one group's recommendations, candidates and existing edges."""

    group: str
    n_pairs: int
    cross_share: float | None
    candidate_cross_share: float | None
    edge_cross_share: float | None


@dataclass(frozen=True)
class Concentration:
    """How evenly the nodes, or items, are shown. None is named.

    Attributes
    ----------
    n_targets, n_never_shown : int
        Those that could be shown, and those that are in no list.
    most_shown : int
        The number of entries of the one that is shown most.
    top_share : float or None
        The share of all entries that go to the most shown hundredth.
    """

    n_targets: int
    n_never_shown: int
    most_shown: int
    top_share: float | None


@dataclass(frozen=True, kw_only=True)
class RecommendationAudit(Findings):
    """Whom top-k lists show to whom. docs/list-measures.md explains each figure.

    With several attributes, `attributes` treats each on its own, and the other fields on groups
    are about their intersections. For lists of items, the cross-group shares are None.

    Attributes
    ----------
    k : int
        The last rank that counts.
    n_sources, n_pairs, n_unknown_pairs : int
        The lists, their entries, and the entries with an end of unknown group, which count
        only for exposure and accuracy.
    n_self_pairs : int
        The entries that recommend a node to itself. They count nowhere else.
    has_items : bool
        Whether the targets are items.
    reliability : float or None
        For groups that are probabilities: the share of the variance in the group that these
        explain. The figures are then expectations.
    attributes : tuple of AttributeLists
        For each attribute: each group's shares, exposure and accuracy, and the largest gaps.
    concentration : Concentration
    accuracy : Accuracy or None
        None without held-out links.
    held_out_coverage : Coverage or None
        The held-out links whose source has a list. `accuracy` rests on those.
    item_exposure : tuple of ItemExposure
        For each attribute of the items.
    coverage, edge_coverage : Coverage
        The entries, and the existing edges, between known groups. The shares rest on those.
    cross_share : float or None
        The share of entries that cross groups. All shares are None with under two known groups.
    candidate_cross_share : float or None
        Parity: what that share would be if each entry were drawn at random from its source's
        candidates, the other nodes that are not yet its neighbors.
    edge_cross_share : float or None
        The share of existing edges that cross groups. None without a graph.
    ndkl : float or None
        How far the cumulative shares of `by_rank` stray from `target`.
    exposure : tuple of Exposure
        How much each group of nodes is recommended. An entry counts ``1 / log2(rank + 1)``.
    """

    k: int
    n_nodes: int
    n_sources: int
    n_pairs: int
    n_unknown_pairs: int
    n_self_pairs: int
    has_items: bool
    reliability: float | None
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    attributes: tuple[AttributeLists, ...]
    concentration: Concentration
    accuracy: Accuracy | None
    held_out_coverage: Coverage | None
    coverage: Coverage
    edge_coverage: Coverage
    item_exposure: tuple[ItemExposure, ...] = ()
    cross_share: float | None = None
    candidate_cross_share: float | None = None
    edge_cross_share: float | None = None
    target: float | None = None
    ndkl: float | None = None
    by_rank: tuple[RankShare, ...] = ()
    by_group: tuple[SourceShare, ...] = ()
    exposure: tuple[Exposure, ...] = ()


def audit_recommendations(
    pairs: Any,
    ranks: Any = None,
    *,
    sensitive_features: Any,
    scores: Any = None,
    k: int | None = None,
    adjacency: Any = None,
    held_out: Any = None,
    directed: bool | None = None,
    item_groups: Any = None,
    target: Target = None,
) -> RecommendationAudit:
    """Measure how often top-k lists cross groups, whom they show, and whom they serve well.

    Parameters
    ----------
    pairs : array-like of shape (n_pairs, 2)
        The node that gets a recommendation, and the node or item that is recommended to it.
    ranks : array-like of shape (n_pairs,), optional
        Each pair's place in its source's list, from 1.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns), or Probabilities
        Each node's group.
    scores : array-like of shape (n_pairs,), optional
        In place of `ranks`. The highest comes first, and ties keep their order.
    k : int, optional
        Count only the first k places. By default all.
    adjacency : graph, optional
        The existing edges. Without it, every other node is a candidate.
    held_out : graph or array-like of shape (n_links, 2), optional
        Real links that the ranker has not seen, for recall, NDCG and MRR. Those that are existing
        edges are left out.
    directed : bool, optional
        Whether the existing and held-out links run only from their first node to their second.
        By default, only if `adjacency` is a directed NetworkX or igraph graph.
    item_groups : array-like of shape (n_items,) or "each", optional
        The targets are items, numbered apart from the users: each item's group, or "each" for
        items without groups. Links are then (user, item) rows, or a sparse matrix of that shape.
    target : float or dict, optional
        The wanted cross-group share, of all groups or of the named ones. By default, parity.

    Returns
    -------
    RecommendationAudit

    See Also
    --------
    compare_recommendations : The audit of two versions of the lists.
    audit_links : The audit of scores.

    References
    ----------
    .. [1] Geyik, Ambler and Kenthapadi, "Fairness-Aware Ranking in Search & Recommendation
       Systems with Application to LinkedIn Talent Search", KDD 2019. It defines NDKL.

    Examples
    --------
    >>> pairs = [[0, 1], [0, 2], [3, 2], [3, 1]]
    >>> audit = audit_recommendations(
    ...     pairs, [1, 2, 1, 2], sensitive_features=[0, 0, 1, 1], held_out=[[0, 2]], directed=True
    ... )
    >>> audit.cross_share, [row.cross_share for row in audit.by_rank]
    (0.5, [0.0, 1.0])
    >>> audit.accuracy.recall, audit.accuracy.mrr
    (1.0, 0.5)
    """
    setting = ListSetting.read(
        [pairs],
        sensitive_features=sensitive_features,
        k=k,
        adjacency=adjacency,
        held_out=held_out,
        directed=directed,
        item_groups=item_groups,
        target=target,
    )
    lists = RankedLists.read(pairs, ranks, scores, setting)
    return audit_ranked(lists, source_accuracy(lists))


def source_accuracy(lists: RankedLists) -> SourceAccuracy | None:
    """Return the accuracy of each list, or None without held-out links."""
    held_out = lists.setting.held_out
    return None if held_out is None else SourceAccuracy.of(lists, held_out)


def audit_ranked(lists: RankedLists, accuracy: SourceAccuracy | None) -> RecommendationAudit:
    """Do the work of `audit_recommendations` on checked input."""
    setting = lists.setting
    members = Memberships(setting.groups)
    exposure = lists.exposure()
    if setting.items is None:
        fields = _node_fields(lists, members, exposure, accuracy)
    else:
        fields = _item_fields(lists, members, setting.items.groups, exposure, accuracy)
    held_out_coverage = None
    if accuracy is not None and setting.held_out is not None:
        held_out_coverage = Coverage.of(accuracy.n_links.sum(), len(setting.held_out))
    return RecommendationAudit(
        k=lists.k,
        n_nodes=len(setting.groups),
        n_sources=int(np.count_nonzero(lists.lengths)),
        n_pairs=len(lists),
        n_unknown_pairs=len(lists) - fields["coverage"].n_covered,
        n_self_pairs=lists.n_self_pairs,
        has_items=setting.items is not None,
        reliability=group_reliability(setting.groups),
        groups=setting.groups.names,
        group_sizes=tuple(map(round, members.sizes.tolist())),
        concentration=_concentration(lists.times_shown),
        accuracy=None if accuracy is None else accuracy.overall(),
        held_out_coverage=held_out_coverage,
        **fields,
    )


def _node_fields(
    lists: RankedLists, members: Memberships, exposure: np.ndarray, accuracy: SourceAccuracy | None
) -> dict[str, Any]:
    """Return the fields of the audit that are about lists of nodes."""
    groups = members.groups
    typed = members.typed(lists.sources, lists.targets)
    counts = ShareCounts.of(lists, members, typed)
    group_exposure = _exposure(exposure, groups)
    if len(groups.labels) == 1:
        attributes = [lists_of_nodes(lists, members, counts, group_exposure, accuracy)]
    else:
        attributes = []
        for each in map(Memberships, groups.by_attribute()):
            own_counts = ShareCounts.of(lists, each, each.typed(lists.sources, lists.targets))
            own_exposure = _exposure(exposure, each.groups)
            attributes.append(lists_of_nodes(lists, each, own_counts, own_exposure, accuracy))
    fields: dict[str, Any] = {
        "attributes": tuple(attributes),
        "coverage": counts.coverage(lists),
        "edge_coverage": counts.edge_coverage(lists),
        "exposure": group_exposure,
    }
    known = np.flatnonzero(~groups.unknown).tolist()
    if not members.can_compare:  # Nothing could cross groups, so a share of 0 would mislead.
        by_group = (SourceShare(groups.names[group], 0, None, None, None) for group in known)
        return fields | {"by_group": tuple(by_group)}
    overall = counts.shares()
    by_rank = shares_by_rank(lists, typed)
    given = lists.setting.target
    target = given if isinstance(given, float) else overall.wanted
    cumulative = [row.cumulative_cross_share for row in by_rank]
    depths = [row.rank for row in by_rank]
    return fields | {
        "cross_share": overall.cross_share,
        "candidate_cross_share": overall.parity,
        "edge_cross_share": overall.edge_share,
        "target": target,
        "ndkl": None if target is None else ndkl(cumulative, target, ranks=depths),
        "by_rank": by_rank,
        "by_group": tuple(
            SourceShare(groups.names[group], of.n_pairs, of.cross_share, of.parity, of.edge_share)
            for group, of in zip(known, map(counts.shares, known), strict=True)
        ),
    }


def _item_fields(
    lists: RankedLists,
    users: Memberships,
    item_groups: Groups | None,
    exposure: np.ndarray,
    accuracy: SourceAccuracy | None,
) -> dict[str, Any]:
    """Return the fields of the audit that are about lists of items."""
    item_exposure = []
    for attribute in [] if item_groups is None else item_groups.by_attribute():
        by_group = _exposure(exposure, attribute)
        item_exposure.append(
            ItemExposure(attribute_name(attribute), by_group, exposure_gap(by_group))
        )
    edges = lists.setting.edges
    return {
        "attributes": tuple(
            lists_of_items(lists, Memberships(attribute), item_groups, accuracy)
            for attribute in users.groups.by_attribute()
        ),
        "coverage": known_users(lists, users),
        "edge_coverage": Coverage.of(users.known[edges[:, 0]].sum().round(), len(edges)),
        "item_exposure": tuple(item_exposure),
    }


def _exposure(exposure: np.ndarray, groups: Groups) -> tuple[Exposure, ...]:
    return exposure_by_group(exposure, np.ones(len(exposure), bool), groups)


def _concentration(times_shown: np.ndarray) -> Concentration:
    n_top = math.ceil(len(times_shown) / 100)
    top = np.sort(times_shown)[::-1][:n_top]
    return Concentration(
        n_targets=len(times_shown),
        n_never_shown=int(np.count_nonzero(times_shown == 0)),
        most_shown=int(times_shown.max(initial=0)),
        top_share=defined(ratio(top.sum(), times_shown.sum())),
    )
