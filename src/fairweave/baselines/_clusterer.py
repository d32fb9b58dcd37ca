"""What the clustering baselines share: their input, their neighbors and their k-means."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.validation import validate_data

from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import (
    N_JOBS,
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    integer,
)
from fairweave._inputs.points import as_points
from fairweave.cluster import spectral_embedding
from fairweave.errors import InputError, Option
from fairweave.neighbors import fair_kneighbors_graph

_RULES = {"n_clusters": integer(1), "n_jobs": N_JOBS, "random_state": RANDOM_STATE}


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    """Checks options and data, then asks `_cluster` for the labels."""

    _rules: ClassVar[dict[str, Rule]]
    _uses_groups = False
    n_clusters: int
    n_jobs: int | None = None
    random_state: Seed

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_columns)
            Standardized numbers. Sparse input is made dense.
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's group. `SFC` requires it, and the other methods ignore it.

        Returns
        -------
        self
        """
        check_options(_RULES | self._rules, **self.get_params())
        points = as_points(X, min_rows=2)
        points = points.toarray() if sparse.issparse(points) else points
        validate_data(self, X, skip_check_array=True)
        codes = np.zeros(len(points), np.int32)
        if self._uses_groups:
            codes = encode_groups(sensitive_features, n_rows=len(points), like=X).codes
        with use_threads(self.n_jobs):
            self.labels_ = self._cluster(points, codes, generator(self.random_state))
        return self

    @abstractmethod
    def _cluster(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return each row's cluster. `codes` numbers the groups, and is 0 unless they are used."""

    def _neighbor_graph(
        self, X: np.ndarray, k: int, rng: np.random.Generator, mode: str = "connectivity"
    ) -> sparse.csr_array:
        """Return the directed graph of each row's k nearest others."""
        one_group = np.zeros(len(X), int)
        options: dict[str, Any] = {"mode": mode, "n_jobs": self.n_jobs, "random_state": rng}
        return fair_kneighbors_graph(X, k, sensitive_features=one_group, alpha=0, **options)

    def _spectral_labels(self, graph: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        """Return k-means labels of the graph's spectral embedding, with rows of length 1."""
        vectors = spectral_embedding(
            graph, self.n_clusters, tol=1e-3, n_jobs=self.n_jobs, random_state=rng
        )
        return kmeans(normalize(vectors), self.n_clusters, rng).labels_


def kmeans(X: np.ndarray, n_clusters: int, rng: np.random.Generator, n_init: int = 10) -> KMeans:
    """Return the best of `n_init` fitted runs."""
    n_distinct = _count_distinct(X)
    if n_distinct < n_clusters:
        raise InputError(
            f"The data has only {n_distinct} distinct places. Lower ", Option("n_clusters"), "."
        )
    seed = int(rng.integers(2**31))
    return KMeans(n_clusters, n_init=n_init, max_iter=100, random_state=seed).fit(X)


def choose_anchors(X: np.ndarray, n_anchors: int, rng: np.random.Generator) -> np.ndarray:
    """Return k-means centres, at most one for each distinct row."""
    return kmeans(X, min(n_anchors, _count_distinct(X)), rng, n_init=1).cluster_centers_


def _count_distinct(X: np.ndarray) -> int:
    """Return the number of different rows."""
    return len({row.tobytes() for row in X + 0.0})  # Adding 0 turns -0 into 0.
