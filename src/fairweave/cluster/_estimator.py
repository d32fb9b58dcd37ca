"""The clustering estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairweave import graphs
from fairweave.cluster._embedding import UNCONVERGED
from fairweave.cluster._partition import Graphs, partition, unite
from fairweave.cluster._refine import smallest_size
from fairweave.cluster._rounding import by_size, kmeans_labels
from fairweave.errors import FairweaveWarning, InputError
from fairweave.groups import Groups, encode_groups
from fairweave.neighbors import (
    GRAPH_RULES,
    Space,
    nearest_neighborhoods,
    resolve_n_neighbors,
    weighted,
)
from fairweave.options import BOOLEAN, Seed, check_options, generator, integer, number, one_of
from fairweave.points import Points, as_points
from fairweave.threads import use_threads

_RULES = {
    **GRAPH_RULES,
    "n_clusters": integer(1),
    "affinity": one_of("fair_knn", "knn"),
    "mode": one_of("connectivity", "gaussian"),
    "fair_embedding": BOOLEAN,
    "normalized": BOOLEAN,
    "tolerance": number(0) | one_of(None),
}


class FairSpectralClustering(ClusterMixin, BaseEstimator):
    """Spectral clustering in which every cluster mirrors the population.

    It builds a fair neighborhood graph, embeds it, and then looks for the labels of lowest
    normalised cut among those that keep each group's share in each cluster.

    Parameters
    ----------
    n_clusters : int, default=8
    affinity : {"fair_knn", "knn"}, default="fair_knn"
        The graph to embed.
    n_neighbors : int or "auto", default="auto"
        "auto" is sqrt(n_rows), and fewer beyond 65,536 rows.
    alpha, quota, metric, algorithm
        As in `fair_kneighbors_graph`.
    mode : {"connectivity", "gaussian"}, default="connectivity"
        The weights of the embedded graph.
    fair_embedding : bool, default=True
        Whether the embedding has equal group means (FSC), or is the ordinary one (SC).
    normalized : bool, default=True
        Whether to use the normalised Laplacian.
    tolerance : float or None, default=0.0
        Each group's count in each cluster is less than ``1 + tolerance x target`` rows from its
        target, which is the group's share times the cluster's size. No cluster has under 1% of
        the rows (a fifth of an even split, beyond 20 clusters). None drops both promises and
        runs k-means on the embedding, as the paper does.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Cluster 0 is the largest.
    embedding_ : ndarray of shape (n_rows, n_clusters)
    affinity_matrix_ : csr_array of shape (n_rows, n_rows)
        The symmetric graph that was embedded. Each access makes a new copy.
    plain_graph_ : csr_array of shape (n_rows, n_rows)
        The symmetric, unweighted graph without fairness, on which NCut was lowered.
    n_neighbors_ : int
    health_ : Health

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [9.0], [9.1], [9.2], [9.3]]
    >>> model = FairSpectralClustering(2, random_state=0)
    >>> model.fit_predict(X, sensitive_features=list("abababab")).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str = "fair_knn",
        n_neighbors: int | str = "auto",
        alpha: float = 0.8,
        quota: str = "pooled",
        metric: str = "euclidean",
        algorithm: str = "auto",
        mode: str = "connectivity",
        fair_embedding: bool = True,
        normalized: bool = True,
        tolerance: float | None = 0.0,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.quota = quota
        self.metric = metric
        self.algorithm = algorithm
        self.mode = mode
        self.fair_embedding = fair_embedding
        self.normalized = normalized
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            Numbers on comparable scales. `fairweave.preprocessing.TableEncoder` makes them
            from a mixed table.
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's group; required. Several columns mean their intersections.
        """
        check_options(_RULES, **self.get_params())
        points = as_points(X, min_rows=2)
        groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
        validate_data(self, X, skip_check_array=True)
        if self.n_clusters > len(groups):
            raise InputError(f"{len(groups):,} rows cannot fill {self.n_clusters:,} clusters.")
        with use_threads(self.n_jobs):
            self._graphs = self._build_graphs(points, groups)
            found = partition(
                self._graphs,
                groups.codes,
                int(self.n_clusters),
                fair_embedding=self.fair_embedding,
                normalized=self.normalized,
                tolerance=self.tolerance,
                rng=generator(self.random_state),
            )
        self.labels_, self.embedding_, self._plain_embedding, self.health_ = found
        if not self.health_.converged:
            message = UNCONVERGED.format(self.health_.residual)
            warnings.warn(message, FairweaveWarning, stacklevel=2)
        return self

    def _build_graphs(self, points: Points, groups: Groups) -> Graphs:
        self.n_neighbors_ = resolve_n_neighbors(self.n_neighbors, len(groups))
        alpha = self.alpha if self.affinity.startswith("fair") else 0
        space = Space(points, self.metric)
        found = nearest_neighborhoods(space, self.n_neighbors_, groups, alpha, self.quota)
        result = unite(found, smallest_size(len(groups), int(self.n_clusters)))
        if self.mode == "gaussian":
            in_order = Space(points[found.order], self.metric)
            return result._replace(affinity=weighted(result.affinity, in_order, self.mode))
        return result

    @property
    def affinity_matrix_(self) -> sparse.csr_array:
        check_is_fitted(self)
        return graphs.reordered(self._graphs.affinity, graphs.inverse(self._graphs.order))

    @property
    def plain_graph_(self) -> sparse.csr_array:
        check_is_fitted(self)
        return graphs.reordered(self._graphs.plain, graphs.inverse(self._graphs.order))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def ordinary_labels(model: FairSpectralClustering) -> np.ndarray:
    """Return what ordinary spectral clustering, blind to groups, makes of a fitted model's rows."""
    check_is_fitted(model)
    with use_threads(model.n_jobs):
        return by_size(kmeans_labels(model._plain_embedding, generator(model.random_state)))
