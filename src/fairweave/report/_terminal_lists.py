"""The findings on top-k lists, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from fairweave._inputs.wording import counted
from fairweave.report import _list_tables as tables
from fairweave.report import _list_wording as wording
from fairweave.report._formatting import shortened
from fairweave.report._terminal_parts import plain

if TYPE_CHECKING:
    from fairweave.audit import ListComparison, ListTest

MAX_GROUPS = 12


def lists_findings(
    lists: ListComparison,
    test: ListTest | None,
    misses: Sequence[str],
    settings: Mapping[str, Any],
) -> Iterator[RenderableType]:
    """Draw what changed, what it cost in hits and who paid, and then the tables behind that."""
    for headline in wording.headlines(lists):
        yield plain(headline, "bold")
    for sentences in (
        wording.aims(settings),
        wording.what_changed(lists),
        wording.cost(lists, test),
    ):
        if sentences:
            yield plain(" ".join(sentences))
    for warning in wording.recall_warnings(lists, test):
        yield plain(f"Warning: {warning}", "yellow")
    for miss in misses[:MAX_GROUPS]:
        yield plain(f"Not met: {miss}", "yellow")
    if len(misses) > MAX_GROUPS:
        yield plain(f"And {len(misses) - MAX_GROUPS:,} more that are not met.", "yellow")
    if misses and (remedy := wording.remedy(settings)):
        yield plain(remedy)
    yield from map(plain, wording.caveats(lists.after))
    for table in (
        tables.overview(lists),
        *tables.group_tables(lists),
        tables.accuracy_table(lists, test),
        *tables.recall_tables(lists, test),
    ):
        if table is not None:
            yield from _drawn(table)


def _drawn(table: tables.FigureTable) -> Iterator[RenderableType]:
    first, *others = (Text("\n").join(map(plain, each.split("\n"))) for each in table.headings)
    grid = Table(
        Column(first, overflow="fold"),
        *(Column(heading, justify="right", no_wrap=True, overflow="fold") for heading in others),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
    rows = table.first_rows(MAX_GROUPS)
    for row in rows:
        title = row.title if row.size is None else shortened(row.title)
        grid.add_row(plain(title), *map(plain, row.cells), style="yellow" if row.is_flagged else "")
    yield Text()
    yield plain(table.title, "bold")
    yield grid
    if n_left_out := table.n_rows - len(rows):
        yield plain(f"The JSON report has {counted(n_left_out, 'more group')}.", "dim")
