"""The prices of the flow, from samples of growing size. Good prices leave it few rows to move."""

import numpy as np

from fairweave.cluster.balance._flow import balanced_assignment, cell_bounds, cheapest, count_cells
from fairweave.cluster.balance._sizes import apportion

_MANY_ROWS_PER_CELL = 400


def balancing_prices(
    costs: np.ndarray, codes: np.ndarray, sizes: np.ndarray, tolerance: float, start: np.ndarray
) -> np.ndarray:
    """Return the prices of `balanced_assignment`, given those to `start` from."""
    no_rows = np.zeros(start[:-1].shape, np.int64)
    start = rough_prices(costs, codes, sizes, tolerance, start)
    return balanced_assignment(costs, codes, sizes, tolerance, start, no_rows).prices


def rough_prices(
    costs: np.ndarray, codes: np.ndarray, sizes: np.ndarray, tolerance: float, start: np.ndarray
) -> np.ndarray:
    """Return the prices that balance every eighth row, or `start` if the rows are few.

    `start` also stays if it balances all rows. Between far clusters a wide range of prices does.
    Chance in the sample would push them to its end, where a new row can tip into the wrong cluster.
    """
    if len(costs) < _MANY_ROWS_PER_CELL * start[:-1].size:
        return start
    counts = count_cells(cheapest(costs, codes, start), codes, start[:-1].shape)
    low, high = cell_bounds(counts.sum(axis=1), sizes, tolerance)
    if np.array_equal(counts.sum(axis=0), sizes) and ((low <= counts) & (counts <= high)).all():
        return start
    few_costs, few_codes = costs[::8].copy(), codes[::8].copy()
    few_sizes = apportion(sizes, len(few_costs))
    return balancing_prices(few_costs, few_codes, few_sizes, tolerance, start)
