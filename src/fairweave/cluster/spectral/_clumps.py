"""Clumps: sets of rows that are nearly cut off, and too small to be a cluster.

Each one takes up an eigenvector, and ordinary spectral clustering would spend a cluster on it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairweave._compute.graphs import components, degrees, rows_of
from fairweave.cluster.spectral._embedding import Spectrum

_MAX_CONDUCTANCE = 0.15  # At most this share of a clump's edge weight leads out of it.
_MAX_SOLVES = 3


@dataclass(frozen=True, eq=False)
class Clump:
    """A small set of rows that lies far from all others."""

    rows: np.ndarray


def cut_off_sets(
    directed: sparse.csr_array, graph: sparse.csr_array, component: np.ndarray, size_min: int
) -> list[np.ndarray]:
    """Return the small components, and the clumps that are too small to fill their own lists.

    The latter link out to the rest in the `directed` kNN graph, but nothing links back.
    """
    clumps = _sets_of_size(component, 1, size_min)
    in_large_component = np.bincount(component)[component] >= size_min
    region = components(directed, seeds=np.argsort(-degrees(graph), kind="stable"))
    fewest = max(10, directed.nnz // (4 * len(region)))  # Fewer are stray outliers.
    for nodes in _sets_of_size(region, fewest, size_min):
        if in_large_component[nodes[0]]:
            incoming = _cut(graph, nodes) - _cut(directed, nodes)
            if incoming <= _MAX_CONDUCTANCE * _volume(directed, nodes):
                clumps.append(nodes)
    return clumps


def embed_without_clumps(
    graph: sparse.csr_array,
    found: Spectrum,
    known: list[np.ndarray],
    n_clusters: int,
    size_min: int,
    solve: Callable[[sparse.csr_array], Spectrum],
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the `known` clumps and any others, and eigenvectors that describe the rest.

    The spare eigenvectors in `found` usually suffice. Otherwise the rest is solved by itself.
    """
    n_nodes = graph.shape[0]
    clumps = list(known)
    in_clump = np.zeros(n_nodes, bool)
    for nodes in known:
        in_clump[nodes] = True
    embedding = found.vectors
    subgraph = graph
    kept = np.arange(n_nodes)  # The nodes of the subgraph.
    for _ in range(_MAX_SOLVES):
        for nodes in _clumps_in_eigenvectors(subgraph, found, size_min):
            if not in_clump[kept[nodes]].any():
                clumps.append(kept[nodes])
                in_clump[kept[nodes]] = True
        vectors = found.vectors[:, lies_outside_clumps(found, in_clump[kept])]
        if vectors.shape[1] >= n_clusters:
            embedding = np.zeros((n_nodes, vectors.shape[1]))
            embedding[kept] = vectors
            break
        kept = np.flatnonzero(~in_clump)
        if not is_rest_enough(graph, kept, n_clusters):
            break
        subgraph = graph[kept][:, kept]
        found = solve(subgraph)
    return clumps, embedding


def lies_outside_clumps(found: Spectrum, in_clump: np.ndarray) -> np.ndarray:
    """Say of each eigenvector whether it lies mostly outside the clumps."""
    return found.mass[in_clump] @ found.vectors[in_clump] ** 2 < 0.5


def is_rest_enough(graph: sparse.csr_array, rest: np.ndarray, n_clusters: int) -> bool:
    """Say whether the nodes outside the clumps hold most edges, and can fill the clusters."""
    degree = degrees(graph)
    return len(rest) >= n_clusters and degree[rest].sum() >= degree.sum() / 2


def _clumps_in_eigenvectors(
    graph: sparse.csr_array, found: Spectrum, size_min: int
) -> list[np.ndarray]:
    """Return the clumps of fewer than `size_min` nodes that the eigenvectors reveal."""
    vectors = found.vectors
    squared_norms = np.einsum("ij,ij->i", vectors, vectors)
    is_free = np.ones(len(vectors), bool)
    clumps = []
    for _ in range(vectors.shape[1]):
        # The mix of eigenvectors that peaks at the most distinct node is its clump's indicator.
        peak = (squared_norms * is_free).argmax()
        nodes = np.flatnonzero((vectors @ vectors[peak] >= squared_norms[peak] / 2) & is_free)
        is_free[nodes] = False
        is_small = 0 < len(nodes) < size_min
        if is_small and _cut(graph, nodes) < _MAX_CONDUCTANCE * _volume(graph, nodes):
            clumps.append(nodes)
    return clumps


def _cut(graph: sparse.csr_array, nodes: np.ndarray) -> float:
    """Return the weight of the edges from `nodes` to the rest."""
    rows = rows_of(graph, nodes)
    return rows.data[~np.isin(rows.indices, nodes)].sum()


def _volume(graph: sparse.csr_array, nodes: np.ndarray) -> float:
    """Return the weight of all edges from `nodes`."""
    return rows_of(graph, nodes).data.sum()


def _sets_of_size(labels: np.ndarray, low: int, high: int) -> list[np.ndarray]:
    """Return the nodes of each label that has from `low` up to, but not including, `high`."""
    sizes = np.bincount(labels)
    is_wanted = (low <= sizes) & (sizes < high)
    nodes = np.flatnonzero(is_wanted[labels])
    return np.split(nodes[np.argsort(labels[nodes])], np.cumsum(sizes[is_wanted]))[:-1]
