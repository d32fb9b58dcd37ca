import json
from itertools import combinations_with_replacement, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from fairweave import InputError, Probabilities, audit_links, workflows
from fairweave._inputs import scored_pairs
from fairweave.audit.links import _expectations
from fairweave.cli._app import make_app

NAMES = ["a", "b", "c", "unknown"]


def close(value):
    return pytest.approx(value, abs=1e-5)


def sample(n=60, m=700):
    """Return scores, pairs, outcomes and probabilities. Some rows are certain, and some empty."""
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.5, 0.4, 0.3, 0.05], n)
    chances[:10] = np.eye(4)[rng.integers(3, size=10)]
    chances[10:13] = np.nan
    pairs = rng.integers(n, size=(m, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    scores = rng.random(len(pairs)).round(2)
    return scores, pairs, rng.random(len(pairs)) < scores, pd.DataFrame(chances, columns=NAMES)


def filled(frame):
    return frame.fillna({"unknown": 1}).fillna(0).to_numpy()


def joint(frame, pairs, cells):
    """Return each pair's chance that the groups of its ends are one of these cells."""
    chances = filled(frame)
    return sum(chances[pairs[:, 0], g] * chances[pairs[:, 1], h] for g, h in cells)


def same_and_cross(frame, pairs):
    same = joint(frame, pairs, [(g, g) for g in range(3)])
    return same, joint(frame, pairs, permutations(range(3), 2))


def gap(values, same, cross):
    return abs(np.average(values, weights=same) - np.average(values, weights=cross))


def ks(scores, same, cross):
    return max(gap(scores <= cut, same, cross) for cut in np.unique(scores))


def biased(concentration, n=3000, m=30_000, bias=0.2):
    """Return scores that follow the true groups, pairs, those groups, and calibrated chances."""
    rng = np.random.default_rng(0)
    chance = rng.beta(concentration, concentration, n)
    groups = rng.random(n) < chance
    pairs = rng.integers(n, size=(m, 2))
    scores = 0.8 * rng.random(m) + bias * (groups[pairs[:, 0]] == groups[pairs[:, 1]])
    return scores, pairs, groups, pd.DataFrame({"a": chance, "b": 1 - chance})


def tables(concentration, bias=0.2):
    scores, pairs, _, frame = biased(concentration, bias=bias)
    scored = pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "score": scores})
    return scored, frame.assign(id=frame.index)


def test_criteria_are_those_of_the_expected_counts():
    scores, pairs, y, frame = sample()
    same, cross = same_and_cross(frame, pairs)
    audit = audit_links(scores, pairs, sensitive_features=Probabilities(frame), y_true=y)
    assert audit.is_expected
    assert audit.auc.value == pytest.approx(roc_auc_score(y, scores))
    assert audit.threshold == np.sort(scores)[-y.sum()]
    everywhere = np.ones_like(y)
    for mean, distance, among in ("dp", "ks", everywhere), ("true", "fnr", y), ("false", "tnr", ~y):
        assert getattr(audit, mean).value == close(gap(scores, same * among, cross * among))
        found = getattr(audit, distance)
        assert found.value == close(ks(scores, same * among, cross * among))
        assert found.low <= found.value < found.high
        assert found.coverage.n_covered == round((same + cross) @ among)
        assert found.coverage.n_total == among.sum()
    assert audit.perfect_dp.value == close(gap(y, same, cross))
    assert audit.cross_share == close(cross.sum() / (same + cross).sum())
    for found, weights in (audit.same, same), (audit.cross, cross):
        assert found.n_pairs == round(weights.sum())
        assert found.auc == close(roc_auc_score(y, scores, sample_weight=weights))
        missed = np.average(scores < audit.threshold, weights=weights * y)
        assert found.false_negative_rate == close(missed)
        assert found.histogram == close(
            np.histogram(scores, audit.histogram_edges, weights=weights)[0]
        )

    tenths = (pd.Series(scores).rank().to_numpy() - 0.5) * 10 // len(scores)
    gaps = [gap(y, same * (tenths == t), cross * (tenths == t)) for t in range(10)]
    sizes = [(same + cross) @ (tenths == t) for t in range(10)]
    assert audit.sufficiency.value == close(np.average(gaps, weights=sizes))

    all_same, all_cross = same_and_cross(frame, np.array(list(permutations(range(len(frame)), 2))))
    assert audit.cross_share_of_all_pairs == close(all_cross.sum() / (all_same + all_cross).sum())


def test_breakdowns_are_those_of_the_expected_counts():
    _, pairs, y, frame = sample()
    scores = np.random.default_rng(1).random(len(pairs))
    graph = nx.gnm_random_graph(len(frame), 150, seed=0)
    shuffled = Probabilities(frame.sample(frac=1, random_state=0))
    audit = audit_links(scores, pairs, sensitive_features=shuffled, y_true=y, adjacency=graph)
    assert audit.group_sizes == tuple(filled(frame).sum(axis=0).round())
    group_pairs = combinations_with_replacement(range(3), 2)
    for row, (g, h) in zip(audit.by_group_pair, group_pairs, strict=True):
        weights = joint(frame, pairs, {(g, h), (h, g)})
        assert (row.groups, row.n_pairs) == ((NAMES[g], NAMES[h]), round(weights.sum()))
        assert row.mean_on_links == close(np.average(scores, weights=weights * y))
        assert row.base_rate == close(np.average(y, weights=weights))

    top = pairs[np.argsort(-scores)[: int(np.ceil(len(pairs) / 10))]]
    shown = np.bincount(top.ravel(), minlength=len(frame))
    for row, weights in zip(audit.exposure[:3], filled(frame).T, strict=False):
        assert row.exposure_share == close(shown @ weights / shown.sum())
        assert row.never_shown == close(np.average(shown == 0, weights=weights))

    same, cross = same_and_cross(frame, pairs)
    adjacent = np.array([graph.has_edge(*pair) for pair in pairs])
    assert audit.by_hops[0].dp == close(gap(scores, same * adjacent, cross * adjacent))


def test_expected_counts_are_the_mean_over_every_way_that_the_groups_could_be():
    chance = np.array([0.9, 0.6, 0.5, 0.2, 0.3])
    pairs = np.array(list(permutations(range(5), 2)))
    scores = np.random.default_rng(0).random(len(pairs))
    given = Probabilities(np.c_[1 - chance, chance])
    audit = audit_links(scores, pairs, sensitive_features=given)
    expected = np.zeros(len(audit.same.histogram))
    for groups in map(np.array, product([0, 1], repeat=5)):
        certain = audit_links(scores, pairs, sensitive_features=groups, intervals=False)
        expected += np.where(groups, chance, 1 - chance).prod() * np.array(certain.same.histogram)
    assert audit.same.histogram == close(expected)


def test_certain_probabilities_give_the_results_of_labels():
    scores, pairs, y, frame = sample()
    codes = filled(frame).argmax(axis=1)
    one_hot = pd.DataFrame(np.eye(4)[codes], columns=NAMES)
    of_labels = audit_links(scores, pairs, sensitive_features=np.array(NAMES)[codes], y_true=y)
    assert of_labels == audit_links(
        scores, pairs, sensitive_features=Probabilities(one_hot), y_true=y
    )

    # One slightly uncertain row sends all pairs through the expected counts.
    one_hot.iloc[0] = (one_hot.iloc[0] + 1e-12) / (1 + 4e-12)
    nearly = audit_links(scores, pairs, sensitive_features=Probabilities(one_hot), y_true=y)
    assert nearly.is_expected
    assert nearly.ks.reliability == 1
    for name in "dp", "ks", "fnr", "sufficiency", "auc":
        found, wanted = getattr(nearly, name), getattr(of_labels, name)
        assert (found.value, found.low, found.high) == close(
            (wanted.value, wanted.low, wanted.high)
        )
    assert (nearly.by_rank, nearly.ndkl) == (of_labels.by_rank, of_labels.ndkl)


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    scores, pairs, y, frame = sample()
    whole = audit_links(scores, pairs, sensitive_features=Probabilities(frame), y_true=y)
    monkeypatch.setattr(scored_pairs, "BLOCK", 100)
    monkeypatch.setattr(_expectations, "MAX_GATHERED", 64)
    cut = audit_links(scores, pairs, sensitive_features=Probabilities(frame), y_true=y)
    assert (cut.ks.value, cut.ks.high, cut.top) == (whole.ks.value, whole.ks.high, whole.top)
    assert [row.mean_score for row in cut.by_group] == close(
        [row.mean_score for row in whole.by_group]
    )


@pytest.mark.parametrize("concentration", [0.05, 0.3])
def test_reliability_is_the_share_of_the_true_gap_that_shows(concentration):
    scores, pairs, groups, frame = biased(concentration)
    true = audit_links(scores, pairs, sensitive_features=groups).dp
    found = audit_links(scores, pairs, sensitive_features=Probabilities(frame)).dp
    assert found.high < true.low
    assert found.value / found.reliability == pytest.approx(true.value, rel=0.1)


def test_the_gap_among_links_is_not_understated_where_links_are_mostly_same_group():
    scores, pairs, groups, frame = biased(0.2, m=60_000)
    is_same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    y = np.random.default_rng(1).random(len(pairs)) < np.where(is_same, 0.6, 0.08)
    options = {"y_true": y, "intervals": False}
    true = audit_links(scores, pairs, sensitive_features=groups, **options).true
    found = audit_links(scores, pairs, sensitive_features=Probabilities(frame), **options)
    assert found.fnr.reliability == found.true.reliability < 0.7 * found.ks.reliability
    assert found.true.value / found.true.reliability == pytest.approx(true.value, rel=0.15)


def test_a_group_that_is_nobodys_likeliest_is_still_compared():
    scores, pairs, _, frame = biased(1)
    chances = np.c_[0.4 * frame["a"], 1 - 0.4 * frame["a"]]
    audit = audit_links(scores, pairs, sensitive_features=Probabilities(chances))
    assert audit.cross_share == pytest.approx(0.32, abs=0.02)


@pytest.mark.parametrize(
    ("concentration", "bias", "objection"),
    [(1e6, 0.2, "hardly tell"), (0.3, 0.2, "true gap may be"), (0.3, 0, None)],
)
def test_uncertainty_does_not_pass_a_limit(concentration, bias, objection):
    scored, nodes = tables(concentration, bias)
    result = workflows.audit_links(
        scored, nodes=nodes, id="id", probabilities=["a", "b"], max_dp=0.12
    )
    (check,) = result.report.checks
    assert check.value < check.limit
    assert result.passed == (objection is None)
    assert objection is None or objection in check.objection


def test_the_command_says_that_its_figures_are_expectations(tmp_path):
    scored, nodes = tables(0.3)
    scored.to_parquet(tmp_path / "scores.parquet", row_group_size=7000)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    command = ["audit", "links", str(tmp_path / "scores.parquet"), "--id", "id"]
    command += ["--nodes", str(tmp_path / "nodes.csv"), "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(make_app(), [*command, "--probabilities", "a,b"])
    assert result.exit_code == 0, result.output
    assert "the figures are expectations" in " ".join(result.output.split())
    assert "the figures are expectations" in (tmp_path / "out/report.html").read_text("utf-8")
    findings = json.loads((tmp_path / "out/report.json").read_text("utf-8"))["findings"]
    scores, pairs, _, frame = biased(0.3)
    direct = audit_links(scores, pairs, sensitive_features=Probabilities(frame))
    assert findings["is_expected"]
    assert findings["dp"]["value"] == close(direct.dp.value)


def test_probabilities_given_as_labels_are_sent_to_the_right_option():
    scores, pairs, _, frame = biased(0.3)
    with pytest.raises(InputError, match=r"Probabilities\(frame\)"):
        audit_links(scores, pairs, sensitive_features=frame)
