"""The charts of scored pairs and of graphs, by name. The first of each result is its main one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._chart_data import HeatCell, heat_map, largest
from fairweave.report._colors import BLUE, GRAY, PALETTE
from fairweave.report._contents import CRITERION_GAPS
from fairweave.report._link_plots import ranking_shares, score_histograms, tradeoff_curve
from fairweave.report.plotting._lists import before_and_after, exposure_bars
from fairweave.report.plotting._shapes import Bars, BarSeries, Cell, Charts, HeatMap

if TYPE_CHECKING:
    from fairweave.audit import GraphDiagnosis, HeldOutAudit, ItemAudit, LinkAudit


def score_charts(audit: LinkAudit, unrepaired: LinkAudit | None = None) -> Charts:
    """Return the charts of each of several attributes, and then those of all groups."""
    charts: Charts = {}
    for at, attribute in enumerate(audit.attributes):
        found = _score_charts(attribute, unrepaired.attributes[at] if unrepaired else None)
        charts |= {f"{name}:{attribute.attribute}": chart for name, chart in found.items()}
    return charts | _score_charts(audit, unrepaired)


def item_charts(audit: ItemAudit, unrepaired: ItemAudit | None = None) -> Charts:
    """Return each group's independence gap, and the items whose own gap stands out."""
    charts: Charts = {}
    axis = Axis("Independence gap (KS)", 0, 1, "percent")
    for at, attribute in enumerate(audit.attributes):
        suffix = f":{attribute.attribute}" if len(audit.attributes) > 1 else ""
        earlier = unrepaired.attributes[at].ks.by_group if unrepaired else ()
        if by_group := attribute.ks.by_group:
            shown = [by_group[group] for group in largest([gap.value or 0 for gap in by_group])]
            gaps = {gap.group: gap.value for gap in shown}
            before = {gap.group: gap.value for gap in earlier}
            charts[f"gaps{suffix}"] = before_and_after(axis, gaps, before)
        if standouts := attribute.ks.standouts:
            series = [
                BarSeries("Measured", [each.value for each in standouts], BLUE),
                BarSeries("Lower bound", [each.low for each in standouts], GRAY),
            ]
            items = [each.item for each in standouts]
            charts[f"standouts{suffix}"] = Bars("Item, or item group", items, axis, series)
    return charts


def _score_charts(audit: LinkAudit, unrepaired: LinkAudit | None) -> Charts:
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
