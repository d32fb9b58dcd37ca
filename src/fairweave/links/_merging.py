"""How to merge the rankings of same-group and cross-group pairs into one.

Keeping the order within each type leaves one choice: how the two rankings interleave. That is a
rising path through the square of (level among same pairs, level among cross pairs), where a level
is the share of pairs that score lower. We describe it by its *lead*, the first level less the
second, at each value of their mean. The lead is the gap between the two distribution functions,
so independence is the path of lead 0.

AUC is an area beside the path. It is largest where both types have the same chance of a link,
and falls with every step away from there. So the best path within a band is that path, clipped.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.isotonic import isotonic_regression

Curve = Callable[[np.ndarray], np.ndarray]

# Denser towards both ends, because the few top pairs are the ones that get shown.
GRID = (1 - np.cos(np.linspace(0, np.pi, 1025))) / 2


class Ranking(NamedTuple):
    """The pairs of one type, as functions of their level. The last three need labels."""

    score: Curve
    links_below: Curve | None = None
    non_links_below: Curve | None = None
    chance: Curve | None = None


def with_labels(score: Curve, levels: np.ndarray, is_link: np.ndarray) -> Ranking:
    """Describe a ranking from the levels and labels of its pairs."""
    bins = np.searchsorted(GRID[1:-1], levels)
    counts = np.bincount(bins, minlength=len(GRID) - 1)
    links = np.bincount(bins, is_link, minlength=len(GRID) - 1)
    below = [
        _curve(GRID, np.cumsum(np.r_[0, part]) / max(part.sum(), 1))
        for part in (links, counts - links)
    ]
    # The chance of a link rises in steps. A line through their centres has no flat stretches.
    used = counts > 0
    rates = isotonic_regression(links[used] / counts[used], sample_weight=counts[used])
    heights, steps = np.unique(rates, return_inverse=True)
    centres = np.bincount(steps, np.bincount(bins, levels, len(counts))[used]) / np.bincount(
        steps, counts[used]
    )
    return Ranking(score, below[0], below[1], _curve(centres, heights))


def best_lead(same: Ranking, cross: Ranking, criterion: str, strength: float) -> np.ndarray:
    """Return the lead at each point of `GRID`, for the criterion at this strength."""
    original = _solve(lambda u, v: same.score(u) - cross.score(v))
    calibrated = original
    if same.chance and cross.chance:
        chances = same.chance, cross.chance
        # Where the labels cannot tell the types apart, the original order decides.
        calibrated = _solve(lambda u, v: chances[0](u) - chances[1](v) + 1e-9 * (u - v - original))
    if criterion == "sufficiency":
        return original + strength * (calibrated - original)

    def gaps(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        if criterion == "independence":
            return np.array([u - v])
        return np.array(
            [a(u) - b(v) for a, b in zip(same[1:3], cross[1:3], strict=True) if a and b]
        )

    # Separation has two gaps, which one path closes together only if the types' ROC curves
    # agree. Where they cancel, the larger of the two is as small as it can be.
    fair = _solve(lambda u, v: gaps(u, v).sum(axis=0) + 1e-9 * (u - v - original))
    allowed = (1 - strength) * abs(gaps(*levels_on(original))).max()
    low = np.minimum(fair, _solve(lambda u, v: gaps(u, v).min(axis=0) + allowed))
    high = np.maximum(fair, _solve(lambda u, v: gaps(u, v).max(axis=0) - allowed))
    # Staying between the original and the fair path, no threshold's gap can grow.
    between = np.clip(calibrated, np.minimum(original, fair), np.maximum(original, fair))
    return np.clip(between, low, high)


def levels_on(lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels among same and among cross pairs along a path."""
    return GRID + lead / 2, GRID - lead / 2


def _solve(excess: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Return the lead at which `excess`, which rises with it, is zero."""
    lead, step = np.zeros_like(GRID), np.minimum(GRID, 1 - GRID)
    for _ in range(30):
        lead, step = lead - step * np.sign(excess(*levels_on(lead))), step / 2
    return lead


def _curve(x: np.ndarray, y: np.ndarray) -> Curve:
    return lambda at: np.interp(at, x, y)
