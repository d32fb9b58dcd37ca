"""The figures and colors behind a page's bars and shaded tables."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairweave.audit import MIN_ROWS, ClusterAudit, LinkAudit

# Okabe and Ito's colors. More could not be told apart, so further groups share the gray.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
GRAY = "#b9bec4"
# From orange for less, to blue for more. Dark text is legible on each.
SHADES = ("#eda055", "#fadcb9", "#eef0f2", "#c3ddf0", "#72aed8")
STEPS = (0.5, 0.8, 1.25, 2)
MAX_SHOWN = 20


class Departure(NamedTuple):
    """A group's `share` of a cluster, and its `overall` share."""

    cluster: str
    group: str
    share: float
    overall: float

    @property
    def size(self) -> float:
        return abs(self.share - self.overall)


def largest(sizes: Sequence[int], most: int = MAX_SHOWN) -> list[int]:
    """Return the places of the largest sizes, in their given order."""
    return sorted(sorted(range(len(sizes)), key=lambda at: -sizes[at])[:most])


def widest_departure(audit: ClusterAudit) -> Departure:
    """Find the cluster and the group whose share lies furthest from the group's overall share."""
    counts = np.array(audit.counts)
    shares, overall = counts / counts.sum(1, keepdims=True), counts.sum(0) / counts.sum()
    # With two groups, an excess ties with a shortfall. The excess reads more easily.
    sizes = np.abs(shares - overall) + 1e-12 * (shares > overall)
    c, g = np.unravel_index(sizes.argmax(), sizes.shape)
    return Departure(audit.clusters[c], audit.groups[g], float(shares[c, g]), float(overall[g]))


def segments(audit: ClusterAudit, counts: Sequence[int]) -> list[tuple[str | None, str, float]]:
    """Return the group, color and share of each part of a bar. None stands for all the others."""
    shown, total = largest(audit.group_sizes, len(COLORS)), sum(counts)
    parts: list[tuple[str | None, str, float]] = [
        (audit.groups[g], color, counts[g] / total) for g, color in zip(shown, COLORS, strict=False)
    ]
    if len(shown) < len(counts):
        parts.append((None, GRAY, (total - sum(counts[g] for g in shown)) / total))
    return parts


def shade(value: float, reference: float) -> str:
    """Return the color for a share that is some multiple of its reference."""
    return SHADES[bisect(STEPS, value / reference)]


def heat_map(audit: LinkAudit) -> list[tuple[str, list[tuple[float, str] | None]]]:
    """Return each large group's mean score with each other one, and its color, if pairs suffice."""
    sizes = dict(zip(audit.groups, audit.group_sizes, strict=True))
    known = [row.groups[0] for row in audit.by_group]
    names = [known[at] for at in largest([sizes[name] for name in known])]
    means = {
        frozenset(row.groups): row.mean_score
        for row in audit.by_group_pair
        if row.n_pairs >= MIN_ROWS and row.mean_score is not None
    }
    # The scale is that of all scores, so that a slight difference looks slight.
    counts = np.add(audit.same.histogram, audit.cross.histogram)
    if not counts.any():
        return []
    edges = np.array(audit.histogram_edges)
    middles, unit = edges[:-1] / 2 + edges[1:] / 2, np.abs(edges).max() or 1
    center = np.average(middles / unit, weights=counts)
    spread = np.sqrt(np.average((middles / unit - center) ** 2, weights=counts))
    spread = max(spread, (edges[1] - edges[0]) / unit)
    steps = [(center + spread * step) * unit for step in (-0.6, -0.2, 0.2, 0.6)]
    cells = {pair: (mean, SHADES[bisect(steps, mean)]) for pair, mean in means.items()}
    return [(a, [cells.get(frozenset((a, b))) for b in names]) for a in names]
