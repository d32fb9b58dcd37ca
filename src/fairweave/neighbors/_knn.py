"""Fair k-nearest-neighbor graphs."""

import logging
import warnings
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave._inputs.points import as_points
from fairweave.errors import FairweaveWarning, InputError
from fairweave.neighbors._descent import DescentSearch, descent_cost
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._quotas import quotas_for, repair
from fairweave.neighbors._space import Space
from fairweave.neighbors._weights import sort_by_weight, weighted

GRAPH_RULES = {
    "n_neighbors": integer(1) | one_of("auto"),
    "alpha": number(0, 1),
    "quota": one_of("pooled", "proportional"),
    "mode": one_of("connectivity", "distance", "gaussian"),
    "metric": one_of("euclidean", "cosine"),
    "algorithm": one_of("auto", "exact", "nndescent"),
    "radius": POSITIVE | one_of("auto"),
    "min_samples": integer(1),
    "complete": BOOLEAN,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}

UNMET = (
    "{:,} rows have fewer neighbors from other groups than alpha asks for, because too few "
    "rows lie outside their group. Each of them is linked to all that there are."
)


class Neighborhoods(NamedTuple):
    """Directed graphs without weights, whose node i is row ``order[i]``.

    Near rows get near numbers, which keeps later passes over the edges in the cache.
    """

    order: np.ndarray
    plain: sparse.csr_array
    fair: sparse.csr_array
    n_unmet: int


def resolve_n_neighbors(n_neighbors: int | str, n_rows: int) -> int:
    """Return k. "auto" is the paper's sqrt(n) up to 65,536 rows, and then falls towards 20."""
    k = min(isqrt(n_rows), max(20, 2**24 // n_rows)) if n_neighbors == "auto" else int(n_neighbors)
    if k >= n_rows:
        raise InputError(f"n_neighbors is {k:,}, but each row has only {n_rows - 1:,} others.")
    graphs.check_edge_count(k * n_rows, "Lower n_neighbors.")
    return k


def nearest_neighborhoods(space: Space, k: int, groups: Groups, **options: Any) -> Neighborhoods:
    """Return the plain and the fair kNN graph, one object if equal. The options are `_lists`'s."""
    order, plain, fair, n_unmet = _lists(space, k, groups, **options)
    position = graphs.inverse(order)
    plain_graph = fair_graph = graphs.from_lists(graphs.renumbered(plain, position))
    if fair is not plain:
        fair_graph = graphs.from_lists(graphs.renumbered(fair, position))
    return Neighborhoods(order, plain_graph, fair_graph, n_unmet)


def _lists(
    space: Space,
    k: int,
    groups: Groups,
    *,
    alpha: float,
    quota: str,
    algorithm: str,
    rng: np.random.Generator,
    slack: float = 0.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the order of the queries, their plain and their fair lists, and the unmet quotas."""
    logging.getLogger("fairweave").info("Finding the %d nearest neighbors of each row", k)
    exact, quotas = ExactSearch(space), quotas_for(groups, k, alpha, quota)
    search: ExactSearch | DescentSearch = exact
    if algorithm == "nndescent" or (
        algorithm == "auto" and exact.costs_more(k, descent_cost(space, k, slack))
    ):
        search = DescentSearch(exact, groups.codes, k, quotas, slack, rng)
    plain = search.nearest(search.order, np.arange(len(space)), k)
    fair = repair(plain, search.order, groups.codes, quotas, space, search.nearest)
    if quotas.n_unmet:
        warnings.warn(UNMET.format(quotas.n_unmet), FairweaveWarning, stacklevel=3)
    return search.order, plain.rows, fair, quotas.n_unmet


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
    points = as_points(X, min_rows=2)
    groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
    k = resolve_n_neighbors(n_neighbors, len(groups))
    with use_threads(n_jobs):
        space = Space(points, metric)
        order, _, fair, _ = _lists(
            space,
            k,
            groups,
            alpha=alpha,
            quota=quota,
            algorithm=algorithm,
            rng=generator(random_state),
        )
        graph = weighted(graphs.from_lists(fair[graphs.inverse(order)]), space, mode)
    if mode == "distance":
        sort_by_weight(graph, k)
    return graph


def plain_graph(
    X: Any, n_neighbors: int | str = "auto", *, metric: str = "euclidean", n_jobs: int | None = -1
) -> sparse.csr_array:
    """Return the symmetric, unweighted kNN graph on which clusterings are compared by NCut."""
    points = as_points(X, min_rows=2)
    everyone = np.zeros(points.shape[0], int)
    options: dict[str, Any] = {"alpha": 0, "metric": metric, "n_jobs": n_jobs, "random_state": 0}
    graph = fair_kneighbors_graph(points, n_neighbors, sensitive_features=everyone, **options)
    return graphs.union(graph).copy()
