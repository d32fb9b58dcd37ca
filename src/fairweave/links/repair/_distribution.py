"""The empirical distribution of a sample of scores, reduced to a few thousand knots."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Denser towards both ends, because the few top pairs are the ones that get shown.
_KNOT_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 4096))) / 2


class Distribution(NamedTuple):
    """Converts between a score and its quantile *level*: the share of the sample that is lower.

    Attributes
    ----------
    scores : ndarray of shape (n_knots,)
        Distinct and rising. Levels between two knots are interpolated.
    first, last : ndarray of shape (n_knots,)
        The lowest and the highest level of the pairs that are tied at each knot.
    """

    scores: np.ndarray
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray, bounds: tuple[float, float]) -> "Distribution":
        """Describe a sample that lies within `bounds`, which become the outer knots."""
        ranked = np.sort(sample)
        n = len(ranked)
        knots = ranked
        if n > len(_KNOT_LEVELS):
            knots = ranked[np.rint(_KNOT_LEVELS * (n - 1)).astype(int)]
        knots = np.unique(np.r_[bounds, knots])
        n_below = np.searchsorted(ranked, knots)
        n_up_to = np.searchsorted(ranked, knots, side="right")
        half = (n_up_to > n_below) / 2  # The pair of rank r has the level (r - 1/2) / n.
        return cls(knots, (n_below + half) / n, (n_up_to - half) / n)

    def level_of(
        self, scores: np.ndarray, tie_breakers: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the level of scores within the bounds.

        Given the positions of the scores that lie on a knot, `tie_breakers` orders them by a
        number from 0 to 1 for each.
        """
        position = np.interp(scores, self.scores, np.arange(len(self.scores)))
        knot = position.astype(int)
        rises = np.r_[self.first[1:], self.first[-1]] - self.last
        levels = self.last[knot] + (position - knot) * rises[knot]
        tied = np.flatnonzero(scores == self.scores[knot])
        knot = knot[tied]
        levels[tied] = self.first[knot] + tie_breakers(tied) * (self.last[knot] - self.first[knot])
        return levels

    def quantile_function(self) -> Callable[[np.ndarray], np.ndarray]:
        """Invert `level_of`. Ties spread out slightly, so that no two levels give one score."""
        margins = np.diff(self.scores) * 1e-6
        is_tie = self.last > self.first
        lowest = self.scores - np.r_[0, margins] * is_tie
        highest = self.scores + np.r_[margins, 0] * is_tie
        knot_levels = np.column_stack([self.first, self.last]).ravel()
        knot_scores = np.column_stack([lowest, highest]).ravel()
        return lambda levels: np.interp(levels, knot_levels, knot_scores)
