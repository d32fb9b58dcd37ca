"""Figures that the data may not give. An array marks them with NaN, and a result with None."""

from typing import Any

import numpy as np


def defined(value: Any) -> float | None:
    """Return a plain float, or None for NaN and infinity."""
    return float(value) if np.isfinite(value) else None


def ratio(part: Any, whole: Any) -> np.ndarray:
    """Return ``part / whole``, with NaN where the whole is 0."""
    return np.asarray(part / np.where(whole == 0, np.nan, whole))
