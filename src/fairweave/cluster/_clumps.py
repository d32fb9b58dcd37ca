"""Clumps: sets of rows that are nearly cut off, and too small to be a cluster.

Each one takes up an eigenvector, and ordinary spectral clustering would spend a cluster on it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairweave.cluster._embedding import Spectrum

_LEAK = 0.15  # At most this share of a clump's edge weight leads out of it.
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Clump:
    """A small set of rows that lies far from all others."""

    rows: np.ndarray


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
        if 0 < len(nodes) < floor:
            rows = graph[nodes]
            if rows[:, nodes].sum() >= (1 - _LEAK) * rows.sum():
                clumps.append(nodes)
    return clumps


def spread_vectors(found: Spectrum, in_clump: np.ndarray) -> np.ndarray:
    """Return the eigenvectors that lie mostly outside the clumps."""
    return found.vectors[:, found.mass[in_clump] @ found.vectors[in_clump] ** 2 < 0.5]


def look_past_clumps(
    graph: sparse.csr_array,
    found: Spectrum,
    component: np.ndarray,
    n_clusters: int,
    floor: int,
    solve: Callable[[sparse.csr_array], Spectrum],
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the clumps, small components included, and eigenvectors that describe the rest.

    The spare eigenvectors usually suffice. Otherwise the rest is solved again by itself.
    """
    n, sizes = len(component), np.bincount(component)
    members = np.split(np.argsort(component, kind="stable"), np.cumsum(sizes)[:-1])
    clumps = [nodes for nodes in members if len(nodes) < floor]
    in_clump = sizes[component] < floor
    part, kept, best = graph, np.arange(n), found.vectors
    for _ in range(_ROUNDS):
        for nodes in find_clumps(part, found, floor):
            if not in_clump[kept[nodes]].any():
                clumps.append(kept[nodes])
                in_clump[kept[nodes]] = True
        vectors = spread_vectors(found, in_clump[kept])
        if vectors.shape[1] >= n_clusters:
            best = np.zeros((n, vectors.shape[1]))
            best[kept] = vectors
            break
        kept = np.flatnonzero(~in_clump)
        if len(kept) < max(n / 2, n_clusters):
            break
        part = graph[kept][:, kept]
        found = solve(part)
    return clumps, best
