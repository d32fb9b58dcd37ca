"""Graphs as other libraries write them by default, and the files that are refused."""

import gzip
import lzma
import subprocess
import sys
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import io as scipy_io
from scipy import sparse

from fairweave._inputs.node_kinds import are_two_kinds
from fairweave.cli import main
from fairweave.errors import InputError
from fairweave.io import read_graph, read_scores

N = 12
NAMES = [f"p{number}" for number in np.random.default_rng(0).permutation(N)]
GRAPH = nx.relabel_nodes(nx.gnm_random_graph(N, 31, seed=0), dict(enumerate(NAMES)))
nx.set_edge_attributes(GRAPH, {edge: 1.5 + at % 3 for at, edge in enumerate(GRAPH.edges)}, "weight")
nx.set_node_attributes(GRAPH, dict(zip(NAMES, "fm" * 6, strict=True)), "sex")
PEOPLE = pl.DataFrame({"id": NAMES, "sex": list("fm" * 6)})
DENSE = nx.to_numpy_array(GRAPH)
FRAME = nx.to_pandas_adjacency(GRAPH)
IGRAPH = igraph.Graph.from_networkx(GRAPH, vertex_attr_hashable="name")

WITH_ATTRIBUTES = {
    "nx.gml": lambda path: nx.write_gml(GRAPH, path),
    "nx.gml.gz": lambda path: nx.write_gml(GRAPH, path),
    "gml.txt": lambda path: nx.write_gml(GRAPH, path),
    "nx.graphml": lambda path: nx.write_graphml(GRAPH, path),
    "nx.gexf": lambda path: nx.write_gexf(GRAPH, path),
    "nx.net": lambda path: nx.write_pajek(GRAPH, path),
    "igraph.gml": IGRAPH.write_gml,
    "igraph.graphml": IGRAPH.write_graphml,
}
WRITERS = WITH_ATTRIBUTES | {
    "nx.edgelist": lambda path: nx.write_edgelist(GRAPH, path),
    "multiline.adjlist": lambda path: nx.write_multiline_adjlist(GRAPH, path),
    "sparse.mtx": lambda path: scipy_io.mmwrite(path, sparse.coo_array(DENSE)),
    "dense.mtx": lambda path: scipy_io.mmwrite(path, DENSE),
    "scipy.npz": lambda path: sparse.save_npz(path, sparse.coo_array(DENSE)),
    "numpy.npy": lambda path: np.save(path, DENSE),
    "numpy.txt": lambda path: np.savetxt(path, DENSE),
    "igraph.txt": lambda path: IGRAPH.write_adjacency(path, attribute="weight"),
    "edges.csv": nx.to_pandas_edgelist(GRAPH).to_csv,
    "labelled.csv": FRAME.to_csv,
    "reversed.csv": FRAME.iloc[:, ::-1].to_csv,
    "header.csv": lambda path: FRAME.to_csv(path, index=False),
    "polars.csv": pl.DataFrame(DENSE).write_csv,
}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_graph_that_was_written(name):
    WRITERS[name](name)
    network = read_graph(name, PEOPLE, sensitive=["sex"])
    assert network.adjacency.toarray().tolist() == DENSE.tolist()
    assert not any(id in note for id in NAMES for note in network.notes)


@pytest.mark.parametrize("name", WITH_ATTRIBUTES)
def test_node_attributes_are_the_node_table(name):
    WRITERS[name](name)
    network = read_graph(name, sensitive=["sex"])
    assert network.nodes.ids.to_list() == NAMES
    assert network.nodes.table.text("sex").to_list() == PEOPLE["sex"].to_list()


NUMBERED = nx.from_numpy_array(DENSE)
PAIRS = np.array(NUMBERED.edges)
BY_NUMBER = {
    "nx.adjlist": lambda path: nx.write_adjlist(NUMBERED, path),
    "adjlist.txt": lambda path: nx.write_adjlist(NUMBERED, path),
    "bare.edgelist": lambda path: nx.write_edgelist(NUMBERED, path, data=False),
    "weighted.edgelist": lambda path: nx.write_weighted_edgelist(NUMBERED, path),
    "igraph.edges": IGRAPH.write_edgelist,
    "numpy.txt": lambda path: np.savetxt(path, PAIRS),
    "edge_index.txt": lambda path: np.savetxt(path, PAIRS.T, "%d"),
    "edge_index.csv": pd.DataFrame(PAIRS.T).to_csv,
    "edge_index.npy": lambda path: np.save(path, PAIRS.T),
    "pairs.csv": pd.DataFrame(PAIRS).to_csv,
    "matrix.csv": pd.DataFrame(DENSE).to_csv,
    "bare_matrix.csv": lambda path: pd.DataFrame(DENSE).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", BY_NUMBER)
def test_numbered_nodes_keep_their_edges(name):
    BY_NUMBER[name](name)
    network = read_graph(name, PEOPLE.with_columns(id=np.arange(N)))
    assert (network.adjacency.toarray() > 0).tolist() == (DENSE > 0).tolist()


def test_cluster_needs_no_node_table_and_takes_repeated_edges():
    repeated = nx.MultiGraph(GRAPH)
    repeated.add_edge(*next(iter(GRAPH.edges)))
    text = "\n".join(nx.generate_gml(repeated)).replace("multigraph 1", "")
    Path("club.gml.xz").write_bytes(lzma.compress(text.replace("key ", "other ").encode()))
    assert read_graph("club.gml.xz").adjacency.toarray().tolist() == DENSE.tolist()
    assert main(["cluster", "club.gml.xz", "--sensitive=sex", "--clusters=2", "--out=o"]) == 0
    assert pl.read_csv("o/labels.csv")[:, 0].to_list() == NAMES


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1 2 3 4\n2 1 3\n3 1 2 4\n4 1 3\n", "all its neighbors"),
        ("a.csv", "1,2,3\n2,3,4\n3,4,5\n4,5,1\n5,1,2\n", "all its neighbors"),
        ("a.csv", "pupil,friend1,friend2\na,b,c\nb,c,\nc,a,a\n", "may hold neighbors"),
        ("a.csv", "pupil,friends\na,b|c\nb,a|c\nc,a|b\n", "list of neighbors"),
        ("a.dot", "graph {\n a -- b;\n}\n", "Graphviz"),
        ("a.json", '{"directed": false, "nodes": []}', "JSON"),
        ("a.gml", "graph [\n node [ id 1", "damaged"),
        ("a.graphml", "<graphml><graph>", "damaged"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", "2 by 3"),
    ],
)
def test_refusals_name_the_cause(name, text, cause):
    Path(name + ".gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(InputError, match=cause):
        read_graph(name + ".gz")


def test_matrix_market_refuses_its_row_numbers_in_another_order():
    WRITERS["sparse.mtx"]("a.mtx")
    with pytest.raises(InputError, match="another order"):
        read_graph("a.mtx", PEOPLE.with_columns(id=np.arange(N, 0, -1)))


def test_ids_that_only_look_alike_are_shown_apart():
    edges = pl.DataFrame({"u": ["Zoe\u0308"], "v": ["Al"]})
    with pytest.raises(InputError, match=r"accents stored as 'Zoe\\u0308'"):
        read_graph(edges, pl.DataFrame({"id": ["Zo\xeb", "Al"]}))


UNDER_A_CAP = """
import resource, psutil
from fairweave.errors import InputError
from fairweave.io import read_graph
from fairweave.links import split_edges
cap = psutil.Process().memory_info().vms + 2**31
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
calls = [(read_graph, name) for name in ("a.npz", "a.mtx", "a.net")]
for call, graph in [*calls, (split_edges, [(0, 1), (1, 2), (2, 2 * 10**9)])]:
    try:
        call(graph)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Caps the address space.")
def test_too_many_nodes_are_refused_before_memory_is_taken():
    n = 2 * 10**9
    sparse.save_npz("a.npz", sparse.coo_array(([1], ([0], [1])), shape=(n, n)))
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{n} {n} 1\n1 2 1\n")
    Path("a.net").write_text(f"*Vertices {n}\n*Edges\n1 2\n")
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert done.stdout.count("past the limit") == 4, done.stderr


@pytest.mark.parametrize(
    "header",
    ["user_id,friend_id", "follower,followee", "user1,user2", "employee_id,manager_id", "a,b"],
)
def test_ordinary_headers_are_one_kind(header):
    assert not are_two_kinds(*header.split(","))


@pytest.mark.parametrize("command", ["links", "cluster", "audit links", "repair"])
def test_users_and_items_never_merge_and_both_remedies_work(command, capsys):
    def run(prefix, *options):
        users, items = np.divmod(np.arange(0, 400, 3), 20)
        ends = {"user_id": users, "item_id": [f"{prefix}{item}" for item in items]}
        scores = np.random.default_rng(0).random(len(users))
        pl.DataFrame(ends | {"score": scores}).write_csv("pairs.csv")
        ids = list(dict.fromkeys(f"{start}{id}" for start in ("", prefix) for id in range(20)))
        pl.DataFrame({"id": ids, "sex": list("fm" * (len(ids) // 2))}).write_csv("nodes.csv")
        out = f"--out=o{prefix}" + (".csv" if command == "repair" else "")
        arguments = ["pairs.csv", "--nodes=nodes.csv", "--sensitive=sex", out, *options]
        return main(command.split() + arguments + ["--clusters=2"] * (command == "cluster"))

    assert run("") == 1
    assert "--same-nodes" in capsys.readouterr().err
    with pytest.raises(InputError, match="two kinds of id"):
        read_scores(pl.read_csv("pairs.csv"), "nodes.csv")
    assert run("", "--same-nodes") == 0
    assert run("i") == 0
