import csv
import errno
from io import StringIO
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairweave.errors import InputError
from fairweave.io import (
    check_output,
    read_table,
    write_output,
    write_outputs,
)
from fairweave.io.networks import write_graph
from fairweave.io.tables import csv_bytes

EARLIER = {"a": b"old a", "b": b"old b", "mine": b"keep"}
GRAPH = sparse.csr_array([[0, 0.5, 0], [2, 0, 1], [0, 0, 0]])
IDS = ["007", '=<b>"&', "é, ü"]
EDGES = [(IDS[0], IDS[1], 0.5), (IDS[1], IDS[0], 2), (IDS[1], IDS[2], 1)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def out(tmp_path):
    write_outputs(tmp_path / "new" / "out", EARLIER)
    return tmp_path / "new" / "out"


def test_replaces_only_the_named_files(out):
    write_outputs(out, {"a": b"new a", "c": lambda path: path.write_bytes(b"new c")})
    write_output(out / "b", b"new b")
    assert contents(out) == {"a": b"new a", "b": b"new b", "c": b"new c", "mine": b"keep"}


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
@pytest.mark.parametrize("step", ["writing", "swapping"])
def test_a_failure_leaves_earlier_results(out, monkeypatch, failure, raised, step):
    replace = Path.replace

    def write(path):
        path.write_bytes(b"half")
        if step == "writing":
            raise failure

    def fail_on_b(source, target):
        if source.read_bytes() == b"half":
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_on_b)
    with pytest.raises(raised):
        write_outputs(out, {"a": b"new a", "c": b"new c", "b": write})
    assert contents(out) == EARLIER


def test_check_output_accepts_and_creates_nothing(out):
    check_output(out, inputs=[out / "a"], folder=True)
    check_output(out / "deep" / "file.csv", inputs=[out / "a"], folder=False)
    assert contents(out) == EARLIER


@pytest.mark.parametrize(
    ("place", "folder", "message"),
    [
        ("../out/labels.csv", False, "is an input"),
        (".", True, "is an input"),
        (".", False, "not a writable file"),
        ("a", True, "Cannot write"),
        ("a/file.csv", False, "Cannot write"),
    ],
)
def test_check_output_refuses(out, place, folder, message):
    (out / "labels.csv").touch()
    with pytest.raises(InputError, match=message):
        check_output(out / place, inputs=[out / "labels.csv"], folder=folder, names=["labels.csv"])


@given(st.lists(st.text("=+-@'\"1a,;# \t\n").map(str.strip).filter(bool), min_size=1))
def test_csv_has_no_formula_and_reads_back(tmp_path_factory, ids):
    frame = pl.DataFrame({"=id": ids, "cluster": range(-1, len(ids) - 1)})
    data = csv_bytes(frame)
    for cell, _ in csv.reader(StringIO(data.decode())):
        assert cell[0] not in "=+-@" or (cell[0] == "-" and cell[1:].isdecimal())
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    path.write_bytes(data)
    assert read_table(path, text_columns=["=id"]).frame.equals(frame)


def test_graph_as_csv(tmp_path):
    path = tmp_path / "graph.csv"
    write_graph(path, GRAPH, ids=IDS)
    assert read_table(path, text_columns=["source", "target"]).frame.rows() == EDGES
    assert "'=" in path.read_text(encoding="utf-8")


def test_graph_as_npz(tmp_path):
    path = tmp_path / "graph.npz"
    write_graph(path, GRAPH, ids=IDS)
    assert np.array_equal(sparse.load_npz(path).toarray(), GRAPH.toarray())
    with np.load(path) as arrays:
        assert arrays["ids"].tolist() == IDS


def test_graph_as_graphml(tmp_path):
    write_graph(tmp_path / "graph.graphml", GRAPH, ids=IDS)
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    assert list(graph) == IDS
    assert list(graph.edges(data="weight")) == EDGES


@pytest.mark.parametrize(
    ("name", "ids", "message"),
    [("graph.txt", None, "must end in"), ("graph.csv", ["a", "a", "b"], "no two the same")],
)
def test_graph_refusals(tmp_path, name, ids, message):
    with pytest.raises(InputError, match=message):
        write_graph(tmp_path / name, GRAPH, ids=ids)
