"""The audit of top-k lists."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.alignment import align_rows, by_node_number
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import check_options
from fairweave._inputs.pairs import CROSS, NEITHER, SAME, PairTyping, as_pairs
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit.links._exposure import Exposure, exposure_by_group
from fairweave.audit.links._links import RULES
from fairweave.audit.links._self_pairs import is_self_pair
from fairweave.errors import InputError, Option
from fairweave.metrics import defined, ndkl, rank_weights, ratio


@dataclass(frozen=True)
class RankShare:
    """The cross-group share at one rank of the lists, and from the top down to that rank."""

    rank: int
    n_pairs: int
    cross_share: float
    cumulative_cross_share: float


@dataclass(frozen=True)
class SourceShare:
    """The cross-group share of one group's recommendations, candidates and existing edges."""

    group: str
    n_pairs: int
    cross_share: float | None
    candidate_cross_share: float | None
    edge_cross_share: float | None


@dataclass(frozen=True)
class RecommendationAudit(Findings):
    """Whom top-k lists show to whom. docs/link-audit.md explains each figure.

    Attributes
    ----------
    n_sources, n_pairs, n_unknown_pairs : int
        The lists, their entries, and the entries with an end of unknown group, which count
        only for `exposure`.
    n_self_pairs : int
        The entries that recommend a node to itself. They count nowhere else.
    coverage, edge_coverage : Coverage
        The entries, and the existing edges, between known groups. The shares rest on those.
    cross_share : float or None
        The share of entries that cross groups. All shares are None with under two known groups.
    candidate_cross_share : float or None
        What that share would be if each entry were drawn at random from its source's
        candidates: the other nodes that are not yet its neighbors.
    edge_cross_share : float or None
        The share of existing edges that cross groups. None without a graph.
    ndkl : float or None
        How far the cumulative shares of `by_rank` stray from `target`.
    exposure : tuple of Exposure
        How much each group is recommended. An entry counts ``1 / log2(rank + 1)``.
    """

    n_nodes: int
    n_sources: int
    n_pairs: int
    n_unknown_pairs: int
    n_self_pairs: int
    coverage: Coverage
    edge_coverage: Coverage
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    cross_share: float | None
    candidate_cross_share: float | None
    edge_cross_share: float | None
    target: float | None
    ndkl: float | None
    by_rank: tuple[RankShare, ...]
    by_group: tuple[SourceShare, ...]
    exposure: tuple[Exposure, ...]


class _SourceCounts(NamedTuple):
    """For each node as a source: its cross-group pairs, and all its pairs of known groups."""

    cross: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, pairs: np.ndarray, types: np.ndarray, n_nodes: int) -> Self:
        return cls(
            cross=np.bincount(pairs[types == CROSS, 0], minlength=n_nodes),
            known=np.bincount(pairs[types != NEITHER, 0], minlength=n_nodes),
        )

    def cross_share(self) -> float | None:
        return defined(ratio(self.cross.sum(), self.known.sum()))

    def cross_share_by_group(self, groups: Groups) -> list[float | None]:
        shares = ratio(np.bincount(groups.codes, self.cross), np.bincount(groups.codes, self.known))
        return [defined(share) for share in shares]


def audit_recommendations(
    pairs: Any,
    ranks: Any,
    *,
    sensitive_features: Any,
    adjacency: Any = None,
    target: float | None = None,
) -> RecommendationAudit:
    """Measure how often top-k lists cross groups, and which groups they show.

    Parameters
    ----------
    pairs : array-like of shape (n_pairs, 2)
        The node that gets a recommendation, and the node that is recommended to it.
    ranks : array-like of shape (n_pairs,)
        Each pair's place in its source's list, from 1.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
        Each node's group.
    adjacency : graph, optional
        The existing edges. Without it, every other node is a candidate.
    target : float, optional
        NDKL's wanted share of cross-group pairs. By default, their share among candidates.

    Returns
    -------
    RecommendationAudit
        The cross-group share of the lists, overall, by rank and by group, beside that of the
        candidates and of the existing edges; and each group's exposure.

    See Also
    --------
    audit_links : The audit of scores.

    References
    ----------
    .. [1] Geyik, Ambler and Kenthapadi, "Fairness-Aware Ranking in Search & Recommendation
       Systems with Application to LinkedIn Talent Search", KDD 2019. It defines NDKL.

    Examples
    --------
    >>> pairs = [[0, 1], [0, 2], [3, 2], [3, 1]]
    >>> audit = audit_recommendations(pairs, [1, 2, 1, 2], sensitive_features=[0, 0, 1, 1])
    >>> audit.cross_share, [row.cross_share for row in audit.by_rank]
    (0.5, [0.0, 1.0])
    """
    check_options(RULES, target=target)
    if adjacency is None:
        groups = encode_groups(by_node_number(sensitive_features, "sensitive_features"))
        edges = np.empty((0, 2), np.int64)
    else:
        adjacency, groups = graph_with_groups(adjacency, sensitive_features)
        edges = np.column_stack(adjacency.nonzero())
    n_nodes = len(groups)
    pairs, ranks = align_rows(pairs=pairs, ranks=ranks)
    pairs = as_pairs(pairs, n_nodes).astype(np.int64, copy=False)
    ranks = _as_ranks(ranks, len(pairs))
    is_self = is_self_pair(pairs)
    if is_self.any():
        pairs = pairs[~is_self]
        ranks = ranks[~is_self]
    typing = PairTyping.of(groups)
    types = typing.types(pairs)

    in_lists = _SourceCounts.of(pairs, types, n_nodes)
    in_graph = _SourceCounts.of(edges, typing.types(edges), n_nodes)
    by_chance = _expected_by_chance(in_lists, in_graph, typing)
    coverage = Coverage.of(in_lists.known.sum(), len(pairs))
    edge_coverage = Coverage.of(in_graph.known.sum() // 2, len(edges) // 2)
    by_rank = _shares_by_rank(ranks, types)
    if not groups.can_compare:  # Nothing could cross groups, so a share of 0 would mislead.
        in_lists = in_graph = by_chance = _SourceCounts(np.zeros(n_nodes), np.zeros(n_nodes))
        by_rank = ()
    target = by_chance.cross_share() if target is None else float(target)
    depths = [row.rank for row in by_rank]
    cumulative_shares = [row.cumulative_cross_share for row in by_rank]
    exposure = np.bincount(pairs[:, 1], weights=rank_weights(ranks), minlength=n_nodes)
    return RecommendationAudit(
        n_nodes=n_nodes,
        n_sources=int(np.count_nonzero(np.bincount(pairs[:, 0]))),
        n_pairs=len(pairs),
        n_unknown_pairs=coverage.n_total - coverage.n_covered,
        n_self_pairs=int(is_self.sum()),
        coverage=coverage,
        edge_coverage=edge_coverage,
        groups=groups.names,
        group_sizes=tuple(groups.sizes.tolist()),
        cross_share=in_lists.cross_share(),
        candidate_cross_share=by_chance.cross_share(),
        edge_cross_share=in_graph.cross_share(),
        target=target,
        ndkl=None if target is None else ndkl(cumulative_shares, target, ranks=depths),
        by_rank=by_rank,
        by_group=_shares_by_group(in_lists, by_chance, in_graph, groups),
        exposure=exposure_by_group(exposure, np.ones(n_nodes, bool), groups),
    )


def _expected_by_chance(
    in_lists: _SourceCounts, in_graph: _SourceCounts, typing: PairTyping
) -> _SourceCounts:
    """Return the expected counts of equally long lists, drawn from each source's non-neighbors."""
    n_targets = typing.count_targets(np.arange(len(typing.source_groups)))
    n_cross_candidates = n_targets[:, CROSS] - in_graph.cross
    # Neither the source itself nor its neighbors are candidates.
    n_candidates = n_targets[:, SAME] + n_targets[:, CROSS] - 1 - in_graph.known
    cross_chance = n_cross_candidates / np.maximum(n_candidates, 1)
    return _SourceCounts(cross=cross_chance * in_lists.known, known=in_lists.known)


def _shares_by_rank(ranks: np.ndarray, types: np.ndarray) -> tuple[RankShare, ...]:
    """Return the cross-group share at each rank that holds a pair of known groups."""
    distinct, n_known = np.unique(ranks[types != NEITHER], return_counts=True)
    n_cross = np.bincount(np.searchsorted(distinct, ranks[types == CROSS]), minlength=len(distinct))
    shares = n_cross / n_known
    cumulative_shares = n_cross.cumsum() / n_known.cumsum()
    columns = [column.tolist() for column in (distinct, n_known, shares, cumulative_shares)]
    return tuple(RankShare(*row) for row in zip(*columns, strict=True))


def _shares_by_group(
    in_lists: _SourceCounts, by_chance: _SourceCounts, in_graph: _SourceCounts, groups: Groups
) -> tuple[SourceShare, ...]:
    """Return the three cross-group shares for the sources of each known group."""
    n_pairs = np.bincount(groups.codes, in_lists.known)
    list_shares = in_lists.cross_share_by_group(groups)
    candidate_shares = by_chance.cross_share_by_group(groups)
    edge_shares = in_graph.cross_share_by_group(groups)
    return tuple(
        SourceShare(
            group=groups.names[group],
            n_pairs=int(n_pairs[group]),
            cross_share=list_shares[group],
            candidate_cross_share=candidate_shares[group],
            edge_cross_share=edge_shares[group],
        )
        for group in np.flatnonzero(~groups.unknown)
    )


def _as_ranks(ranks: Any, n_pairs: int) -> np.ndarray:
    """Return one int64 of at least 1 for each pair."""
    ranks = np.asarray(ranks)
    if ranks.shape != (n_pairs,):
        raise InputError(
            Option("ranks"), f" has shape {ranks.shape}, but there are {n_pairs:,} pairs."
        )
    is_numeric = ranks.dtype.kind in "iuf" and np.isfinite(ranks).all()
    if not is_numeric or (ranks < 1).any() or (ranks % 1).any():
        raise InputError(
            Option("ranks"), " must be whole numbers, with 1 for the top of each list."
        )
    return ranks.astype(np.int64, copy=False)
