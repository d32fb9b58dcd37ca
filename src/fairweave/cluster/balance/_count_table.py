"""Counts of each (intersection, cluster) that balance every attribute too."""

import numpy as np
from scipy import sparse

from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._flow import cell_bounds
from fairweave.cluster.balance._highs import Program


def balanced_counts(
    counts: np.ndarray, prices: np.ndarray, constraints: Constraints
) -> np.ndarray | None:
    """Change `counts` cheaply until each label is in range too, or return None.

    Parameters
    ----------
    counts : ndarray of shape (n_intersections, n_clusters)
        Each is in range already. The sums of the rows and of the columns stay as they are.
    prices : ndarray like `counts`
        What one more row in each cell would cost.
    constraints : Constraints
        Whose codes are the intersections.
    """
    label_matrix = constraints.label_matrix
    tolerance = constraints.tolerance
    n_groups, n_clusters = counts.shape
    sizes = counts.sum(axis=0)
    by_label = (label_matrix @ counts).astype(np.int64)
    low, high = cell_bounds(by_label.sum(axis=1), sizes, tolerance)
    if ((low <= by_label) & (by_label <= high)).all():
        return counts

    cell_low, cell_high = cell_bounds(counts.sum(axis=1), sizes, tolerance)
    sums = sparse.vstack(
        [
            sparse.kron(sparse.eye_array(n_groups), np.ones((1, n_clusters))),
            sparse.kron(np.ones((1, n_groups)), sparse.eye_array(n_clusters)),
            sparse.kron(label_matrix, sparse.eye_array(n_clusters)),
        ]
    )
    # The variables are each cell's gain, and then its loss. Prices hold for small changes only,
    # so any change costs a little more.
    prices = (prices - prices.mean(axis=1, keepdims=True)).ravel()
    friction = 0.1 * abs(prices).mean() or 1.0
    most = np.r_[(cell_high - counts).ravel(), (counts - cell_low).ravel()]
    free = np.flatnonzero(most)
    unchanged = np.zeros(n_groups + n_clusters)
    program = Program(
        costs=(np.r_[prices, -prices] + friction)[free],
        matrix=sparse.hstack([sums, -sums], "csr")[:, free],
        low=np.r_[unchanged, (low - by_label).ravel()],
        high=np.r_[unchanged, (high - by_label).ravel()],
        most=most[free],
        is_integer=np.ones(len(free), bool),
        gap=friction * (10 + counts.size / 10),
    )
    if (solved := program.solve_near_relaxation(constraints.time_limit)) is None:
        return None
    changes = np.zeros(len(most), np.int64)
    changes[free] = solved
    gains, losses = changes.reshape(2, n_groups, n_clusters)
    return counts + gains - losses
