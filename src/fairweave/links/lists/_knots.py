"""A few scores that stand for many, and the chance of a link at each."""

from typing import NamedTuple, Self

import numpy as np

_SAMPLE_SIZE = 100_000
_N_KNOTS = 64
_NARROWEST_TOP_TENTH = 0.08  # Of the range of chances. Evenly spread ones give 0.1.
_TIED_SHARE = 0.002


class Knots(NamedTuple):
    """Distinct rising scores, denser towards the top.

    Attributes
    ----------
    share_above : ndarray
        The share of all scores that is above each, with half of those that equal it.
    is_tied : ndarray of bool
        Whether many scores equal it.
    """

    scores: np.ndarray
    share_above: np.ndarray
    is_tied: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        """Return knots from the lowest of the `scores` to the highest."""
        if len(scores) == 0:
            return cls(scores, scores, np.empty(0, bool))
        if len(scores) > _SAMPLE_SIZE:
            rows = np.random.default_rng(0).integers(len(scores), size=_SAMPLE_SIZE)
            scores = np.r_[scores[rows], scores.min(), scores.max()]
        ranked = np.sort(scores)
        n_above = np.rint(np.linspace(0, 1, _N_KNOTS) ** 3 * (len(ranked) - 1)).astype(int)
        knots = np.unique(ranked[-1 - n_above])
        below = np.searchsorted(ranked, knots)
        up_to = np.searchsorted(ranked, knots, side="right")
        is_tied = up_to - below > max(_TIED_SHARE * len(ranked), 2)
        return cls(knots, 1 - (below + up_to) / 2 / len(ranked), is_tied)

    def look_like_chances(self) -> bool:
        """Tell whether the scores lie from 0 to 1, and do not crowd at the top.

        Those of a classifier that learned from half links do, which hides how much the best differ.
        """
        lowest, highest = self.scores[[0, -1]]
        if lowest < 0 or highest > 1:
            return False
        top_tenth = highest - np.interp(-0.1, -self.share_above, self.scores)
        return top_tenth >= _NARROWEST_TOP_TENTH * (highest - lowest)


def isotonic_chances(scores: np.ndarray, is_link: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the chance of a link at each knot: a line through the steps of an isotonic fit."""
    from scipy.optimize import isotonic_regression

    bins = np.searchsorted(knots, scores).clip(max=len(knots) - 1)
    n_pairs = np.bincount(bins, minlength=len(knots)) + 1e-9
    fit = isotonic_regression(np.bincount(bins, is_link, len(knots)) / n_pairs, weights=n_pairs)
    starts = fit.blocks[:-1]
    places = np.arange(len(knots))
    centres = np.add.reduceat(n_pairs * places, starts) / fit.weights
    # Where the labels cannot tell scores apart, their order still counts.
    slope = 0.1 * is_link.mean() / len(knots) + 1e-12
    return np.interp(places, centres, fit.x[starts]) + slope * places
