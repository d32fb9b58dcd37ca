"""From embeddings to labels: the paper's k-means, or a race between balanced starts."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from fairweave._compute.threads import each
from fairweave.cluster._refine import Descent
from fairweave.errors import InputError

# (steps, starts that go on afterwards). Early NCut predicts the final one only roughly.
_HEATS = ((3, 4), (6, 2), (100, 1))
# (eigenvectors beyond n_clusters, whether rows are scaled to length 1)
_VIEWS = ((0, False), (0, True), (1, True), (3, True))
_SAMPLE = 400  # rows for each cluster, to place a start's centres. Many clusters get fewer each.


def kmeans_labels(embedding: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the best of ten k-means runs, with one cluster for each column."""
    n_clusters = embedding.shape[1]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(n_clusters, n_init=10, random_state=_seed(rng)).fit_predict(embedding)
    if (n_found := len(np.unique(labels))) < n_clusters:
        raise InputError(f"The data has only {n_found} distinct places for {n_clusters} clusters.")
    return labels


def balanced_labels(
    graph: sparse.csr_array,
    embeddings: list[np.ndarray],
    codes: np.ndarray,
    n_clusters: int,
    tolerance: float,
    floor: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the balanced labels with the lowest NCut on `graph` that several starts reach."""

    def begin(start: tuple[np.ndarray, bool, np.ndarray]) -> Descent:
        points, centres = _view(*start[:2]), start[2]
        return Descent(
            graph, codes, tolerance, floor, (centres**2).sum(axis=1) - points @ (2 * centres.T)
        )

    def rank(descent: Descent) -> tuple[bool, float]:
        # A cluster that has shrunk to the floor owes its low cut to being tiny.
        return bool(floor > 1 and np.bincount(descent.best).min() <= floor), descent.ncut

    # With very many cells the flow is the cost, and one view of each embedding has to do.
    views = _VIEWS if (codes.max() + 1) * n_clusters**2 <= 10_000 else _VIEWS[1:2]
    field = each(begin, _starts(embeddings, views, n_clusters, rng))
    for n_steps, n_left in _HEATS:
        field = sorted(each(partial(Descent.run, n_steps=n_steps), field), key=rank)[:n_left]
    return field[0].best


def by_size(labels: np.ndarray) -> np.ndarray:
    """Number clusters from the largest down. Equal sizes go by their first row."""
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[labels]


def _starts(
    embeddings: list[np.ndarray], views: tuple, n_clusters: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, bool, np.ndarray]]:
    """Yield centres for several views of each embedding."""
    size = _SAMPLE * min(n_clusters, max(20, n_clusters // 8))
    for vectors in embeddings:
        rows = rng.choice(len(vectors), min(len(vectors), size), replace=False)
        for n_more, on_sphere in views:
            part = vectors[:, : n_clusters + n_more]
            sample = _view(part[rows], on_sphere)
            sample = sample + 1e-6 * abs(sample).max() * rng.random(sample.shape)  # No duplicates.
            kmeans = KMeans(n_clusters, n_init=1, random_state=_seed(rng)).fit(sample)
            yield part, on_sphere, kmeans.cluster_centers_
        if len(views) > 1:
            # k-means likes even sizes. The embedding's corners find small, distinct clusters too.
            part = vectors[:, :n_clusters]
            yield part, False, part[linalg.qr(part.T, mode="r", pivoting=True)[1][:n_clusters]]


def _view(vectors: np.ndarray, on_sphere: bool) -> np.ndarray:
    if not on_sphere:
        return vectors
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-300)[:, None]


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
