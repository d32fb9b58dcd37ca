"""A report for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from fairweave._inputs.wording import counted
from fairweave.report._column_wording import column_lines
from fairweave.report._contents import (
    AssignReport,
    ClusterAuditReport,
    ClusterReport,
    GraphReport,
    LinksReport,
    ListsReport,
    PairsSummary,
    RepairReport,
    Report,
    TableSummary,
    has_probabilities,
)
from fairweave.report._formatting import join_first, shortened
from fairweave.report._terminal_assign import assign_findings
from fairweave.report._terminal_clusters import (
    cluster_findings,
    graph_findings,
    labels_findings,
)
from fairweave.report._terminal_links import links_findings
from fairweave.report._terminal_lists import lists_findings
from fairweave.report._terminal_parts import plain
from fairweave.report._terminal_scores import repair_findings, scores_findings

MAX_COLUMNS = 200


def to_terminal(report: Report) -> Group:
    """Return a short form of the report, for a rich console to print."""
    if isinstance(report, ClusterReport):
        findings = cluster_findings(report.findings)
    elif isinstance(report, ClusterAuditReport):
        findings = labels_findings(report.findings)
    elif isinstance(report, AssignReport):
        findings = assign_findings(report.findings)
    elif isinstance(report, GraphReport):
        findings = graph_findings(report.findings)
    elif isinstance(report, LinksReport):
        findings = links_findings(report)
    elif isinstance(report, ListsReport):
        findings = lists_findings(report.findings, report.test, report.misses, report.settings)
    elif isinstance(report, RepairReport):
        findings = repair_findings(report)
    else:
        findings = scores_findings({"Value": report.findings})
    pairs = getattr(report, "pairs", None)
    pairs_summary = _pairs_summary(pairs) if pairs else ()
    is_uncertain = has_probabilities(getattr(report, "findings", None))
    return Group(*pairs_summary, *_table_summary(report.table, is_uncertain), Text(), *findings)


def _pairs_summary(pairs: PairsSummary) -> Iterator[RenderableType]:
    ends = f"among {pairs.n_nodes:,} nodes"
    if pairs.n_items is not None:
        ends = f"of {counted(pairs.n_nodes, 'user')} and {counted(pairs.n_items, 'item')}"
    yield plain(f"{pairs.name}: {pairs.n_pairs:,} pairs {ends}", "bold")
    yield plain(" ".join(pairs.notes))


def _table_summary(table: TableSummary, is_uncertain: bool) -> Iterator[RenderableType]:
    """Draw the table's size and notes, then its columns by what was done to them."""
    grouping = f", grouped by {' & '.join(table.sensitive)}" if table.sensitive else ""
    if is_uncertain:
        grouping = f", grouped by the probabilities in {', '.join(table.sensitive)}"
    yield plain(f"{table.name}: {counted(table.n_rows, 'row')}{grouping}", "bold")
    yield from map(plain, table.notes)
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for action, shared_reason, columns in column_lines(table.columns):
        names = [shortened(name) + (f" ({reason})" if reason else "") for name, reason in columns]
        shown = join_first(names, most=3) if len(names) > MAX_COLUMNS else join_first(names)
        if shared_reason:
            shown += f" (each: {shared_reason})"
        grid.add_row(plain(action.capitalize(), "dim"), plain(shown))
    yield grid
