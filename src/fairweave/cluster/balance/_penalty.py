"""Balance as a penalty, for searches that move one row at a time: the method of multipliers.

Each (group, cluster) has a Lagrange multiplier, and a quadratic penalty on the rows by which its
count misses the allowed range. Together they give a *surcharge* for each (group, cluster), which a
row adds to its cost. The surcharges follow every move, so a search steers itself towards balance,
even through ties. After each sweep the multipliers take over the penalties' slopes.

Such a search ends a few rows from the guarantee. The flow then moves those rows.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step

_SLACK = 0.5  # Rows by which a count may miss its target for free, since counts are whole.
_GROWTH = 2.0  # of a cluster's stiffness, after a sweep that did not halve its miss
_DECAY = 0.8  # after a sweep with a negligible miss
_MAX_BOOST = 1e3
_MOST_PER_ROW = 0.25  # of the scale. If one move changed a surcharge more, rows would only bounce.


class Penalty(NamedTuple):
    """The state of the method. Arrays over groups have one more row, for the clusters' sizes."""

    counts: np.ndarray  # (group, cluster)
    multipliers: np.ndarray  # (group, cluster)
    slopes: np.ndarray  # (group, cluster): the multiplier plus the penalty's derivative.
    stiffness: np.ndarray  # (group, cluster): the penalty's second derivative.
    surcharges: np.ndarray  # (group, cluster), without the extra row; columns may be padded.
    misses: np.ndarray  # (cluster,): the rows off at the end of the last sweep.
    boosts: np.ndarray  # (cluster,): a factor on the stiffness, raised while a miss persists.
    shares: np.ndarray  # (group,), without the extra row.
    size_min: np.ndarray  # (cluster,)
    tolerance: float

    def copy(self) -> "Penalty":
        """Return a penalty that can change without affecting this one."""
        return Penalty._make(map(copy, self))

    def prices(self) -> np.ndarray:
        """Return the surcharges as `balanced_assignment` takes its prices."""
        surcharges = self.surcharges[:, : self.counts.shape[1]].astype(np.float64)
        common = (surcharges - self.slopes[:-1]).mean(axis=0)
        return -np.vstack([self.slopes[:-1] + common, common])


def new_penalty(
    group_sizes: np.ndarray,
    n_clusters: int,
    tolerance: float,
    size_min: Any,
    width: int = 0,
    dtype: Any = np.float64,
) -> Penalty:
    """Return the penalty of empty clusters. `width` pads the surcharges' columns."""
    shape = (len(group_sizes) + 1, n_clusters)
    return Penalty(
        counts=np.zeros(shape),
        multipliers=np.zeros(shape),
        slopes=np.zeros(shape),
        stiffness=np.zeros(shape),
        surcharges=np.zeros((len(group_sizes), max(width, n_clusters)), dtype),
        misses=np.full(n_clusters, np.inf),
        boosts=np.ones(n_clusters),
        shares=group_sizes / group_sizes.sum(),
        size_min=np.full(n_clusters, size_min, np.float64),
        tolerance=float(tolerance),
    )


@hot_step
def update_surcharges(penalty: Penalty, cluster: int) -> None:
    """Work out a cluster's slopes and surcharges from its counts."""
    counts, multipliers, slopes, stiffness, surcharges, _, _, shares, size_min, tolerance = penalty
    n_groups = len(shares)
    size = counts[n_groups, cluster]
    shortfall = stiffness[n_groups, cluster] * (size - size_min[cluster])
    common = min(multipliers[n_groups, cluster] + shortfall, 0.0)
    slopes[n_groups, cluster] = common
    for group in range(n_groups):
        target = shares[group] * size
        excess = counts[group, cluster] - target
        free = stiffness[group, cluster] * (_SLACK + tolerance * target)
        slope = multipliers[group, cluster] + stiffness[group, cluster] * excess
        slope = max(slope - free, 0.0) + min(slope + free, 0.0)
        slopes[group, cluster] = slope
        # Any new row raises every group's target, and widens its allowed range.
        common -= shares[group] * (slope + tolerance * abs(slope))
    for group in range(n_groups):
        surcharges[group, cluster] = slopes[group, cluster] + common


@hot_step
def set_stiffness(penalty: Penalty, cluster: int, scale: float) -> None:
    """Make a count that is twice its target, or zero, add about `scale` to a row's surcharge."""
    n_groups = len(penalty.shares)
    size = max(penalty.counts[n_groups, cluster], penalty.size_min[cluster])
    for group in range(n_groups + 1):
        target = size * penalty.shares[group] if group < n_groups else size
        per_row = penalty.boosts[cluster] / max(target, 1.0)
        penalty.stiffness[group, cluster] = scale * min(per_row, _MOST_PER_ROW)
    update_surcharges(penalty, cluster)


@hot_step
def update_multipliers(penalty: Penalty, cluster: int, scale: float, negligible: float) -> float:
    """End a sweep for one cluster, and return about what it would cost to mend its imbalance.

    The penalty stiffens while a count misses its range by more than a `negligible` number of rows.
    """
    counts, multipliers, slopes, _, _, misses, boosts, shares, size_min, tolerance = penalty
    n_groups = len(shares)
    size = counts[n_groups, cluster]
    update_surcharges(penalty, cluster)
    multipliers[n_groups, cluster] = slopes[n_groups, cluster]
    correction = slopes[n_groups, cluster] * (size - size_min[cluster])
    miss = max(size_min[cluster] - size, 0.0)
    for group in range(n_groups):
        slope = slopes[group, cluster]
        multipliers[group, cluster] = slope
        excess = counts[group, cluster] - shares[group] * size
        free = _SLACK + tolerance * shares[group] * size
        correction += slope * excess - abs(slope) * free
        miss = max(miss, abs(excess) - free)
    if miss <= negligible:
        boosts[cluster] = max(_DECAY * boosts[cluster], 1.0)
    elif miss > misses[cluster] / 2:
        boosts[cluster] = min(_GROWTH * boosts[cluster], _MAX_BOOST)
    misses[cluster] = miss
    set_stiffness(penalty, cluster, scale)
    return max(correction, 0.0)
