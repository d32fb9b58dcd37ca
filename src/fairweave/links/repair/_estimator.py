"""The estimator that repairs scores, by mapping each type's quantiles onto the pooled ones."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.alignment import align_rows, by_node_number
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups, encode_values
from fairweave._inputs.options import check_options, number, one_of
from fairweave._inputs.pairs import (
    COMPARED_TYPES,
    CROSS,
    SAME,
    PairTyping,
    as_outcomes,
    as_pairs,
    as_scores,
    pair_types,
)
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts, uniform_hash
from fairweave._inputs.state import BOOLEAN, Array, Nullable, Record, SavedState
from fairweave.errors import InputError
from fairweave.links.repair._distribution import Distribution
from fairweave.links.repair._interleaving import LabelCurves, Ranking, best_path, levels_on
from fairweave.links.repair._sample import Population, Sample, stratified_sample

REPAIR_RULES = {
    "criterion": one_of("independence", "separation", "sufficiency"),
    "strength": number(0, 1),
}

MOST_OF_A_TYPE = 2**22  # Pairs that `fit_parts` learns from.

_POOLED = 2  # The row of `path_` after those of SAME and CROSS.


def _distribution_field(n_knots: str) -> Record:
    column = Array("float64", n_knots)
    return Record(Distribution, scores=column, first=column, last=column)


class ScoreRepair(BaseEstimator):
    """Change any model's link scores so that they meet a fairness criterion.

    Within same-group pairs, and within cross-group pairs, the order stays. Only the way that the
    two interleave changes, and by as little as the criterion needs. The new scores have the
    scale and about the distribution of the old. Pairs with an unknown end keep their scores.

    Parameters
    ----------
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
        Independence gives both types one distribution of scores. Separation asks that among
        links and among non-links; it is met as far as the types' ROC curves agree.
        Sufficiency makes one score mean one chance of a link. The last two need labels.
    strength : float from 0 to 1, default=1.0
        The share of the largest gap to remove. 0 changes nothing.

    Attributes
    ----------
    same_, cross_, pooled_ : Distribution
        The scores of each type of pair, and of both together.
    path_ : ndarray of shape (3, n_points)
        Quantile levels in those three distributions. The levels in one column get one new score.
    merges_spellings_ : bool or None
        Whether "Male" and "male" are one group. None in a repair that the first release saved.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> pairs, groups = [(0, 1), (2, 3), (0, 2), (1, 3)], ["a", "a", "b", "b"]
    >>> repair = ScoreRepair()
    >>> repair.fit_transform([0.9, 0.7, 0.3, 0.1], pairs, sensitive_features=groups).round(2)
    array([0.8, 0.2, 0.8, 0.2])
    """

    _saved_state = SavedState(
        {
            "pooled": _distribution_field("pooled"),
            "same": _distribution_field("same"),
            "cross": _distribution_field("cross"),
            "path": Array("float64", 3, "steps"),
            "merges_spellings": Nullable(BOOLEAN),
        },
        allows_node_ids=True,
    )

    def __init__(self, *, criterion: str = "independence", strength: float = 1.0) -> None:
        self.criterion = criterion
        self.strength = strength

    def fit(self, scores: Any, pairs: Any, *, sensitive_features: Any, y_true: Any = None) -> Self:
        """Learn the repair from scored pairs that are like those it will be used on.

        Parameters
        ----------
        scores : array-like of shape (m,)
            Higher means a likelier link.
        pairs : array-like of shape (m, 2)
            Node numbers.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
        y_true : array-like of shape (m,), optional
            1 for a link and 0 for none. With labels, independence loses less AUC too.

        Returns
        -------
        self
        """
        scores, pairs, y_true = align_rows(scores=scores, pairs=pairs, y_true=y_true)
        groups = encode_groups(by_node_number(sensitive_features, "sensitive_features"))
        scores, pairs, types = _read(scores, pairs, groups)
        is_link = None if y_true is None else as_outcomes(y_true, len(pairs))
        return self.fit_typed(scores, pairs, types, is_link)

    def transform(self, scores: Any, pairs: Any, *, sensitive_features: Any) -> np.ndarray:
        """Repair scores. A pair's result does not depend on the other pairs.

        Parameters
        ----------
        scores, pairs, sensitive_features
            As for `fit`. The nodes may be others.

        Returns
        -------
        ndarray of shape (m,)
            In the order of `scores`.
        """
        check_is_fitted(self)
        scores, pairs = align_rows(scores=scores, pairs=pairs)
        labels = by_node_number(sensitive_features, "sensitive_features")
        groups = encode_new_groups(labels)
        if not self.merges_spellings_:  # The first release learned "Male" and "male" as two groups.
            groups = encode_values(labels)
        return self.transform_typed(*_read(scores, pairs, groups))

    def fit_transform(
        self, scores: Any, pairs: Any, *, sensitive_features: Any, y_true: Any = None
    ) -> np.ndarray:
        """Learn the repair, and apply it to the same pairs.

        Parameters
        ----------
        scores, pairs, sensitive_features, y_true
            As for `fit`.

        Returns
        -------
        ndarray of shape (m,)
            In the order of `scores`.
        """
        self.fit(scores, pairs, sensitive_features=sensitive_features, y_true=y_true)
        return self.transform(scores, pairs, sensitive_features=sensitive_features)

    def fit_typed(
        self, scores: np.ndarray, pairs: np.ndarray, types: np.ndarray, is_link: np.ndarray | None
    ) -> Self:
        """Do `fit` on checked arrays, with each pair's type from the caller's own `PairTyping`."""
        sample = Sample(scores, pairs, types, is_link)
        self._check(sample)
        return self._fit(sample, Population.of(sample))

    def transform_typed(
        self, scores: np.ndarray, pairs: np.ndarray, types: np.ndarray
    ) -> np.ndarray:
        """Do `transform` on checked arrays, with each pair's type as for `fit_typed`."""
        repaired = scores.copy()
        if self.strength == 0:
            return repaired
        is_in_bounds = (self.pooled_.scores[0] <= scores) & (scores <= self.pooled_.scores[-1])
        pooled_quantile = self.pooled_.quantile_function()
        for pair_type, distribution in ((SAME, self.same_), (CROSS, self.cross_)):
            rows = np.flatnonzero((types == pair_type) & is_in_bounds)
            rows = rows[np.argsort(scores[rows])]  # Interpolating is much quicker in order.
            levels = distribution.level_of(scores[rows], _tie_breakers(pairs.take(rows, axis=0)))
            pooled_levels = np.interp(levels, self.path_[pair_type], self.path_[_POOLED])
            repaired[rows] = pooled_quantile(pooled_levels)
        return repaired

    def fit_parts(self, scored: ScoredParts, groups: Groups) -> Self:
        """Learn the repair in two passes, from a fixed sample of 4 million pairs of each type.

        A type with fewer pairs is used whole, so small input gives the result of `fit`.
        """
        sample, population = stratified_sample(scored, PairTyping.of(groups), MOST_OF_A_TYPE)
        self._check(sample)
        return self._fit(sample, population)

    def transform_parts(self, scored: ScoredParts, groups: Groups) -> ScoredParts:
        """Return parts whose scores are repaired as they are read."""
        check_is_fitted(self)
        return scored.rescored(partial(self._transform_block, PairTyping.of(groups)))

    def _transform_block(self, typing: PairTyping, block: ScoredBlock) -> np.ndarray:
        return self.transform_typed(block.scores, block.pairs, typing.types(block.pairs))

    def _check(self, sample: Sample) -> None:
        check_options(REPAIR_RULES, **self.get_params())
        if missing := missing_for_repair(sample.types, sample.is_link, self.criterion):
            raise InputError(f"A repair for {self.criterion} needs {missing}.")

    def _fit(self, sample: Sample, population: Population) -> Self:
        bounds = population.bounds()
        self.pooled_ = Distribution.of(population.pooled_scores, bounds)
        self.same_, same = _describe_type(sample, SAME, bounds)
        self.cross_, cross = _describe_type(sample, CROSS, bounds)
        path = best_path(same, cross, self.criterion, self.strength)
        # A trace of the diagonal keeps the path strictly rising, and so the order strict.
        same_levels, cross_levels = np.maximum.accumulate(levels_on(path * (1 - 1e-6)), axis=1)
        same_share = population.same_share
        pooled_levels = same_share * same_levels + (1 - same_share) * cross_levels
        self.path_ = np.array([same_levels, cross_levels, pooled_levels])
        self.merges_spellings_ = True
        return self


def missing_for_repair(types: np.ndarray, is_link: np.ndarray | None, criterion: str) -> str | None:
    """Name what pairs of these types and labels lack for a repair, or return None."""
    if is_link is None and criterion != "independence":
        return "labels that say which pairs are links"
    for pair_type, name in COMPARED_TYPES.items():
        has_type = types == pair_type
        if not has_type.any():
            return f"{name} pairs, and there are none"
        if is_link is not None and criterion == "separation":
            labels = is_link[has_type]
            if labels.all() or not labels.any():
                return f"both links and non-links among the {name} pairs"
    return None


def _describe_type(
    sample: Sample, pair_type: int, bounds: tuple[float, float]
) -> tuple[Distribution, Ranking]:
    """Return the distribution and the ranking of the sample's pairs of one type."""
    has_type = sample.types == pair_type
    scores = sample.scores[has_type]
    distribution = Distribution.of(scores, bounds)
    labels = None
    if sample.is_link is not None:
        levels = distribution.level_of(scores, _tie_breakers(sample.pairs[has_type]))
        labels = LabelCurves.of(levels, sample.is_link[has_type])
    return distribution, Ranking(distribution.quantile_function(), labels)


def _read(scores: Any, pairs: Any, groups: Groups) -> tuple[np.ndarray, ...]:
    """Return the checked scores and pairs, and the pairs' types."""
    pairs = as_pairs(pairs, len(groups))
    return as_scores(scores, len(pairs)), pairs, pair_types(pairs, groups)


def _tie_breakers(pairs: np.ndarray) -> np.ndarray:
    """Hash each pair's two node numbers to a number from 0 to 1.

    Their order does not count, so a model that scores (u, v) and (v, u) alike still does after
    the repair. Any other model loses nothing by that.
    """
    sources = pairs[:, 0].astype(np.uint64)
    targets = pairs[:, 1].astype(np.uint64)
    return uniform_hash((np.minimum(sources, targets) << 32) | np.maximum(sources, targets))
