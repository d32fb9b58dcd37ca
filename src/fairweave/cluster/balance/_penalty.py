"""The constraints as a penalty, for searches that move one unit at a time.

This is the method of multipliers. Each (group, cluster) has a Lagrange multiplier, and a quadratic
penalty on the amount by which it misses its allowed range. So has each cluster's size. Together
they give a *surcharge* for each (group, cluster), which a unit adds to its cost. The surcharges
follow every move, so a search steers itself towards balance, even through ties. After each sweep
the multipliers take over the penalties' slopes.

Such a search ends a few rows from the guarantee. An exact assignment then moves those rows.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.csr import Csr
from fairweave._compute.kernels import hot_step, unsigned
from fairweave.cluster.balance._constraints import Constraints

_SLACK = 0.5  # Units by which an amount may miss its target for free, since units are whole.
_FEW_GROUPS = 4  # With more, no sizes let every count be the nearest to its target,
_WIDE_SLACK = 0.95  # and the slack must be nearly all that the guarantee allows.
_LARGE_UNIT = 4.0  # times the mean mass. Heavier units give no more slack.
_GROWTH = 2.0  # of a cluster's stiffness, after a sweep that did not halve its miss
_DECAY = 0.8  # after a sweep with a negligible miss
_MAX_BOOST = 200.0
_MOST_PER_ROW = 0.25  # of the scale. If one move changed a surcharge more, rows would only bounce.
_FIRST_KEY_CHARGE = 0.02  # of the scale
_KEY_GROWTH = 2.0


class Penalty(NamedTuple):
    """The state of the method. Arrays over groups have one more row, for the clusters' sizes."""

    counts: np.ndarray  # (group, cluster)
    multipliers: np.ndarray  # (group, cluster)
    slopes: np.ndarray  # (group, cluster): the multiplier plus the penalty's derivative.
    stiffness: np.ndarray  # (group, cluster): the penalty's second derivative.
    surcharges: np.ndarray  # (group, cluster); the columns may be padded.
    clusters: np.ndarray  # A record for each cluster: see `_CLUSTER`.
    shares: np.ndarray  # (group,), without the extra row.
    key_counts: np.ndarray  # (key, cluster)
    key_charges: np.ndarray  # (key,): for joining a unit of the same key.
    n_attributes: float  # The groups' amounts add up to this many times the mass.
    tolerance: float
    unit: float  # The mass that counts as one row's.
    slack: float  # The amount by which a group may miss its target for free.

    def copy(self) -> "Penalty":
        """Return a penalty that can change without affecting this one."""
        return Penalty._make(map(copy, self))

    def prices(self) -> np.ndarray:
        """Return the surcharges as `balanced_assignment` takes its prices."""
        surcharges = self.surcharges[:, : self.counts.shape[1]].astype(np.float64)
        common = (surcharges[:-1] - self.slopes[:-1]).mean(axis=0) + surcharges[-1]
        return -np.vstack([self.slopes[:-1] + common, common])

    def net_costs(self, costs: np.ndarray, constraints: Constraints, units: Any) -> np.ndarray:
        """Return the `costs` of some units, with their surcharges added."""
        surcharges = self.surcharges[:, : costs.shape[1]]
        if constraints.steers_by_codes:
            return costs + (surcharges[:-1] + surcharges[-1])[constraints.codes[units]]
        by_size = np.outer(constraints.units.sizes[units], surcharges[-1])
        return costs + constraints.steered_amounts[units] @ surcharges[:-1] + by_size


_CLUSTER = np.dtype(
    [
        ("size_min", float),
        ("size_max", float),
        ("mass", float),
        ("scale", float),  # A typical difference between a row's costs.
        ("miss", float),  # The amount off at the end of the last sweep.
        ("boost", float),  # A factor on the stiffness, raised while a miss persists.
    ]
)


def new_penalty(
    constraints: Constraints, n_clusters: int, width: int = 0, dtype: Any = np.float64
) -> Penalty:
    """Return the penalty of empty clusters. `width` pads the surcharges' columns."""
    totals = constraints.steered_totals()
    masses = constraints.masses
    mass = float(len(constraints) if masses is None else masses.sum()) or 1.0
    shape = (len(totals) + 1, n_clusters)
    n_keys = 0 if constraints.keys is None else constraints.keys.shape[1]
    clusters = np.zeros(n_clusters, _CLUSTER)
    clusters["size_min"] = constraints.size_min
    clusters["size_max"] = constraints.size_max
    clusters["miss"] = np.inf
    clusters["boost"] = 1
    unit = min(constraints.aim, _LARGE_UNIT * mass / len(constraints))
    return Penalty(
        counts=np.zeros(shape),
        multipliers=np.zeros(shape),
        slopes=np.zeros(shape),
        stiffness=np.zeros(shape),
        surcharges=np.zeros((shape[0], max(width, n_clusters)), dtype),
        clusters=clusters,
        shares=totals / mass,
        key_counts=np.zeros((n_keys, n_clusters), np.int32),
        key_charges=np.zeros(n_keys),
        n_attributes=float(round(totals.sum() / mass) or 1),
        tolerance=float(constraints.tolerance),
        unit=unit,
        slack=unit * (_SLACK if len(totals) <= _FEW_GROUPS else _WIDE_SLACK),
    )


@hot_step
def add_surcharges(members: Csr, unit: int, surcharges: np.ndarray, costs: np.ndarray) -> None:
    """Add what a unit pays in each cluster to its `costs`."""
    for entry in range(unsigned(members.indptr[unit]), unsigned(members.indptr[unit + 1])):
        group, amount = members.indices[entry], members.data[entry]
        for cluster in range(len(costs)):
            costs[cluster] += amount * surcharges[group, cluster]


@hot_step
def add_key_charges(keys: Csr, unit: int, own: int, penalty: Penalty, costs: np.ndarray) -> None:
    """Add the charges for joining a unit of the same key. They rise while the unit is with one."""
    key_counts, key_charges = penalty.key_counts, penalty.key_charges
    for key in keys.indices[keys.indptr[unit] : keys.indptr[unit + 1]]:
        if own >= 0 and key_counts[key, own] > 1:
            first_charge = _FIRST_KEY_CHARGE * penalty.clusters[own].scale
            key_charges[key] = min(max(_KEY_GROWTH * key_charges[key], first_charge), 1e30)
        for cluster in range(len(costs)):
            costs[cluster] += key_charges[key] * (key_counts[key, cluster] - (cluster == own))


@hot_step
def count_unit(matrix: Csr, unit: int, cluster: int, times: int, counts: np.ndarray) -> None:
    """Add a unit's members, or its keys, to a cluster's counts. Negative `times` take them off."""
    for entry in range(unsigned(matrix.indptr[unit]), unsigned(matrix.indptr[unit + 1])):
        counts[matrix.indices[entry], cluster] += times * matrix.data[entry]


@hot_step
def update_surcharges(penalty: Penalty, cluster: int) -> None:
    """Work out a cluster's mass, slopes and surcharges from its counts."""
    counts, multipliers, slopes, stiffness, surcharges = penalty[:5]
    shares, tolerance, state = penalty.shares, penalty.tolerance, penalty.clusters[cluster]
    n_groups = len(shares)
    size = counts[n_groups, cluster]
    multiplier, size_stiffness = multipliers[n_groups, cluster], stiffness[n_groups, cluster]
    too_small = min(multiplier + size_stiffness * (size - state.size_min), 0.0)
    too_large = max(multiplier + size_stiffness * (size - state.size_max), 0.0)
    slopes[n_groups, cluster] = surcharges[n_groups, cluster] = too_small + too_large

    mass = 0.0
    for group in range(n_groups):
        mass += counts[group, cluster]
    state.mass = mass = mass / penalty.n_attributes
    common = 0.0
    for group in range(n_groups):
        target = shares[group] * mass
        excess = counts[group, cluster] - target
        free = stiffness[group, cluster] * (penalty.slack + tolerance * target)
        slope = multipliers[group, cluster] + stiffness[group, cluster] * excess
        slope = max(slope - free, 0.0) + min(slope + free, 0.0)
        slopes[group, cluster] = slope
        # Any new row raises every group's target, and widens its allowed range.
        common -= shares[group] * (slope + tolerance * abs(slope))
    common /= penalty.n_attributes
    for group in range(n_groups):
        surcharges[group, cluster] = slopes[group, cluster] + common


@hot_step
def set_stiffness(penalty: Penalty, cluster: int, scale: float) -> None:
    """Make an amount that is twice its target, or zero, add about `scale` to a row's surcharge."""
    n_groups = len(penalty.shares)
    state = penalty.clusters[cluster]
    state.scale = scale
    size = max(penalty.counts[n_groups, cluster], state.size_min)
    for group in range(n_groups + 1):
        target = size * penalty.shares[group] if group < n_groups else size
        per_row = state.boost / max(target, 1.0)
        penalty.stiffness[group, cluster] = scale * min(per_row, _MOST_PER_ROW / penalty.unit)
    update_surcharges(penalty, cluster)


@hot_step
def update_multipliers(penalty: Penalty, cluster: int, scale: float, negligible: float) -> float:
    """End a sweep for one cluster, and return about what it would cost to mend its imbalance.

    The penalty stiffens while an amount misses its range by more than `negligible` units.
    """
    counts, multipliers, slopes = penalty[:3]
    shares, state = penalty.shares, penalty.clusters[cluster]
    n_groups = len(shares)
    size = counts[n_groups, cluster]
    update_surcharges(penalty, cluster)
    if 2 * scale < state.scale:
        # The cluster has come much nearer to others, as when rows join a lone outlier. Multipliers
        # of the old scale would now swamp all costs.
        for group in range(n_groups + 1):
            slopes[group, cluster] *= 2 * scale / state.scale
    multipliers[n_groups, cluster] = slope = slopes[n_groups, cluster]
    correction = slope * (size - (state.size_min if slope < 0 else state.size_max))
    miss = max(state.size_min - size, size - state.size_max, 0.0)
    for group in range(n_groups):
        multipliers[group, cluster] = slope = slopes[group, cluster]
        target = shares[group] * state.mass
        excess = counts[group, cluster] - target
        free = penalty.slack + penalty.tolerance * target
        correction += slope * excess - abs(slope) * free
        miss = max(miss, abs(excess) - free)
    if miss <= negligible * penalty.unit:
        state.boost = max(_DECAY * state.boost, 1.0)
    elif miss > state.miss / 2:
        state.boost = min(_GROWTH * state.boost, _MAX_BOOST)
    state.miss = miss
    set_stiffness(penalty, cluster, scale)
    return max(correction, 0.0)
