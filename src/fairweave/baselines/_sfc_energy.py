"""The parts of SFC's energy, and its mirror descent on soft assignments.

Costs and assignments have the shape (cluster, row), and the rows are sorted by group. `members`
is an assignment of zeros and ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import xlogy

_MIN_MASS = 1e-10  # The size that an absent group counts as.
_MEDOID_CANDIDATES = 32
_WEISZFELD_STEPS = 6
_MAX_INVERSE_TEMPERATURE = 300  # By then, nearly every row has chosen its cluster.
_MIN_LOGIT = -40  # It keeps slow subnormal numbers away.
_MAX_PASSES = 300
_STEP_GROWTH = 1.5
_STEP_SHRINKAGE = 3
_MIN_STEP = 1e-5  # as a share of the inverse temperature


class _Iterate(NamedTuple):
    """The soft assignment ``S = softmax(-inverse_temperature * costs - offsets)``."""

    inverse_temperature: float
    offsets: np.ndarray  # (cluster, group)
    S: np.ndarray
    masses: np.ndarray  # (cluster, group)
    energy: float


def mean_costs(X: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the squared distances to each cluster's mean, and the k-means cost."""
    costs = cdist(members @ X / members.sum(axis=1, keepdims=True), X, "sqeuclidean")
    return costs, float(np.vdot(costs, members))


def medoid_costs(X: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the distances to each cluster's medoid, and the k-median cost."""
    costs = cdist([_medoid(X[row > 0]) for row in members], X)
    return costs, float(np.vdot(costs, members))


def _medoid(X: np.ndarray) -> np.ndarray:
    """Return the best of the rows nearest to the geometric median, as Weiszfeld's steps find it."""
    weights = np.ones(len(X))
    for _ in range(_WEISZFELD_STEPS):
        distances = cdist([weights @ X / weights.sum()], X)[0]
        weights = 1 / (distances + (1e-6 * distances.mean() or 1))
    nearest_first = np.argpartition(distances, min(_MEDOID_CANDIDATES, len(X) - 1))
    candidates = X[nearest_first[:_MEDOID_CANDIDATES]]
    return candidates[cdist(candidates, X).sum(axis=1).argmin()]


def cut_costs(graph: sparse.csr_array, members: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the gradient of NCut, and NCut."""
    links = np.ascontiguousarray((graph @ members.T).T)  # from each cluster to each row
    volumes = links.sum(axis=1, keepdims=True)
    degrees = links.sum(axis=0)
    shares_inside = (links * members).sum(axis=1, keepdims=True) / volumes
    gradient = (degrees * shares_inside - 2 * links) / volumes
    return gradient, float((1 - shares_inside).sum())


def group_masses(S: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Return how much of each group each cluster holds."""
    group_starts = np.cumsum(group_sizes) - group_sizes
    masses = np.add.reduceat(S, group_starts, axis=1)
    return np.maximum(masses.astype(np.float64), _MIN_MASS)


def fairness_error(masses: np.ndarray, group_sizes: np.ndarray) -> float:
    """Return the sum over clusters of KL(shares overall, shares in the cluster)."""
    shares = group_sizes / group_sizes.sum()
    cluster_sizes = masses.sum(axis=1, keepdims=True)
    return float(xlogy(shares, shares * cluster_sizes / masses).sum())


def mean_excess_cost(costs: np.ndarray) -> float:
    """Return the mean amount by which a cost exceeds its row's lowest, or 1 if none does."""
    return float(costs.mean() - costs.min(axis=0).mean()) or 1.0


def soft_assignment(costs: np.ndarray, group_sizes: np.ndarray, weight: float) -> np.ndarray:
    """Lower ``sum(S * costs) + weight * fairness_error`` by multiplicative updates of S.

    After any number of them, S is the softmax of a multiple of the costs plus one offset for
    each cluster and group. A step grows while the energy falls, and is taken back otherwise.
    """
    unit = mean_excess_cost(costs)
    costs = ((costs - costs.min(axis=0)) / unit).astype(np.float32)
    weight = weight / unit
    shares = group_sizes / group_sizes.sum()

    def evaluate(inverse_temperature: float, offsets: np.ndarray) -> _Iterate:
        S = np.repeat(-offsets.astype(np.float32), group_sizes, axis=1)
        S -= inverse_temperature * costs
        S -= S.max(axis=0)
        np.maximum(S, _MIN_LOGIT, out=S)
        np.exp(S, out=S)
        S /= S.sum(axis=0)
        masses = group_masses(S, group_sizes)
        energy = float(np.vdot(S, costs)) + weight * fairness_error(masses, group_sizes)
        return _Iterate(inverse_temperature, offsets, S, masses, energy)

    current = evaluate(1.0, np.zeros((len(costs), len(group_sizes))))
    step = 0.5
    for _ in range(_MAX_PASSES):
        error_gradient = 1 / current.masses.sum(axis=1, keepdims=True) - shares / current.masses
        offsets = current.offsets + step * weight * error_gradient
        trial = evaluate(current.inverse_temperature + step, offsets)
        if trial.energy <= current.energy:
            step = min(_STEP_GROWTH * step, current.inverse_temperature)
            current = trial
        else:
            step /= _STEP_SHRINKAGE
        is_hard = current.inverse_temperature >= _MAX_INVERSE_TEMPERATURE
        if is_hard or step < _MIN_STEP * current.inverse_temperature:
            break
    return current.S
