"""Splits of directed graphs, and of users by items."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

from fairweave import InputError, split_edges
from fairweave._inputs.adjacency import as_adjacency


def as_set(pairs):
    return set(map(tuple, np.asarray(pairs).tolist()))


def edges_of(matrix):
    return as_set(np.argwhere(matrix.toarray()))


def check_partition(split, edges):
    held_out = as_set(split.pairs[split.y_true == 1])
    non_edges = as_set(split.pairs[split.y_true == 0])
    assert held_out | edges_of(split.train) == edges
    assert not held_out & edges_of(split.train)
    assert len(non_edges) == len(held_out) == len(split.pairs) // 2
    assert not non_edges & edges


@pytest.mark.parametrize("seed", range(5))
def test_each_direction_is_an_edge_of_its_own(seed):
    graph = nx.gnp_random_graph(9, 0.4, seed=seed, directed=True)
    edges = set(graph.edges)
    listed = np.array([*edges, *edges, (3, 3)])
    by_type = split_edges(graph, test_size=0.3, random_state=seed)
    check_partition(by_type, edges)
    assert (by_type.pairs[:, 0] != by_type.pairs[:, 1]).all()
    for form in (listed, nx.to_scipy_sparse_array(graph), nx.to_numpy_array(graph)):
        assert edges_of(as_adjacency(form, 9, directed=True)) == edges
        split = split_edges(form, test_size=0.3, n_nodes=9, directed=True, random_state=seed)
        assert np.array_equal(split.pairs, by_type.pairs)
    undirected = split_edges(graph, directed=False, random_state=seed).train
    assert (undirected != undirected.T).nnz == 0


def test_an_undirected_container_has_each_edge_both_ways():
    graph = nx.cycle_graph(6)
    both_ways = set(graph.to_directed().edges)
    assert edges_of(as_adjacency(graph, directed=True)) == both_ways
    check_partition(split_edges(graph, test_size=0.5, directed=True, random_state=0), both_ways)


@pytest.mark.parametrize(
    ("options", "n_non_edges"), [({"directed": True}, 12 - 4), ({"item_groups": "each"}, 16 - 4)]
)
def test_non_edges_are_drawn_uniformly(options, n_non_edges):
    edges = [(0, 1), (1, 0), (2, 3), (3, 1)]
    rng = np.random.default_rng(0)
    splits = [split_edges(edges, test_size=0.75, random_state=rng, **options) for _ in range(200)]
    _, counts = np.unique(np.vstack([s.pairs[3:] for s in splits]), axis=0, return_counts=True)
    assert len(counts) == n_non_edges
    assert stats.chisquare(counts).pvalue > 0.01


def test_following_back_later_is_held_out_alone():
    edges = [(0, 1), (1, 2), (2, 3), (1, 0), (0, 1)]
    split = split_edges(edges, test_size=0.25, time=[1, 2, 3, 4, 5], directed=True, random_state=0)
    assert split.pairs[0].tolist() == [1, 0]
    assert edges_of(split.train) == {(0, 1), (1, 2), (2, 3)}


@pytest.mark.parametrize("shape", [(6, 9), (7, 7), (9, 4)])
def test_users_and_items_are_numbered_apart(shape):
    rng = np.random.default_rng(1)
    dense = rng.integers(1, 5, shape) * (rng.random(shape) < 0.3)
    dense[1, 1] = dense[-1, -1] = 2
    pairs = np.argwhere(dense)
    split = split_edges(sparse.csr_array(dense), test_size=0.3, item_groups="each", random_state=0)
    check_partition(split, as_set(pairs))
    assert split.train.shape == shape
    assert np.array_equal(split.train.data, dense[split.train.nonzero()])
    for form in (dense, np.vstack([pairs, pairs[:3]])):
        other = split_edges(form, test_size=0.3, item_groups=["a"] * shape[1], random_state=0)
        assert np.array_equal(other.pairs, split.pairs)


def test_the_latest_interactions_are_held_out():
    times = sparse.csr_array([[1, 0, 9], [0, 2, 3]])
    assert split_edges(times.sign(), test_size=0.25, time=times).pairs[0].tolist() == [0, 2]
    pairs = [(0, 0), (0, 2), (1, 1), (1, 2), (0, 0)]
    split = split_edges(pairs, test_size=0.25, time=[1, 5, 2, 3, 8], item_groups="each")
    assert split.pairs[0].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("interactions", "options", "message"),
    [
        ([(0, 0), (1, 5)], {"item_groups": ["a", "b"]}, "items from 0 to 1"),
        (np.ones((3, 4)), {"item_groups": ["a", "b"]}, "3 users and 2 items"),
        (-np.ones((3, 4)), {"item_groups": "each"}, "not negative"),
        (np.ones((3, 4)), {"item_groups": "all"}, "a label for each item"),
        ([("ann", "tea")], {"item_groups": "each"}, "must be numbers"),
        (nx.path_graph(4), {"item_groups": "each"}, "as a matrix"),
        (np.eye(3), {"item_groups": "each", "directed": False}, "Leave out directed"),
    ],
)
def test_bad_interactions_are_refused(interactions, options, message):
    with pytest.raises(InputError, match=message):
        split_edges(interactions, **options)
