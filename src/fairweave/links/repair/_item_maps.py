"""For each item group and user group, the rising map of quantile levels that meets a criterion.

A *cell* is the pairs of one item group and one user group. Most cells are small, so a cell's own
departure counts only as far as it stands out from its sampling noise. The rest of its map is its
user group's common departure over all item groups.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from fairweave.links.repair._item_levels import invert_curves, level_grid, read_curves

_PRIOR_PAIRS = 2  # The weight, in pairs, of the belief that a group is treated like the rest.
_SMOOTHING_PAIRS = 10  # The weight, in pairs, of all item groups' curve in one group's own.
_NOISE_FACTOR = 3  # A cell stands out once its squared departure is this many times its noise.
_TRACE = 1e-6  # Of the identity in each curve, to keep it strictly rising.

_SEPARATION_STEPS = 2
_CALIBRATION_STEPS = 6
_CALIBRATION_POINTS = 33
_LEAST_SLOPE = 0.25  # Of the log odds of a link, for each standard deviation of the scores.


class CellSample(NamedTuple):
    """Pairs of known user group.

    Attributes
    ----------
    levels : ndarray of shape (n_pairs,)
        Each pair's quantile level within its item group.
    cells : ndarray of shape (n_pairs,)
        Each pair's flat position in a table of item groups by user groups.
    is_link : ndarray of shape (n_pairs,)
    shape : tuple of int
        That of the maps: item groups, user groups, and the points of `level_grid`.
    """

    levels: np.ndarray
    cells: np.ndarray
    is_link: np.ndarray
    shape: tuple[int, int, int]

    def mapped(self, maps: np.ndarray) -> Self:
        """Return the pairs at their new levels."""
        return self._replace(levels=read_curves(maps, self.cells, self.levels))

    def histogram(self, n_points: int, weights: np.ndarray | None = None) -> np.ndarray:
        """Count each cell's pairs between each two neighboring levels of a grid."""
        bins = np.searchsorted(level_grid(n_points)[1:-1], self.levels)
        shape = (*self.shape[:2], n_points - 1)
        counts = np.bincount(self.cells * shape[2] + bins, weights, np.prod(shape))
        return counts.reshape(shape)


def fit_maps(sample: CellSample, criterion: str) -> np.ndarray:
    """Return each cell's new level at each point of the grid, in the shape `sample.shape`."""
    if criterion == "sufficiency":
        maps = _calibration_step(sample)
        later_steps = [_calibration_step] * (_CALIBRATION_STEPS - 1)
    else:
        # Links are scarce, so separation starts from all pairs, and the labels then adjust it.
        maps = _matching(*_distributions(sample))
        later_steps = [_separation_step] * _SEPARATION_STEPS if criterion == "separation" else []
    for step in later_steps:
        maps = _composed(maps, step(sample.mapped(maps)))
    return maps


def _separation_step(sample: CellSample) -> np.ndarray:
    """Return the maps at which each cell's gaps among links and among non-links cancel."""
    links, link_departures = _distributions(sample, sample.is_link)
    non_links, non_link_departures = _distributions(sample, ~sample.is_link)
    return _matching((links + non_links) / 2, (link_departures + non_link_departures) / 2)


def _distributions(
    sample: CellSample, among: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each item group's distribution function, and each cell's departure from it."""
    n_points = sample.shape[2]
    n_below = np.pad(sample.histogram(n_points, among), ((0, 0), (0, 0), (1, 0))).cumsum(axis=2)
    all_below = n_below.sum(axis=1, keepdims=True)
    sizes = n_below[..., -1]
    totals = np.maximum(all_below[..., -1], 1)
    pooled = all_below / totals[..., None]
    excess = n_below - sizes[..., None] * pooled

    # Least squares for the common departures. A cell shows its own, less its item group's mean.
    shares = sizes / totals
    normal_matrix = np.diag(sizes.sum(axis=0) + _PRIOR_PAIRS) - sizes.T @ shares
    common = np.linalg.solve(normal_matrix, excess.sum(axis=0))
    expected = common - (shares @ common)[:, None]
    own = excess / np.maximum(sizes, 1)[..., None] - expected

    masses = np.gradient(pooled, axis=2)
    variances = (masses * pooled * (1 - pooled)).sum(axis=2)
    noise = variances * (totals - sizes) / np.maximum(sizes * (totals - 1), 1)
    credibility = _credibility((masses * own**2).sum(axis=2), noise * (sizes > 0))

    overall = _strictly_rising(all_below.sum(axis=0) / max(sizes.sum(), 1))
    smoothed = (all_below + _SMOOTHING_PAIRS * overall) / (all_below[..., -1:] + _SMOOTHING_PAIRS)
    return smoothed, expected + credibility[..., None] * own


def _credibility(observed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the share of each cell's departure to trust, from its square and its noise variance.

    Empirical Bayes suits departures that many item groups have. James-Stein shrinkage within
    the cell finds the one item among thousands that has a large one. The larger share counts.
    """
    precisions = np.divide(1, noise, out=np.zeros_like(noise), where=noise > 0)
    weighted_excess = (precisions * (observed - noise)).sum(axis=0)
    true_variance = np.maximum(weighted_excess, 0) / np.maximum(precisions.sum(axis=0), 1e-300)
    across_cells = 1 - 1 / (1 + true_variance * precisions)
    within_cell = 1 - _NOISE_FACTOR / np.maximum(observed * precisions, _NOISE_FACTOR)
    return np.maximum(across_cells, within_cell)


def _matching(pooled: np.ndarray, departures: np.ndarray) -> np.ndarray:
    """Return the maps that give each cell its item group's distribution."""
    item_groups = np.arange(len(pooled))[:, None, None]
    return _strictly_rising(invert_curves(pooled, item_groups, pooled + departures))


def _calibration_step(sample: CellSample) -> np.ndarray:
    """Return maps that move each cell up where it has more links than its levels predict.

    This is one Newton step on the normal scores of the levels, smoothed by a Gaussian kernel.
    The prediction is the item group's link rate in each bin, as in a Mantel-Haenszel test.
    """
    n_points = min(sample.shape[2], _CALIBRATION_POINTS)
    sizes = sample.histogram(n_points)
    links = sample.histogram(n_points, sample.is_link)
    totals = sizes.sum(axis=1, keepdims=True)
    all_links = links.sum(axis=1, keepdims=True)
    rates = all_links / np.maximum(totals, 1)
    variances = sizes * rates * (1 - rates)

    edges = level_grid(n_points)
    centres = ndtri((edges[:-1] + edges[1:]) / 2)
    points = ndtri(np.clip(level_grid(sample.shape[2]), 1e-9, 1 - 1e-9))
    kernel = np.exp(-0.5 * (centres[:, None] - np.clip(points, centres[0], centres[-1])) ** 2)
    slopes = _slopes(all_links, totals - all_links, centres)
    excess = (links - sizes * rates) @ kernel
    sensitivity = slopes * variances @ kernel
    excess_variance = (variances * (totals - sizes) / np.maximum(totals - 1, 1)) @ kernel**2

    common = excess.sum(axis=0) / (sensitivity.sum(axis=0) + _PRIOR_PAIRS)
    own = (excess - sensitivity * common) / (sensitivity + _PRIOR_PAIRS)
    masses = sensitivity * np.gradient(level_grid(sample.shape[2]))
    masses /= np.maximum(masses.sum(axis=2, keepdims=True), 1e-300)
    noise = (masses * excess_variance / (sensitivity + _PRIOR_PAIRS) ** 2).sum(axis=2)
    credibility = _credibility((masses * own**2).sum(axis=2), noise)
    shifts = np.clip(common + credibility[..., None] * own, -1, 1)
    return _strictly_rising(ndtr(points + shifts))


def _slopes(links: np.ndarray, non_links: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return each item group's slope of log odds on the bins' centres, by linear discriminant."""
    counts = np.array([non_links, links])
    overall = counts.sum(axis=1, keepdims=True)
    counts = counts + _SMOOTHING_PAIRS * overall / np.maximum(overall.sum(-1, keepdims=True), 1)
    sizes = np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    means = (counts * centres).sum(axis=-1, keepdims=True) / sizes
    variances = (counts * (centres - means) ** 2).sum(axis=-1, keepdims=True) / sizes
    return np.maximum((means[1] - means[0]) / np.maximum(variances.mean(axis=0), 0.1), _LEAST_SLOPE)


def _composed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cells = np.arange(first.shape[0] * first.shape[1]).reshape(*first.shape[:2], 1)
    return read_curves(second, cells, first)


def _strictly_rising(curves: np.ndarray) -> np.ndarray:
    """Return curves that rise strictly from 0 to 1, and are otherwise close to these."""
    rising = np.maximum.accumulate(np.clip(curves, 0, 1), axis=-1)
    rising[..., 0] = 0
    rising[..., -1] = 1
    return (1 - _TRACE) * rising + _TRACE * level_grid(curves.shape[-1])
