"""Variational fair clustering: a clustering cost plus a penalty on unfair clusters."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from fairweave._inputs.options import Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer, kmeans
from fairweave.baselines._variational import (
    cut_costs,
    fairness_error,
    group_masses,
    margin,
    mean_costs,
    medoid_costs,
    soft_assignment,
)
from fairweave.errors import FairweaveWarning

Costs = Callable[[np.ndarray], tuple[np.ndarray, float]]

UNMET = "SFC's lowest fairness error was {:.3g}, above max_error={}. The labels are that run's."


class _Solution(NamedTuple):
    labels: np.ndarray
    costs: np.ndarray
    cost: float
    error: float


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
        order, sizes = np.argsort(codes, kind="stable"), np.unique(codes, return_counts=True)[1]
        X = X[order]
        starts = [kmeans(X, self.n_clusters, rng, n_init=3).labels_]
        if self.cost == "ncut":
            graph = self._neighbors(X, self.n_neighbors, rng)
            graph = (graph + graph.T) / 2
            costs_of = partial(cut_costs, graph)
            starts.append(self._spectral_labels(graph, rng))
        else:
            costs_of = partial(mean_costs if self.cost == "kmeans" else medoid_costs, X)
        runs = [run for start in starts for run in self._runs(start, costs_of, sizes)]
        self.weight_, best = min(runs, key=self._rank)
        self.cost_, self.fairness_error_ = best.cost, best.error
        if self.weight == "auto" and best.error > self.max_error:
            warnings.warn(UNMET.format(best.error, self.max_error), FairweaveWarning, stacklevel=3)
        return best.labels[np.argsort(order)]

    def _runs(
        self, start: np.ndarray, costs_of: Costs, sizes: np.ndarray
    ) -> Iterator[tuple[float, _Solution]]:
        """Yield rising weights and their solutions, up to the first that is fair enough."""
        found = _evaluate(start, self.n_clusters, costs_of, sizes)
        # At this weight, the penalty's pull on a row is about as strong as that of its costs.
        unit = margin(found.costs) * len(start) / self.n_clusters
        ladder = [0.0, *(unit * 2.0**power for power in range(-3, 9))]
        for weight in ladder if self.weight == "auto" else [float(self.weight)]:
            found = _descend(found, costs_of, sizes, weight)
            yield weight, found
            if found.error <= self.max_error:
                return

    def _rank(self, run: tuple[float, _Solution]) -> tuple[float, ...]:
        weight, found = run
        if self.weight == "auto":
            return max(found.error, self.max_error), found.cost
        return (found.cost + weight * found.error,)


def _evaluate(labels: np.ndarray, c: int, costs_of: Costs, sizes: np.ndarray) -> _Solution:
    members = (labels == np.arange(c)[:, None]).astype(np.float64)
    error = fairness_error(group_masses(members, sizes), sizes)
    return _Solution(labels, *costs_of(members), error)


def _descend(best: _Solution, costs_of: Costs, sizes: np.ndarray, weight: float) -> _Solution:
    """Alternate assignments and costs, until three passes in a row gain next to nothing."""
    found, c, n_idle = best, len(best.costs), 0
    for _ in range(100):
        labels = soft_assignment(found.costs, sizes, weight).argmax(axis=0)
        if np.array_equal(labels, found.labels) or not np.bincount(labels, minlength=c).all():
            break
        found = _evaluate(labels, c, costs_of, sizes)
        lowest, energy = (each.cost + weight * each.error for each in (best, found))
        n_idle = 0 if energy < (1 - 1e-4) * lowest else n_idle + 1
        best = found if energy < lowest else best
        if n_idle == 3:
            break
    return best
