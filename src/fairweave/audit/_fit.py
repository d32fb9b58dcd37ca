"""The audit of a fitted clustering model, beside the ordinary clustering of the same points."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fairweave.audit._clusters import ClusterAudit, audit_clusters
from fairweave.audit._findings import Findings
from fairweave.cluster import FairSpectralClustering, ordinary_labels
from fairweave.points import Points, as_points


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
    """The fair and the ordinary clusters, both scored on the plain kNN graph."""

    n_neighbors: int
    fair: ClusterAudit
    ordinary: ClusterAudit
    health: GraphHealth


def audit_fit(
    model: FairSpectralClustering, X: Any, *, sensitive_features: Any, columns: Sequence[str]
) -> FitAudit:
    """Compare a model's clusters with those of ordinary spectral clustering.

    Parameters
    ----------
    model : FairSpectralClustering
        Fitted on `X` and `sensitive_features`.
    X : array-like or sparse array of shape (n_rows, n_features)
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
    columns : sequence of str, of length n_features
        The user's column behind each feature, as from `TableEncoder.source_columns`.
    """
    X = as_points(X)
    log = logging.getLogger("fairweave")
    log.info("Clustering the ordinary way, to compare")
    ordinary = ordinary_labels(model)
    log.info("Measuring both clusterings")
    audit = partial(
        audit_clusters,
        sensitive_features=sensitive_features,
        X=X,
        graph=model.plain_graph_,
        metric=model.metric,
        n_clusters=model.n_clusters,
    )
    found = model.health_
    health = GraphHealth(
        component_sizes=tuple(map(int, found.component_sizes)),
        clumps=tuple(describe_clump(X, clump.rows, columns) for clump in found.clumps),
        unmet_quotas=int(found.unmet_quotas),
        residual=float(found.residual),
        converged=bool(found.converged),
    )
    return FitAudit(int(model.n_neighbors_), audit(model.labels_), audit(ordinary), health)


def describe_clump(X: Points, rows: np.ndarray, columns: Sequence[str]) -> ClumpSummary:
    """Name up to three columns that make up most of the clump's distance from the center."""
    offsets = (X[rows].mean(axis=0) - X.mean(axis=0)) ** 2
    by_column: Counter[str] = Counter()
    for column, offset in zip(columns, offsets, strict=True):
        by_column[column] += offset
    leading = by_column.most_common(3)
    return ClumpSummary(len(rows), tuple(c for c, part in leading if part >= leading[0][1] / 4))
