"""Filter and refine: choosing the k nearest rows, exactly, out of rough distances.

Rounding can only misorder points whose distances lie within `error_margin` of each other. So
counting with vectors settles nearly all of a shortlist, and the few points that close to the
k-th are ranked by their float64 distance, then by row number.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_step, signed
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, count, load16, spread16, store, store_where
from fairweave.neighbors._distances import KernelPoints, squared_distance
from fairweave.neighbors._error_bounds import ErrorBound, error_margin
from fairweave.neighbors._space import Space

PADDING = 2 * LANES  # The room that vector stores need past the end of a shortlist.


class Shortlist(NamedTuple):
    """Room for rows and their squared distances from a query. Kernels count how much is in use."""

    squared: np.ndarray
    rows: np.ndarray

    @classmethod
    def empty(cls, shape: int | tuple[int, int], dtype: Any) -> Self:
        return cls(np.empty(shape, dtype), np.empty(shape, np.int32))


class NeighborLists(NamedTuple):
    """The neighbors of each query, in no particular order."""

    rows: np.ndarray  # (query, k)
    squared: np.ndarray  # (query, k): rough squared distances
    error: ErrorBound  # of `squared`


class Refinement(NamedTuple):
    """All that a kernel needs to tell which rough distances are in doubt, and to settle them."""

    points: KernelPoints
    squared_norms: np.ndarray
    error: ErrorBound

    @classmethod
    def of(cls, space: Space, error: ErrorBound) -> Self:
        return cls(space.kernel_points, space.squared_norms, error)


@hot_step
def append(
    squared: np.ndarray, rows: np.ndarray, size: int, new_squared: Any, new_rows: Any, mask: Any
) -> int:
    """Add the lanes of two vectors where `mask` is true to a shortlist, and return its new size."""
    store_where(squared, size, new_squared, mask)
    store_where(rows, size, new_rows, mask)
    return size + count(mask)


@hot_step
def keep_nearest(
    squared: np.ndarray,
    rows: np.ndarray,
    size: int,
    k: int,
    high: float,
    query: int,
    refinement: Refinement,
    spare: Shortlist,
) -> float:
    """Move the k nearest rows of a shortlist to its front.

    The shortlist has `size` >= k entries, and none above `high`. `spare` is float64 scratch
    space of the same length. Returns a rough squared distance that none of the true k nearest
    exceeds.
    """
    points, squared_norms, error = refinement
    squared_norm = squared_norms[query]
    store(squared, size, spread16(squared.dtype.type(np.inf)))

    # Bisect for the k-th distance, as closely as rough distances can tell it.
    low = 0.0
    margin = error_margin(high, squared_norm, error)
    while high - low > margin:
        middle = (low + high) / 2
        n_below = 0
        for at in range(0, size, LANES):
            n_below += count(load16(squared, at) <= middle)
        if n_below <= k:
            low = middle
        if n_below >= k:
            high = middle
            margin = error_margin(high, squared_norm, error)

    # Keep the rows that are surely nearer, and set aside those that may be.
    sure = low - margin
    limit = high + margin
    doubtful_squared, doubtful_rows = spare
    n_sure = n_doubtful = 0
    for at in range(0, size, LANES):
        these_squared, these_rows = load16(squared, at), load16(rows, at)
        is_doubtful = (these_squared > sure) & (these_squared <= limit)
        store_where(doubtful_rows, n_doubtful, these_rows, is_doubtful)
        n_doubtful += count(is_doubtful)
        n_sure = append(squared, rows, n_sure, these_squared, these_rows, these_squared <= sure)

    # Exact distances decide the places that are left.
    if n_sure < k:
        for at in range(n_doubtful):
            doubtful_squared[at] = squared_distance(points, query, signed(doubtful_rows[at]))
        partition(doubtful_squared, doubtful_rows, signed(0), n_doubtful, k - n_sure)
        for at in range(k - n_sure):
            squared[n_sure + at] = doubtful_squared[at]
            rows[n_sure + at] = doubtful_rows[at]
    return limit
