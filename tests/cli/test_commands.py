import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from fairweave import __version__
from fairweave.datasets import make_biased_table

TABLE = make_biased_table(300, random_state=0)
CLUSTER = "cluster people.csv --sensitive gender --clusters 3 --out out"
GRAPH = "graph people.csv --sensitive gender --neighbors 9"


@pytest.fixture(autouse=True)
def _people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("people.csv")


@pytest.fixture
def written(tmp_path):
    return lambda: {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}


def test_clusters_mirror_the_population(run, written):
    out, err = run(CLUSTER + " --id Customer")
    labels = pl.read_csv("out/labels.csv")
    assert labels.columns == ["customer", "cluster"]
    assert labels["customer"].equals(TABLE["customer"])
    woman = (TABLE["gender"] == "woman").to_numpy()
    women = np.bincount(labels["cluster"], woman)
    assert np.abs(women - woman.mean() * np.bincount(labels["cluster"])).max() < 1

    report = json.loads(written()["report.json"])
    assert [counts[1] for counts in report["findings"]["fair"]["counts"]] == women.tolist()
    assert [d["column"] for d in report["table"]["columns"]] == TABLE.columns[2:]
    assert b"C000" not in written()["report.json"]
    assert all(word in out for word in ("Fair 2", "Ordinary 2", "woman", "median"))
    assert "Reading people.csv" in err


def test_reruns_and_other_formats_give_the_same_files(run, written):
    run(CLUSTER)
    first = written()
    assert pl.read_csv("out/labels.csv")["row"].to_list() == list(range(1, 301))
    run(CLUSTER + " --jobs 1")
    assert written() == first
    TABLE.write_parquet("people.parquet")
    run(CLUSTER.replace(".csv", ".parquet"))
    assert written()["labels.csv"] == first["labels.csv"]


def test_options_reach_the_model_and_the_encoder(run, written):
    run(CLUSTER + " --tolerance none --neighbors 12 --features age,INCOME --features gender")
    report = json.loads(written()["report.json"])
    assert (report["settings"]["tolerance"], report["findings"]["n_neighbors"]) == (None, 12)
    used = [d["column"] for d in report["table"]["columns"] if d["action"] != "left out"]
    assert used == ["gender", "age", "income"]


def test_an_id_column_named_cluster_is_kept(run):
    TABLE.rename({"customer": "cluster"}).write_csv("people.csv")
    run(CLUSTER + " --id cluster")
    assert pl.read_csv("out/labels.csv")["id"].to_list() == TABLE["customer"].to_list()


def test_warnings_are_shown_and_kept(run, written):
    TABLE.with_columns(gender=pl.Series(["x"] + ["y"] * 299)).write_csv("people.csv")
    _, err = run(CLUSTER + " --method spectral")
    warnings = json.loads(written()["report.json"])["warnings"]
    assert warnings
    assert all(f"Warning: {warning}\n" in err for warning in warnings)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (CLUSTER.replace("people", "nobody"), 1, "nobody.csv"),
        (CLUSTER.replace("gender", "gendr"), 1, "Did you mean 'gender'?"),
        (CLUSTER + " --exclude incme", 1, "Did you mean 'income'?"),
        (CLUSTER + " --id gender", 1, "both the id and a sensitive column"),
        (CLUSTER + " --clusters 301", 1, "301"),
        (CLUSTER + " --clusters 1", 2, "--clusters"),
        (CLUSTER + " --tolerance some", 2, "neither 'none' nor a number"),
        (CLUSTER + " --tolerance inf", 2, "neither 'none' nor a number"),
        (CLUSTER + " --jobs 0", 2, "--jobs"),
        ("links absent.csv --sensitive gender --out out --jobs 0", 2, "--jobs"),
        (CLUSTER + " --neighbors 0", 2, "neither 'auto' nor a whole number"),
        ("cluster people.csv --clusters 3 --out out", 2, "--sensitive"),
        (GRAPH + " --out people.csv", 1, "is an input"),
        (GRAPH + " --out graph.png", 1, ".graphml"),
    ],
)
def test_bad_input_gets_one_line_and_spares_earlier_output(
    run, written, tmp_path, command, status, message
):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "labels.csv").write_text("earlier")
    out, err = run(command, status)
    assert not out
    assert err.splitlines()[-1].startswith("Error: ")
    assert message in err.splitlines()[-1]
    assert written() == {"labels.csv": b"earlier"}


def test_the_graph_meets_its_quota(run):
    out, _ = run(GRAPH + " --id customer --out edges.csv")
    assert "100.0%" in out
    edges = pl.read_csv("edges.csv")
    gender = dict(TABLE.select("customer", "gender").rows())
    crossing = np.array([gender[a] != gender[b] for a, b, _ in edges.rows()]).reshape(300, 9)
    assert crossing.sum(axis=1).min() == 4
    run(GRAPH + " --weights distance --out graph.npz")
    assert len(np.unique(sparse.load_npz("graph.npz").data)) > 300


def test_the_demo_shows_a_bias_and_removes_it(run, tmp_path):
    assert "Everyone" in run("demo").out
    assert [path.name for path in tmp_path.iterdir()] == ["people.csv"]
    run("demo --out out")
    clusters, links = (
        json.loads((tmp_path / "out" / job / "report.json").read_text())["findings"]
        for job in ("clusters", "links")
    )
    assert clusters["ordinary"]["balance"] < 0.3 < 0.7 < clusters["fair"]["balance"]
    held_out = links["held_out"]
    assert held_out["fair"]["ks"]["value"] < 0.1 < 0.2 < held_out["unrepaired"]["ks"]["value"]


def test_version_and_bare_help(run):
    assert run("--version").out == f"fairweave {__version__}\n"
    assert "demo" in run("").out


@pytest.mark.parametrize("command", [[], ["cluster"], ["audit", "links"]])
def test_help_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "fairweave", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "torch", "polars"}


def test_the_publishers_bank_file(run, written, shared_data, tmp_path):
    (tmp_path / "bank.csv.xz").symlink_to(shared_data / "bank" / "bank-full.csv.xz")
    run("cluster bank.csv.xz --sensitive marital --clusters 5 --neighbors 20 --out out")
    fair = json.loads(written()["report.json"])["findings"]["fair"]
    assert np.sum(fair["counts"], axis=0).tolist() == [5207, 27214, 12790]
    assert fair["proportionality_gap"] < 1
