import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from fairweave import InputError, ScoreRepair

GROUPS = np.arange(3000) % 2


def sample(m, seed=0, bonus=1.5):
    """Same-group pairs link more often, and get a bonus that their labels do not explain."""
    rng = np.random.default_rng(seed)
    pairs = rng.integers(len(GROUPS), size=(m, 2))
    is_same = GROUPS[pairs[:, 0]] == GROUPS[pairs[:, 1]]
    y = rng.random(m) < np.where(is_same, 0.7, 0.3)
    return rng.normal(size=m) + 2 * y + bonus * is_same, pairs, y, is_same


def gap(scores, is_same, among=True):
    return ks_2samp(scores[is_same & among], scores[~is_same & among], method="asymp").statistic


def repaired(criterion, strength=1.0, labels=True):
    scores, pairs, y, _ = sample(30_000)
    repair = ScoreRepair(criterion=criterion, strength=strength)
    repair.fit(scores, pairs, sensitive_features=GROUPS, y_true=y if labels else None)
    scores, pairs, y, is_same = sample(30_000, seed=1)
    return scores, repair.transform(scores, pairs, sensitive_features=GROUPS), y, is_same


@pytest.mark.parametrize("strength", [0, 0.3, 0.7, 1])
def test_independence_removes_that_share_of_the_gap(strength):
    old, new, _, is_same = repaired("independence", strength, labels=False)
    assert gap(new, is_same) == pytest.approx((1 - strength) * gap(old, is_same), abs=0.02)
    assert ks_2samp(old, new, method="asymp").statistic < 0.02


def test_separation_closes_both_gaps():
    old, new, y, is_same = repaired("separation")
    assert gap(old, is_same, y) > 0.5
    assert max(gap(new, is_same, y), gap(new, is_same, ~y)) < 0.035


def test_sufficiency_makes_one_score_mean_one_chance():
    scores, pairs, y, is_same = sample(100_000, bonus=-1)
    new = ScoreRepair(criterion="sufficiency").fit_transform(
        scores, pairs, sensitive_features=GROUPS, y_true=y
    )
    true_chance = expit(2 * (scores + is_same) - 2 + np.where(is_same, 1, -1) * np.log(7 / 3))
    assert abs(np.diff(true_chance[np.argsort(new)])).mean() < 0.01
    assert roc_auc_score(y, new) > roc_auc_score(y, true_chance) - 0.001


def test_it_keeps_more_auc_than_shifting_one_type():
    old, new, y, is_same = repaired("independence", 0.8)
    shifted = (old - shift * is_same for shift in np.linspace(0, 3, 61))
    rival = next(scores for scores in shifted if gap(scores, is_same) <= gap(new, is_same))
    assert roc_auc_score(y, new) > roc_auc_score(y, rival)


@given(
    seed=st.integers(0, 10**6),
    m=st.integers(60, 3000),
    criterion=st.sampled_from(["independence", "separation", "sufficiency"]),
    strength=st.floats(0, 1),
    form=st.sampled_from([np.array, np.round, expit, lambda scores: np.maximum(scores, 2) * 1e6]),
)
def test_the_order_within_a_type_stays(seed, m, criterion, strength, form):
    scores, pairs, y, _ = sample(m, seed)
    repair = ScoreRepair(criterion=criterion, strength=strength)
    repair.fit(form(scores), pairs, sensitive_features=GROUPS, y_true=y)
    scores, pairs, _, is_same = sample(300, seed + 1)
    old = form(2 * scores)
    new = repair.transform(old, pairs, sensitive_features=GROUPS)
    for chosen in (is_same, ~is_same):
        is_higher = old[chosen][:, None] > old[chosen]
        assert (new[chosen][:, None] >= new[chosen])[is_higher].all()
    assert form is not expit or ((new >= 0) & (new <= 1)).all()
    assert np.array_equal(
        repair.transform(old[:5], pairs[:5, ::-1], sensitive_features=GROUPS), new[:5]
    )


def test_tied_scores_are_split_to_close_the_gap():
    scores, pairs, _, is_same = sample(20_000)
    new = ScoreRepair().fit_transform(
        np.maximum(scores.round(), 2), pairs, sensitive_features=GROUPS
    )
    assert gap(new, is_same) < 0.02


def test_pairs_with_an_unknown_end_keep_their_scores():
    scores, pairs, *_ = sample(2000)
    groups = np.where(np.arange(3000) < 300, np.nan, GROUPS)
    new = ScoreRepair().fit_transform(scores, pairs, sensitive_features=groups)
    has_unknown = (pairs < 300).any(axis=1)
    assert np.array_equal(new[has_unknown], scores[has_unknown])
    assert (new != scores)[~has_unknown].mean() > 0.9


def test_what_is_lacking_is_named():
    scores, pairs, _, is_same = sample(200)
    with pytest.raises(InputError, match="needs labels"):
        ScoreRepair(criterion="separation").fit(scores, pairs, sensitive_features=GROUPS)
    with pytest.raises(InputError, match="cross-group pairs"):
        ScoreRepair().fit(scores[is_same], pairs[is_same], sensitive_features=GROUPS)


def test_scores_that_would_overflow_are_refused():
    scores, pairs = [0.9, 0.7, np.finfo(float).min, 0.1], [(0, 1), (2, 3), (0, 2), (1, 3)]
    with pytest.raises(InputError, match="pair 2 is beyond"):
        ScoreRepair().fit(scores, pairs, sensitive_features=list("aabb"))
