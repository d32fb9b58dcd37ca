"""The fair radius graph, from the search to the added edges."""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import check_options
from fairweave._inputs.points import as_points
from fairweave.errors import FairweaveWarning
from fairweave.neighbors._neighborhoods import Neighborhoods, unmet_quota_warning
from fairweave.neighbors._options import GRAPH_RULES
from fairweave.neighbors._space import Space
from fairweave.neighbors._weights import weighted
from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.radius._additions import Additions
from fairweave.neighbors.radius._deficits import find_deficits
from fairweave.neighbors.radius._density import DensityClusters
from fairweave.neighbors.radius._nearest_eligible import add_nearest
from fairweave.neighbors.radius._range_search import pairs_within
from fairweave.neighbors.radius._reachability import add_reachable
from fairweave.neighbors.radius._size import resolve_radius


class RadiusInfo(NamedTuple):
    """The radius used, and the rows that needed neighbors from beyond their reach."""

    radius: float
    n_completed: int


def fair_radius_neighbors_graph(
    X: Any,
    radius: float | str = "auto",
    *,
    sensitive_features: Any,
    alpha: float = 0.8,
    min_samples: int = 3,
    quota: str = "pooled",
    complete: bool = True,
    mode: str = "connectivity",
    metric: str = "euclidean",
    n_jobs: int | None = -1,
    return_info: bool = False,
) -> Any:
    """Link each row to all rows within a radius, and to more until its neighborhood is fair.

    The added rows are those of other groups that are density-reachable, by fewest hops and then
    by distance. No edge is removed.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_columns)
        The points.
    radius : float or "auto", default="auto"
        "auto" is the median distance to the k-th neighbor, with k as for ``n_neighbors="auto"``.
        If duplicates make that 0, it is the median distance to the nearest row that differs.
        A radius whose graph would not fit in memory is refused, and another suggested.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
        Each row's group. Several columns mean their intersections.
    alpha, quota, mode, metric, n_jobs
        As in `fair_kneighbors_graph`, with the size of the finished neighborhood for k.
    min_samples : int, default=3
        Paths lead only through rows that have this many within the radius, themselves included.
    complete : bool, default=True
        Whether the nearest rows of other groups fill a quota that reachable ones cannot.
        Otherwise such neighborhoods stay unfair, as in the paper, and a warning counts them.
    return_info : bool, default=False
        Whether to return `info` too.

    Returns
    -------
    graph : csr_array of shape (n_rows, n_rows)
        Directed, with nothing on the diagonal. A row with no other within the radius is empty.
    info : RadiusInfo
        Only with `return_info`: ``radius``, and the ``n_completed`` rows that `complete` served.

    Warns
    -----
    FairweaveWarning
        With the number of rows whose neighborhood stays unfair.

    See Also
    --------
    fair_kneighbors_graph : A fair graph with the same number of neighbors for each row.
    FairNeighborsTransformer : The same graph as a step of a Pipeline, and for new rows.

    References
    ----------
    .. [1] "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering",
       arXiv 2512.09810, Algorithm 3.

    Examples
    --------
    >>> X, groups = [[0.0], [1.0], [2.0], [3.0]], ["a", "a", "b", "b"]
    >>> fair_radius_neighbors_graph(X, 1, sensitive_features=groups)[[0]].indices.tolist()
    [1, 2]
    """
    options: dict[str, Any] = {
        "alpha": alpha,
        "min_samples": min_samples,
        "quota": quota,
        "complete": complete,
    }
    check_options(GRAPH_RULES, radius=radius, mode=mode, metric=metric, n_jobs=n_jobs, **options)
    points = as_points(X, min_rows=2)
    groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
    with use_threads(n_jobs):
        space = Space(points, metric)
        found, info = radius_neighborhoods(space, radius, groups, **options)
        graph = weighted(graphs.reordered(found.fair, graphs.inverse(found.order)), space, mode)
    return (graph, info) if return_info else graph


def radius_neighborhoods(
    space: Space,
    radius: float | str,
    groups: Groups,
    *,
    alpha: float,
    min_samples: int,
    quota: str,
    complete: bool,
) -> tuple[Neighborhoods, RadiusInfo]:
    """Return the plain and the fair graph. The options are `fair_radius_neighbors_graph`'s."""
    search = ExactSearch(space)
    order = search.order
    radius = resolve_radius(search, radius)
    logging.getLogger("fairweave").info("Finding the rows within %.3g of each row", radius)

    # From here on, rows are numbered in tree order.
    space = space.take(order)
    codes = groups.codes[order]
    search = ExactSearch(space)
    plain = pairs_within(space, radius)

    clusters = DensityClusters(plain, min_samples)
    is_completed = np.zeros(len(codes), bool)
    is_unmet = np.zeros(len(codes), bool)
    added_edges = []
    for deficit in find_deficits(plain, codes, alpha, quota):
        additions = Additions.empty(deficit)
        add_nearest(search, clusters.core_graph, deficit, additions, at_two_hops=True)
        add_reachable(space, clusters, deficit, additions)
        if complete:
            is_completed[deficit.queries[additions.n_missing > 0]] = True
            add_nearest(search, clusters.core_graph, deficit, additions, at_two_hops=False)
        is_unmet[deficit.queries[additions.n_missing > 0]] = True
        added_edges.append(additions.as_edges())

    n_unmet = int(is_unmet.sum())
    if n_unmet:
        warning = unmet_quota_warning(n_unmet) if complete else _out_of_reach_warning(n_unmet)
        warnings.warn(warning, stacklevel=3)
    fair = graphs.extended(plain, added_edges) if added_edges else plain
    return Neighborhoods(order, plain, fair, n_unmet), RadiusInfo(radius, int(is_completed.sum()))


def _out_of_reach_warning(n_rows: int) -> FairweaveWarning:
    return FairweaveWarning(
        f"{n_rows:,} rows can reach too few rows of other groups, so their neighborhoods stay "
        "unfair."
    )
