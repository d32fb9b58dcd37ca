"""The options that the graph builders share."""

from math import isqrt

from fairweave._compute import graphs
from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    integer,
    number,
    one_of,
)
from fairweave.errors import InputError, Option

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

# In a large table, n_neighbors="auto" keeps to this many edges, but not below this many neighbors.
_AUTO_MAX_EDGES = 2**24
_AUTO_MIN_NEIGHBORS = 20


def resolve_n_neighbors(n_neighbors: int | str, n_rows: int) -> int:
    """Return k. "auto" is the paper's sqrt(n) up to 65,536 rows, and then falls towards 20."""
    if n_neighbors == "auto":
        k = min(isqrt(n_rows), max(_AUTO_MIN_NEIGHBORS, _AUTO_MAX_EDGES // n_rows))
    else:
        k = int(n_neighbors)
    option = Option("n_neighbors")
    if k >= n_rows:
        raise InputError(option, f" is {k:,}, but each row has only {n_rows - 1:,} others.")
    graphs.check_edge_count(k * n_rows, "Lower ", option, ".")
    return k
