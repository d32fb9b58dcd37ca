"""Fair radius graphs."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import psutil
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import Groups, encode_groups
from fairweave._inputs.options import check_options
from fairweave._inputs.points import as_points
from fairweave.errors import FairweaveWarning, InputError
from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._knn import GRAPH_RULES, UNMET, Neighborhoods, resolve_n_neighbors
from fairweave.neighbors._quotas import as_typed
from fairweave.neighbors._reach import Additions, Density
from fairweave.neighbors._space import Space
from fairweave.neighbors._weights import weighted
from fairweave.neighbors._within import pairs_within

UNREACHED = "{:,} rows can reach too few rows of other groups, so their neighborhoods stay unfair."

_MOST_EDGES = 2**28
_BYTES_PER_EDGE = 64  # With the edges that the repair adds, their weights, and working copies.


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
    radius : float or "auto", default="auto"
        "auto" is the median distance to the k-th neighbor, with k as for ``n_neighbors="auto"``.
        If duplicates make that 0, it is the median distance to the nearest row that differs.
        A radius whose graph would not fit in memory is refused, and another suggested.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
    alpha, quota, mode, metric, n_jobs
        As in `fair_kneighbors_graph`, with the size of the finished neighborhood for k.
    min_samples : int, default=3
        Paths lead only through rows that have this many within the radius, themselves included.
    complete : bool, default=True
        Whether the nearest rows of other groups fill a quota that reachable ones cannot.
        Otherwise such neighborhoods stay unfair, as in the paper, and a warning counts them.
    return_info : bool, default=False

    Returns
    -------
    graph : csr_array of shape (n_rows, n_rows)
        Directed, with nothing on the diagonal. A row with no other within the radius is empty.
    info : RadiusInfo
        Only with `return_info`: ``radius``, and the ``n_completed`` rows that `complete` served.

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
    """Return the plain and the fair radius graph."""
    search = ExactSearch(space)
    order, length = search.order, resolve_radius(search, radius)
    logging.getLogger("fairweave").info("Finding the rows within %.3g of each row", length)
    search, codes = ExactSearch(space.take(order)), groups.codes[order]
    plain = pairs_within(search.space, length)
    added, is_short, is_completed = [], np.zeros(len(codes), bool), np.zeros(len(codes), bool)
    density = Density(plain, min_samples)
    for is_donor, askers, has, wanted in radius_demands(plain, codes, alpha, quota):
        new = Additions.with_room(askers, wanted - has)
        density.add_nearest(search, is_donor, has, new, at_two_hops=True)
        density.add_reachable(search.space, is_donor, has, new)
        if complete:
            is_completed[askers[new.lacking > 0]] = True
            density.add_nearest(search, is_donor, has, new, at_two_hops=False)
        is_short[askers[new.lacking > 0]] = True
        added.append((askers, new.ends - new.starts[:-1], new.rows[new.rows >= 0]))
    if n_unmet := int(is_short.sum()):
        message = (UNMET if complete else UNREACHED).format(n_unmet)
        warnings.warn(message, FairweaveWarning, stacklevel=3)
    fair = graphs.extended(plain, added) if added else plain
    return Neighborhoods(order, plain, fair, n_unmet), RadiusInfo(length, int(is_completed.sum()))


def _room() -> int:
    """Return the most edges that a plain graph may have."""
    return min(_MOST_EDGES, psutil.virtual_memory().available // _BYTES_PER_EDGE)


def check_room(n_edges: int, remedy: str) -> None:
    """Refuse a fair graph that would not fit in memory. It may be twice as large as a plain one."""
    if n_edges > (most := 2 * _room()):
        raise InputError(f"That is {n_edges:,} edges, and there is room for {most:,}. {remedy}")


def resolve_radius(search: ExactSearch, radius: float | str) -> float:
    """Choose the radius if asked to, and estimate its edges from a sample of pairs."""
    space, n, rng = search.space, len(search.space), np.random.default_rng(0)
    most, largest, lengths = _room(), np.inf, np.empty(0)
    if n * n > most:
        size = int(np.clip(200 * n * n / most, 10**4, 2**22))
        rows = rng.integers(n, size=size)
        others = (rows + rng.integers(1, n, size=size)) % n
        lengths = space.in_own_units(space.squared_between(rows, others[:, None]))
        largest = np.quantile(lengths, most / (2 * n * n))
    length = min(_typical_reach(search), largest) if radius == "auto" else float(radius)
    if len(lengths) and (n_edges := np.mean(lengths <= length) * n * n) > most:
        better = min(_typical_reach(search), largest)
        remedy = (
            f"Try radius={better:.3g}."
            if better < length
            else "Too many rows are equal: use a kNN graph."
        )
        raise InputError(
            f"A radius of {length:.3g} gives about {n_edges:,.0f} edges, and there is room for "
            f"{most:,}. {remedy}"
        )
    return length


def _typical_reach(search: ExactSearch) -> float:
    space, n = search.space, len(search.space)
    rows = search.order[:: 1 + n // 512].copy()
    lists = search.nearest(rows, np.arange(n), resolve_n_neighbors("auto", n))
    reach = np.median(space.squared_between(rows, lists.rows).max(axis=1))
    if reach == 0 and len(distinct := space.without_spare_copies(np.arange(n), 1)) > 2:
        # A radius of 0 would link only equal rows. The margin takes in steps that rounding varies.
        squared = space.squared_between(rows, search.nearest(rows, distinct, 2).rows)
        reach = np.median(np.where(squared.all(axis=1), squared.min(axis=1), squared.max(axis=1)))
        reach *= 1 + 1e-9
    return float(space.in_own_units(reach))


def radius_demands(
    plain: sparse.csr_array, codes: np.ndarray, alpha: float, quota: str
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the donors of a quota, the rows that lack some, how many they have, and need in all."""
    ratio, sizes, degree = as_typed(alpha), np.bincount(codes), np.diff(plain.indptr)
    if quota == "pooled":
        has = graphs.count_unlike(plain, codes)
        wanted = -((degree - has) * ratio.numerator // -ratio.denominator)
        for group in np.unique(codes[has < wanted]):
            askers = np.flatnonzero((has < wanted) & (codes == group))
            yield codes != group, askers, has[askers], wanted[askers]
        return
    # Each added row enlarges the neighborhood, and so every group's quota, until all settle.
    counts = (plain @ sparse.eye_array(len(sizes), format="csr")[codes]).toarray().astype(np.int64)
    shares, wanted, rows = float(alpha) * sizes / len(codes), counts.copy(), np.arange(len(counts))
    while len(rows):
        before = wanted[rows]
        raised = (before.sum(axis=1, keepdims=True) * shares + 1e-9).astype(np.int64)
        wanted[rows], rows = np.maximum(before, raised), rows[(raised > before).any(axis=1)]
    check_room(wanted.sum(), "Proportional quotas need that many: lower alpha or the radius.")
    for group in np.flatnonzero((counts < wanted).any(axis=0)):
        askers = np.flatnonzero(counts[:, group] < wanted[:, group])
        yield codes == group, askers, counts[askers, group], wanted[askers, group]
