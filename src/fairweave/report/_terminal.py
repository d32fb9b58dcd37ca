"""A report for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from fairweave.report._contents import (
    ClusterReport,
    GraphReport,
    LinksReport,
    PairsSummary,
    RepairReport,
    Report,
    TableSummary,
)
from fairweave.report._terminal_links import links_findings, repair_findings, scores_findings
from fairweave.report._text import columns, figure, listed, plain, short

if TYPE_CHECKING:
    from fairweave.audit import ClusterAudit, FitAudit, GraphAudit, GraphHealth

MAX_COLUMNS = 200
MAX_GROUPS = 4
MAX_LINES = 12


def to_terminal(report: Report) -> Group:
    """Return a short form of the report, for a rich console to print."""
    if isinstance(report, ClusterReport):
        findings = _clusters(report.findings)
    elif isinstance(report, GraphReport):
        findings = _graph(report.findings)
    elif isinstance(report, LinksReport):
        findings = links_findings(report)
    elif isinstance(report, RepairReport):
        findings = repair_findings(report)
    else:
        findings = scores_findings({"Value": report.findings})
    pairs = () if isinstance(report, ClusterReport | GraphReport) else _pairs(report.pairs)
    return Group(*pairs, *_table(report.table), Text(), *findings)


def _pairs(pairs: PairsSummary) -> Iterator[RenderableType]:
    yield plain(f"{pairs.name}: {pairs.n_pairs:,} pairs among {pairs.n_nodes:,} nodes", "bold")
    yield plain(" ".join(pairs.notes))


def _table(table: TableSummary) -> Iterator[RenderableType]:
    heading = f"{table.name}: {table.n_rows:,} rows, grouped by {' & '.join(table.sensitive)}"
    yield plain(heading, "bold")
    yield from map(plain, table.notes)
    by_action: dict[str, list[str]] = {}
    for decision in table.columns:
        reason = "" if decision["reason"] == "numbers" else f" ({decision['reason']})"
        by_action.setdefault(decision["action"], []).append(short(decision["column"]) + reason)
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for action, names in by_action.items():
        shown = listed(names, most=3) if len(names) > MAX_COLUMNS else listed(names)
        grid.add_row(plain(action.capitalize(), "dim"), plain(shown))
    yield grid


def _clusters(audit: FitAudit) -> Iterator[RenderableType]:
    fair, ordinary = audit.fair, audit.ordinary
    yield _shares(fair, ordinary)
    if len(fair.groups) > MAX_GROUPS or len(fair.clusters) > MAX_LINES:
        yield plain(
            f"The JSON report has all {len(fair.clusters):,} clusters "
            f"and {len(fair.groups):,} groups."
        )
    yield Text()
    scores = columns("Measure", "Fair", "Ordinary")
    for title, field, form in (
        (f"Balance (ceiling: {figure(fair.balance_ceiling)})", "balance", ".3f"),
        ("Largest gap from proportional, in rows", "proportionality_gap", ",.2f"),
        ("Normalized cut (lower is better)", "ncut", ".3f"),
        ("Silhouette (higher is better)", "silhouette", ".3f"),
    ):
        scores.add_row(title, *(figure(getattr(side, field), form) for side in (fair, ordinary)))
    yield scores
    if fair.n_unknown:
        yield plain(f"Rows of unknown group, which Balance leaves out: {fair.n_unknown:,}.")
    yield from map(plain, _health(audit.health))


def _shares(fair: ClusterAudit, ordinary: ClusterAudit) -> Table:
    """Tabulate the largest groups' shares of everyone, and of each cluster."""
    sizes = fair.group_sizes
    shown = sorted(range(len(sizes)), key=lambda group: -sizes[group])[:MAX_GROUPS]
    table = columns("Cluster", "Rows", *(short(fair.groups[group]) for group in shown))

    def add(name: str, counts: Sequence[int], style: str = "") -> None:
        shares = (f"{counts[group] / sum(counts):.1%}" for group in shown)
        table.add_row(plain(name), f"{sum(counts):,}", *shares, style=style)

    add("Everyone", sizes, "bold")
    for title, audit in (("Fair", fair), ("Ordinary", ordinary)):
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
        yield f"A clump of {clump.size:,} rows lies far from the rest, set apart by {names}."
    if len(health.clumps) > MAX_LINES:
        yield f"The JSON report has all {len(health.clumps):,} clumps."


def _graph(audit: GraphAudit) -> Iterator[RenderableType]:
    sizes = zip(audit.groups, audit.group_sizes, strict=True)
    yield plain("Groups: " + listed([f"{short(name)} ({size:,})" for name, size in sizes]))
    yield plain(f"Edges: {audit.n_edges:,}, or {audit.n_edges // audit.n_nodes:,} from each row")
    # Rounded down, so that 100% means all.
    share = audit.fair_share and int(audit.fair_share * 1000 + 1e-9) / 1000
    yield plain(f"Fair neighborhoods at alpha {audit.alpha:g}: {figure(share, '.1%')}")
