"""From nearly balanced labels to the guarantee, by moving the rows that lose least."""

from collections.abc import Callable

import numpy as np

from fairweave.cluster.balance._flow import (
    Assignment,
    balanced_assignment,
    cell_bounds,
    count_cells,
)
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.balance._sizes import with_minimum

_SPARE_ROWS = 48  # Each cell offers the flow this many rows more than it could need,
_SPARE_SHARE = 0.01  # and this share of its rows.


def round_to_guarantee(
    labels: np.ndarray,
    margins: np.ndarray,
    costs_of: Callable[[np.ndarray], np.ndarray],
    constraints: Constraints,
    prices: np.ndarray,
) -> Assignment:
    """Solve the balanced assignment for the rows near a border, and leave the others be.

    Parameters
    ----------
    labels : ndarray of shape (n_rows,)
        The clusters keep these sizes, unless one is below the minimum.
    margins : ndarray of shape (n_rows,)
        What each row would lose in its second-best cluster.
    costs_of : callable
        Given some rows, the cost of each cluster for each.
    constraints : Constraints
    prices : ndarray of shape (n_groups + 1, n_clusters)
        Prices at which `labels` are about the cheapest.
    """
    codes, tolerance, size_min = constraints
    n_groups, n_clusters = prices[:-1].shape
    counts = count_cells(labels, codes, (n_groups, n_clusters))
    sizes = with_minimum(counts.sum(axis=0), size_min)
    low, high = cell_bounds(counts.sum(axis=1), sizes, tolerance)
    # A repair takes at most this many paths, and each takes at most one row from any cell.
    allowed = np.clip(counts, low, high)
    n_paths = abs(counts - allowed).sum() + abs(allowed.sum(axis=0) - sizes).sum()
    n_free = np.minimum(counts, n_paths + _SPARE_ROWS + (_SPARE_SHARE * counts).astype(np.int64))

    rows = _lowest_in_each_cell(
        codes * n_clusters + labels, margins, counts.ravel(), n_free.ravel()
    )
    solved = balanced_assignment(
        costs_of(rows), codes[rows], sizes, tolerance, prices, settled=counts - n_free
    )
    labels = labels.copy()
    labels[rows] = solved.labels
    return Assignment(labels, solved.prices)


def _lowest_in_each_cell(
    cells: np.ndarray, margins: np.ndarray, counts: np.ndarray, n_wanted: np.ndarray
) -> np.ndarray:
    """Return the rows with the `n_wanted` lowest margins of each cell."""
    # NumPy sorts short integers by radix, in one pass.
    by_cell = np.argsort(cells.astype(np.min_scalar_type(len(counts))), kind="stable")
    is_wanted = np.ones(len(cells), bool)
    ends = np.cumsum(counts)
    for cell in np.flatnonzero(n_wanted < counts):
        rows = by_cell[ends[cell] - counts[cell] : ends[cell]]
        is_wanted[rows[np.argpartition(margins[rows], n_wanted[cell])[n_wanted[cell] :]]] = False
    return np.flatnonzero(is_wanted)
