"""The findings on links, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from fairweave.report._contents import CRITERION_GAPS, LinksReport
from fairweave.report._coverage import list_coverage
from fairweave.report._formatting import figure
from fairweave.report._terminal_parts import figure_table, plain
from fairweave.report._terminal_scores import MEASURES, scores_findings

if TYPE_CHECKING:
    from fairweave.audit import HeldOutAudit, ListsAudit

SHOWN_STRENGTHS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def links_findings(report: LinksReport) -> Iterator[RenderableType]:
    """Draw the test on held-out edges, then the lists."""
    held_out = report.findings.held_out
    yield from scores_findings({"Fair": held_out.fair, "Unrepaired": held_out.unrepaired})
    yield Text()
    yield _strength_table(held_out, report.settings)
    yield Text()
    yield from _lists_findings(report.findings.lists)


def _strength_table(audit: HeldOutAudit, settings: Mapping[str, Any]) -> RenderableType:
    """Tabulate accuracy and the criterion's gaps at some strengths, the chosen one among them."""
    shown = (*SHOWN_STRENGTHS, audit.strength)
    points = [point for point in audit.curve if point.strength in shown]
    headings = []
    for point in points:
        mark = "*" if point.strength == audit.strength else ""
        headings.append(str(point.strength).removesuffix(".0") + mark)
    table = figure_table("Strength (* chosen)", *headings)
    for name in ("auc", *CRITERION_GAPS[settings.get("criterion", "independence")]):
        table.add_row(MEASURES[name], *(figure(getattr(point, name)) for point in points))
    return table


def _lists_findings(audit: ListsAudit) -> Iterator[RenderableType]:
    """Draw the lists' cross-group share beside its references."""
    fair = audit.fair
    yield plain(f"Top {audit.k:,} of {fair.n_sources:,} nodes, learned from all edges", "bold")
    shares = {"Fair lists": fair.cross_share}
    if audit.unrepaired is not None:
        shares["Unrepaired lists"] = audit.unrepaired.cross_share
    shares["Existing edges"] = fair.edge_cross_share
    shares["All candidates"] = fair.candidate_cross_share
    table = figure_table("", *shares)
    table.add_row("Cross-group", *(figure(share, ".1%") for share in shares.values()))
    yield table
    yield from map(plain, list_coverage(fair))
