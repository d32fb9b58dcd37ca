"""The charts of top-k lists, by name. The first of each result is its main one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairweave import audit
from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._chart_data import largest, segments_of
from fairweave.report._colors import BLUE, GRAY, ORANGE
from fairweave.report._link_plots import list_shares, recall_curve
from fairweave.report.plotting._shapes import Bars, BarSeries, Charts, stacked_bars

if TYPE_CHECKING:
    from fairweave.audit import AttributeLists, Audiences, Exposure, ListTest, RecommendationAudit
    from fairweave.links import Recommendations

N_CURVE_POINTS = 21
ByGroup = Mapping[str, float | None]


def list_charts(after: RecommendationAudit, before: RecommendationAudit | None = None) -> Charts:
    """Return the charts of some lists, beside earlier ones if those are known."""
    charts: Charts = {}
    has_several = len(after.attributes) > 1
    for at, attribute in enumerate(after.attributes):
        suffix = f":{attribute.attribute}" if has_several else ""
        found = _attribute_charts(attribute, before.attributes[at] if before else None)
        charts |= {name + suffix: chart for name, chart in found.items()}
    for at, items in enumerate(after.item_exposure):
        suffix = f":{items.attribute}" if len(after.item_exposure) > 1 else ""
        earlier = before.item_exposure[at].by_group if before else ()
        charts[f"item_exposure{suffix}"] = exposure_bars(items.by_group, earlier)
    if after.by_rank:
        charts["places"] = list_shares(audit.ListComparison(after, before))
    charts["concentration"] = _share_bars("Share", _concentration(after), _concentration(before))
    return charts


def strength_charts(test: ListTest) -> Charts:
    """Return the charts of a test on held-out links: each group's recall, and that by strength."""
    tested = list_charts(test.comparison.after, test.comparison.before)
    by_group = {name: chart for name, chart in tested.items() if name.startswith("recall")}
    return by_group | {"strength": recall_curve(test)}


def _attribute_charts(after: AttributeLists, before: AttributeLists | None) -> Charts:
    charts: Charts = {}
    by_size = largest([row.n_nodes for row in after.by_group])
    rows = [after.by_group[at] for at in by_size]
    earlier = before.by_group if before else ()
    if shares := {row.group: row.shares for row in rows if row.shares}:
        bars = before_and_after(
            Axis("Share of the entries that cross groups", 0, 1, "percent"),
            {group: each.cross_share for group, each in shares.items()},
            {row.group: row.shares.cross_share for row in earlier if row.shares},
        )
        parity = BarSeries("Parity", [each.parity for each in shares.values()], GRAY)
        charts["cross_shares"] = bars._replace(series=[*bars.series, parity])
    if after.audiences and any(each.shares for each in after.audiences.by_item_group):
        charts["audiences"] = _audiences(after.audiences)
        if before and before.audiences:
            charts["audiences_before"] = _audiences(before.audiences)
    if item_gaps := _item_gaps(after):
        label = "Gap between an item's audience and all users"
        charts["item_gaps"] = _share_bars(label, item_gaps, _item_gaps(before), "Items")
    if exposure := [row.exposure for row in rows if row.exposure]:
        earlier_exposure = [row.exposure for row in earlier if row.exposure]
        charts["exposure"] = exposure_bars(exposure, earlier_exposure)
    if recall := {row.group: row.accuracy.recall for row in rows if row.accuracy}:
        earlier_recall = {row.group: row.accuracy.recall for row in earlier if row.accuracy}
        charts["recall"] = _share_bars("Recall", recall, earlier_recall, "Group")
    return charts


def _item_gaps(attribute: AttributeLists | None) -> ByGroup:
    audiences = attribute.audiences if attribute else None
    if audiences is None or not audiences.n_items:
        return {}
    return {"Worst": audiences.largest_item_gap, "Average": audiences.mean_item_gap}


def _concentration(lists: RecommendationAudit | None) -> ByGroup:
    if lists is None:
        return {}
    found = lists.concentration
    never_shown = found.n_never_shown / max(found.n_targets, 1)
    return {"Targets never shown": never_shown, "Entries of the top 1%": found.top_share}


def _share_bars(label: str, after: ByGroup, before: ByGroup, row_label: str = "") -> Bars:
    """Show shares on an axis that just fits them."""
    highest = max(share or 0 for share in [*after.values(), *before.values()])
    axis = Axis(label, 0, 1.05 * highest or 1, "percent")
    return before_and_after(axis, after, before)._replace(row_label=row_label)


def before_and_after(axis: Axis, after: ByGroup, before: ByGroup) -> Bars:
    """Show a figure for each group, beside the earlier one if `before` has any."""
    series = [BarSeries("After" if before else "Measured", list(after.values()), BLUE)]
    if before:
        series.insert(0, BarSeries("Before", [before.get(group) for group in after], ORANGE))
    return Bars("Group", list(after), axis, series)


def exposure_bars(after: Sequence[Exposure], before: Sequence[Exposure]) -> Bars:
    """Show each group's share of the exposure, over its share of the members."""
    shown = [after[at] for at in largest([each.n_nodes for each in after])]
    ratios, earlier = (
        {each.group: each.ratio if each.n_nodes >= audit.MIN_ROWS else None for each in groups}
        for groups in (shown, before)
    )
    highest = max(ratio or 0 for ratio in [1, *ratios.values(), *earlier.values()])
    axis = Axis("Share of exposure / share of members", 0, 1.05 * highest)
    bars = before_and_after(axis, ratios, earlier)
    return bars._replace(reference=1, reference_label="Proportional")


def _audiences(audiences: Audiences) -> Bars:
    """Show the groups' shares of all users, and of each item group's audience."""
    users = [share or 0 for share in audiences.user_shares]
    measured = [each for each in audiences.by_item_group if each.shares]
    shown = [measured[at] for at in largest([each.n_pairs for each in measured])]
    all_shares = [users, *(each.shares or () for each in shown)]
    return stacked_bars(
        "Item group",
        ["All users", *(each.item_group for each in shown)],
        "Share of the audience",
        [segments_of(audiences.groups, users, shares) for shares in all_shares],
    )


def popularity_charts(lists: Recommendations) -> Charts:
    """Return how the entries of the lists are spread over the targets that are shown at all."""
    _, times_shown = np.unique(lists.pairs[:, 1], return_counts=True)
    if not len(times_shown):
        return {}
    entries = np.cumsum(np.append(0, np.sort(times_shown)[::-1])) / len(lists.pairs)
    x = np.linspace(0, 1, N_CURVE_POINTS)
    y = np.interp(x, np.linspace(0, 1, len(entries)), entries)
    chart = Chart(
        Axis("Targets that are shown, the most shown first", 0, 1, "percent"),
        Axis("Their share of all entries", 0, 1, "percent"),
        [
            Series("If all were shown equally often", [0, 1], [0, 1], GRAY, "dashed"),
            Series("These lists", x.tolist(), y.tolist(), BLUE),
        ],
    )
    return {"popularity": chart}
