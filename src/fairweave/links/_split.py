"""Holding out edges and non-edges for a test."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import (
    as_adjacency,
    check_weights,
    distinct_edges,
    from_edges,
    is_directed,
    is_undirected_container,
    list_edges,
    lowest_of_each_key,
    node_labels,
    pair_keys,
)
from fairweave._inputs.alignment import align_rows, align_to_nodes, row_index
from fairweave._inputs.graph_containers import check_node_count, has_attributes
from fairweave._inputs.items import read_items
from fairweave._inputs.options import (
    BOOLEAN,
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    number,
    one_of,
)
from fairweave._inputs.pairs import as_pairs
from fairweave.errors import InputError, Option, OptionError

_RULES = {
    "test_size": Rule(lambda size: number(0, 1).accepts(size) and 0 < size < 1, "between 0 and 1"),
    "directed": BOOLEAN | one_of(None),
    "random_state": RANDOM_STATE,
}


class EdgeSplit(NamedTuple):
    """A graph to train on, and pairs to test on.

    Attributes
    ----------
    train : csr_array of shape (n_nodes, n_nodes) or (n_users, n_items)
        With every node, and without the held-out edges. Symmetric for an undirected graph.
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
    directed: bool | None = None,
    item_groups: Any = None,
    random_state: Seed = None,
) -> EdgeSplit:
    """Hold out some edges, with as many non-edges drawn uniformly.

    Parameters
    ----------
    adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        An edge is held out however often it is listed. With `item_groups`, a matrix of users by
        items, or (user, item) pairs.
    test_size : float, default=0.1
        The share of edges to hold out, rounded down.
    time : array-like, sparse matrix or str, optional
        Hold out the latest edges instead of random ones. Give one number or date for each row
        of an edge array, a matrix like `adjacency`, or the name of a NetworkX edge attribute.
        An edge dates from its first listing. Edges of one time stay on one side.
    n_nodes : int, optional
        The number of nodes, or of users, if an edge array does not show them all.
    directed : bool, optional
        Whether (u, v) and (v, u) are two edges, of which one may be held out alone. By default,
        only in a directed NetworkX or igraph graph.
    item_groups : array-like of shape (n_items,) or "each", optional
        Says that the targets are items, numbered apart from the users. A sparse matrix that is
        not square says so by itself. The groups do not change the split.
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
    >>> split_edges(path, test_size=0.25, directed=True, random_state=0).train.nnz
    3
    >>> split_edges(path, test_size=0.25, item_groups="each", random_state=0).train.shape
    (4, 5)
    """
    check_options(_RULES, test_size=test_size, directed=directed, random_state=random_state)
    rng = generator(random_state)
    is_oblong = sparse.issparse(adjacency) and adjacency.shape[0] != adjacency.shape[-1]
    if item_groups is not None or is_oblong:
        if directed is not None and not directed:
            raise OptionError("Pairs run from users to items. Leave out ", Option("directed"), ".")
        return _split_interactions(adjacency, item_groups, test_size, time, n_nodes, rng)

    directed = is_directed(adjacency, directed)
    if time is None and not directed and sparse.issparse(adjacency):
        # Each edge once and in order is quickest.
        adjacency = sparse.triu(as_adjacency(adjacency, n_nodes))
    ends, weights, n = list_edges(adjacency, n_nodes)
    # Of an edge's listings the one of lowest rank is kept: the heaviest, or the earliest.
    ranks = -weights if time is None else _time_ranks(time, adjacency, ends)
    if directed and is_undirected_container(adjacency):
        ends = np.vstack([ends, ends[:, ::-1]])
        weights = np.tile(weights, 2)
        ranks = np.tile(ranks, 2)
    kept = distinct_edges(ends, ranks, weights > 0, n, directed)
    is_test = _choose_test(len(kept), test_size, None if time is None else ranks[kept], rng)

    keys = pair_keys(ends, n, directed)[kept]
    ends = np.column_stack(np.divmod(keys, n))
    sample = _sample_directed_non_edges if directed else sample_non_edges
    non_edges = sample(keys, n, int(is_test.sum()), rng)
    train = from_edges(ends[~is_test], weights[kept][~is_test], n, directed)
    return _with_labels(train, ends[is_test], non_edges)


def _split_interactions(
    interactions: Any,
    item_groups: Any,
    test_size: float,
    time: Any,
    n_users: int | None,
    rng: np.random.Generator,
) -> EdgeSplit:
    """Split edges that run from users to items. User 3 and item 3 are two nodes."""
    ends, weights, (n_users, n_items) = _list_interactions(interactions, item_groups, n_users)
    ranks = -weights if time is None else _time_ranks(time, interactions, ends)
    keys = pair_keys(ends, n_items, directed=True)
    listed = np.flatnonzero(weights > 0)
    kept = listed[lowest_of_each_key(keys[listed], ranks[listed])]
    is_test = _choose_test(len(kept), test_size, None if time is None else ranks[kept], rng)

    others = _sample_other_ranks(keys[kept], n_users * n_items, int(is_test.sum()), rng)
    non_edges = rng.permutation(np.column_stack(np.divmod(others, n_items)))
    trained = kept[~is_test]
    coordinates = tuple(ends[trained].T.astype(np.int32))
    train = sparse.csr_array((weights[trained], coordinates), shape=(n_users, n_items))
    return _with_labels(train, ends[kept[is_test]], non_edges)


def _list_interactions(
    interactions: Any, item_groups: Any, n_users: int | None
) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """Return the (user, item) pairs as listed, their weights, and the numbers of both."""
    if has_attributes(interactions) or np.ndim(interactions) != 2:
        raise InputError("Give users by items as a matrix, or as (user, item) pairs of numbers.")
    if not sparse.issparse(interactions):
        interactions = np.asarray(interactions)
        if interactions.dtype.kind not in "biuf":
            raise InputError("Users and items must be numbers from 0, and weights numbers too.")
    is_dense_integers = not sparse.issparse(interactions) and interactions.dtype.kind in "iu"
    is_pairs = is_dense_integers and interactions.shape[1] == 2
    items = read_items(item_groups, interactions if is_pairs else ())
    n_items = items.n_items if items else 0
    if is_pairs:
        shape = (n_users or int(interactions[:, 0].max(initial=0)) + 1, n_items)
        check_node_count(sum(shape))
        ends = as_pairs(interactions, *shape).astype(np.int64)
        return ends, np.ones(len(ends)), shape

    entries = sparse.csr_array(interactions, dtype=np.float64).tocoo()
    expected = (n_users or entries.shape[0], n_items or entries.shape[1])
    if entries.shape != expected:
        raise InputError(
            f"The matrix has shape {entries.shape}, "
            f"but there are {expected[0]:,} users and {expected[1]:,} items."
        )
    ends = np.column_stack(entries.coords).astype(np.int64)
    check_weights(ends, entries.data)
    return ends, entries.data, expected


def _choose_test(
    n_edges: int, test_size: float, times: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Mark the edges to hold out: random ones, or the latest."""
    n_test = int(round(test_size * n_edges, 6))
    if not 0 < n_test < n_edges:
        raise InputError(f"{n_edges:,} edges are too few to hold out {test_size:.0%} of them.")
    return rng.permutation(n_edges) < n_test if times is None else _latest(times, n_test)


def _with_labels(train: sparse.csr_array, edges: np.ndarray, non_edges: np.ndarray) -> EdgeSplit:
    return EdgeSplit(train, np.vstack([edges, non_edges]), np.repeat([1, 0], len(edges)))


def sample_non_edges(keys: np.ndarray, n: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw distinct pairs u < v uniformly, avoiding the sorted `pair_keys` of the edges."""
    nodes = np.arange(n)
    first_rank = nodes * (2 * n - nodes - 1) // 2  # The rank of (u, u + 1) among all pairs.
    u, v = np.divmod(keys, n)
    ranks = _sample_other_ranks(first_rank[u] + v - u - 1, n * (n - 1) // 2, size, rng)
    lower_ends = np.searchsorted(first_rank, ranks, side="right") - 1
    higher_ends = ranks - first_rank[lower_ends] + lower_ends + 1
    return rng.permutation(np.column_stack([lower_ends, higher_ends]))


def _sample_directed_non_edges(
    keys: np.ndarray, n: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw distinct ordered pairs of two nodes uniformly, avoiding the edges' sorted keys."""
    u, v = np.divmod(keys, n)
    edge_ranks = u * (n - 1) + v - (v > u)  # Each source has n - 1 targets: all but itself.
    sources, targets = np.divmod(_sample_other_ranks(edge_ranks, n * (n - 1), size, rng), n - 1)
    return rng.permutation(np.column_stack([sources, targets + (targets >= sources)]))


def _sample_other_ranks(
    edge_ranks: np.ndarray, n_pairs: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw distinct numbers below `n_pairs` that are not among the sorted `edge_ranks`.

    It draws ranks among the non-edges, so no draw is ever rejected.
    """
    n_non_edges = n_pairs - len(edge_ranks)
    if size > n_non_edges:
        raise InputError(f"{size:,} non-edges are needed, but the graph has only {n_non_edges:,}.")
    non_edges_before = edge_ranks - np.arange(len(edge_ranks))
    ranks = np.sort(rng.choice(n_non_edges, size, replace=False, shuffle=False))
    return ranks + np.searchsorted(non_edges_before, ranks, side="right")


def _time_ranks(time: Any, adjacency: Any, ends: np.ndarray) -> np.ndarray:
    """Return the position of each listed edge's time among the distinct times."""
    if isinstance(time, str) and hasattr(adjacency, "edges"):
        time = [value for *_, value in adjacency.edges(data=time)]
    elif np.ndim(time) == 2:
        if row_index(time) is not None and (nodes := node_labels(adjacency)) is not None:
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
