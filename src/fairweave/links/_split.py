"""Holding out edges and non-edges for a test."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import (
    as_adjacency,
    distinct_edges,
    from_edges,
    list_edges,
    node_labels,
    pair_keys,
)
from fairweave._inputs.alignment import align_rows, align_to_nodes, row_index
from fairweave._inputs.options import RANDOM_STATE, Rule, Seed, check_options, generator, number
from fairweave.errors import InputError, Option

_RULES = {
    "test_size": Rule(lambda size: number(0, 1).accepts(size) and 0 < size < 1, "between 0 and 1"),
    "random_state": RANDOM_STATE,
}


class EdgeSplit(NamedTuple):
    """A graph to train on, and pairs to test on.

    Attributes
    ----------
    train : csr_array of shape (n_nodes, n_nodes)
        Symmetric, with every node, and without the held-out edges.
    pairs : ndarray of shape (2 m, 2)
        The m held-out edges, then m distinct pairs that are no edge of the whole graph.
    y_true : ndarray of shape (2 m,)
        1 for an edge and 0 for a non-edge.
    """

    train: sparse.csr_array
    pairs: np.ndarray
    y_true: np.ndarray


def split_edges(
    adjacency: Any,
    *,
    test_size: float = 0.1,
    time: Any = None,
    n_nodes: int | None = None,
    random_state: Seed = None,
) -> EdgeSplit:
    """Hold out some edges, with as many non-edges drawn uniformly.

    Parameters
    ----------
    adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        Undirected: an edge is held out in both directions, however often it is listed.
    test_size : float, default=0.1
        The share of edges to hold out, rounded down.
    time : array-like, sparse matrix or str, optional
        Hold out the latest edges instead of random ones. Give one number or date for each row
        of an edge array, a matrix like `adjacency`, or the name of a NetworkX edge attribute.
        An edge dates from its first listing. Edges of one time stay on one side.
    n_nodes : int, optional
        The number of nodes, if an edge array does not show them all.
    random_state : int, generator or None, default=None

    Returns
    -------
    EdgeSplit
        The graph to train on, the pairs to test on, and their labels.

    Examples
    --------
    >>> path = [(0, 1), (1, 2), (2, 3), (3, 4)]
    >>> train, pairs, y_true = split_edges(path, test_size=0.25, time=[3, 9, 4, 1], random_state=0)
    >>> train.nnz, pairs[0].tolist(), y_true.tolist()
    (6, [1, 2], [1, 0])
    """
    check_options(_RULES, test_size=test_size, random_state=random_state)
    if time is None and sparse.issparse(adjacency):  # Each edge once and in order is quickest.
        adjacency = sparse.triu(as_adjacency(adjacency, n_nodes))
    rng = generator(random_state)
    ends, weights, n = list_edges(adjacency, n_nodes)
    # Of an edge's listings the one of lowest rank is kept: the heaviest, or the earliest.
    ranks = -weights if time is None else _time_ranks(time, adjacency, ends)
    kept = distinct_edges(ends, ranks, weights > 0, n)
    n_test = int(round(test_size * len(kept), 6))
    if not 0 < n_test < len(kept):
        raise InputError(f"{len(kept):,} edges are too few to hold out {test_size:.0%} of them.")
    is_test = rng.permutation(len(kept)) < n_test if time is None else _latest(ranks[kept], n_test)

    keys = pair_keys(ends, n)[kept]
    weights = weights[kept]
    ends = np.column_stack(np.divmod(keys, n))
    non_edges = sample_non_edges(keys, n, int(is_test.sum()), rng)
    return EdgeSplit(
        from_edges(ends[~is_test], weights[~is_test], n),
        np.vstack([ends[is_test], non_edges]),
        np.repeat([1, 0], len(non_edges)),
    )


def sample_non_edges(keys: np.ndarray, n: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw distinct pairs u < v uniformly, avoiding the sorted `pair_keys` of the edges.

    It draws ranks among the non-edges, so no draw is ever rejected.
    """
    n_non_edges = n * (n - 1) // 2 - len(keys)
    if size > n_non_edges:
        raise InputError(f"{size:,} non-edges are needed, but the graph has only {n_non_edges:,}.")
    nodes = np.arange(n)
    first_rank = nodes * (2 * n - nodes - 1) // 2  # The rank of (u, u + 1) among all pairs.
    u, v = np.divmod(keys, n)
    edge_ranks = first_rank[u] + v - u - 1
    non_edges_before = edge_ranks - np.arange(len(keys))

    ranks = np.sort(rng.choice(n_non_edges, size, replace=False, shuffle=False))
    ranks += np.searchsorted(non_edges_before, ranks, side="right")  # Now among all pairs.
    lower_ends = np.searchsorted(first_rank, ranks, side="right") - 1
    higher_ends = ranks - first_rank[lower_ends] + lower_ends + 1
    return rng.permutation(np.column_stack([lower_ends, higher_ends]))


def _time_ranks(time: Any, adjacency: Any, ends: np.ndarray) -> np.ndarray:
    """Return the position of each listed edge's time among the distinct times."""
    if isinstance(time, str) and hasattr(adjacency, "edges"):
        time = [value for *_, value in adjacency.edges(data=time)]
    elif np.ndim(time) == 2:
        if (nodes := node_labels(adjacency)) is not None and row_index(time) is not None:
            time = align_to_nodes(align_to_nodes(time, nodes, "time").T, nodes, "time").T
        time = sparse.csr_array(time)[ends[:, 0], ends[:, 1]]
    else:
        _, time = align_rows(adjacency=adjacency, time=time)
    time = np.asarray(time)
    if time.shape != (len(ends),):
        raise InputError(
            Option("time"), f" needs one value for each of the {len(ends):,} listed edges."
        )
    if time.dtype.kind in "US" or (time.dtype == object and isinstance(time[0], str)):
        raise InputError(
            Option("time"), " holds text, which would sort by letter. Convert it to dates first."
        )
    is_missing = (time != time) | (time == np.array(None))
    if is_missing.any():
        raise InputError(f"Edge {is_missing.argmax()} has no time.")
    return np.unique(time, return_inverse=True)[1]


def _latest(times: np.ndarray, n_test: int) -> np.ndarray:
    """Mark the latest edges, as near to `n_test` of them as a cut between two times allows."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError("All edges have the same time, so there are no later ones to hold out.")
    n_later = len(times) - np.cumsum(counts)[:-1]
    return times > distinct[abs(n_later - n_test).argmin()]
