"""The repair of one attribute, and of several by repairing each in turn."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.pairs import CROSS, SAME
from fairweave._inputs.scored_pairs import uniform_hash
from fairweave.links.repair._distribution import Distribution
from fairweave.links.repair._interleaving import (
    LabelCurves,
    Ranking,
    best_path,
    criterion_gap,
    levels_on,
    mean_shift,
)
from fairweave.links.repair._sample import Population, Sample

# Each round of sufficiency estimates the link chances anew, so later ones only follow their noise.
_MAX_ROUNDS = {"independence": 20, "separation": 20, "sufficiency": 4}
_GAP_TOLERANCE = 0.002
_LEAST_SHIFT = 0.0005  # A stage that moves the pairs' quantile levels by less is left out.

_CACHED_PAIRS = 2**15  # That are repaired at a time, so that their arrays stay in the CPU's cache.
_POOLED = 2  # The row of a path after those of SAME and CROSS.


class Stage(NamedTuple):
    """A map of the quantiles of one attribute's two types of pair onto the pooled ones.

    Attributes
    ----------
    attribute : int
        The position of the attribute.
    same, cross, pooled : Distribution
        The scores of each type of pair, and of both together.
    path : ndarray of shape (3, n_points)
        Quantile levels in those three distributions. The levels in one column get one new score.
    """

    attribute: int
    same: Distribution
    cross: Distribution
    pooled: Distribution
    path: np.ndarray

    @classmethod
    def fit(cls, sample: Sample, population: Population, criterion: str, strength: float) -> Self:
        """Learn the repair of a sample with one attribute."""
        types = _Types.of(sample, population.bounds())
        path = best_path(*types.rankings, criterion, strength)
        return cls._along(path, types, population, attribute=0)

    @classmethod
    def _along(
        cls, path: np.ndarray, types: "_Types", population: Population, attribute: int
    ) -> Self:
        # A trace of the diagonal keeps the path strictly rising, and so the order strict.
        same_levels, cross_levels = np.maximum.accumulate(levels_on(path * (1 - 1e-6)), axis=1)
        same_share = population.same_share
        pooled_levels = same_share * same_levels + (1 - same_share) * cross_levels
        pooled = Distribution.of(population.pooled_scores, population.bounds())
        levels = np.array([same_levels, cross_levels, pooled_levels])
        return cls(attribute, types.same, types.cross, pooled, levels)

    def apply(self, scores: np.ndarray, pairs: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return the new scores of pairs that have these types in the stage's attribute."""
        repaired = scores.copy()
        is_in_bounds = (self.pooled.scores[0] <= scores) & (scores <= self.pooled.scores[-1])
        pooled_quantile = self.pooled.quantile_function()
        for pair_type, distribution in ((SAME, self.same), (CROSS, self.cross)):
            all_rows = np.flatnonzero((types == pair_type) & is_in_bounds)
            for start in range(0, len(all_rows), _CACHED_PAIRS):
                rows = all_rows[start : start + _CACHED_PAIRS]
                rows = rows[np.argsort(scores[rows])]  # Interpolating is much quicker in order.
                levels = distribution.level_of(scores[rows], partial(_tie_breakers, pairs, rows))
                pooled_levels = np.interp(levels, self.path[pair_type], self.path[_POOLED])
                repaired[rows] = pooled_quantile(pooled_levels)
        return repaired

    def is_valid(self, n_attributes: int) -> bool:
        """Tell whether a stage from a file can be applied."""
        distributions = self.same, self.cross, self.pooled
        has_knots = all(len(d.scores) == len(d.first) == len(d.last) > 0 for d in distributions)
        return has_knots and 0 <= self.attribute < n_attributes


def fit_stages(
    sample: Sample, attributes: Sequence[int], criterion: str, strength: float
) -> tuple[Stage, ...]:
    """Repair these attributes in turn, until each one's gap is what the strength leaves of it.

    Repairing one attribute disturbs those that correlate with it, by less in each round, as in
    iterative proportional fitting. `sample.types` has a row for each attribute.
    """
    whole = Population.of(sample.of_attribute(attributes[0]))
    allowed_gaps = {}
    for attribute in attributes:
        types = _Types.of(sample.of_attribute(attribute), whole.bounds())
        allowed_gaps[attribute] = (1 - strength) * criterion_gap(*types.rankings, criterion)

    stages: list[Stage] = []
    n_settled = 0  # The attributes in a row that are as the strength asks.
    for attribute in list(attributes) * _MAX_ROUNDS[criterion]:
        if n_settled == len(attributes):
            break
        n_settled += 1
        own = sample.of_attribute(attribute)
        types = _Types.of(own, whole.bounds())
        gap = criterion_gap(*types.rankings, criterion)
        if gap <= allowed_gaps[attribute] + _GAP_TOLERANCE:
            continue
        path = best_path(*types.rankings, criterion, 1 - allowed_gaps[attribute] / gap)
        if mean_shift(*types.rankings, path) < _LEAST_SHIFT:
            continue
        population = Population.of(own)._replace(
            lowest_score=whole.lowest_score, highest_score=whole.highest_score
        )
        stages.append(Stage._along(path, types, population, attribute))
        sample = sample._replace(scores=stages[-1].apply(own.scores, own.pairs, own.types))
        n_settled = 1
    return tuple(stages)


class _Types(NamedTuple):
    """The distributions and the rankings of a sample's same-group and cross-group pairs."""

    same: Distribution
    cross: Distribution
    rankings: tuple[Ranking, Ranking]

    @classmethod
    def of(cls, sample: Sample, bounds: tuple[float, float]) -> Self:
        same, same_ranking = _describe_type(sample, SAME, bounds)
        cross, cross_ranking = _describe_type(sample, CROSS, bounds)
        return cls(same, cross, (same_ranking, cross_ranking))


def _describe_type(
    sample: Sample, pair_type: int, bounds: tuple[float, float]
) -> tuple[Distribution, Ranking]:
    """Return the distribution and the ranking of the sample's pairs of one type."""
    rows = np.flatnonzero(sample.types == pair_type)
    scores = sample.scores[rows]
    distribution = Distribution.of(scores, bounds)
    labels = None
    if sample.is_link is not None:
        levels = distribution.level_of(scores, partial(_tie_breakers, sample.pairs, rows))
        labels = LabelCurves.of(levels, sample.is_link[rows])
    return distribution, Ranking(distribution.quantile_function(), labels)


def _tie_breakers(pairs: np.ndarray, rows: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Hash the two node numbers of each of ``pairs[rows[tied]]`` to a number from 0 to 1.

    Their order does not count, so a model that scores (u, v) and (v, u) alike still does after
    the repair. Any other model loses nothing by that.
    """
    sources, targets = pairs.take(rows[tied], axis=0).astype(np.uint64).T
    return uniform_hash((np.minimum(sources, targets) << 32) | np.maximum(sources, targets))
