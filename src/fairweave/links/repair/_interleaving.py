"""How to merge the rankings of same-group and cross-group pairs into one.

Keeping the order within each type leaves one choice: how the two rankings interleave. That is a
rising *path* through the square of (level among same-group pairs, level among cross-group pairs),
where a level is the share of pairs that score lower. A path is stored as the first level less the
second, at each value of their mean in `GRID`. That difference is the gap between the two
distribution functions, so independence is the path that is 0 everywhere.

AUC is an area beside the path. It is largest where both types have the same chance of a link,
and falls with every step away from there. So the best path within a band is that path, clipped.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

Curve = Callable[[np.ndarray], np.ndarray]

# Denser towards both ends, because the few top pairs are the ones that get shown.
GRID = (1 - np.cos(np.linspace(0, np.pi, 1025))) / 2


class LabelCurves(NamedTuple):
    """What the labels say about the pairs of one type, as functions of their level."""

    false_negative_rate: Curve  # The share of the links that are below a level.
    true_negative_rate: Curve  # The same for the non-links.
    link_chance: Curve

    @classmethod
    def of(cls, levels: np.ndarray, is_link: np.ndarray) -> "LabelCurves":
        """Estimate the curves from the level and the label of each pair."""
        from scipy.optimize import isotonic_regression  # It is slow to load.

        n_bins = len(GRID) - 1
        bins = np.searchsorted(GRID[1:-1], levels)
        n_pairs = np.bincount(bins, minlength=n_bins)
        n_links = np.bincount(bins, is_link, minlength=n_bins)
        level_sums = np.bincount(bins, levels, minlength=n_bins)

        # The isotonic fit rises in steps. A line through their centres has no flat stretches.
        used = n_pairs > 0
        rates = isotonic_regression(n_links[used] / n_pairs[used], weights=n_pairs[used]).x
        heights, step_of_bin = np.unique(rates, return_inverse=True)
        step_sizes = np.bincount(step_of_bin, n_pairs[used])
        centres = np.bincount(step_of_bin, level_sums[used]) / step_sizes
        return cls(_share_below(n_links), _share_below(n_pairs - n_links), _curve(centres, heights))


class Ranking(NamedTuple):
    """The pairs of one type."""

    score: Curve  # The quantile function.
    labels: LabelCurves | None


def best_path(same: Ranking, cross: Ranking, criterion: str, strength: float) -> np.ndarray:
    """Return the path of highest AUC that meets the criterion at this strength.

    Below, `u` is a level among same-group pairs and `v` one among cross-group pairs.
    """
    original = _original_path(same, cross)

    def prefer_original(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """A tiny term that decides where the labels cannot tell two paths apart."""
        return 1e-9 * (u - v - original)

    calibrated = original
    if same.labels and cross.labels:
        same_chance = same.labels.link_chance
        cross_chance = cross.labels.link_chance
        calibrated = _path_where_zero(
            lambda u, v: same_chance(u) - cross_chance(v) + prefer_original(u, v)
        )
    if criterion == "sufficiency":
        return original + strength * (calibrated - original)

    # Separation has two gaps, which one path closes together only if the types' ROC curves
    # agree. Where they cancel, the larger of the two is as small as it can be.
    gaps = partial(_gaps, same, cross, criterion)
    fair = _path_where_zero(lambda u, v: gaps(u, v).sum(axis=0) + prefer_original(u, v))
    allowed = (1 - strength) * abs(gaps(*levels_on(original))).max()
    low = np.minimum(fair, _path_where_zero(lambda u, v: gaps(u, v).min(axis=0) + allowed))
    high = np.maximum(fair, _path_where_zero(lambda u, v: gaps(u, v).max(axis=0) - allowed))
    # Staying between the original and the fair path, no threshold's gap can grow.
    between = np.clip(calibrated, np.minimum(original, fair), np.maximum(original, fair))
    return np.clip(between, low, high)


def criterion_gap(same: Ranking, cross: Ranking, criterion: str) -> float:
    """Return the gap of which a strength removes a share.

    That is the largest gap at any threshold, or for sufficiency the mean gap in link chance.
    """
    u, v = levels_on(_original_path(same, cross))
    if criterion == "sufficiency" and same.labels and cross.labels:
        return _mean_on_grid(abs(same.labels.link_chance(u) - cross.labels.link_chance(v)))
    return abs(_gaps(same, cross, criterion, u, v)).max()


def mean_shift(same: Ranking, cross: Ranking, path: np.ndarray) -> float:
    """Return the mean distance of a path from the one that leaves the scores as they are."""
    return _mean_on_grid(abs(path - _original_path(same, cross)))


def levels_on(path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels among same-group and among cross-group pairs along a path."""
    return GRID + path / 2, GRID - path / 2


def _original_path(same: Ranking, cross: Ranking) -> np.ndarray:
    return _path_where_zero(lambda u, v: same.score(u) - cross.score(v))


def _mean_on_grid(values: np.ndarray) -> float:
    return float(np.average(values, weights=np.gradient(GRID)))


def _gaps(
    same: Ranking, cross: Ranking, criterion: str, u: np.ndarray, v: np.ndarray
) -> np.ndarray:
    """Return a row for each gap to close: the two of separation, or the one of independence."""
    if criterion == "separation" and same.labels and cross.labels:
        among_links = same.labels.false_negative_rate(u) - cross.labels.false_negative_rate(v)
        among_non_links = same.labels.true_negative_rate(u) - cross.labels.true_negative_rate(v)
        return np.array([among_links, among_non_links])
    return np.array([u - v])


def _path_where_zero(function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Find by bisection the path on which ``function(u, v)``, which rises with u - v, is zero."""
    path = np.zeros_like(GRID)
    step = np.minimum(GRID, 1 - GRID)
    for _ in range(30):
        path = path - step * np.sign(function(*levels_on(path)))
        step = step / 2
    return path


def _share_below(counts: np.ndarray) -> Curve:
    """Return the distribution function of `counts` in the bins of `GRID`."""
    return _curve(GRID, np.cumsum(np.r_[0, counts]) / max(counts.sum(), 1))


def _curve(x: np.ndarray, y: np.ndarray) -> Curve:
    return lambda at: np.interp(at, x, y)
