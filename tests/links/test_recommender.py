import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import fairweave
from fairweave import FairRecommender, FairweaveWarning, InputError, Probabilities

N_USERS, N_ITEMS = 900, 128
SEXES = np.where(np.arange(N_USERS) % 3 == 0, "f", "m")


def make_likes(seed=0):
    """Eight tastes, of which women favor the first four."""
    rng = np.random.default_rng(seed)
    tastes = rng.integers(4, size=N_USERS) + 4 * (
        rng.random(N_USERS) < (0.3 + 0.4 * (SEXES == "m"))
    )
    chances = np.where(tastes[:, None] == np.arange(N_ITEMS) % 8, 0.3, 0.02)
    return rng.random((N_USERS, N_ITEMS)) < chances * np.linspace(1.7, 0.3, N_ITEMS)


LIKES = make_likes()


def fit(interactions=LIKES, groups=SEXES, fit_options=None, **options):
    model = FairRecommender(**{"random_state": 0, **options})
    return model.fit(interactions, sensitive_features=groups, **fit_options or {})


def table(lists, k=10):
    return lists.pairs[:, 1].reshape(-1, k)


def audience_gaps(lists, is_member, item_groups=None):
    """The gap of each audience of 100 or more."""
    users, items = lists.pairs.T
    shown_in = items if item_groups is None else item_groups[items]
    sizes = np.bincount(shown_in)
    shares = np.bincount(shown_in, is_member[users]) / sizes.clip(1)
    return abs(shares - is_member.mean())[sizes >= 100]


@pytest.fixture(scope="module")
def model():
    return fit()


def test_the_base_model_finds_held_out_items_and_its_scores_are_chances():
    is_hidden = np.random.default_rng(1).random(LIKES.shape) < 0.2
    lists = fit(LIKES & ~is_hidden, strength=0).recommend()
    assert not (LIKES & ~is_hidden)[tuple(lists.pairs.T)].any()
    assert (np.diff(lists.scores.reshape(-1, 10)) <= 0).all()
    # An unseen item of the user's own taste is a hit with a chance near .08, any other .004.
    hit_rate = (LIKES & is_hidden)[tuple(lists.pairs.T)].mean()
    assert hit_rate > 0.06
    assert 0.8 < lists.scores.mean() / hit_rate < 1.6  # On a log so small, they run high.


def test_the_base_model_never_sees_the_groups(model):
    other = fit(groups=np.arange(N_USERS) % 5, strength=0, n_jobs=1)
    np.testing.assert_array_equal(other.recommend().pairs, model.with_strength(0).recommend().pairs)


def test_audiences_mirror_the_users(model):
    before, after = model.with_strength(0).recommend(), model.recommend()
    assert audience_gaps(before, SEXES == "f").max() > 0.1
    assert audience_gaps(after, SEXES == "f").max() <= 0.02
    np.testing.assert_array_equal(table(after)[:, 0], table(before)[:, 0])
    assert not LIKES[tuple(after.pairs.T)].any()
    assert (np.diff(np.sort(table(after))) > 0).all()
    np.testing.assert_array_equal(table(model.recommend([7, 3])), table(after)[[7, 3]])


def test_items_that_only_men_have_had_reach_women_too():
    kinds = np.arange(200) % 2
    is_own = (SEXES == "m")[:, None] == kinds
    likes = np.random.default_rng(2).random(is_own.shape) < 0.15 * is_own
    fair = fit(likes, fit_options={"item_groups": kinds}, k=4)
    assert audience_gaps(fair.with_strength(0).recommend(), SEXES == "f", kinds).min() > 0.3
    assert audience_gaps(fair.recommend(), SEXES == "f", kinds).max() <= 0.02


def test_item_groups_get_their_share_of_the_catalogue():
    likes = LIKES.copy()
    likes[:, 96:] = False  # A quarter of the items is new.
    ages = np.where(np.arange(N_ITEMS) < 96, "old", "new")
    lists = fit(likes, fit_options={"item_groups": ages}, exposure="proportional").recommend()
    share = np.average(lists.pairs[:, 1] >= 96, weights=1 / np.log2(lists.ranks + 1))
    assert share == pytest.approx(0.25, rel=0.05)


def test_probabilities_are_met_in_expectation():
    chances = np.where(SEXES == "f", 0.8, 0.1)
    groups = Probabilities(pd.DataFrame({"f": chances, "m": 1 - chances}))
    uncertain = fit(groups=groups)
    assert audience_gaps(uncertain.recommend(), chances).max() <= 0.02
    new = Probabilities(pd.DataFrame({"f": [0.8], "m": [0.2]}))
    assert len(uncertain.recommend_new([[1, 9]], sensitive_features=new).pairs) == 10


@pytest.mark.parametrize("given", ["times", "weights"])
def test_times_and_weights_are_used_where_they_help(given):
    """Each user has a fading taste, and a present one with later times or higher ratings."""
    rng = np.random.default_rng(3)
    tastes = np.array([rng.choice(12, 2, replace=False) for _ in range(N_USERS)])
    is_present = np.arange(10) >= 4
    picks = np.argsort(rng.random((N_USERS, 10)))
    items = tastes[:, is_present.astype(int)] + 12 * picks
    pairs = np.column_stack([np.repeat(np.arange(N_USERS), 10), items.ravel()])
    values = np.tile(np.arange(10) if given == "times" else 1 + 4 * is_present, N_USERS)
    if given == "weights":  # The fading taste is spread over the whole catalogue.
        pairs[values == 1, 1] = rng.integers(N_ITEMS, size=(values == 1).sum())
    learned = fit(pairs, fit_options={given: values}, strength=0, k=2)

    two_tastes = np.argwhere(~np.eye(12, dtype=bool))
    histories = two_tastes.repeat(3, axis=1) + np.tile([0, 12, 24], 2)
    marks = {given: [[1, 1, 1, 5, 5, 5]] * len(histories)}
    lists = learned.recommend_new(histories, sensitive_features=["f"] * len(histories), **marks)
    of_present_taste = lists.pairs[:, 1] % 12 == two_tastes[lists.pairs[:, 0], 1]
    assert of_present_taste.mean() > 0.8  # Without the marks it would be a half.


def test_disliked_and_excluded_items_are_never_shown_and_say_nothing(model):
    plain = model.with_strength(0)
    best = table(plain.recommend())[:, :1]
    ratings = LIKES.astype(float)
    np.put_along_axis(ratings, best, -1, axis=1)
    disliked = fit(sparse.csr_array(ratings), strength=0)
    np.testing.assert_allclose(disliked.model_.filters.basis, model.model_.filters.basis, atol=1e-3)
    assert not (table(disliked.recommend()) == best).any()
    pairs = np.column_stack([np.arange(N_USERS), best])
    excluding = fit(fit_options={"exclude": pairs}, strength=0)
    np.testing.assert_array_equal(excluding.recommend().pairs, disliked.recommend().pairs)


def test_exclusions_beyond_the_prepared_candidates_still_give_full_lists(model):
    unseen = np.flatnonzero(~LIKES[5])
    exclude = np.column_stack([np.full(len(unseen) - 10, 5), unseen[10:]])
    lists = model.with_strength(0).recommend([5, 6], exclude=exclude)
    assert sorted(table(lists)[0]) == unseen[:10].tolist()


def test_longer_lists_begin_with_the_shorter_ones_at_strength_0(model):
    plain = model.with_strength(0)
    longer = table(plain.recommend(k=100), 100)
    np.testing.assert_array_equal(longer[:, :3], table(plain.recommend(k=3), 3))
    assert len(plain.recommend([0], k=1000).pairs) == N_ITEMS - LIKES[0].sum()


def test_a_new_user_gets_the_list_of_a_known_one_with_the_same_items(model):
    plain = model.with_strength(0)
    histories = [np.flatnonzero(row) for row in LIKES]
    np.testing.assert_array_equal(
        plain.recommend_new(histories, sensitive_features=SEXES).pairs, plain.recommend().pairs
    )
    new = model.recommend_new(histories, sensitive_features=SEXES)
    assert np.mean(table(new) == table(model.recommend())) > 0.9

    cold = plain.recommend_new([[], []], sensitive_features=["f", None], k=3, exclude=[(1, 0)])
    popularity = LIKES.sum(axis=0)
    assert popularity[table(cold, 3)[0]].tolist() == sorted(popularity)[:-4:-1]


def test_a_saved_model_gives_the_same_lists(model, tmp_path):
    fairweave.save(model, tmp_path / "model")
    loaded = fairweave.load(tmp_path / "model")
    for each in (
        lambda m: m.recommend(),
        lambda m: m.recommend_new([[3]], sensitive_features=["f"]),
    ):
        np.testing.assert_array_equal(each(loaded).pairs, each(model).pairs)
        np.testing.assert_array_equal(each(loaded).scores, each(model).scores)
    assert clone(loaded).get_params()["k"] == 10


def test_a_labelled_frame_is_matched_by_label():
    frame = pd.DataFrame(
        LIKES[:60, :20], [f"u{i}" for i in range(60)], [f"i{i}" for i in range(20)]
    )
    sexes = pd.Series(SEXES[:60], frame.index)
    kinds = pd.Series(["a"] * 5 + ["b"] * 15, frame.columns)
    fitted = fit(frame, sexes[::-1], {"item_groups": kinds[::-1]}, strength=0)
    assert np.array(fitted.groups_.names)[fitted.groups_.codes].tolist() == sexes.tolist()
    assert (
        fitted.lists_.reranker.policy_.population.items.groups.codes.tolist() == [0] * 5 + [1] * 15
    )


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 6)), min_size=1, max_size=40))
def test_any_tiny_log_gives_lists_of_all_unseen_items(pairs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FairweaveWarning)
        lists = fit(pairs, ["f", "m"] * 3).recommend()
    n_items = max(item for _, item in pairs) + 1
    unseen = {(user, item) for user in range(6) for item in range(n_items)} - set(pairs)
    assert sorted(map(tuple, lists.pairs.tolist())) == sorted(unseen)
    assert ((lists.scores >= 0) & (lists.scores <= 1)).all()


@pytest.mark.parametrize(
    ("interactions", "options", "message"),
    [
        ([], {}, "nothing to learn"),
        ([(0, 1)], {"weights": [0]}, "nothing to learn"),
        ([("a", "b")], {}, "For ids"),
        ([(4, 1)], {}, "users run from 0 to 3"),
        ([(0, 2)], {"item_groups": ["a", "b"]}, "items from 0 to 1"),
        ([(0, 10**12)], {}, "past the limit"),
        ([(0, 1)], {"weights": [np.nan]}, "weight of user 0 and item 1"),
        ([(0, 1)], {"times": ["monday"]}, "times must be one number"),
        (np.ones((3, 5)), {}, "3 rows, but sensitive_features 4"),
        (np.ones((4, 5)), {"times": [1]}, "times needs interactions as pairs"),
    ],
)
def test_bad_input_gets_one_line(interactions, options, message):
    with pytest.raises(InputError, match=message):
        fit(interactions, ["f", "m"] * 2, options)


@pytest.mark.parametrize(
    ("histories", "message"),
    [([3, 7], "a sequence for each user"), ([["a"]], "item numbers"), ([[128]], "0 to 127")],
)
def test_bad_histories_get_one_line(model, histories, message):
    with pytest.raises(InputError, match=message):
        model.recommend_new(histories, sensitive_features=["f"])
