"""Audits drawn as JSON and as terminal text."""

from fairweave.report._contents import ClusterReport, GraphReport, TableSummary
from fairweave.report._json import to_json
from fairweave.report._terminal import printable, to_terminal

__all__ = ["ClusterReport", "GraphReport", "TableSummary", "printable", "to_json", "to_terminal"]
