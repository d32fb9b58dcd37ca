"""Moving one node at a time to the cluster that suits the objective and the balance penalty best.

Both objectives are sums over clusters of a function of two totals: the weight `inside` a cluster,
counted from both ends, and its `volume`. All values are in units of edge weight, and are minimised.
"""

from typing import NamedTuple

import numpy as np

from fairweave._compute.csr import Csr
from fairweave._compute.kernels import hot_step, kernel, signed, unsigned
from fairweave.cluster.balance._penalty import (
    Penalty,
    add_key_charges,
    add_surcharges,
    count_unit,
    set_stiffness,
    update_multipliers,
    update_surcharges,
)
from fairweave.cluster.multilevel._levels import Level

_MULTIPLIER = 6364136223846793005  # of a linear congruential generator
_TRUSTED_MARGIN = 0.5  # The rest allows for changes in the clusters' volumes.


class CutObjective(NamedTuple):
    """Modularity at a resolution, or the normalized cut."""

    resolution: float = 1.0
    is_ncut: bool = False


class Partition(NamedTuple):
    """The clusters of one level's nodes, with the totals that moves need."""

    labels: np.ndarray
    links: np.ndarray  # (node, cluster): the weight between them.
    loops: np.ndarray  # (node,): the weight inside a node, from both ends.
    inside: np.ndarray  # (cluster,)
    volumes: np.ndarray  # (cluster,)


def new_partition(level: Level, labels: np.ndarray, penalty: Penalty) -> Partition:
    """Add up the totals of `labels`, and set the penalty's counts."""
    n_clusters = penalty.counts.shape[1]
    partition = Partition(
        labels=labels.astype(np.int32),
        links=np.zeros((len(labels), n_clusters), np.float32),
        loops=np.empty(len(labels)),
        inside=np.zeros(n_clusters),
        volumes=np.zeros(n_clusters),
    )
    penalty.counts[:] = 0
    penalty.key_counts[:] = 0
    _add_totals(level, partition, penalty)
    return partition


@kernel
def _add_totals(level: Level, partition: Partition, penalty: Penalty) -> None:
    indptr, indices, weights = level.edges
    labels, links, loops, inside, volumes = partition
    # Taken out of their tuples once: inside the loop, each access would count a reference.
    members, keys = level.units.members, level.units.keys
    counts, key_counts = penalty.counts, penalty.key_counts
    node_volumes = level.volumes
    for node in range(len(labels)):
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            links[node, unsigned(labels[indices[entry]])] += weights[entry]
        loops[node] = node_volumes[node]
        for cluster in range(len(volumes)):
            loops[node] -= links[node, cluster]
        cluster = signed(labels[node])
        inside[cluster] += links[node, cluster] + loops[node]
        volumes[cluster] += node_volumes[node]
        count_unit(members, node, cluster, signed(1), counts)
        count_unit(keys, node, cluster, signed(1), key_counts)


@hot_step
def _term(objective: CutObjective, inside: float, volume: float, total: float, k: int) -> float:
    """Return one cluster's part of the objective."""
    if objective.is_ncut:
        return -inside / (volume + 1e-9 * total) * total / (2 * k)
    return (objective.resolution * volume * volume / total - inside) / 2


@kernel
def value_of(objective: CutObjective, partition: Partition) -> float:
    """Return the objective."""
    inside, volumes = partition.inside, partition.volumes
    total = volumes.sum()
    value = 0.0
    for cluster in range(len(volumes)):
        value += _term(objective, inside[cluster], volumes[cluster], total, len(volumes))
    return value


@kernel
def move_costs(
    objective: CutObjective, level: Level, partition: Partition, out: np.ndarray
) -> None:
    """Write the change in the objective if a node alone moved to each cluster."""
    total = partition.volumes.sum()
    for node in range(len(out)):
        _joining_costs(objective, partition, node, level.volumes[node], total, out[node])
        own = out[node, partition.labels[node]]
        for cluster in range(out.shape[1]):
            out[node, cluster] -= own


@hot_step
def _joining_costs(
    objective: CutObjective,
    partition: Partition,
    node: int,
    volume: float,
    total: float,
    out: np.ndarray,
) -> None:
    """Write what the node adds to the objective in each cluster."""
    labels, links, loops, inside, volumes = partition
    k = len(volumes)
    own = labels[node]
    if objective.is_ncut:
        for cluster in range(k):
            sign = -1.0 if cluster == own else 1.0
            gained = sign * (2 * links[node, cluster] + loops[node])
            before = _term(objective, inside[cluster], volumes[cluster], total, k)
            after = _term(
                objective, inside[cluster] + gained, volumes[cluster] + sign * volume, total, k
            )
            out[cluster] = sign * (after - before)
    else:
        expected = objective.resolution * volume / total
        for cluster in range(k):
            out[cluster] = expected * volumes[cluster] - links[node, cluster]
        out[own] -= expected * volume


@hot_step
def _skew(members: Csr, node: int, mass: float, shares: np.ndarray, n_attributes: float) -> float:
    """Return the chi-squared distance of a node's mix of groups from the population's."""
    skew = -n_attributes * mass * mass
    for entry in range(unsigned(members.indptr[node]), unsigned(members.indptr[node + 1])):
        group = members.indices[entry]
        if group < len(shares) and shares[group] > 0:
            skew += members.data[entry] ** 2 / shares[group]
    return skew


@kernel
def anneal(
    objective: CutObjective,
    level: Level,
    partition: Partition,
    penalty: Penalty,
    order: np.ndarray,
    temperatures: np.ndarray,
    scale: float,
    negligible: float,
    seed: int,
) -> float:
    """Sweep once at each temperature, and return the value that balanced clusters would have.

    A node moves to the best other cluster if it loses less than a random threshold, of up to the
    temperature times the weight of its edges. `scale` and `negligible` are for the penalty.
    """
    indptr, indices, weights = level.edges
    members, keys, masses, sizes = level.units
    labels, links, loops, inside, volumes = partition
    counts, surcharges, stiffness = penalty.counts, penalty.surcharges, penalty.stiffness
    k = len(volumes)
    total = volumes.sum()
    costs = np.empty(k)
    state = unsigned(seed)
    correction = 0.0
    # Most nodes lie deep inside their cluster. Each is skipped until its neighbors' moves and the
    # drift of the surcharges could have used up the margin by which it last chose to stay.
    margins = np.full(len(labels), -np.inf, np.float32)
    drift = 0.0
    for cluster in range(k):
        set_stiffness(penalty, cluster, scale)
    for temperature in temperatures:
        earlier_surcharges = surcharges.copy()
        for node in order:
            volume = level.volumes[node]
            size = sizes[node]
            highest_threshold = temperature * (volume - loops[node])
            if margins[node] > size * drift + highest_threshold:
                continue
            _joining_costs(objective, partition, signed(node), volume, total, costs)
            add_surcharges(members, signed(node), surcharges, costs)
            old = signed(labels[node])
            has_key = keys.indptr[node + 1] > keys.indptr[node]
            if has_key:
                add_key_charges(keys, signed(node), old, penalty, costs)
            own_cost = costs[old]
            costs[old] = np.inf
            new = 0
            least = np.inf
            for cluster in range(k):
                new = cluster if costs[cluster] < least else new
                least = min(least, costs[cluster])
            # The surcharges are the penalty's slope. A node's own weight adds the curvature.
            curvature = 0.0
            if size > 1:
                skew = _skew(
                    members, signed(node), masses[node], penalty.shares, penalty.n_attributes
                )
                curvature = skew * (stiffness[-1, old] + stiffness[-1, new]) / 2
            state = state * unsigned(_MULTIPLIER) + unsigned(1)
            uniform = (state >> unsigned(40)) / 2.0**24
            loss = least + curvature - own_cost
            if loss >= uniform * highest_threshold:
                margins[node] = -np.inf if has_key else _TRUSTED_MARGIN * loss + size * drift
                continue
            margins[node] = -np.inf
            labels[node] = new
            inside[old] -= 2 * links[node, old] + loops[node]
            inside[new] += 2 * links[node, new] + loops[node]
            volumes[old] -= volume
            volumes[new] += volume
            for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
                links[indices[entry], unsigned(old)] -= weights[entry]
                links[indices[entry], unsigned(new)] += weights[entry]
                margins[indices[entry]] -= 2 * weights[entry]
            for cluster, times in ((old, -1), (new, 1)):
                count_unit(members, signed(node), cluster, times, counts)
                if has_key:
                    count_unit(keys, signed(node), cluster, times, penalty.key_counts)
            update_surcharges(penalty, old)
            update_surcharges(penalty, new)
        correction = 0.0
        for cluster in range(k):
            correction += update_multipliers(penalty, cluster, scale, negligible)
        drift += np.abs(surcharges - earlier_surcharges).max()
    return value_of(objective, partition) + correction
