"""Audits drawn as JSON and as terminal text."""

from fairweave.report._contents import (
    AssignReport,
    ClusterReport,
    GraphReport,
    LinkFindings,
    LinksReport,
    PairsSummary,
    RepairReport,
    ScoresReport,
    TableSummary,
)
from fairweave.report._json import to_json
from fairweave.report._terminal import to_terminal
from fairweave.report._text import printable

__all__ = [
    "AssignReport",
    "ClusterReport",
    "GraphReport",
    "LinkFindings",
    "LinksReport",
    "PairsSummary",
    "RepairReport",
    "ScoresReport",
    "TableSummary",
    "printable",
    "to_json",
    "to_terminal",
]
