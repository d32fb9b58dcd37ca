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

from fairweave.report._grids import COLORS, GRAY, shade

if TYPE_CHECKING:
    from fairweave.audit import EmbeddingMap, HeldOutAudit, LinkAudit, ListsAudit

BLUE, ORANGE = COLORS[:2]
INK, MUTED = "#1d2530", "#56606c"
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


def _plot(draw: Callable[..., None]) -> Callable[..., Markup]:
    """Turn a function that draws on axes into one that returns SVG with a text alternative."""

    @wraps(draw)
    def as_svg(*data: Any, alt: str) -> Markup:
        file = StringIO()
        with style.context(["default", STYLE | {"svg.hashsalt": alt}]):
            figure = Figure(figsize=(3.8, 2.8))
            draw(figure.add_axes((0.19, 0.17, 0.77, 0.79)), *data)
            metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            figure.savefig(file, format="svg", metadata=metadata)
        box, body = re.findall(r'(viewBox="[^"]*")[^>]*>(.*)', file.getvalue(), re.DOTALL)[0]
        body = re.sub(r'<g id="[^"]*"', "<g", body)  # These ids would repeat from plot to plot.
        return Markup(f'<svg {box} role="img" aria-label="{Markup.escape(alt)}">{body}')

    return as_svg


def _squares(axes: Axes, found: EmbeddingMap, colors: Sequence[str]) -> None:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    squares = [corners + np.array([cell.x, cell.y]) for cell in found.cells]
    axes.add_collection(PolyCollection(squares, facecolors=colors, edgecolors="white", lw=0.5))
    limits = (-0.6, found.side - 0.4)
    axes.set(xlim=limits, ylim=limits, xticks=[], yticks=[], position=(0.01, 0.01, 0.98, 0.98))
    axes.spines[:].set_visible(True)


@_plot
def cluster_map(axes: Axes, found: EmbeddingMap) -> None:
    """Each square carries its cluster's number, so colors may repeat."""
    _squares(axes, found, [COLORS[cell.cluster % len(COLORS)] + "88" for cell in found.cells])
    size = min(10, 150 / found.side)
    for cell in found.cells:
        axes.text(cell.x, cell.y, str(cell.cluster), ha="center", va="center_baseline", size=size)


@_plot
def group_map(axes: Axes, found: EmbeddingMap) -> None:
    _squares(axes, found, [shade(cell.share, found.share) for cell in found.cells])


@_plot
def scores(axes: Axes, audit: LinkAudit, beside: Sequence[LinkAudit]) -> None:
    """The plots of all audits `beside` share one vertical scale."""
    types = [side for other in beside for side in (other.same, other.cross) if side.n_pairs]
    top = max((max(side.histogram) / side.n_pairs for side in types), default=1)
    for side, color, line in ((audit.same, BLUE, "-"), (audit.cross, ORANGE, "--")):
        shares = np.divide(side.histogram, max(side.n_pairs, 1))
        axes.stairs(shares, audit.histogram_edges, color=color, alpha=0.15, fill=True)
        axes.stairs(shares, audit.histogram_edges, color=color, ls=line, lw=1.6)
    axes.set(xlabel="Score", ylabel="Share of the pairs", ylim=(0, 1.05 * top))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _cross_shares(axes: Axes, reference: float | None, xlabel: str) -> None:
    if reference is not None:
        axes.axhline(reference, color=INK, ls=":", lw=1.2)
    axes.set(xlabel=xlabel, ylabel="Cross-group share", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@_plot
def ranking(axes: Axes, audit: LinkAudit, unrepaired: LinkAudit | None) -> None:
    for side, color, line in ((unrepaired, ORANGE, "s--"), (audit, BLUE, "o-")):
        if side:
            shares = [band.cross_share for band in side.by_rank]
            axes.plot(range(1, len(shares) + 1), shares, line, color=color)
    _cross_shares(axes, audit.cross_share, "Tenth of the ranking (1 is the top)")


@_plot
def lists(axes: Axes, audit: ListsAudit) -> None:
    for side, color, line in ((audit.unrepaired, ORANGE, "s--"), (audit.fair, BLUE, "o-")):
        if side:
            shares = [at.cumulative_cross_share for at in side.by_rank]
            axes.plot([at.rank for at in side.by_rank], shares, line, color=color)
    _cross_shares(axes, audit.fair.candidate_cross_share, "Down to this place in the lists")


@_plot
def curve(axes: Axes, audit: HeldOutAudit, measures: Sequence[str]) -> None:
    """The gap is the widest of `measures`."""
    gaps = np.array([[getattr(at, name) for name in measures] for at in audit.curve], float).max(1)
    accuracy = np.array([at.auc for at in audit.curve], float)
    chosen = [at.strength for at in audit.curve].index(audit.strength)
    axes.plot(100 * gaps, accuracy, "o-", color=BLUE)
    axes.plot(100 * gaps[0], accuracy[0], "s", color=ORANGE, ms=7)
    axes.plot(100 * gaps[chosen], accuracy[chosen], "o", ms=13, mfc="none", mec=INK, mew=1.5)
    axes.margins(0.1)
    axes.set_xlim(left=0)
    axes.set(xlabel="Gap, in percentage points", ylabel="Accuracy (AUC)", ylim=(None, 1))
    axes.set_ylim(bottom=min(0.5, axes.get_ylim()[0]))
