"""The spectral clustering estimator."""

import logging
import warnings
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import BOOLEAN, Rule, Seed, generator, one_of
from fairweave._inputs.points import Points
from fairweave._inputs.state import INTEGER, NUMBER, Nullable
from fairweave.cluster._base import FairClusterer
from fairweave.cluster._saving import clusterer_state
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._sizes import MOST_SUGGESTED, cluster_count_range, smallest_size
from fairweave.cluster.communities._search import best_communities
from fairweave.cluster.kmeans._search import least_squares_labels
from fairweave.cluster.spectral._eigengap import SAVED_SUGGESTION
from fairweave.cluster.spectral._embedding import UNCONVERGED
from fairweave.cluster.spectral._graphs import (
    Graphs,
    from_neighborhoods,
    from_network,
    with_bridges,
    with_radius_graph,
)
from fairweave.cluster.spectral._landmarks import SAVED_LANDMARKS, fit_landmarks
from fairweave.cluster.spectral._limits import check_cluster_count
from fairweave.cluster.spectral._refinement import refined_labels
from fairweave.cluster.spectral._rounding import balanced_labels, kmeans_labels
from fairweave.cluster.spectral._stages import embed_graphs
from fairweave.errors import FairweaveWarning, Option, OptionError
from fairweave.neighbors import (
    GRAPH_RULES,
    Space,
    nearest_neighborhoods,
    radius_neighborhoods,
    resolve_n_neighbors,
    weighted,
)

_SLACK = 0.01  # For clustering, a neighbor this much farther than the true ones is as good.

_log = logging.getLogger("fairweave")


class FairSpectralClustering(FairClusterer):
    """Spectral clustering in which every cluster mirrors the population.

    It builds a fair neighborhood graph, embeds it, and then looks for the labels of lowest
    normalised cut among those that keep each group's share in each cluster.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        "auto" chooses from 2 to 12 by the gaps between eigenvalues; see `suggestion_`.
        More than 250 are refused if ``n_rows * n_clusters**2`` exceeds 2.5e9.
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
        target, which is the group's share times the cluster's size. None drops this promise and
        `size_min`, and runs k-means on the embedding, as the paper does.
    intersections : bool, default=True
        With several attributes, whether to balance their intersections too, or each alone.
    size_min, size_max : int, sequence of int or "equal", optional
        The fewest and most rows in a cluster, for all or for each. "equal" is an even split.
        The fewest is by default 1% of the rows, or in networks and beyond 20
        clusters a fifth of an even split.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Cluster 0 is the largest, unless each cluster has limits of its own.
    miss_ : float
        0, unless several attributes could not all be balanced: then the largest gap, in rows.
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
    encoder_ : TableEncoder or None
        If `X` was a mixed data frame, what turned it into the features.
    assigner_ : Assigner or None
        What `predict` uses. It holds no row of the data.
    predict_balance_ : dict
        The Balance of `predict` on the fitted rows, "with_groups" and "without_groups".

    See Also
    --------
    fairweave.fair_kneighbors_graph : The graph alone.
    fairweave.cluster.spectral_embedding : The embedding alone.

    References
    ----------
    .. [1] The fair neighborhood graph paper, arXiv 2512.09810.
    .. [2] Kleindessner et al., "Guarantees for Spectral Clustering with Fairness Constraints",
       ICML 2019.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [9.0], [9.1], [9.2], [9.3]]
    >>> model = FairSpectralClustering(2, random_state=0)
    >>> model.fit_predict(X, sensitive_features=list("abababab")).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    _option_rules: ClassVar[dict[str, Rule]] = {
        **GRAPH_RULES,
        **FairClusterer._option_rules,
        "affinity": one_of("fair_knn", "fair_radius", "knn", "radius", "precomputed"),
        "mode": one_of("connectivity", "gaussian"),
        "fair_embedding": BOOLEAN,
        "normalized": BOOLEAN,
    }
    _saved_state = clusterer_state(
        SAVED_LANDMARKS,
        n_neighbors=Nullable(INTEGER),
        radius=Nullable(NUMBER),
        n_completed=INTEGER,
        suggestion=Nullable(SAVED_SUGGESTION),
    )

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
        intersections: bool = True,
        size_min: Any = None,
        size_max: Any = None,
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
        self.intersections = intersections
        self.size_min = size_min
        self.size_max = size_max
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def affinity_matrix_(self) -> sparse.csr_array:
        return self._in_row_order(self._fitted_graphs().affinity)

    @property
    def plain_graph_(self) -> sparse.csr_array:
        return self._in_row_order(self._fitted_graphs().plain)

    @property
    def _takes_network(self) -> bool:
        return self.affinity == "precomputed"

    def _find_labels(
        self, data: Points, groups: Groups, n_clusters: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        self.n_neighbors_: int | None = None
        self.radius_: float | None = None
        self.n_completed_ = 0
        if self.tolerance is None:
            self._refuse_constraints()
        count_range = cluster_count_range(self._constraints(None)) if n_clusters is None else None
        fewest = count_range[0] if count_range else n_clusters
        check_cluster_count(len(groups), fewest or 1, self._takes_network)
        size_min = smallest_size(len(groups), n_clusters or MOST_SUGGESTED, self._takes_network)
        if isinstance(self.size_min, Integral):
            size_min = min(size_min, int(self.size_min))
        if self._takes_network:
            self._graphs = from_network(data, size_min)
        else:
            self._graphs = self._build_graphs(Space(data, self.metric), groups, size_min, rng)
        self._embeddings = embeddings = embed_graphs(
            self._graphs,
            groups.codes,
            n_clusters,
            size_min,
            count_range,
            fair_embedding=self.fair_embedding,
            normalized=self.normalized,
            tolerance=self.tolerance,
            rng=rng,
        )
        self.embedding_ = embeddings.affinity[graphs.inverse(self._graphs.order)]
        self.health_ = embeddings.health
        self.suggestion_ = embeddings.suggestion
        if not self.health_.converged:
            message = UNCONVERGED.format(self.health_.residual)
            warnings.warn(message, FairweaveWarning, stacklevel=3)
        _log.info("Assigning rows to clusters")
        return self._round(data, rng, is_fair=True)

    def _find_labels_again(
        self, data: Points, groups: Groups | None, rng: np.random.Generator
    ) -> np.ndarray:
        return self._round(data, rng, is_fair=groups is not None)

    def _refuse_constraints(self) -> None:
        """The paper's method ends with plain k-means, which keeps no constraint."""
        names = "size_min", "size_max", "sample_weight", "together", "apart"
        for name, given in zip(names, (self.size_min, self.size_max, *self._rules), strict=True):
            if given is not None:
                raise OptionError(Option(name), " needs a number for ", Option("tolerance"), ".")

    def _round(self, data: Points, rng: np.random.Generator, *, is_fair: bool) -> np.ndarray:
        """Turn the embeddings into labels. Unless `is_fair`, only the plain graph's counts."""
        order, embeddings = self._graphs.order, self._embeddings
        node_of_row = graphs.inverse(order)
        if self.tolerance is None:
            vectors = embeddings.affinity if is_fair else embeddings.plain
            return kmeans_labels(vectors, rng)[node_of_row]

        n_clusters = embeddings.affinity.shape[1]
        starts = [embeddings.affinity_without_clumps] if is_fair else []
        starts = [part for part in starts if part.shape[1] >= n_clusters]
        starts.append(embeddings.plain_without_clumps)
        by_row = self._constraints(n_clusters)
        constraints = by_row.in_order(order)
        graph = self._graphs.plain
        labels = balanced_labels(graph, starts, n_clusters, constraints.relaxed(), rng)
        if n_clusters > 1:
            rival = self._rival_labels(data, n_clusters, by_row)
            rivals = [] if self._gives_clumps_a_cluster(rival) else [rival[order]]
            n_cycles = 3 if self._takes_network else 1
            labels = refined_labels(graph, labels, rivals, constraints, n_cycles, rng)
        return labels[node_of_row]

    def _gives_clumps_a_cluster(self, labels: np.ndarray) -> bool:
        """Say whether far clumps of points fill a quarter of a cluster: a low cut, but no use."""
        if self._takes_network or not self.health_.clumps:
            return False
        rows = np.concatenate([clump.rows for clump in self.health_.clumps])
        sizes = np.bincount(labels)
        return bool((4 * np.bincount(labels[rows], minlength=len(sizes)) >= sizes).any())

    def _rival_labels(self, data: Points, n_clusters: int, constraints: Constraints) -> np.ndarray:
        """Return what `FairCommunities` or `FairKMeans` finds with the same seed."""
        rng = generator(self.random_state)
        if self._takes_network:
            return best_communities(data, n_clusters, 1.0, lambda _: constraints, None, rng)[1]
        return least_squares_labels(data, n_clusters, constraints, None, rng)

    def _build_graphs(
        self, space: Space, groups: Groups, size_min: int, rng: np.random.Generator
    ) -> Graphs:
        """Build the graph to embed and the plain kNN graph, and note the settings used."""
        self.n_neighbors_ = k = resolve_n_neighbors(self.n_neighbors, len(groups))
        within_radius = None
        if self.affinity in ("fair_radius", "radius"):
            within_radius, (self.radius_, self.n_completed_) = radius_neighborhoods(
                space,
                self.radius,
                groups,
                alpha=self.alpha if self.affinity == "fair_radius" else 0,
                min_samples=self.min_samples,
                quota=self.quota,
                complete=self.complete,
            )
        nearest = nearest_neighborhoods(
            space,
            k,
            groups,
            alpha=self.alpha if self.affinity == "fair_knn" else 0,
            quota=self.quota,
            algorithm=self.algorithm,
            rng=rng,
            slack=_SLACK,
        )
        if self.tolerance is not None:
            nearest = with_bridges(nearest, space, k, rng)
        built = from_neighborhoods(nearest, size_min)
        if within_radius is not None:
            built = with_radius_graph(built, within_radius, space, size_min)
        if self.mode == "gaussian":
            affinity = weighted(built.affinity, space.take(built.order), self.mode)
            built = built._replace(affinity=affinity)
        return built

    def _learn_to_assign(
        self,
        points: Points,
        groups: Groups,
        rng: np.random.Generator,
        people: np.ndarray | None = None,
    ) -> None:
        order = self._graphs.order
        embedding = self._embeddings.plain
        people = None if people is None else people[order]
        graph = self._graphs.plain
        assigner = fit_landmarks(
            points[order], graph, self.labels_[order], embedding, self.metric, people, rng
        )
        self._set_assigner(assigner, points, groups, rng)

    def _fitted_graphs(self) -> Graphs:
        check_is_fitted(self)
        if not hasattr(self, "_graphs"):
            raise AttributeError("A loaded model keeps no graph.")
        return self._graphs

    def _in_row_order(self, graph: sparse.csr_array) -> sparse.csr_array:
        with use_threads(self.n_jobs):
            graph = graphs.reordered(graph, graphs.inverse(self._graphs.order))
        graph.data = np.ascontiguousarray(graph.data)  # The user may write to the weights.
        return graph
