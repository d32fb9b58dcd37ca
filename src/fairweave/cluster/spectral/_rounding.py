"""From embeddings to labels: the paper's k-means, or the best of several balanced searches."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fairweave._compute.threads import each
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._search import LocalSearch, Round, successive_halving
from fairweave.cluster.spectral._ncut import NormalizedCut
from fairweave.errors import InputError


class _Variant(NamedTuple):
    """A way to prepare an embedding for k-means."""

    n_extra_vectors: int
    unit_rows: bool


class _Start(NamedTuple):
    """Centres in an embedding."""

    vectors: np.ndarray
    unit_rows: bool
    centres: np.ndarray


_VARIANTS = (_Variant(0, False), _Variant(0, True), _Variant(1, True), _Variant(3, True))
# Early NCut predicts the final one only roughly.
_ROUNDS = (Round(3, n_survivors=4), Round(6, n_survivors=2), Round(100, n_survivors=1))
# On a large graph, steps cost much, and the refinement that follows evens out small differences.
_MANY_NODES = 2**17
_SHORT_ROUNDS = (
    Round(0, n_survivors=4),
    Round(2, n_survivors=2),
    Round(3, n_survivors=1),
    Round(6, n_survivors=1),
)
_ROWS_PER_CENTRE = 400  # The sample that places a start's centres. Many clusters get fewer each.
_MANY_FLOW_EDGES = 10_000  # Beyond this the flow dominates, and each embedding gets one start.


def kmeans_labels(embedding: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the best of ten k-means runs, with one cluster for each column."""
    n_clusters = embedding.shape[1]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = _kmeans(n_clusters, 10, rng).fit_predict(embedding)
    if (n_found := len(np.unique(labels))) < n_clusters:
        raise InputError(f"The data has only {n_found} distinct places for {n_clusters} clusters.")
    return labels


def balanced_labels(
    graph: sparse.csr_array,
    embeddings: list[np.ndarray],
    n_clusters: int,
    constraints: Constraints,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the balanced labels with the lowest NCut on `graph` that several starts reach."""

    def begin(start: _Start) -> LocalSearch:
        # The squared distance, less a term that is the same for all of a row's clusters.
        cost = start.vectors @ (-2 * start.centres.T)
        if start.unit_rows:
            cost /= _row_lengths(start.vectors)
        cost += (start.centres**2).sum(axis=1)
        return LocalSearch(NormalizedCut(graph, n_clusters), constraints, cost)

    def rank(search: LocalSearch) -> tuple[bool, float]:
        # A cluster that has shrunk to the minimum owes its low cut to being tiny.
        smallest = np.bincount(search.labels).min()
        return bool(constraints.size_min > 1 and smallest <= constraints.size_min), search.value

    n_flow_edges = (constraints.codes.max() + 1) * n_clusters**2
    variants = _VARIANTS if n_flow_edges <= _MANY_FLOW_EDGES else [_Variant(0, True)]
    searches = each(begin, _starts(embeddings, variants, n_clusters, rng))
    rounds = _ROUNDS if graph.shape[0] <= _MANY_NODES else _SHORT_ROUNDS
    return successive_halving(searches, rounds, rank).labels


def _starts(
    embeddings: list[np.ndarray],
    variants: Sequence[_Variant],
    n_clusters: int,
    rng: np.random.Generator,
) -> Iterator[_Start]:
    """Yield k-means centres for each variant of each embedding."""
    sample_size = _ROWS_PER_CENTRE * min(n_clusters, max(20, n_clusters // 8))
    for embedding in embeddings:
        rows = rng.choice(len(embedding), min(len(embedding), sample_size), replace=False)
        for n_extra_vectors, unit_rows in variants:
            vectors = embedding[:, : n_clusters + n_extra_vectors]
            sample = vectors[rows] / _row_lengths(vectors[rows]) if unit_rows else vectors[rows]
            jitter = 1e-6 * abs(sample).max() * rng.random(sample.shape)  # Parts duplicates.
            kmeans = _kmeans(n_clusters, 1, rng).fit(sample + jitter)
            yield _Start(vectors, unit_rows, kmeans.cluster_centers_)
        if len(variants) > 1:
            # k-means likes even sizes. Pivoted QR picks the embedding's corners, and so finds
            # small, distinct clusters too.
            vectors = embedding[:, :n_clusters]
            yield _Start(vectors, False, vectors[_qr_pivots(vectors)])


def _qr_pivots(vectors: np.ndarray) -> list[int]:
    """Return a row for each column: each time the one farthest from the span of those before.

    LAPACK would also work out R, which takes several times as long.
    """
    squared_distances = np.einsum("ij,ij->i", vectors, vectors)
    basis = np.zeros((vectors.shape[1],) * 2)
    pivots = []
    for direction in basis:
        pivots.append(pivot := int(squared_distances.argmax()))
        rest = vectors[pivot] - (basis @ vectors[pivot]) @ basis
        direction[:] = rest / (np.linalg.norm(rest) or 1.0)
        squared_distances -= (vectors @ direction) ** 2
        squared_distances[pivot] = -np.inf
    return pivots


def _row_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-300)[:, None]


def _kmeans(n_clusters: int, n_starts: int, rng: np.random.Generator) -> Any:
    from sklearn.cluster import KMeans  # Slow to import, and a loaded model does not need it.

    return KMeans(n_clusters, n_init=n_starts, random_state=int(rng.integers(2**31)))
