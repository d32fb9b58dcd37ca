"""The audit of a fitted clustering model, beside the ordinary clustering of the same points."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairweave import metrics
from fairweave._inputs.adjacency import as_adjacency
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.points import Points, as_points
from fairweave._inputs.row_rules import as_weights
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._clusters import ClusterAudit, audit_clusters, read_groups
from fairweave.audit.clusters._embedding_map import EmbeddingMap, map_embedding
from fairweave.audit.clusters._isolated import Isolated, measure_isolated
from fairweave.audit.clusters._price import Price, Refits, measure_price
from fairweave.audit.clusters._spread import mean_one
from fairweave.audit.clusters._stability import Stability, measure_stability

if TYPE_CHECKING:
    from fairweave.cluster import Health, SilhouetteSuggestion, Suggestion


@dataclass(frozen=True)
class ClumpSummary(Findings):
    """A small set of rows that is nearly cut off, and the columns that set it apart."""

    size: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class GraphHealth(Findings):
    """The model's `health_`, with its clumps described instead of listed."""

    component_sizes: tuple[int, ...]
    clumps: tuple[ClumpSummary, ...]
    unmet_quotas: int
    residual: float
    converged: bool


@dataclass(frozen=True)
class FitAudit(Findings):
    """The fair clusters, and the ordinary ones that the same method finds without fairness.

    `n_moved` rows lie in another cluster than the ordinary one, after the best matching of the
    two. `map` is a coarse picture of the embedding. In a network, `inside_shares` is the share of
    each cluster's edges that stay inside it, and `isolated` is set if some nodes have no edge.
    `n_failed_refits` is as in `Refits`. The other fields are the model's attributes of the same
    names, and None for a method that has no such attribute.
    """

    n_neighbors: int | None
    fair: ClusterAudit
    ordinary: ClusterAudit
    health: GraphHealth | None
    radius: float | None = None
    n_completed: int = 0
    suggestion: Suggestion | SilhouetteSuggestion | None = None
    predict_balance: dict[str, float | None] | None = None
    n_moved: int | None = None
    map: EmbeddingMap | None = None
    price: Price | None = None
    stability: Stability | None = None
    inside_shares: tuple[float | None, ...] | None = None
    n_failed_refits: int = 0
    isolated: Isolated | None = None


def audit_fit(
    model: Any,
    X: Any = None,
    *,
    ordinary_labels: np.ndarray,
    sensitive_features: Any,
    sample_weight: Any = None,
    together: Any = None,
    apart: Any = None,
    columns: Sequence[str] = (),
    table: Any = None,
    people: Any = None,
    encoder: Any = None,
    graph: Any = None,
    describe: Collection[str] = (),
    refits: Refits | None = None,
) -> FitAudit:
    """Compare a model's clusters with those that its method finds without fairness.

    Parameters
    ----------
    model : clusterer
        Fitted on `X` and `sensitive_features`.
    X : array-like or sparse array of shape (n_rows, n_features), optional
        A network has none.
    ordinary_labels : ndarray of shape (n_rows,)
        The clusters without fairness, as from the model's `refit_labels`.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
    sample_weight, together, apart : array-like of shape (n_rows,), optional
        As they were given to `fit`.
    columns : sequence of str, of length n_features, optional
        The user's column behind each feature, as from `TableEncoder.source_columns`.
    table : data frame, optional
        As for `audit_clusters`. Profiles use those of its columns that `columns` names.
    people, encoder, describe : optional
        As for `audit_clusters`.
    graph : sparse array of shape (n_rows, n_rows), optional
        The network that was clustered. By default the model's plain kNN graph, if it has one.
    refits : Refits, optional
        Labels under other tolerances and seeds, for the price's curve and the stability.

    Returns
    -------
    FitAudit
    """
    groups = read_groups(sensitive_features, len(model.labels_), like=table if X is None else X)
    X, table, people, sample_weight, together, apart = align_rows(
        X=X, table=table, people=people, sample_weight=sample_weight, together=together, apart=apart
    )
    weights = mean_one(as_weights(sample_weight, len(groups)))
    X = None if X is None else as_points(X)
    is_spectral = hasattr(model, "embedding_")
    if is_spectral and graph is None:
        graph = model.plain_graph_
    is_network = X is None and graph is not None

    def audit(labels: np.ndarray, **details: Any) -> ClusterAudit:
        # `audit_clusters` would build a kNN graph for points that come without one.
        found = audit_clusters(
            labels,
            sensitive_features=groups,
            sample_weight=weights,
            intersections=model.intersections,
            graph=graph,
            n_clusters=model.n_clusters_,
            n_jobs=model.n_jobs,
            **details,
        )
        if X is None:
            return found
        metric = getattr(model, "metric", "euclidean")
        return replace(found, silhouette=metrics.silhouette(X, labels, metric=metric))

    has_edge = as_adjacency(graph).sum(axis=1) > 0 if is_network else None
    moved_share = metrics.clustering_error(ordinary_labels, model.labels_)
    findings = FitAudit(
        n_neighbors=None,
        fair=audit(
            model.labels_,
            table=table,
            features=set(columns),
            people=people,
            encoder=encoder,
            describe=describe,
            tolerance=model.tolerance,
            size_min=model.size_min,
            size_max=model.size_max,
            together=together,
            apart=apart,
        ),
        ordinary=audit(ordinary_labels),
        health=None,
        suggestion=getattr(model, "suggestion_", None),
        predict_balance=model.predict_balance_ or None,
        n_moved=None if moved_share is None else round(moved_share * len(ordinary_labels)),
        price=measure_price(model, X, graph, groups, weights, ordinary_labels, refits),
        stability=measure_stability(model.labels_, refits, has_edge),
        inside_shares=metrics.inside_shares(graph, model.labels_) if is_network else None,
        n_failed_refits=0 if refits is None else refits.n_failed,
    )
    if has_edge is not None:
        isolated = measure_isolated(model.labels_, has_edge, groups, weights)
        findings = replace(findings, isolated=isolated)
    if not is_spectral:
        return findings
    return replace(
        findings,
        n_neighbors=model.n_neighbors_,
        health=_describe_health(model.health_, X, columns),
        radius=model.radius_,
        n_completed=model.n_completed_,
        map=map_embedding(model.embedding_, model.labels_, groups, weights),
    )


def _describe_health(health: Health, X: Points | None, columns: Sequence[str]) -> GraphHealth:
    return GraphHealth(
        component_sizes=tuple(map(int, health.component_sizes)),
        clumps=tuple(describe_clump(X, clump.rows, columns) for clump in health.clumps),
        unmet_quotas=int(health.unmet_quotas),
        residual=float(health.residual),
        converged=bool(health.converged),
    )


def describe_clump(X: Points | None, rows: np.ndarray, columns: Sequence[str]) -> ClumpSummary:
    """Name up to three columns that make up most of the clump's distance from the center."""
    if X is None or not columns:
        return ClumpSummary(len(rows), ())
    offsets = (X[rows].mean(axis=0) - X.mean(axis=0)) ** 2
    by_column: Counter[str] = Counter()
    for column, offset in zip(columns, offsets, strict=True):
        by_column[column] += offset
    leading = by_column.most_common(3)
    _, largest = leading[0]
    names = tuple(column for column, offset in leading if offset >= largest / 4)
    return ClumpSummary(len(rows), names)
