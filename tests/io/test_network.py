from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

from fairweave import InputError, split_edges
from fairweave.io import read_graph, read_scores
from fairweave.io.networks import open_scores, write_graph
from fairweave.workflows._node_features import node_features

NODES = "name,sex\n007,f\nbo,m\nNA,f\nlone,m\n"
PATH = {("007", "bo"): 1, ("NA", "bo"): 1}
RING = np.roll(np.eye(5, dtype=int), 1, axis=1)


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(edges, nodes=None, reader=read_graph, **options):
    Path("edges").write_text(edges)
    Path("nodes").write_text(nodes or "")
    return reader("edges", nodes and "nodes", **options)


def named(network):
    ids, entries = network.nodes.ids.to_list(), network.adjacency.todok().items()
    return {(ids[u], ids[v]): weight for (u, v), weight in entries if ids[u] < ids[v]}


@pytest.mark.parametrize(
    "edges",
    [
        "source,target\n007,bo\nbo,NA\n",
        "007 bo\nbo NA\n",
        "# A graph\n# FromNodeId\tToNodeId\n007\tbo\n\nbo\tNA\n",
        "a,b\n007,bo\n# later, by hand\nbo,NA\n",
        ",Target,Source,time\n0,007,bo,5\n1,bo,NA,9\n",
        "x;y\n007;bo\nbo;007\nbo;NA\nNA;NA\n",
    ],
)
def test_every_spelling_gives_one_graph(edges):
    network = read(edges, NODES, sensitive=["sex"])
    assert network.nodes.ids.to_list() == ["007", "bo", "NA", "lone"]
    assert named(network) == PATH
    assert "Kept 1 node without an edge." in network.notes


def test_a_first_row_of_known_nodes_is_an_edge():
    edges = "ann,bo\ncy,di\ndi,ed\n"
    assert ("ann", "bo") in named(read(edges, "id,g\nann,a\nbo,b\ncy,a\ndi,b\ned,a\n"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(
    st.lists(st.tuples(*[st.sampled_from(["1", "01", "a b", "=x", "NA"])] * 2, st.integers(0, 3)))
)
def test_edges_merge_as_in_networkx(rows):
    rows = [("1", "NA", 2), *rows]
    expected = nx.Graph()
    expected.add_weighted_edges_from(r for r in sorted(rows, key=lambda r: r[2]) if r[2])
    text = pl.DataFrame(rows, ["source", "target", "weight"], orient="row").write_csv()
    edges = expected.edges(data="weight")
    assert named(read(text)) == {(min(u, v), max(u, v)): w for u, v, w in edges if u != v}


def test_nodes_that_the_table_lacks_have_an_unknown_group():
    network = read("a,b\n007,bo\nbo,new\n", NODES, sensitive=["sex"])
    groups = network.nodes.table.groups("sex")
    assert [groups.names[code] for code in groups.codes] == ["f", "m", "f", "m", "unknown"]
    assert (network.nodes.ids[-1], network.nodes.n_unlisted) == ("new", 1)


def test_a_row_counter_is_not_taken_for_the_id():
    network = read("1 2\n2 3\n3 4\n", ",member,g\n0,1,a\n1,2,b\n2,3,a\n3,4,b\n", sensitive=["g"])
    assert network.nodes.id_column == "member"


def test_a_third_column_is_a_weight_only_if_told():
    edges = "1 2 1700\n2 3 1800\n"
    assert set(named(read(edges)).values()) == {1}
    assert "Not used, as weights or otherwise: 'column_3'." in read(edges).notes
    assert set(named(read(edges, weight="column_3")).values()) == {1700, 1800}
    flags = "1 2 1\n2 3 0\n"
    assert list(named(read(flags, weight="column_3"))) == [("1", "2")]
    assert len(named(read(flags, weight=False))) == 2


def test_values_may_come_before_the_ids():
    network = read("day;weight;a;b\n31.01.2024;1,5;007;bo\n01.02.2024;2;bo;NA\n", NODES, time="day")
    assert named(network) == {("007", "bo"): 1.5, ("NA", "bo"): 2}
    assert network.times[[0, 1], [1, 2]].tolist() == [1, 2]


def test_a_final_stop_makes_no_new_group():
    nodes = read("007 bo\n", NODES + "cy,m.\n", sensitive=["sex"]).nodes
    assert nodes.table.groups("sex").names == ("f", "m")


def test_an_edge_dates_from_its_first_listing():
    days = {"a,b": 9, "b,c": 4, "c,d": 3, "d,e": 2, "b,a": 1}
    edges = "from,to,day\n" + "".join(f"{pair},2024-01-0{day}\n" for pair, day in days.items())
    network = read(edges, time="day")
    pairs = split_edges(network.adjacency, test_size=0.25, time=network.times).pairs
    assert network.nodes.ids.gather(pairs[0]).to_list() == ["b", "c"]


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "cause"),
    [
        ("1 2\n2 3\n", NODES, {}, "Only 0 of the 3 ids"),
        ("a,b\n7,bo\nbo,NA\n", NODES, {}, "'7' where the node table has '007'"),
        ("a,b\n007,bo\nBo,NA\n", NODES, {}, "'Bo' where the node table has 'bo'"),
        ('a,b\n007,bo\nbo,"1,234"\n', NODES + "1234,f\n", {}, "'1,234' where .* has '1234'"),
        ("a;b\n007;bo\nbo;1.234\n", NODES + "1234,f\n", {}, "'1.234' where .* has '1234'"),
        ("a,b\n007,bo\nbo,5.000\n", NODES + "5,f\n", {}, "'5.000' where .* has '5'"),
        ("a,b\n007,bo\nbo,1e+05\n", NODES + "100000,f\n", {}, "05' where .* has '100000'"),
        ("a,b\n007,bo\n", NODES + "bo,f\n", {}, "repeats 'bo'"),
        ("a,b\n007,bo\n", NODES + ",f\n", {}, "row 5 of the node table has no id"),
        ("1 2\n2 3\n", "p,q,g\n1,2,a\n2,3,b\n3,1,a\n", {}, "could be in any of 'p', 'q'"),
        ("1 2 1\n2 3 0\n", None, {}, "may say which rows are edges"),
        ("n,a,b\n1,5,6\n2,6,7\n", None, {}, "may number the rows"),
        ("a,b,weight\n5,6,1\n1,2,-1\n", None, {}, "row 2 has '-1'"),
        ("a,b,weight\n5,6,1\n1,2,\n", None, {}, "row 2 has nothing"),
        ("a,b\n1,2\n,3\n4,5\n", None, {}, "must hold ids"),
        ("a,b,t\n1,2,01/02/2024\n2,3,03/04/2024\n", None, {"time": "t"}, "one way only"),
        ("a\n1\n2\n", None, {}, "a source and a target"),
        ("1 1\n2 2\n", None, {}, "no edge"),
        ("0,1,0,0\n" * 4, "id,g\n1,a\n2,b\n", {}, "4 rows and no ids"),
    ],
)
def test_errors_name_the_cause(edges, nodes, options, cause):
    with pytest.raises(InputError, match=cause):
        read(edges, nodes, **options)


@pytest.mark.parametrize("ids", [None, "abcde", "98765"])
def test_a_square_table_is_a_matrix(ids):
    lines = [",".join(map(str, row)) for row in RING]
    if ids:
        lines = ["," + ",".join(ids), *map(",".join, zip(ids, lines, strict=True))]
    network = read("\n".join(lines))
    assert network.nodes.ids.to_list() == list(ids or "01234")
    assert np.array_equal(network.adjacency.toarray(), RING + RING.T)


def test_our_npz_is_joined_by_its_ids():
    write_graph(
        "g.npz", sparse.csr_array([[0, 1, 0], [0, 0, 0], [1, 0, 0]]), ids=["bo", "NA", "007"]
    )
    Path("nodes").write_text(NODES)
    assert named(read_graph("g.npz", "nodes")) == PATH


def test_facebook100_files_bring_their_nodes():
    info = np.tile([[1], [2], [0], [2], [1]], 7)
    scipy_io.savemat("g.mat", {"A": sparse.csc_array(RING), "local_info": info})
    nodes = read_graph("g.mat").nodes
    assert nodes.table.groups("gender").names == ("1", "2", "unknown")
    assert np.array_equal(node_features(nodes, ["dorm"])[0].toarray(), info[:, :1] == [1, 2])


@pytest.mark.parametrize("name", ["g.npz", "g.mat"])
@pytest.mark.parametrize("content", [b"", b"1,2\n" * 99, b"PK\x03\x04 cut short", None])
def test_damaged_and_missing_matrices(name, content):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(InputError, match="Cannot read"):
        read_graph(name)


def test_words_stay_sparse_and_unscaled():
    words = (np.random.default_rng(0).random((9, 40)) < 0.2).astype(int)
    table = pl.DataFrame(words).with_columns(age=pl.int_range(9) ** 2 + 20).with_row_index("id")
    nodes = read("1 2\n2 3\n", table.write_csv()).nodes
    X, decisions, _ = node_features(nodes, table.columns[1:])
    assert np.array_equal(X[:, :40].toarray(), words)
    assert (X[:, [40]].toarray().std(), decisions[-1]["action"]) == (pytest.approx(1), "scaled")
    assert node_features(nodes, []) == (None, (), None)


def test_scores_keep_every_row():
    text = "Label;src;dst;p\nyes;007;bo;0,5\nno;bo;007;0,25\nno;NA;NA;1\n"
    found = read(text, NODES, read_scores)
    assert found.pairs.tolist() == [[0, 1], [1, 0], [2, 2]]
    assert (found.scores.tolist(), found.y_true.tolist()) == ([0.5, 0.25, 1], [1, 0, 0])
    with pytest.raises(InputError, match="Name the column of scores"):
        read("007 bo 0.5 1\nbo NA 0.2 0\n", NODES, read_scores)
    with pytest.raises(InputError, match="must hold 0 or 1"):
        read("u,v,score,label\n007,bo,0.5,2\n", NODES, read_scores)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames_give_the_graph_of_their_files(frame):
    edges = frame({"weight": [2.0, 0.5], "a": [7, 8], "b": [8, 9]})
    nodes = frame({"sex": ["f", "m", "f"], "member": [9, 8, 7]})
    network = read_graph(edges, nodes, sensitive=["sex"])
    assert network.nodes.ids.to_list() == ["9", "8", "7"]
    assert named(network) == {("7", "8"): 2, ("8", "9"): 0.5}


@pytest.mark.parametrize("ids", [list("abcde"), [9, 8, 7, 6, 5], range(5)])
@pytest.mark.parametrize("index_name", [None, "id"])
def test_a_pandas_adjacency_is_a_matrix(ids, index_name):
    network = read_graph(pd.DataFrame(2 * RING, ids, ids).rename_axis(index_name))
    assert network.nodes.ids.to_list() == list(map(str, ids))
    assert np.array_equal(network.adjacency.toarray(), 2 * (RING + RING.T))


@pytest.fixture(params=["csv", "parquet", "polars", "pandas"])
def stored(request, monkeypatch):
    """Return a function that puts a frame in one of the forms of scores, read in small chunks."""
    monkeypatch.setattr("fairweave.io.networks._read_scores.CHUNK_ROWS", 7)

    def store(frame):
        if request.param in ("polars", "pandas"):
            return frame if request.param == "polars" else pd.DataFrame(frame.to_dict())
        getattr(frame, f"write_{request.param}")("scores")
        return "scores"

    return store


def scored_pairs(spell=int):
    rng = np.random.default_rng(0)
    u, v = ([spell(n) for n in end] for end in rng.integers(12, size=(2, 30)))
    return pl.DataFrame({"label": rng.integers(2, size=30), "u": u, "v": v, "p": rng.random(30)})


@pytest.mark.parametrize("spell", [int, "n{}".format, lambda n: int(n) * 10**9])
def test_every_form_of_scores_reads_and_writes_alike(stored, spell):
    frame = scored_pairs(spell)
    nodes = pl.DataFrame({"id": [spell(n) for n in reversed(range(10))], "g": list("ab") * 5})
    found = read_scores(stored(frame), nodes, sensitive=["g"])
    ends = frame.select(pl.col("u", "v").cast(pl.String)).to_numpy()
    assert np.array_equal(found.nodes.ids.to_numpy()[found.pairs], ends)
    assert np.array_equal(found.scores, frame["p"])
    assert np.array_equal(found.y_true, frame["label"])
    assert (found.nodes.n_unlisted, found.rows.frame.shape) == (2, frame.shape)

    file = open_scores(stored(frame), nodes, sensitive=["g"])
    negated = file.scored.rescored(lambda block: -block.scores)
    expected = frame.with_columns(-pl.col("p")).drop("label")
    file.write("out.csv", negated, ["label"])
    assert pl.read_csv("out.csv").equals(expected)
    assert file.to_frame(negated, ["label"]).cast(expected.schema).equals(expected)


@pytest.mark.parametrize("column", ["label", "u", "p"])
def test_a_bad_score_cell_is_named_by_its_row_in_the_whole_file(stored, column):
    frame = scored_pairs().with_columns(pl.when(pl.int_range(30) != 17).then(column))
    with pytest.raises(InputError, match=f"Data row 18 .*nothing in the column '{column}'"):
        read_scores(stored(frame), pl.DataFrame({"id": range(12)}))


@pytest.mark.parametrize(
    ("edges", "nodes", "n_nodes", "n_edges"),
    [
        ("drugnet/DRUGNET.csv", "drugnet/DRUGATTR.csv", 293, 284),
        ("lastfm_asia/lastfm_asia_edges.csv", "lastfm_asia/lastfm_asia_target.csv", 7624, 27_806),
        ("facebook100/Oklahoma97.mat", None, 17_425, 892_528),
    ],
)
def test_the_publishers_files(shared_data, edges, nodes, n_nodes, n_edges):
    network = read_graph(shared_data / edges, nodes and shared_data / nodes)
    assert (len(network.nodes.table.frame), network.adjacency.nnz) == (n_nodes, 2 * n_edges)
