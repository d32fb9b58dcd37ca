"""The list policy on candidates that no model of ours made, measured by plain NumPy."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import expit

from fairweave import FairReranker, InputError, Probabilities, load, save
from fairweave.links.lists import Collector, MissedRulesWarning, _parts

N, K = 400, 5


def ranker(n=N, shares=(0.5, 0.3, 0.2), seed=0, popularity=0.8):
    """Return groups, all pairs and logits that favor one's own group and a few popular nodes."""
    rng = np.random.default_rng(seed)
    groups = rng.choice(len(shares), n, p=shares)
    pairs = np.argwhere(~np.eye(n, dtype=bool))
    appeal = popularity * rng.normal(size=n) + 0.3 * (groups == 0)
    logits = rng.normal(size=len(pairs)) + appeal[pairs[:, 1]] + 1.5 * ~is_cross(pairs, groups)
    return groups, pairs, logits


def is_cross(pairs, groups):
    return groups[pairs[:, 0]] != groups[pairs[:, 1]]


GROUPS, PAIRS, LOGITS = ranker()


def rerank(scores=LOGITS, pairs=PAIRS, groups=GROUPS, k=K, fit=None, **options):
    model = FairReranker(k=k, **options)
    return model.fit_transform(scores, pairs, sensitive_features=groups, **fit or {})


PLAIN = rerank(strength=0)
LABELS = {"y_true": np.random.default_rng(0).random(len(PAIRS)) < expit(LOGITS - 4)}


def cross_shares(lists, groups):
    own = groups[lists.pairs[:, 0]]
    return np.bincount(own, is_cross(lists.pairs, groups)) / np.bincount(own)


def parity(groups):
    return (len(groups) - np.bincount(groups)) / (len(groups) - 1)


def exposure_shares(lists, groups):
    weights = 1 / np.log2(lists.ranks + 1)
    return np.bincount(groups[lists.pairs[:, 1]], weights) / weights.sum()


def times_shown(lists, n=N):
    return np.bincount(lists.pairs[:, 1], minlength=n)


def assert_rules_hold(lists, plain, groups, k=K):
    assert np.array_equal(lists.pairs[lists.ranks == 1], plain.pairs[plain.ranks == 1])
    firsts = plain.pairs[plain.ranks == 1]
    n_same_firsts = np.bincount(groups[firsts[:, 0]], ~is_cross(firsts, groups))
    reachable = np.minimum(parity(groups), 1 - n_same_firsts / np.bincount(groups) / k)
    assert abs(cross_shares(lists, groups) - reachable).max() <= 0.015
    ratios = exposure_shares(lists, groups) / np.bincount(groups) * len(groups)
    assert abs(ratios - 1)[np.bincount(groups) >= 50].max() <= 0.05
    caps = np.maximum(times_shown(plain, len(groups)), 10 * k)
    assert (times_shown(lists, len(groups)) <= caps).all()
    assert len(np.unique(lists.pairs, axis=0)) == k * len(groups)


def test_at_strength_0_the_scores_decide():
    matrix = np.full((N, N), -np.inf)
    matrix[tuple(PAIRS.T)] = LOGITS
    assert np.array_equal(PLAIN.pairs[:, 1].reshape(N, K), np.argsort(-matrix)[:, :K])
    assert np.array_equal(PLAIN.scores, matrix[tuple(PLAIN.pairs.T)])


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([(0.5, 0.5), (0.8, 0.2), (0.4, 0.3, 0.2, 0.1)]))
def test_all_four_rules_hold(seed, shares):
    groups, pairs, logits = ranker(300, shares, seed)
    lists, plain = (rerank(logits, pairs, groups, k=8, strength=s) for s in (1, 0))
    assert_rules_hold(lists, plain, groups, k=8)


@pytest.mark.parametrize(
    "rescale", [lambda s: 1e300 / 8 * s, lambda s: np.exp(9 * s), lambda s: expit(2 * s + 6)]
)
def test_scores_of_any_scale_give_nearly_the_same_lists(rescale):
    lists, expected = rerank(rescale(LOGITS)), rerank()
    assert_rules_hold(lists, PLAIN, GROUPS)
    assert np.isin(lists.pairs @ [N, 1], expected.pairs @ [N, 1]).mean() > 0.97


@pytest.mark.parametrize("scores", [np.rint(LOGITS), np.zeros(len(PAIRS)), 1.0 * PAIRS[:, 1]])
def test_ties_are_split_to_meet_the_rules(scores):
    with warnings.catch_warnings(action="ignore", category=MissedRulesWarning):
        lists = rerank(scores, exposure=None)
    plain = rerank(scores, strength=0)
    assert abs(cross_shares(lists, GROUPS) - parity(GROUPS)).max() <= 0.015
    assert (times_shown(lists) <= np.maximum(times_shown(plain), 10 * K)).all()


@pytest.mark.parametrize(("seed", "max_shown"), [(0, None), (1, 20), (2, None)])
def test_expected_hits_are_within_1_percent_of_a_linear_program(seed, max_shown):
    n = 150
    groups, pairs, logits = ranker(n, (0.6, 0.4), seed, popularity=0.4)
    chances = expit(logits - 5)
    plain = rerank(chances, pairs, groups, strength=0)
    lists = rerank(chances, pairs, groups, max_shown=max_shown)

    def rows(codes, weights=1.0):
        return sparse.csr_array((weights * np.ones(len(codes)), (codes, np.arange(len(codes)))))

    caps = np.minimum(np.maximum(times_shown(plain, n), 10 * K), max_shown or n)
    crossing = rows(groups[pairs[:, 0]], is_cross(pairs, groups))
    n_places = K * np.bincount(groups)
    is_first = np.isin(pairs @ [n, 1], plain.pairs[plain.ranks == 1] @ [n, 1])
    best = linprog(
        -chances,
        A_ub=sparse.vstack([rows(pairs[:, 1]), -crossing]),
        b_ub=np.r_[caps, -(parity(groups) - 0.005) * n_places],
        A_eq=rows(pairs[:, 0]),
        b_eq=np.full(n, K),
        bounds=np.c_[is_first, np.ones(len(pairs))],
    )
    assert (times_shown(lists, n) <= caps).all()
    assert lists.scores.sum() >= 0.99 * -best.fun


def test_each_attribute_has_its_own_share_and_exposure():
    other = np.random.default_rng(1).choice(2, N)
    lists = rerank(LOGITS + ~is_cross(PAIRS, other), groups={"a": GROUPS, "b": other}, k=8)
    plain = rerank(LOGITS + ~is_cross(PAIRS, other), k=8, strength=0)
    for groups in GROUPS, other:
        assert_rules_hold(lists, plain, groups, k=8)


def test_uncertain_groups_count_by_their_probabilities():
    chances = 0.6 * np.eye(3)[GROUPS] + 0.4 * np.random.default_rng(0).dirichlet([1, 1, 1], N)
    sources, targets = rerank(groups=Probabilities(chances)).pairs.T
    same = (chances[sources] * chances[targets]).sum(axis=0) / chances[sources].sum(axis=0)
    assert abs(same - chances.mean(axis=0)).max() <= 0.015


def test_unknown_groups_keep_their_exposure():
    lists = rerank(groups=np.where(GROUPS == 2, None, GROUPS.astype(object)))
    assert exposure_shares(lists, GROUPS)[2] == pytest.approx(np.mean(GROUPS == 2), rel=0.05)


def test_strength_goes_part_of_the_way():
    halfway = (cross_shares(PLAIN, GROUPS) + parity(GROUPS)) / 2
    assert abs(cross_shares(rerank(strength=0.5), GROUPS) - halfway).max() <= 0.015


@pytest.mark.parametrize("strength", [1e-6, 0.1])
def test_a_low_strength_changes_few_of_many_tied_entries(strength):
    plain, lists = (rerank(np.rint(LOGITS), strength=s) for s in (0, strength))
    assert np.isin(lists.pairs @ [N, 1], plain.pairs @ [N, 1]).mean() >= 1 - strength
    before = cross_shares(plain, GROUPS)
    wanted = before + strength * (parity(GROUPS) - before)
    assert abs(cross_shares(lists, GROUPS) - wanted).max() <= 0.015


def test_short_lists_make_up_for_the_first_places_exposure():
    lists = rerank(
        LOGITS + (GROUPS[PAIRS[:, 1]] == 0) / 2, k=2, criterion="sufficiency", fit=LABELS
    )
    assert abs(exposure_shares(lists, GROUPS) / np.bincount(GROUPS) * N - 1).max() <= 0.05


def test_a_label_of_two_attributes_needs_its_column():
    groups = {"a": GROUPS, "b": np.arange(N) % 2}
    with pytest.raises(InputError, match="COLUMN:1"):
        rerank(groups=groups, exempt_groups=1)
    model = FairReranker(k=K, strength=0, exempt_groups="b:1")
    model.fit(LOGITS, PAIRS, sensitive_features=groups)
    assert np.array_equal(model.policy_.population.is_exempt, groups["b"] == 1)


def test_what_fit_excluded_stays_excluded():
    blocked = PLAIN.pairs[:50]
    model = FairReranker(k=K).fit(LOGITS, PAIRS, sensitive_features=GROUPS, exclude=blocked)
    assert not np.isin(model.transform(LOGITS, PAIRS).pairs @ [N, 1], blocked @ [N, 1]).any()


def test_a_list_depends_on_no_other_and_on_no_order_or_thread():
    model = FairReranker(k=K, n_jobs=1)
    lists = model.fit_transform(LOGITS, PAIRS, sensitive_features=GROUPS)
    shuffled = np.random.default_rng(0).permutation(len(PAIRS))
    assert np.array_equal(model.transform(LOGITS[shuffled], PAIRS[shuffled]).pairs, lists.pairs)
    own = PAIRS[:, 0] == 17
    assert np.array_equal(model.transform(LOGITS[own], PAIRS[own]).pairs, lists.pairs[85:90])
    assert np.array_equal(rerank(LOGITS[shuffled], PAIRS[shuffled], n_jobs=3).pairs, lists.pairs)


def test_prices_from_a_sample_end_within_the_rules(monkeypatch):
    monkeypatch.setattr(_parts, "_SAMPLE_SIZE", 50)
    assert_rules_hold(rerank(), PLAIN, GROUPS)


def test_repeats_and_self_pairs_are_dropped():
    pairs = np.r_[PAIRS, PAIRS[:900], np.c_[0:N, 0:N]]
    scores = np.r_[LOGITS, LOGITS[:900] - 1, np.full(N, 99)]
    assert np.array_equal(rerank(scores, pairs, strength=0).pairs, PLAIN.pairs)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 60), st.integers(0, 3)), max_size=200))
def test_candidates_match_a_dictionary(rows):
    best = {}
    for source, target, score in rows:
        best[source, target] = max(score, best.get((source, target), score))
    table = np.array(rows, int).reshape(-1, 3)
    collector = Collector(np.arange(6), 61, np.float32)
    collector.add((part[:, 2], part[:, :2]) for part in np.array_split(table, 3))
    found = collector.finish(self_pairs=True)
    expected = sorted(best, key=lambda pair: (pair[0], -best[pair], pair[1]))
    assert list(map(tuple, found.pairs())) == expected
    left = found.without(table[::2, :2])
    dropped = set(map(tuple, table[::2, :2]))
    assert list(map(tuple, left.pairs())) == [pair for pair in expected if pair not in dropped]


@pytest.mark.parametrize("length", [1, 17, 512, 513, 3000])
@pytest.mark.parametrize("scale", [0, 1e-12, 1, 1e300])
def test_rows_of_any_length_are_sorted_by_scores_that_float32_cannot_tell_apart(length, scale):
    rng = np.random.default_rng(length)
    pairs = np.column_stack([np.full(length, 7), rng.permutation(length)])
    scores = 1 + scale * rng.normal(size=length).round(2)
    lists = rerank(scores, pairs, np.arange(8) % 2, length, {"item_groups": "each"}, strength=0)
    assert np.array_equal(lists.pairs, pairs[np.lexsort((pairs[:, 1], -scores))])


def test_a_pair_for_a_finished_row_is_refused():
    collector = Collector(np.array([2, 0]), 3, np.float64)
    collector.add([(np.ones(2), np.array([[2, 1], [0, 1]]))])
    with pytest.raises(InputError, match="changed while they were read"):
        collector.add([(np.ones(1), np.array([[2, 0]]))])


def test_excluded_pairs_are_never_shown_and_the_rules_still_hold():
    blocked = rerank().pairs[::3]
    lists, plain = (rerank(strength=s, fit={"exclude": blocked}) for s in (1, 0))
    assert not np.isin(lists.pairs @ [N, 1], [blocked @ [N, 1], blocked @ [1, N]]).any()
    assert_rules_hold(lists, plain, GROUPS)


def test_it_says_which_rule_the_candidates_cannot_meet():
    kept = ~is_cross(PAIRS, GROUPS) | (GROUPS[PAIRS[:, 0]] != 1)
    model = FairReranker(k=K, exposure=None)
    with pytest.warns(MissedRulesWarning, match=r"lists of '1' is 0\.0%, not \d\d\.\d%"):
        model.fit(LOGITS[kept], PAIRS[kept], sensitive_features=GROUPS)
    (miss,) = model.misses_
    assert miss.wanted == pytest.approx(parity(GROUPS)[1])


def test_first_places_outrank_a_cap_and_it_says_so():
    n_firsts = np.bincount(PLAIN.pairs[PLAIN.ranks == 1, 1], minlength=N)
    with pytest.warns(MissedRulesWarning, match=f"shown {n_firsts.max()} times, with a cap of 12"):
        lists = rerank(max_shown=12)
    assert (times_shown(lists) <= np.maximum(n_firsts, 12)).all()


@pytest.mark.parametrize("per_list", [False, True])
def test_a_cap_that_cannot_be_met_shows_nobody_more_than_before(per_list):
    with pytest.warns(MissedRulesWarning):
        lists = rerank(max_shown=1, per_list=per_list)
    assert (times_shown(lists) <= np.maximum(times_shown(PLAIN), 1)).all()


@pytest.mark.parametrize("strength", [0, 1])
def test_a_cap_that_leaves_no_place_free_is_met(strength, tmp_path):
    """Showing each person the next K round a circle would meet it, with the same first places."""
    rng = np.random.default_rng(0)
    further = K + 1 + rng.random((N, N - K - 1)).argsort(axis=1)[:, :12]
    steps = np.c_[np.tile(np.arange(1, K + 1), (N, 1)), further]
    pairs = np.c_[np.repeat(np.arange(N), steps.shape[1]), (steps.T + np.arange(N)).T.ravel() % N]
    scores = (
        rng.normal(size=N)[pairs[:, 1]] + rng.normal(size=len(pairs)) + 20 * (steps.ravel() == 1)
    )
    model = FairReranker(k=K, max_shown=K, strength=strength)
    lists = model.fit_transform(scores, pairs, sensitive_features=np.arange(N) // 3 % 2)
    assert len(model.prices_.swaps) > 0
    assert (np.bincount(lists.pairs[:, 1]) == K).all()
    assert len(np.unique(lists.pairs, axis=0)) == N * K
    assert np.array_equal(lists.pairs[lists.ranks == 1], pairs[steps.ravel() == 1])
    save(model, tmp_path / "model")
    one = pairs[:, 0] == model.prices_.swaps[0, 0]
    alone = load(tmp_path / "model").transform(scores[one], pairs[one])
    assert np.array_equal(alone.pairs, lists.pairs[lists.pairs[:, 0] == pairs[one][0, 0]])


def test_given_shares_of_the_exposure():
    shares = exposure_shares(rerank(k=10, exposure={2: 0.3}), GROUPS)
    assert shares[2] == pytest.approx(0.3, rel=0.05)
    with pytest.raises(InputError, match="must sum to 1"):
        rerank(exposure={0: 0.8, 1: 0.8})


def test_every_prefix_meets_a_quota_for_each_group():
    lists = rerank(cross_share={1: 0.3}, max_shown=False)
    shares = np.where(GROUPS == 1, 0.3, parity(GROUPS)[GROUPS])
    n_cross = is_cross(lists.pairs, GROUPS).reshape(N, K).cumsum(axis=1)
    assert abs(n_cross - np.outer(shares, range(1, K + 1))).max() < 1


def test_a_quota_floods_no_minority():
    groups, pairs, logits = ranker(shares=(0.98, 0.02))
    plain = rerank(logits, pairs, groups, strength=0)
    with pytest.warns(MissedRulesWarning, match="not 30.0%"):
        lists = rerank(logits, pairs, groups, cross_share=0.3)
    assert (times_shown(lists) <= np.maximum(times_shown(plain), 10 * K)).all()


@pytest.mark.parametrize("per_list", [False, True])
def test_exempt_nodes_keep_their_lists_and_their_places(per_list):
    lists = rerank(per_list=per_list, exempt_groups=[2], exempt_nodes=[0, 1])
    is_exempt = (GROUPS == 2) | (np.arange(N) < 2)
    involved = is_exempt[PLAIN.pairs].any(axis=1)
    assert np.array_equal(is_exempt[lists.pairs].any(axis=1), involved)
    assert np.array_equal(lists.pairs[involved], PLAIN.pairs[involved])


def test_separation_and_sufficiency_learn_from_labels():
    cross = is_cross(PAIRS, GROUPS)
    is_link = np.random.default_rng(0).random(len(PAIRS)) < expit(LOGITS + 1.5 * cross - 5)

    def found(**options):
        lists = rerank(fit={"y_true": is_link}, **options)
        return np.isin(PAIRS @ [N, 1], lists.pairs @ [N, 1])

    def recall_gap(is_shown):
        return abs(is_shown[is_link & cross].mean() - is_shown[is_link & ~cross].mean())

    plain = found(strength=0)
    assert recall_gap(found(criterion="separation")) < recall_gap(plain) / 10
    assert found(criterion="sufficiency")[is_link].sum() > 1.05 * plain[is_link].sum()
    with pytest.raises(InputError, match="need labels"):
        rerank(criterion="separation")


N_USERS, N_ITEMS = 1500, 40
SEX = np.random.default_rng(0).choice(2, N_USERS, p=[0.7, 0.3])
OFFERS = np.argwhere(np.ones((N_USERS, N_ITEMS)))
KINDS = np.arange(N_ITEMS) % 4
TASTE = (
    np.random.default_rng(1).normal(size=len(OFFERS))
    + (KINDS[OFFERS[:, 1]] == SEX[OFFERS[:, 0]]) / 2
)


def recommend(item_groups, **options):
    return rerank(TASTE, OFFERS, SEX, fit={"item_groups": item_groups}, **options)


@pytest.mark.parametrize("item_groups", ["each", KINDS])
def test_audiences_mirror_the_users(item_groups):
    kinds = np.arange(N_ITEMS) if isinstance(item_groups, str) else KINDS

    def largest_gap(lists):
        users, items = lists.pairs.T
        sizes = np.bincount(kinds[items])
        return abs(np.bincount(kinds[items], SEX[users]) / sizes - SEX.mean())[sizes >= 100].max()

    assert largest_gap(recommend(item_groups)) <= 0.02 < largest_gap(recommend("each", strength=0))


@pytest.mark.parametrize("n_candidates", [40, 80])
def test_audiences_are_met_when_most_scores_are_by_popularity(n_candidates, tmp_path):
    n_users, n_items = 3000, 150
    rng = np.random.default_rng(0)
    sex = rng.random(n_users) < 0.35
    offered = np.argsort(rng.random((n_users, n_items)))[:, :n_candidates]
    is_personal = (offered % 2 == sex[:, None]) & (rng.random(offered.shape) < 0.15)
    popularity = rng.uniform(0.01, 0.05, n_items)
    scores = (popularity[offered] + is_personal * rng.uniform(0, 0.3, offered.shape)).ravel()
    pairs = np.c_[np.repeat(np.arange(n_users), n_candidates), offered.ravel()]

    model = FairReranker(k=10)
    lists = model.fit_transform(scores, pairs, sensitive_features=sex, item_groups="each")
    users, items = lists.pairs.T
    sizes = np.bincount(items)
    is_judged = sizes >= 100
    shares = np.bincount(items, sex[users])[is_judged] / sizes[is_judged]
    assert abs(shares - sex.mean()).max() <= 0.02

    save(model, tmp_path / "model.fairweave")
    loaded = load(tmp_path / "model.fairweave")
    assert np.array_equal(loaded.transform(scores, pairs).pairs, lists.pairs)


def test_items_can_have_shares_of_the_exposure_and_a_cap():
    lists = recommend(KINDS, exposure="proportional", max_shown=200)
    assert abs(exposure_shares(lists, KINDS) / 0.25 - 1).max() <= 0.05
    assert times_shown(lists).max() <= 200


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ({"exempt_nodes": [3]}, {}),
        ({"cross_share": {1: 0.4}}, {}),
        ({"criterion": "sufficiency"}, {"y_true": LOGITS > 3}),
        ({}, {"sensitive_features": Probabilities(0.8 * np.eye(3)[GROUPS] + 0.2 / 3)}),
        ({"exposure": {"0": 0.3}}, {"item_groups": np.arange(N) % 3}),
    ],
)
def test_a_saved_reranker_gives_the_same_lists(tmp_path, options, data):
    model = FairReranker(k=K, **options)
    lists = model.fit_transform(LOGITS, PAIRS, **{"sensitive_features": GROUPS} | data)
    save(model, tmp_path / "model.fairweave")
    loaded = load(tmp_path / "model.fairweave")
    assert np.array_equal(loaded.transform(LOGITS, PAIRS).pairs, lists.pairs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cross_share": {7: 0.5}}, "no group '7'"),
        ({"k": 0}, "k must be"),
        ({"per_list": True, "exposure": "proportional"}, "quota decides"),
        ({"per_list": True, "fit": {"item_groups": "each"}}, "no user's group"),
        ({"scores": [], "pairs": []}, "no candidates"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        rerank(**options)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32, np.bool_, np.str_])
@pytest.mark.parametrize("option", ["exposure", "cross_share"])
def test_numpy_scalars_in_options_are_saved(tmp_path, option, dtype):
    groups = (GROUPS == 0).astype(int).astype(dtype)
    options = {"k": np.int8(K), "max_shown": np.False_, option: {groups[0]: np.float32(0.5)}}
    model = FairReranker(**options).fit(LOGITS, PAIRS, sensitive_features=groups)
    save(model, tmp_path / "model")
    plain = {"k": K, "max_shown": False, option: {groups[0].item(): 0.5}}
    expected = rerank(groups=groups, **plain).pairs
    loaded = load(tmp_path / "model")
    assert np.array_equal(loaded.transform(LOGITS, PAIRS).pairs, expected)
    refitted = loaded.fit_transform(LOGITS, PAIRS, sensitive_features=groups)
    assert np.array_equal(refitted.pairs, expected)


def test_repair_and_lists_load_no_model():
    code = (
        "import sys; from fairweave import FairReranker, ScoreRepair;"
        "assert not {'fairweave.links.predictor', 'fairweave.links.search'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
