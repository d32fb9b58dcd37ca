"""The findings on links, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from fairweave.report._contents import LinksReport, RepairReport
from fairweave.report._text import columns, figure, plain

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
GAPS = {"independence": ["ks"], "separation": ["fnr", "tnr"], "sufficiency": ["sufficiency"]}
SHOWN_STRENGTHS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def links_findings(report: LinksReport) -> Iterator[RenderableType]:
    """Draw the test on held-out edges, then the lists."""
    held_out = report.findings.held_out
    yield from scores_findings({"Fair": held_out.fair, "Unrepaired": held_out.unrepaired})
    yield Text()
    yield _curve(held_out, report.settings)
    yield Text()
    yield from _lists(report.findings.lists)


def repair_findings(report: RepairReport) -> Iterator[RenderableType]:
    """Draw the scores before and after."""
    yield from scores_findings({"Before": report.before, "After": report.after})
    criterion, strength, fit_on = map(report.settings.get, ("criterion", "strength", "fit_on"))
    source = fit_on or "these same pairs, so expect wider gaps on new ones"
    yield plain(f"Repaired for {criterion} at strength {strength:g}, as learned from {source}.")


def scores_findings(audits: Mapping[str, LinkAudit]) -> Iterator[RenderableType]:
    """Draw audits of the same pairs side by side."""
    first = next(iter(audits.values()))
    has_labels = first.same.n_links is not None
    yield plain(f"Measured on {first.population}", "bold")
    table = columns(f"Measure ({figure(first.confidence, '.0%')} interval)", *audits)
    for name in MEASURES if has_labels else ("ks", "dp"):
        table.add_row(MEASURES[name], *(_estimate(getattr(a, name)) for a in audits.values()))
    yield table
    sizes = f"{first.same.n_pairs:,} same-group and {first.cross.n_pairs:,} cross-group pairs"
    yield plain(f"Gaps compare {sizes}; 0 is alike.")
    if first.n_unknown_pairs:
        yield plain(f"They leave out {first.n_unknown_pairs:,} with an end of unknown group.")
    if has_labels:
        same, cross = (figure(side.base_rate, ".1%") for side in (first.same, first.cross))
        perfect = figure(first.perfect_dp.value)
        yield plain(f"Of those, {same} and {cross} are links: a perfect model has KS {perfect}.")
    else:
        yield plain("Accuracy, separation and sufficiency need a column of labels.")


def _estimate(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return figure(estimate.value)
    return f"{figure(estimate.value)} ({estimate.low:.3f}-{estimate.high:.3f})"


def _curve(audit: HeldOutAudit, settings: Mapping[str, Any]) -> RenderableType:
    points = [
        point for point in audit.curve if point.strength in (*SHOWN_STRENGTHS, audit.strength)
    ]
    marked = (
        str(point.strength).removesuffix(".0") + "*" * (point.strength == audit.strength)
        for point in points
    )
    table = columns("Strength (* chosen)", *marked)
    for name in ("auc", *GAPS[settings.get("criterion", "independence")]):
        table.add_row(MEASURES[name], *(figure(getattr(point, name)) for point in points))
    return table


def _lists(audit: ListsAudit) -> Iterator[RenderableType]:
    fair = audit.fair
    yield plain(f"Top {audit.k:,} of {fair.n_sources:,} nodes, learned from all edges", "bold")
    shares = {
        "Fair lists": fair.cross_share,
        **({"Unrepaired lists": audit.unrepaired.cross_share} if audit.unrepaired else {}),
        "Existing edges": fair.edge_cross_share,
        "All candidates": fair.candidate_cross_share,
    }
    table = columns("", *shares)
    table.add_row("Cross-group", *(figure(share, ".1%") for share in shares.values()))
    yield table
