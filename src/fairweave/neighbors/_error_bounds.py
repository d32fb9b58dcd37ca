"""Bounds on the rounding error of squared distances that come from rough coordinates."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step


class ErrorBound(NamedTuple):
    """Twice the largest error of a rough squared distance d^2 from a point x, as four terms.

    It is ``per_norm |x|^2 + per_product |x| d + per_distance d^2 + underflow``.
    """

    per_norm: float
    per_product: float
    per_distance: float
    underflow: float


def error_of_differences(n_terms: int, dtype: Any) -> ErrorBound:
    """Bound the error of summing `n_terms` squared differences."""
    unit_roundoff = float(np.finfo(dtype).eps) / 2
    return ErrorBound(
        per_norm=16 * unit_roundoff**2,
        per_product=10 * unit_roundoff,
        per_distance=4 * (n_terms + 4) * unit_roundoff,
        underflow=float(np.finfo(dtype).tiny) * 1e8,
    )


def error_of_products(n_terms: int, dtype: Any) -> ErrorBound:
    """Bound the error of |x|^2 + |y|^2 - 2 x.y, using |y|^2 <= 2 |x|^2 + 2 |x - y|^2."""
    base = error_of_differences(n_terms, dtype)
    return base._replace(per_norm=3 * base.per_distance, per_distance=2 * base.per_distance)


@hot_step
def error_margin(squared: float, squared_norm: float, error: ErrorBound) -> float:
    """Evaluate the bound. Rough squared distances that differ by more are in their true order."""
    mixed = error.per_product * np.sqrt(np.float64(squared_norm) * squared)
    return error.per_norm * squared_norm + mixed + error.per_distance * squared + error.underflow
