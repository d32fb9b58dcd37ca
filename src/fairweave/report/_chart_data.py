"""What the page's bars and shaded tables show. The templates call these."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fairweave.audit import MIN_ROWS
from fairweave.report._colors import GRAY, PALETTE, SHADES

if TYPE_CHECKING:
    from fairweave.audit import GroupSpread, LinkAudit

MAX_SHOWN = 20
# Where the heat map changes shade, in standard deviations from the mean score.
HEAT_EDGES = (-0.6, -0.2, 0.2, 0.6)


class Segment(NamedTuple):
    """One part of a stacked bar. The group None stands for all that have no color of their own."""

    group: str | None
    color: str
    share: float


class HeatCell(NamedTuple):
    """The mean score of the pairs between two groups."""

    mean_score: float
    color: str


def largest(sizes: Sequence[float], most: int = MAX_SHOWN) -> list[int]:
    """Return the positions of the largest sizes, in their given order."""
    by_size = sorted(range(len(sizes)), key=lambda position: -sizes[position])
    return sorted(by_size[:most])


def segments(audit: GroupSpread, counts: Sequence[float]) -> list[Segment]:
    """Return the parts of the bar for these counts by group."""
    return segments_of(audit.groups, audit.group_sizes, counts)


def segments_of(
    groups: Sequence[str], sizes: Sequence[float], counts: Sequence[float]
) -> list[Segment]:
    """Return the parts of a bar, in which the groups of the largest `sizes` have colors."""
    shown = largest(sizes, len(PALETTE))
    total = sum(counts) or 1  # Every row may have a weight of 0.
    parts = [
        Segment(groups[group], color, counts[group] / total)
        for group, color in zip(shown, PALETTE, strict=False)
    ]
    if len(shown) < len(counts):
        n_others = total - sum(counts[group] for group in shown)
        parts.append(Segment(None, GRAY, n_others / total))
    return parts


def share(counts: Sequence[float], group: int) -> float | None:
    """Return a group's share of these counts, or None if they are all 0."""
    return counts[group] / sum(counts) if any(counts) else None


def heat_map(audit: LinkAudit) -> list[tuple[str, list[HeatCell | None]]]:
    """Return each large group's name, and its cell with each such group: None for too few pairs."""
    if not audit.same.n_pairs + audit.cross.n_pairs:
        return []
    edges = _heat_edges(audit)
    key = tuple if audit.is_directed else frozenset
    cells = {
        key(row.groups): HeatCell(row.mean_score, SHADES[bisect(edges, row.mean_score)])
        for row in audit.by_group_pair
        if row.n_pairs >= MIN_ROWS and row.mean_score is not None
    }
    sizes = dict(zip(audit.groups, audit.group_sizes, strict=True))
    known = [row.groups[0] for row in audit.by_group]
    names = [known[position] for position in largest([sizes[name] for name in known])]
    return [(row, [cells.get(key((row, column))) for column in names]) for row in names]


def _heat_edges(audit: LinkAudit) -> list[float]:
    """Return `HEAT_EDGES` as scores, from the mean and deviation of the histogram of all pairs.

    That scale, unlike the cells' own range, makes a slight difference look slight.
    """
    counts = np.add(audit.same.histogram, audit.cross.histogram)
    edges = np.array(audit.histogram_edges)
    unit = np.abs(edges).max() or 1  # Squares of the scores themselves may overflow.
    midpoints = (edges[:-1] / 2 + edges[1:] / 2) / unit
    mean = np.average(midpoints, weights=counts)
    deviation = np.sqrt(np.average((midpoints - mean) ** 2, weights=counts))
    bin_width = (edges[1] - edges[0]) / unit
    return [(mean + max(deviation, bin_width) * edge) * unit for edge in HEAT_EDGES]
