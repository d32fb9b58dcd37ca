"""Reading edges that run one way."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

from fairweave.io import read_graph

EDGES = [("a", "b"), ("b", "a"), ("b", "c"), ("d", "c"), ("d", "e")]
WRITERS = {
    ".gml": nx.write_gml,
    ".graphml": nx.write_graphml,
    ".gexf": nx.write_gexf,
    ".net": nx.write_pajek,
}


def edges_of(network):
    ids = network.nodes.ids.to_list()
    return {(ids[u], ids[v]) for u, v in np.argwhere(network.adjacency.toarray())}


def names_the_flag(network):
    return any("--directed" in note for note in network.notes)


def frame(edges, columns=("source", "target")):
    return pl.DataFrame(edges, columns, orient="row")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_format_says_whether_its_edges_are_directed(tmp_path, suffix):
    path = tmp_path / f"graph{suffix}"
    WRITERS[suffix](nx.DiGraph(EDGES[1:]), path)
    assert edges_of(read_graph(path, directed=True)) == set(EDGES[1:])
    assert names_the_flag(read_graph(path))
    assert not names_the_flag(read_graph(path, directed=False))

    WRITERS[suffix](nx.Graph(EDGES), path)
    assert edges_of(read_graph(path, directed=True)) == set(nx.Graph(EDGES).to_directed().edges)
    assert not names_the_flag(read_graph(path))


def test_pajek_edges_beside_arcs_run_both_ways(tmp_path):
    path = tmp_path / "mixed.net"
    path.write_text("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3 1.0\n")
    assert edges_of(read_graph(path, directed=True)) == {("1", "2"), ("2", "3"), ("3", "2")}


def test_a_list_keeps_each_direction_with_its_own_weight_and_time():
    rows = [("a", "b", 1, 10), ("b", "a", 2, 30), ("a", "b", 5, 40), ("b", "c", 1, 20)]
    edges = frame(rows, ["source", "target", "weight", "day"])
    network = read_graph(edges, time="day", directed=True)
    assert network.adjacency.toarray().tolist() == [[0, 5, 0], [2, 0, 1], [0, 0, 0]]
    assert network.times.toarray().tolist() == [[0, 1, 0], [3, 0, 2], [0, 0, 0]]
    assert network.n_edges == 3
    assert not any("without an edge" in note for note in network.notes)


def test_only_a_list_that_looks_directed_gets_the_note():
    one_way = EDGES[1:]
    assert names_the_flag(read_graph(frame(EDGES)))
    assert names_the_flag(read_graph(frame(one_way, ["follower_id", "followee_id"])))
    assert not names_the_flag(read_graph(frame(one_way)))
    assert not names_the_flag(read_graph(frame(one_way + [(v, u) for u, v in one_way])))


def test_the_follower_is_the_source_in_either_column():
    network = read_graph(frame(EDGES, ["followee", "follower"]), directed=True)
    assert edges_of(network) == {(v, u) for u, v in EDGES}
