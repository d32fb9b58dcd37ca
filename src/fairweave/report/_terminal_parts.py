"""The parts of terminal reports. Users' text goes in only as `Text`, which is never markup."""

from rich import box
from rich.table import Column, Table
from rich.text import Text

from fairweave.report._formatting import printable


def plain(text: str, style: str = "") -> Text:
    """Return text that a terminal only shows."""
    return Text(printable(text), style)


def figure_table(first_heading: str, *headings: str) -> Table:
    """Start a table with a column of row titles, and a column of figures for each heading."""
    columns = [Column(plain(heading), justify="right", overflow="fold") for heading in headings]
    return Table(first_heading, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
