"""The clusters' centres: their exact values, and those that a model may store."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.kernels import hot_kernel, unsigned
from fairweave._compute.threads import in_blocks, use_own_threads
from fairweave._inputs.groups import Groups
from fairweave._inputs.points import Points
from fairweave._inputs.state import Array
from fairweave.cluster._private_means import PrivateMeans
from fairweave.cluster.balance._assigner import Assigner
from fairweave.cluster.kmeans._kernels import BATCH, Centres, measure_rows
from fairweave.cluster.kmeans._points import empty_centres, whole_batch_arrays
from fairweave.errors import InputError

_MANY_PEOPLE = 50  # The mean of this many is stored as it is.
_BLOCK_CELLS = 2**19
_BLOCK_PRODUCTS = 2**22  # Fewer multiplications do not pay for a thread.
_NO_TABLE = np.empty((0, 0))
_NO_CODES = np.empty(0, np.int32)
_NO_LABELS = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False, kw_only=True)
class CentreAssigner(Assigner):
    """Gives a row its squared distance to each centre, less a term that all of them share."""

    centres: np.ndarray

    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""
        costs = np.empty((points.shape[0], len(self.centres)))
        self._measure(points, costs=costs)
        return costs

    def place(self, points: Points, groups: Groups | None, n_jobs: int | None) -> np.ndarray:
        """Return what `assign` gives for the `costs_of` these rows, without storing the costs."""
        if groups is not None and groups.probabilities is not None:
            return super().place(points, groups, n_jobs)
        labels = np.empty(points.shape[0], np.intp)
        codes = np.zeros(len(labels), np.int32) if groups is None else groups.codes
        prices = self.prices[-1:] if groups is None else self._prices_of(groups)
        surcharges = np.zeros((len(prices) + 1, len(self.centres)))  # None is on the sizes.
        surcharges[:-1] = -prices
        with use_own_threads(n_jobs):
            self._measure(points, codes=codes, surcharges=surcharges, labels=labels)
        return labels

    def _measure(
        self,
        points: Points,
        costs: np.ndarray = _NO_TABLE,
        codes: np.ndarray = _NO_CODES,
        surcharges: np.ndarray = _NO_TABLE,
        labels: np.ndarray = _NO_LABELS,
    ) -> None:
        """Run `kernels.measure_rows` on all rows, which fills `costs` or `labels`."""
        n_rows, n_features = points.shape
        if n_features != self.centres.shape[1]:  # The kernel checks no bounds.
            raise InputError(f"X has {n_features} features, not {self.centres.shape[1]}.")
        arrays = whole_batch_arrays(points)
        centres = self._padded_centres()

        def measure(start: int, stop: int) -> None:
            measure_rows(*arrays, codes, start, stop, centres, surcharges, costs, labels)

        n_blocks = 1 + points.size * len(centres.offsets) // _BLOCK_PRODUCTS
        in_blocks(measure, n_rows, max(ceil_div(n_rows, n_blocks), BATCH))

    def _padded_centres(self) -> Centres:
        # Measured from the centres' mean, so that a large offset costs no precision.
        origin = self.centres.mean(axis=0)
        shifted = self.centres - origin
        n_clusters, n_features = shifted.shape
        padded = empty_centres(n_clusters, n_features, np.float64)
        padded.weights[:, :n_clusters] = -2 * shifted.T
        padded.offsets[:n_clusters] = (shifted * (shifted + 2 * origin)).sum(axis=1)
        return padded


SAVED_CENTRES = CentreAssigner.saved_field(centres=Array("float64", "clusters", "features"))


def cluster_means(
    points: Points, labels: np.ndarray, n_clusters: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the mean of each cluster's rows. A cluster of no weight gets the plain mean."""
    if weights is None:
        weights = np.ones(len(labels))
    else:
        weights = np.where(np.bincount(labels, weights)[labels] > 0, weights, 1.0)
    sums = cluster_sums(points, labels, n_clusters, weights)
    return sums / np.bincount(labels, weights, n_clusters)[:, None]


def cluster_sums(
    points: Points, labels: np.ndarray, n_clusters: int, weights: np.ndarray
) -> np.ndarray:
    """Return the weighted sum of each cluster's rows."""

    def sums(start: int, stop: int) -> np.ndarray:
        n_rows = stop - start
        entries = weights[start:stop], labels[start:stop], np.arange(n_rows + 1)
        total = sparse.csc_array(entries, (n_clusters, n_rows)) @ points[start:stop]
        return total.toarray() if sparse.issparse(total) else total

    block_rows = len(labels) if sparse.issparse(points) else max(2**14, len(labels) // 16)
    no_rows = np.zeros((n_clusters, points.shape[1]))
    return sum(in_blocks(sums, len(labels), block_rows), no_rows)


def sum_of_squares(
    points: Points, labels: np.ndarray, centres: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the weighted sum of each row's squared distance to its cluster's centre."""
    weights = np.ones(len(labels)) if weights is None else np.ascontiguousarray(weights)
    if sparse.issparse(points):
        rows = np.repeat(np.arange(len(labels)), np.diff(points.indptr))
        at_entries = centres[labels[rows], points.indices]
        stored = weights[rows] @ ((points.data - at_entries) ** 2 - at_entries**2)
        return max(float(weights @ (centres**2).sum(axis=1)[labels] + stored), 0.0)
    labels = labels.astype(np.intp, copy=False)

    def block(start: int, stop: int) -> float:
        rows = slice(start, stop)
        by_feature = np.zeros(points.shape[1])
        _add_squares(points[rows], labels[rows], weights[rows], centres, by_feature)
        return float(by_feature.sum())

    return sum(in_blocks(block, len(labels), 1 + _BLOCK_CELLS // points.shape[1]))


def fit_centres(
    points: Points,
    labels: np.ndarray,
    means: np.ndarray,
    people: np.ndarray | None,
    rng: np.random.Generator,
) -> CentreAssigner:
    """Return an assigner, still without prices. Means of few people leave out their extremes."""
    n_clusters = len(means)
    if people is None:
        n_people = np.bincount(labels, minlength=n_clusters)
    else:
        memberships = np.unique(people.astype(np.int64) * n_clusters + labels)
        n_people = np.bincount(memberships % n_clusters, minlength=n_clusters)
    is_large = n_people >= _MANY_PEOPLE
    if is_large.all():
        return CentreAssigner(centres=means)
    guarded, is_private = PrivateMeans(points, people, rng).of(labels)
    if not (is_large | is_private).all():
        return CentreAssigner(centres=means, is_private=False)
    guarded = guarded.toarray() if sparse.issparse(guarded) else guarded
    return CentreAssigner(centres=np.where(is_large[:, None], means, guarded))


@hot_kernel
def _add_squares(
    points: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    by_feature: np.ndarray,
) -> None:
    for row in range(len(points)):
        point, centre = points[row], centres[unsigned(labels[row])]
        for feature in range(len(by_feature)):
            difference = point[feature] - centre[feature]
            by_feature[feature] += weights[row] * (difference * difference)
