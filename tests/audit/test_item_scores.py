import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from fairweave import InputError, Probabilities, audit_links
from fairweave._inputs import scored_pairs
from fairweave.audit.links import _item_gaps, _item_scores

SEX = np.where(np.arange(2000) % 3 == 0, "f", "m")


def sample(n_items, m, seed=0):
    """Fair scores, with an effect for each user and each item, and whether the user is a man."""
    rng = np.random.default_rng(seed)
    pairs = np.c_[rng.integers(len(SEX), size=m), rng.integers(n_items, size=m)]
    y = rng.random(m) < 0.4
    effects = rng.normal(size=len(SEX))[pairs[:, 0]] + rng.normal(size=n_items)[pairs[:, 1]]
    return rng.normal(size=m) + y + effects / 2, pairs, y, SEX[pairs[:, 0]] == "m"


def audit(scores, pairs, y=None, groups=SEX, item_groups="each"):
    return audit_links(scores, pairs, sensitive_features=groups, y_true=y, item_groups=item_groups)


def ks(first, second):
    return ks_2samp(first, second, method="asymp").statistic


def test_one_large_item_group_has_the_ordinary_two_sample_gaps():
    scores, pairs, y, is_man = sample(30, 20_000)
    scores += is_man * (1 + y)
    found = audit(scores, pairs, y, item_groups=["jobs"] * 30)
    assert found.n_pairs == 20_000  # User 3 with item 3 is a pair like any other.
    assert found.auc.value == pytest.approx(roc_auc_score(y, scores))
    mean_gap = scores[is_man].mean() - scores[~is_man].mean()
    assert found.dp.value == pytest.approx(mean_gap, abs=0.005)
    for gap, among in (found.ks, True), (found.fnr, y), (found.tnr, ~y):
        expected = ks(scores[is_man & among], scores[~is_man & among])
        assert gap.value == pytest.approx(expected, abs=0.01)
    (standout,) = found.ks.standouts
    assert (standout.item, standout.group, standout.is_favored) == ("jobs", "f", False)


def test_sufficiency_is_the_gap_in_link_rate_at_equal_scores():
    _, pairs, _, is_man = sample(2, 20_000)
    rng = np.random.default_rng(1)
    scores = 0.7 * rng.random(len(pairs))
    found = audit(scores, pairs, rng.random(len(pairs)) < scores + 0.2 * is_man).sufficiency
    assert found.value == pytest.approx(0.2, abs=0.02)
    assert {(each.group, each.is_favored) for each in found.standouts} == {("m", False)}


def test_opposite_gaps_in_small_items_neither_cancel_nor_shrink():
    scores, pairs, _, is_man = sample(800, 24_000)
    scores += np.where(pairs[:, 1] % 2, 1, -1) * is_man
    true_gap = 0.345  # Between normal distributions of variance 1.49 whose means differ by 1.
    gap = audit(scores, pairs).ks
    assert 0 < gap.low < true_gap < gap.high
    assert gap.value == pytest.approx(true_gap, abs=0.05)


@pytest.mark.parametrize(("n_items", "m"), [(2, 20_000), (300, 6000)])
def test_noise_is_no_finding(n_items, m):
    found = [audit(*sample(n_items, m, seed)[:2]).ks for seed in range(8)]
    assert sum(gap.low > 0 for gap in found) <= 1
    assert not any(gap.standouts for gap in found)


def test_one_segregated_item_stands_out_among_hundreds():
    scores, pairs, _, is_man = sample(300, 30_000)
    scores += 10 * is_man * (pairs[:, 1] == 17)
    gap = audit(scores, pairs).ks
    assert [(each.item, each.low > 0.4) for each in gap.standouts] == [("17", True)]


def test_items_with_one_group_only_are_undefined():
    scores, pairs, y, is_man = sample(10, 2000)
    pairs[:, 1] = pairs[:, 1] // 2 * 2 + is_man
    found = audit(scores, pairs, y)
    for gap in found.ks, found.dp, found.fnr, found.sufficiency:
        assert (gap.value, gap.coverage.n_covered) == (None, 0)


def test_each_attribute_is_measured_where_it_is_known():
    scores, pairs, _, _ = sample(5, 10_000)
    age = np.where(np.arange(2000) < 500, None, np.arange(2000) % 2)
    scores += age[pairs[:, 0]] == 1
    found = audit(scores, pairs, groups=pd.DataFrame({"sex": SEX, "age": age}))
    by_sex, by_age = found.attributes
    assert by_sex.ks.value < 0.05 < 0.25 < by_age.ks.value
    assert found.ks == by_age.ks
    assert by_sex.ks.coverage.share == 1
    assert by_age.ks.coverage.n_covered == np.count_nonzero(pairs[:, 0] >= 500)


def test_blocks_and_chunks_change_nothing_and_a_sample_little(monkeypatch):
    scores, pairs, _, is_man = sample(40, 20_000)
    pairs[:15_000, 1] = 0
    scores += is_man * (pairs[:, 1] == 0)
    whole = audit(scores, pairs)
    monkeypatch.setattr(scored_pairs, "BLOCK", 3000)
    monkeypatch.setattr(_item_gaps, "_MOST_VALUES", 10_000)
    assert audit(scores, pairs).ks.high == pytest.approx(whole.ks.high)
    monkeypatch.setattr(_item_scores, "MOST_PAIRS", 8000)
    sampled = audit(scores, pairs)
    assert sampled.n_measured_pairs == pytest.approx(8000, rel=0.03)
    assert sampled.ks.coverage == whole.ks.coverage
    assert sampled.ks.value == pytest.approx(whole.ks.value, abs=0.04)


def test_what_does_not_apply_to_items_is_refused():
    scores, pairs, _, _ = sample(5, 100)
    with pytest.raises(InputError, match="threshold cannot go with item_groups"):
        audit_links(scores, pairs, sensitive_features=SEX, item_groups="each", threshold=0)
    with pytest.raises(InputError, match="each user's group"):
        audit(scores, pairs, groups=Probabilities(np.full((2000, 2), 0.5)))
    with pytest.raises(InputError, match="items from 0 to 1"):
        audit(scores, pairs, item_groups=["a", "b"])
