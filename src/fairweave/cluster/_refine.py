"""Lowering NCut by repeated balanced assignment, so that every step keeps the guarantee."""

import numpy as np
from scipy import sparse

from fairweave._compute.graphs import degrees
from fairweave._compute.kernels import kernel, unsigned
from fairweave.cluster._transport import balanced_assignment, cheapest, count_cells

_PATIENCE = 3  # steps without a gain of _GAIN
_GAIN = 1e-4


def smallest_size(n_rows: int, n_clusters: int, is_network: bool = False) -> int:
    """No cluster has fewer rows: a fifth of an even split, or for points 1% if that is less.

    Networks are full of small dangling parts, and each would be a cheap cut.
    """
    return -(n_rows // -max(0 if is_network else 100, 5 * n_clusters))


def with_floor(sizes: np.ndarray, floor: int) -> np.ndarray:
    """Raise small sizes to `floor`, at the expense of the others in proportion to their excess."""
    excess = np.cumsum(np.r_[0, np.maximum(sizes - floor, 0)])
    return floor + np.diff(excess * (sizes.sum() - floor * len(sizes)) // max(excess[-1], 1))


def links_to_clusters(graph: sparse.csr_array, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the weight from each node to each cluster."""
    links, none = np.zeros((len(labels), n_clusters)), np.full(len(labels), -1, np.int32)
    _relabel(graph.indptr, graph.indices, graph.data, none, labels.astype(np.int32), links)
    return links


class Descent:
    """One start's way down. `best` holds the balanced labels of the lowest NCut so far."""

    def __init__(
        self,
        graph: sparse.csr_array,
        codes: np.ndarray,
        tolerance: float,
        floor: int,
        cost: np.ndarray,
    ) -> None:
        n, c = cost.shape
        self._graph, self._degree = graph, degrees(graph)
        self._codes, self._tolerance, self._floor = codes, tolerance, floor
        self._links = np.zeros((n, c))  # The weight from each node to each cluster.
        self._labels = np.full(n, -1, np.int32)
        self._prices = np.zeros((codes.max() + 2, c))
        self._n_idle = 0
        self.best, self.ncut = self._labels, np.inf
        self._assign(cost)
        self._prices[:] = 0  # The gradient has another scale than the first cost.

    def run(self, n_steps: int) -> "Descent":
        """Take up to `n_steps` steps, fewer if they stop helping."""
        for _ in range(n_steps):
            if self._n_idle < _PATIENCE:
                self._assign(self._gradient)
        return self

    def _assign(self, cost: np.ndarray) -> None:
        codes, c = self._codes, cost.shape[1]
        sizes = np.bincount(cheapest(cost, codes, self._prices), minlength=c)
        sizes = with_floor(sizes, self._floor)
        labels, prices = balanced_assignment(cost, codes, sizes, self._tolerance, self._prices)
        # A cluster's mean price is what its size costs. Taking it off lets the sizes move.
        counts = count_cells(labels, codes, prices[:-1].shape)
        self._prices = prices - (prices[:-1] * counts).sum(axis=0) / sizes

        edges = self._graph.indptr, self._graph.indices, self._graph.data
        volume, inside, self._gradient = np.zeros(c), np.zeros(c), cost
        _relabel(*edges, self._labels, labels, self._links)
        _linearise(self._links, self._degree, labels, volume, inside, self._gradient)
        # A cluster without any edge would be a cheap way to cut the rest into fewer parts.
        self._labels, ncut = labels, c - float((inside / volume).sum()) + c * (volume.min() < 1e-99)
        self._n_idle = 0 if ncut < self.ncut * (1 - _GAIN) else self._n_idle + 1
        if ncut < self.ncut:
            self.best, self.ncut = labels, ncut


@kernel
def _relabel(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    links: np.ndarray,
) -> None:
    """Update `links` for the nodes that changed cluster. An old label of -1 means none."""
    for node in range(len(new)):
        if old[node] == new[node]:
            continue
        source, target = unsigned(max(old[node], 0)), unsigned(new[node])
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            links[unsigned(indices[entry]), target] += weights[entry]
            if old[node] >= 0:
                links[unsigned(indices[entry]), source] -= weights[entry]


@kernel
def _linearise(
    links: np.ndarray,
    degree: np.ndarray,
    labels: np.ndarray,
    volume: np.ndarray,
    inside: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Sum each cluster's degrees and inner weight, and write the gradient of NCut."""
    for node in range(len(labels)):
        volume[labels[node]] += degree[node]
        inside[labels[node]] += links[node, labels[node]]
    for cluster in range(len(volume)):
        volume[cluster] = max(volume[cluster], 1e-100)
    for node in range(len(labels)):
        for cluster in range(len(volume)):
            pull = degree[node] * inside[cluster] / volume[cluster] - 2 * links[node, cluster]
            gradient[node, cluster] = pull / volume[cluster]
