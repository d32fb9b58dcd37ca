"""A sample of scores, reduced to a few thousand knots."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_KNOTS = (1 - np.cos(np.linspace(0, np.pi, 4096))) / 2


class Distribution(NamedTuple):
    """Converts between a score and its *level*: the share of the sample that scores lower.

    Pairs tied at one of the `scores` fill the levels from its `first` to its `last`.
    """

    scores: np.ndarray
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray, bounds: tuple[float, float]) -> "Distribution":
        """Describe a sample that lies within `bounds`."""
        ranked, n = np.sort(sample), len(sample)
        knots = ranked if n <= len(_KNOTS) else ranked[np.rint(_KNOTS * (n - 1)).astype(int)]
        knots = np.unique(np.r_[bounds, knots])
        below, up_to = np.searchsorted(ranked, knots), np.searchsorted(ranked, knots, side="right")
        half = (up_to > below) / 2  # A pair stands in the middle of its own share.
        return cls(knots, (below + half) / n, (up_to - half) / n)

    def level_of(self, scores: np.ndarray, luck: np.ndarray) -> np.ndarray:
        """Return the level of scores within the bounds. `luck`, from 0 to 1, orders the ties."""
        place = np.interp(scores, self.scores, np.arange(len(self.scores)))
        at = place.astype(int)
        after = np.minimum(at + 1, len(self.scores) - 1)
        between = self.last[at] + (place - at) * (self.first[after] - self.last[at])
        tied = self.first[at] + luck * (self.last[at] - self.first[at])
        return np.where(scores == self.scores[at], tied, between)

    def inverse(self) -> Callable[[np.ndarray], np.ndarray]:
        """Invert `level_of`. Ties open up by a hair, so that no two levels give one score."""
        hair, is_tie = np.diff(self.scores) * 1e-6, self.last > self.first
        lows, highs = self.scores - np.r_[0, hair] * is_tie, self.scores + np.r_[hair, 0] * is_tie
        levels, scores = np.c_[self.first, self.last].ravel(), np.c_[lows, highs].ravel()
        return lambda at: np.interp(at, levels, scores)
