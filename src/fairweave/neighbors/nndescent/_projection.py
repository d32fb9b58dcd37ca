"""A quicker start for wide points: search on their main axes, and then measure what was found."""

import numpy as np

from fairweave._compute.kernels import kernel, signed
from fairweave._compute.simd import LANES, prefetch
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._distances import rough_squared_distance
from fairweave.neighbors._space import Space
from fairweave.neighbors.nndescent._queues import EMPTY, Queues, new_entry, node_of, push_to_all

# The axes keep this share of the squared distances between neighbors. About 99% of a row's k
# nearest are then among its 1.5 k nearest on the axes.
_KEPT_SHARE = 0.75
_MIN_COLUMNS = 192
_MIN_SHRINKAGE = 3
_MAX_AXES = 256
_NODES_PER_BLOCK = 1024


def sufficient_axes(space: Space, rows: np.ndarray, neighbors: np.ndarray) -> np.ndarray | None:
    """Return the fewest main axes that rank the `neighbors` of some `rows` well, if few do."""
    if space.is_sparse or space.n_terms < _MIN_COLUMNS:
        return None
    axes = space.main_axes(min(space.n_terms // _MIN_SHRINKAGE, _MAX_AXES))
    differences = (space.rough[rows] - space.rough[neighbors]).astype(np.float64)
    totals = (differences**2).sum(axis=1)
    if not totals.any():
        return None
    shares = (differences @ axes)[totals > 0] ** 2 / totals[totals > 0, None]
    n_axes = int(np.searchsorted(shares.mean(axis=0).cumsum(), _KEPT_SHARE)) + 1
    return np.ascontiguousarray(axes[:, :n_axes]) if n_axes <= axes.shape[1] else None


def measure_again(queues: Queues, points: np.ndarray, order: np.ndarray) -> None:
    """Sort the queues by the distances among `points`, where node i is row ``order[i]``."""

    def measure(start: int, stop: int) -> None:
        _measure_again(queues, points, order, start, stop)

    in_blocks(measure, len(order), _NODES_PER_BLOCK)


@kernel
def _measure_again(
    queues: Queues, points: np.ndarray, order: np.ndarray, start: int, stop: int
) -> None:
    entries = queues.entries
    others = np.empty(entries.shape[1], np.int64)
    is_listed = np.zeros(len(order), np.bool_)
    for node in range(start, stop):
        size = 0
        for at in range(entries.shape[1]):
            if entries[node, at] != EMPTY:
                other = others[size] = node_of(entries[node, at])
                size += not is_listed[other]
                is_listed[other] = True
                entries[node, at] = EMPTY
        for at in range(size):
            for column in range(0, points.shape[1], LANES):
                prefetch(points, (order[others[min(at + 1, size - 1)]], column))
            other = others[at]
            is_listed[other] = False
            squared = rough_squared_distance(points, signed(order[node]), signed(order[other]))
            push_to_all(queues, node, new_entry(squared, other))
