"""The clusterers' guarantee: each count is less than ``allowance + tolerance x target`` off."""

import numpy as np

_PROBABILITY_ALLOWANCE = 2.0  # times the heaviest unit


def guarantee_allowance(heaviest_unit: float, is_expected: bool) -> float:
    """Return the allowance, in rows of average weight.

    A unit is a row, or the rows that must stay together. `is_expected` says that the groups are
    probabilities.
    """
    return float(heaviest_unit) * (_PROBABILITY_ALLOWANCE if is_expected else 1.0)


def gap_beyond_tolerance(counts: np.ndarray, sizes: np.ndarray, tolerance: float) -> float:
    """Return the most by which a count is off its target, less ``tolerance x target``.

    `counts` has the shape (n_groups, n_clusters). A target is the group's share of all rows, times
    the cluster's size. The groups may overlap.
    """
    # The division comes last, so that a gap of exactly one row never reads as less.
    total = sizes.sum()
    targets = np.outer(counts.sum(axis=1), sizes)
    return float((np.abs(counts * total - targets) - tolerance * targets).max() / total)
