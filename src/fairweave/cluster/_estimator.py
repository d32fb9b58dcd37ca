"""The clustering estimator."""

import warnings
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairweave import metrics
from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import (
    BOOLEAN,
    Seed,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave._inputs.points import Points, as_points, in_column_order
from fairweave.cluster._assigner import Assigner, fit_assigner
from fairweave.cluster._count import MOST_SUGGESTED
from fairweave.cluster._embedding import UNCONVERGED
from fairweave.cluster._graphs import Graphs, of_lists, of_network, with_bridges, with_radius_graph
from fairweave.cluster._partition import partition
from fairweave.cluster._refine import smallest_size
from fairweave.cluster._rounding import by_size, kmeans_labels
from fairweave.errors import FairweaveWarning, InputError
from fairweave.neighbors import (
    GRAPH_RULES,
    Space,
    nearest_neighborhoods,
    radius_neighborhoods,
    resolve_n_neighbors,
    weighted,
)

_SLACK = 0.01  # For clustering, a neighbor this much farther than the true ones is as good.

_RULES = {
    **GRAPH_RULES,
    "n_clusters": integer(1) | one_of("auto"),
    "affinity": one_of("fair_knn", "fair_radius", "knn", "radius", "precomputed"),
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
    n_clusters : int or "auto", default=8
        "auto" chooses from 2 to 12 by the gaps between eigenvalues; see `suggestion_`.
    affinity : {"fair_knn", "fair_radius", "knn", "radius", "precomputed"}, default="fair_knn"
        The graph to embed. With "precomputed", `X` is a network, and there is no `predict`.
    n_neighbors : int or "auto", default="auto"
        "auto" is sqrt(n_rows), and fewer beyond 65,536 rows.
    alpha, quota, metric, algorithm
        As in `fair_kneighbors_graph`.
    radius, min_samples, complete
        As in `fair_radius_neighbors_graph`.
    mode : {"connectivity", "gaussian"}, default="connectivity"
        The weights of the embedded graph.
    fair_embedding : bool, default=True
        Whether the embedding has equal group means (FSC), or is the ordinary one (SC).
    normalized : bool, default=True
        Whether to use the normalised Laplacian.
    tolerance : float or None, default=0.0
        Each group's count in each cluster is less than ``1 + tolerance x target`` rows from its
        target, which is the group's share times the cluster's size. No cluster has under 1% of
        the rows (a fifth of an even split, in networks or beyond 20 clusters). None drops
        both promises and runs k-means on the embedding, as the paper does.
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
    n_clusters_, n_neighbors_, radius_
        The values used. The last two are None where they do not apply.
    n_completed_ : int
        With a fair radius graph, the rows that got neighbors from beyond their reach.
    suggestion_ : Suggestion or None
        The evidence for ``n_clusters="auto"``.
    health_ : Health
    assigner_ : Assigner or None
        What `predict` uses. It holds no row of the data.
    predict_balance_ : dict
        The Balance of `predict` on the fitted rows, "with_groups" and "without_groups".

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [9.0], [9.1], [9.2], [9.3]]
    >>> model = FairSpectralClustering(2, random_state=0)
    >>> model.fit_predict(X, sensitive_features=list("abababab")).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012
    __metadata_request__predict = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        affinity: str = "fair_knn",
        n_neighbors: int | str = "auto",
        radius: float | str = "auto",
        min_samples: int = 3,
        complete: bool = True,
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
        self.radius = radius
        self.min_samples = min_samples
        self.complete = complete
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
            from a mixed table. With ``affinity="precomputed"``, a graph in any form.
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's group; required. Several columns mean their intersections.
        """
        check_options(_RULES, **self.get_params())
        points, groups = self._read(X, sensitive_features)
        c, rng = (
            None if self.n_clusters == "auto" else int(self.n_clusters),
            generator(self.random_state),
        )
        if (c or 2) > len(groups):
            raise InputError(f"{len(groups):,} rows cannot fill {c or 2:,} clusters.")
        with use_threads(self.n_jobs):
            floor = smallest_size(len(groups), c or MOST_SUGGESTED, self.affinity == "precomputed")
            self._graphs = self._build_graphs(points, groups, floor, rng)
            order, position = self._graphs.order, graphs.inverse(self._graphs.order)
            options = {
                name: getattr(self, name) for name in ("fair_embedding", "normalized", "tolerance")
            }
            found = partition(self._graphs, groups.codes[order], c, rng=rng, **options)
            self.labels_, self.embedding_, self._plain_embedding = (
                part[position] for part in found[:3]
            )
            self.assigner_: Assigner | None = None
            self.predict_balance_: dict[str, float | None] = {}
            if self.affinity != "precomputed":
                self._learn_to_assign(points, groups, rng)
        self.health_, self.suggestion_ = found.health, found.suggestion
        self.n_clusters_ = self.embedding_.shape[1]
        if not self.health_.converged:
            message = UNCONVERGED.format(self.health_.residual)
            warnings.warn(message, FairweaveWarning, stacklevel=2)
        return self

    def predict(
        self, X: Any, *, sensitive_features: Any = None, balanced: bool = False
    ) -> np.ndarray:
        """Assign new rows. Unless `balanced`, a row's cluster does not depend on the other rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            A data frame may have its columns in another order.
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes), optional
            With groups, the clusters stay close to balanced. Without, or for a group that the
            fit did not see, only the features count.
        balanced : bool, default=False
            Give this batch the guarantee of `tolerance`, against its own mix of groups.
        """
        check_is_fitted(self)
        check_options({"balanced": BOOLEAN}, balanced=balanced)
        if self.assigner_ is None:
            raise InputError("A model of a precomputed graph has no features to place new rows by.")
        X = in_column_order(X, getattr(self, "feature_names_in_", None))
        points, groups = as_points(X), None
        validate_data(self, X, skip_check_array=True, reset=False)
        if balanced or sensitive_features is not None:
            groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
        with use_threads(self.n_jobs):
            costs = self.assigner_.costs_of(points)
        if balanced and groups is not None:
            return self.assigner_.assign_balanced(costs, groups, self.tolerance or 0).astype(
                np.intp
            )
        return self.assigner_.assign(costs, groups).astype(np.intp)

    def _read(self, X: Any, sensitive_features: Any) -> tuple[Points, Groups]:
        if self.affinity == "precomputed":
            graph, groups = graph_with_groups(X, sensitive_features)
            if graph.nnz == 0:
                raise InputError("The graph has no edges to cluster by.")
            self.n_features_in_ = len(groups)
            return graph, groups
        points = as_points(X, min_rows=2)
        groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
        validate_data(self, X, skip_check_array=True)
        return points, groups

    def _build_graphs(
        self, points: Points, groups: Groups, floor: int, rng: np.random.Generator
    ) -> Graphs:
        self.n_neighbors_: int | None = None
        self.radius_: float | None = None
        self.n_completed_ = 0
        if self.affinity == "precomputed":
            return of_network(points, floor)
        space, k = Space(points, self.metric), resolve_n_neighbors(self.n_neighbors, len(groups))
        self.n_neighbors_, within = k, None
        alpha = self.alpha if self.affinity.startswith("fair") else 0
        if self.affinity.endswith("radius"):
            options = {name: getattr(self, name) for name in ("min_samples", "quota", "complete")}
            within, info = radius_neighborhoods(space, self.radius, groups, alpha=alpha, **options)
            (self.radius_, self.n_completed_), alpha = info, 0
        options = {"quota": self.quota, "algorithm": self.algorithm, "rng": rng, "slack": _SLACK}
        lists = nearest_neighborhoods(space, k, groups, alpha=alpha, **options)
        result = of_lists(
            lists if self.tolerance is None else with_bridges(lists, space, k, rng), floor
        )
        if within is not None:
            result = with_radius_graph(result, within, space, floor)
        if self.mode == "gaussian":
            return result._replace(
                affinity=weighted(result.affinity, space.take(result.order), self.mode)
            )
        return result

    def _learn_to_assign(self, points: Points, groups: Groups, rng: np.random.Generator) -> None:
        order, self.predict_balance_ = self._graphs.order, {}
        clustering = self._graphs.plain, self.labels_[order], self._plain_embedding[order]
        points, groups = points[order], groups.take(order)
        self.assigner_, rows, costs = fit_assigner(
            points, *clustering, groups, self.metric, self.tolerance, rng
        )
        sample, c = groups.take(rows), costs.shape[1]
        for name, given in (("with_groups", sample), ("without_groups", None)):
            labels = self.assigner_.assign(costs, given)
            self.predict_balance_[name] = metrics.balance(
                labels, sensitive_features=sample, n_clusters=c
            )

    @property
    def affinity_matrix_(self) -> sparse.csr_array:
        return self._in_row_order("affinity")

    @property
    def plain_graph_(self) -> sparse.csr_array:
        return self._in_row_order("plain")

    def _in_row_order(self, name: str) -> sparse.csr_array:
        check_is_fitted(self)
        if not hasattr(self, "_graphs"):
            raise AttributeError("A loaded model keeps no graph.")
        return graphs.reordered(
            getattr(self._graphs, name), graphs.inverse(self._graphs.order)
        ).copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity == "precomputed"
        return tags


def ordinary_labels(model: FairSpectralClustering) -> np.ndarray:
    """Return what ordinary spectral clustering, blind to groups, makes of a fitted model's rows."""
    check_is_fitted(model)
    with use_threads(model.n_jobs):
        return by_size(kmeans_labels(model._plain_embedding, generator(model.random_state)))


def assigning_by(model: FairSpectralClustering, X: Any, groups: Groups) -> FairSpectralClustering:
    """Return a model with the same clusters, which places new rows by other features `X`."""
    model, points = copy(model), as_points(X)
    validate_data(model, X, skip_check_array=True)
    with use_threads(model.n_jobs):
        model._learn_to_assign(points, groups, generator(model.random_state))
    return model
