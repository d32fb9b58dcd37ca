"""Find long tails and outliers, which would otherwise take all of a column's variance.

Each rule acts only on clear evidence, so a column without either is left as it is. All functions
take finite numbers in rising order.
"""

import math
from dataclasses import dataclass

import numpy as np

from fairweave._inputs.people import MIN_PEOPLE

# With q the quantiles, a tail is long if q90 - q50 and q99 - q90 exceed q50 - q10 by these factors.
# They are 1.0 and 0.8 for a normal distribution, 2.7 and 3.9 for an exponential one, and 3.6 and
# 9.2 for a log-normal one with a sigma of 1. A small distant segment meets only the second
# condition, and a large one only the first.
MIN_SKEW = 2.0
MIN_TAIL = 4.5
MIN_VALUES_FOR_TAIL = 50

FAR = 4.0  # Beyond q10 and q90, in ranges between them: 11.5 standard deviations, if normal.
OUTLIER_SHARE = 0.005  # At each end, the range of the usual values leaves out this share.
MIN_VALUES_FOR_RANGE = 30
MARGIN = 0.25  # Outliers are moved to this share of that range beyond its end.
SEGMENT_VARIANCE = 1.5  # What a distant segment may add to the other rows' variance of 1.


def log_unit(ordered: np.ndarray) -> float | None:
    """Return u such that asinh(x / u) removes a long tail, or None if there is no such tail.

    asinh is a logarithm beyond u and straight near zero, so zeros and debts keep their places.
    Zeros take no part in the decision: many of them do not make a tail.
    """
    nonzero = _without(ordered, 0.0)
    n = len(nonzero)
    if n < MIN_VALUES_FOR_TAIL:
        return None
    if nonzero[n // 2] < 0:
        nonzero = -nonzero[::-1]
    positions = [n // 10, n // 2, n - 1 - n // 10, n - 1 - max(2, n // 100)]
    q10, q50, q90, q99 = nonzero[positions].tolist()
    lower_spread = q50 - q10 or q50  # Most counts may be 1.
    if q90 - q50 <= MIN_SKEW * lower_spread or q99 - q90 <= MIN_TAIL * lower_spread:
        return None
    quartile = np.partition(np.abs(nonzero), n // 4)[n // 4]
    unit = float(f"{quartile:.0e}")  # One digit, so that it is nobody's value.
    largest = max(-float(ordered[0]), float(ordered[-1]))
    return unit if math.isfinite(largest / unit) else None


@dataclass(frozen=True)
class End:
    """What lies at one end of a column.

    Attributes
    ----------
    limit : float
        Values beyond it are outliers, or belong to a distant segment. Infinite if none is.
    segment_share : float
        The share of the rows in a compact, distant segment, or 0 if there is none.
    """

    limit: float
    segment_share: float = 0.0

    @property
    def segment_distance(self) -> float:
        """How far out the segment may stay, in standard deviations of the other rows."""
        return math.sqrt(SEGMENT_VARIANCE / self.segment_share)


def find_ends(ordered: np.ndarray) -> tuple[End, End]:
    """Return the lower and the upper end of numbers of which at least two differ."""
    n_rows = len(ordered)
    median = float(ordered[n_rows // 2])
    # If most rows hold one value, such as 0, the others show what is usual.
    others = _without(ordered, median)
    spread = others if 2 * len(others) < n_rows else ordered

    def trimmed_range(values: np.ndarray, n_trimmed: int) -> tuple[float, float]:
        return min(median, float(values[n_trimmed])), max(median, float(values[-1 - n_trimmed]))

    q10, q90 = trimmed_range(spread, len(spread) // 10)
    start = int(np.searchsorted(spread, q10 - FAR * (q90 - q10)))
    stop = int(np.searchsorted(spread, q90 + FAR * (q90 - q10), side="right"))
    near = spread[start:stop]
    n_trimmed = max(min(3, len(near) // 10), int(OUTLIER_SHARE * len(near)))
    low, high = trimmed_range(near, n_trimmed)
    width = high - low

    def end(far: np.ndarray, overshoot: float, limit: float, no_limit: float) -> End:
        if len(far) > max(MIN_PEOPLE - 1, OUTLIER_SHARE * n_rows) and _is_compact(far, median):
            return End(limit, len(far) / n_rows)
        has_outliers = len(far) or (len(near) >= MIN_VALUES_FOR_RANGE and overshoot > width)
        return End(limit if has_outliers and width > 0 else no_limit)

    return (
        end(spread[:start], low - float(near[0]), low - MARGIN * width, -math.inf),
        end(spread[stop:], float(near[-1]) - high, high + MARGIN * width, math.inf),
    )


def _is_compact(far: np.ndarray, median: float) -> bool:
    """Tell whether distant values lie much closer to each other than to the column's median."""
    n = len(far)
    q25, q50, q75 = far[[n // 4, n // 2, n - 1 - n // 4]].tolist()
    return q75 - q25 < abs(q50 - median) / 2


def _without(ordered: np.ndarray, value: float) -> np.ndarray:
    start, stop = np.searchsorted(ordered, value), np.searchsorted(ordered, value, side="right")
    return ordered if start == stop else np.concatenate([ordered[:start], ordered[stop:]])
