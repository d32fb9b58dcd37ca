"""A report for the terminal. Users' text goes in only as `Text`, which is never markup."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from fairweave.report._contents import ClusterReport, Report, TableSummary

if TYPE_CHECKING:
    from fairweave.audit import ClusterAudit, FitAudit, GraphAudit, GraphHealth

MAX_GROUPS = 4
MAX_LINES = 12
MAX_LISTED = 40
MAX_NAME = 40
# Control codes, line separators, marks that reorder text, and bytes of undecodable file names.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def to_terminal(report: Report) -> Group:
    """Return a short form of the report, for a rich console to print."""
    if isinstance(report, ClusterReport):
        findings = _clusters(report.findings)
    else:
        findings = _graph(report.findings)
    return Group(*_table(report.table), Text(), *findings)


def _table(table: TableSummary) -> Iterator[RenderableType]:
    heading = f"{table.name}: {table.n_rows:,} rows, grouped by {' & '.join(table.sensitive)}"
    yield _text(heading, "bold")
    yield from map(_text, table.notes)
    by_action: dict[str, list[str]] = {}
    for decision in table.columns:
        reason = "" if decision["reason"] == "numbers" else f" ({decision['reason']})"
        by_action.setdefault(decision["action"], []).append(_short(decision["column"]) + reason)
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for action, columns in by_action.items():
        grid.add_row(_text(action.capitalize(), "dim"), _text(_listed(columns)))
    yield grid


def _clusters(audit: FitAudit) -> Iterator[RenderableType]:
    fair, ordinary = audit.fair, audit.ordinary
    yield _shares(fair, ordinary)
    if len(fair.groups) > MAX_GROUPS or len(fair.clusters) > MAX_LINES:
        yield _text(
            f"The JSON report has all {len(fair.clusters):,} clusters "
            f"and {len(fair.groups):,} groups."
        )
    yield Text()
    scores = _columns("Measure", "Fair", "Ordinary")
    for title, field, form in (
        (f"Balance (ceiling: {_figure(fair.balance_ceiling)})", "balance", ".3f"),
        ("Largest gap from proportional, in rows", "proportionality_gap", ",.2f"),
        ("Normalized cut (lower is better)", "ncut", ".3f"),
        ("Silhouette (higher is better)", "silhouette", ".3f"),
    ):
        scores.add_row(title, *(_figure(getattr(side, field), form) for side in (fair, ordinary)))
    yield scores
    if fair.n_unknown:
        yield _text(f"Rows of unknown group, which Balance leaves out: {fair.n_unknown:,}.")
    yield from map(_text, _health(audit.health))


def _shares(fair: ClusterAudit, ordinary: ClusterAudit) -> Table:
    """Tabulate the largest groups' shares of everyone, and of each cluster."""
    sizes = fair.group_sizes
    shown = sorted(range(len(sizes)), key=lambda group: -sizes[group])[:MAX_GROUPS]
    table = _columns("Cluster", "Rows", *(_short(fair.groups[group]) for group in shown))

    def add(name: str, counts: Sequence[int], style: str = "") -> None:
        shares = (f"{counts[group] / sum(counts):.1%}" for group in shown)
        table.add_row(_text(name), f"{sum(counts):,}", *shares, style=style)

    add("Everyone", sizes, "bold")
    for title, audit in (("Fair", fair), ("Ordinary", ordinary)):
        table.add_row()
        for name, counts in zip(audit.clusters[:MAX_LINES], audit.counts, strict=False):
            add(f"{title} {name}", counts)
    return table


def _health(health: GraphHealth) -> Iterator[str]:
    if len(health.component_sizes) > 1:
        sizes = [f"{size:,}" for size in health.component_sizes]
        yield f"The graph has {len(sizes):,} unconnected parts. Rows: {_listed(sizes, '; ')}."
    for clump in health.clumps[:MAX_LINES]:
        columns = _listed([_short(column) for column in clump.columns])
        yield f"A clump of {clump.size:,} rows lies far from the rest, set apart by {columns}."
    if len(health.clumps) > MAX_LINES:
        yield f"The JSON report has all {len(health.clumps):,} clumps."


def _graph(audit: GraphAudit) -> Iterator[RenderableType]:
    sizes = zip(audit.groups, audit.group_sizes, strict=True)
    yield _text("Groups: " + _listed([f"{_short(name)} ({size:,})" for name, size in sizes]))
    yield _text(f"Edges: {audit.n_edges:,}, or {audit.n_edges // audit.n_nodes:,} from each row")
    # Rounded down, so that 100% means all.
    share = audit.fair_share and int(audit.fair_share * 1000 + 1e-9) / 1000
    yield _text(f"Fair neighborhoods at alpha {audit.alpha:g}: {_figure(share, '.1%')}")


def _columns(first: str, *others: str) -> Table:
    columns = (Column(_text(name), justify="right", overflow="fold") for name in others)
    return Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _figure(value: float | None, form: str = ".3f") -> str:
    return "undefined" if value is None else format(value, form)


def _short(name: str) -> str:
    return name if len(name) <= MAX_NAME else name[: MAX_NAME - 3] + "..."


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
    return separator.join(items[:MAX_LISTED]) + more
