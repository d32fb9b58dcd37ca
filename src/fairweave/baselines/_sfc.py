"""Variational fair clustering: a clustering cost plus a penalty on unfair clusters."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from fairweave._inputs.options import Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer, kmeans
from fairweave.baselines._sfc_energy import (
    cut_costs,
    fairness_error,
    group_masses,
    mean_costs,
    mean_excess_cost,
    medoid_costs,
    soft_assignment,
)
from fairweave.errors import FairweaveWarning, Option

# From a 0/1 matrix (cluster, row) to each row's cost in each cluster, and the clustering's cost.
CostFunction = Callable[[np.ndarray], tuple[np.ndarray, float]]

_WEIGHT_FACTORS = tuple(2.0**power for power in range(-3, 9))  # that weight="auto" tries
_MAX_PASSES = 100
_MIN_GAIN = 1e-4  # A pass that lowers the energy by a smaller share counts as stalled.
_PATIENCE = 3  # stalled passes in a row


class _Solution(NamedTuple):
    """A clustering, with the two terms of its energy."""

    labels: np.ndarray
    row_costs: np.ndarray  # (cluster, row)
    cost: float
    error: float

    def energy(self, weight: float) -> float:
        return self.cost + weight * self.error


class SFC(Clusterer):
    """Variational fair clustering (Ziko et al., 2021).

    Minimizes ``cost + weight * error``. The fairness error is the sum over clusters of the
    KL divergence between the groups' shares overall and in the cluster.

    Parameters
    ----------
    n_clusters : int
    cost : {"kmeans", "kmedian", "ncut"}, default="kmeans"
    weight : float or "auto", default="auto"
        The paper's lambda. "auto" doubles it until the error is at most `max_error`, and warns
        if that does not happen.
    max_error : float, default=0.01
    n_neighbors : int, default=19
        Of the graph for "ncut".
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    weight_, cost_, fairness_error_ : float
        The lambda that gave the labels, and their two terms.

    References
    ----------
    Ziko, Yuan, Granger and Ben Ayed, "Variational fair clustering", AAAI 2021.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> X[:20] += 10
    >>> labels = SFC(2, random_state=0).fit_predict(X, sensitive_features=["a", "b"] * 20)
    >>> np.bincount(labels).tolist()
    [20, 20]
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    _uses_groups = True
    _rules: ClassVar[dict[str, Rule]] = {
        "cost": one_of("kmeans", "kmedian", "ncut"),
        "weight": number(0) | one_of("auto"),
        "max_error": number(0),
        "n_neighbors": integer(1),
    }

    def __init__(
        self,
        n_clusters: int,
        *,
        cost: str = "kmeans",
        weight: float | str = "auto",
        max_error: float = 0.01,
        n_neighbors: int = 19,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.cost = cost
        self.weight = weight
        self.max_error = max_error
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _cluster(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        by_group = np.argsort(codes, kind="stable")
        group_sizes = np.unique_counts(codes).counts
        X = X[by_group]
        starts = [kmeans(X, self.n_clusters, rng, n_init=3).labels_]
        if self.cost == "ncut":
            graph = self._neighbor_graph(X, self.n_neighbors, rng)
            graph = (graph + graph.T) / 2
            costs_of = partial(cut_costs, graph)
            starts.append(self._spectral_labels(graph, rng))
        else:
            costs_of = partial(mean_costs if self.cost == "kmeans" else medoid_costs, X)
        runs = [run for start in starts for run in self._runs(start, costs_of, group_sizes)]
        self.weight_, best = min(runs, key=self._rank)
        self.cost_ = best.cost
        self.fairness_error_ = best.error
        if self.weight == "auto" and best.error > self.max_error:
            warning = FairweaveWarning(
                f"SFC's lowest fairness error was {best.error:.3g}, above ",
                Option("max_error", str(self.max_error)),
                ". The labels are that run's.",
            )
            warnings.warn(warning, stacklevel=3)
        return best.labels[np.argsort(by_group)]

    def _runs(
        self, start: np.ndarray, costs_of: CostFunction, group_sizes: np.ndarray
    ) -> Iterator[tuple[float, _Solution]]:
        """Yield rising weights and their solutions, up to the first that is fair enough."""
        solution = _evaluate(start, self.n_clusters, costs_of, group_sizes)
        if self.weight == "auto":
            # At this weight, the penalty's pull on a row is about as strong as that of its costs.
            unit = mean_excess_cost(solution.row_costs) * len(start) / self.n_clusters
            weights = [0.0, *(unit * factor for factor in _WEIGHT_FACTORS)]
        else:
            weights = [float(self.weight)]
        for weight in weights:
            solution = _descend(solution, costs_of, group_sizes, weight)
            yield weight, solution
            if solution.error <= self.max_error:
                return

    def _rank(self, run: tuple[float, _Solution]) -> tuple[float, ...]:
        """Return a key that is lowest for the best run. For "auto", fair enough comes first."""
        weight, solution = run
        if self.weight == "auto":
            return max(solution.error, self.max_error), solution.cost
        return (solution.energy(weight),)


def _evaluate(
    labels: np.ndarray, n_clusters: int, costs_of: CostFunction, group_sizes: np.ndarray
) -> _Solution:
    members = (labels == np.arange(n_clusters)[:, None]).astype(np.float64)
    row_costs, cost = costs_of(members)
    error = fairness_error(group_masses(members, group_sizes), group_sizes)
    return _Solution(labels, row_costs, cost, error)


def _descend(
    start: _Solution, costs_of: CostFunction, group_sizes: np.ndarray, weight: float
) -> _Solution:
    """Alternate assignments and costs until the energy stalls. Return the best solution seen."""
    n_clusters = len(start.row_costs)
    best = current = start
    n_stalled = 0
    for _ in range(_MAX_PASSES):
        labels = soft_assignment(current.row_costs, group_sizes, weight).argmax(axis=0)
        has_empty_cluster = not np.bincount(labels, minlength=n_clusters).all()
        if has_empty_cluster or np.array_equal(labels, current.labels):
            break
        current = _evaluate(labels, n_clusters, costs_of, group_sizes)
        has_gained = current.energy(weight) < (1 - _MIN_GAIN) * best.energy(weight)
        n_stalled = 0 if has_gained else n_stalled + 1
        if current.energy(weight) < best.energy(weight):
            best = current
        if n_stalled == _PATIENCE:
            break
    return best
