import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fairweave import FairKMeans, audit_clusters, metrics, report, workflows
from fairweave.audit import Refits, audit_fit
from fairweave.datasets import make_biased_graph
from fairweave.errors import InputError
from fairweave.workflows import _refits

N = 900
MARKUP = "[/red]<b>"


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=N)
    sex = rng.integers(2, size=N)
    return pl.DataFrame(
        {
            "sex": np.array(["f", "m"])[sex],
            "age": 25 + 20 * kind + rng.normal(0, 2, N),
            "pay": 30 + 10 * (kind == 1) + 4 * sex + rng.normal(0, 1, N),
            "job": np.array(["cook", MARKUP, "vet"])[kind],
            "bought": (rng.random(N) < 0.2 + 0.25 * kind).astype(int),
        }
    )


@pytest.fixture(scope="module")
def result(customers):
    return workflows.cluster(customers, sensitive="sex", n_clusters=3, describe="Bought")


def test_described_columns_are_profiled_and_shape_nothing(customers, result):
    without = workflows.cluster(customers.drop("bought"), sensitive="sex", n_clusters=3)
    assert result.labels.equals(without.labels)
    fair = result.report.findings.fair
    assert fair.profiles == without.report.findings.fair.profiles
    means = (
        customers.group_by(result.labels["cluster"]).agg(pl.mean("age", "bought")).sort("cluster")
    )
    (rate,) = [row for row in fair.described if row.category == "1"]
    assert rate.values == pytest.approx(means["bought"].to_list(), abs=0.0005)
    (age,) = [row for row in fair.columns if row.column == "age"]
    assert age.values == pytest.approx(means["age"].to_list(), abs=0.5)
    assert {row.column for row in fair.columns} == {"age", "pay", "job"}


def test_every_form_leads_with_the_segments(result):
    names = [profile.name for profile in result.report.findings.fair.profiles]
    assert len(set(names)) == 3
    text = repr(result)
    assert max(map(text.index, names)) < text.index("every group is within") < text.index("Balance")
    assert f"job = {MARKUP}" in text
    page = result.to_html()
    assert MARKUP not in page
    assert page.index("bought") < page.index("every group is within") < page.index("Balance")
    assert json.loads(result.to_json())["findings"]["fair"]["profiles"][0]["name"] == names[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"describe": "sex"}, "a group or an id"),
        ({"describe": "age", "features": "pay,Age"}, "not both"),
        ({"describe": "bougth"}, "bought"),
    ],
)
def test_columns_that_cannot_describe_are_refused(customers, options, message):
    with pytest.raises(InputError, match=message):
        workflows.cluster(customers, sensitive="sex", n_clusters=3, **options)


def test_missing_codes_apply_to_described_columns_and_useless_ones_get_a_note(customers):
    table = customers.with_columns(spend=np.tile([-99, 10, 20], N // 3), same=1)
    found = workflows.cluster(
        table, sensitive="sex", n_clusters=2, describe="spend,same", missing=[-99]
    ).report
    assert [(row.column, row.overall) for row in found.findings.fair.described] == [("spend", 15)]
    assert "cannot describe by 'same'" in found.table.notes[-1]


def test_the_price_is_in_the_methods_own_measure(result):
    price = result.report.findings.price
    assert price.measure == "explained_variance"
    assert [point.tolerance for point in price.curve] == [0, 0.05, 0.2, 0.5, None]
    assert (price.curve[0].value, price.curve[-1].value) == (price.fair, price.ordinary)
    assert price.cost == max(point.value for point in price.curve) - price.fair
    assert min(result.report.findings.stability.overlaps) > 0.9


def fit_audit(ordinary, refits=None):
    X = np.repeat([[0.0], [10.0]], 20, axis=0) + np.arange(40)[:, None] / 100
    groups = np.arange(40) % 2
    model = FairKMeans(2, random_state=0).fit(X, sensitive_features=groups)
    data = {"ordinary_labels": ordinary, "sensitive_features": groups, "refits": refits}
    return model, audit_fit(model, X, **data)


def test_a_weak_run_without_fairness_is_no_gain_from_fairness():
    _, audit = fit_audit(np.arange(40) % 2)
    assert audit.price.fair > audit.price.ordinary
    assert audit.price.cost == 0
    assert "not because fairness helps" in audit._repr_html_()


def test_stability_is_the_overlap_with_the_closest_cluster():
    halves = np.arange(40) // 20
    model, audit = fit_audit(halves, Refits({}, [1 - halves, (np.arange(40) >= 10).astype(int)]))
    first, second = model.labels_[[0, -1]]
    assert audit.stability.overlaps[first] == (1 + 10 / 20) / 2
    assert audit.stability.overlaps[second] == pytest.approx((1 + 20 / 30) / 2, abs=0.001)


def test_large_input_is_fitted_again_on_a_sample_or_not_at_all(customers, monkeypatch):
    monkeypatch.setattr(_refits, "MOST_KMEANS_ROWS", 300)
    monkeypatch.setattr(_refits, "MOST_SPECTRAL_ROWS", 300)
    sampled = workflows.cluster(customers, sensitive="sex", n_clusters=3)
    findings = sampled.report.findings
    assert findings.price.n_sampled == findings.stability.n_sampled == 300
    assert "sample of 300 rows" in sampled.to_html()
    skipped = workflows.cluster(customers, sensitive="sex", n_clusters=3, method="spectral")
    findings = skipped.report.findings
    assert (findings.price.measure, findings.price.curve, findings.stability) == ("ncut", (), None)
    assert "were not tried" in skipped.to_html()


def test_a_refit_that_fails_is_counted_and_the_others_stay(customers, monkeypatch):
    refit_labels = FairKMeans.refit_labels

    def failing_once(model, X, groups, **changes):
        if changes.get("tolerance") == 0.2:
            raise InputError("No clusters were found.")
        return refit_labels(model, X, groups, **changes)

    monkeypatch.setattr(FairKMeans, "refit_labels", failing_once)
    result = workflows.cluster(customers, sensitive="sex", n_clusters=3)
    findings = result.report.findings
    assert [point.tolerance for point in findings.price.curve] == [0, 0.05, 0.5, None]
    assert (findings.n_failed_refits, findings.stability.n_seeds) == (1, 3)
    assert "leaves out 1 such run" in result.to_html()


def test_a_network_is_profiled_by_its_node_table():
    graph, groups, *_ = make_biased_graph(300, random_state=0)
    source, target = sparse.triu(graph).nonzero()
    age = np.random.default_rng(0).normal(40, 9, 300)
    nodes = pl.DataFrame({"id": range(300), "g": groups, "age": age, "tie": groups * 5.0, "x": age})
    edges = pl.DataFrame({"source": source, "target": target})
    options = {"sensitive": "g", "n_clusters": 3, "describe": "age", "exclude": "x"}
    found = workflows.cluster(edges, nodes=nodes, **options)
    findings = found.report.findings
    labels = found.labels["cluster"].to_numpy()
    assert findings.price.fair == pytest.approx(found.model.modularity_)
    assert findings.inside_shares == pytest.approx(metrics.inside_shares(graph, labels))
    assert [proxy.column for proxy in findings.fair.proxies] == ["tie", "age"]
    means = [age[labels == cluster].mean() for cluster in range(3)]
    assert findings.fair.described[0].values == pytest.approx(means, abs=0.06)
    assert "Ties inside" in found.to_html()


def profiled(labels, people=None, **columns):
    groups = np.arange(len(labels)) % 2
    table = pl.DataFrame(columns)
    return audit_clusters(labels, sensitive_features=groups, table=table, people=people)


def test_a_few_rows_never_show_in_a_share():
    found = []
    for n_few in (1, 9):
        job = ["vet"] * n_few + ["cook"] * (100 - n_few) + ["vet"] * 50 + ["cook"] * 50
        rows = profiled([0] * 100 + [1] * 100, job=job).columns
        found.append({row.category: (row.bounds[0], row.values[0]) for row in rows})
    assert found[0] == found[1] == {"vet": ("under", 0.1), "cook": ("over", 0.9)}


def test_a_few_people_never_show_in_a_share():
    job = ["vet"] * 20 + ["cook"] * 80 + ["vet"] * 50 + ["cook"] * 50
    rows = profiled([0] * 100 + [1] * 100, np.arange(200) // 10, job=job).columns
    assert [row.values for row in rows] == [(None, 0.5)] * 2


def test_clusters_with_the_same_traits_get_different_names():
    labels = np.repeat(np.arange(5), 40)
    high = np.array([9, 9, 0, 0, 0])[labels]
    audit = profiled(labels, a=high, b=high, c=np.array([3, 4, 0, 5, 5])[labels])
    names = [profile.name for profile in audit.profiles]
    assert names[:2] == ["high a, high b, low c", "high a, high b, high c"]
    assert len(set(names)) == 5


def test_a_column_that_is_in_the_name_already_gets_a_degree():
    labels = np.repeat(np.arange(4), 40)
    names = [each.name for each in profiled(labels, a=np.array([0, 4, 7, 9])[labels]).profiles]
    assert names == ["very low a", "slightly low a", "high a", "very high a"]


@pytest.mark.parametrize("seed", range(5))
def test_every_phrase_of_a_name_is_true_of_a_figure_in_the_profile(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(40, size=1200)
    audit = profiled(
        labels,
        a=rng.normal(rng.normal(size=40)[labels]),
        b=rng.normal(size=1200),
        job=np.array(list("uvwxyz"))[np.where(rng.random(1200) < 0.3, labels, range(1200)) % 6],
    )
    assert len({profile.name for profile in audit.profiles}) == 40
    for at, profile in enumerate(audit.profiles):
        phrases = re.sub(r" \(\d+\)$", "", profile.name).split(", ")
        columns = []
        for row in audit.columns:
            subject = f"job = {row.category}" if row.category else f" {row.column}"
            for phrase in (phrase for phrase in phrases if phrase.endswith(subject)):
                columns.append(row.column)
                assert row.bounds[at] != "under"
                assert row.differences[at] * (-1 if "low" in phrase else 1) >= 0.2
        assert len(set(columns)) == len(phrases) or phrases == ["no clear trait"]


@pytest.mark.parametrize("n_hidden", [1, 9])
def test_a_name_says_nothing_of_what_a_bound_hides(n_hidden):
    labels = np.repeat([0, 1, 2], [25, 15, 400])
    is_vet = np.r_[np.arange(25) < n_hidden, np.zeros(15), np.arange(400) < 60 - n_hidden]
    job = np.where(is_vet, "vet", np.array(list("abcdefgh"))[np.arange(440) % 8])
    names = [profile.name for profile in profiled(labels, job=job).profiles]
    assert names == ["no clear trait (0)", "no clear trait (1)", "close to the average"]


def test_a_segment_of_rare_categories_is_not_called_average():
    city = ["London"] * 500 + [f"town {letter}" for letter in "abcdefghij"] * 50
    names = [profile.name for profile in profiled(np.repeat([0, 1], 500), city=city).profiles]
    assert names[1] == "no clear trait"


def test_an_unrelated_column_tracks_no_attribute():
    rows = np.arange(400)
    groups = pl.DataFrame({"a": rows % 2, "b": rows // 2 % 2})
    table = pl.DataFrame({"x": rows // 4 % 2})
    (proxy,) = audit_clusters(rows // 200, sensitive_features=groups, table=table).proxies
    assert (proxy.strength, proxy.attribute) == (0, None)


def two_cliques():
    """Return cliques of 16 women and 4 men and the reverse, and 60 people without a tie."""
    source, target = sparse.triu(sparse.block_diag([np.ones((20, 20))] * 2), 1).nonzero()
    edges = pl.DataFrame({"source": source, "target": target})
    sexes = list("f" * 16 + "m" * 20 + "f" * 4 + "fm" * 30)
    return edges, pl.DataFrame({"id": range(100), "sex": sexes})


def test_the_groups_of_a_few_nodes_without_an_edge_cannot_be_worked_out():
    edges, nodes = two_cliques()
    found = workflows.cluster(edges, nodes=nodes[:41], sensitive="sex", n_clusters=2)
    isolated = found.report.findings.isolated
    assert (isolated.n_nodes, isolated.linked_departure) == (1, None)


def test_nodes_without_an_edge_cannot_make_fairness_look_free_unnoticed():
    edges, nodes = two_cliques()
    found = workflows.cluster(edges, nodes=nodes, sensitive="sex", n_clusters=2)
    findings = found.report.findings
    assert (findings.price.cost, findings.isolated.n_nodes) == (0, 60)
    linked = findings.isolated.linked_departure
    assert (linked.share, linked.overall) == (0.8, 0.5)
    for text in (" ".join(repr(found).split()), found.to_html()):
        assert "60 of the 100 members have no tie" in text
        assert "makes up 80.0% of community" in text
    without = workflows.cluster(edges, nodes=nodes[:40], sensitive="sex", n_clusters=2)
    assert without.report.findings.isolated is None
    assert without.report.findings.price.cost > 0.1


def test_an_unused_label_does_not_break_the_json():
    labels = pd.Categorical(list("ab") * 10, categories=list("abc"))
    audit = audit_clusters(labels, sensitive_features=list("xxyy") * 5)
    summary = report.TableSummary("t", 20, ("g",), None, (), ())
    document = json.loads(report.to_json(report.ClusterAuditReport(summary, audit)))
    assert document["findings"]["widest_departure"]["size"] == 0
