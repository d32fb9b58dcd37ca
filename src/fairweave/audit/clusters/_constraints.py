"""Whether labels keep the constraints that were asked. Nothing is taken on a method's word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave._compute.arithmetic import ceil_div
from fairweave._inputs.options import check_options, integer, one_of
from fairweave.audit.clusters._proxies import contingency_table
from fairweave.audit.clusters._spread import GroupSpread
from fairweave.errors import InputError, Option
from fairweave.metrics import gap_beyond_tolerance, guarantee_allowance


@dataclass(frozen=True)
class SizeCheck:
    """The limits on rows, for all clusters or for each, and how many clusters lie outside them."""

    size_min: int | tuple[int, ...] | None
    size_max: int | tuple[int, ...] | None
    n_outside: int


@dataclass(frozen=True)
class KeyCheck:
    """The keys that several rows share, their rows, and the keys whose rule the labels break."""

    n_keys: int
    n_rows: int
    n_broken: int


@dataclass(frozen=True)
class Guarantee:
    """Whether each count is less than ``allowance + tolerance x target`` rows from its target.

    Attributes
    ----------
    tolerance : float
    allowance : float
        The heaviest unit in rows of average weight, or twice that for probabilities. Rounded up.
    gap : float
        The most by which a count is off its target, beyond what the tolerance allows.
    is_kept : bool
    """

    tolerance: float
    allowance: float
    gap: float
    is_kept: bool


@dataclass(frozen=True)
class ConstraintChecks:
    """Each constraint, checked against the labels. None for one that was not asked."""

    guarantee: Guarantee | None = None
    sizes: SizeCheck | None = None
    together: KeyCheck | None = None
    apart: KeyCheck | None = None


def check_sizes(sizes: np.ndarray, size_min: Any, size_max: Any) -> SizeCheck | None:
    """Hold the clusters' rows against limits in any form that the clusterers take."""
    if size_min is None and size_max is None:
        return None
    n_rows = int(sizes.sum())
    low = _limit(size_min, "size_min", len(sizes), even=n_rows // len(sizes))
    high = _limit(size_max, "size_max", len(sizes), even=ceil_div(n_rows, len(sizes)))
    is_outside = (sizes < (low or 0)) | (sizes > (high or n_rows))
    return SizeCheck(low, high, int(is_outside.sum()))


def _limit(given: Any, name: str, n_clusters: int, even: int) -> int | tuple[int, ...] | None:
    if np.ndim(given) == 0:
        check_options({name: integer(1) | one_of("equal", None)}, **{name: given})
        return even if given == "equal" else given and int(given)
    if len(given) != n_clusters or not all(map(integer(1).accepts, given)):
        raise InputError(Option(name), f" needs a size for each of the {n_clusters:,} clusters.")
    return tuple(map(int, given))


def check_keys(keys: np.ndarray | None, labels: np.ndarray, *, together: bool) -> KeyCheck | None:
    """Count the keys, as coded in `RowRules`, whose rows lie in several clusters or share one."""
    if keys is None or not (has_key := keys >= 0).any():
        return None
    table = contingency_table(keys[has_key], labels[has_key])
    n_rows = np.bincount(table.row, table.data)
    n_clusters = np.bincount(table.row)
    is_broken = n_clusters > 1 if together else n_clusters < n_rows
    is_shared = n_rows > 1
    return KeyCheck(int(is_shared.sum()), int(n_rows[is_shared].sum()), int(is_broken.sum()))


def check_guarantee(
    spreads: Sequence[GroupSpread],
    tolerance: float,
    weights: np.ndarray | None,
    together: np.ndarray | None,
    is_expected: bool,
) -> Guarantee:
    """Hold every count of `spreads` against the guarantee. `weights` have a mean of 1."""
    heaviest = 1.0 if weights is None else float(weights.max())
    if together is not None:
        unit_weights = np.bincount(together + 1, weights)[1:]
        heaviest = max(heaviest, float(unit_weights.max(initial=0)))
    allowance = guarantee_allowance(heaviest, is_expected)
    tables = [np.array(spread.counts).T for spread in spreads]
    gap = max(0.0, *(gap_beyond_tolerance(each, each.sum(axis=0), tolerance) for each in tables))
    return Guarantee(tolerance, math.ceil(10 * allowance - 1e-9) / 10, gap, gap < allowance)
