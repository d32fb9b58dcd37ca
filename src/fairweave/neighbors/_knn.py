"""Fair k-nearest-neighbor graphs."""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import Seed, check_options, generator
from fairweave._inputs.points import as_points
from fairweave.neighbors._neighborhoods import Neighborhoods, unmet_quota_warning
from fairweave.neighbors._options import GRAPH_RULES, resolve_n_neighbors
from fairweave.neighbors._quotas import meet_quotas, quotas_for
from fairweave.neighbors._space import Space
from fairweave.neighbors._weights import sort_by_weight, weighted
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.nndescent import DescentSearch, descent_cost


class _KnnLists(NamedTuple):
    """List i holds the row numbers of the k neighbors of row ``order[i]``."""

    order: np.ndarray
    plain: np.ndarray
    fair: np.ndarray  # The same object as `plain` if all of those are fair.
    n_unmet: int


def fair_kneighbors_graph(
    X: Any,
    n_neighbors: int | str,
    *,
    sensitive_features: Any,
    alpha: float = 0.8,
    quota: str = "pooled",
    mode: str = "connectivity",
    metric: str = "euclidean",
    algorithm: str = "auto",
    n_jobs: int | None = -1,
    random_state: Seed = None,
) -> sparse.csr_array:
    """Link each row to the k nearest rows that make a fair neighborhood.

    A neighborhood is fair if it has at least `alpha` rows of other groups for each row of the
    node's own. The nearest such set is the ``ceil(alpha k / (1 + alpha))`` nearest rows of other
    groups, then the nearest of all that remain. Ties go to the lower row number.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_columns)
        The points.
    n_neighbors : int or "auto"
        k. "auto" is sqrt(n_rows), and fewer beyond 65,536 rows.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
        Each row's group. Several columns mean their intersections.
    alpha : float from 0 to 1, default=0.8
        0 gives the plain kNN graph.
    quota : {"pooled", "proportional"}, default="pooled"
        "pooled" counts all other groups as one. "proportional" instead gives each group at
        least ``floor(alpha x its share x k)`` places, which suits small minorities.
    mode : {"connectivity", "distance", "gaussian"}, default="connectivity"
        The weights: 1, the distance, or ``exp(-distance^2 / (2 sigma^2))`` where sigma is the
        median edge length. A Gaussian weight is never below 1e-6.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between two rows.
    algorithm : {"auto", "exact", "nndescent"}, default="auto"
        "nndescent" meets every quota too, but finds only about 97% of the nearest rows. "auto"
        takes it where a trial of exact search shows that to cost several times as much.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.
    random_state : int, generator or None, default=None
        Only NN-Descent is random.

    Returns
    -------
    graph : csr_array of shape (n_rows, n_rows)
        Directed, with k entries in each row and none on the diagonal. A distance of 0 is stored.

    Warns
    -----
    FairweaveWarning
        With the number of rows whose quota is larger than all other groups together.

    See Also
    --------
    fair_radius_neighbors_graph : A fair graph of all rows within a distance.
    FairNeighborsTransformer : The same graph as a step of a Pipeline, and for new rows.

    References
    ----------
    .. [1] "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering",
       arXiv 2512.09810, Algorithms 1 and 2.
    .. [2] Dong et al., "Efficient k-nearest neighbor graph construction for generic similarity
       measures", WWW 2011. The source of NN-Descent.

    Examples
    --------
    >>> X = [[0.0], [1.0], [5.0], [6.0]]
    >>> fair_kneighbors_graph(X, 1, sensitive_features=["a", "a", "b", "b"]).indices.tolist()
    [2, 2, 1, 1]
    """
    check_options(
        GRAPH_RULES,
        n_neighbors=n_neighbors,
        alpha=alpha,
        quota=quota,
        mode=mode,
        metric=metric,
        algorithm=algorithm,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    points = as_points(X, min_rows=2, keep_float32=True)
    groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
    k = resolve_n_neighbors(n_neighbors, len(groups))
    with use_threads(n_jobs):
        space = Space(points, metric)
        rng = generator(random_state)
        lists = _find_lists(space, k, groups, alpha, quota, algorithm, rng, slack=0.0)
        in_row_order = lists.fair[graphs.inverse(lists.order)]
        del lists  # The weights need the memory.
        graph = weighted(graphs.from_lists(in_row_order), space, mode)
    if mode == "distance":
        sort_by_weight(graph, k)
    return graph


def plain_graph(
    X: Any, n_neighbors: int | str = "auto", *, metric: str = "euclidean", n_jobs: int | None = -1
) -> sparse.csr_array:
    """Return the symmetric, unweighted kNN graph on which clusterings are compared by NCut.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_columns)
        The points.
    n_neighbors, metric, n_jobs
        As in `fair_kneighbors_graph`.

    Returns
    -------
    graph : csr_array of shape (n_rows, n_rows)
        1 where either of two rows is among the other's k nearest. Groups play no part.

    See Also
    --------
    fair_kneighbors_graph : The directed graph. With ``alpha=0`` it has these edges, one way.

    Examples
    --------
    >>> plain_graph([[0.0], [1.0], [5.0]], 1).toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    points = as_points(X, min_rows=2)
    one_group = np.zeros(points.shape[0], int)
    directed = fair_kneighbors_graph(
        points,
        n_neighbors,
        sensitive_features=one_group,
        alpha=0,
        metric=metric,
        n_jobs=n_jobs,
        random_state=0,
    )
    return graphs.union(directed).copy()  # The copy has weights that can be written to.


def nearest_neighborhoods(
    space: Space,
    k: int,
    groups: Groups,
    *,
    alpha: float,
    quota: str,
    algorithm: str,
    rng: np.random.Generator,
    slack: float = 0.0,
) -> Neighborhoods:
    """Return the plain and the fair kNN graph, which are one object if they are equal.

    The options are those of `fair_kneighbors_graph`. With a `slack`, NN-Descent accepts neighbors
    that are farther than the true k-th by that fraction.
    """
    lists = _find_lists(space, k, groups, alpha, quota, algorithm, rng, slack)
    node_of_row = graphs.inverse(lists.order)
    plain = fair = graphs.from_lists(graphs.renumbered(lists.plain, node_of_row))
    if lists.fair is not lists.plain:
        fair = graphs.from_lists(graphs.renumbered(lists.fair, node_of_row))
    return Neighborhoods(lists.order, plain, fair, lists.n_unmet)


def _find_lists(
    space: Space,
    k: int,
    groups: Groups,
    alpha: float,
    quota: str,
    algorithm: str,
    rng: np.random.Generator,
    slack: float,
) -> _KnnLists:
    """Choose a search, find each row's k nearest, and repair the lists that miss a quota."""
    logging.getLogger("fairweave").info("Finding the %d nearest neighbors of each row", k)
    quotas = quotas_for(groups.sizes, k, alpha, quota)
    exact = ExactSearch(space)
    if algorithm == "auto":
        algorithm = "nndescent" if exact.costs_more(k, descent_cost(space, k, slack)) else "exact"
    search: ExactSearch | DescentSearch = exact
    if algorithm == "nndescent":
        search = DescentSearch(exact, groups.codes, k, quotas, slack, rng)

    plain = search.nearest(search.order, np.arange(len(space)), k)
    fair = meet_quotas(plain, search.order, groups.codes, quotas, space, search.nearest)
    if quotas.n_unmet:
        warnings.warn(unmet_quota_warning(quotas.n_unmet), stacklevel=3)
    return _KnnLists(search.order, plain.rows, fair, quotas.n_unmet)
