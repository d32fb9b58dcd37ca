"""The kinds of chart, beside `Chart`, that a report's page sets wholly or partly in HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from fairweave.report._chart import Axis, Chart, SquareMap
from fairweave.report._chart_data import Segment


class BarSeries(NamedTuple):
    """One bar for each row of a chart. None leaves a bar out."""

    label: str
    lengths: Sequence[float | None]
    color: str


class Bars(NamedTuple):
    """Rows of horizontal bars, with a dotted line at the `reference`."""

    row_label: str
    rows: Sequence[str]
    x: Axis
    series: Sequence[BarSeries]
    is_stacked: bool = False
    reference: float | None = None
    reference_label: str = ""


def stacked_bars(
    row_label: str, rows: Sequence[str], x_label: str, bars: Sequence[Sequence[Segment]]
) -> Bars:
    """Return a chart of shares. Each of the `bars` has the same groups, in the same order."""
    series = [
        BarSeries(part.group or "other groups", [bar[at].share for bar in bars], part.color)
        for at, part in enumerate(bars[0])
    ]
    return Bars(row_label, rows, Axis(x_label, 0, 1, "percent"), series, is_stacked=True)


class Cell(NamedTuple):
    """A cell of a `HeatMap`."""

    text: str
    color: str


class HeatMap(NamedTuple):
    """A shaded table. ``cells[row][column]`` starts at the top left."""

    rows: Sequence[str]
    columns: Sequence[str]
    column_label: str
    cells: Sequence[Sequence[Cell]]


class Map(NamedTuple):
    """A map, and what its colors mean."""

    squares: SquareMap
    key: str


Shape = Chart | Map | Bars | HeatMap
Charts = dict[str, Shape]
