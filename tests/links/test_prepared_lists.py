"""The predictor's lists: the rules, exclusions, other lengths and saving."""

import numpy as np
import pytest

from fairweave import FairLinkPredictor, Probabilities, audit_recommendations, load, save
from fairweave.datasets import make_biased_graph
from fairweave.links.predictor import _lists
from fairweave.links.search import _top_targets

N = 700
GRAPH, GROUPS, _, X = make_biased_graph(N, mean_degree=8, n_groups=3, n_features=8, random_state=0)


def fit(groups=GROUPS, **options):
    return FairLinkPredictor(random_state=0, **options).fit(GRAPH, X, sensitive_features=groups)


@pytest.fixture(scope="module")
def model():
    return fit()


def assert_rules_hold(model, groups=GROUPS, k=10, **asked):
    lists, plain = (each.recommend(k=k, **asked) for each in (model, model.with_strength(0)))
    assert np.array_equal(lists.pairs[lists.ranks == 1], plain.pairs[plain.ranks == 1])
    audit = audit_recommendations(
        lists.pairs, lists.ranks, sensitive_features=groups, adjacency=GRAPH
    )
    (attribute,) = audit.attributes
    assert attribute.cross_gap.value <= 0.015
    assert attribute.exposure_gap.value <= 0.05
    shown, before = (np.bincount(each.pairs[:, 1], minlength=N) for each in (lists, plain))
    assert (shown <= np.maximum(before, 10 * k)).all()
    assert len(np.unique(lists.pairs, axis=0)) == k * N
    assert not GRAPH[tuple(lists.pairs.T)].any()
    return lists


@pytest.mark.parametrize("k", [5, 10, 25])
def test_the_rules_hold_at_any_length(model, k):
    lists = assert_rules_hold(model, k=k)
    assert np.array_equal(model.recommend([9], k=k).pairs, lists.pairs[9 * k : 10 * k])


def test_the_rules_hold_on_shortlists(monkeypatch):
    monkeypatch.setattr(_top_targets, "ALL_PAIRS_UP_TO", 0)
    monkeypatch.setattr(_lists, "ALL_PAIRS_UP_TO", 0)
    model = fit()
    assert_rules_hold(model)
    assert np.array_equal(
        model.with_strength(0).recommend().pairs, fit(strength=0).recommend().pairs
    )


def test_the_rules_hold_for_uncertain_groups():
    codes = np.unique(GROUPS, return_inverse=True)[1]
    groups = Probabilities(0.7 * np.eye(3)[codes] + 0.1)
    assert_rules_hold(fit(groups), groups)


@pytest.mark.parametrize("step", [2, 1000])
def test_the_rules_hold_without_excluded_pairs(model, step):
    blocked = model.recommend().pairs[1::step]
    lists = assert_rules_hold(model, exclude=blocked)
    assert not np.isin(lists.pairs @ [N, 1], [blocked @ [N, 1], blocked @ [1, N]]).any()
    assert np.array_equal(model.recommend([0], exclude=blocked).pairs, lists.pairs[:10])


@pytest.mark.parametrize("strength", [0, 1])
def test_a_node_that_excludes_most_others_gets_the_best_of_the_rest(model, strength):
    blocked = np.c_[np.zeros(N - 40, int), 40:N]
    plain = model.with_strength(0)
    left = np.setdiff1d(range(1, 40), GRAPH[[0]].indices)
    best = left[plain.decision_function(np.c_[0 * left, left]).argmax()]
    targets = model.with_strength(strength).recommend([0], exclude=blocked).pairs[:, 1]
    assert (len(targets), targets[0]) == (10, best)
    assert targets.max() < 40


@pytest.mark.parametrize(
    "options", [{}, {"k": None}, {"per_list": True}, {"strength": 0}, {"criterion": "separation"}]
)
def test_a_saved_model_gives_the_same_lists(tmp_path, options):
    model = fit(**options)
    save(model, tmp_path / "model.fairweave")
    loaded = load(tmp_path / "model.fairweave")
    for k in 10, 4:
        assert np.array_equal(loaded.recommend(k=k).pairs, model.recommend(k=k).pairs)


@pytest.mark.filterwarnings("ignore::fairweave.FairweaveWarning")
def test_another_strength_searches_deeper_after_a_miss_as_its_own_fit_does():
    path = [(node, node + 1) for node in range(199)]
    groups = (np.random.default_rng(2).random(200) < 0.5).astype(int)
    mild, full = (
        FairLinkPredictor(k=3, strength=strength, random_state=0).fit(
            path, sensitive_features=groups
        )
        for strength in (0.5, 1)
    )
    np.testing.assert_array_equal(mild.with_strength(1).recommend().pairs, full.recommend().pairs)
