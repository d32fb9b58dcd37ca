"""Results on matplotlib's axes and as data frames, held against counts made here."""

import subprocess
import sys
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import fairweave
from fairweave import InputError, workflows
from fairweave.audit import compare_recommendations
from fairweave.datasets import make_biased_graph, make_biased_table
from fairweave.links import Recommendations

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=200)
SEX = RNG.choice(["f", "m"], 200, p=[0.3, 0.7])
AREA = RNG.choice(["town", "country"], 200)
PAIRS = np.array([(node, (node + 7 * step) % 200) for node in range(200) for step in (1, 2, 3)])
RANKS = np.tile([1, 2, 3], 200)
SCORES = RNG.random(len(PAIRS))


def drawn(result, chart=None):
    ax = Figure().add_subplot()
    assert result.plot(chart, ax=ax) is ax
    return ax


def bars(ax):
    return {each.get_label(): [bar.get_width() for bar in each] for each in ax.containers}


@pytest.fixture(scope="module")
def results():
    table = make_biased_table(300, random_state=0)
    clustered = workflows.cluster(table, sensitive="gender", id="customer", n_clusters=3)
    network = make_biased_graph(150, mean_degree=8, random_state=0)
    source, target = network.adjacency.nonzero()
    edges = pl.DataFrame({"source": source, "target": target})
    nodes = {"nodes": pl.DataFrame({"id": range(150), "g": network.groups}), "sensitive": "g"}
    scores = edges.with_columns(score=np.random.default_rng(0).random(len(edges)))
    return {
        "cluster": clustered,
        "spectral": workflows.cluster(table, sensitive="gender", n_clusters=2, method="spectral"),
        "assign": workflows.assign(clustered.bundle, table),
        "graph": workflows.graph(table, sensitive="gender"),
        "links": workflows.links(edges, k=3, strength=0, **nodes),
        "repair": workflows.repair(scores, **nodes),
        "audit_links": workflows.audit_links(scores, max_ks=0.5, **nodes),
    }


@pytest.mark.parametrize(
    ("name", "charts"),
    [
        ("cluster", "groups ordinary_groups sizes profile price"),
        ("spectral", "map group_map"),
        ("assign", "sizes"),
        ("graph", "sizes"),
        ("links", "cross_shares exposure places tradeoff scores group_pairs layers"),
        ("repair", "scores unrepaired_scores ranking top_exposure"),
        ("audit_links", "scores"),
    ],
)
def test_workflows_draw_their_charts(results, name, charts):
    assert all(drawn(results[name], chart).has_data() for chart in charts.split())


def test_every_table_that_a_workflow_offers_has_rows(results):
    for result in results.values():
        with pytest.raises(InputError, match="There is no table") as error:
            result.to_frame("?")
        offered = str(error.value).split("There are")[1].split("'")[1::2]
        assert all(len(result.to_frame(table)) for table in offered)


def test_a_workflows_frame_is_its_output(results):
    assert results["cluster"].to_frame().equals(results["cluster"].labels)
    assert results["links"].to_frame().equals(results["links"].recommendations)
    assert len(results["graph"].to_frame()) == results["graph"].graph.nnz
    assert results["repair"].to_frame().columns == ["source", "target", "score"]
    assert results["audit_links"].to_frame("checks")["measure"].to_list() == ["ks"]
    curve = results["cluster"].to_frame("price.curve")
    assert curve["tolerance"].to_list() == [0, 0.05, 0.2, 0.5, None]


def test_the_bars_and_the_counts_are_those_of_the_labels():
    audit = fairweave.audit_clusters(LABELS, sensitive_features=SEX)
    shares = [np.mean(SEX == "f"), *(np.mean(SEX[c == LABELS] == "f") for c in range(3))]
    assert bars(drawn(audit))["f"] == pytest.approx(shares)
    frame = audit.to_frame()
    counts = {
        (cluster, group): n for cluster, group, n in frame["cluster", "group", "count"].rows()
    }
    assert counts == Counter(zip(map(str, LABELS), SEX, strict=True))
    assert frame.filter(group="f")["share"].to_list() == pytest.approx(shares[1:])


def test_each_of_several_attributes_has_a_chart_and_rows():
    audit = fairweave.audit_clusters(LABELS, sensitive_features={"sex": SEX, "area": AREA})
    assert set(bars(drawn(audit, "groups:area"))) == {"town", "country"}
    counts = audit.to_frame("attributes.counts").filter(attribute="area", group="town")
    assert counts["count"].to_list() == np.bincount(LABELS[AREA == "town"]).tolist()


def test_a_profile_is_each_clusters_mean():
    table = pl.DataFrame({"x": SCORES[:200]})
    audit = fairweave.audit_clusters(LABELS, sensitive_features=SEX, table=table)
    means = [SCORES[:200][c == LABELS].mean() for c in range(3)]
    assert audit.to_frame("columns")["value"].to_list() == pytest.approx(means, abs=0.01)


def test_measures_have_their_intervals_and_undefined_ones_are_null():
    audit = fairweave.audit_links(SCORES, PAIRS, sensitive_features=SEX)
    measures = audit.to_frame().rows_by_key("measure", unique=True)
    assert measures["ks"] == (audit.ks.value, audit.ks.low, audit.ks.high)
    assert measures["auc"] == measures["threshold"] == (None, None, None)
    assert measures["same.n_pairs"][0] == np.sum(SEX[PAIRS[:, 0]] == SEX[PAIRS[:, 1]])


def test_lists_are_drawn_beside_the_earlier_ones():
    earlier = np.column_stack([PAIRS[:, 0], (PAIRS[:, 1] + 1) % 200])
    comparison = compare_recommendations(
        (PAIRS, RANKS), (earlier, RANKS), sensitive_features=SEX, held_out=PAIRS[::3], directed=True
    )
    shown = bars(drawn(comparison, "cross_shares"))
    for label, pairs in {"After": PAIRS, "Before": earlier}.items():
        shares = [np.mean(SEX[pairs[SEX[pairs[:, 0]] == sex, 1]] != sex) for sex in "fm"]
        assert shown[label] == pytest.approx(shares)
    assert bars(drawn(comparison, "recall")) == {"Before": [0, 0], "After": [1, 1]}
    by_group = comparison.to_frame("after.attributes.by_group")
    assert by_group["shares.cross_share"].to_list() == pytest.approx(shown["After"])


def test_the_audiences_of_items_are_drawn():
    kinds = np.array(["news", "jobs"] * 100)
    audit = fairweave.audit_recommendations(PAIRS, RANKS, sensitive_features=SEX, item_groups=kinds)
    audiences = [
        np.mean(SEX[PAIRS[kinds[PAIRS[:, 1]] == kind, 0]] == "f") for kind in ("jobs", "news")
    ]
    assert bars(drawn(audit))["f"] == pytest.approx([np.mean(SEX == "f"), *audiences])


def test_the_gaps_of_single_items_are_drawn():
    pairs = np.column_stack([range(200), np.arange(200) % 2])
    audit = fairweave.audit_recommendations(
        pairs, np.ones(200, int), sensitive_features=SEX, item_groups="each"
    )
    gap = abs(np.mean(SEX[::2] == "f") - np.mean(SEX == "f"))
    assert bars(drawn(audit, "item_gaps")) == {"Measured": pytest.approx([gap, gap])}


def test_equal_scores_are_drawn_without_a_warning():
    audit = fairweave.audit_links(np.ones(len(PAIRS)), PAIRS, sensitive_features=SEX)
    low, high = drawn(audit).get_xlim()
    assert low < 1 < high


def test_scores_are_drawn_for_each_attribute():
    audit = fairweave.audit_links(SCORES, PAIRS, sensitive_features={"sex": SEX, "area": AREA})
    shares, edges, _ = drawn(audit, "scores:area").patches[1].get_data()
    is_same = AREA[PAIRS[:, 0]] == AREA[PAIRS[:, 1]]
    expected = np.histogram(SCORES[is_same].clip(edges[0], edges[-1]), edges)[0] / is_same.sum()
    assert shares == pytest.approx(expected, abs=0.01)
    assert audit.to_frame("attributes")["attribute"].to_list() == ["sex", "area"]


def test_the_item_that_favors_a_group_is_drawn():
    pairs = np.array([(user, item) for user in range(200) for item in range(3)])
    scores = SCORES + ((pairs[:, 1] == 1) & (SEX[pairs[:, 0]] == "m"))
    kinds = ["news", "jobs", "sport"]
    audit = fairweave.audit_links(scores, pairs, sensitive_features=SEX, item_groups=kinds)
    ax = drawn(audit, "standouts")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["jobs"]
    assert bars(ax)["Measured"] == pytest.approx([1], abs=0.05)
    assert drawn(audit).has_data()


def test_the_popularity_of_targets_is_cumulative():
    pairs = np.array([(0, 9), (1, 9), (2, 9), (3, 8)])
    curve = drawn(Recommendations(pairs, np.ones(4, int), np.ones(4))).lines[-1]
    assert np.interp([0, 0.5, 1], *curve.get_data()) == pytest.approx([0, 0.75, 1])


def test_names_are_drawn_as_typed():
    names = np.array([r"$\bad{$", "_hidden", "a\x1bb"])
    audit = fairweave.audit_clusters(names[LABELS], sensitive_features=names[RANKS[:200] - 1])
    ax = drawn(audit)
    ax.figure.draw_without_rendering()
    expected = {r"$\bad{$", "_hidden", r"a\x1bb"}
    assert {text.get_text() for text in ax.get_legend().get_texts()} == expected
    assert {text.get_text() for text in ax.get_yticklabels()} == {"All", *expected}


def test_without_axes_a_new_figure_is_made():
    plt.switch_backend("agg")
    earlier = plt.figure()
    ax = fairweave.audit_clusters(LABELS, sensitive_features=SEX).plot()
    assert ax.figure is plt.gcf() is not earlier
    plt.close("all")


def test_a_wrong_name_or_wrong_axes_get_one_line():
    audit = fairweave.audit_clusters(LABELS, sensitive_features=SEX)
    with pytest.raises(InputError, match=r"There is no chart 'roc'\. There are 'groups'"):
        audit.plot("roc")
    with pytest.raises(InputError, match="one matplotlib Axes, not a ndarray"):
        audit.plot(ax=Figure().subplots(2))


def test_importing_the_package_loads_no_plotting_library():
    code = "import sys, fairweave; assert not {'matplotlib', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
