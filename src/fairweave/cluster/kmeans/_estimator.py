"""The fair k-means estimator."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Rule, Seed, generator, integer, one_of
from fairweave._inputs.points import Points
from fairweave._inputs.row_rules import as_weights
from fairweave._inputs.state import NUMBER, Nullable
from fairweave.cluster._base import FairClusterer
from fairweave.cluster._saving import clusterer_state
from fairweave.cluster.balance._sizes import for_all_rows
from fairweave.cluster.balance._verdict import checked_counts
from fairweave.cluster.kmeans._centres import (
    SAVED_CENTRES,
    CentreAssigner,
    cluster_means,
    fit_centres,
    sum_of_squares,
)
from fairweave.cluster.kmeans._search import least_squares_labels
from fairweave.cluster.kmeans._silhouettes import SAVED_SUGGESTION, SilhouetteSuggestion, suggest
from fairweave.cluster.kmeans._stream import RowStream, StreamLabels, fit_stream


class FairKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FairClusterer):
    """K-means in which every cluster mirrors the population.

    It looks for the least sum of squared distances from the rows to their clusters' centres,
    among the labels that keep each group's share in each cluster.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        "auto" chooses from 2 to 12, by the silhouette or the elbow; see `suggestion_`.
    n_init : int or "auto", default="auto"
        The number of k-means++ starts. They run on a sample, and the best go on to all rows.
        "auto" takes up to 64, and stops early if most of them agree.
    tolerance : float or None, default=0.0
        Each group's count in each cluster is less than ``1 + tolerance x target`` rows from its
        target, which is the group's share times the cluster's size. None ignores the groups.
    intersections : bool, default=True
        With several attributes, whether to balance their intersections too, or each alone.
    size_min, size_max : int, sequence of int or "equal", optional
        The fewest and most rows in a cluster, for all or for each. "equal" is an even split.
        The fewest is by default 1% of the rows, or beyond 20 clusters a fifth of
        an even split. With ``tolerance=None`` the default is 1.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Cluster 0 is the largest, unless each cluster has limits of its own.
    miss_ : float
        0, unless several attributes could not all be balanced: then the largest gap, in rows.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster. For a cluster of under 50 people, a saved model holds a mean
        without each column's extremes, so that it gives nobody away.
    inertia_ : float
        The sum of squared distances from the rows to their clusters' means.
    n_clusters_ : int
    suggestion_ : SilhouetteSuggestion or None
        The evidence for ``n_clusters="auto"``.
    encoder_ : TableEncoder or None
        If `X` was a mixed data frame, what turned it into the features.
    assigner_ : Assigner
        What `predict` uses: the centres, and a price for each group and cluster.
    predict_balance_ : dict
        The Balance of `predict` on the fitted rows, "with_groups" and "without_groups".

    See Also
    --------
    fairweave.FairSpectralClustering : For clusters of any shape, as in images and embeddings.
    fairweave.FairCommunities : For networks.

    References
    ----------
    .. [1] Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding", SODA 2007.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [9.0], [9.1], [9.2], [9.3]]
    >>> model = FairKMeans(2, random_state=0)
    >>> model.fit_predict(X, sensitive_features=list("abababab")).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    >>> model.cluster_centers_.round(2).tolist()
    [[0.15], [9.15]]
    """

    __metadata_request__score = {"sensitive_features": True}  # noqa: RUF012

    _option_rules: ClassVar[dict[str, Rule]] = {
        **FairClusterer._option_rules,
        "n_init": integer(1) | one_of("auto"),
    }
    _saved_state = clusterer_state(
        SAVED_CENTRES, inertia=NUMBER, suggestion=Nullable(SAVED_SUGGESTION)
    )

    _means: np.ndarray  # The exact centres, which a loaded model lacks.

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        n_init: int | str = "auto",
        tolerance: float | None = 0.0,
        intersections: bool = True,
        size_min: Any = None,
        size_max: Any = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.tolerance = tolerance
        self.intersections = intersections
        self.size_min = size_min
        self.size_max = size_max
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def cluster_centers_(self) -> np.ndarray:
        if hasattr(self, "_means"):
            return self._means
        assert isinstance(self.assigner_, CentreAssigner)
        return self.assigner_.centres

    def transform(self, X: Any) -> np.ndarray:
        """Return the distance from each row to each centre.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)

        Returns
        -------
        distances : ndarray of shape (n_rows, n_clusters)
        """
        from sklearn.metrics.pairwise import euclidean_distances  # Slow to import.

        return euclidean_distances(self._new_points(X), self.cluster_centers_)

    def score(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> float:
        """Return minus the sum of squared distances to the centres that `predict` chooses.

        Parameters
        ----------
        X, sensitive_features
            As for `predict`.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        labels = self.predict(X, sensitive_features=sensitive_features)
        weights = as_weights(sample_weight, len(labels))
        with use_threads(self.n_jobs):
            return -sum_of_squares(self._new_points(X), labels, self.cluster_centers_, weights)

    def fit_stream(self, X: np.ndarray, groups: Groups, stream: RowStream) -> StreamLabels:
        """Go on from a fit on the sample `X`, which holds every group, to all rows of a `stream`.

        The centres and `inertia_` are then those of all rows. `labels_` stay the sample's.
        """
        rng = generator(self.random_state)
        n_clusters = self.n_clusters_
        constraints = for_all_rows(
            self._balance_constraints(groups),
            stream.n_rows,
            n_clusters,
            self.size_min,
            self.size_max,
        )
        with use_threads(self.n_jobs):
            fitted = fit_stream(stream, X, self.labels_, self._means, constraints)
            self.miss_ = checked_counts(fitted.labels.counts, constraints, len(groups.labels))
            self.labels_ = fitted.labels.numbers[self.labels_]
            self._means = fitted.means
            self.inertia_ = fitted.inertia
            self._set_assigner(fit_centres(X, self.labels_, self._means, None, rng), X, groups, rng)
        return fitted.labels

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _find_labels(
        self, data: Points, groups: Groups, n_clusters: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        self.suggestion_: SilhouetteSuggestion | None = None
        if n_clusters is None:
            self.suggestion_ = suggest(data, self._constraints, rng)
            n_clusters = self.suggestion_.n_clusters
        n_init = None if self.n_init == "auto" else int(self.n_init)
        constraints = self._constraints(n_clusters)
        return least_squares_labels(data, n_clusters, constraints, n_init, rng)

    def _learn_to_assign(
        self,
        points: Points,
        groups: Groups,
        rng: np.random.Generator,
        people: np.ndarray | None = None,
    ) -> None:
        self._means = cluster_means(points, self.labels_, self.n_clusters_, self._rules.weights)
        self.inertia_ = sum_of_squares(points, self.labels_, self._means, self._rules.weights)
        assigner = fit_centres(points, self.labels_, self._means, people, rng)
        self._set_assigner(assigner, points, groups, rng)
