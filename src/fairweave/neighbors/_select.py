"""Choosing the k nearest from a shortlist, exactly, out of rough distances.

A shortlist is two parallel arrays: rough squared distances, and row numbers.
Rounding can only misorder points whose distances lie within `slack` of each other. So counting
with vectors settles nearly all of a list, and the few points that close to the k-th are
ranked by their float64 distance, then by row number.
"""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, signed
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, count, load16, spread16, store, store_where
from fairweave.neighbors._rounding import Rounding
from fairweave.neighbors._space import Space, squared_distance


class Lists(NamedTuple):
    """The neighbors of each query, in no particular order, and their rough squared distances."""

    rows: np.ndarray
    values: np.ndarray
    rounding: Rounding

    @classmethod
    def empty(cls, space: Space, n_queries: int, k: int, rounding: Rounding) -> "Lists":
        values, rows = scratch((n_queries, k), space.rough.dtype)
        return cls(rows, values, rounding)


def scratch(shape: int | tuple[int, int], dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return room for a shortlist."""
    return np.empty(shape, dtype), np.empty(shape, np.int32)


@hot_step
def slack(distance: float, norm: float, rounding: Rounding) -> float:
    """Return twice the largest error of a squared `distance` from a point of squared `norm`."""
    mixed = rounding.of_both * np.sqrt(np.float64(norm) * distance)
    return rounding.of_norm * norm + mixed + rounding.of_distance * distance + rounding.least


@hot_step
def append(values: np.ndarray, rows: np.ndarray, size: int, new: Any, ids: Any, mask: Any) -> int:
    """Add the lanes of `mask` to a shortlist, and return its new size."""
    store_where(values, size, new, mask)
    store_where(rows, size, ids, mask)
    return size + count(mask)


@hot_step
def keep_nearest(
    values: np.ndarray,
    rows: np.ndarray,
    size: int,
    k: int,
    high: float,
    query: int,
    norm: float,
    rounding: Rounding,
    cells: Any,
    spare: tuple[np.ndarray, np.ndarray],
) -> float:
    """Cut a shortlist of `size` >= k values, none above `high`, to its k nearest rows.

    Returns a rough distance that none of the true k nearest exceeds. `spare` is float64 and
    int32 scratch space as long as the list.
    """
    store(values, size, spread16(values.dtype.type(np.inf)))
    low, margin = 0.0, slack(high, norm, rounding)
    while high - low > margin:
        middle, below = (low + high) / 2, 0
        for at in range(0, size, LANES):
            below += count(load16(values, at) <= middle)
        if below <= k:
            low = middle
        if below >= k:
            high = middle
            margin = slack(high, norm, rounding)

    sure, limit = low - margin, high + margin
    exact, doubtful = spare
    n_sure = n_doubtful = 0
    for at in range(0, size, LANES):
        new, ids = load16(values, at), load16(rows, at)
        close = (new > sure) & (new <= limit)
        store_where(doubtful, n_doubtful, ids, close)
        n_doubtful += count(close)
        n_sure = append(values, rows, n_sure, new, ids, new <= sure)

    if n_sure < k:
        for at in range(n_doubtful):
            exact[at] = squared_distance(cells, query, signed(doubtful[at]))
        partition(exact, doubtful, signed(0), n_doubtful, k - n_sure)
        for at in range(k - n_sure):
            values[n_sure + at], rows[n_sure + at] = exact[at], doubtful[at]
    return limit
