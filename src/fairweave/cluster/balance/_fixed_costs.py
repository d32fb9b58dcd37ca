"""The balanced assignment for costs that do not depend on the labels, under any constraints."""

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave.cluster.balance._constraints import Constraints, Units
from fairweave.cluster.balance._penalty import (
    Penalty,
    add_key_charges,
    add_surcharges,
    count_unit,
    new_penalty,
    update_multipliers,
    update_surcharges,
)
from fairweave.cluster.balance._rounding import margins_of, round_to_guarantee

_MOST_SWEEPS = 60
_FEWEST_SWEEPS = 12


def assign_exactly(costs: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Return cheap labels for the units that keep the constraints. `costs` are for whole units."""
    labels, penalty = nearly_balanced(costs, constraints)
    margins = margins_of(penalty.net_costs(costs, constraints, slice(None)), labels)
    scale = float((costs.mean(axis=1) - costs.min(axis=1)).sum()) / 10
    return round_to_guarantee(labels, margins, costs.__getitem__, constraints, penalty, scale)


def nearly_balanced(costs: np.ndarray, constraints: Constraints) -> tuple[np.ndarray, Penalty]:
    """Return labels that are a few units from the constraints, and the surcharges behind them."""
    n_units, n_clusters = costs.shape
    penalty = new_penalty(constraints, n_clusters)
    labels = np.full(n_units, -1, np.int32)
    scale = float((costs.mean(axis=1) - costs.min(axis=1)).sum() / constraints.n_rows) or 1.0
    order = np.random.default_rng(0).permutation(n_units)
    _sweep_until_balanced(costs, order, constraints.units, penalty, scale, labels)
    return labels, penalty


@hot_step
def negligible_miss(penalty: Penalty, cluster: int) -> float:
    """Return the units off balance that are mere noise, and are left to the exact assignment."""
    return 2 + 0.1 * np.sqrt(penalty.counts[-1, cluster])


@hot_step
def choose_cluster(
    units: Units, unit: int, own: int, penalty: Penalty, times: int, costs: np.ndarray
) -> int:
    """Move a unit to its cheapest cluster, surcharges included, and return that cluster.

    `costs` is overwritten. `own` is -1 for a unit without a cluster. A move counts `times` times.
    """
    add_surcharges(units.members, unit, penalty.surcharges, costs)
    if len(penalty.key_charges):
        add_key_charges(units.keys, unit, own, penalty, costs)
    best = max(own, 0)
    for cluster in range(len(costs)):
        best = cluster if costs[cluster] < costs[best] else best
    if best != own:
        count_unit(units.members, unit, best, times, penalty.counts)
        count_unit(units.keys, unit, best, signed(1), penalty.key_counts)
        if own >= 0:
            count_unit(units.members, unit, own, -times, penalty.counts)
            count_unit(units.keys, unit, own, signed(-1), penalty.key_counts)
            update_surcharges(penalty, own)
            update_surcharges(penalty, best)
    return best


@kernel
def _sweep_until_balanced(
    costs: np.ndarray,
    order: np.ndarray,
    units: Units,
    penalty: Penalty,
    scale: float,
    labels: np.ndarray,
) -> None:
    net = np.empty(costs.shape[1])
    for sweep in range(_MOST_SWEEPS):
        for unit in order:
            for cluster in range(len(net)):
                net[cluster] = costs[unit, cluster]
            labels[unit] = choose_cluster(
                units, unit, signed(labels[unit]), penalty, signed(1), net
            )
        is_balanced = True
        for cluster in range(len(net)):
            negligible = negligible_miss(penalty, cluster)
            update_multipliers(penalty, cluster, scale, negligible)
            is_balanced &= penalty.clusters[cluster].miss <= negligible * penalty.unit
        if sweep >= _FEWEST_SWEEPS and is_balanced:
            break
