"""The findings on clusters and neighborhood graphs, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fairweave.report._text import columns, figure, listed, plain, short

if TYPE_CHECKING:
    from fairweave.audit import AssignAudit, ClusterAudit, FitAudit, GraphAudit, GraphHealth
    from fairweave.cluster import Suggestion

MAX_GROUPS = 4
MAX_LINES = 12
WAYS = {
    "with_groups": ("With the group", "by their features and their group"),
    "without_groups": ("Without the group", "by their features alone, without the group"),
    "balanced": ("As a balanced batch", "together, so that each cluster mirrors this batch"),
}


def cluster_findings(audit: FitAudit) -> Iterator[RenderableType]:
    """Draw the fair clusters beside the ordinary ones."""
    if audit.suggestion is not None:
        yield from _suggestion(audit.suggestion)
    yield from _compared({"Fair": audit.fair, "Ordinary": audit.ordinary})
    if found := audit.predict_balance:
        yield plain(
            f"Balance of assigning one by one: {figure(found['with_groups'])} "
            f"with the group, {figure(found['without_groups'])} without it."
        )
    yield from map(plain, (*_reach(audit), *_health(audit.health)))


def labels_findings(audit: ClusterAudit) -> Iterator[RenderableType]:
    """Draw another tool's clusters."""
    return _compared({"Given": audit})


def _compared(audits: Mapping[str, ClusterAudit]) -> Iterator[RenderableType]:
    first = next(iter(audits.values()))
    yield _shares(audits)
    if len(first.groups) > MAX_GROUPS or len(first.clusters) > MAX_LINES:
        yield plain(
            f"The JSON report has all {len(first.clusters):,} clusters "
            f"and {len(first.groups):,} groups."
        )
    yield Text()
    scores = columns("Measure", *audits)
    for title, field, form in (
        (f"Balance (ceiling: {figure(first.balance_ceiling)})", "balance", ".3f"),
        ("Largest gap from proportional, in rows", "proportionality_gap", ",.2f"),
        ("Normalized cut (lower is better)", "ncut", ".3f"),
        ("Silhouette (higher is better)", "silhouette", ".3f"),
    ):
        scores.add_row(title, *(figure(getattr(side, field), form) for side in audits.values()))
    yield scores
    if first.n_unknown:
        yield plain(f"Rows of unknown group, which Balance leaves out: {first.n_unknown:,}.")


def _shares(audits: Mapping[str, ClusterAudit]) -> Table:
    """Tabulate the largest groups' shares of everyone, and of each cluster."""
    first = next(iter(audits.values()))
    sizes = first.group_sizes
    shown = sorted(range(len(sizes)), key=lambda group: -sizes[group])[:MAX_GROUPS]
    table = columns("Cluster", "Rows", *(short(first.groups[group]) for group in shown))

    def add(name: str, counts: Sequence[int], style: str = "") -> None:
        shares = (f"{counts[group] / sum(counts):.1%}" for group in shown)
        table.add_row(plain(name), f"{sum(counts):,}", *shares, style=style)

    add("Everyone", sizes, "bold")
    for title, audit in audits.items():
        table.add_row()
        for name, counts in zip(audit.clusters[:MAX_LINES], audit.counts, strict=False):
            add(f"{title} {name}", counts)
    return table


def _health(health: GraphHealth) -> Iterator[str]:
    if len(health.component_sizes) > 1:
        sizes = [f"{size:,}" for size in health.component_sizes]
        yield f"The graph has {len(sizes):,} unconnected parts. Rows: {listed(sizes, '; ')}."
    for clump in health.clumps[:MAX_LINES]:
        names = listed([short(column) for column in clump.columns])
        cause = f", set apart by {names}" if names else ""
        yield f"A clump of {clump.size:,} rows lies far from the rest{cause}."
    if len(health.clumps) > MAX_LINES:
        yield f"The JSON report has all {len(health.clumps):,} clumps."


def graph_findings(audit: GraphAudit) -> Iterator[RenderableType]:
    """Draw the size and the fairness of a graph."""
    sizes = zip(audit.groups, audit.group_sizes, strict=True)
    yield plain("Groups: " + listed([f"{short(name)} ({size:,})" for name, size in sizes]))
    mean = "" if audit.radius is None else " on average"
    each = round(audit.n_edges / audit.n_nodes)
    yield plain(f"Edges: {audit.n_edges:,}, or {each:,} from each row{mean}")
    # Rounded down, so that 100% means all.
    share = audit.fair_share and int(audit.fair_share * 1000 + 1e-9) / 1000
    yield plain(f"Fair neighborhoods at alpha {audit.alpha:g}: {figure(share, '.1%')}")
    yield from map(plain, _reach(audit))


def _reach(audit: FitAudit | GraphAudit) -> Iterator[str]:
    if audit.radius is not None:
        yield f"Radius: {audit.radius:.3g}."
        yield f"Rows completed from beyond reach: {audit.n_completed:,}."


def _suggestion(found: Suggestion) -> Iterator[RenderableType]:
    verdict = (
        "The gap after that many eigenvalues stands out."
        if found.is_clear
        else "No gap stands out, so other numbers may serve as well."
    )
    yield plain(f"Suggested number of clusters: {found.n_clusters}. {verdict}", "bold")
    table = columns("Clusters", "Eigenvalue", "Gap to the next")
    for number, value, gap in zip(
        found.candidates, found.eigenvalues[1:], found.gaps, strict=False
    ):
        style = "bold" if number == found.n_clusters else ""
        table.add_row(str(number), f"{value:.4f}", f"{gap:.3f}", style=style)
    yield table
    yield Text()


def assign_findings(audit: AssignAudit) -> Iterator[RenderableType]:
    """Draw how new rows were assigned, and the Balance of each way."""
    yield plain(f"Rows were assigned {WAYS[audit.way][1]}.", "bold")
    if audit.new_groups:
        names = listed([f"{short(name)} ({size:,})" for name, size in audit.new_groups.items()])
        fate = ", whose rows go by their features alone" * (audit.way == "with_groups")
        yield plain(f"Groups that are new to the model{fate}: {names}.")
    sizes = [f"{size:,} in cluster {at}" for at, size in enumerate(audit.sizes) if size]
    yield plain(f"Rows: {listed(sizes, '; ')}.")
    if audit.balance:
        ceiling = f"Balance (ceiling: {figure(audit.balance_ceiling)})"
        table = columns("Assigning", ceiling, "Largest gap, in rows")
        for way in filter(audit.balance.__contains__, WAYS):
            measures = figure(audit.balance[way]), figure(audit.proportionality_gap[way], ",.2f")
            table.add_row(WAYS[way][0] + " (used)" * (way == audit.way), *measures)
        yield Text()
        yield table
