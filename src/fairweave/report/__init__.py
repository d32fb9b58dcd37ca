"""Audits drawn as HTML, JSON and as terminal text."""

from fairweave.report._contents import (
    AssignReport,
    ClusterAuditReport,
    ClusterReport,
    GraphReport,
    LinkFindings,
    LinksReport,
    PairsSummary,
    RepairReport,
    ScoresReport,
    TableSummary,
)
from fairweave.report._html import to_html, to_notebook
from fairweave.report._json import to_json
from fairweave.report._terminal import to_terminal
from fairweave.report._text import printable

__all__ = [
    "AssignReport",
    "ClusterAuditReport",
    "ClusterReport",
    "GraphReport",
    "LinkFindings",
    "LinksReport",
    "PairsSummary",
    "RepairReport",
    "ScoresReport",
    "TableSummary",
    "printable",
    "to_html",
    "to_json",
    "to_notebook",
    "to_terminal",
]
