import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata

from fairweave import InputError
from fairweave.links import hard_negatives
from fairweave.metrics import hits_at_k, mean_reciprocal_rank


@pytest.mark.parametrize("shape", [(30,), (20, 30)])
def test_ranks_match_scipy_with_ties(shape):
    rng = np.random.default_rng(0)
    links = rng.integers(12, size=20)
    non_links = rng.integers(10, size=shape)
    ranks = rankdata(-np.c_[links, np.broadcast_to(non_links, (20, 30))], axis=1)[:, 0]
    assert mean_reciprocal_rank(links, non_links) == pytest.approx(np.mean(1 / ranks))
    assert hits_at_k(links, non_links, k=5) == np.mean(ranks <= 5)


@pytest.mark.parametrize(
    ("links", "non_links"),
    [([], [1]), ([1], [np.nan]), ([1, 2], [[1, 2]]), ([[1]], [1]), ([1], 2), (["a"], [1])],
)
def test_bad_scores_are_refused(links, non_links):
    with pytest.raises(InputError):
        mean_reciprocal_rank(links, non_links)


def test_hard_negatives_are_distinct_non_links_with_each_heuristics_best():
    graph = nx.gnm_random_graph(60, 150, seed=0)
    edges = list(graph.edges)[::25]
    train = nx.restricted_view(graph, [], edges)
    X = np.random.default_rng(0).random((60, 3))
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    negatives = hard_negatives(train, edges, X, n_negatives=13, random_state=0)
    for (u, v), row in zip(edges, negatives.tolist(), strict=True):
        assert len(set(map(frozenset, row))) == 13
        assert not any(a == b or graph.has_edge(a, b) for a, b in row)
        assert [a for a, _ in row[:7]] + [b for _, b in row[7:]] == [u] * 7 + [v] * 6
        free = list(nx.non_neighbors(graph, u))
        indices = nx.resource_allocation_index(train, [(u, other) for other in free])
        allocation = {other: index for _, other, index in indices}
        pagerank = nx.pagerank(train, personalization={u: 1})
        for scores in (allocation, pagerank, unit @ unit[u]):
            assert max(scores[b] for _, b in row[:7]) == max(scores[other] for other in free)
    with pytest.raises(InputError, match="Lower n_negatives"):
        hard_negatives(train, edges)


def test_hard_negatives_are_filled_at_random_and_do_not_depend_on_the_threads():
    graph = nx.disjoint_union_all([nx.path_graph(4)] * 20)
    edges = [(first, first + 3) for first in range(0, 80, 4)]
    one, two = (
        hard_negatives(graph, edges, n_negatives=20, random_state=0, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    for (u, _), row in zip(edges, one[:, :10, 1].tolist(), strict=True):
        assert row[0] == u + 2
        assert len(set(row) - set(range(u, u + 4))) == 9
    assert len(np.unique(one[:, 1:10, 1])) > 60
