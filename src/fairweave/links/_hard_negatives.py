"""Non-links that look like links, to rank held-out edges against."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import align_with_graph, as_adjacency, from_edges
from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, integer
from fairweave._inputs.pairs import as_pairs
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option

_RESTART = 0.15  # The chance that a personalised PageRank walk returns to its start.
_PAGERANK_STEPS = 10
_SCORES_PER_BLOCK = 2**21


def hard_negatives(
    adjacency: Any,
    edges: Any,
    X: Any = None,
    *,
    n_negatives: int = 500,
    random_state: Seed = None,
) -> np.ndarray:
    """Return, for each held-out edge, non-links that keep one of its ends and look plausible.

    Half keep the first end and half the second. The other end is a node that ranks high by
    resource allocation, by personalised PageRank or by the cosine of the features. Where these
    reach too few nodes, the rest are random. Time grows as held-out edges times all edges.

    Parameters
    ----------
    adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        The graph to train on. It is read as undirected.
    edges : array-like of shape (m, 2)
        All held-out edges. None of them, and no edge of the graph, is returned.
    X : array or sparse matrix of shape (n_nodes, n_features), optional
    n_negatives : int, default=500
    random_state : int, generator or None, default=None

    Returns
    -------
    ndarray of shape (m, n_negatives, 2)

    See Also
    --------
    fairweave.metrics.mean_reciprocal_rank, fairweave.metrics.hits_at_k

    References
    ----------
    Li et al., "Evaluating Graph Neural Networks for Link Prediction: Current Pitfalls and New
    Benchmarking", 2023.

    Examples
    --------
    >>> path = [(node, node + 1) for node in range(9)]
    >>> hard_negatives(path, [(0, 9)], n_negatives=2, random_state=0).tolist()
    [[[0, 2], [7, 9]]]
    """
    rules = {"n_negatives": integer(2), "random_state": RANDOM_STATE}
    check_options(rules, n_negatives=n_negatives, random_state=random_state)
    adjacency, X = align_with_graph(adjacency, X=X)
    features = None if X is None else _unit_rows(as_points(X))
    graph = as_adjacency(adjacency, None if features is None else features.shape[0])
    n_nodes = graph.shape[0]
    edges = as_pairs(edges, n_nodes)
    linked = graph + from_edges(edges, np.ones(len(edges)), n_nodes)
    linked += sparse.eye_array(n_nodes)  # No node is its own target.
    ends, positions = np.unique(edges, return_inverse=True)

    n_second = n_negatives // 2
    n_first = n_negatives - n_second
    n_unlinked = n_nodes - np.diff(linked.indptr)[ends]
    if (n_unlinked < n_first).any():
        raise InputError(
            f"Node {ends[n_unlinked.argmin()]} has only {n_unlinked.min():,} non-links. Lower ",
            Option("n_negatives"),
            f" to {2 * n_unlinked.min():,} or less.",
        )
    rng = generator(random_state)
    others = np.empty((len(ends), n_first), np.int64)
    block_size = max(_SCORES_PER_BLOCK // n_nodes, 1)
    for start in range(0, len(ends), block_size):
        nodes = ends[start : start + block_size]
        is_excluded = linked[nodes].toarray() > 0
        heuristics = _heuristic_scores(graph, features, nodes)
        others[start : start + block_size] = _best_by_any(heuristics, is_excluded, n_first, rng)

    first, second = positions.reshape(-1, 2).T
    negatives = np.repeat(edges[:, None], n_negatives, axis=1).astype(np.int64)
    negatives[:, :n_first, 1] = others[first]
    negatives[:, n_first:, 0] = others[second, :n_second]
    return negatives


def _unit_rows(X: Points) -> Points:
    from sklearn.preprocessing import normalize

    return normalize(X)


def _heuristic_scores(
    graph: sparse.csr_array, features: Points | None, nodes: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield each heuristic's scores of all targets, with a row for each of the `nodes`."""
    degrees = graph.sum(axis=1)
    transitions = (sparse.diags_array(1 / np.where(degrees > 0, degrees, 1)) @ graph).tocsr()
    yield (graph[nodes] @ transitions).toarray()

    restarts = np.zeros((graph.shape[0], len(nodes)))
    restarts[nodes, np.arange(len(nodes))] = _RESTART
    visits = restarts
    for _ in range(_PAGERANK_STEPS):
        visits = restarts + (1 - _RESTART) * (transitions.T @ visits)
    yield visits.T.copy()

    if features is not None:
        own = features[nodes]
        yield (features @ (own.toarray() if sparse.issparse(own) else own).T).T.copy()


def _best_by_any(
    heuristics: Iterator[np.ndarray], is_excluded: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's `count` targets whose best rank under any heuristic is lowest."""
    rows = np.arange(len(is_excluded))[:, None]
    best_ranks = np.full(is_excluded.shape, float(count))
    for scores in heuristics:
        scores[is_excluded] = 0
        top = _lowest(-scores, count)
        ranks = np.where(scores[rows, top] > 0, np.arange(count), count)
        best_ranks[rows, top] = np.minimum(best_ranks[rows, top], ranks)
    best_ranks += rng.random(best_ranks.shape)  # Breaks ties, also among the nodes without a rank.
    best_ranks[is_excluded] = np.inf
    return _lowest(best_ranks, count)


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's `count` lowest values, lowest first."""
    columns = np.argpartition(values, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(values, columns, axis=1), axis=1)
    return np.take_along_axis(columns, order, axis=1)
