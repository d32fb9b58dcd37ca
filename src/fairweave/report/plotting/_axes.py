"""Each kind of chart, drawn with matplotlib."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from fairweave.report import _colors
from fairweave.report._chart import Axis, Chart, Series
from fairweave.report._formatting import printable, shortened
from fairweave.report.plotting._shapes import Bars, HeatMap, Map, Shape

# A name such as "$10 to $20" is neither a formula nor TeX.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
BAR_ROW_HEIGHT = 0.8
MAX_UPRIGHT_NAME = 8
LINE_STYLES: dict[str, dict[str, Any]] = {
    "line": {"marker": "o", "markersize": 4},
    "dashed": {"marker": "s", "markersize": 4, "linestyle": "--"},
    "square": {"marker": "s", "markersize": 7, "linestyle": "none"},
    "ring": {"marker": "o", "markersize": 13, "linestyle": "none", "fillstyle": "none"},
}


@singledispatch
def draw(chart: Shape, ax: Axes) -> None:
    """Draw a chart, and change nothing outside the axes."""
    raise NotImplementedError


@draw.register
def _draw_lines(chart: Chart, ax: Axes) -> None:
    artists = [_draw_series(series, ax) for series in chart.series]
    if chart.reference is not None:
        label = chart.reference_label
        artists.append(ax.axhline(chart.reference, color=_colors.INK, linestyle=":", label=label))
    x_limits = ax.xaxis.get_major_locator().nonsingular(chart.x.low, chart.x.high)  # If equal.
    ax.set(xlim=x_limits, ylim=(chart.y.low, chart.y.high))
    _label_axis(ax.xaxis, chart.x)
    _label_axis(ax.yaxis, chart.y)
    _add_legend(ax, artists)


def _draw_series(series: Series, ax: Axes) -> Any:
    x = np.array(series.x, float)
    y = np.array(series.y, float)
    if series.style in LINE_STYLES:
        style = LINE_STYLES[series.style]
        return ax.plot(x, y, color=series.color, label=series.label, clip_on=False, **style)[0]
    ax.stairs(y, x, color=series.color, alpha=0.15, fill=True)
    linestyle = "--" if series.style == "dashed steps" else "-"
    return ax.stairs(y, x, color=series.color, label=series.label, linestyle=linestyle)


@draw.register
def _draw_bars(chart: Bars, ax: Axes) -> None:
    rows = np.arange(len(chart.rows))
    height = BAR_ROW_HEIGHT if chart.is_stacked else BAR_ROW_HEIGHT / len(chart.series)
    centres = rows + (height - BAR_ROW_HEIGHT) / 2
    starts = np.zeros(len(rows))
    artists: list[Any] = []
    for series in chart.series:
        lengths = np.array(series.lengths, float)
        bars = ax.barh(centres, lengths, height, starts, color=series.color, label=series.label)
        artists.append(bars)
        if chart.is_stacked:
            starts = starts + lengths
        else:
            centres = centres + height
    if chart.reference is not None:
        label = chart.reference_label
        artists.append(ax.axvline(chart.reference, color=_colors.INK, linestyle=":", label=label))
    ax.set_yticks(rows, _names(chart.rows), **AS_TYPED)
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(len(rows) - 0.5, -0.5), ylabel=chart.row_label)
    _label_axis(ax.xaxis, chart.x)
    _add_legend(ax, artists, loc="upper left", bbox_to_anchor=(1, 1))


@draw.register
def _draw_heat_map(chart: HeatMap, ax: Axes) -> None:
    ax.imshow([[to_rgba(cell.color) for cell in row] for row in chart.cells], aspect="auto")
    for y, row in enumerate(chart.cells):
        for x, cell in enumerate(row):
            _write_centred(ax, x, y, cell.text)
    is_slanted = max(map(len, chart.columns)) > MAX_UPRIGHT_NAME
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_slanted else {}
    ax.set_xticks(range(len(chart.columns)), _names(chart.columns), **slant, **AS_TYPED)
    ax.set_yticks(range(len(chart.rows)), _names(chart.rows), **AS_TYPED)
    ax.set_xlabel(chart.column_label)


@draw.register
def _draw_map(chart: Map, ax: Axes) -> None:
    side, squares = chart.squares
    image = np.zeros((side, side, 4))
    for square in squares:
        image[square.y, square.x] = to_rgba(square.color)
        _write_centred(ax, square.x, square.y, square.text)
    ax.imshow(image, origin="lower")
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(printable(chart.key), **AS_TYPED)


def _write_centred(ax: Axes, x: int, y: int, text: str) -> None:
    ax.text(x, y, text, ha="center", va="center", color=_colors.INK, size="small", **AS_TYPED)


def _label_axis(target: Any, axis: Axis) -> None:
    target.set_label_text(printable(axis.label), **AS_TYPED)
    if axis.kind == "percent":
        target.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    elif axis.kind == "integer":
        target.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )


def _add_legend(ax: Axes, artists: Sequence[Any], **place: Any) -> None:
    """Name the artists, if there are several."""
    if len(artists) < 2:
        return
    # The names are filled in afterwards, as a legend drops any that starts with an underscore.
    legend = ax.legend(artists, [""] * len(artists), frameon=False, **place)
    names = _names([artist.get_label() for artist in artists])
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **AS_TYPED)


def _names(names: Sequence[str]) -> list[str]:
    return [printable(shortened(name)) for name in names]
