"""Each workflow gives, on data frames, what its command gives on files."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import fairweave
from fairweave import FairweaveWarning, InputError, workflows
from fairweave.cli import main
from fairweave.datasets import make_biased_graph, make_biased_table
from fairweave.io import Bundle

PEOPLE, NEW = make_biased_table(240, random_state=0).iter_slices(160)
GRAPH = make_biased_graph(120, mean_degree=8, random_state=0)
U, V = sparse.triu(GRAPH.adjacency).nonzero()
EDGES = pl.DataFrame({"source": U, "target": V})
NODES = pl.DataFrame({"id": range(120), "side": pl.Series(["left", "right"])[GRAPH.groups]})
SCORES = EDGES.with_columns(score=np.random.default_rng(0).random(len(U)), side=pl.lit("left"))
CLUSTER = "cluster people.csv --sensitive gender --id customer --clusters 3 --out out"
ON_NODES = "--nodes nodes.csv --sensitive side"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"people": PEOPLE, "new": NEW, "edges": EDGES, "nodes": NODES, "scores": SCORES}
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")


@pytest.fixture(params=["polars", "pandas"])
def frame(request):
    library = pytest.importorskip(request.param)
    return lambda table: library.DataFrame(table.to_dict(as_series=False))


@pytest.fixture(scope="module")
def clustered():
    return workflows.cluster(PEOPLE, sensitive="gender", id="customer", n_clusters=3)


def command(words):
    assert main(words.split()) == 0


def assert_same_findings(result):
    ours, theirs = json.loads(result.to_json()), json.loads(Path("out/report.json").read_text())
    for part in ("findings", "settings", "checks"):
        assert ours.get(part) == theirs.get(part)


def test_cluster_and_assign(frame):
    before = set(Path().iterdir())
    result = workflows.cluster(
        frame(PEOPLE),
        sensitive=["gender", "age"],
        quantiles={"age": 2},
        id="customer",
        n_clusters=3,
    )
    assigned = workflows.assign(result.bundle, frame(NEW), balanced=True)
    assert set(Path().iterdir()) == before

    command(CLUSTER + " --sensitive age --quantiles age=2")
    command("assign out/model.fairweave new.csv --balanced --out new-labels.csv")
    assert result.labels.write_csv() == Path("out/labels.csv").read_text()
    assert assigned.labels.write_csv() == Path("new-labels.csv").read_text()
    assert fairweave.io.model_bytes(result.bundle) == Path("out/model.fairweave").read_bytes()
    assert_same_findings(result)


def test_cluster_a_network(frame):
    result = workflows.cluster(frame(EDGES), nodes=frame(NODES), sensitive="side", n_clusters=2)
    command(f"cluster edges.csv {ON_NODES} --clusters 2 --out out")
    assert result.labels.write_csv() == Path("out/labels.csv").read_text()
    assert result.bundle is None
    assert_same_findings(result)


def test_graph(frame):
    result = workflows.graph(frame(PEOPLE), sensitive="gender", n_neighbors=5, mode="distance")
    command("graph people.csv --sensitive gender --neighbors 5 --weights distance --out graph.npz")
    assert (result.graph != sparse.load_npz("graph.npz")).nnz == 0


def test_links(frame):
    result = workflows.links(
        frame(EDGES), nodes=frame(NODES), sensitive="side", k=3, exempt_nodes=[7]
    )
    command(f"links edges.csv {ON_NODES} --k 3 --exempt-node 7 --out out")
    assert result.recommendations.write_csv() == Path("out/recommendations.csv").read_text()
    assert_same_findings(result)


def test_repair(frame):
    given = {"nodes": frame(NODES), "sensitive": "side"}
    result = workflows.repair(frame(SCORES), **given, strength=0.5)
    command(f"repair scores.csv {ON_NODES} --strength 0.5 --out fair.csv")
    assert result.to_frame().write_csv() == Path("fair.csv").read_text()
    assert "side" not in result.to_frame().columns
    again = workflows.repair(frame(SCORES), **given, model=result.bundle)
    assert again.to_frame().equals(result.to_frame())


def test_audit_links(frame):
    result = workflows.audit_links(frame(SCORES), nodes=frame(NODES), sensitive="side", max_ks=1)
    command(f"audit links scores.csv {ON_NODES} --max-ks 1 --out out")
    assert result.passed
    assert_same_findings(result)


def test_audit_clusters(frame, clustered):
    given = {"labels": frame(clustered.labels), "sensitive": "gender", "id": "customer"}
    result = workflows.audit_clusters(frame(PEOPLE), **given, max_gap=1)
    clustered.labels.write_csv("labels.csv")
    flags = "--labels labels.csv --sensitive gender --id customer --max-gap 1"
    command(f"audit clusters people.csv {flags} --out out")
    assert_same_findings(result)
    assert result.passed
    assert not workflows.audit_clusters(frame(PEOPLE), **given, min_balance=1).passed


def test_a_result_shows_its_report_and_no_individual(clustered):
    shown = repr(clustered), clustered.to_html(), clustered._repr_html_(), clustered.to_json()
    for text in shown:
        assert "woman" in text
        assert PEOPLE["customer"][0] not in text


def test_a_generator_and_numpy_numbers_can_be_reported():
    rng = np.random.default_rng(0)
    result = workflows.cluster(PEOPLE, sensitive="gender", n_clusters=np.int64(2), random_state=rng)
    settings = json.loads(result.to_json())["settings"]
    assert (settings["n_clusters"], settings["random_state"]) == (2, None)


def test_a_report_keeps_its_warnings_whatever_the_callers_filters():
    table = pl.DataFrame({"age": np.arange(60) % 30, "cluster": np.arange(60) % 2})
    with pytest.warns(FairweaveWarning, match="quantiles"):
        (text,) = workflows.audit_clusters(table, sensitive="age").report.warnings
    assert "--" not in text
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("ignore")
        assert workflows.audit_clusters(table, sensitive="age").report.warnings == (text,)
    assert not shown

    table.write_csv("ages.csv")
    command("audit clusters ages.csv --sensitive age --out out")
    assert "--quantiles" in json.loads(Path("out/report.json").read_text())["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neighbours": 5}, "no option 'neighbours'"),
        ({"complete": False}, "complete=False needs affinity='fair_radius'"),
        ({"affinity": "precomputed"}, "affinity must be"),
        ({"weight": "w"}, "needs nodes"),
        ({"nodes": NODES, "alpha": 1}, "alpha is for a table"),
        ({"bands": [30, 50]}, "takes a dict"),
        ({"bands": {"gender": [50, 30]}}, "rising numbers"),
        ({"sensitive": PEOPLE["gender"]}, "name of a column"),
        ({"sample": 1}, "sample must be"),
        ({"out": "people.csv"}, "Cannot write"),
    ],
)
def test_bad_options_are_named_as_in_python(options, message):
    with pytest.raises(InputError, match=message):
        workflows.cluster(PEOPLE, **{"sensitive": "gender", "n_clusters": 2} | options)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("source", "images"),
        ("file", 3),
        ("kinds", ["age"]),
        ("kinds", {"age": "number"}),
        ("unnamed_columns", "7"),
        ("grouping", []),
        ("grouping", {"bands": {"gender": []}}),
        ("grouping", {"unknown": {"age": ["0"]}}),
    ],
)
def test_a_damaged_schema_is_named(clustered, key, value):
    bundle = clustered.bundle
    fairweave.save(replace(bundle, extras=bundle.extras | {key: value}), "model")
    with pytest.raises(InputError, match=f"damaged: '{key}'"):
        workflows.assign("model", NEW)


def test_a_schema_needs_every_part(clustered):
    extras = {key: value for key, value in clustered.bundle.extras.items() if key != "kinds"}
    with pytest.raises(InputError, match="damaged: 'kinds'"):
        workflows.assign(replace(clustered.bundle, extras=extras), NEW)


def test_a_users_own_extras_are_no_schema(clustered):
    saved = clustered.bundle
    own = Bundle(saved.model, saved.encoder, "gender", "customer", extras={"source": "the CRM"})
    assert workflows.assign(own, NEW).labels.equals(workflows.assign(saved, NEW).labels)
