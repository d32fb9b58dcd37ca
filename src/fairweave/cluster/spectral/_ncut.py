"""The normalized cut as an objective: the sum over clusters of cut weight over volume."""

import numpy as np
from scipy import sparse

from fairweave._compute.graphs import degrees
from fairweave._compute.kernels import kernel, unsigned

_EMPTY = 1e-100  # The volume that a cluster without edges counts as.


class NormalizedCut:
    """NCut on a symmetric graph. The cost of a (node, cluster) is its partial derivative."""

    def __init__(self, graph: sparse.csr_array, n_clusters: int) -> None:
        self._graph = graph
        self._degree = degrees(graph)
        self._links = np.zeros((graph.shape[0], n_clusters))  # As `links_to_clusters` of
        self._labels = np.full(graph.shape[0], -1, np.int32)  # the labels last evaluated.

    def evaluate(self, labels: np.ndarray, cost: np.ndarray) -> float:
        """Return the NCut of `labels`, and write its gradient to `cost`."""
        graph = self._graph
        n_clusters = cost.shape[1]
        _update_links(graph.indptr, graph.indices, graph.data, self._labels, labels, self._links)
        self._labels = labels
        volume = np.zeros(n_clusters)
        inside = np.zeros(n_clusters)
        _write_gradient(self._links, self._degree, labels, volume, inside, cost)
        ncut = n_clusters - float((inside / volume).sum())
        # A cluster without any edge would be a cheap way to cut the rest into fewer parts.
        return ncut + n_clusters if volume.min() <= _EMPTY else ncut


def links_to_clusters(graph: sparse.csr_array, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the weight from each node to each cluster."""
    links = np.zeros((len(labels), n_clusters))
    unlabelled = np.full(len(labels), -1, np.int32)
    labels = labels.astype(np.int32)
    _update_links(graph.indptr, graph.indices, graph.data, unlabelled, labels, links)
    return links


@kernel
def _update_links(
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
        source = unsigned(max(old[node], 0))
        target = unsigned(new[node])
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            links[unsigned(indices[entry]), target] += weights[entry]
            if old[node] >= 0:
                links[unsigned(indices[entry]), source] -= weights[entry]


@kernel
def _write_gradient(
    links: np.ndarray,
    degree: np.ndarray,
    labels: np.ndarray,
    volume: np.ndarray,
    inside: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Sum each cluster's degrees and inner weight, and differentiate ``-inside / volume``."""
    for node in range(len(labels)):
        volume[labels[node]] += degree[node]
        inside[labels[node]] += links[node, labels[node]]
    for cluster in range(len(volume)):
        volume[cluster] = max(volume[cluster], _EMPTY)
    for node in range(len(labels)):
        for cluster in range(len(volume)):
            expected = degree[node] * inside[cluster] / volume[cluster]
            gradient[node, cluster] = (expected - 2 * links[node, cluster]) / volume[cluster]
