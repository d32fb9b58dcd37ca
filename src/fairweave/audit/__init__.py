"""Findings as plain result objects."""

from fairweave.audit._assign import AssignAudit, assign_rows
from fairweave.audit._checks import Check
from fairweave.audit._clusters import ClusterAudit, audit_clusters
from fairweave.audit._columns import Profile, Proxy, Trait
from fairweave.audit._criteria import Estimate
from fairweave.audit._diagnosis import Contraction, Contrast, GraphDiagnosis, diagnose_graph
from fairweave.audit._exposure import Exposure
from fairweave.audit._findings import MIN_ROWS, Findings
from fairweave.audit._fit import ClumpSummary, FitAudit, GraphHealth, audit_fit
from fairweave.audit._graph import GraphAudit, audit_graph
from fairweave.audit._link_fit import (
    CurvePoint,
    HeldOutAudit,
    ListsAudit,
    audit_held_out,
    audit_lists,
)
from fairweave.audit._links import LinkAudit, audit_link_parts, audit_links
from fairweave.audit._map import EmbeddingMap, MapCell
from fairweave.audit._recommendations import (
    RankShare,
    RecommendationAudit,
    SourceShare,
    audit_recommendations,
)
from fairweave.audit._views import GroupRates, PairType, RankBand, Spread, Stratum

__all__ = [
    "MIN_ROWS",
    "AssignAudit",
    "Check",
    "ClumpSummary",
    "ClusterAudit",
    "Contraction",
    "Contrast",
    "CurvePoint",
    "EmbeddingMap",
    "Estimate",
    "Exposure",
    "Findings",
    "FitAudit",
    "GraphAudit",
    "GraphDiagnosis",
    "GraphHealth",
    "GroupRates",
    "HeldOutAudit",
    "LinkAudit",
    "ListsAudit",
    "MapCell",
    "PairType",
    "Profile",
    "Proxy",
    "RankBand",
    "RankShare",
    "RecommendationAudit",
    "SourceShare",
    "Spread",
    "Stratum",
    "Trait",
    "assign_rows",
    "audit_clusters",
    "audit_fit",
    "audit_graph",
    "audit_held_out",
    "audit_link_parts",
    "audit_links",
    "audit_lists",
    "audit_recommendations",
    "diagnose_graph",
]
