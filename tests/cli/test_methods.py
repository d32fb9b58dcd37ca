import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from fairweave.datasets import make_biased_graph, make_biased_table
from fairweave.io import load
from fairweave.io.networks import write_graph

CLUSTER = "cluster people.csv --sensitive gender --clusters 3 --out out"
GRAPH = "graph people.csv --sensitive gender --out graph.npz"
NETWORK = "cluster edges.csv --nodes nodes.csv --sensitive side --clusters 3 --out out"
TABLE = make_biased_table(300, random_state=0)
ADJACENCY, SIDES, *_ = make_biased_graph(200, random_state=0)
IDS = [f"n{node}" for node in range(200)]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("people.csv")
    write_graph("edges.csv", ADJACENCY, ids=IDS)
    pl.DataFrame({"name": IDS, "side": SIDES}).write_csv("nodes.csv")


def report():
    return json.loads(Path("out/report.json").read_text())


@pytest.mark.parametrize("spectral", ["fsc", "sc"])
@pytest.mark.parametrize("affinity", ["fair-knn", "fair-radius", "knn", "radius"])
def test_the_eight_variants(run, affinity, spectral):
    out, _ = run(f"{CLUSTER} --affinity {affinity} --spectral {spectral}")
    settings, findings = report()["settings"], report()["findings"]
    assert settings["affinity"] == affinity.replace("-", "_")
    assert settings["fair_embedding"] == (spectral == "fsc")
    assert findings["fair"]["proportionality_gap"] < 1
    assert f"{findings['predict_balance']['without_groups']:.3f} without it" in " ".join(
        out.split()
    )
    assert (f"reach: {findings['n_completed']}." in out) == affinity.endswith("radius")


@pytest.mark.parametrize(
    ("command", "method"),
    [
        (CLUSTER, "kmeans"),
        (CLUSTER + " --tolerance 0.1", "kmeans"),
        (CLUSTER + " --tolerance none", "spectral"),
        (CLUSTER + " --alpha 0.8", "spectral"),
        (CLUSTER + " --neighbors auto", "spectral"),
        (CLUSTER + " --spectral fsc", "spectral"),
        (CLUSTER + " --weights connectivity", "spectral"),
        (CLUSTER + " --embeddings vectors.npy", "spectral"),
        (NETWORK, "communities"),
        (NETWORK + " --normalized", "spectral"),
        (NETWORK + " --tolerance none", "spectral"),
        (NETWORK + " --tolerance none --resolution 2", "communities"),
    ],
)
def test_auto_chooses_the_method(run, command, method):
    np.save("vectors", np.random.default_rng(0).normal(size=(300, 2)))
    run(command)
    chosen = report()
    run(f"{command} --method {method}")
    assert chosen == report()
    own_option = {"kmeans": "n_init", "communities": "resolution", "spectral": "affinity"}[method]
    assert own_option in chosen["settings"]


@pytest.mark.parametrize(
    ("command", "method"),
    [(CLUSTER, "kmeans"), (CLUSTER, "spectral"), (NETWORK, "communities"), (NETWORK, "spectral")],
)
def test_each_method_finds_a_number_of_clusters(run, command, method):
    run(command.replace("--clusters 3", f"--method {method}"))
    assert report()["settings"]["n_clusters"] == "auto"
    assert pl.read_csv("out/labels.csv")["cluster"].n_unique() >= 2
    assert report()["findings"]["fair"]["proportionality_gap"] < 1


def test_a_higher_resolution_gives_more_communities(run):
    counts = []
    for resolution in (0.3, 3):
        run(f"{NETWORK} --clusters auto --resolution {resolution}")
        counts.append(pl.read_csv("out/labels.csv")["cluster"].n_unique())
    assert counts[0] < counts[1]


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
def test_the_saved_bundle_predicts_from_a_mixed_frame(run, method):
    table = TABLE.with_columns(plan=pl.Series(["gold", "silver", "basic"] * 100))
    table.write_csv("people.csv")
    run(f"{CLUSTER} --id customer --method {method}")
    bundle = load("out/model.fairweave")
    assert "plan" in bundle.encoder.source_columns()
    for flag in ("", "--no-groups"):
        run(f"assign out/model.fairweave people.csv --out new.csv {flag}")
        wanted = pl.read_csv("new.csv")["cluster"].to_list()
        for frame in (table, table[table.columns[::-1]].to_pandas()):
            assert bundle.predict(frame, use_groups=not flag).tolist() == wanted


def test_described_columns_are_shown_and_shape_nothing(run):
    run(CLUSTER + " --exclude age,visits")
    without = Path("out/labels.csv").read_bytes()
    out, _ = run(CLUSTER + " --describe age,visits")
    assert Path("out/labels.csv").read_bytes() == without
    assert f"{TABLE['visits'].mean():.1f}" in out


def test_auto_shows_its_evidence(run):
    vectors = np.random.default_rng(0).normal(size=(300, 4)) + 30 * np.eye(4)[np.arange(300) % 4]
    np.save("vectors", vectors)
    out, _ = run(CLUSTER + " --clusters auto --embeddings vectors.npy")
    found = report()["findings"]["suggestion"]
    assert found["n_clusters"] == pl.read_csv("out/labels.csv")["cluster"].n_unique() == 4
    assert f"{max(found['gaps']):.3f}" in out


def test_graph_methods(run):
    np.save("vectors", X := np.random.default_rng(0).normal(size=(300, 2)))
    within = (np.linalg.norm(X[:, None] - X, axis=2) <= 0.5) & ~np.eye(300, dtype=bool)
    run(GRAPH + " --embeddings vectors.npy --affinity radius --radius 0.5")
    assert (sparse.load_npz("graph.npz").toarray() == within).all()
    assert "100.0%" in run(GRAPH + " --embeddings vectors.npy --radius 0.5").out
    assert (sparse.load_npz("graph.npz").toarray() >= within).all()
    assert "100.0%" in run(GRAPH + " --algorithm nndescent --seed 3").out
    run(GRAPH + " --quota proportional --alpha 1 --neighbors 20")
    woman = (TABLE["gender"] == "woman").to_numpy()
    assert (sparse.load_npz("graph.npz") @ woman).min() >= int(20 * woman.mean())


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (CLUSTER + " --neighbors 300", 1, "--neighbors is 300"),
        (CLUSTER + " --radius 0.001", 1, "--radius"),
        (CLUSTER + " --radius 0", 2, "--radius"),
        (CLUSTER + " --no-complete", 2, "--no-complete needs --affinity fair-radius"),
        (CLUSTER + " --affinity knn --alpha 1", 2, "--alpha needs a fair"),
        (CLUSTER + " --weight w", 2, "needs --nodes"),
        (CLUSTER + " --images .", 2, "needs --file"),
        (CLUSTER + " --embeddings x.npy --features age", 2, "--features"),
        (GRAPH + " --radius 1 --neighbors 5", 2, "--neighbors"),
        (NETWORK + " --alpha 1", 2, "not for a network"),
        (CLUSTER + " --method kmeans --alpha 0.8", 2, "--alpha is only for --method spectral."),
        (CLUSTER + " --method kmeans --spectral sc", 2, "--spectral is only for --method"),
        (CLUSTER + " --resolution 2", 2, "--resolution is only for --method communities"),
        (CLUSTER + " --method communities", 2, "use --method kmeans or --method spectral."),
        (NETWORK + " --method kmeans", 2, "Use --method communities or --method spectral."),
        (NETWORK + " --resolution 2 --no-normalized", 2, "only for --method spectral"),
        (NETWORK + " --resolution 0", 1, "--resolution"),
    ],
)
def test_errors_name_flags(run, command, status, message):
    assert message in run(command, status).err.splitlines()[-1]


def test_users_names_are_not_taken_for_options(run):
    TABLE.rename({"age": "n_neighbors"}).write_csv("people.csv")
    assert "Did you mean 'n_neighbors'?" in run(CLUSTER + " --exclude n_neighbor", 1).err


def test_help_has_headings(run):
    assert "Radius graphs:\n  --radius" in run("cluster --help").out


def test_a_network_keeps_the_guarantee_and_leaves_no_stale_model(run):
    run(CLUSTER)
    assert "removed" in run(NETWORK).out
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "labels.csv",
        "report.html",
        "report.json",
    ]
    labels = pl.read_csv("out/labels.csv")
    assert labels["name"].to_list() == IDS
    sizes = np.bincount(labels["cluster"])
    assert np.abs(np.bincount(labels["cluster"], SIDES) - SIDES.mean() * sizes).max() < 1
    assert report()["pairs"]["n_pairs"] == ADJACENCY.nnz // 2


def test_a_closing_fence_is_no_node(run):
    Path("nodes.csv").write_text(f"```csv\n{Path('nodes.csv').read_text()}```\n")
    run(NETWORK)
    assert pl.read_csv("out/labels.csv")["name"].to_list() == IDS


def test_links_and_repairs_are_saved_on_request(run):
    run("links edges.csv --nodes nodes.csv --sensitive side --out out --save-model links.model")
    assert load("links.model").node_ids == IDS
    assert "FairLinkPredictor" in run("assign links.model people.csv --out x.csv", 1).err
    repair = "repair out/recommendations.csv --nodes nodes.csv --sensitive side"
    run(repair + " --strength 0.5 --out first.csv --save-model repair.model")
    run(repair + " --out second.csv --model repair.model")
    assert Path("first.csv").read_bytes() == Path("second.csv").read_bytes()
    assert "same file" in run(repair + " --out first.csv --save-model first.csv", 2).err
    pl.DataFrame({"name": IDS, "age": SIDES[::-1]}).write_csv("nodes.csv")
    other = repair.replace("side", "age") + " --out second.csv --model repair.model"
    assert "learned for the groups in 'side'" in run(other, 1).err


FACEBOOK = "facebooknet/Facebook-known-pairs_data_2013.csv", "facebooknet/metadata_2013.txt"
DRUGS = "drugnet/DRUGNET.csv", "drugnet/DRUGATTR.csv"
LASTFM = "lastfm_asia/lastfm_asia_edges.csv", "lastfm_asia/lastfm_asia_target.csv"


@pytest.mark.parametrize(
    ("files", "flags", "n_nodes", "n_edges"),
    [
        (FACEBOOK, "--sensitive column_3 --weight column_3", 329, 1437),
        (DRUGS, "--sensitive Gender", 293, 284),
        (LASTFM, "--sensitive target", 7624, 27_806),
    ],
)
def test_public_networks(run, shared_data, files, flags, n_nodes, n_edges):
    Path("data").symlink_to(shared_data)
    run(f"cluster data/{files[0]} --nodes data/{files[1]} {flags} --clusters 4 --out out")
    counts = np.array(report()["findings"]["fair"]["counts"])
    assert (counts.sum(), len(counts), report()["pairs"]["n_pairs"]) == (n_nodes, 4, n_edges)
    assert np.abs(counts - np.outer(counts.sum(1), counts.sum(0)) / n_nodes).max() < 1
