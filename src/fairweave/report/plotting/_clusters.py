"""The charts of clusters, by name. The first of each result is its main one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave.report import _cluster_wording, _colors
from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._chart_data import MAX_SHOWN, largest, segments, share
from fairweave.report._cluster_plots import cluster_map, group_map
from fairweave.report._formatting import shortened
from fairweave.report.plotting._shapes import (
    Bars,
    BarSeries,
    Cell,
    Charts,
    HeatMap,
    Map,
    stacked_bars,
)

if TYPE_CHECKING:
    from fairweave.audit import (
        AssignAudit,
        ClusterAudit,
        FitAudit,
        GraphAudit,
        GroupSpread,
        Price,
        PricePoint,
    )

MAX_CLUSTERS = 32
MAX_CATEGORIES = 5


def audit_charts(audit: ClusterAudit) -> Charts:
    """Return the charts of any tool's clusters."""
    charts = _group_charts(audit, "groups")
    shown = largest(audit.sizes, MAX_CLUSTERS)
    sizes = [audit.sizes[cluster] for cluster in shown]
    charts["sizes"] = Bars(
        _cluster_label(audit),
        [audit.clusters[cluster] for cluster in shown],
        Axis("Rows", 0, 1.05 * max(sizes), "integer"),
        [BarSeries("Rows", sizes, _colors.BLUE)],
    )
    if audit.columns or audit.described:
        charts["profile"] = _profile(audit)
    return charts


def fit_charts(fit: FitAudit) -> Charts:
    """Return the charts of fair clusters, and of the ordinary ones beside them."""
    charts = audit_charts(fit.fair) | _group_charts(fit.ordinary, "ordinary_groups")
    if fit.price and any(point.value is not None for point in fit.price.curve):
        charts["price"] = _price(fit.price)
    if fit.map and fit.map.cells:
        charts["map"] = Map(cluster_map(fit.map), "The commonest cluster in each square")
        key = f"Share of {shortened(fit.map.group)}: blue is high, orange low"
        charts["group_map"] = Map(group_map(fit.map), key)
    return charts


def assign_charts(audit: AssignAudit) -> Charts:
    """Return the chart of a batch: the clusters' sizes, beside those of the fitted rows."""
    shown = largest(audit.sizes, MAX_CLUSTERS)
    shares = [share(audit.sizes, cluster) for cluster in shown]
    series = [BarSeries("New rows", shares, _colors.BLUE)]
    if audit.drift.fitted_shares:
        fitted = [audit.drift.fitted_shares[cluster] for cluster in shown]
        series.insert(0, BarSeries("Fitted rows", fitted, _colors.GRAY))
    highest = max(length or 0 for each in series for length in each.lengths)
    axis = Axis("Share of the rows", 0, 1.05 * highest or 1, "percent")
    return {"sizes": Bars("Cluster", [str(cluster) for cluster in shown], axis, series)}


def graph_charts(audit: GraphAudit) -> Charts:
    """Return the chart of a neighborhood graph: the sizes of its groups."""
    shown = largest(audit.group_sizes)
    sizes = [audit.group_sizes[group] for group in shown]
    names = [audit.groups[group] for group in shown]
    axis = Axis("Rows", 0, 1.05 * max(sizes), "integer")
    return {"sizes": Bars("Group", names, axis, [BarSeries("Rows", sizes, _colors.BLUE)])}


def _group_charts(audit: ClusterAudit, name: str) -> Charts:
    """Return the bars of each of several attributes, and then those of all groups."""
    charts: Charts = {
        f"{name}:{spread.attribute}": _group_bars(audit, spread) for spread in audit.attributes
    }
    return charts | {name: _group_bars(audit, audit)}


def _group_bars(audit: ClusterAudit, spread: GroupSpread) -> Bars:
    """Show the groups' shares of all rows, and of each cluster."""
    shown = largest(audit.sizes, MAX_CLUSTERS)
    all_counts = [spread.group_sizes, *(spread.counts[cluster] for cluster in shown)]
    return stacked_bars(
        _cluster_label(audit),
        ["All", *(audit.clusters[cluster] for cluster in shown)],
        f"Share by {spread.attribute or 'group'}",
        [segments(spread, counts) for counts in all_counts],
    )


def _cluster_label(audit: ClusterAudit, most: int = MAX_CLUSTERS) -> str:
    n_clusters = len(audit.clusters)
    return "Cluster" if n_clusters <= most else f"The {most} largest of {n_clusters:,} clusters"


def _profile(audit: ClusterAudit) -> HeatMap:
    """Show each column by cluster, shaded by how far it lies from the whole table."""
    profiles = _cluster_wording.shown_rows([*audit.described, *audit.columns], MAX_CATEGORIES)
    differences = [_cluster_wording.largest_difference(profile) for profile in profiles]
    profiles = [profiles[at] for at in largest(differences)]
    shown = largest(audit.sizes)
    cells = []
    for profile in profiles:
        row = [Cell(_cluster_wording.value(profile, profile.overall), "none")]
        for cluster in shown:
            text = _cluster_wording.value(profile, profile.values[cluster], profile.bounds[cluster])
            row.append(Cell(text, _colors.shade_of_difference(profile.differences[cluster])))
        cells.append(row)
    names = [
        profile.column if profile.category is None else f"{profile.column} = {profile.category}"
        for profile in profiles
    ]
    clusters = ["All", *(audit.clusters[cluster] for cluster in shown)]
    return HeatMap(names, clusters, _cluster_label(audit, MAX_SHOWN), cells)


def _price(price: Price) -> Chart:
    """Show the method's own measure against how far the groups stray, at each tolerance."""
    words = _cluster_wording.MEASURES[price.measure]

    def coordinates(points: list[PricePoint]) -> tuple[list[float], list[float | None]]:
        return [100 * point.departure for point in points], [point.value for point in points]

    fair = [point for point in price.curve if point.tolerance is not None]
    ordinary = [point for point in price.curve if point.tolerance is None]
    chosen = [point for point in price.curve if point.tolerance == price.tolerance]
    series = [
        Series("Each tolerance", *coordinates(fair), _colors.BLUE),
        Series("Without fairness", *coordinates(ordinary), _colors.ORANGE, "square"),
        Series("Chosen tolerance", *coordinates(chosen), _colors.INK, "ring"),
    ]
    widest = max(100 * point.departure for point in price.curve)
    x = Axis("Most that a group's share strays, in points", 0, 1.1 * widest or 1)
    values = [point.value for point in price.curve if point.value is not None]
    y = Axis(words.title, min(0, *values), 1.15 * max(0, *values) or 1)
    return Chart(x, y._replace(kind="percent") if words.spec.endswith("%") else y, series)
