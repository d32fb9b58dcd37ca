import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from fairweave import InputError, split_edges
from fairweave._inputs.adjacency import as_adjacency, graph_with_groups

PATH = np.array([(0, 1), (1, 2), (2, 3)])


def edge_set(pairs):
    return {frozenset(pair) for pair in np.asarray(pairs).tolist()}


@pytest.mark.parametrize(
    "graph",
    [
        PATH,
        PATH.T,
        np.r_[PATH, PATH[:, ::-1], PATH[:1], [(2, 2)]].tolist(),
        nx.path_graph(4),
        nx.MultiDiGraph([(2, 3), (1, 0), (1, 2), (1, 2)]),
        nx.path_graph("wxyz"),
        np.eye(4, k=1),
        sparse.coo_matrix(([0.5, 1, 1, 0.5], tuple(np.r_[PATH, PATH[:1]].T)), (4, 4)),
    ],
)
def test_every_form_gives_the_same_graph(graph):
    assert np.array_equal(as_adjacency(graph).toarray(), np.eye(4, k=1) + np.eye(4, k=-1))


@given(st.integers(0, 10**6), st.integers(3, 7), st.integers(0, 2), st.booleans())
def test_a_csr_matrix_is_checked_before_it_is_taken_as_it_is(seed, n, n_flaws, is_sorted):
    rng = np.random.default_rng(seed)
    dense = np.triu(rng.integers(3, size=(n, n)), 1)
    dense += dense.T
    dense[tuple(rng.integers(n, size=(2, n_flaws)))] = rng.integers(4, size=n_flaws)
    matrix = sparse.csr_array(dense, dtype=float)
    if not is_sorted:
        matrix = sparse.csr_array(dense[:, ::-1], dtype=float)
        matrix = sparse.csr_array((matrix.data, n - 1 - matrix.indices, matrix.indptr), (n, n))
    found = as_adjacency(matrix)
    assert np.array_equal(found.toarray(), np.maximum(dense, dense.T) * (1 - np.eye(n)))
    assert found.has_canonical_format
    assert not np.shares_memory(found.data, matrix.data)


def test_a_tensor_is_an_edge_index():
    torch = pytest.importorskip("torch")
    assert edge_set(
        np.argwhere(as_adjacency(torch.tensor([[0, 1], [2, 3]])).toarray())
    ) == edge_set([(0, 2), (1, 3)])


def test_networkx_groups_go_by_node():
    graph = nx.Graph([(2, 0), (0, 1)])
    nx.set_node_attributes(graph, {2: "c", 0: "a"}, "team")
    for given_groups in ("team", {2: "c", 0: "a"}):
        groups = graph_with_groups(graph, given_groups)[1]
        assert [groups.names[code] for code in groups.codes] == ["a", "unknown", "c"]
    with pytest.raises(InputError, match="another order"):
        graph_with_groups(graph, ["a", "b", "c"])


@given(st.integers(8, 40), st.floats(0.15, 0.6), st.integers(0, 10**6))
def test_the_parts_are_disjoint_and_complete(n, test_size, seed):
    graph = nx.gnm_random_graph(n, 2 * n, seed=seed)
    train, pairs, y_true = split_edges(graph, test_size=test_size, random_state=seed)
    kept, held, absent = map(
        edge_set, (np.c_[train.nonzero()], pairs[y_true == 1], pairs[y_true == 0])
    )
    assert (train != train.T).nnz == 0
    assert kept | held == edge_set(list(graph.edges))
    assert not kept & held
    assert not absent & (kept | held)
    assert len(held) == len(absent) == len(pairs) / 2 == int(round(test_size * 2 * n, 6))
    assert (pairs[:, 0] < pairs[:, 1]).all()


def test_non_edges_are_uniform():
    graph, rng = nx.path_graph(9), np.random.default_rng(0)
    drawn = np.vstack(
        [split_edges(graph, test_size=0.5, random_state=rng).pairs[4:] for _ in range(700)]
    )
    counts = np.unique(drawn, axis=0, return_counts=True)[1]
    assert len(counts) == 36 - 8
    assert stats.chisquare(counts).pvalue > 0.01


def test_a_time_split_holds_out_the_latest_new_edges():
    edges = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (1, 0)]
    time = np.array(["2020", "2021", "2022", "2023", "2023", "2024"], "datetime64[Y]")
    _, pairs, y_true = split_edges(edges, test_size=0.2, time=time, random_state=0)
    assert pairs[y_true == 1].tolist() == [[3, 4], [4, 5]]
    with pytest.raises(InputError, match="Edge 2 has no time"):
        split_edges(edges, test_size=0.2, time=[1, 2, np.nan, 4, 5, 6])


def test_too_few_non_edges_are_counted():
    graph = nx.complete_graph(5)
    graph.remove_edge(0, 1)
    with pytest.raises(InputError, match="3 non-edges are needed, but the graph has only 1"):
        split_edges(graph, test_size=1 / 3)
