import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from fairweave import InputError, workflows
from fairweave.io.networks import open_scores
from fairweave.workflows._list_files import refuse_ranked_lists

N, K = 200, 4
AUDIT = "audit lists {}.csv --nodes nodes.csv --sensitive side "
ITEMS = "audit lists {}.csv --users nodes.csv --sensitive side "


def lists_frame(offsets, prefix="p", n_targets=N):
    """Even people are on one side and odd ones on the other, so an odd offset crosses."""
    sources = np.repeat(np.arange(N), len(offsets))
    targets = (sources + np.tile(offsets, N)) % n_targets
    ranks = np.tile(np.arange(1, len(offsets) + 1), N)
    ends = {"node": [f"p{u}" for u in sources], "recommended": [f"{prefix}{v}" for v in targets]}
    return pl.DataFrame(ends | {"rank": ranks, "score": 1 / ranks})


NODES = pl.DataFrame({"id": [f"p{u}" for u in range(N)], "side": ["<b>left", "right"] * (N // 2)})
MIXED = lists_frame([2, 1, 4, 3])
APART = lists_frame([2, 4, 6, 8])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NODES.write_csv("nodes.csv")
    MIXED.write_csv("mixed.csv")
    APART.write_csv("apart.csv")
    lists_frame([6]).select("node", "recommended").write_csv("held.csv")


def findings(lists, **options):
    return workflows.audit_lists(lists, nodes=NODES, sensitive="side", **options).report.findings


def test_the_gate_passes_mixed_lists_and_fails_segregated_ones(run):
    gate = "--max-cross-gap 0.02 --max-exposure-gap 0.05 --max-shown 4"
    assert "50.0% of the recommendations cross groups" in run(AUDIT.format("mixed") + gate).out
    failure = run(AUDIT.format("apart") + gate, status=3).err
    assert "cross_gap of 'side' is 0.502513 for the group '<b>left'" in failure
    assert failure.count("Failed") == 1
    assert "intersections" not in run(AUDIT.format("mixed") + gate[:-1] + "3", status=3).err
    run(AUDIT.format("apart") + "--cross-share 0 --max-parity-gap 0")


def test_reports_compare_name_nobody_and_keep_text_as_text(run, tmp_path):
    command = AUDIT.format("mixed") + "--before apart.csv --held-out held.csv --out out "
    output = run(command + "--max-recall-loss 0.25 --min-recall 0", status=3)
    assert "2 groups lose over a quarter of their recall" in output.out
    assert "recall_loss of 'side' is 1 " in output.err
    page = (tmp_path / "out/report.html").read_text()
    text = (tmp_path / "out/report.json").read_text()
    assert "<b>left" not in page
    assert "&lt;b&gt;left" in page
    assert "p19" not in page + text + output.out
    report = json.loads(text)
    assert report["kind"] == "audit lists"
    assert report["findings"]["before"]["accuracy"]["recall"] == 0.5
    assert report["findings"]["change"]["first_kept"]["share"] == 1
    assert [check["passed"] for check in report["checks"]] == [True, False]
    directed = findings(APART, held_out="held.csv", directed=True)
    assert directed.after.accuracy.recall == 1


@pytest.mark.parametrize(
    "lists",
    [
        MIXED.drop("rank").reverse(),
        MIXED.drop("score").with_columns(pl.col("rank") - 1).reverse(),
        MIXED.drop("rank", "score"),
        MIXED.with_columns(-pl.col("score")),
    ],
    ids=["scores", "ranks from 0", "rows", "ranks before scores"],
)
def test_any_order_gives_the_same_places(lists):
    assert findings(lists).after.by_rank == findings(MIXED).after.by_rank


def test_longer_earlier_lists_are_cut_to_the_same_length():
    candidates = lists_frame(range(1, 21)).drop("rank").rename({"score": "p"})
    before = findings(MIXED, before=candidates, before_score="p").before
    assert (before.k, before.n_pairs) == (K, N * K)


def test_existing_edges_come_from_a_table_or_a_graph_file():
    edges = lists_frame([10]).select("node", "recommended")
    ring = sparse.csr_array((np.ones(N), (range(N), (np.arange(N) + 10) % N)))
    sparse.save_npz("edges.npz", ring + ring.T)
    for given in edges, "edges.npz":
        audit = findings(MIXED, edges=given).after
        assert audit.edge_cross_share == 0
        assert audit.candidate_cross_share == pytest.approx(100 / 197)


@pytest.mark.parametrize("audit", [AUDIT, AUDIT + "--directed ", ITEMS])
def test_held_out_links_that_are_existing_edges_test_nothing(run, tmp_path, audit):
    def recall(lists, held_out):
        run(audit.format(lists) + f"--edges edges.csv --held-out {held_out}.csv --out out")
        report = json.loads((tmp_path / "out/report.json").read_text())
        return report["findings"]["after"]["accuracy"]["recall"], " ".join(report["warnings"])

    lists_frame([1]).select("node", "recommended").write_csv("edges.csv")
    lists_frame([1, 6]).select("node", "recommended").write_csv("leaky.csv")
    for lists in "mixed", "apart":  # The first repeats the edges, and the second leaves them out.
        found, warnings = recall(lists, "leaky")
        assert found == recall(lists, "held")[0]
        assert "leaves out 200 of the 400 held-out links" in warnings
    gate = audit.format("mixed") + "--edges edges.csv --min-recall 0.1 --held-out "
    run(gate + "leaky.csv", status=3)
    assert "Every held-out link is also an existing edge" in run(gate + "edges.csv", status=1).err


@pytest.mark.parametrize(
    ("lists", "objection"),
    [
        (APART.filter(pl.col("rank") == 1), "first places"),
        (MIXED.filter(pl.col("node").str.contains("[02468]$")), "No member of the group 'right'"),
        (MIXED.with_columns(pl.col("node").str.replace("^p(1..|9.)$", "new$1")), "It covers"),
    ],
)
def test_thin_data_cannot_pass(lists, objection):
    options = {"nodes": NODES, "sensitive": "side", "max_cross_gap": 0.05}
    (check,) = workflows.audit_lists(lists, **options).report.checks
    assert not check.passed
    assert objection in check.objection
    assert workflows.audit_lists(lists, min_coverage=0, **options).passed


def test_a_quarter_of_unknown_people_is_enough_unless_more_is_asked():
    nodes = NODES.with_columns(side=pl.when(pl.int_range(N) < 150).then("side"))
    options = {"nodes": nodes, "sensitive": "side", "max_cross_gap": 0.02}
    assert workflows.audit_lists(MIXED, **options).passed
    assert not workflows.audit_lists(APART, **options).passed
    assert not workflows.audit_lists(MIXED, min_coverage=0.8, **options).passed


@pytest.mark.parametrize(("chance", "passes_mixed"), [(0.95, True), (0.55, False)])
def test_vague_probabilities_do_not_hide_segregation(chance, passes_mixed):
    left = np.tile([chance, 1 - chance], N // 2)
    nodes = NODES.drop("side").with_columns(left=left, right=1 - left)
    options = {"nodes": nodes, "probabilities": ["left", "right"], "max_cross_gap": 0.05}
    assert not workflows.audit_lists(APART, **options).passed
    assert workflows.audit_lists(MIXED, **options).passed == passes_mixed


def test_items_are_gated_by_their_audiences(run):
    lists_frame([0, 1], "job", 4).write_csv("open.csv")
    lists_frame([0, 2], "job", 4).write_csv("closed.csv")
    pl.DataFrame({"id": [f"job{v}" for v in range(4)], "pay": ["high", "low"] * 2}).write_csv(
        "j.csv"
    )
    run(ITEMS.format("open") + "--max-audience-gap 0.02")
    assert "0.5," in run(ITEMS.format("closed") + "--max-audience-gap 0.02", status=3).err
    grouped = ITEMS.format("closed") + "--items j.csv --item-group pay --max-audience-gap 0.02"
    output = run(grouped + " --before open.csv --out out", status=3)
    assert "for the group 'high'" in output.err
    assert "job1" not in output.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (AUDIT + "--min-recall 0.1", "--min-recall needs --held-out"),
        (AUDIT + "--held-out held.csv --max-recall-loss 0.1", "needs --before"),
        (AUDIT + "--max-audience-gap 0.1", "needs --users"),
        (ITEMS + "--max-cross-gap 0.1", "--max-audience-gap"),
        (ITEMS + "--max-exposure-gap 0.1", "needs --item-group"),
    ],
)
def test_a_limit_without_its_measure_is_refused(run, command, message):
    assert message in run(command.format("mixed"), status=2).err


@pytest.mark.parametrize(
    ("scores", "is_ranked"),
    [
        (MIXED, True),
        (MIXED.drop("score"), True),
        (MIXED.drop("rank"), True),
        (MIXED.with_columns(label=pl.col("rank") % 2), False),
        (MIXED.drop("rank").sample(fraction=1, shuffle=True, seed=0), False),
        (MIXED.drop("rank").sort("score", descending=True), False),
        (lists_frame(range(1, N)).drop("rank"), False),
    ],
    ids=["ours", "ranks", "sorted", "labelled", "shuffled", "one ranking", "all pairs"],
)
def test_ranked_lists_are_told_from_scored_pairs(scores, is_ranked):
    file = open_scores(scores, NODES)
    if is_ranked:
        with pytest.raises(InputError, match="audit lists"):
            refuse_ranked_lists(file)
    else:
        assert refuse_ranked_lists(file) is None


def test_a_group_with_a_handful_of_lists_cannot_pass_unjudged():
    nodes = NODES.with_columns(side=pl.Series(["a", "b", "c", "d"] * (N // 4)))
    lists = lists_frame([4, 1, 2, 3])
    gate = {"nodes": nodes, "sensitive": "side", "max_cross_gap": 0.02}
    assert workflows.audit_lists(lists, **gate).passed
    without_lists = nodes.filter(side="d")["id"][2:].implode()
    result = workflows.audit_lists(lists.filter(~pl.col("node").is_in(without_lists)), **gate)
    assert not result.passed
    assert "group 'd' have only 2 lists" in result.report.checks[0].objection


def test_shorter_lists_cannot_hide_a_loss_of_recall(run):
    lists_frame([2, 4]).write_csv("short.csv")
    lists_frame([2, 6]).select("node", "recommended").write_csv("held.csv")
    gate = AUDIT.format("short") + "--before apart.csv --held-out held.csv --max-recall-loss 0.25"
    assert "--k" in run(gate, status=1).err
    assert "recall_loss" in run(gate + " --k 4", status=3).err
    run(gate + " --k 2")


def test_lists_belong_to_the_user_even_if_the_suggestion_is_the_first_column():
    by_alphabet = MIXED.select(candidate_id="recommended", rank="rank", user_id="node")
    assert findings(by_alphabet.head(400)) == findings(MIXED.head(400))


def test_items_may_differ_only_in_case_if_one_file_has_both_spellings():
    lists = pl.DataFrame({"user": ["p0", "p1"], "item": ["aB", "cd"], "rank": [1, 1]})
    held_out = pl.DataFrame({"user": ["p0", "p1"], "item": ["aB", "ab"]})
    sides = {"users": NODES, "sensitive": "side"}
    found = workflows.audit_lists(lists, held_out=held_out, **sides).report.findings
    assert found.after.accuracy.recall == 0.5
    with pytest.raises(InputError, match="Spell ids alike"):
        workflows.audit_lists(lists, held_out=held_out.tail(1), **sides)
