"""The audit of top-k lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import check_options
from fairweave._inputs.pairs import CROSS, NEITHER, as_pairs, pair_types
from fairweave.audit._findings import Findings
from fairweave.audit.links._exposure import Exposure, exposure_by_group
from fairweave.audit.links._links import RULES
from fairweave.errors import InputError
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
    cross_share : float or None
        The share of entries that cross groups.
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

    Examples
    --------
    >>> pairs = [[0, 1], [0, 2], [3, 2], [3, 1]]
    >>> audit = audit_recommendations(pairs, [1, 2, 1, 2], sensitive_features=[0, 0, 1, 1])
    >>> audit.cross_share, [row.cross_share for row in audit.by_rank]
    (0.5, [0.0, 1.0])
    """
    check_options(RULES, target=target)
    if adjacency is None:
        groups, edges = encode_groups(sensitive_features), np.empty((0, 2), np.int64)
    else:
        adjacency, groups = graph_with_groups(adjacency, sensitive_features)
        edges = np.c_[adjacency.nonzero()]
    n, codes = len(groups), groups.codes
    pairs = as_pairs(pairs, n).astype(np.int64, copy=False)
    ranks = _as_ranks(ranks, len(pairs))

    def by_source(pairs: np.ndarray, types: np.ndarray) -> list[np.ndarray]:
        """Count each node's cross-group pairs, and its pairs of known type."""
        return [np.bincount(pairs[at, 0], minlength=n) for at in (types == CROSS, types != NEITHER)]

    types = pair_types(pairs, groups)
    crossing, listed = by_source(pairs, types)
    crossing_edges, degrees = by_source(edges, pair_types(edges, groups))
    n_known = groups.sizes[~groups.unknown].sum()
    chance = (n_known - groups.sizes[codes] - crossing_edges) / np.maximum(n_known - 1 - degrees, 1)
    shares = [(crossing, listed), (chance * listed, listed), (crossing_edges, degrees)]
    cross_share, candidate_share, edge_share = (defined(ratio(a.sum(), b.sum())) for a, b in shares)
    by_group = np.array([ratio(np.bincount(codes, a), np.bincount(codes, b)) for a, b in shares]).T
    group_pairs = np.bincount(codes, listed).astype(int).tolist()

    depths, sizes = np.unique(ranks[types != NEITHER], return_counts=True)
    cross = np.bincount(np.searchsorted(depths, ranks[types == CROSS]), minlength=len(depths))
    cumulative = cross.cumsum() / sizes.cumsum()
    columns = (column.tolist() for column in (depths, sizes, cross / sizes, cumulative))
    target = candidate_share if target is None else float(target)
    exposure = np.bincount(pairs[:, 1], rank_weights(ranks), n)
    return RecommendationAudit(
        n_nodes=n,
        n_sources=int(np.count_nonzero(np.bincount(pairs[:, 0]))),
        n_pairs=len(pairs),
        n_unknown_pairs=len(pairs) - int(listed.sum()),
        groups=groups.names,
        group_sizes=tuple(groups.sizes.tolist()),
        cross_share=cross_share,
        candidate_cross_share=candidate_share,
        edge_cross_share=edge_share,
        target=target,
        ndkl=None if target is None else ndkl(cumulative, target, ranks=depths),
        by_rank=tuple(map(RankShare, *columns)),
        by_group=tuple(
            SourceShare(groups.names[g], group_pairs[g], *map(defined, by_group[g]))
            for g in np.flatnonzero(~groups.unknown)
        ),
        exposure=exposure_by_group(exposure, np.ones(n, bool), groups),
    )


def _as_ranks(ranks: Any, n_pairs: int) -> np.ndarray:
    ranks = np.asarray(ranks)
    if ranks.shape != (n_pairs,):
        raise InputError(f"ranks has shape {ranks.shape}, but there are {n_pairs:,} pairs.")
    is_numeric = ranks.dtype.kind in "iuf" and np.isfinite(ranks).all()
    if not is_numeric or (ranks < 1).any() or (ranks % 1).any():
        raise InputError("ranks must be whole numbers, with 1 for the top of each list.")
    return ranks.astype(np.int64, copy=False)
