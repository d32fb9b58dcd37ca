import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import fairweave
from fairweave.datasets import make_biased_graph
from fairweave.links import split_edges

GRAPH = make_biased_graph(300, mean_degree=10, n_features=2, random_state=0)
IDS = pl.Series([f"n{node:03}" for node in range(300)])
SEX = pl.Series(["female", "male"])[GRAPH.groups]
U, V = sparse.triu(GRAPH.adjacency).nonzero()
NODES = " --nodes nodes.csv --sensitive sex "
LINKS = f"links edges.csv{NODES}--out out "
REPAIR = f"repair scores.csv{NODES}--out fair.csv "

_, PAIRS, Y = split_edges(GRAPH.adjacency, test_size=0.5, random_state=0)
SAME = np.equal(*GRAPH.groups[PAIRS].T)
SCORES = pl.DataFrame(
    {
        "note": "1.50",
        "source": IDS[PAIRS[:, 0]],
        "target": IDS[PAIRS[:, 1]],
        "score": np.random.default_rng(0).normal(Y + SAME),
        "label": Y,
    }
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"a": IDS[U], "b": IDS[V], "day": np.arange(len(U)) % 5}).write_csv("edges.csv")
    pl.DataFrame(GRAPH.X, ["x", "y"]).with_columns(who=IDS, sex=SEX).write_csv("nodes.csv")
    SCORES.write_csv("scores.csv")


def report():
    return json.loads(Path("out/report.json").read_text())


def lists():
    """Return the recommendations as node numbers."""
    frame = pl.read_csv("out/recommendations.csv")
    assert frame.columns == ["node", "rank", "recommended", "score"]
    return frame.select(pl.col("node", "recommended").str.slice(1).cast(int)).to_numpy()


def crosses(pairs):
    return np.not_equal(*GRAPH.groups[pairs].T)


def test_lists_are_new_links_that_cross_groups_as_candidates_do(run):
    out = run(LINKS + "--k 6").out
    pairs, findings = lists(), report()["findings"]
    assert np.array_equal(pairs[:, 0], np.arange(300).repeat(6))
    assert not (GRAPH.adjacency.toarray() + np.eye(300))[tuple(pairs.T)].any()
    assert findings["lists"]["fair"]["cross_share"] == pytest.approx(crosses(pairs).mean())
    assert findings["lists"]["unrepaired"]["cross_share"] < 0.45 < crosses(pairs).mean() < 0.55
    assert [column["column"] for column in report()["table"]["columns"]] == ["x", "y"]
    assert all(word in out for word in ("Unrepaired", "AUC", "first places", "'day'"))

    first = [path.read_bytes() for path in sorted(Path("out").iterdir())]
    run(LINKS + "--k 6 --jobs 1")
    assert [path.read_bytes() for path in sorted(Path("out").iterdir())] == first


def test_options_reach_the_model(run):
    run(LINKS + "--cross-share 1 --exempt-node n007 --time day --exclude x")
    pairs = lists()
    assert crosses(pairs[(pairs != 7).all(axis=1)]).all()
    assert not crosses(pairs[pairs[:, 0] == 7]).all()
    held_out = report()["findings"]["held_out"]
    assert (held_out["split"], held_out["n_test_edges"]) == ("time", len(U) // 5)
    assert report()["settings"]["n_exempt_nodes"] == 1
    assert "n007" not in Path("out/report.json").read_text()
    run(LINKS + "--criterion separation --strength 0.5 --exempt-group MALE --features none")
    assert (report()["settings"]["exempt_groups"], report()["table"]["columns"]) == (["male"], [])


def test_the_report_leads_with_the_lists_which_pass_the_gate(run):
    out = run(LINKS).out
    assert out.index("cross groups") < out.index("Recall@10 at each strength") < out.index("AUC")
    page = Path("out/report.html").read_text()
    assert page.index("What changed") < page.index("Who paid") < page.index("AUC")
    assert report()["findings"]["lists"]["change"]["first_kept"]["share"] == 1
    gate = f"audit lists out/recommendations.csv{NODES}--edges edges.csv "
    run(gate + "--max-cross-gap 0.015 --max-exposure-gap 0.05 --out audit")
    audited = json.loads(Path("audit/report.json").read_text())["findings"]["after"]
    assert audited == report()["findings"]["lists"]["fair"]
    run(LINKS + "--strength 0")
    run(gate + "--max-cross-gap 0.015", 3)


def test_blocked_pairs_are_shown_in_neither_direction(run):
    run(LINKS + "--k 4")
    blocked = pl.read_csv("out/recommendations.csv").filter(pl.col("rank") == 1)
    blocked.select("node", "recommended").write_csv("blocked.csv")
    firsts = set(map(frozenset, lists()[::4].tolist()))
    run(LINKS + "--k 4 --block blocked.csv --save-model m")
    assert len(lists()) == 1200
    assert firsts.isdisjoint(map(frozenset, lists().tolist()))
    assert report()["findings"]["lists"]["fair"]["attributes"][0]["cross_gap"]["value"] < 0.015

    saved = fairweave.load("m")
    grown = saved.with_edges([(saved.node_ids[0], "newcomer")])
    for served in (saved.recommend(), saved.recommend(k=12), grown.recommend()):
        pairs = served["node", "recommended"].cast(pl.Int64, strict=False).rows()
        assert firsts.isdisjoint(map(frozenset, pairs))


def test_a_rule_that_cannot_be_met_is_said_once(run):
    output = run(LINKS + "--max-shown 6 --k 3")
    assert "Not met: Shown more often than their cap" in output.out
    assert "cannot meet" not in output.err
    assert report()["misses"][-1] in Path("out/report.html").read_text()
    assert not report()["warnings"]
    lists = report()["findings"]["lists"]
    assert (
        lists["unrepaired"]["concentration"]["most_shown"]
        > lists["fair"]["concentration"]["most_shown"]
    )


def test_directed_edges_are_held_out_and_suggested_one_way(run):
    back = np.arange(len(U)) % 3 == 0
    sources, targets = np.r_[U, V[back]], np.r_[V, U[back]]
    pl.DataFrame({"a": IDS[sources], "b": IDS[targets]}).write_csv("edges.csv")
    run(LINKS + "--directed")
    follows = np.zeros((300, 300), bool)
    follows[sources, targets] = True
    assert not follows[*lists().T].any()
    assert follows.T[*lists().T].any()
    held_out = report()["findings"]["held_out"]
    assert held_out["n_train_edges"] + held_out["n_test_edges"] == len(sources)
    assert report()["test"]["popularity"]["n_links"] == held_out["n_test_edges"]
    assert "--directed" in run(LINKS + "--k 1").out


def test_groups_may_be_probabilities(run):
    female = np.where(GRAPH.groups == 0, 0.9, 0.1)
    pl.DataFrame({"who": IDS, "f": female, "m": 1 - female}).write_csv("nodes.csv")
    out = run(
        "links edges.csv --nodes nodes.csv --probabilities f,m --out out --keep-sensitive"
    ).out
    assert "expectations" in out
    assert report()["table"]["columns"] == []
    assert report()["findings"]["lists"]["fair"]["attributes"][0]["cross_gap"]["value"] < 0.015
    assert "recommended_m" in pl.read_csv("out/recommendations.csv").columns


def test_fairadj_exports_its_adjacency(run):
    pytest.importorskip("torch")
    run(LINKS + "--model fairadj --adjacency npz")
    assert np.allclose(sparse.load_npz("out/adjacency.npz").sum(axis=1), 1)
    assert [point["strength"] for point in report()["findings"]["held_out"]["curve"]] == [0, "auto"]
    assert [point["strength"] for point in report()["test"]["curve"]] == [0, "auto"]
    assert "most popular" in Path("out/report.html").read_text()


def test_only_fairadj_needs_torch(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for module in ("fairweave.links.fairadj", "fairweave.links.fairadj._estimator"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    assert "[gnn]" in run(LINKS + "--model fairadj", 1).err


def test_the_audit_agrees_with_other_libraries(run):
    assert "a perfect model" in run(f"audit links scores.csv{NODES}--out out").out
    scores, findings = SCORES["score"].to_numpy(), report()["findings"]
    assert findings["auc"]["value"] == pytest.approx(roc_auc_score(Y, scores))
    assert findings["ks"]["value"] == pytest.approx(ks_2samp(scores[SAME], scores[~SAME]).statistic)
    SCORES.drop("label").write_csv("scores.csv")
    assert "need a column of labels" in run(f"audit links scores.csv{NODES}").out


def test_repair_changes_only_the_scores(run):
    assert "Before" in run(REPAIR).out
    fair = pl.read_csv("fair.csv", infer_schema=False)
    assert fair.columns == SCORES.columns
    assert fair.drop("score").equals(SCORES.drop("score").cast(pl.String))
    scores = fair["score"].cast(float).to_numpy()
    assert ks_2samp(scores[SAME], scores[~SAME]).statistic < 0.02


def test_a_repair_can_be_learned_from_another_file(run):
    SCORES.rename({"label": "real"}).write_csv("known.csv")
    run(REPAIR + "--criterion separation")
    expected = pl.read_csv("fair.csv")["score"][:50]
    SCORES.drop("label").head(50).write_csv("scores.csv")
    assert "--fit-on" in run(REPAIR + "--criterion separation", 1).err
    run(REPAIR + "--criterion separation --fit-on known.csv --label real")
    assert pl.read_csv("fair.csv")["score"].equals(expected)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("links edges.csv --sensitive sex --out out", 1, "--nodes"),
        (LINKS + "--features sex", 1, "cannot be a feature"),
        (LINKS + "--exempt-node nobody", 1, "no node 'nobody'"),
        (LINKS + "--exempt-group femal", 1, "Did you mean 'female'"),
        (LINKS + "--adjacency csv", 2, "needs --model fairadj"),
        (
            LINKS + "--model fairadj --cross-share 0.5",
            2,
            "--cross-share cannot go with --model fairadj",
        ),
        (LINKS + "--model fairadj --directed", 2, "--directed cannot go with"),
        (LINKS + "--block nowhere.csv", 1, "nowhere.csv"),
        (f"repair scores.csv{NODES}--out scores.csv", 1, "is an input"),
        (f"audit links scores.csv{NODES}--label lable", 1, "Did you mean 'label'"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(run, command, status, cause):
    assert cause in run(command, status).err
    assert not Path("out").exists()


def test_the_publishers_cora(run, shared_data):
    Path("cora").symlink_to(shared_data / "cora")
    run("links cora/cora.cites --nodes cora/cora.content.xz --sensitive column_1435 --out out")
    assert len(pl.read_csv("out/recommendations.csv")) == 27_080
    held_out = report()["findings"]["held_out"]
    assert held_out["unrepaired"]["auc"]["value"] > 0.93
    assert held_out["fair"]["ks"]["value"] < 0.2 < held_out["unrepaired"]["ks"]["value"]
