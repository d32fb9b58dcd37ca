"""The clusters' centres: their exact values, and those that a model may store."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points
from fairweave._inputs.state import Array
from fairweave.cluster._private_means import PrivateMeans
from fairweave.cluster.balance._assigner import Assigner

_MANY_PEOPLE = 50  # The plain mean of this many gives nobody away.
_BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False, kw_only=True)
class CentreAssigner(Assigner):
    """Gives a row its squared distance to each centre, less a term that all of them share."""

    centres: np.ndarray

    def costs_of(self, points: Points) -> np.ndarray:
        """Return the cost of each cluster for each row, whatever the other rows are."""
        # Measured from the centres' mean, so that a large offset costs no precision.
        origin = self.centres.mean(axis=0)
        offsets = self.centres - origin
        constant = (offsets**2).sum(axis=1) + 2 * offsets @ origin
        costs = np.empty((points.shape[0], len(offsets)))

        def fill(start: int, stop: int) -> None:
            np.add(points[start:stop] @ (-2 * offsets.T), constant, out=costs[start:stop])

        in_blocks(fill, len(costs), 2**13)
        return costs

    @property
    def is_too_coarse(self) -> bool:
        """Whether a cluster had too few people to keep a centre of its own."""
        return len({centre.tobytes() for centre in self.centres}) < len(self.centres)


SAVED_CENTRES = CentreAssigner.saved_field(centres=Array("float64", "clusters", "features"))


def cluster_means(points: Points, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the mean of each cluster's rows."""

    def sums(start: int, stop: int) -> np.ndarray:
        n_rows = stop - start
        entries = np.ones(n_rows), labels[start:stop], np.arange(n_rows + 1)
        total = sparse.csc_array(entries, (n_clusters, n_rows)) @ points[start:stop]
        return total.toarray() if sparse.issparse(total) else total

    block_rows = len(labels) if sparse.issparse(points) else max(2**14, len(labels) // 16)
    total = np.sum(in_blocks(sums, len(labels), block_rows), axis=0)
    return total / np.maximum(np.bincount(labels, minlength=n_clusters), 1)[:, None]


def sum_of_squares(points: Points, labels: np.ndarray, centres: np.ndarray) -> float:
    """Return the sum of each row's squared distance to its cluster's centre."""
    if sparse.issparse(points):
        at_entries = centres[np.repeat(labels, np.diff(points.indptr)), points.indices]
        stored = ((points.data - at_entries) ** 2 - at_entries**2).sum()
        return max(float((centres**2).sum(axis=1)[labels].sum() + stored), 0.0)
    labels = labels.astype(np.intp, copy=False)

    def block(start: int, stop: int) -> float:
        return _sum_of_squares(points[start:stop], labels[start:stop], centres)

    return sum(in_blocks(block, len(labels), 1 + _BLOCK_CELLS // points.shape[1]))


def private_centres(
    points: Points,
    labels: np.ndarray,
    means: np.ndarray,
    people: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the `means`, with those of few people replaced by ones that give nobody away."""
    n_clusters = len(means)
    if people is None:
        n_people = np.bincount(labels, minlength=n_clusters)
    else:
        memberships = np.unique(people.astype(np.int64) * n_clusters + labels)
        n_people = np.bincount(memberships % n_clusters, minlength=n_clusters)
    is_large = n_people >= _MANY_PEOPLE
    if is_large.all():
        return means
    guarded, is_private = PrivateMeans(points, people, rng).of(labels)
    guarded = guarded.toarray() if sparse.issparse(guarded) else guarded
    allowed = np.where(is_large[:, None], means, guarded)[is_large | is_private]
    if not len(allowed):
        return np.zeros_like(means)
    centres = allowed[cdist(means, allowed).argmin(axis=1)]
    centres[is_large | is_private] = allowed
    return centres


@kernel
def _sum_of_squares(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> float:
    by_feature = np.zeros(points.shape[1])
    for row in range(len(points)):
        point, centre = points[row], centres[unsigned(labels[row])]
        for feature in range(len(by_feature)):
            by_feature[feature] += (point[feature] - centre[feature]) ** 2
    return by_feature.sum()
