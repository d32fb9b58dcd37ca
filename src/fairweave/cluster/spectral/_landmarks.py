"""The cost of each cluster for a new row, from the clusters around it.

No training row is kept. A *landmark* is the mean of a few neighboring people, with the cost of
each cluster in their surroundings.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fairweave._compute.graphs import degrees
from fairweave._compute.rows import unit_rows
from fairweave._compute.workers import on_workers
from fairweave._inputs.people import MIN_PEOPLE
from fairweave._inputs.points import Points, stacked
from fairweave._inputs.state import TEXT, Array, CsrMatrix
from fairweave.cluster._private_means import PrivateMeans
from fairweave.cluster.balance._assigner import Assigner
from fairweave.cluster.spectral._degree_model import EQUAL_DEGREES, DegreeModel
from fairweave.cluster.spectral._multilevel import merge_nodes
from fairweave.cluster.spectral._ncut import links_to_clusters
from fairweave.neighbors import ExactSearch, Space

_N_NEAREST = 6  # The landmarks that a row's costs are averaged from.
# Labelling a whole table uses up to this many, if there are plenty for each cluster.
_MOST_NEAREST = 24
_LANDMARKS_PER_NEAREST = 16
_DEGREE_SAMPLE = 512  # rows
_USUAL_LANDMARKS = 2**13  # on a large table
_MOST_LANDMARKS = 2**14
_NO_SET = -1  # The set of a row that is in no landmark.
_BLOCK_ROWS = 2**17
_EMBEDDING_WEIGHT = 0.1  # The embedding tells rows apart deep inside a cluster.


@dataclass(frozen=True, eq=False, kw_only=True)
class LandmarkAssigner(Assigner):
    """Gives a row the weighted mean of its nearest landmarks' costs."""

    landmarks: Points
    costs: np.ndarray  # (landmark, cluster)
    metric: str
    degree_model: DegreeModel = EQUAL_DEGREES  # It is not saved, as `label_all` needs a new fit.

    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""
        starts = range(0, points.shape[0], _BLOCK_ROWS)
        if len(starts) == 1:
            return self._interpolate(points)
        blocks = (points[start : start + _BLOCK_ROWS] for start in starts)
        return np.vstack(list(on_workers(LandmarkAssigner._interpolate, self, blocks)))

    def costs_for_all_rows(self, points: Points) -> np.ndarray:
        """Return costs that stand for the cut of the whole table's kNN graph.

        A row with few edges adds little to that cut wherever it goes. Scaling each row's costs by
        its likely degree makes such rows the first to move for the balance.
        """
        size_prices = self.prices[-1]  # Scaling around them leaves each row's own choice as it is.
        blocks = []
        for start in range(0, points.shape[0], _BLOCK_ROWS):
            costs, distances = self.wide_costs(points[start : start + _BLOCK_ROWS])
            costs -= size_prices
            costs *= self.degree_model.relative_degrees(distances)[:, None]
            blocks.append(costs + size_prices)
        return np.vstack(blocks)

    def wide_costs(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Return costs from more landmarks than `costs_of` takes, and the last one's distance."""
        n_landmarks, n_clusters = self.costs.shape
        n_nearest = n_landmarks // (_LANDMARKS_PER_NEAREST * n_clusters)
        return self._mean_costs(points, min(max(n_nearest, _N_NEAREST), _MOST_NEAREST))

    def is_valid(self) -> bool:
        """Say whether the parts of a loaded assigner fit together."""
        return super().is_valid() and self.metric in ("euclidean", "cosine")

    def _interpolate(self, points: Points) -> np.ndarray:
        return self._mean_costs(points, _N_NEAREST)[0]

    def _mean_costs(self, points: Points, n_nearest: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted mean of the nearest landmarks' costs, and the last one's distance."""
        n_landmarks, n_clusters = self.costs.shape
        search = ExactSearch(Space(stacked(self.landmarks, points), self.metric))
        queries = search.order[search.order >= n_landmarks]
        n_nearest = min(n_nearest + 1, n_landmarks)
        nearest = np.sort(search.nearest(queries, np.arange(n_landmarks), n_nearest).rows)
        # Weights fall to nothing at the farthest of them, so that costs change smoothly.
        squared = search.space.squared_between(queries, nearest)
        farthest = squared.max(axis=1, keepdims=True)
        weights = 1 + 1e-9 - squared / np.maximum(farthest, 1e-300)
        weights *= weights
        weights /= weights.sum(axis=1, keepdims=True)
        indptr = np.arange(len(queries) + 1) * n_nearest
        shape = (len(queries), n_landmarks)
        averaging = sparse.csr_array((weights.ravel(), nearest.ravel(), indptr), shape)
        costs = np.empty((len(queries), n_clusters))
        costs[queries - n_landmarks] = averaging @ self.costs
        distances = np.empty(len(queries))
        distances[queries - n_landmarks] = search.space.in_metric_units(farthest[:, 0])
        return costs, distances


SAVED_LANDMARKS = LandmarkAssigner.saved_field(
    costs=Array("float64", "landmarks", "clusters"),
    landmarks=CsrMatrix("landmarks", "features", or_dense=True),
    metric=TEXT,
)


def fit_landmarks(
    points: Points,
    graph: sparse.csr_array,
    labels: np.ndarray,
    embedding: np.ndarray,
    metric: str,
    people: np.ndarray | None,
    rng: np.random.Generator,
) -> LandmarkAssigner:
    """Return an assigner, still without prices, for the clusters `labels` of a kNN `graph`.

    `people` is as for `PrivateMeans`.
    """
    points = unit_rows(points) if metric == "cosine" else points
    landmarks, sets = _private_landmarks(graph, PrivateMeans(points, people, rng), metric, rng)
    is_private = bool(landmarks.shape[0] > labels.max())
    if not is_private:  # Fewer landmarks than clusters could not tell them apart.
        landmarks, sets = points, np.arange(len(labels))
    kept, sets = _sampled_sets(sets, _MOST_LANDMARKS, rng)
    landmarks = landmarks[kept]
    costs = _averaging_matrix(sets) @ _row_costs(graph, labels, embedding)
    assigner = LandmarkAssigner(
        landmarks=landmarks, costs=costs, metric=metric, is_private=is_private
    )
    # The rows are in the order of a k-d tree, so an even spacing covers the whole table.
    rows = slice(None, None, 1 + len(labels) // _DEGREE_SAMPLE)
    _, distances = assigner.wide_costs(points[rows])
    return replace(assigner, degree_model=DegreeModel.fitted(distances, degrees(graph)[rows]))


def _row_costs(graph: sparse.csr_array, labels: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """Return a little of each cluster's distance, less its share of the row's neighbors."""
    centres = _averaging_matrix(labels) @ embedding
    distance = (centres**2).sum(axis=1) - embedding @ (2 * centres.T)
    distance -= distance.min(axis=1, keepdims=True)
    costs = _EMBEDDING_WEIGHT * distance / (distance + (distance.mean() or 1.0))
    links = links_to_clusters(graph, labels, len(centres))
    links /= np.maximum(links.sum(axis=1, keepdims=True), 1e-300)
    costs -= links
    return costs


def _private_landmarks(
    graph: sparse.csr_array, means: PrivateMeans, metric: str, rng: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """Return the landmarks, and each row's. Sets of neighbors merge until all means are private."""
    sets = merge_nodes(graph, max(MIN_PEOPLE, graph.shape[0] // _USUAL_LANDMARKS))
    # Most sets of a large table would be dropped in the end, so they need no mean.
    _, sets = _sampled_sets(sets, 2 * _MOST_LANDMARKS, rng)
    while True:
        n_sets = sets.max() + 1
        with_the_rest = np.where(sets == _NO_SET, n_sets, sets)
        landmarks, is_private = (part[:n_sets] for part in means.of(with_the_rest))
        if len(is_private) == 1:
            # A lone landmark is the nearest wherever it lies, so it need not hold any values.
            origin = np.zeros(landmarks.shape)
            return sparse.csr_array(origin) if sparse.issparse(landmarks) else origin, sets
        if is_private.all():
            return landmarks, sets
        sets = _renumbered(sets, _join_nearest(landmarks, ~is_private, metric))


def _sampled_sets(
    sets: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Keep up to `most` sets, the larger more likely. Return them, and each row's new set."""
    sizes = np.bincount(sets[sets != _NO_SET])
    if len(sizes) <= most:
        return np.arange(len(sizes)), sets
    kept = np.sort(rng.choice(len(sizes), most, replace=False, p=sizes / sizes.sum()))
    numbers = np.full(len(sizes), _NO_SET)
    numbers[kept] = np.arange(most)
    return kept, _renumbered(sets, numbers)


def _renumbered(sets: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return np.where(sets == _NO_SET, _NO_SET, numbers[sets])


def _join_nearest(landmarks: Points, must_join: np.ndarray, metric: str) -> np.ndarray:
    """Join each of the marked landmarks to its nearest, and return all landmarks' new numbers."""
    n_landmarks = len(must_join)
    search = ExactSearch(Space(landmarks, metric))
    queries = search.order[must_join[search.order]]
    nearest = search.nearest(queries, np.arange(n_landmarks), 1).rows[:, 0]
    joins = sparse.coo_array((np.ones(len(queries)), (queries, nearest)), (n_landmarks,) * 2)
    return connected_components(joins, directed=False)[1]


def _averaging_matrix(sets: np.ndarray) -> sparse.csr_array:
    """Return the matrix that averages the rows of each set."""
    rows = np.flatnonzero(sets != _NO_SET)
    own = sets[rows]
    return sparse.csr_array((1 / np.bincount(own)[own], (own, rows)), (own.max() + 1, len(sets)))
