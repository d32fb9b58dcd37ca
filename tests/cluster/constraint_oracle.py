"""Random clustering problems, and checks of their answers that share no code with fairweave."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from fairweave import Probabilities


@dataclass
class Problem:
    X: np.ndarray
    n_clusters: int
    attributes: np.ndarray  # (row, attribute)
    probabilities: np.ndarray | None = None  # These take the attributes' place.
    weights: np.ndarray | None = None
    together: np.ndarray | None = None  # NaN for a free row
    apart: np.ndarray | None = None
    tolerance: float = 0.0
    intersections: bool = True
    size_min: object = None
    size_max: object = None

    @property
    def options(self):
        names = "n_clusters", "tolerance", "intersections", "size_min", "size_max"
        return {name: getattr(self, name) for name in names}

    @property
    def by_row(self):
        groups = self.attributes if self.is_certain else Probabilities(self.probabilities)
        keys = {"together": self.together, "apart": self.apart}
        return {"sensitive_features": groups, "sample_weight": self.weights, **keys}

    @property
    def is_certain(self):
        return self.probabilities is None

    @property
    def masses(self):
        return np.ones(len(self.X)) if self.weights is None else self.weights

    def members(self):
        """Return a column for each group that is promised balance."""
        if not self.is_certain:
            return self.probabilities
        columns = list(self.attributes.T)
        if self.intersections and len(columns) > 1:
            columns.append(np.unique(self.attributes, axis=0, return_inverse=True)[1].ravel())
        return np.hstack([column[:, None] == np.unique(column) for column in columns]) * 1.0

    def allowance(self):
        units = [self.masses[rows].sum() for rows in rows_by_key(self.together)]
        return max([self.masses.max(), *units]) * (1 if self.is_certain else 2)

    def aim(self):
        """Return the allowance that comes first: without weights, that of the median row's unit."""
        if self.weights is not None:
            return self.allowance()
        unit_sizes = np.ones(len(self.X))
        for rows in rows_by_key(self.together):
            unit_sizes[rows] = len(rows)
        return np.sort(unit_sizes)[(len(self.X) - 1) // 2] * (1 if self.is_certain else 2)

    def size_limits(self, k):
        n = len(self.X)
        low = n // k if isinstance(self.size_min, str) else self.size_min or 1
        high = -(-n // k) if isinstance(self.size_max, str) else self.size_max or n
        return np.broadcast_to(low, k), np.broadcast_to(high, k)

    def excess(self):
        """Return what each row adds to each group's count, and to its target."""
        amounts = self.members() * self.masses[:, None]
        return amounts, np.outer(self.masses, amounts.sum(axis=0) / self.masses.sum())


def rows_by_key(keys):
    if keys is None:
        return []
    return [np.flatnonzero(keys == key) for key in np.unique(keys[~np.isnan(keys)])]


def random_problem(seed, n_rows, most_clusters=4):
    """Draw each kind of constraint with a fair chance, so that all combinations occur."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, most_clusters + 1))
    blobs = rng.choice(k, n_rows, p=rng.dirichlet([4] * k))
    X = rng.normal(size=(n_rows, 3)) + 2.5 * rng.normal(size=(k, 3))[blobs]
    columns = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        n_labels = rng.integers(2, 4)
        follows_blobs = rng.random(n_rows) < 0.5
        column = np.where(follows_blobs, blobs % n_labels, rng.integers(n_labels, size=n_rows))
        columns.append(rng.permutation(n_labels)[column])
    problem = Problem(X, k, np.column_stack(columns))
    problem.tolerance = rng.choice([0, 0, 0.1])
    problem.intersections = bool(rng.random() < 0.5)
    if rng.random() < 0.2:
        noise = rng.dirichlet([0.5] * 4, n_rows)
        problem.probabilities = 0.5 * noise + 0.5 * np.eye(4)[columns[0]]
    if rng.random() < 0.35:
        problem.weights = rng.lognormal(sigma=rng.choice([0.3, 2]), size=n_rows)
        problem.weights[rng.random(n_rows) < rng.choice([0, 0.2])] = 0
    if rng.random() < 0.35:
        problem.together = _random_keys(rng, n_rows, rng.integers(2, 5))
    if rng.random() < 0.35:
        problem.apart = _random_keys(rng, n_rows, rng.integers(2, k + 1))
        for rows in rows_by_key(problem.together):
            problem.apart[rows[1:]] = np.nan
    even = n_rows / k
    sizes = n_rows * rng.dirichlet([5] * k)
    problem.size_min, problem.size_max = [
        (None, None),
        (None, None),
        ("equal", "equal"),
        (int(0.8 * even), int(1.2 * even) + 1),
        (None, int(1.1 * even) + 1),
        ([int(0.9 * size) or 1 for size in sizes], [int(1.1 * size) + 1 for size in sizes]),
    ][rng.integers(6)]
    return problem


def _random_keys(rng, n_rows, rows_per_key):
    keys = (rng.permutation(n_rows) // rows_per_key).astype(float)
    keys[keys >= max(1, rng.choice([0.1, 0.5, 1]) * keys.max())] = np.nan
    return keys


def assert_keeps_sizes_and_keys(problem, labels):
    k = labels.max() + 1 if problem.n_clusters == "auto" else problem.n_clusters
    low, high = problem.size_limits(k)
    sizes = np.bincount(labels, minlength=k)
    assert (low <= sizes).all()
    assert (sizes <= high).all()
    assert all(len(set(labels[rows])) == 1 for rows in rows_by_key(problem.together))
    assert all(len(set(labels[rows])) == len(rows) for rows in rows_by_key(problem.apart))


def worst_gap(problem, labels):
    """Return the largest gap between a count and its target, in allowances. The promise is < 1."""
    counts, targets = (part.T @ np.eye(labels.max() + 1)[labels] for part in problem.excess())
    gaps = abs(counts - targets) - problem.tolerance * targets
    return gaps.max() / problem.allowance()


def cheapest_labels(problem, costs, seconds=np.inf, allowance=None):
    """Return the cheapest labels that keep every promise, or None. A variable is (row, cluster)."""
    n, k = costs.shape

    def in_each_cluster(rows, low, high):
        return LinearConstraint(sparse.kron(np.atleast_2d(rows), sparse.eye_array(k)), low, high)

    amounts, targets = problem.excess()
    room = (1 - 1e-4) * (allowance or problem.allowance())
    constraints = [
        LinearConstraint(sparse.kron(sparse.eye_array(n), np.ones((1, k))), 1, 1),
        in_each_cluster(np.ones(n), *problem.size_limits(k)),
        in_each_cluster((amounts - (1 + problem.tolerance) * targets).T, -np.inf, room),
        in_each_cluster((amounts - (1 - problem.tolerance) * targets).T, -room, np.inf),
    ]
    identity = np.eye(n)
    for rows in rows_by_key(problem.together):
        if len(rows) > 1:
            constraints.append(in_each_cluster(identity[rows[1:]] - identity[rows[0]], 0, 0))
    for rows in rows_by_key(problem.apart):
        constraints.append(in_each_cluster(identity[rows].sum(axis=0), 0, 1))
    result = milp(
        costs.ravel(),
        constraints=constraints,
        integrality=1,
        bounds=(0, 1),
        options={"time_limit": seconds},
    )
    if result.status == 1:
        raise TimeoutError
    assert result.status in (0, 2)  # optimal or infeasible
    return None if result.x is None else result.x.reshape(n, k).argmax(axis=1)
