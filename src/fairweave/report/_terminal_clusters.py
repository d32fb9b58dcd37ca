"""The findings on clusters and neighborhood graphs, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Column, Table
from rich.text import Text

from fairweave.report import _chart_data
from fairweave.report import _cluster_wording as wording
from fairweave.report._constraint_wording import basis, statements
from fairweave.report._coverage import cluster_coverage, covered
from fairweave.report._formatting import figure, join_first, shortened
from fairweave.report._terminal_parts import figure_table, plain

if TYPE_CHECKING:
    from fairweave.audit import ClusterAudit, Departure, FitAudit, GraphAudit, GraphHealth
    from fairweave.cluster import SilhouetteSuggestion, Suggestion

MAX_GROUPS = 4
MAX_LINES = 12
MAX_PROFILED = 8
MAX_PROFILE_ROWS = 6
MAX_TITLE_WIDTH = 24  # A longer title of a row may wrap, to leave room for figures.
COLUMN_GAP = 3


def cluster_findings(audit: FitAudit) -> Iterator[RenderableType]:
    """Draw what the clusters are, then how fair they are, and what that cost."""
    noun = wording.noun(audit)
    yield from _overview(audit.fair, audit)
    yield from _profile_table(audit.fair, noun)
    yield from _fairness(audit.fair, noun)
    if wording.no_comparison(audit.fair) is None:
        other = wording.widest(audit.ordinary, of_single=True)
        yield plain(f"Without fairness (“Ordinary” below), {_example(other, f'one {noun.one}')}.")
    for describe in (wording.price, wording.isolated, wording.stability, wording.failed_refits):
        if line := describe(audit):
            yield plain(line)
    yield from _constraints(audit.fair, noun)
    if audit.price is not None and audit.price.curve:
        title = wording.MEASURES[audit.price.measure].title
        curve = figure_table("Tolerance", "Groups within", title, "Cost")
        for row in wording.curve(audit.price):
            curve.add_row(*row)
        yield Text()
        yield curve
        if audit.price.n_sampled:
            yield plain(f"These runs are on a sample of {audit.price.n_sampled:,} rows.")
    yield Text()
    yield from _comparison({"Fair": audit.fair, "Ordinary": audit.ordinary}, noun)
    if (balance := audit.predict_balance) and wording.shows_prediction(audit):
        yield plain(
            f"Placed one at a time, as new rows are, these rows get a Balance of "
            f"{figure(balance['with_groups'])} with their group, "
            f"and {figure(balance['without_groups'])} without it."
        )
    if audit.health is not None:
        yield from map(plain, (*_radius_lines(audit), *_health_lines(audit.health)))
    if audit.suggestion is not None:
        yield Text()
        yield from _suggestion(audit.suggestion)


def labels_findings(audit: ClusterAudit) -> Iterator[RenderableType]:
    """Draw another tool's clusters."""
    noun = wording.noun(None)
    if audit.described:
        yield from _profile_table(audit, noun)
    yield from _fairness(audit, noun)
    yield Text()
    yield from _comparison({"Given": audit}, noun)


def _overview(audit: ClusterAudit, fit: FitAudit) -> Iterator[RenderableType]:
    """Tabulate each cluster's name, size, ties inside and stability."""
    one, many, members = wording.noun(fit)
    sizes = audit.sizes
    figures = {
        members.capitalize(): [f"{size:,}" for size in sizes],
        "Share": [f"{size / sum(sizes):.1%}" for size in sizes],
    }
    if fit.inside_shares is not None:
        figures["Ties inside"] = [figure(inside, ".1%") for inside in fit.inside_shares]
    if fit.stability is not None:
        figures["On reruns"] = list(map(wording.firmness, fit.stability.overlaps))
    table = figure_table(one.capitalize(), *figures)
    table.columns[0].overflow = "fold"
    shown = audit.clusters[:MAX_LINES]
    number_width = max(map(len, shown))
    for at, cluster in enumerate(shown):
        name = audit.profiles and audit.profiles[at].name
        title = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        title.add_row(plain(cluster.ljust(number_width)), plain(name or ""))
        table.add_row(title, *(column[at] for column in figures.values()))
    yield table
    if len(shown) < len(sizes):
        yield plain(f"Shown: {len(shown)} of {len(sizes):,} {many}.", "dim")
    yield Text()


def _profile_table(audit: ClusterAudit, noun: wording.Noun) -> Iterator[RenderableType]:
    """Tabulate the described columns, and the features in which the clusters differ most."""
    described = wording.shown_rows(audit.described, MAX_GROUPS)
    features = wording.shown_rows(audit.columns, 1)
    telling = sorted(features, key=lambda row: -wording.largest_difference(row))[:MAX_PROFILE_ROWS]
    if not (described or telling):
        return
    clusters = audit.clusters[:MAX_PROFILED]
    rows = [[f"By {noun.one}", "All", *clusters]]
    for row in (*described, *telling):
        title = " = ".join(shortened(part) for part in (row.column, row.category) if part)
        cells = [wording.value(row, row.values[at], row.bounds[at]) for at in range(len(clusters))]
        rows.append([title, wording.value(row, row.overall), *cells])
    is_partial = len(telling) < len(features) or len(clusters) < len(audit.clusters)
    yield _Profile(rows, len(described), is_partial)
    yield Text()


@dataclass(frozen=True)
class _Profile:
    """A table, headings first, that drops its last clusters where the terminal is too narrow."""

    rows: Sequence[Sequence[str]]
    n_described: int
    is_partial: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        title_width, *widths = (max(map(cell_len, cells)) for cells in zip(*self.rows, strict=True))
        room = options.max_width - min(title_width, MAX_TITLE_WIDTH)
        ends = accumulate(width + COLUMN_GAP for width in widths)
        n_figures = max(sum(end <= room for end in ends), 2)  # "All", and one cluster.
        headings, *rows = (row[: 1 + n_figures] for row in self.rows)
        table = figure_table(*headings)
        table.columns[0].overflow = "fold"
        for column in table.columns[1:]:
            column.no_wrap = True
        for at, (title, *cells) in enumerate(rows):
            table.add_row(plain(title), *cells, style="bold" if at < self.n_described else "")
        yield table
        if self.is_partial or n_figures < len(widths):
            yield plain("The HTML and JSON reports have the full profile.", "dim")


def _fairness(audit: ClusterAudit, noun: wording.Noun) -> Iterator[RenderableType]:
    widest = wording.widest(audit)
    if reason := wording.no_comparison(audit):
        yield plain(reason, "bold")
        return
    if wording.mirrors(audit):
        within = f"within {wording.points(widest.size)} points of its share"
        yield plain(f"In each {noun.one}, every group is {within}.", "bold")
    else:
        example = _example(widest, f"{noun.one} {shortened(widest.cluster)}")
        yield plain(f"The mix of groups differs. At the widest, {example}.", "bold")
    if scope := wording.scope(audit):
        yield plain(scope)
    if sentences := basis(audit):
        yield plain(" ".join(sentences))


def _constraints(audit: ClusterAudit, noun: wording.Noun) -> Iterator[RenderableType]:
    if found := statements(audit, noun):
        yield Text()
    for _, is_kept, text in found:
        yield plain(f"Kept: {text}") if is_kept else plain(f"Not kept: {text}", "bold")


def _example(found: Departure, where: str) -> str:
    group = shortened(found.group)
    return f"“{group}” makes up {found.share:.1%} of {where}, against {found.overall:.1%} overall"


def _comparison(audits: Mapping[str, ClusterAudit], noun: wording.Noun) -> Iterator[RenderableType]:
    """Draw the audits of several clusterings of the same rows, each under its title."""
    first = next(iter(audits.values()))
    yield _attributes_table(audits) if first.attributes else _shares_table(audits)
    if first.attributes or len(first.groups) > MAX_GROUPS or len(first.clusters) > MAX_LINES:
        yield plain(
            f"The JSON report has all {len(first.clusters):,} clusters "
            f"and {len(first.groups):,} {'combinations' if first.attributes else 'groups'}."
        )
    yield Text()
    scores = figure_table("Measure", *audits)
    for title, field, spec in (
        (f"Balance (ceiling: {figure(first.balance_ceiling)})", "balance", ".3f"),
        ("Largest gap from proportional, in rows", "proportionality_gap", ",.2f"),
        ("Normalized cut (lower is better)", "ncut", ".3f"),
        ("Silhouette (higher is better)", "silhouette", ".3f"),
    ):
        values = [getattr(audit, field) for audit in audits.values()]
        is_of_groups = field in ("balance", "proportionality_gap")
        is_measured = any(each is not None for each in values)
        if (is_of_groups and not first.attributes) or (is_measured and not is_of_groups):
            scores.add_row(title, *(figure(value, spec) for value in values))
    if scores.rows:
        yield scores
    if reason := wording.undefined_balance(first, noun):
        yield plain(reason)
    yield from map(plain, cluster_coverage(first))


def _attributes_table(audits: Mapping[str, ClusterAudit]) -> Table:
    """Tabulate how far each attribute, and any judged intersections, lie from proportional."""
    table = figure_table("Attribute", "Groups", "Within, points", "Gap, rows", "Balance", "Ceiling")
    table.columns[0].overflow = "fold"
    for title, audit in audits.items():
        if len(audits) > 1:
            table.add_row(title, style="bold")
        for name, spread in wording.attribute_rows(audit):
            table.add_row(
                plain(shortened(name)),
                f"{len(spread.groups):,}",
                wording.points(spread.widest_departure.size),
                figure(spread.proportionality_gap, ",.2f"),
                figure(spread.balance),
                figure(spread.balance_ceiling),
            )
    return table


def _shares_table(audits: Mapping[str, ClusterAudit]) -> Table:
    """Tabulate the largest groups' shares of everyone, and of each cluster."""
    first = next(iter(audits.values()))
    sizes = first.group_sizes
    shown = sorted(range(len(sizes)), key=lambda group: -sizes[group])[:MAX_GROUPS]
    table = figure_table("Cluster", "Rows", *(shortened(first.groups[group]) for group in shown))

    def add(name: str, counts: Sequence[float], n_rows: float, style: str = "") -> None:
        shares = (figure(_chart_data.share(counts, group), ".1%") for group in shown)
        table.add_row(plain(name), f"{n_rows:,.0f}", *shares, style=style)

    add(
        "In any cluster" if any(first.noise_counts) else "Everyone", sizes, sum(first.sizes), "bold"
    )
    for title, audit in audits.items():
        table.add_row()
        for at, name in enumerate(audit.clusters[:MAX_LINES]):
            add(f"{title} {name}", audit.counts[at], audit.sizes[at])
        if any(audit.noise_counts):
            add("In no cluster", audit.noise_counts, sum(audit.noise_counts), "bold")
    return table


def _health_lines(health: GraphHealth) -> Iterator[str]:
    if len(health.component_sizes) > 1:
        sizes = [f"{size:,}" for size in health.component_sizes]
        yield f"The graph has {len(sizes):,} unconnected parts. Rows: {join_first(sizes, '; ')}."
    for clump in health.clumps[:MAX_LINES]:
        names = join_first([shortened(column) for column in clump.columns])
        cause = f", set apart by {names}" if names else ""
        yield f"A clump of {clump.size:,} rows lies far from the rest{cause}."
    if len(health.clumps) > MAX_LINES:
        yield f"The JSON report has all {len(health.clumps):,} clumps."


def graph_findings(audit: GraphAudit) -> Iterator[RenderableType]:
    """Draw the size and the fairness of a graph."""
    sizes = zip(audit.groups, audit.group_sizes, strict=True)
    yield plain("Groups: " + join_first([f"{shortened(name)} ({size:,})" for name, size in sizes]))
    on_average = "" if audit.radius is None else " on average"
    degree = round(audit.n_edges / audit.n_nodes)
    yield plain(f"Edges: {audit.n_edges:,}, or {degree:,} from each row{on_average}")
    # Rounded down, so that 100% means all.
    share = None if audit.fair_share is None else int(audit.fair_share * 1000 + 1e-9) / 1000
    yield plain(f"Fair neighborhoods at alpha {audit.alpha:g}: {figure(share, '.1%')}")
    if audit.coverage.is_partial:
        known = covered(audit.coverage, "rows")
        yield plain(f"The group is known for {known}. The rest count as a group of their own.")
    yield from map(plain, _radius_lines(audit))


def _radius_lines(audit: FitAudit | GraphAudit) -> Iterator[str]:
    if audit.radius is not None:
        yield f"Radius: {audit.radius:.3g}."
        yield f"Rows that needed neighbors from beyond their reach: {audit.n_completed:,}."


def _suggestion(suggestion: Any) -> Iterator[RenderableType]:
    by_silhouette = hasattr(suggestion, "silhouettes")
    yield from _silhouettes(suggestion) if by_silhouette else _eigengaps(suggestion)


def _silhouettes(suggestion: SilhouetteSuggestion) -> Iterator[RenderableType]:
    verdict = (
        "Its silhouette stands out."
        if suggestion.is_clear
        else "Further clusters add less and less. The silhouettes show no natural number, "
        "so others may serve as well."
    )
    yield plain(f"Suggested number of clusters: {suggestion.n_clusters}. {verdict}", "bold")
    pairs = zip(suggestion.candidates, suggestion.silhouettes, strict=True)
    by_number = ", ".join(f"{value:.2f} for {number}" for number, value in pairs)
    yield plain(f"Silhouettes: {by_number}.")


def _eigengaps(suggestion: Suggestion) -> Iterator[RenderableType]:
    verdict = (
        "The gap after that many eigenvalues stands out."
        if suggestion.is_clear
        else "No gap stands out, so other numbers may serve as well."
    )
    yield plain(f"Suggested number of clusters: {suggestion.n_clusters}. {verdict}", "bold")
    table = figure_table("Clusters", "Eigenvalue", "Gap to the next")
    for number, value, gap in zip(
        suggestion.candidates, suggestion.eigenvalues[1:], suggestion.gaps, strict=False
    ):
        style = "bold" if number == suggestion.n_clusters else ""
        table.add_row(str(number), f"{value:.4f}", f"{gap:.3f}", style=style)
    yield table
