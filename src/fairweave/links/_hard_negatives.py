"""Non-links that look like links, to rank held-out edges against."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fairweave._compute.matmul import product
from fairweave._compute.rows import unit_rows
from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.adjacency import align_with_graph, as_adjacency, from_edges
from fairweave._inputs.options import N_JOBS, RANDOM_STATE, Seed, check_options, generator, integer
from fairweave._inputs.pairs import as_pairs
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option

_RESTART = 0.15  # The chance that a personalised PageRank walk returns to its start.
_PAGERANK_STEPS = 10
_NODES_PER_BLOCK = 16


def hard_negatives(
    adjacency: Any,
    edges: Any,
    X: Any = None,
    *,
    n_negatives: int = 500,
    random_state: Seed = None,
    n_jobs: int | None = -1,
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
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.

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
    rules = {"n_negatives": integer(2), "random_state": RANDOM_STATE, "n_jobs": N_JOBS}
    check_options(rules, n_negatives=n_negatives, random_state=random_state, n_jobs=n_jobs)
    adjacency, X = align_with_graph(adjacency, X=X)
    features = None if X is None else unit_rows(as_points(X))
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
    seed = int(generator(random_state).integers(2**63))
    others = np.empty((len(ends), n_first), np.int64)

    def choose_others(start: int, stop: int) -> None:
        nodes = ends[start:stop]
        rng = np.random.default_rng([seed, start])
        heuristics = list(_heuristic_scores(graph, features, nodes))
        for row, node in enumerate(nodes):
            excluded = linked.indices[linked.indptr[node] : linked.indptr[node + 1]]
            scores = [of_block[row] for of_block in heuristics]
            others[start + row] = _best_by_any(scores, excluded, n_first, rng)

    with use_threads(n_jobs):
        in_blocks(choose_others, len(ends), _NODES_PER_BLOCK)

    first, second = positions.reshape(-1, 2).T
    negatives = np.repeat(edges[:, None], n_negatives, axis=1).astype(np.int64)
    negatives[:, :n_first, 1] = others[first]
    negatives[:, n_first:, 0] = others[second, :n_second]
    return negatives


def _heuristic_scores(
    graph: sparse.csr_array, features: Points | None, nodes: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield each heuristic's scores of all targets, with a row for each of the `nodes`."""
    degrees = graph.sum(axis=1)
    shares = 1 / np.where(degrees > 0, degrees, 1)
    yield ((graph[nodes] * shares).tocsr() @ graph).toarray()
    yield _personalised_pagerank(graph, shares, nodes)
    if features is not None:
        own = features[nodes]
        yield (features @ (own.toarray() if sparse.issparse(own) else own).T).T


def _personalised_pagerank(
    graph: sparse.csr_array, shares: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Return a row of visits for each of the `nodes`. `shares` are 1 over the degrees."""
    n_nodes = graph.shape[0]
    no_loops = np.zeros(n_nodes)
    walking_on = np.full(n_nodes, 1 - _RESTART)
    starts = nodes, np.arange(len(nodes))
    visits = np.zeros((n_nodes, len(nodes)))
    visits[starts] = _RESTART
    for _ in range(_PAGERANK_STEPS):
        visits = product(graph, visits, no_loops, before=shares, after=walking_on)
        visits[starts] += _RESTART
    return visits.T


def _best_by_any(
    heuristics: list[np.ndarray], excluded: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the `count` targets whose best rank under any heuristic is lowest."""
    rankings = [_ranking(scores, excluded, count) for scores in heuristics]
    ranks = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    tie_breaks = rng.random(len(ranks))
    by_rank = np.concatenate(rankings)[np.argsort(ranks + tie_breaks)]
    _, first_places = np.unique(by_rank, return_index=True)
    best = by_rank[np.sort(first_places)[:count]]
    if len(best) == count:
        return best
    unranked = np.delete(np.arange(len(heuristics[0])), np.r_[excluded, best])
    return np.r_[best, rng.choice(unranked, count - len(best), replace=False)]


def _ranking(scores: np.ndarray, excluded: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` targets with a positive score, best first."""
    is_candidate = scores > 0
    is_candidate[excluded] = False
    targets = np.flatnonzero(is_candidate)
    if len(targets) > count:
        targets = targets[np.argpartition(-scores[targets], count)[:count]]
    return targets[np.argsort(-scores[targets])]
