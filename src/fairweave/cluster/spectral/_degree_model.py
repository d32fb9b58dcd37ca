"""A row's likely degree in a kNN graph, from its distance to the landmarks around it.

In many dimensions, rows near the middle of a cloud are in the lists of many others, and rows
at its edge in hardly any. This is known as hubness.
"""

from typing import NamedTuple

import numpy as np

_RANGE = 2.0  # A distance counts as within this factor of the usual one.
_STEEPEST_EXPONENT = -8.0


class DegreeModel(NamedTuple):
    """A power law: the degree is in proportion to ``(distance / usual_distance) ** exponent``."""

    usual_distance: float
    exponent: float

    @classmethod
    def fitted(cls, distances: np.ndarray, degrees: np.ndarray) -> "DegreeModel":
        """Fit the law by least squares on the logarithms."""
        is_usable = (distances > 0) & (distances < np.inf)
        if not is_usable.any():
            return EQUAL_DEGREES
        usual_distance = float(np.median(distances[is_usable]))
        logs = np.log(_relative(distances, usual_distance))
        logs -= logs.mean()
        # The 1 pulls the slope to 0 where the rows are few or their distances alike.
        slope = logs @ np.log(degrees) / (logs @ logs + 1)
        return cls(usual_distance, float(np.clip(slope, _STEEPEST_EXPONENT, 0)))

    def relative_degrees(self, distances: np.ndarray) -> np.ndarray:
        """Return each row's likely degree, over that at the usual distance."""
        return _relative(distances, self.usual_distance) ** self.exponent


EQUAL_DEGREES = DegreeModel(1.0, 0.0)


def _relative(distances: np.ndarray, usual: float) -> np.ndarray:
    return np.clip(distances, usual / _RANGE, usual * _RANGE) / usual
