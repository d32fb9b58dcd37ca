"""From nearly balanced labels to the guarantee, by moving the units that lose least."""

from collections.abc import Callable, Iterator

import numpy as np

from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._count_table import balanced_counts
from fairweave.cluster.balance._flow import (
    Assignment,
    balanced_assignment,
    cell_bounds,
    count_cells,
)
from fairweave.cluster.balance._penalty import Penalty
from fairweave.cluster.balance._program import (
    Pool,
    conflicted_units,
    is_tiny,
    solve_for_aim,
    solve_program,
)
from fairweave.cluster.balance._sizes import within_limits

_SPARE_ROWS = 48  # Each cell offers this many units more than it could need,
_SPARE_SHARE = 0.01  # and this share of its units.
_SPARE_MOVES = (3, 12, 48, 200, 1000)  # for each (group, cluster), in each try of the program
_CLUSTERS_ON_A_PATH = 4  # A generous guess at how many clusters one repair passes through.
_SIZE_TRIALS = 6

CostsOf = Callable[[np.ndarray], np.ndarray]


def round_to_guarantee(
    labels: np.ndarray,
    margins: np.ndarray,
    costs_of: CostsOf,
    constraints: Constraints,
    penalty: Penalty,
    scale: float,
) -> np.ndarray:
    """Solve the balanced assignment for the units near a border, and leave the others be.

    Parameters
    ----------
    labels : ndarray of shape (n_units,)
    margins : ndarray of shape (n_units,)
        What each unit would lose in its second-best cluster.
    costs_of : callable
        Given some units, the cost of each cluster for each.
    constraints : Constraints
    penalty : Penalty
        With surcharges at which `labels` are about the cheapest.
    scale : float
        The size of the whole objective.

    Returns
    -------
    labels : ndarray of shape (n_units,)
        Where the constraints conflict, the nearest that were found. `checked_miss` tells.
    """
    if penalty.counts.shape[1] == 1:
        return labels
    if constraints.amounts is None:
        return _by_flow(labels, margins, costs_of, constraints, penalty.prices()).labels
    # The flow holds the sizes fixed, which costs too much where each row matters.
    if constraints.steers_by_codes and not is_tiny(len(labels), penalty.counts.shape[1]):
        labels, prices = _by_flow(labels, margins, costs_of, constraints, penalty.prices())
        counts = count_cells(labels, constraints.codes, prices[:-1].shape)
        wanted = balanced_counts(counts, prices[:-1], constraints)
        if wanted is counts:
            return labels
        if wanted is not None:
            return _by_flow(labels, margins, costs_of, constraints, prices, wanted).labels

    def pools() -> Iterator[tuple[Pool, int]]:
        n_clusters = penalty.counts.shape[1]
        counts = count_cells(labels, constraints.codes, (constraints.codes.max() + 1, n_clusters))
        conflicted = conflicted_units(labels, constraints, n_clusters)
        n_off = int(penalty.clusters["miss"].sum())
        for n_spare in _SPARE_MOVES:
            n_free = n_off + _SPARE_ROWS * n_spare + (_SPARE_SHARE * counts).astype(np.int64)
            units = _lowest_in_each_cell(labels, margins, constraints.codes, counts, n_free)
            units = np.union1d(units, conflicted)
            costs = costs_of(units)
            yield Pool(units, costs, penalty.net_costs(costs, constraints, units)), n_spare

    if constraints.aim < constraints.allowance:
        solved = solve_for_aim(labels, pools(), constraints, scale)
        if solved is not None:
            return solved
    return solve_program(labels, pools(), constraints, scale)


def with_better_sizes(
    costs: np.ndarray, labels: np.ndarray, constraints: Constraints
) -> np.ndarray:
    """Try a few sizes that differ by one row, which matters where clusters are small.

    `labels` keep the `constraints`, which must be plain ones, and so does the result.
    """
    rows = np.arange(len(labels))
    n_clusters = costs.shape[1]
    best_moves = np.full((n_clusters, n_clusters), np.inf)
    np.minimum.at(best_moves, labels, costs - costs[rows, labels, None])
    prices = None
    for move in np.argsort(best_moves, axis=None)[:_SIZE_TRIALS]:
        source, target = divmod(move, n_clusters)
        sizes = np.bincount(labels, minlength=n_clusters)
        sizes[source] -= 1
        sizes[target] += 1
        if best_moves[source, target] < 0 and (within_limits(sizes, constraints) == sizes).all():
            trial, prices = balanced_assignment(
                costs, constraints.codes, sizes, constraints.tolerance, prices
            )
            if costs[rows, trial].sum() < costs[rows, labels].sum():
                labels = trial
    return labels


def margins_of(net_costs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return what each unit would lose in the best cluster but its own. Overwrites `net_costs`."""
    units = np.arange(len(labels))
    own = net_costs[units, labels]
    net_costs[units, labels] = np.inf
    return net_costs.min(axis=1) - own


def _by_flow(
    labels: np.ndarray,
    margins: np.ndarray,
    costs_of: CostsOf,
    constraints: Constraints,
    prices: np.ndarray,
    wanted: np.ndarray | None = None,
) -> Assignment:
    """Balance single rows by their codes, or give them the `wanted` counts.

    The sizes change only to meet a limit.
    """
    codes, tolerance = constraints.codes, constraints.tolerance
    counts = count_cells(labels, codes, prices[:-1].shape)
    sizes = within_limits(counts.sum(axis=0), constraints)
    low, high = cell_bounds(counts.sum(axis=1), sizes, tolerance)
    # A repair takes at most this many paths, and each takes at most one row from any cell.
    allowed = np.clip(counts, low, high) if wanted is None else wanted
    n_paths = abs(counts - allowed).sum() + abs(allowed.sum(axis=0) - sizes).sum()
    # Among many clusters, few of the paths pass any one cell. A solution still exists as long as
    # each cell can shrink to its lowest count.
    n_passing = n_paths * _CLUSTERS_ON_A_PATH // len(sizes)
    surplus = counts - (low if wanted is None else wanted)
    n_needed = np.minimum(n_paths, np.maximum(n_passing, surplus))
    n_free = np.minimum(counts, n_needed + _SPARE_ROWS + (_SPARE_SHARE * counts).astype(np.int64))

    rows = _lowest_in_each_cell(labels, margins, codes, counts, n_free)
    solved = balanced_assignment(
        costs_of(rows), codes[rows], sizes, tolerance, prices, counts - n_free, wanted
    )
    labels = labels.copy()
    labels[rows] = solved.labels
    return Assignment(labels, solved.prices)


def _lowest_in_each_cell(
    labels: np.ndarray,
    margins: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    n_wanted: np.ndarray,
) -> np.ndarray:
    """Return the units with the `n_wanted` lowest margins of each (group, cluster)."""
    cells = codes * counts.shape[1] + labels
    counts, n_wanted = counts.ravel(), n_wanted.ravel()
    # NumPy sorts short integers by radix, in one pass.
    by_cell = np.argsort(cells.astype(np.min_scalar_type(len(counts))), kind="stable")
    is_wanted = np.ones(len(cells), bool)
    ends = np.cumsum(counts)
    for cell in np.flatnonzero(n_wanted < counts):
        units = by_cell[ends[cell] - counts[cell] : ends[cell]]
        is_wanted[units[np.argpartition(margins[units], n_wanted[cell])[n_wanted[cell] :]]] = False
    return np.flatnonzero(is_wanted)
