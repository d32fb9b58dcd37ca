"""Post-processing that makes any model's link scores meet a fairness criterion."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import check_options, number, one_of
from fairweave._inputs.pairs import CROSS, SAME, as_outcomes, as_pairs, as_scores, pair_types
from fairweave._inputs.scored_pairs import Block, ScoredParts, uniform_hash
from fairweave.errors import InputError
from fairweave.links._distribution import Distribution
from fairweave.links._merging import Ranking, best_lead, levels_on, with_labels

REPAIR_RULES = {
    "criterion": one_of("independence", "separation", "sufficiency"),
    "strength": number(0, 1),
}

_TYPES = {SAME: "same-group", CROSS: "cross-group"}
MOST_OF_A_TYPE = 2**22  # Pairs that `fit_parts` learns from.
_LARGEST = 1e300  # Interpolating between larger scores overflows.


class _Whole(NamedTuple):
    """What a sample does not show of all the pairs."""

    low: float
    high: float
    same_share: float
    pooled: np.ndarray  # Scores of both types, in their true proportion.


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

    Examples
    --------
    >>> pairs, groups = [(0, 1), (2, 3), (0, 2), (1, 3)], ["a", "a", "b", "b"]
    >>> repair = ScoreRepair()
    >>> repair.fit_transform([0.9, 0.7, 0.3, 0.1], pairs, sensitive_features=groups).round(2)
    array([0.8, 0.2, 0.8, 0.2])
    """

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
        """
        scores, pairs, types = _read(scores, pairs, sensitive_features)
        is_link = None if y_true is None else as_outcomes(y_true, len(pairs))
        return self._fit(scores, pairs, types, is_link)

    def transform(self, scores: Any, pairs: Any, *, sensitive_features: Any) -> np.ndarray:
        """Return the repaired scores. A pair's result does not depend on the other pairs."""
        check_is_fitted(self)
        return self._transform(*_read(scores, pairs, sensitive_features))

    def fit_transform(
        self, scores: Any, pairs: Any, *, sensitive_features: Any, y_true: Any = None
    ) -> np.ndarray:
        """Learn the repair, and apply it to the same pairs."""
        self.fit(scores, pairs, sensitive_features=sensitive_features, y_true=y_true)
        return self.transform(scores, pairs, sensitive_features=sensitive_features)

    def fit_parts(self, scored: ScoredParts, groups: Groups) -> Self:
        """Learn the repair in two passes, from a fixed sample of 4 million pairs of each type.

        A type with fewer pairs is used whole, so small input gives the result of `fit`.
        """
        counts, lows, highs = map(np.array, zip(*scored.map(_survey, groups), strict=True))
        sizes = np.maximum(counts.sum(axis=0)[[SAME, CROSS]], 1)
        rates = np.r_[MOST_OF_A_TYPE / sizes, -1]
        drawn = zip(*scored.map(_draw, (groups, rates)), strict=True)
        scores, pairs, types, is_link, is_even = map(np.concatenate, drawn)
        whole = _Whole(lows.min(), highs.max(), sizes[SAME] / sizes.sum(), scores[is_even])
        return self._fit(scores, pairs, types, is_link if scored.has_labels else None, whole)

    def transform_parts(self, scored: ScoredParts, groups: Groups) -> ScoredParts:
        """Return parts whose scores are repaired as they are read."""
        check_is_fitted(self)
        return scored.rescored(partial(self._transform_block, groups))

    def _transform_block(self, groups: Groups, block: Block) -> np.ndarray:
        return self._transform(block.scores, block.pairs, pair_types(block.pairs, groups))

    def _fit(
        self,
        scores: np.ndarray,
        pairs: np.ndarray,
        types: np.ndarray,
        is_link: np.ndarray | None,
        whole: _Whole | None = None,
    ) -> Self:
        check_options(REPAIR_RULES, **self.get_params())
        if lack := what_is_lacking(types, is_link, self.criterion):
            raise InputError(f"A repair for {self.criterion} needs {lack}.")
        if whole is None:
            known = types <= CROSS
            whole = _Whole(*_range(scores), np.mean(types[known] == SAME), scores[known])
        low, high, share, pooled = whole
        # Beyond the scores seen, the repair fades out by these bounds.
        span = high - low or abs(high) or 1.0
        bounds = (0.0, 1.0) if low >= 0 and high <= 1 else (low - span, high + span)
        self.pooled_ = Distribution.of(pooled, bounds)
        self.same_, self.cross_ = (
            Distribution.of(scores[types == kind], bounds) for kind in _TYPES
        )
        rankings = []
        for kind, own in ((SAME, self.same_), (CROSS, self.cross_)):
            chosen = types == kind
            if is_link is None:
                rankings.append(Ranking(own.inverse()))
            else:
                levels = own.level_of(scores[chosen], _luck(pairs[chosen]))
                rankings.append(with_labels(own.inverse(), levels, is_link[chosen]))
        lead = best_lead(rankings[0], rankings[1], self.criterion, self.strength)
        # A trace of the diagonal keeps the path strictly rising, and so the order strict.
        u, v = (np.maximum.accumulate(part) for part in levels_on(lead * (1 - 1e-6)))
        self.path_ = np.array([u, v, share * u + (1 - share) * v])
        return self

    def _transform(self, scores: np.ndarray, pairs: np.ndarray, types: np.ndarray) -> np.ndarray:
        repaired, pooled = scores.copy(), self.pooled_
        is_changed = (
            (pooled.scores[0] <= scores) & (scores <= pooled.scores[-1]) & (self.strength > 0)
        )
        for kind, own in ((SAME, self.same_), (CROSS, self.cross_)):
            at = np.flatnonzero((types == kind) & is_changed)
            at = at[np.argsort(scores[at])]  # Interpolating is several times quicker in order.
            levels = own.level_of(scores[at], _luck(pairs.take(at, axis=0)))
            levels = np.interp(levels, self.path_[kind], self.path_[2])
            repaired[at] = pooled.inverse()(levels)
        return repaired


def what_is_lacking(types: np.ndarray, is_link: np.ndarray | None, criterion: str) -> str | None:
    """Name what a sample lacks for a repair, if anything."""
    if is_link is None and criterion != "independence":
        return "labels that say which pairs are links"
    for kind, name in _TYPES.items():
        if not (types == kind).any():
            return f"{name} pairs, and there are none"
        if (
            is_link is not None
            and criterion == "separation"
            and np.ptp(is_link[types == kind] * 1) == 0
        ):
            return f"both links and non-links among the {name} pairs"
    return None


def _range(scores: np.ndarray, first_row: int = 0) -> tuple[float, float]:
    if abs(scores).max() > _LARGEST:
        raise InputError(
            f"The score of pair {first_row + abs(scores).argmax()} is beyond {_LARGEST:g} in size. "
            "Leave out masked pairs, or scale the scores down."
        )
    return scores.min(), scores.max()


def _survey(groups: Groups, block: Block) -> tuple[np.ndarray, float, float]:
    counts = np.bincount(pair_types(block.pairs, groups), minlength=3)
    return counts, *_range(block.scores, block.first_row)


def _draw(job: tuple[Groups, np.ndarray], block: Block) -> tuple[np.ndarray, ...]:
    """Sample each type at its own rate, and mark the pairs that the lower rate would take."""
    groups, rates = job
    types, lots = pair_types(block.pairs, groups), block.lots()
    at = np.flatnonzero(lots <= rates[types])
    is_even = lots[at] <= rates[[SAME, CROSS]].min()
    return block.scores[at], block.pairs[at], types[at], block.is_link[at], is_even


def _read(scores: Any, pairs: Any, sensitive_features: Any) -> tuple[np.ndarray, ...]:
    groups = encode_groups(sensitive_features)
    pairs = as_pairs(pairs, len(groups))
    return as_scores(scores, len(pairs)), pairs, pair_types(pairs, groups)


def _luck(pairs: np.ndarray) -> np.ndarray:
    """Return a number from 0 to 1 that looks random, but depends on the pair alone."""
    u, v = pairs[:, 0].astype(np.uint64), pairs[:, 1].astype(np.uint64)
    return uniform_hash(np.minimum(u, v) << 32 | np.maximum(u, v))
