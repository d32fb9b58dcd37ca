"""The findings on links, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from fairweave.report._contents import CRITERION_GAPS, LinksReport, RepairReport
from fairweave.report._coverage import covered, list_coverage, score_coverage
from fairweave.report._formatting import figure
from fairweave.report._terminal_parts import figure_table, plain

if TYPE_CHECKING:
    from fairweave.audit import Estimate, HeldOutAudit, LinkAudit, ListsAudit

MEASURES = {
    "auc": "Accuracy: AUC",
    "ap": "Accuracy: average precision",
    "ks": "Independence: KS",
    "dp": "Independence: mean gap",
    "fnr": "Separation: KS on links",
    "tnr": "Separation: KS on non-links",
    "sufficiency": "Sufficiency: link rate gap",
}
SHOWN_STRENGTHS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def links_findings(report: LinksReport) -> Iterator[RenderableType]:
    """Draw the test on held-out edges, then the lists."""
    held_out = report.findings.held_out
    yield from scores_findings({"Fair": held_out.fair, "Unrepaired": held_out.unrepaired})
    yield Text()
    yield _strength_table(held_out, report.settings)
    yield Text()
    yield from _lists_findings(report.findings.lists)


def repair_findings(report: RepairReport) -> Iterator[RenderableType]:
    """Draw the scores before and after."""
    yield from scores_findings({"Before": report.before, "After": report.after})
    criterion = report.settings["criterion"]
    strength = report.settings["strength"]
    source = report.settings.get("fit_on") or "these same pairs, so expect wider gaps on new ones"
    yield plain(f"Repaired for {criterion} at strength {strength:g}, as learned from {source}.")


def scores_findings(audits: Mapping[str, LinkAudit]) -> Iterator[RenderableType]:
    """Draw audits of the same pairs side by side."""
    first = next(iter(audits.values()))
    has_labels = first.same.n_links is not None
    yield plain(f"Measured on {first.population}", "bold")
    heading = "Expected measure" if first.is_expected else "Measure"
    table = figure_table(f"{heading} ({figure(first.confidence, '.0%')} interval)", *audits)
    for name in MEASURES if has_labels else ("ks", "dp"):
        estimates = [getattr(audit, name) for audit in audits.values()]
        table.add_row(MEASURES[name], *map(_with_interval, estimates))
    yield table
    sizes = f"{first.same.n_pairs:,} same-group and {first.cross.n_pairs:,} cross-group pairs"
    if first.is_expected:
        sizes = f"an expected {sizes}"
    yield plain(f"Gaps compare {sizes}; 0 is alike.")
    yield from map(plain, score_coverage(first))
    for title, audit in audits.items():
        if audit.sufficiency_unmatched and (coverage := audit.sufficiency.coverage):
            which = f" ({title.lower()})" if len(audits) > 1 else ""
            yield plain(f"Sufficiency{which} covers {covered(coverage, 'pairs')}.")
    if has_labels:
        same = figure(first.same.base_rate, ".1%")
        cross = figure(first.cross.base_rate, ".1%")
        perfect = figure(first.perfect_dp.value)
        yield plain(f"Of those, {same} and {cross} are links: a perfect model has KS {perfect}.")
    else:
        yield plain("Accuracy, separation and sufficiency need a column of labels.")


def _with_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return figure(estimate.value)
    return f"{figure(estimate.value)} ({estimate.low:.3f}-{estimate.high:.3f})"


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
