"""What all labels must keep, in the form that the searches and the exact assignment share.

Rows that must stay together form one *unit*, and any other row is a unit of its own. A unit has a
*size* in rows, a *mass* (its rows' weights, scaled to a mean of 1 for each row), and an *amount* of
that mass in each balanced group. The guarantee is that each group's amount in each cluster is less
than ``allowance + tolerance x target`` from its target, the group's share of the cluster's mass.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._compute.csr import Csr
from fairweave._inputs.groups import Groups
from fairweave._inputs.row_rules import RowRules
from fairweave.cluster.balance._time_limit import TimeLimit
from fairweave.errors import InputError, Option
from fairweave.metrics import gap_beyond_tolerance, guarantee_allowance

_MOST_RELAXED_GROUPS = 64
_SECONDS_TO_BALANCE = 20.0
_SECONDS_TO_COME_NEAR = 10.0
_SECONDS_TO_MEET_AIM = 5.0


class Units(NamedTuple):
    """The units, as kernels read them."""

    members: Csr  # (unit, steered group), and then a column for the unit's size.
    keys: Csr  # (unit, key): units that share a key must be apart.
    masses: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True, eq=False)
class Constraints:
    """The constraints on the labels of the units.

    Attributes
    ----------
    codes : ndarray of int32, shape (n_units,)
        A group for each unit. If `amounts` is None, these are the groups to balance.
    tolerance : float
    size_min, size_max : int or ndarray of shape (n_clusters,)
        In rows.
    amounts : csr_array of shape (n_units, n_groups), optional
        For groups that overlap, or units that are not single rows of weight 1.
    n_steered : int
        The searches steer by this many of the first groups. The others follow closely.
    masses, sizes : ndarray of shape (n_units,), optional
        None means all 1.
    keys : csr_array of shape (n_units, n_keys), optional
    allowance : float
    unit_of_row : ndarray of shape (n_rows,), optional
        None if each row is a unit.
    row_weights : ndarray of shape (n_rows,), optional
        The mass of each row. None means all 1.
    time_limit, nearest_time_limit, aim_time_limit : TimeLimit
        For the integer programs that look for balanced labels, for those that then look for the
        nearest, and for those that first try for the `aim`. All constraints that derive from these
        share them.
    """

    codes: np.ndarray
    tolerance: float
    size_min: Any
    size_max: Any
    amounts: sparse.csr_array | None = None
    n_steered: int = 0
    masses: np.ndarray | None = None
    sizes: np.ndarray | None = None
    keys: sparse.csr_array | None = None
    allowance: float = 1.0
    unit_of_row: np.ndarray | None = None
    row_weights: np.ndarray | None = None
    time_limit: TimeLimit = field(default_factory=lambda: TimeLimit(_SECONDS_TO_BALANCE))
    nearest_time_limit: TimeLimit = field(default_factory=lambda: TimeLimit(_SECONDS_TO_COME_NEAR))
    aim_time_limit: TimeLimit = field(default_factory=lambda: TimeLimit(_SECONDS_TO_MEET_AIM))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def n_rows(self) -> int:
        """The rows in all units."""
        return len(self) if self.sizes is None else int(self.sizes.sum())

    @property
    def has_unit_masses(self) -> bool:
        """Whether every unit is one row of weight 1."""
        return self.masses is None

    @property
    def is_weighted(self) -> bool:
        """Whether some unit's mass differs from its number of rows."""
        return not np.array_equal(self.or_ones(self.masses), self.or_ones(self.sizes))

    @property
    def limits_each_cluster(self) -> bool:
        """Whether the clusters have limits of their own, so that their numbers matter."""
        return bool(np.ndim(self.size_min) or np.ndim(self.size_max))

    @property
    def groups_overlap(self) -> bool:
        """Whether a typical unit is in several of the groups that the searches steer by."""
        return self.amounts is not None and self.steered_amounts.nnz >= 2 * len(self)

    @cached_property
    def aim(self) -> float:
        """The allowance to try for first: that of the typical row's unit, not of the largest."""
        if self.sizes is None or self.is_weighted:
            return self.allowance
        typical_size = np.quantile(np.repeat(self.sizes, self.sizes), 0.5, method="lower")
        return self.allowance * float(typical_size) / float(self.sizes.max())

    @cached_property
    def steers_by_codes(self) -> bool:
        """Whether a search needs to know no more of a unit than its code."""
        if self.amounts is None:
            return True
        is_partition = self.allowance == 1 and self.steered_amounts.nnz == len(self)
        return self.has_unit_masses and self.keys is None and is_partition

    @cached_property
    def steered_amounts(self) -> sparse.csr_array:
        """The columns of `amounts` that the searches steer by."""
        if self.amounts is None:
            return one_hot(self.codes, self.n_steered)
        return self.amounts[:, : self.n_steered]

    @cached_property
    def label_matrix(self) -> sparse.csr_array:
        """Where the codes are intersections: 1 for each (label, code) that belong together."""
        assert self.amounts is not None
        examples = np.zeros(self.n_steered, np.int64)
        examples[self.codes] = np.arange(len(self))
        return sparse.csr_array(self.amounts[examples][:, self.n_steered :].T)

    @cached_property
    def units(self) -> Units:
        """The units, for kernels."""
        sizes = self.or_ones(self.sizes)
        members = sparse.hstack([self.steered_amounts, sparse.csr_array(sizes[:, None])], "csr")
        keys = sparse.csr_array((len(self), 0)) if self.keys is None else self.keys
        return Units(Csr.of(members), Csr.of(keys), self.or_ones(self.masses), sizes)

    def row_masses(self) -> np.ndarray:
        """Return the mass of each row, rather than of each unit."""
        return np.ones(self.n_rows) if self.row_weights is None else self.row_weights

    def or_ones(self, values: np.ndarray | None) -> np.ndarray:
        """Return the masses or the sizes as floats, also where they are all 1."""
        return np.ones(len(self)) if values is None else values.astype(np.float64, copy=False)

    def steered_totals(self) -> np.ndarray:
        """Return the amount of each steered group in all units."""
        if self.steers_by_codes:
            return np.bincount(self.codes, minlength=self.n_steered).astype(np.float64)
        return self.steered_amounts.sum(axis=0)

    def take(self, units: np.ndarray | slice) -> Self:
        """Return the constraints of some units, with the limits on sizes scaled to their rows."""
        parts = ("codes", "amounts", "masses", "sizes", "keys")
        given = {name: value for name in parts if (value := getattr(self, name)) is not None}
        taken = replace(
            self, unit_of_row=None, row_weights=None, **{name: given[name][units] for name in given}
        )
        size_min = np.maximum(self.size_min * taken.n_rows // self.n_rows, np.sign(self.size_min))
        size_max = np.ceil(self.size_max * taken.n_rows / self.n_rows).astype(np.int64)
        return replace(taken, size_min=size_min, size_max=size_max)

    def in_order(self, rows: np.ndarray) -> Self:
        """Return the same constraints for the rows in another order."""
        weights = None if self.row_weights is None else self.row_weights[rows]
        if self.unit_of_row is None:
            return replace(self.take(rows), row_weights=weights)
        return replace(self, unit_of_row=self.unit_of_row[rows], row_weights=weights)

    def relaxed(self) -> "Constraints":
        """Return like constraints on single rows, which a flow can keep."""
        codes = self.of_rows(self.codes)
        if self.amounts is not None:
            # The rarest groups become one.
            ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
            codes = np.minimum(ranks, _MOST_RELAXED_GROUPS - 1).astype(np.int32)[codes]
        size_min, size_max = int(np.min(self.size_min)), int(np.max(self.size_max))
        return Constraints(codes, self.tolerance, size_min, size_max, n_steered=codes.max() + 1)

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        """Return for each row the value, such as the label, of its unit."""
        return values if self.unit_of_row is None else values[self.unit_of_row]

    def of_units(self, labels: np.ndarray) -> np.ndarray:
        """Return for each unit the label of one of its rows."""
        if self.unit_of_row is None:
            return labels
        unit_labels = np.empty(len(self), labels.dtype)
        unit_labels[self.unit_of_row] = labels
        return unit_labels

    def miss(self, labels: np.ndarray) -> float:
        """Return by how much the worst group's amount passes its allowed range, or a value < 0."""
        amounts = self.steered_amounts if self.amounts is None else self.amounts
        masses = np.bincount(labels, self.masses)
        counts = (amounts.T @ one_hot(labels, len(masses))).toarray()
        return gap_beyond_tolerance(counts, masses, self.tolerance) - self.allowance

    def keeps_sizes_and_keys(self, labels: np.ndarray, n_clusters: int) -> bool:
        """Say whether the units' labels keep all that must hold exactly."""
        sizes = np.bincount(labels, self.sizes, n_clusters)
        if (sizes < self.size_min).any() or (sizes > self.size_max).any():
            return False
        return self.keys is None or bool((self.keys.T @ one_hot(labels, n_clusters)).max() <= 1)

    def miss_rank(self, labels: np.ndarray, n_clusters: int) -> float:
        """Return a key that sorts the labels of exact assignments: 0 if all holds, else above."""
        if self.amounts is None:
            return 0.0
        if not self.keeps_sizes_and_keys(labels, n_clusters):
            return np.inf
        miss = self.miss(labels)
        return 0.0 if miss < 0 else self.allowance + miss


def one_hot(codes: np.ndarray, n_columns: int, values: Any = None) -> sparse.csr_array:
    """Return the matrix with a 1, or the row's value, in column ``codes[row]`` of each row."""
    values = np.ones(len(codes)) if values is None else values
    return sparse.csr_array((values, codes, np.arange(len(codes) + 1)), (len(codes), n_columns))


def balance_constraints(
    groups: Groups | None, n_rows: int, rules: RowRules, tolerance: float, intersections: bool
) -> Constraints:
    """Return the constraints of these groups and rules, without limits on the sizes.

    None for `groups` balances nothing.
    """
    codes = np.zeros(n_rows, np.int32) if groups is None else present_codes(groups)
    plain = Constraints(codes, tolerance, 1, n_rows, n_steered=int(codes.max()) + 1)
    is_plain = groups is None or (len(groups.labels) == 1 and groups.probabilities is None)
    if is_plain and rules.is_empty:
        return plain

    amounts, n_steered = plain.steered_amounts, plain.n_steered
    if groups is not None and not is_plain:
        each_label = groups.membership()
        each_label = each_label[:, np.flatnonzero(each_label.sum(axis=0))]
        if intersections and groups.probabilities is None:
            amounts = sparse.hstack([amounts, each_label], "csr")
        else:
            amounts, n_steered = each_label, each_label.shape[1]
    masses = None
    if rules.weights is not None:
        masses = rules.weights / rules.weights.max()
        masses /= masses.mean()
        amounts = sparse.csr_array(sparse.diags_array(masses) @ amounts)
    keys = None
    if rules.apart is not None:
        is_keyed = rules.apart >= 0
        keys = one_hot(np.maximum(rules.apart, 0), rules.apart.max() + 1, is_keyed.astype(float))
        keys.eliminate_zeros()
    by_row = replace(
        plain, amounts=amounts, n_steered=n_steered, masses=masses, keys=keys, row_weights=masses
    )
    constraints = by_row if rules.together is None else _in_units(by_row, rules.together)
    heaviest = constraints.or_ones(constraints.masses).max()
    is_expected = groups is not None and groups.probabilities is not None
    return replace(constraints, allowance=guarantee_allowance(heaviest, is_expected))


def present_codes(groups: Groups) -> np.ndarray:
    """Return the rows' groups, numbered without those that hold no row."""
    is_present = groups.sizes > 0
    if is_present.all():
        return groups.codes
    return (np.cumsum(is_present, dtype=np.int32) - 1)[groups.codes]


def unit_codes(together: np.ndarray) -> np.ndarray:
    """Return each row's unit: first those of the keys, and then one for each free row."""
    is_free = together < 0
    keys = np.where(is_free, together.max() + np.cumsum(is_free), together)
    return np.unique(keys, return_inverse=True)[1]


def _in_units(by_row: Constraints, together: np.ndarray) -> Constraints:
    """Add up the rows of each unit."""
    unit_of_row = unit_codes(together)
    summing = sparse.csr_array(one_hot(unit_of_row, unit_of_row.max() + 1).T)
    keys = None if by_row.keys is None else summing @ by_row.keys
    if keys is not None and keys.nnz and keys.data.max() > 1:
        unit, key = (part[keys.data.argmax()] for part in keys.tocoo().coords)
        rows = np.flatnonzero((unit_of_row == unit) & (by_row.keys[:, [key]].sum(axis=1) > 0))  # type: ignore[index]
        raise InputError(
            f"Data rows {rows[0] + 1:,} and {rows[1] + 1:,} share a key in both ",
            Option("together"),
            " and ",
            Option("apart"),
            ". Drop one of the two.",
        )
    return replace(
        by_row,
        codes=by_row.codes[summing.indices[summing.indptr[:-1]]],
        amounts=summing @ by_row.amounts,
        masses=summing @ by_row.or_ones(by_row.masses),
        sizes=np.diff(summing.indptr).astype(np.int64),
        keys=keys,
        unit_of_row=unit_of_row,
    )
