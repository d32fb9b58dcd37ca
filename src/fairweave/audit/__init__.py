"""Findings as plain result objects."""

from fairweave.audit._clusters import ClusterAudit, audit_clusters
from fairweave.audit._fit import ClumpSummary, FitAudit, GraphHealth, audit_fit
from fairweave.audit._graph import GraphAudit, audit_graph

__all__ = [
    "ClumpSummary",
    "ClusterAudit",
    "FitAudit",
    "GraphAudit",
    "GraphHealth",
    "audit_clusters",
    "audit_fit",
    "audit_graph",
]
