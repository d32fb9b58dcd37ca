"""The charts of scored pairs and of graphs, by name. The first of each result is its main one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._chart_data import HeatCell, heat_map
from fairweave.report._colors import PALETTE
from fairweave.report._contents import CRITERION_GAPS
from fairweave.report._link_plots import ranking_shares, score_histograms, tradeoff_curve
from fairweave.report.plotting._lists import exposure_bars
from fairweave.report.plotting._shapes import Cell, Charts, HeatMap

if TYPE_CHECKING:
    from fairweave.audit import GraphDiagnosis, HeldOutAudit, LinkAudit


def score_charts(audit: LinkAudit, unrepaired: LinkAudit | None = None) -> Charts:
    """Return the charts of scored pairs, beside those before a repair if there was one."""
    compared = [audit] if unrepaired is None else [audit, unrepaired]
    charts: Charts = {"scores": score_histograms(audit, compared)}
    if unrepaired is not None:
        charts["unrepaired_scores"] = score_histograms(unrepaired, compared)
    if audit.by_rank:
        charts["ranking"] = ranking_shares(audit, unrepaired)
    if rows := heat_map(audit):
        names = [name for name, _ in rows]
        cells = [[_score_cell(cell) for cell in row] for _, row in rows]
        charts["group_pairs"] = HeatMap(names, names, "Mean score between two groups", cells)
    if audit.exposure:
        before = unrepaired.exposure if unrepaired else ()
        charts["top_exposure"] = exposure_bars(audit.exposure, before)
    return charts


def _score_cell(cell: HeatCell | None) -> Cell:
    return (
        Cell("\N{EN DASH}", "none") if cell is None else Cell(f"{cell.mean_score:.3g}", cell.color)
    )


def held_out_charts(held_out: HeldOutAudit, criterion: str = "independence") -> Charts:
    """Return the charts of a model's scores on edges that it has not seen."""
    charts: Charts = {"tradeoff": tradeoff_curve(held_out, CRITERION_GAPS[criterion])}
    return charts | score_charts(held_out.fair, held_out.unrepaired)


def structure_charts(diagnosis: GraphDiagnosis) -> Charts:
    """Return how much of the largest group's gap is left after each layer of each filter."""
    if not diagnosis.contrasts:
        return {}
    contrast = max(diagnosis.contrasts, key=lambda each: each.n_nodes)
    series = [
        Series(each.filter, range(len(each.by_layer) + 1), [1, *each.by_layer], color)
        for each, color in zip(contrast.contractions, PALETTE, strict=False)
    ]
    highest = max(share or 0 for each in series for share in each.y)
    layers = Axis("Layers", 0, len(series[0].x) - 1, "integer")
    left = Axis(f"Gap left between {contrast.group} and the rest", 0, highest, "percent")
    return {"layers": Chart(layers, left, series)}
