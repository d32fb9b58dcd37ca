"""For sufficiency: scores turned into chances, apart for same-group and cross-group pairs."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.pairs import COMPARED_TYPES, N_PAIR_TYPES, NEITHER, PAIR_TYPES
from fairweave.links.lists._knots import isotonic_chances


class Calibration(NamedTuple):
    """The chance of a link, of shape (type, knot), at some scores. `NEITHER` pools all pairs."""

    scores: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, knots: np.ndarray, counts: np.ndarray) -> Self:
        """Learn from the `counts` of `count_links`. A type without a link keeps the pooled ones."""
        chances = np.tile(isotonic_chances(counts.sum(axis=0)), (N_PAIR_TYPES, 1))
        for pair_type in COMPARED_TYPES:
            if counts[pair_type, 1].any():
                chances[pair_type] = isotonic_chances(counts[pair_type])
        return cls(knots, chances)

    def apply(self, scores: np.ndarray, types: np.ndarray, strength: float) -> np.ndarray:
        """Return chances that are `strength` of the way from the pooled ones to each type's own."""
        pooled = self.chances[NEITHER]
        calibrated = np.empty(len(scores))
        for pair_type in PAIR_TYPES:
            has_type = types == pair_type
            chances = pooled + strength * (self.chances[pair_type] - pooled)
            calibrated[has_type] = np.interp(scores[has_type], self.scores, chances)
        return calibrated.clip(0, 1)
