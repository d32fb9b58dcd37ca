import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import fairweave
from fairweave import FairweaveWarning, InputError, ScoreRepair, audit_links

RNG = np.random.default_rng(0)
YEAR = RNG.integers(3, size=2000)
SIDE = np.where(RNG.random(2000) < 0.7, YEAR == 0, RNG.integers(2, size=2000))  # It follows YEAR.
NODES = pd.DataFrame({"year": np.where(np.arange(2000) < 200, np.nan, YEAR), "side": SIDE})


def sample(m, seed):
    """Each attribute raises both the chance of a link and, beyond that, the score."""
    rng = np.random.default_rng(seed)
    pairs = rng.integers(len(NODES), size=(m, 2))
    same_year, same_side = (codes[pairs[:, 0]] == codes[pairs[:, 1]] for codes in (YEAR, SIDE))
    y = rng.random(m) < 0.3 + 0.2 * same_year + 0.2 * same_side
    return rng.normal(size=m) + 2 * y + 1.5 * same_year - same_side, pairs, y


def gap(scores, pairs, column, among=True):
    first, second = NODES[column].to_numpy()[pairs.T]
    is_known = ~np.isnan(first + second) & among
    same, cross = scores[is_known & (first == second)], scores[is_known & (first != second)]
    return ks_2samp(same, cross, method="asymp").statistic


def held_out(**options):
    scores, pairs, y = sample(30_000, seed=0)
    repair = ScoreRepair(**options).fit(scores, pairs, sensitive_features=NODES, y_true=y)
    scores, pairs, y = sample(30_000, seed=1)
    return scores, repair.transform(scores, pairs, sensitive_features=NODES), pairs, y


@pytest.mark.parametrize("strength", [0.5, 1])
def test_independence_removes_that_share_of_each_gap(strength):
    old, new, pairs, _ = held_out(strength=strength)
    for column in NODES:
        assert gap(new, pairs, column) < (1 - strength) * gap(old, pairs, column) + 0.025
    assert gap(new, pairs, "year") > (1 - strength) * gap(old, pairs, "year") - 0.025


def test_separation_closes_both_gaps_of_each_attribute():
    old, new, pairs, y = held_out(criterion="separation")
    for column in NODES:
        assert gap(old, pairs, column, y) > 0.15
        assert max(gap(new, pairs, column, y), gap(new, pairs, column, ~y)) < 0.04


def test_sufficiency_closes_each_gap():
    old, new, pairs, y = held_out(criterion="sufficiency")
    for column in NODES:
        options = {"sensitive_features": NODES[column], "y_true": y, "intervals": False}
        assert audit_links(old, pairs, **options).sufficiency.value > 0.08
        assert audit_links(new, pairs, **options).sufficiency.value < 0.03


def test_a_saved_repair_finds_its_columns_by_name(tmp_path):
    scores, pairs, _ = sample(2000, seed=0)
    repair = ScoreRepair()
    new = repair.fit_transform(scores, pairs, sensitive_features=NODES)
    fairweave.save(repair, tmp_path / "repair.fw")
    loaded = fairweave.load(tmp_path / "repair.fw")
    swapped = NODES[["side", "year"]]
    assert np.array_equal(loaded.transform(scores, pairs, sensitive_features=swapped), new)
    with pytest.raises(InputError, match="2 sensitive columns, not 1"):
        loaded.transform(scores, pairs, sensitive_features=YEAR)
    with pytest.raises(InputError, match="learned for the groups in"):
        loaded.transform(scores, pairs, sensitive_features=NODES.rename(columns={"side": "dorm"}))


def test_an_attribute_without_cross_pairs_is_named_and_the_other_repaired():
    scores, pairs, _ = sample(6000, seed=0)
    kept = SIDE[pairs[:, 0]] == SIDE[pairs[:, 1]]
    with pytest.warns(FairweaveWarning, match="'side' is not repaired"):
        new = ScoreRepair().fit_transform(scores[kept], pairs[kept], sensitive_features=NODES)
    assert gap(new, pairs[kept], "year") < 0.01
