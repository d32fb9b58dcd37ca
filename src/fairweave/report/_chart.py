"""What a chart shows, whether it is then drawn on a page or on matplotlib's axes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Axis(NamedTuple):
    """An axis from `low` to `high`. A "percent" axis shows shares: 0.5 is 50%."""

    label: str
    low: float
    high: float
    kind: Literal["number", "percent", "integer"] = "number"


class Series(NamedTuple):
    """Points, and how they are drawn. A point with None in it is left out, and breaks the line.

    A "line" has round markers and a "dashed" one square markers, so neither needs its color to be
    told apart. "steps" outline a histogram, whose `x` are the edges: one more than `y`. A "square"
    and a "ring" mark points without joining them.
    """

    label: str
    x: Sequence[float | None]
    y: Sequence[float | None]
    color: str
    style: Literal["line", "dashed", "steps", "dashed steps", "square", "ring"] = "line"


class Chart(NamedTuple):
    """Series on two axes, the last on top, with a dotted level line at the `reference`."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    reference: float | None = None
    reference_label: str = ""


class Square(NamedTuple):
    """A square of a map, counted from the bottom left."""

    x: int
    y: int
    color: str
    text: str = ""


class SquareMap(NamedTuple):
    """Some squares of a grid of `side` by `side`."""

    side: int
    squares: Sequence[Square]
