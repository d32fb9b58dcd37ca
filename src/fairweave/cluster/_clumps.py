"""Clumps: sets of rows that are nearly cut off, and too small to be a cluster.

Each one takes up an eigenvector, and ordinary spectral clustering would spend a cluster on it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairweave._compute.graphs import components, degrees, rows_of
from fairweave.cluster._embedding import Spectrum

_LEAK = 0.15  # At most this share of a clump's edge weight leads out of it.
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Clump:
    """A small set of rows that lies far from all others."""

    rows: np.ndarray


def cut_off_sets(
    lists: sparse.csr_array, graph: sparse.csr_array, component: np.ndarray, floor: int
) -> list[np.ndarray]:
    """Return the small components, and the clumps that are too small to fill their own lists.

    The latter link out to the rest in the directed `lists`, but nothing links back.
    """
    is_large = np.bincount(component)[component] >= floor
    region = components(lists, seeds=np.argsort(-degrees(graph), kind="stable"))
    fewest = max(10, lists.nnz // (4 * len(region)))  # Fewer are stray outliers.
    return _members(component, 1, floor) + [
        nodes
        for nodes in _members(region, fewest, floor)
        if is_large[nodes[0]]
        and _leaving(graph, nodes) - _leaving(lists, nodes)
        <= _LEAK * rows_of(lists, nodes).data.sum()
    ]


def _leaving(graph: sparse.csr_array, nodes: np.ndarray) -> float:
    """Return the weight of the edges from `nodes` to the rest."""
    rows = rows_of(graph, nodes)
    return rows.data[~np.isin(rows.indices, nodes)].sum()


def _members(labels: np.ndarray, low: int, high: int) -> list[np.ndarray]:
    """Return the nodes of each label that has from `low` up to, but not including, `high`."""
    sizes = np.bincount(labels)
    is_wanted = (low <= sizes) & (sizes < high)
    nodes = np.flatnonzero(is_wanted[labels])
    return np.split(nodes[np.argsort(labels[nodes])], np.cumsum(sizes[is_wanted]))[:-1]


def find_clumps(graph: sparse.csr_array, found: Spectrum, floor: int) -> list[np.ndarray]:
    """Return the clumps of fewer than `floor` nodes that the eigenvectors reveal."""
    vectors, clumps = found.vectors, []
    strength = np.einsum("ij,ij->i", vectors, vectors)
    is_free = np.ones(len(vectors), bool)
    for _ in range(vectors.shape[1]):
        # The mix of eigenvectors that peaks at the most distinct node is its clump's indicator.
        peak = (strength * is_free).argmax()
        nodes = np.flatnonzero((vectors @ vectors[peak] >= strength[peak] / 2) & is_free)
        is_free[nodes] = False
        if (
            0 < len(nodes) < floor
            and _leaving(graph, nodes) < _LEAK * rows_of(graph, nodes).data.sum()
        ):
            clumps.append(nodes)
    return clumps


def is_spread(found: Spectrum, in_clump: np.ndarray) -> np.ndarray:
    """Say of each eigenvector whether it lies mostly outside the clumps."""
    return found.mass[in_clump] @ found.vectors[in_clump] ** 2 < 0.5


def is_rest_enough(graph: sparse.csr_array, rest: np.ndarray, n_clusters: int) -> bool:
    """Say whether the nodes outside the clumps hold most edges, and can fill the clusters."""
    degree = degrees(graph)
    return len(rest) >= n_clusters and degree[rest].sum() >= degree.sum() / 2


def look_past_clumps(
    graph: sparse.csr_array,
    found: Spectrum,
    known: list[np.ndarray],
    n_clusters: int,
    floor: int,
    solve: Callable[[sparse.csr_array], Spectrum],
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the `known` clumps and any others, and eigenvectors that describe the rest.

    The spare eigenvectors usually suffice. Otherwise the rest is solved again by itself.
    """
    n, clumps = graph.shape[0], list(known)
    in_clump = np.zeros(n, bool)
    for nodes in known:
        in_clump[nodes] = True
    part, kept, best = graph, np.arange(n), found.vectors
    for _ in range(_ROUNDS):
        for nodes in find_clumps(part, found, floor):
            if not in_clump[kept[nodes]].any():
                clumps.append(kept[nodes])
                in_clump[kept[nodes]] = True
        vectors = found.vectors[:, is_spread(found, in_clump[kept])]
        if vectors.shape[1] >= n_clusters:
            best = np.zeros((n, vectors.shape[1]))
            best[kept] = vectors
            break
        kept = np.flatnonzero(~in_clump)
        if not is_rest_enough(graph, kept, n_clusters):
            break
        part = graph[kept][:, kept]
        found = solve(part)
    return clumps, best
