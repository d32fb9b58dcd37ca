"""An experiment's plots, as SVG files."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairweave.experiments._plan import Curve
from fairweave.experiments._results import Row
from fairweave.report import printable

_STYLE = {"svg.hashsalt": "fairweave", "svg.fonttype": "none", "text.parse_math": False}
_MARKERS = "osD^vPX"
_N_COLORS = 10  # in matplotlib's default cycle

# In inches.
_PANEL_WIDTH = 5
_CURVE_HEIGHT = 3
_DOT_ROW_HEIGHT = 0.2
_LEGEND_HEIGHT = 0.8


def draw_plots(rows: Sequence[Row], curves: Sequence[Curve]) -> dict[str, bytes]:
    """Return SVG files by name: one for each curve, and for each figure with published values."""
    files = {}
    methods = list(dict.fromkeys(row.method for row in rows))
    for curve in curves:
        shown = [row for row in rows if None not in (_value(row, curve.x), _value(row, curve.y))]
        if shown:
            draw = partial(_draw_curve, curve, methods)
            files[f"{curve.name}.svg"] = _panel_per_dataset(shown, draw, _CURVE_HEIGHT)
    published_figures = {
        name
        for row in rows
        for name, summary in row.figures.items()
        if summary.published is not None
    }
    for name in published_figures:
        shown = [row for row in rows if name in row.figures]
        height = 1 + _DOT_ROW_HEIGHT * len(shown) / len({row.dataset for row in shown})
        stem = re.sub(r"\W+", "-", name.lower()).strip("-")
        draw = partial(_draw_beside_published, name)
        files[f"published-{stem}.svg"] = _panel_per_dataset(shown, draw, height)
    return files


def _value(row: Row, name: str) -> Any:
    """Return the mean of the figure `name`, or else the setting of that name, or None."""
    return row.figures[name].mean if name in row.figures else row.settings.get(name)


def _panel_per_dataset(
    rows: Sequence[Row], draw: Callable[[Axes, list[Row]], None], panel_height: float
) -> bytes:
    """Return an SVG file with one legend, in which `draw` fills a panel for each data set."""
    datasets = list(dict.fromkeys(row.dataset for row in rows))
    n_across = 2 if len(datasets) == 4 else min(len(datasets), 3)
    n_down = math.ceil(len(datasets) / n_across)
    size = (_PANEL_WIDTH * n_across, panel_height * n_down + _LEGEND_HEIGHT)
    file = BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts set the text.
        figure = Figure(figsize=size, layout="constrained")
        legend: dict[str, Any] = {}
        for number, dataset in enumerate(datasets, 1):
            axes = figure.add_subplot(n_down, n_across, number, title=printable(dataset))
            draw(axes, [row for row in rows if row.dataset == dataset])
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=2 * n_across)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def _draw_curve(curve: Curve, methods: list[str], axes: Axes, rows: list[Row]) -> None:
    """Draw a line for each method. Its position in `methods` gives its look in every panel."""
    for number, method in enumerate(methods):
        points = [row for row in rows if row.method == method]
        if not points:
            continue
        axes.errorbar(
            [_value(row, curve.x) for row in points],
            [_value(row, curve.y) for row in points],
            [_spread(row, curve.y) for row in points],
            label=f" {printable(method)}",  # A legend would drop a label that starts with "_".
            color=f"C{number % _N_COLORS}",
            marker=_MARKERS[number % len(_MARKERS)],
        )
    level = _value(rows[0], curve.reference) if curve.reference else None
    if level is not None:
        axes.axhline(level, color="black", ls=":", label=curve.reference)
    axes.set(xlabel=curve.x, ylabel=curve.y)


def _spread(row: Row, name: str) -> float:
    """Return the standard deviation of the figure `name`, or 0 if there is none."""
    summary = row.figures.get(name)
    return 0 if summary is None or summary.spread is None else summary.spread


def _draw_beside_published(name: str, axes: Axes, rows: list[Row]) -> None:
    """Draw each row's measured and published values of the figure `name` on a line of its own."""
    summaries = [row.figures[name] for row in rows]
    # As floats, None becomes NaN, which is not drawn.
    means = np.array([summary.mean for summary in summaries], float)
    spreads = np.array([summary.spread for summary in summaries], float)
    published = np.array([summary.published for summary in summaries], float)
    positions = range(len(rows))
    axes.errorbar(means, positions, xerr=spreads, fmt="o", label="measured")
    axes.plot(published, positions, "x", color="C1", label="published")
    axes.set_yticks(positions, _row_labels(rows), size=8)
    axes.set(xlabel=name, ylim=(len(rows), -1))


def _row_labels(rows: list[Row]) -> list[str]:
    """Return each row's method, with those of the first row's settings that vary."""
    varied = [
        name
        for name, first_value in rows[0].settings.items()
        if any(row.settings.get(name) != first_value for row in rows)
    ]
    labels = []
    for row in rows:
        settings = [f"{name} {row.settings[name]}" for name in varied if name in row.settings]
        labels.append(printable(", ".join([row.method, *settings])))
    return labels
