"""The charts of scored pairs and of lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._colors import BLUE, INK, ORANGE

if TYPE_CHECKING:
    from fairweave.audit import HeldOutAudit, LinkAudit, ListComparison, ListTest

_UNREPAIRED = "Without repair"
_CROSS_SHARE = Axis("Cross-group share", 0, 1, "percent")


def score_histograms(audit: LinkAudit, compared: Sequence[LinkAudit]) -> Chart:
    """Show both pair types' histograms, on a vertical scale that fits all audits `compared`."""
    all_types = [pairs for other in compared for pairs in (other.same, other.cross)]
    peaks = [max(pairs.histogram) / pairs.n_pairs for pairs in all_types if pairs.n_pairs]
    edges = audit.histogram_edges
    same, cross = (
        [count / max(pairs.n_pairs, 1) for count in pairs.histogram]
        for pairs in (audit.same, audit.cross)
    )
    return Chart(
        Axis("Score", edges[0], edges[-1]),
        Axis("Share of the pairs", 0, 1.05 * max(peaks, default=1), "percent"),
        [
            Series("Same-group pairs", edges, same, BLUE, "steps"),
            Series("Cross-group pairs", edges, cross, ORANGE, "dashed steps"),
        ],
    )


def ranking_shares(audit: LinkAudit, unrepaired: LinkAudit | None) -> Chart:
    """Show the cross-group share of each tenth of the ranking."""
    return _shares_by_place(
        "Tenth of the ranking (1 is the top)",
        [band.cross_share for band in audit.by_rank],
        None if unrepaired is None else [band.cross_share for band in unrepaired.by_rank],
    )._replace(reference=audit.cross_share, reference_label="All measured pairs")


def list_shares(audit: ListComparison) -> Chart:
    """Show the cross-group share of the lists, from the top down to each place."""
    before = audit.before
    return _shares_by_place(
        "Down to this place in the lists",
        [place.cumulative_cross_share for place in audit.after.by_rank],
        None if before is None else [place.cumulative_cross_share for place in before.by_rank],
    )._replace(reference=audit.after.candidate_cross_share, reference_label="All candidates")


def _shares_by_place(
    label: str, shares: list[float | None], unrepaired: list[float | None] | None
) -> Chart:
    series = [Series("Cross-group share", range(1, len(shares) + 1), shares, BLUE)]
    if unrepaired is not None:
        places = range(1, len(unrepaired) + 1)
        series.insert(0, Series(_UNREPAIRED, places, unrepaired, ORANGE, "dashed"))
    n_places = max(len(each.x) for each in series)
    return Chart(Axis(label, 0.5, n_places + 0.5, "integer"), _CROSS_SHARE, series)


def recall_curve(test: ListTest) -> Chart:
    """Show the recall at each strength, of everybody and of the group with the heaviest loss."""
    points = [point for point in test.curve if not isinstance(point.strength, str)]
    strengths = [float(point.strength) for point in points]
    series = [Series("Everybody", strengths, [point.accuracy.recall for point in points], BLUE)]
    change = test.comparison.change
    if change is not None and change.heavy_losses:
        worst = change.heavy_losses[0]
        key = worst.attribute, worst.group
        recalls = [
            next((row.recall for row in point.by_group if (row.attribute, row.group) == key), None)
            for point in points
        ]
        series.insert(0, Series("The group that loses most", strengths, recalls, ORANGE, "dashed"))
    if not isinstance(test.strength, str):
        chosen = test.comparison.after.accuracy
        recall = None if chosen is None else chosen.recall
        series.append(Series("Chosen strength", [test.strength], [recall], INK, "ring"))
    all_recalls = [test.popularity.recall, *(value for each in series for value in each.y)]
    highest = max(filter(None, all_recalls), default=1)
    return Chart(
        Axis("Strength", -0.05, 1.05),
        Axis(f"Recall@{test.comparison.after.k}", 0, 1.1 * highest),
        series,
        test.popularity.recall,
        "Popularity",
    )


def tradeoff_curve(audit: HeldOutAudit, measures: Sequence[str]) -> Chart:
    """Show accuracy against the widest of the gaps `measures`, at each strength."""
    all_gaps = [[getattr(point, name) for name in measures] for point in audit.curve]
    gaps = [None if None in each else 100 * max(each) for each in all_gaps]
    accuracy = [point.auc for point in audit.curve]
    chosen = [point.strength for point in audit.curve].index(audit.strength)
    widest = max(filter(None, gaps), default=1)
    lowest = min([0.5, *(auc - 0.05 for auc in accuracy if auc is not None)])
    return Chart(
        Axis("Gap, in percentage points", 0, 1.1 * widest),
        Axis("Accuracy (AUC)", lowest, 1),
        [
            Series("Each strength", gaps, accuracy, BLUE),
            Series(_UNREPAIRED, gaps[:1], accuracy[:1], ORANGE, "square"),
            Series("Chosen strength", [gaps[chosen]], [accuracy[chosen]], INK, "ring"),
        ],
    )
