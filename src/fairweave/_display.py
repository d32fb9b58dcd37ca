"""How a result shows itself: as a plot, a data frame, or a page in a notebook.

The code that does so lies in higher rows, which results may not import. Results call the
functions below instead, and `fairweave/__init__.py` registers the implementations.
"""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


@singledispatch
def plot_result(result: object, chart: str | None, ax: Axes | None) -> Axes:
    """Draw one of a result's charts."""
    raise NotImplementedError


@singledispatch
def result_frame(result: object, table: str | None) -> pl.DataFrame:
    """Return one of a result's tables."""
    raise NotImplementedError


@singledispatch
def notebook_html(result: object) -> str | None:
    """Return the HTML that a notebook shows for a result, or None to show its plain repr."""
    return None


class Plottable:
    """A result that can be drawn with matplotlib."""

    def plot(self, chart: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw one of the result's charts.

        Parameters
        ----------
        chart : str, optional
            The chart's name, as listed in docs/plots.md. By default the result's main chart.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default on a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes

        Raises
        ------
        InputError
            If the result has no such chart. The message lists those that it has.
        """
        return plot_result(self, chart, ax)
