import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp

import fairweave
from fairweave import FairweaveWarning, InputError, ScoreRepair
from fairweave.links.repair._item_levels import invert_curves, level_grid, read_curves

GROUPS = np.arange(3000) % 3
SECTORS = np.arange(20) % 2
BONUS = np.array([[1.5, 0, 0], [-1, 0, 1]])  # By sector and group. The labels do not explain it.
LINK_RATES = np.array([[0.3, 0.6, 0.4], [0.5, 0.3, 0.4]])
SIDES = {"sensitive_features": GROUPS, "item_groups": SECTORS}


def sample(m, seed):
    rng = np.random.default_rng(seed)
    pairs = np.c_[rng.integers(3000, size=m), rng.integers(20, size=m)]
    cells = SECTORS[pairs[:, 1]], GROUPS[pairs[:, 0]]
    y = rng.random(m) < LINK_RATES[cells]
    return rng.normal(size=m) + 2 * y + BONUS[cells] + 3 * cells[0], pairs, y


def ks(first, second):
    return ks_2samp(first, second, method="asymp").statistic


def largest_gap(scores, pairs, among=True, groups=GROUPS):
    gaps = []
    for sector in 0, 1:
        chosen = (SECTORS[pairs[:, 1]] == sector) & among
        by_group = [scores[chosen & (groups[pairs[:, 0]] == each)] for each in np.unique(groups)]
        gaps += [ks(by_group[each - 1], by_group[each]) for each in range(len(by_group))]
    return max(gaps)


def held_out(form=np.array, **options):
    scores, pairs, y = sample(40_000, seed=0)
    repair = ScoreRepair(**options).fit(form(scores), pairs, y_true=y, **SIDES)
    scores, pairs, y = sample(40_000, seed=1)
    return form(scores), repair.transform(form(scores), pairs, **SIDES), pairs, y


def test_the_rows_of_a_table_are_read_and_inverted_as_numpy_interpolates():
    rng = np.random.default_rng(0)
    curves = rng.random((5, 23)).cumsum(axis=1)
    rows, levels = rng.integers(5, size=200), np.r_[0, 1, rng.random(198)]
    values = read_curves(curves, rows, levels)
    expected = [
        np.interp(at, level_grid(23), curves[row]) for row, at in zip(rows, levels, strict=True)
    ]
    assert values == pytest.approx(expected)
    assert invert_curves(curves, rows, values) == pytest.approx(levels)


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_independence_closes_the_gap_within_each_item_group(strength):
    old, new, pairs, _ = held_out(strength=strength)
    wanted = (1 - strength) * largest_gap(old, pairs)
    assert largest_gap(new, pairs) == pytest.approx(wanted, abs=0.04)
    in_first = SECTORS[pairs[:, 1]] == 0
    assert ks(old[in_first], new[in_first]) < 0.03


def test_tied_scores_are_split_to_close_the_gap():
    _, new, pairs, _ = held_out(lambda scores: np.maximum(scores.round(), 2))
    assert largest_gap(new, pairs) < 0.05


def test_separation_closes_both_gaps():
    old, new, pairs, y = held_out(criterion="separation")
    assert largest_gap(old, pairs, y) > 0.5
    assert max(largest_gap(new, pairs, y), largest_gap(new, pairs, ~y)) < 0.06


def test_sufficiency_makes_one_score_mean_one_chance():
    old, new, pairs, _ = held_out(criterion="sufficiency")
    cells = SECTORS[pairs[:, 1]], GROUPS[pairs[:, 0]]
    odds = LINK_RATES[cells] / (1 - LINK_RATES[cells])
    chance = expit(2 * (old - BONUS[cells] - 3 * cells[0]) - 2 + np.log(odds))
    for chosen in cells[0] == 0, cells[0] == 1:
        assert abs(np.diff(chance[chosen][np.argsort(old[chosen])])).mean() > 0.1
        assert abs(np.diff(chance[chosen][np.argsort(new[chosen])])).mean() < 0.025


@pytest.mark.parametrize("criterion", ["independence", "separation", "sufficiency"])
@pytest.mark.parametrize("m", [30, 3000])
def test_the_order_within_a_cell_stays_and_no_pair_depends_on_another(criterion, m):
    scores, pairs, y = sample(m, seed=0)
    repair = ScoreRepair(criterion=criterion).fit(expit(scores), pairs, y_true=y, **SIDES)
    scores, pairs, _ = sample(600, seed=1)
    old = expit(2 * scores)
    new = repair.transform(old, pairs, **SIDES)
    cells = 3 * SECTORS[pairs[:, 1]] + GROUPS[pairs[:, 0]]
    is_higher = (old[:, None] > old) & (cells[:, None] == cells)
    assert (new[:, None] >= new)[is_higher].all()
    assert ((new >= 0) & (new <= 1)).all()
    assert np.array_equal(repair.transform(old[:5], pairs[:5], **SIDES), new[:5])


def test_one_biased_item_is_repaired_and_the_noise_of_the_others_is_not():
    rng = np.random.default_rng(0)
    pairs = np.c_[rng.integers(3000, size=30_000), rng.integers(300, size=30_000)]
    is_man, is_biased = pairs[:, 0] % 2 == 0, pairs[:, 1] == 7
    old = rng.normal(size=len(pairs)) + 6 * is_man * is_biased
    sides = {"sensitive_features": np.arange(3000) % 2, "item_groups": "each"}
    new = ScoreRepair().fit_transform(old, pairs, **sides)
    assert ks(new[is_biased & is_man], new[is_biased & ~is_man]) < 0.15
    assert abs(new - old)[~is_biased].mean() < 0.03


def test_each_attribute_is_repaired_and_the_repair_can_be_saved(tmp_path):
    scores, pairs, _ = sample(30_000, seed=0)
    is_old = (np.arange(3000) % 2 == 0) | (GROUPS == 0)
    scores += is_old[pairs[:, 0]]
    users = pd.DataFrame({"group": GROUPS, "old": is_old})
    repair = ScoreRepair().fit(scores, pairs, sensitive_features=users, item_groups=SECTORS)
    fairweave.save(repair, tmp_path / "repair.fw")
    loaded = fairweave.load(tmp_path / "repair.fw")
    swapped = users[["old", "group"]]
    new = loaded.transform(scores, pairs, sensitive_features=swapped, item_groups=SECTORS)
    assert max(largest_gap(new, pairs), largest_gap(new, pairs, groups=is_old)) < 0.025


def test_unknown_users_and_unseen_item_groups_keep_their_scores():
    scores, pairs, _ = sample(3000, seed=0)
    repair = ScoreRepair().fit(scores, pairs, **SIDES)
    groups = np.where(np.arange(3000) < 300, np.nan, GROUPS)
    sectors = np.r_[9, SECTORS[1:]]
    with pytest.warns(FairweaveWarning, match=f"Left {(pairs[:, 1] == 0).sum()} pairs unrepaired"):
        new = repair.transform(scores, pairs, sensitive_features=groups, item_groups=sectors)
    is_kept = (pairs[:, 0] < 300) | (pairs[:, 1] == 0)
    assert np.array_equal(new[is_kept], scores[is_kept])
    assert (new != scores)[~is_kept].mean() > 0.95


def test_another_kind_of_input_is_refused():
    scores, pairs, _ = sample(300, seed=0)
    repair = ScoreRepair().fit(scores, pairs, **SIDES)
    with pytest.raises(InputError, match="learned for users and items"):
        repair.transform(scores, pairs, sensitive_features=GROUPS)
    with pytest.raises(InputError, match="learned for groups of items"):
        repair.transform(scores, pairs, sensitive_features=GROUPS, item_groups="each")
    with pytest.raises(InputError, match="needs labels"):
        ScoreRepair(criterion="separation").fit(scores, pairs, **SIDES)
