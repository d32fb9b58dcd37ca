"""Which charts each result has."""

from typing import Any

from matplotlib.axes import Axes

from fairweave import audit, links, report
from fairweave.errors import InputError, Option
from fairweave.report.plotting import _clusters, _links, _lists
from fairweave.report.plotting._axes import draw
from fairweave.report.plotting._shapes import Charts


def plot(result: Any, chart: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the `chart` of a result, or its main one, and return the axes."""
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(Option("ax"), f" must be one matplotlib Axes, not a {type(ax).__name__}.")
    charts = charts_of(result)
    if not charts:
        raise InputError(f"This {type(result).__name__} has nothing to plot.")
    if chart is None:
        chart = next(iter(charts))
    elif chart not in charts:
        raise InputError(f"There is no chart {chart!r}. There are {', '.join(map(repr, charts))}.")
    if ax is None:
        import matplotlib.pyplot as plt  # It picks a backend, which the user's own axes have.

        _, ax = plt.subplots(layout="constrained")
    draw(charts[chart], ax)
    return ax


def charts_of(result: Any) -> Charts:
    """Return a result's charts by name, the main one first.

    Each class is imported only when its case is tried, so those that need an estimator come last.
    """
    match result:
        case report.LinksReport(findings=findings, settings=settings):
            criterion = settings.get("criterion", "independence")
            held_out = _links.held_out_charts(findings.held_out, criterion)
            lists = charts_of(findings.lists) | _lists.strength_charts(result.test)
            return lists | held_out | charts_of(findings.structure)
        case report.ListsReport(test=test) if test is not None:
            return charts_of(result.findings) | _lists.strength_charts(test)
        case report.RepairReport(
            after=audit.LinkAudit() as after, before=audit.LinkAudit() as before
        ):
            return _links.score_charts(after, before)
        case report.RepairReport(
            after=audit.ItemAudit() as of_items, before=audit.ItemAudit() as earlier
        ):
            return _links.item_charts(of_items, earlier)
        case object(report=contents):
            return charts_of(contents)
        case object(findings=findings):
            return charts_of(findings)
        case audit.ClusterAudit():
            return _clusters.audit_charts(result)
        case audit.LinkAudit():
            return _links.score_charts(result)
        case audit.ItemAudit():
            return _links.item_charts(result)
        case audit.RecommendationAudit():
            return _lists.list_charts(result)
        case audit.ListComparison():
            return _lists.list_charts(result.after, result.before)
        case audit.ListTest():
            return charts_of(result.comparison) | _lists.strength_charts(result)
        case audit.ListsAudit():
            return _lists.list_charts(result.fair, result.unrepaired)
        case audit.HeldOutAudit():
            return _links.held_out_charts(result)
        case audit.GraphDiagnosis():
            return _links.structure_charts(result)
        case audit.GraphAudit():
            return _clusters.graph_charts(result)
        case audit.AssignAudit():
            return _clusters.assign_charts(result)
        case audit.FitAudit():
            return _clusters.fit_charts(result)
        case links.Recommendations():
            return _lists.popularity_charts(result)
    return {}
