from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import average_precision_score, roc_auc_score

from fairweave import InputError, audit_links, audit_recommendations
from fairweave.audit.links import _score_levels


def sample(decimals=9, n=80, m=900):
    rng = np.random.default_rng(0)
    labels = rng.choice(["a", "b", "c", ""], n, p=[0.4, 0.3, 0.2, 0.1])
    pairs = rng.integers(n, size=(m, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    ends = labels[pairs]
    known = (ends != "").all(1)
    same, cross = known & (ends[:, 0] == ends[:, 1]), known & (ends[:, 0] != ends[:, 1])
    scores = (0.8 * rng.random(len(pairs)) + 0.2 * same).round(decimals)
    return scores, pairs, labels, rng.random(len(pairs)) < scores, same, cross


def ks(scores, same, cross):
    return stats.ks_2samp(scores[same], scores[cross], method="asymp").statistic


def brute_ndkl(shares, target):
    weights = 1 / np.log2(np.arange(len(shares)) + 2)
    terms = [stats.entropy([q, 1 - q], [target, 1 - target]) for q in shares]
    return np.average(terms, weights=weights)


@pytest.mark.parametrize("decimals", [1, 9])
def test_criteria_match_scikit_learn_and_scipy(decimals):
    scores, pairs, labels, y, same, cross = sample(decimals)
    audit = audit_links(scores, pairs, sensitive_features=labels, y_true=y)
    assert audit.auc.value == pytest.approx(roc_auc_score(y, scores))
    assert audit.ap.value == pytest.approx(average_precision_score(y, scores))
    for mean, distance, among in ("dp", "ks", True), ("true", "fnr", y), ("false", "tnr", ~y):
        gap = abs(scores[same & among].mean() - scores[cross & among].mean())
        assert getattr(audit, mean).value == pytest.approx(gap)
        assert getattr(audit, distance).value == pytest.approx(
            ks(scores, same & among, cross & among)
        )
    assert audit.perfect_dp.value == pytest.approx(abs(y[same].mean() - y[cross].mean()))
    assert audit.n_unknown_pairs == np.sum(~same & ~cross)
    assert audit.threshold == np.sort(scores)[-y.sum()]
    for found, at in (audit.same, same), (audit.cross, cross):
        assert found.auc == pytest.approx(roc_auc_score(y[at], scores[at]))
        assert found.false_negative_rate == pytest.approx(np.mean(scores[at & y] < audit.threshold))
        assert 1 - found.false_positive_rate == pytest.approx(
            np.mean(scores[at & ~y] < audit.threshold)
        )
        assert found.histogram == tuple(np.histogram(scores[at], audit.histogram_edges)[0])

    bins = (stats.rankdata(scores) - 0.5) * 10 // len(scores)
    matched = [b for b in range(10) if same[bins == b].any() and cross[bins == b].any()]
    gaps = [abs(y[same & (bins == b)].mean() - y[cross & (bins == b)].mean()) for b in matched]
    sizes = [np.sum((same | cross)[bins == b]) for b in matched]
    assert audit.sufficiency.value == pytest.approx(np.average(gaps, weights=sizes))
    assert audit.sufficiency_unmatched == pytest.approx(1 - sum(sizes) / np.sum(same | cross))


def test_groups_match_brute_force():
    scores, pairs, labels, y, same, cross = sample()
    audit = audit_links(scores, pairs, sensitive_features=labels, y_true=y)
    ends = np.sort(labels[pairs])
    means = [scores[(ends == row.groups).all(1) & y].mean() for row in audit.by_group_pair]
    assert len(means) == 6
    assert [row.mean_on_links for row in audit.by_group_pair] == pytest.approx(means)
    assert audit.group_pair_spread.true == pytest.approx(np.ptp(means))
    means = [np.average(scores, weights=(ends == g).sum(1) * (same | cross)) for g in "abc"]
    assert [row.mean_score for row in audit.by_group] == pytest.approx(means)


def test_the_ranking_matches_brute_force():
    scores, pairs, labels, y, same, cross = sample()
    audit = audit_links(scores, pairs, sensitive_features=labels, y_true=y, k=50, target=0.4)
    order = np.argsort(-scores)
    ranked = order[(same | cross)[order]]
    for band in audit.top + audit.by_rank:
        at = ranked[band.first - 1 : band.last]
        assert (band.cross_share, band.precision) == pytest.approx((cross[at].mean(), y[at].mean()))
    shares = cross[ranked[:50]].cumsum() / np.arange(1, 51)
    assert audit.ndkl == pytest.approx(brute_ndkl(shares, 0.4))
    shown = np.bincount(pairs[order[: -(-len(pairs) // 10)]].ravel(), minlength=len(labels))
    assert audit.exposure[0].exposure_share == pytest.approx(
        shown[labels == "a"].sum() / shown.sum()
    )
    assert audit.exposure[0].percentiles[2] == np.median(shown[labels == "a"])


def test_the_order_of_tied_pairs_does_not_matter():
    pairs = [(0, 1), (0, 2), (1, 2)]
    audits = {
        audit_links([1, 1, 1], order, sensitive_features=list("aab"))
        for order in permutations(pairs)
    }
    (audit,) = audits
    assert (audit.top[0].cross_share, audit.ndkl) == pytest.approx((2 / 3, 0))
    assert audit.exposure[1].percentiles is None


def test_strata_match_shortest_paths():
    scores, pairs, labels, _, same, cross = sample()
    A = sparse.random_array((80, 80), density=0.03, rng=0).toarray() > 0
    A = (A | A.T) & ~np.eye(80, dtype=bool)
    audit = audit_links(scores, pairs, sensitive_features=labels, adjacency=A)
    hops, degrees = shortest_path(A * 1.0)[*pairs.T], A.sum(1)[pairs].min(1)
    strata = [*audit.by_hops, next(row for row in audit.by_degree if row.label == "2-3")]
    for row, at in zip(strata, [hops == 1, hops == 2, hops > 2, degrees // 2 == 1], strict=True):
        assert (row.n_same, row.n_cross) == (np.sum(same & at), np.sum(cross & at))
        assert row.dp == pytest.approx(abs(scores[same & at].mean() - scores[cross & at].mean()))
        assert row.ks == pytest.approx(ks(scores, same & at, cross & at), abs=0.04)


def test_blocks_and_sampled_levels_change_little(monkeypatch):
    scores, pairs, labels, y, *_ = sample(m=20_000)
    options = {"sensitive_features": labels, "y_true": y, "k": 50}
    exact = audit_links(scores, pairs, **options)
    monkeypatch.setattr("fairweave._inputs.scored_pairs.BLOCK", 3000)
    monkeypatch.setattr(_score_levels, "MAX_LEVELS", 4000)
    found = audit_links(scores, pairs, **options)
    assert (found.dp.value, found.dp.low) == pytest.approx((exact.dp.value, exact.dp.low))
    for name in "auc", "ap", "ks":
        assert getattr(found, name).value == pytest.approx(getattr(exact, name).value, abs=1e-3)
    assert found.ndkl == pytest.approx(exact.ndkl)


def test_what_cannot_be_measured_is_none():
    audit = audit_links([1, 2], [[0, 1], [1, 2]], sensitive_features=list("aaab"), y_true=[1, 1])
    for found in audit.dp, audit.ks, audit.auc, audit.ap, audit.sufficiency:
        assert (found.value, found.low, found.high) == (None, None, None)
    assert (audit.cross.n_pairs, audit.cross.mean_score) == (0, None)
    assert audit.sufficiency_unmatched == 1
    assert "nan" not in str(audit.to_dict())


def test_intervals_are_seeded_and_optional():
    scores, pairs, labels, *_ = sample()
    first, second = (audit_links(scores, pairs, sensitive_features=labels) for _ in range(2))
    assert first == second
    assert first.ks.low < first.ks.value < first.ks.high
    bare = audit_links(scores, pairs, sensitive_features=labels, intervals=False)
    assert bare.ks == replace(first.ks, low=None, high=None)


@pytest.mark.parametrize("gap", [0, 0.5])
def test_intervals_cover_the_truth_when_pairs_share_nodes(gap):
    truth, hits = 2 * stats.norm.cdf(gap / 2 / np.sqrt(3)) - 1, []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        labels, effects = rng.random(200) < 0.25, rng.normal(size=200)
        pairs = rng.integers(200, size=(8000, 2))
        same = labels[pairs[:, 0]] == labels[pairs[:, 1]]
        scores = effects[pairs].sum(1) + rng.normal(size=8000) + gap * same
        audit = audit_links(scores, pairs, sensitive_features=labels)
        hits.append([audit.dp.low <= gap <= audit.dp.high, audit.ks.low <= truth <= audit.ks.high])
    assert np.mean(hits, 0).min() >= 0.88


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairs": [], "scores": []}, "no pairs"),
        ({"pairs": [[0, 2]]}, "nodes run from 0 to 1"),
        ({"scores": [np.nan]}, "NaN"),
        ({"y_true": [2]}, "0 or 1"),
        ({"target": 2}, "target must be"),
        ({"sensitive_features": np.arange(2002) // 2}, "1,001 groups"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        audit_links(**{"scores": [1], "pairs": [[0, 1]], "sensitive_features": [0, 1]} | change)


def test_recommendations_match_brute_force():
    _, pairs, labels, _, same, cross = sample()
    A = np.zeros((80, 80), bool)
    A[*pairs[:200].T] = A[*pairs[:200, ::-1].T] = True
    pairs, known, cross = pairs[200:], (same | cross)[200:], cross[200:]
    ranks = np.arange(len(pairs)) % 3 + 1
    audit = audit_recommendations(pairs, ranks, sensitive_features=labels, adjacency=A)
    both_known, differ = np.outer(labels != "", labels != ""), labels != labels[:, None]
    free = both_known & ~A & ~np.eye(80, dtype=bool)
    chances = np.array([differ[u, free[u]].mean() for u in pairs[known, 0]])
    assert audit.cross_share == pytest.approx(cross[known].mean())
    assert audit.candidate_cross_share == pytest.approx(chances.mean())
    assert audit.edge_cross_share == pytest.approx(differ[A & both_known].mean())
    assert audit.by_rank[1].cross_share == pytest.approx(cross[known & (ranks == 2)].mean())
    shares = [cross[known & (ranks <= k)].mean() for k in (1, 2, 3)]
    assert audit.ndkl == pytest.approx(brute_ndkl(shares, chances.mean()))
    from_b = labels[pairs[known, 0]] == "b"
    assert audit.by_group[1].cross_share == pytest.approx(cross[known][from_b].mean())
    assert audit.by_group[1].candidate_cross_share == pytest.approx(chances[from_b].mean())
    share = np.average(labels[pairs[:, 1]] == "b", weights=1 / np.log2(ranks + 1))
    assert audit.exposure[1].ratio == pytest.approx(share / np.mean(labels == "b"))


def test_empty_lists_are_undefined():
    audit = audit_recommendations([], [], sensitive_features=[0, 1])
    assert audit.cross_share is audit.ndkl is audit.edge_cross_share is None


@pytest.mark.parametrize("ranks", [[0], [1.5], ["1"], [np.nan], [1, 2]])
def test_bad_ranks(ranks):
    with pytest.raises(InputError, match="ranks"):
        audit_recommendations([[0, 1]], ranks, sensitive_features=[0, 1])
