"""An experiment's plots, as SVG files."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairweave.experiments._plan import Curve
from fairweave.experiments._results import Row
from fairweave.report import printable

STYLE = {"svg.hashsalt": "fairweave", "svg.fonttype": "none", "text.parse_math": False}
MARKERS = "osD^vPX"


def plots(rows: Sequence[Row], curves: Sequence[Curve]) -> dict[str, bytes]:
    """Draw each curve, and each figure that has published values."""
    files, methods = {}, list(dict.fromkeys(row.method for row in rows))
    for curve in curves:
        if drawn := [row for row in rows if None not in (_at(row, curve.x), _at(row, curve.y))]:
            files[f"{curve.name}.svg"] = _panels(drawn, partial(_lines, curve, methods), 3)
    for name in {n for row in rows for n, s in row.figures.items() if s.published is not None}:
        having = [row for row in rows if name in row.figures]
        height = 1 + 0.2 * len(having) / len({row.dataset for row in having})
        stem = re.sub(r"\W+", "-", name.lower()).strip("-")
        files[f"published-{stem}.svg"] = _panels(having, partial(_dots, name), height)
    return files


def _at(row: Row, name: str) -> Any:
    return row.figures[name].mean if name in row.figures else row.settings.get(name)


def _panels(rows: Sequence[Row], draw: Callable[[Axes, list[Row]], None], height: float) -> bytes:
    datasets, file = list(dict.fromkeys(row.dataset for row in rows)), BytesIO()
    across = min(len(datasets), 2 if len(datasets) == 4 else 3)
    down = math.ceil(len(datasets) / across)
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts set the text.
        figure = Figure(figsize=(5 * across, height * down + 0.8), layout="constrained")
        legend: dict[str, Any] = {}
        for place, dataset in enumerate(datasets, 1):
            axes = figure.add_subplot(down, across, place, title=printable(dataset))
            draw(axes, [row for row in rows if row.dataset == dataset])
            handles, labels = axes.get_legend_handles_labels()
            legend |= zip(labels, handles, strict=True)
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=2 * across)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def _lines(curve: Curve, methods: list[str], axes: Axes, rows: list[Row]) -> None:
    for at, method in enumerate(methods):
        if own := [row for row in rows if row.method == method]:
            x, y = ([_at(row, name) for row in own] for name in (curve.x, curve.y))
            spread = [getattr(row.figures.get(curve.y), "spread", 0) or 0 for row in own]
            look: dict[str, Any] = {"color": f"C{at % 10}", "marker": MARKERS[at % len(MARKERS)]}
            axes.errorbar(x, y, spread, label=f" {printable(method)}", **look)
    if curve.reference and (level := _at(rows[0], curve.reference)) is not None:
        axes.axhline(level, color="black", ls=":", label=curve.reference)
    axes.set(xlabel=curve.x, ylabel=curve.y)


def _dots(name: str, axes: Axes, rows: list[Row]) -> None:
    mean, spread, _, published = (
        [math.nan if value is None else value for value in values]
        for values in zip(*(row.figures[name] for row in rows), strict=True)
    )
    axes.errorbar(mean, range(len(rows)), xerr=spread, fmt="o", label="measured")
    axes.plot(published, range(len(rows)), "x", color="C1", label="published")
    varied = [n for n, v in rows[0].settings.items() if any(r.settings.get(n) != v for r in rows)]
    labels = [
        ", ".join([row.method, *(f"{n} {row.settings[n]}" for n in varied if n in row.settings)])
        for row in rows
    ]
    axes.set_yticks(range(len(rows)), map(printable, labels), size=8)
    axes.set(xlabel=name, ylim=(len(rows), -1))
