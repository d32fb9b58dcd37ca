"""Plots as inline SVG. No user's text reaches them: names and legends are set in the page."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import wraps
from io import StringIO
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairweave.report._colors import BLUE, GRAY, INK, MUTED, ORANGE, PALETTE, shade

if TYPE_CHECKING:
    from fairweave.audit import EmbeddingMap, HeldOutAudit, LinkAudit, ListsAudit

STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GRAY,
    "axes.labelcolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.markersize": 4,
}


def _svg_plot(draw: Callable[..., None]) -> Callable[..., Markup]:
    """Turn a function that draws on axes into one that returns SVG with a text alternative."""

    @wraps(draw)
    def as_svg(*data: Any, alt: str) -> Markup:
        file = StringIO()
        # A fixed salt and no metadata make a rerun give the same bytes.
        with style.context(["default", STYLE | {"svg.hashsalt": alt}]):
            figure = Figure(figsize=(3.8, 2.8))
            draw(figure.add_axes((0.19, 0.17, 0.77, 0.79)), *data)
            metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            figure.savefig(file, format="svg", metadata=metadata)
        view_box, body = re.findall(r'(viewBox="[^"]*")[^>]*>(.*)', file.getvalue(), re.DOTALL)[0]
        body = re.sub(r'<g id="[^"]*"', "<g", body)  # These ids would repeat from plot to plot.
        return Markup(f'<svg {view_box} role="img" aria-label="{Markup.escape(alt)}">{body}')

    return as_svg


@_svg_plot
def cluster_map(axes: Axes, grid: EmbeddingMap) -> None:
    """Draw each square's commonest cluster. It carries the number, so colors may repeat."""
    opacity = "88"
    colors = [PALETTE[cell.cluster % len(PALETTE)] + opacity for cell in grid.cells]
    _draw_squares(axes, grid, colors)
    size = min(10, 150 / grid.side)
    for cell in grid.cells:
        axes.text(cell.x, cell.y, str(cell.cluster), ha="center", va="center_baseline", size=size)


@_svg_plot
def group_map(axes: Axes, grid: EmbeddingMap) -> None:
    """Shade each square by the largest group's share of it."""
    _draw_squares(axes, grid, [shade(cell.share, grid.share) for cell in grid.cells])


def _draw_squares(axes: Axes, grid: EmbeddingMap, colors: Sequence[str]) -> None:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    squares = [corners + np.array([cell.x, cell.y]) for cell in grid.cells]
    axes.add_collection(PolyCollection(squares, facecolors=colors, edgecolors="white", lw=0.5))
    limits = (-0.6, grid.side - 0.4)
    axes.set(xlim=limits, ylim=limits, xticks=[], yticks=[], position=(0.01, 0.01, 0.98, 0.98))
    axes.spines[:].set_visible(True)


@_svg_plot
def score_histograms(axes: Axes, audit: LinkAudit, compared: Sequence[LinkAudit]) -> None:
    """Draw both pair types' histograms, on a vertical scale that fits all audits `compared`."""
    all_types = [pairs for other in compared for pairs in (other.same, other.cross)]
    peaks = [max(pairs.histogram) / pairs.n_pairs for pairs in all_types if pairs.n_pairs]
    for pairs, color, line in ((audit.same, BLUE, "-"), (audit.cross, ORANGE, "--")):
        shares = np.divide(pairs.histogram, max(pairs.n_pairs, 1))
        axes.stairs(shares, audit.histogram_edges, color=color, alpha=0.15, fill=True)
        axes.stairs(shares, audit.histogram_edges, color=color, ls=line, lw=1.6)
    axes.set(xlabel="Score", ylabel="Share of the pairs", ylim=(0, 1.05 * max(peaks, default=1)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@_svg_plot
def ranking_shares(axes: Axes, audit: LinkAudit, unrepaired: LinkAudit | None) -> None:
    """Draw the cross-group share of each tenth of the ranking."""
    for ranking, color, line in ((unrepaired, ORANGE, "s--"), (audit, BLUE, "o-")):
        if ranking is not None:
            shares = [band.cross_share for band in ranking.by_rank]
            axes.plot(range(1, len(shares) + 1), shares, line, color=color)
    _label_shares(axes, audit.cross_share, "Tenth of the ranking (1 is the top)")


@_svg_plot
def list_shares(axes: Axes, audit: ListsAudit) -> None:
    """Draw the cross-group share of the lists, from the top down to each place."""
    for lists, color, line in ((audit.unrepaired, ORANGE, "s--"), (audit.fair, BLUE, "o-")):
        if lists is not None:
            ranks = [place.rank for place in lists.by_rank]
            shares = [place.cumulative_cross_share for place in lists.by_rank]
            axes.plot(ranks, shares, line, color=color)
    _label_shares(axes, audit.fair.candidate_cross_share, "Down to this place in the lists")


def _label_shares(axes: Axes, reference: float | None, xlabel: str) -> None:
    """Set up the axes of a plot of cross-group shares, with a dotted line at the `reference`."""
    if reference is not None:
        axes.axhline(reference, color=INK, ls=":", lw=1.2)
    axes.set(xlabel=xlabel, ylabel="Cross-group share", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@_svg_plot
def tradeoff_curve(axes: Axes, audit: HeldOutAudit, measures: Sequence[str]) -> None:
    """Draw accuracy against the widest of the gaps `measures`, at each strength."""
    all_gaps = [[getattr(point, name) for name in measures] for point in audit.curve]
    gaps = 100 * np.array(all_gaps, float).max(axis=1)
    accuracy = np.array([point.auc for point in audit.curve], float)
    chosen = [point.strength for point in audit.curve].index(audit.strength)
    axes.plot(gaps, accuracy, "o-", color=BLUE)
    axes.plot(gaps[0], accuracy[0], "s", color=ORANGE, ms=7)  # without repair
    axes.plot(gaps[chosen], accuracy[chosen], "o", ms=13, mfc="none", mec=INK, mew=1.5)
    axes.margins(0.1)
    axes.set_xlim(left=0)
    axes.set(xlabel="Gap, in percentage points", ylabel="Accuracy (AUC)", ylim=(None, 1))
    axes.set_ylim(bottom=min(0.5, axes.get_ylim()[0]))
