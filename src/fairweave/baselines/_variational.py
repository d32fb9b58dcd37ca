"""The parts of SFC's energy, and its mirror descent on soft assignments.

Costs and assignments have the shape (cluster, row), and the rows are sorted by group.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import xlogy

_FLOOR = 1e-10  # The size that an absent group counts as.
_CANDIDATES = 32  # for each medoid
_HARD = 300  # At this inverse temperature, nearly every row has chosen its cluster.
_MOST_PASSES = 300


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
    for _ in range(6):
        distances = cdist([weights @ X / weights.sum()], X)[0]
        weights = 1 / (distances + (1e-6 * distances.mean() or 1))
    near = X[np.argpartition(distances, min(_CANDIDATES, len(X) - 1))[:_CANDIDATES]]
    return near[cdist(near, X).sum(axis=1).argmin()]


def cut_costs(graph: sparse.csr_array, members: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the gradient of NCut, and NCut."""
    links = np.ascontiguousarray((graph @ members.T).T)
    volumes = links.sum(axis=1, keepdims=True)
    inside = (links * members).sum(axis=1, keepdims=True) / volumes
    return (links.sum(axis=0) * inside - 2 * links) / volumes, float((1 - inside).sum())


def group_masses(S: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return how much of each group each cluster holds."""
    masses = np.add.reduceat(S, np.cumsum(sizes) - sizes, axis=1)
    return np.maximum(masses.astype(np.float64), _FLOOR)


def fairness_error(masses: np.ndarray, sizes: np.ndarray) -> float:
    """Return the sum over clusters of KL(shares overall, shares in the cluster)."""
    shares = sizes / sizes.sum()
    return float(xlogy(shares, shares * masses.sum(axis=1, keepdims=True) / masses).sum())


def margin(costs: np.ndarray) -> float:
    """Return the mean amount by which a cost exceeds its row's lowest."""
    return float(costs.mean() - costs.min(axis=0).mean()) or 1.0


def soft_assignment(costs: np.ndarray, sizes: np.ndarray, weight: float) -> np.ndarray:
    """Lower ``sum(S * costs) + weight * fairness_error`` by multiplicative updates of S.

    After any number of them, S is the softmax of a multiple of the costs plus one offset for
    each cluster and group. A step grows while the energy falls, and is taken back otherwise.
    """
    unit, shares = margin(costs), sizes / sizes.sum()
    costs, weight = ((costs - costs.min(axis=0)) / unit).astype(np.float32), weight / unit

    def state(sharpness: float, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        S = np.repeat(-offsets.astype(np.float32), sizes, axis=1)
        S -= sharpness * costs
        S -= S.max(axis=0)
        np.exp(np.maximum(S, -40, out=S), out=S)  # The floor keeps slow subnormal numbers away.
        S /= S.sum(axis=0)
        masses = group_masses(S, sizes)
        return S, masses, float(np.vdot(S, costs)) + weight * fairness_error(masses, sizes)

    sharpness, step, offsets = 1.0, 0.5, np.zeros((len(costs), len(sizes)))
    S, masses, energy = state(sharpness, offsets)
    for _ in range(_MOST_PASSES):
        moved = offsets + step * weight * (1 / masses.sum(axis=1, keepdims=True) - shares / masses)
        trial = state(sharpness + step, moved)
        if trial[2] <= energy:
            (S, masses, energy), offsets = trial, moved
            sharpness, step = sharpness + step, min(1.5 * step, sharpness)
        else:
            step /= 3
        if sharpness >= _HARD or step < 1e-5 * sharpness:
            break
    return S
