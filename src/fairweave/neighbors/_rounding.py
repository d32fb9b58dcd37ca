"""Bounds on the error of squared distances that are computed from rough coordinates."""

from typing import Any, NamedTuple

import numpy as np


class Rounding(NamedTuple):
    """The error's parts: per squared norm, per norm times distance, per squared distance, least."""

    of_norm: float
    of_both: float
    of_distance: float
    least: float


def rounding_of_differences(n_terms: int, dtype: Any) -> Rounding:
    """Bound the error of summing squared differences."""
    unit, least = float(np.finfo(dtype).eps) / 2, float(np.finfo(dtype).tiny) * 1e8
    return Rounding(16 * unit**2, 10 * unit, 4 * (n_terms + 4) * unit, least)


def rounding_of_products(n_terms: int, dtype: Any) -> Rounding:
    """Bound the error of |x|^2 + |y|^2 - 2 x.y, using |y|^2 <= 2 |x|^2 + 2 |x - y|^2."""
    base = rounding_of_differences(n_terms, dtype)
    return base._replace(of_norm=3 * base.of_distance, of_distance=2 * base.of_distance)
