"""No audit passes on a sliver of the data, and each says what its figures cover."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import silhouette_score

from fairweave import (
    InputError,
    audit_clusters,
    audit_links,
    audit_recommendations,
    diagnose_graph,
    metrics,
    workflows,
)
from fairweave.audit import Coverage
from fairweave.cli import main

N_NODES = 100
SEX = np.array(["F", "M"] * (N_NODES // 2), object)
A_FIFTH_KNOWN = np.where(np.arange(N_NODES) < 20, SEX, None)
PAIRS = np.column_stack(np.triu_indices(N_NODES, 1))
IS_SAME = SEX[PAIRS[:, 0]] == SEX[PAIRS[:, 1]]
SCORES = np.random.default_rng(0).random(len(PAIRS))
IS_LINK = np.random.default_rng(1).random(len(PAIRS)) < SCORES


def people(sex, clusters):
    return pl.DataFrame({"id": range(len(sex)), "sex": list(sex), "cluster": clusters})


def check_scores(scores=SCORES, sex=SEX, rows=slice(None), is_link=IS_LINK, **limits):
    names = np.char.add("n", np.arange(N_NODES).astype(str))
    ends = names[PAIRS]
    columns = {"source": ends[:, 0], "target": ends[:, 1], "score": scores, "label": is_link * 1}
    table = pl.DataFrame({name: column[rows] for name, column in columns.items()})
    nodes = pl.DataFrame({"id": names, "sex": list(sex)})
    return workflows.audit_links(table, nodes=nodes, sensitive="sex", **limits)


@pytest.mark.parametrize("noise", [-1, -1.0, "-1", None, np.nan])
def test_noise_is_left_out_and_counted_by_group(noise):
    labels = [0] * 10 + [1] * 10 + [noise]
    audit = audit_clusters(labels, sensitive_features=SEX[:21])
    assert (audit.clusters, audit.noise_counts) == (("0", "1"), (1, 0))
    assert (audit.balance, audit.balance_ceiling, audit.proportionality_gap) == (1, 1, 0)
    assert audit.coverage == Coverage(20, 21, 20 / 21)
    assert metrics.balance(labels, sensitive_features=SEX[:21]) == 1
    assert metrics.proportionality_gap(labels, sensitive_features=SEX[:21]) == 0
    assert metrics.group_counts(labels, sensitive_features=SEX[:21]).tolist() == [[5, 5], [5, 5]]


def test_measures_of_fit_leave_out_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_NODES, 2))
    weights = rng.random((N_NODES, N_NODES))
    labels = rng.integers(-1, 3, N_NODES)
    kept = labels >= 0
    among = weights[kept][:, kept]
    inside = [labels[kept] == cluster for cluster in range(3)]
    ncut = sum(among[rows][:, ~rows].sum() / among[rows].sum() for rows in inside)
    table = pd.DataFrame({"x": X[:, 0]})
    audit = audit_clusters(labels, sensitive_features=SEX, X=X, graph=weights, table=table)
    assert audit.ncut == metrics.normalized_cut(weights, labels) == pytest.approx(ncut)
    assert audit.silhouette == pytest.approx(silhouette_score(X[kept], labels[kept]))
    assert [profile.size for profile in audit.profiles] == np.bincount(labels[kept]).tolist()
    assert metrics.matched_accuracy([0, 0, 1, 1], [0, 0, -1, -1]) == 0.5


def test_the_label_of_noise():
    def clusters(labels, **options):
        return audit_clusters(labels, sensitive_features=SEX[:4], **options).clusters

    assert clusters([-1, -1, 1, 1]) == ("-1", "1")
    assert clusters([0, -1, 1, 2], noise=0) == ("-1", "1", "2")
    assert clusters([0, -1, 1, 2], noise="none") == ("-1", "0", "1", "2")
    with pytest.raises(InputError, match="No row lies in a cluster"):
        clusters([-1] * 4)


def test_the_command_leaves_out_noise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    people(SEX[:21], [0] * 10 + [1] * 10 + [-1]).write_csv("people.csv")
    command = "audit clusters people.csv --sensitive sex --cluster cluster --min-balance 1"
    assert main(command.split()) == 0
    assert "1 of the 11 in “F”" in " ".join(capsys.readouterr().out.split())
    assert main([*command.split(), "--min-coverage", "0.95"]) == 3
    assert "10 of the 11 rows of the group 'F'" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("how", ["noise", "empty cell", "absent"])
@pytest.mark.parametrize("n_shown", [0, 2])
def test_a_group_that_is_hidden_fails_the_limits(how, n_shown):
    sex = ["F", "M"] * 45 + ["X"] * 10
    clusters = [0] * 44 + [1] * 46 + [0, 1][:n_shown]
    table = people(sex, clusters + [-1 if how == "noise" else None] * (10 - n_shown))
    options = {"sensitive": "sex", "id": "id", "max_gap": 1, "min_balance": 0}
    if how == "absent":
        options["labels"] = table.drop("sex").drop_nulls()
        table = table.drop("cluster")
    result = workflows.audit_clusters(table, **options)
    assert result.report.findings.noise_counts == (0, 0, 10 - n_shown)
    assert [check.passed for check in result.report.checks] == [False, False]
    assert f"{n_shown} of the 10 rows of the group" in result.to_html()
    assert "In no cluster" in repr(result)
    assert workflows.audit_clusters(table, **options, min_coverage=0).report.checks[1].passed


def test_cluster_limits_fail_where_most_groups_are_unknown():
    table = people(A_FIFTH_KNOWN, [0, 0, 1, 1] * 25)
    result = workflows.audit_clusters(table, sensitive="sex", min_balance=0.9)
    assert (result.report.findings.balance, result.passed) == (1, False)
    assert "20 of 100 rows (20.0%)" in repr(result)
    assert "20 of 100 rows (20.0%)" in result.to_html()
    assert workflows.audit_clusters(table, sensitive="sex", min_balance=1, min_coverage=0.2).passed


@pytest.mark.parametrize(
    ("labels", "sex"), [([0, 0, 0, 0], list("FMFM")), ([0, 0, 1, 1], ["F", None, "F", None])]
)
def test_the_gap_is_undefined_with_nothing_to_compare(labels, sex):
    audit = audit_clusters(labels, sensitive_features=sex)
    assert audit.proportionality_gap is None
    assert "nothing to compare" in audit._repr_html_()


def test_each_figure_of_scores_has_its_coverage():
    result = check_scores(sex=A_FIFTH_KNOWN, max_ks=1, min_auc=0.5)
    audit = result.report.findings
    known = PAIRS.max(axis=1) < 20
    assert audit.coverage == audit.ks.coverage == Coverage.of(190, 4950)
    assert audit.fnr.coverage == Coverage.of((known & IS_LINK).sum(), IS_LINK.sum())
    assert audit.tnr.coverage == Coverage.of((known & ~IS_LINK).sum(), (~IS_LINK).sum())
    assert [check.passed for check in result.report.checks] == [False, True]
    assert json.loads(result.to_json())["checks"][0]["coverage"]["n_covered"] == 190
    assert "190 of 4,950 pairs (3.8%)" in repr(result)
    assert "190 of 4,950 pairs (3.8%)" in result.to_html()
    assert check_scores(sex=A_FIFTH_KNOWN, max_ks=1, min_coverage=0.03).passed


def test_sufficiency_does_not_pass_on_the_few_scores_that_both_types_reach():
    (check,) = check_scores(SCORES + 0.95 * IS_SAME, max_sufficiency=1).report.checks
    assert check.value is not None
    assert check.coverage.share < 0.3
    assert not check.passed


def test_sufficiency_needs_links_and_non_links():
    result = check_scores(is_link=np.ones(len(PAIRS), bool), max_sufficiency=1, min_coverage=0)
    assert (result.report.findings.sufficiency.value, result.passed) == (None, False)


def test_constant_scores_and_a_handful_of_cross_pairs_do_not_pass():
    assert check_scores(max_dp=1).passed
    assert not check_scores(np.full(len(PAIRS), 0.5), max_dp=1).passed
    assert not check_scores(rows=IS_SAME | (np.cumsum(~IS_SAME) <= 9), max_dp=1).passed
    assert check_scores(rows=IS_SAME | (np.cumsum(~IS_SAME) <= 10), max_dp=1).passed


def test_a_group_that_is_never_scored_fails_the_limits_on_gaps():
    sex = np.where(np.arange(N_NODES) < 90, SEX, "X")
    result = check_scores(sex=sex, rows=PAIRS.max(axis=1) < 90, max_ks=1, min_auc=0.5)
    assert [check.passed for check in result.report.checks] == [False, True]
    assert "No pair has a member of “X”" in result.to_html()


def test_a_group_in_clusters_of_one_row_fails_the_limits():
    table = people(["F", "M"] * 10 + ["X"] * 10, [0] * 10 + [1] * 10 + list(range(2, 12)))
    (check,) = workflows.audit_clusters(table, sensitive="sex", max_gap=4).report.checks
    assert check.value < 4
    assert not check.passed


def test_clusters_that_are_named_after_a_member_are_not_named():
    ids = [f"person{row}@example.org" for row in range(N_NODES)]
    clusters = [ids[0]] * 48 + ["regulars"] * 48 + ["ask Jane"] * 2 + ["-1"] * 2
    table = people(SEX, clusters).with_columns(id=pl.Series(ids))
    result = workflows.audit_clusters(table, sensitive="sex", id="id")
    assert result.report.findings.clusters == ("regulars", "unnamed 1", "unnamed 2")
    assert result.report.findings.counts == ((24, 24), (24, 24), (1, 1))
    assert "example.org" not in result.to_json()


def test_self_pairs_do_not_hide_a_gap():
    scores = 1.0 * IS_SAME
    pairs = np.r_[PAIRS, np.arange(N_NODES).repeat(2).reshape(-1, 2)]
    masked = np.r_[scores, np.full(N_NODES, -IS_SAME.sum() / N_NODES)]
    found = audit_links(masked, pairs, sensitive_features=SEX).to_dict()
    expected = audit_links(scores, PAIRS, sensitive_features=SEX).to_dict()
    assert found == expected | {"n_self_pairs": N_NODES}
    with pytest.raises(InputError, match="same node"):
        audit_links([1], [[0, 0]], sensitive_features=SEX)
    lists = audit_recommendations([[0, 0], [0, 1]], [1, 2], sensitive_features=SEX)
    assert (lists.cross_share, lists.n_self_pairs) == (1, 1)


def test_lists_and_the_diagnosis_state_their_coverage():
    graph = nx.relabel_nodes(nx.gnm_random_graph(N_NODES, 600, seed=0), "n{}".format)
    edges = pl.DataFrame(list(graph.edges), schema=["source", "target"], orient="row")
    sex = np.where(np.arange(N_NODES) < 50, SEX, None)
    nodes = pl.DataFrame({"id": list(graph), "sex": list(sex)})
    result = workflows.links(edges, nodes=nodes, sensitive="sex")
    findings = result.report.findings
    n_known_edges = graph.subgraph(list(graph)[:50]).number_of_edges()
    assert findings.structure.edge_coverage == Coverage.of(n_known_edges, 600)
    assert findings.lists.fair.edge_coverage == findings.structure.edge_coverage
    assert findings.structure.node_coverage == Coverage.of(50, N_NODES)
    words = f"{findings.lists.fair.coverage.n_covered:,} of 1,000 recommendations"
    assert words in repr(result)
    assert words in result.to_html()


def test_one_known_group_has_no_cross_group_share():
    sex = ["F", "F", "F", None]
    path = [[0, 1], [1, 2], [2, 3]]
    scores = audit_links([1, 2, 3], path, sensitive_features=sex)
    lists = audit_recommendations(path, [1, 1, 1], sensitive_features=sex)
    diagnosis = diagnose_graph(path, sensitive_features=sex)
    assert {scores.cross_share, scores.ndkl, lists.cross_share, lists.ndkl} == {None}
    assert (diagnosis.edge_cross_share, diagnosis.contrasts) == (None, ())


def test_labelled_inputs_are_matched_by_label():
    names = [f"n{node}" for node in range(N_NODES)]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_NODES, 2)), index=names, columns=["x", "y"])
    labels = pd.Series(rng.integers(3, size=N_NODES), names)
    sex = pd.Series(SEX, names)

    def shuffled(values):
        return values.sample(frac=1, random_state=rng)

    expected = audit_clusters(labels, sensitive_features=sex, X=X, table=X)
    assert expected == audit_clusters(
        shuffled(labels), sensitive_features=shuffled(sex), X=X, table=shuffled(X)
    )
    assert metrics.balance(labels, sensitive_features=shuffled(sex)) == expected.balance
    assert metrics.silhouette(X, shuffled(labels)) == expected.silhouette
    assert metrics.matched_accuracy(labels, shuffled(labels)) == 1
    with pytest.raises(InputError, match="index"):
        audit_clusters(labels, sensitive_features=shuffled(sex), X=X.to_numpy())

    rows = pd.DataFrame(PAIRS).assign(score=SCORES, link=IS_LINK).rename("p{}".format)
    pairs = rows[[0, 1]]
    assert audit_links(SCORES, PAIRS, sensitive_features=SEX, y_true=IS_LINK) == audit_links(
        shuffled(rows["score"]), pairs, sensitive_features=SEX, y_true=shuffled(rows["link"])
    )
    with pytest.raises(InputError, match="node numbers"):
        audit_links(SCORES, PAIRS, sensitive_features=shuffled(pd.Series(SEX)))
    ranks = pd.Series(rng.integers(1, 5, len(PAIRS)), rows.index)
    assert audit_recommendations(pairs, ranks, sensitive_features=SEX) == audit_recommendations(
        pairs, shuffled(ranks), sensitive_features=SEX
    )

    graph = nx.relabel_nodes(nx.gnm_random_graph(N_NODES, 300, seed=0), "n{}".format)
    assert diagnose_graph(graph, X.to_numpy(), sensitive_features=SEX) == diagnose_graph(
        graph, shuffled(X), sensitive_features=shuffled(sex)
    )
