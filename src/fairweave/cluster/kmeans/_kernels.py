"""The compiled loops of fair k-means.

Points come as three arrays. Dense ones are flat `values`, with None for `indptr` and `indices`;
sparse ones are CSR. numba compiles each form apart, and drops the branch of the other.
"""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, signed, unsigned
from fairweave._compute.simd import LANES, count, load16, multiply_add, select, spread16, store
from fairweave.cluster.balance._fixed_costs import choose_cluster, negligible_miss
from fairweave.cluster.balance._penalty import Penalty, update_multipliers, update_surcharges

BATCH = 16  # rows whose costs are worked out together
_LEAST_MASS = 1e-4  # A row of weight 0 still goes to its nearest centre.
_GROUPS_PER_MOVE = 2  # The most surcharges that are updated in full, on average, for each move.


class Centres(NamedTuple):
    """The centres, in the forms that the loops need. Columns are padded to whole vectors."""

    means: np.ndarray  # (cluster, feature)
    sums: np.ndarray  # (cluster, feature), of each cluster's rows
    weights: np.ndarray  # (feature, column): -2 x means
    offsets: np.ndarray  # (column,): the means' squared norms, and infinity as padding


class _Room(NamedTuple):
    """The working arrays of a sweep. Making them inside a kernel would take long to compile."""

    costs: np.ndarray  # (row of the batch, column)
    net: np.ndarray  # (cluster,): one unit's costs
    n_estimated: np.ndarray  # (cluster,): moves since its surcharges were last worked out in full


def _room_for(centres: Centres) -> _Room:
    return _Room(
        costs=np.empty((BATCH, len(centres.offsets)), centres.offsets.dtype),
        net=np.empty(len(centres.means)),
        n_estimated=np.empty(len(centres.means), np.int64),
    )


@hot_step
def _batch_costs(
    values: np.ndarray, indptr: Any, indices: Any, first: int, centres: Centres, out: np.ndarray
) -> None:
    """Write the squared distances from a batch of rows to the centres, less the rows' own norms."""
    weights, offsets = centres.weights, centres.offsets
    n_features = unsigned(len(weights))
    for column in range(0, len(offsets), LANES):
        if indices is None:
            for row in range(0, BATCH, 4):  # Four sums, so that no addition waits for the last.
                a = b = c = d = load16(offsets, column)
                start = unsigned(first + row) * n_features
                for feature in range(n_features):
                    weight = load16(weights, (feature, column))
                    at = start + feature
                    a = multiply_add(weight, values[at], a)
                    b = multiply_add(weight, values[at + n_features], b)
                    c = multiply_add(weight, values[at + unsigned(2) * n_features], c)
                    d = multiply_add(weight, values[at + unsigned(3) * n_features], d)
                store(out, (row, column), a)
                store(out, (row + 1, column), b)
                store(out, (row + 2, column), c)
                store(out, (row + 3, column), d)
        else:
            for row in range(BATCH):
                a = load16(offsets, column)
                for at in range(unsigned(indptr[first + row]), unsigned(indptr[first + row + 1])):
                    a = multiply_add(load16(weights, (indices[at], column)), values[at], a)
                store(out, (row, column), a)


@hot_step
def _add_row(
    values: np.ndarray, indptr: Any, indices: Any, row: int, factor: float, total: np.ndarray
) -> None:
    if indices is None:
        point = values[row * len(total) :]
        for feature in range(len(total)):
            total[feature] += factor * point[feature]
    else:
        for at in range(indptr[row], indptr[row + 1]):
            total[indices[at]] += factor * values[at]


@hot_step
def _move_row(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    row: int,
    mass: float,
    old: int,
    new: int,
    sums: np.ndarray,
) -> None:
    _add_row(values, indptr, indices, row, mass, sums[new])
    if old >= 0:
        _add_row(values, indptr, indices, row, -mass, sums[old])


@hot_step
def _cheapest(costs: np.ndarray, row: int, surcharges: np.ndarray, group: int, n: int) -> int:
    best = 0
    least = np.inf
    for cluster in range(n):
        net = costs[row, cluster] + surcharges[group, cluster] + surcharges[-1, cluster]
        best = cluster if net < least else best
        least = min(net, least)
    return best


@hot_kernel
def load_means(centres: Centres) -> None:
    """Work out the weights and offsets from the means."""
    _load_means(centres)


@hot_step
def _load_means(centres: Centres) -> None:
    means, _, weights, offsets = centres
    for cluster in range(len(means)):
        norm = 0.0
        for feature in range(means.shape[1]):
            weights[feature, cluster] = -2 * means[cluster, feature]
            norm += means[cluster, feature] * means[cluster, feature]
        offsets[cluster] = norm


def sweep(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    units: Any,
    start: int,
    stop: int,
    centres: Centres,
    penalty: Penalty,
    n_shards: int,
    labels: np.ndarray,
) -> None:
    """Move each row to its cheapest cluster. A label of -1 means none.

    Updates the centres' sums and the penalty. When `n_shards` sweeps run side by side, each on its
    own copy of those, a move counts that many times, as if the others had made it too. `units` is
    None where a row's code says all, which takes a quicker path.
    """
    rows = values, indptr, indices, codes, units
    _sweep_kernel(*rows, start, stop, centres, penalty, n_shards, _room_for(centres), labels)


def _sweep(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    units: Any,
    start: int,
    stop: int,
    centres: Centres,
    penalty: Penalty,
    n_shards: int,
    room: _Room,
    labels: np.ndarray,
) -> None:
    counts, surcharges, stiffness = penalty.counts, penalty.surcharges, penalty.stiffness
    sums = centres.sums
    n_clusters = len(sums)
    by_size = unsigned(len(surcharges) - 1)
    costs, net, n_estimated = room
    for cluster in range(n_clusters):
        n_estimated[cluster] = 0
    for first in range(start, stop, BATCH):
        _batch_costs(values, indptr, indices, first, centres, costs)
        for at in range(unsigned(min(BATCH, stop - first))):
            row = unsigned(first) + at
            old = signed(labels[row])
            if units is not None:
                mass = units.masses[row]
                for cluster in range(n_clusters):
                    net[cluster] = max(mass, _LEAST_MASS) * costs[at, cluster]
                new = labels[row] = choose_cluster(units, signed(row), old, penalty, n_shards, net)
                if new != old:
                    _move_row(values, indptr, indices, signed(row), mass, old, new, sums)
                continue

            group = unsigned(codes[row])
            if old >= 0:
                own = costs[at, unsigned(old)] + surcharges[group, unsigned(old)]
                own += surcharges[by_size, unsigned(old)]
                n_cheaper = 0
                for column in range(0, n_clusters, LANES):
                    other = load16(costs, (at, column)) + load16(surcharges, (group, column))
                    n_cheaper += count(
                        spread16(own) > other + load16(surcharges, (by_size, column))
                    )
                if not n_cheaper:
                    continue
            new = labels[row] = _cheapest(costs, at, surcharges, group, n_clusters)
            _move_row(values, indptr, indices, signed(row), 1.0, old, new, sums)
            counts[group, new] += n_shards
            counts[by_size, new] += n_shards
            if old < 0:
                continue
            counts[group, old] -= n_shards
            counts[by_size, old] -= n_shards
            for cluster, change in ((old, -n_shards), (new, n_shards)):
                # A full update takes a step for each group, so most moves make do with an estimate.
                surcharges[group, cluster] += change * stiffness[group, cluster]
                n_estimated[cluster] += 1
                if _GROUPS_PER_MOVE * n_estimated[cluster] >= by_size:
                    update_surcharges(penalty, cluster)
                    n_estimated[cluster] = 0


def end_sweep(centres: Centres, penalty: Penalty) -> float:
    """Move the centres to their rows' means, and update the multipliers.

    Returns the sum of squares that balanced clusters would have, less the rows' own norms.
    """
    return _end_sweep_kernel(centres, penalty, _room_for(centres).costs[0])


def _end_sweep(centres: Centres, penalty: Penalty, gaps: np.ndarray) -> float:
    means, sums, _, _ = centres
    value = 0.0
    for cluster in range(len(means)):
        update_surcharges(penalty, cluster)
        mass = penalty.clusters[cluster].mass
        if mass > _LEAST_MASS:
            for feature in range(means.shape[1]):
                means[cluster, feature] = sums[cluster, feature] / mass
                value -= means[cluster, feature] * sums[cluster, feature]
    _load_means(centres)
    for cluster in range(len(means)):
        value += update_multipliers(
            penalty,
            cluster,
            _nearest_gap(centres, cluster, gaps),
            negligible_miss(penalty, cluster),
        )
    return value


# Python calls these two on many rows, and `lloyd` on few. A step is the quicker to compile.
_sweep_kernel = hot_kernel(_sweep)
_sweep_step = hot_step(_sweep)
_end_sweep_kernel = hot_kernel(_end_sweep)
_end_sweep_step = hot_step(_end_sweep)


@hot_step
def _nearest_gap(centres: Centres, cluster: int, gaps: np.ndarray) -> float:
    """Return the squared distance from a centre to the nearest one that lies elsewhere, or 1."""
    weights = centres.weights
    infinity = gaps.dtype.type(np.inf)
    least = spread16(infinity)
    for column in range(0, len(gaps), LANES):
        squared = spread16(gaps.dtype.type(0))
        for feature in range(len(weights)):
            difference = load16(weights, (feature, column)) - weights[feature, cluster]
            squared = multiply_add(difference, difference, squared)
        is_centre = spread16(infinity) > load16(centres.offsets, column)
        least = select(is_centre & (squared > 0) & (least > squared), squared, least)
    store(gaps, 0, least)
    nearest = np.inf
    for lane in range(min(len(centres.means), LANES)):
        nearest = min(nearest, gaps[lane] / 4)  # The weights are twice the means.
    return nearest if nearest < np.inf else 1.0


def margins(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    start: int,
    stop: int,
    centres: Centres,
    surcharges: np.ndarray,
    labels: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write what each row would lose, surcharges included, in the best cluster but its own."""
    rows = values, indptr, indices, codes
    _margins(*rows, start, stop, centres, surcharges, labels, _room_for(centres).costs, out)


@hot_kernel
def _margins(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    start: int,
    stop: int,
    centres: Centres,
    surcharges: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    out: np.ndarray,
) -> None:
    n_clusters = len(centres.means)
    for first in range(start, stop, BATCH):
        _batch_costs(values, indptr, indices, first, centres, costs)
        for at in range(unsigned(min(BATCH, stop - first))):
            row = unsigned(first) + at
            group = unsigned(codes[row])
            own = labels[row]
            own_cost = costs[at, own] + surcharges[group, own] + surcharges[-1, own]
            costs[at, own] = np.inf
            other = _cheapest(costs, at, surcharges, group, n_clusters)
            out[row] = (
                costs[at, other] + surcharges[group, other] + surcharges[-1, other] - own_cost
            )


def measure_rows(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    start: int,
    stop: int,
    centres: Centres,
    surcharges: np.ndarray,
    costs: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Write each row's `costs`, or if that array is empty, its cheapest cluster into `labels`.

    No padding need follow the last row, as long as the points hold one whole batch.
    """
    rows = values, indptr, indices, codes
    room = np.empty((BATCH, len(centres.offsets)))
    _measure_rows(*rows, start, stop, centres, surcharges, room, costs, labels)


@hot_kernel
def _measure_rows(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    start: int,
    stop: int,
    centres: Centres,
    surcharges: np.ndarray,
    room: np.ndarray,
    costs: np.ndarray,
    labels: np.ndarray,
) -> None:
    n_clusters = len(centres.means)
    for next_row in range(start, stop, BATCH):
        end = min(next_row + BATCH, stop)
        first = max(end - BATCH, 0)  # The last batch reaches back, rather than past the end.
        _batch_costs(values, indptr, indices, first, centres, room)
        for row in range(unsigned(next_row), unsigned(end)):
            at = row - unsigned(first)
            if len(costs):
                for cluster in range(n_clusters):
                    costs[row, cluster] = room[at, cluster]
            else:
                labels[row] = _cheapest(room, at, surcharges, unsigned(codes[row]), n_clusters)


@hot_kernel
def move_rows(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    rows: np.ndarray,
    masses: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Update the clusters' sums for some rows that change from `old` to `new`."""
    for at, row in enumerate(rows):
        _move_row(values, indptr, indices, row, masses[at], signed(old[at]), signed(new[at]), sums)


def lloyd(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    units: Any,
    centres: Centres,
    penalty: Penalty,
    labels: np.ndarray,
    max_iter: int,
    total: float,
    tol: float,
) -> float:
    """Repeat `sweep` and `end_sweep` on the first rows, as many as there are `labels`.

    Returns the sum of squares, given the `total` of those rows' squared norms.
    """
    rows = values, indptr, indices, codes, units
    return _lloyd(*rows, centres, penalty, _room_for(centres), labels, max_iter, total, tol)


@hot_kernel
def _lloyd(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    codes: np.ndarray,
    units: Any,
    centres: Centres,
    penalty: Penalty,
    room: _Room,
    labels: np.ndarray,
    max_iter: int,
    total: float,
    tol: float,
) -> float:
    zero, one = signed(0), signed(1)  # Literals would compile `_sweep` once more.
    n_rows = len(labels)
    value = np.inf
    gain = 0.0
    n_idle = 0
    for _ in range(max_iter):
        _sweep_step(
            values, indptr, indices, codes, units, zero, n_rows, centres, penalty, one, room, labels
        )
        previous = value
        value = total + _end_sweep_step(centres, penalty, room.costs[0])
        has_turned = gain > 0 and previous < value
        gain = previous - value
        n_idle += abs(gain) <= tol * value or (has_turned and gain > -30 * tol * value)
        if n_idle == 2:
            break
    return value


def seed_centres(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    norms: np.ndarray,
    masses: np.ndarray,
    draws: np.ndarray,
    trials: Centres,
    centres: Centres,
) -> None:
    """Choose the `centres` among the rows that have `norms`, by greedy k-means++.

    `draws` holds uniform numbers, of shape (cluster, trial). `trials` is room for their centres.
    """
    nearest = np.empty(len(norms), values.dtype)
    cumulative = np.empty(len(norms))
    squared = np.empty((len(norms) + BATCH, LANES), values.dtype)
    room = nearest, cumulative, squared
    _seed_centres(values, indptr, indices, norms, masses, draws, trials, *room, centres)


@hot_kernel
def _seed_centres(
    values: np.ndarray,
    indptr: Any,
    indices: Any,
    norms: np.ndarray,
    masses: np.ndarray,
    draws: np.ndarray,
    trials: Centres,
    nearest: np.ndarray,
    cumulative: np.ndarray,
    squared: np.ndarray,
    centres: Centres,
) -> None:
    """`nearest` is each row's squared distance to the means so far, and `squared` to the trials.

    Rows are drawn by the running total of their chances, which is `cumulative`.
    """
    n_rows = len(norms)
    n_clusters, n_trials = draws.shape
    means, trial_means = centres.means, trials.means
    n_features = means.shape[1]
    running = 0.0
    for row in range(n_rows):
        nearest[row] = np.inf
        running += masses[row]
        cumulative[row] = running
    for cluster in range(n_clusters):
        for trial in range(n_trials):
            for feature in range(n_features):
                trial_means[trial, feature] = 0.0
            row = _first_reaching(cumulative, draws[cluster, trial] * cumulative[-1])
            _add_row(values, indptr, indices, row, 1.0, trial_means[trial])
        _load_means(trials)
        for first in range(0, n_rows, BATCH):
            _batch_costs(values, indptr, indices, first, trials, squared[first:])
        total = spread16(values.dtype.type(0))
        for row in range(n_rows):
            distance = load16(squared, (row, 0)) + norms[row]
            distance = select(distance > nearest[row], spread16(nearest[row]), distance)
            store(squared, (row, 0), distance)
            total = multiply_add(distance, masses[row], total)
        store(squared, (n_rows, 0), total)
        best = 0
        for trial in range(n_trials if cluster else 0):
            best = trial if squared[n_rows, trial] < squared[n_rows, best] else best
        for feature in range(n_features):
            means[cluster, feature] = trial_means[best, feature]
        running = 0.0
        for row in range(n_rows):
            nearest[row] = max(np.float64(squared[row, best]), 0.0)
            running += masses[row] * nearest[row]
            cumulative[row] = running
    _load_means(centres)


@hot_step
def _first_reaching(ascending: np.ndarray, value: float) -> int:
    """Return the first position that holds `value` or more, or else the last, by bisection."""
    low = 0
    high = len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
