"""Assigning new rows: by the clusters around them, and by each group's prices.

It keeps no training row. A *landmark* is the mean of a few neighboring rows, with the cost of
each cluster in their surroundings.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fairweave._compute.workers import on_workers
from fairweave._inputs.groups import Groups
from fairweave._inputs.points import Points, stacked
from fairweave.cluster._multilevel import merge_nodes
from fairweave.cluster._refine import links_to_clusters
from fairweave.cluster._transport import balanced_assignment, cheapest
from fairweave.neighbors import ExactSearch, Space

_VOTERS = 6  # landmarks for each row
_MOST_LANDMARKS = 2**13
_MOST_ROWS = 2**17  # To set the prices, and in one search.
_PULL = 0.1  # The weight of the embedding, which tells rows apart deep inside a cluster.


class Assigner(NamedTuple):
    """All that is needed to place a new row."""

    landmarks: Points
    costs: np.ndarray  # (landmark, cluster)
    prices: np.ndarray  # (group, cluster), then one more row for rows of no known group
    groups: tuple[str, ...]
    metric: str

    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""
        starts = range(0, points.shape[0], _MOST_ROWS)
        if len(starts) == 1:
            return self._vote(points)
        blocks = (points[start : start + _MOST_ROWS] for start in starts)
        return np.vstack(list(on_workers(Assigner._vote, self, blocks)))

    def assign(self, costs: np.ndarray, groups: Groups | None) -> np.ndarray:
        """Return each row's cluster. A group that the fit did not see counts as none."""
        codes = (
            np.full(len(costs), -1, np.int32) if groups is None else groups.codes_in(self.groups)
        )
        return cheapest(costs, codes, self.prices)

    def assign_balanced(
        self, costs: np.ndarray, groups: Groups, tolerance: float, sizes: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the cheapest clusters that keep the guarantee within this batch.

        Their `sizes` are by default those that `assign` gives.
        """
        if sizes is None:
            sizes = np.bincount(self.assign(costs, groups), minlength=costs.shape[1])
        known = [self.groups.index(name) if name in self.groups else -1 for name in groups.names]
        start = self.prices[[*known, -1]]
        return balanced_assignment(costs, groups.codes, sizes, tolerance, start).labels

    def _vote(self, points: Points) -> np.ndarray:
        n_landmarks = len(self.costs)
        search = ExactSearch(Space(stacked(self.landmarks, points), self.metric))
        queries = search.order[search.order >= n_landmarks]
        found = search.nearest(queries, np.arange(n_landmarks), min(_VOTERS + 1, n_landmarks))
        voters = np.sort(found.rows)
        # Weights fall to nothing at the farthest voter, so that costs change smoothly.
        squared = search.space.squared_between(queries, voters)
        weights = 1 + 1e-9 - squared / np.maximum(squared.max(axis=1, keepdims=True), 1e-300)
        weights *= weights
        weights /= weights.sum(axis=1, keepdims=True)
        ends = np.arange(len(queries) + 1) * voters.shape[1]
        votes = sparse.csr_array(
            (weights.ravel(), voters.ravel(), ends), (len(queries), n_landmarks)
        )
        costs = np.empty((len(queries), self.costs.shape[1]))
        costs[queries - n_landmarks] = votes @ self.costs
        return costs


def fit_assigner(
    points: Points,
    graph: sparse.csr_array,
    labels: np.ndarray,
    embedding: np.ndarray,
    groups: Groups,
    metric: str,
    tolerance: float | None,
    rng: np.random.Generator,
) -> tuple[Assigner, np.ndarray, np.ndarray]:
    """Return the assigner, the rows that set its prices, and their costs.

    The prices are those that would balance these rows, were they new.
    """
    n, n_clusters = len(labels), labels.max() + 1
    centres = _means(labels) @ embedding
    remoteness = (centres**2).sum(axis=1) - embedding @ (2 * centres.T)
    remoteness -= remoteness.min(axis=1, keepdims=True)
    cost = _PULL * remoteness / (remoteness + (remoteness.mean() or 1.0))
    cost -= normalize(links_to_clusters(graph, labels, n_clusters), "l1", copy=False)

    means = _means(merge_nodes(graph, max(4, n // _MOST_LANDMARKS)))
    # One row of a pair would give the other away, so the smallest sets go if they can be spared.
    sizes = np.diff(means.indptr)
    kept = np.flatnonzero(sizes >= 3 if sizes[sizes >= 3].sum() >= 0.6 * n else sizes)
    if len(kept) > 2 * _MOST_LANDMARKS:
        kept = np.sort(
            rng.choice(kept, 2 * _MOST_LANDMARKS, False, sizes[kept] / sizes[kept].sum())
        )
    means = means[kept]
    landmarks = means @ (normalize(points) if metric == "cosine" else points)
    assigner = Assigner(landmarks, means @ cost, np.empty(0), groups.names, metric)

    rows = np.arange(n) if n <= _MOST_ROWS else np.sort(rng.choice(n, _MOST_ROWS, replace=False))
    costs, sizes = assigner.costs_of(points[rows]), np.bincount(labels[rows], minlength=n_clusters)
    blind = balanced_assignment(costs, np.zeros(len(rows), np.int32), sizes).prices[0]
    prices = np.tile(blind, (len(groups.names) + 1, 1))
    if tolerance is not None:
        seen, codes = np.unique(groups.codes[rows], return_inverse=True)
        start = prices[: len(seen) + 1]
        found = balanced_assignment(costs, codes.astype(np.int32), sizes, tolerance, start)
        prices[seen] = found.prices[:-1]
    return assigner._replace(prices=prices), rows, costs


def _means(sets: np.ndarray) -> sparse.csr_array:
    """Return the matrix that averages the rows of each set."""
    return sparse.csr_array((1 / np.bincount(sets)[sets], (sets, np.arange(len(sets)))))
