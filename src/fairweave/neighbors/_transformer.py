"""Fair graphs as a step of a Pipeline."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import sort_graph_by_row_values
from sklearn.utils.validation import check_is_fitted, validate_data

from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import encode_groups, encode_new_groups
from fairweave._inputs.options import Seed, check_options, one_of
from fairweave._inputs.points import as_points, in_column_order
from fairweave.neighbors._knn import fair_kneighbors_graph
from fairweave.neighbors._new_rows import NewRows
from fairweave.neighbors._options import GRAPH_RULES, resolve_n_neighbors
from fairweave.neighbors._space import Space
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.radius import fair_radius_neighbors_graph, resolve_radius

_RULES = {
    **GRAPH_RULES,
    "radius": GRAPH_RULES["radius"] | one_of(None),
    "mode": one_of("distance", "connectivity"),
}


class FairNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Turn rows into a fair graph, for estimators that take a precomputed one.

    Each row of the graph lists the row itself, and then its fair neighborhood, nearest first.
    The next step must use all of it, as the entries that make it fair are often the farthest:
    see docs/models.md for each estimator's settings.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        k. Each row has k + 1 entries, in either mode.
    radius : float, "auto" or None, default=None
        If given, the graph is a fair radius graph, and `n_neighbors` is not used.
    mode : {"distance", "connectivity"}, default="distance"
        The weights: the distance, or 1.
    alpha, quota, metric, algorithm, n_jobs, random_state
        As in `fair_kneighbors_graph`. `transform` always searches exactly.
    min_samples : int, default=3
        As in `fair_radius_neighbors_graph`.

    Attributes
    ----------
    n_neighbors_, radius_
        The value used. The other is None.
    n_samples_fit_ : int
        The number of fitted rows.

    See Also
    --------
    fair_kneighbors_graph : The kNN graph of one table, without an estimator.
    fair_radius_neighbors_graph : The radius graph of one table.
    sklearn.neighbors.KNeighborsTransformer : The same step without fairness.

    References
    ----------
    .. [1] "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering",
       arXiv 2512.09810.

    Examples
    --------
    >>> X, groups = [[0.0], [1.0], [5.0], [6.0]], ["a", "a", "b", "b"]
    >>> graph = FairNeighborsTransformer(2).fit_transform(X, sensitive_features=groups)
    >>> graph.indices[:3].tolist(), graph.data[:3].tolist()
    ([0, 1, 2], [0.0, 1.0, 5.0])
    """

    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012
    __metadata_request__transform = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        radius: float | str | None = None,
        mode: str = "distance",
        alpha: float = 0.8,
        quota: str = "pooled",
        metric: str = "euclidean",
        algorithm: str = "auto",
        min_samples: int = 3,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.mode = mode
        self.alpha = alpha
        self.quota = quota
        self.metric = metric
        self.algorithm = algorithm
        self.min_samples = min_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Keep the rows of `X` and their groups, as the neighbors to offer.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            The points.
        y : None
            Ignored.
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's group. It is required.

        Returns
        -------
        self
        """
        check_options(_RULES, **self.get_params())
        points = as_points(X, min_rows=2)
        n_rows = points.shape[0]
        groups = encode_groups(sensitive_features, n_rows=n_rows, like=X)
        validate_data(self, X, skip_check_array=True)
        k = radius = None
        if self.radius is None:
            k = resolve_n_neighbors(self.n_neighbors, n_rows)
        else:
            with use_threads(self.n_jobs):
                radius = resolve_radius(ExactSearch(Space(points, self.metric)), self.radius)
        self._points = points
        self._groups = groups
        self.n_neighbors_ = k
        self.radius_ = radius
        self.n_samples_fit_ = self._n_features_out = n_rows
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None
    ) -> sparse.csr_array:
        """Fit, and link the rows of `X` to each other. The parameters are those of `fit`.

        Returns
        -------
        graph : csr_array of shape (n_rows, n_rows)
            The fair graph, with the diagonal stored.
        """
        self.fit(X, sensitive_features=sensitive_features)
        options: dict[str, Any] = {
            "sensitive_features": self._groups,
            "alpha": self.alpha,
            "quota": self.quota,
            "mode": "distance",
            "metric": self.metric,
            "n_jobs": self.n_jobs,
        }
        if self.radius is None:
            options |= {"algorithm": self.algorithm, "random_state": self.random_state}
            graph = fair_kneighbors_graph(self._points, self.n_neighbors, **options)
        else:
            options["min_samples"] = self.min_samples
            graph = fair_radius_neighbors_graph(self._points, self.radius, **options)

        # Put each row itself, at distance 0, before its neighbors.
        n_rows = self.n_samples_fit_
        row_starts = graph.indptr[:-1]
        lengths = np.insert(graph.data, row_starts, 0)
        indices = np.insert(graph.indices, row_starts, np.arange(n_rows))
        return self._sorted_graph(lengths, indices, graph.indptr + np.arange(n_rows + 1))

    def transform(self, X: Any, *, sensitive_features: Any = None) -> sparse.csr_array:
        """Link new rows to the fitted ones. A row's entries do not depend on the other new rows.

        In a kNN graph, the nearest fitted row stands for the row itself, and k fair neighbors
        follow. In a radius graph, the nearest rows that make it fair join those within the radius.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            The new points.
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes), optional
            Without them, a row gets the quota of its nearest fitted row.

        Returns
        -------
        graph : csr_array of shape (n_rows, n_samples_fit_)
            Each new row's neighbors, nearest first.
        """
        check_is_fitted(self)
        X = in_column_order(X, getattr(self, "feature_names_in_", None))
        points = as_points(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        groups = None
        if sensitive_features is not None:
            fitted = self._groups.group_labels
            groups = encode_new_groups(sensitive_features, fitted, n_rows=points.shape[0], like=X)
        with use_threads(self.n_jobs):
            new_rows = NewRows(self._points, self._groups, points, groups, self.metric)
            if self.n_neighbors_ is not None:
                lists = new_rows.fair_lists(self.n_neighbors_, self.alpha, self.quota)
                indptr = np.arange(len(lists) + 1) * lists.shape[1]
                indices = lists.ravel()
            else:
                assert self.radius_ is not None
                graph = new_rows.fair_radius_graph(self.radius_, self.alpha, self.quota)
                indptr, indices = graph.indptr, graph.indices
            lengths = new_rows.distances(indptr, indices)
        return self._sorted_graph(lengths, indices, indptr)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: a graph is sparse, also in a Pipeline whose other steps return frames."""
        return self

    def _sorted_graph(
        self, lengths: np.ndarray, indices: np.ndarray, indptr: np.ndarray
    ) -> sparse.csr_array:
        """Return the graph of these CSR arrays, nearest first, with the weights of `mode`."""
        indices = indices.astype(np.int32, copy=False)
        indptr = indptr.astype(np.int32, copy=False)
        graph = sparse.csr_array((lengths, indices, indptr), (len(indptr) - 1, self.n_samples_fit_))
        if graph.nnz:
            sort_graph_by_row_values(graph, warn_when_not_sorted=False)
        if self.mode == "connectivity":
            graph.data[:] = 1
        return graph

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
