"""One graph gives one result, whichever library holds it."""

from types import SimpleNamespace

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairweave._inputs.adjacency import as_adjacency, graph_with_groups
from fairweave.audit import audit_links, diagnose_graph
from fairweave.cluster import FairSpectralClustering
from fairweave.errors import InputError
from fairweave.links import split_edges
from fairweave.metrics import normalized_cut


def random_graph(n_nodes, rng):
    upper = np.triu(rng.integers(0, 4, (n_nodes, n_nodes)), 1).astype(float)
    upper[np.arange(n_nodes - 1), np.arange(1, n_nodes)] = 2
    return upper + upper.T, np.array(list("fm"))[rng.permutation(n_nodes) % 2]


def containers(dense, groups, rng):
    """Yield the graph in each container, with its groups in another order where labels allow."""
    n_nodes = len(dense)
    names = [f"p{number}" for number in rng.permutation(n_nodes)]
    shuffled = pd.Series(groups, names).iloc[rng.permutation(n_nodes)]
    frame = pd.DataFrame(dense, names, names)
    graph = nx.from_pandas_adjacency(frame)
    nx.set_node_attributes(graph, shuffled.to_dict(), "sex")
    multigraph = nx.MultiDiGraph(graph)
    multigraph.add_edge(names[0], names[1], weight=1)
    rows, columns = np.nonzero(dense)
    weights = dense[rows, columns]
    twice = np.tile([rows, columns], 2)
    halves = np.tile(weights / 2, 2)
    edge_index = torch.tensor(np.array([rows, columns]))

    yield frame.iloc[:, rng.permutation(n_nodes)], shuffled
    yield pl.DataFrame(dense, names), shuffled
    yield graph, shuffled
    yield graph, "sex"
    yield multigraph, shuffled.to_dict()
    yield igraph.Graph.from_networkx(graph), shuffled
    yield igraph.Graph.from_networkx(multigraph), "sex"
    yield igraph.Graph.Weighted_Adjacency(dense.tolist()), groups
    yield sparse.coo_array((halves, tuple(twice)), dense.shape), groups
    for layout in ("csr", "csc", "lil", "dok"):
        yield sparse.coo_matrix(np.triu(dense)).asformat(layout), groups
    yield torch.tensor(dense, requires_grad=True), groups
    with torch.sparse.check_sparse_tensor_invariants():
        yield torch.sparse_coo_tensor(twice, halves, dense.shape), groups
    for name in ("edge_weight", "weight", "edge_attr"):
        values = {name: torch.tensor(weights)}
        yield SimpleNamespace(edge_index=edge_index, num_nodes=n_nodes, **values), groups


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(3, 12), st.integers(0, 2**16))
def test_every_container_gives_the_same_matrix_and_groups(n_nodes, seed):
    rng = np.random.default_rng(seed)
    dense, groups = random_graph(n_nodes, rng)
    for graph, its_groups in containers(dense, groups, rng):
        adjacency, found = graph_with_groups(graph, its_groups)
        assert adjacency.toarray().tolist() == dense.tolist(), type(graph)
        assert np.array(found.names)[found.codes].tolist() == groups.tolist(), type(graph)


PAIRS = np.column_stack(np.triu_indices(20, 1))
SCORES = np.random.default_rng(0).random(len(PAIRS))
CALLS = {
    "cluster": lambda graph, groups: (
        FairSpectralClustering(2, affinity="precomputed", random_state=0)
        .fit(graph, sensitive_features=groups)
        .labels_.tolist()
    ),
    "diagnose": lambda graph, groups: repr(diagnose_graph(graph, sensitive_features=groups)),
    "audit": lambda graph, groups: repr(
        audit_links(
            SCORES,
            PAIRS,
            sensitive_features=groups,
            adjacency=graph,
            directed=False,
            random_state=0,
        )
    ),
    "split": lambda graph, _: (
        split_edges(graph, directed=False, random_state=0).train.toarray().tolist()
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_public_calls_agree_across_containers(call):
    rng = np.random.default_rng(0)
    dense, groups = random_graph(20, rng)
    dense[:10, 10:18] = dense[10:18, :10] = 0
    expected = call(dense, groups)
    for graph, its_groups in containers(dense, groups, rng):
        assert call(graph, its_groups) == expected, type(graph)


def test_a_cut_matches_labels_to_the_nodes_of_either_library():
    graph = nx.Graph([("a", "b", {"weight": 3}), ("b", "c", {"weight": 2})])
    labels = pd.Series({"c": 1, "b": 0, "a": 0})
    for held in (graph, igraph.Graph.from_networkx(graph), nx.to_pandas_adjacency(graph)):
        assert normalized_cut(held, labels) == 2 / 8 + 2 / 2


def test_a_frame_with_other_labels_on_top_is_refused():
    with pytest.raises(InputError, match="same labels"):
        as_adjacency(pd.DataFrame(np.ones((3, 3)), list("abc"), list("abd")))


def test_users_and_items_that_share_ids_are_refused():
    graph = nx.Graph()
    graph.add_nodes_from([1, 2, 3], bipartite=0)
    graph.add_nodes_from([3, 4], bipartite=1)
    graph.add_edges_from([(1, 3), (3, 4)])
    for merged in (graph, igraph.Graph.from_networkx(graph)):
        with pytest.raises(InputError, match="distinct ids"):
            as_adjacency(merged)
    with pytest.raises(InputError, match="two kinds of id"):
        as_adjacency(pd.DataFrame({"user_id": [0, 1, 2], "item_id": [1, 2, 0]}))
    assert as_adjacency(nx.complete_bipartite_graph(2, 3)).nnz == 12
