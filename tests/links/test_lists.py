"""The list policy on candidates that no model of ours made, with users and items as two sides."""

import subprocess
import sys

import numpy as np
import pytest

from fairweave._inputs.pairs import CROSS, NEITHER, NO_GROUP, PAIR_TYPES, SAME, PairTyping
from fairweave.links.lists import NO_TARGET, Candidates, ListPolicy

N_USERS, N_ITEMS, K = 40, 70, 8
RNG = np.random.default_rng(0)
TYPING = PairTyping(
    RNG.choice(np.int32([NO_GROUP, 0, 1, 3]), N_USERS),  # No item is in group 3.
    RNG.choice(np.int32([NO_GROUP, 0, 1, 2]), N_ITEMS),
)
TYPES = np.array(
    [
        [NEITHER if NO_GROUP in (u, i) else SAME if u == i else CROSS for i in TYPING.target_groups]
        for u in TYPING.source_groups
    ]
)
SCORES = RNG.normal(size=TYPES.shape) + (TYPES == SAME)


@pytest.fixture
def candidates():
    of_type = TYPES[:, None] == np.array(PAIR_TYPES)[:, None]
    masked = np.where(of_type, SCORES[:, None], -np.inf)
    targets = np.argsort(-masked, axis=2)[..., :K]
    scores = np.take_along_axis(masked, targets, axis=2)
    targets[np.isinf(scores)] = NO_TARGET
    return Candidates(np.arange(N_USERS), targets, scores, of_type.sum(axis=2))


def items_of(lists):
    return lists.pairs[:, 1].reshape(N_USERS, K)


def test_types_and_their_counts_on_two_sides(candidates):
    assert np.array_equal(TYPING.types(np.argwhere(TYPES >= 0)), TYPES.ravel())
    assert np.array_equal(TYPING.count_targets(np.arange(N_USERS)), candidates.n_eligible)


def test_by_default_the_scores_decide(candidates):
    lists = ListPolicy(TYPING).make_lists(candidates)
    assert np.array_equal(items_of(lists), np.argsort(-SCORES)[:, :K])


def test_every_prefix_meets_the_quota_where_both_types_exist(candidates):
    items = items_of(ListPolicy(TYPING, strength=1, cross_share=0.3).make_lists(candidates))
    types = np.take_along_axis(TYPES, items, axis=1)
    excess = (types == CROSS).cumsum(axis=1) - 0.3 * (types != NEITHER).cumsum(axis=1)
    assert abs(excess[TYPING.source_groups != 3]).max() < 1
    assert (items != NO_TARGET).all()


def test_sufficiency_ranks_by_the_repaired_scores_and_leaves_the_candidates(candidates):
    def repair(scores, pairs):
        return scores - (TYPING.types(pairs) == SAME)

    before = candidates.scores.copy()
    items = items_of(ListPolicy(TYPING, "sufficiency", 1, repair=repair).make_lists(candidates))
    repaired = np.where(TYPES == NEITHER, -np.inf, SCORES - (TYPES == SAME))
    for user, shown in enumerate(items):
        compared = shown[TYPES[user, shown] != NEITHER]
        assert np.array_equal(compared, np.argsort(-repaired[user])[: len(compared)])
    assert np.array_equal(candidates.scores, before)


def test_repair_and_lists_load_no_model():
    code = (
        "import sys, fairweave.links.lists; from fairweave import ScoreRepair;"
        "assert not {'fairweave.links.predictor', 'fairweave.links.search'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
