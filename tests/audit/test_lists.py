from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import ndcg_score

from fairweave import InputError, Probabilities, audit_recommendations, compare_recommendations
from fairweave.audit import audit_list_test

N, K = 150, 5


def random_lists(seed, n_targets=N, n_sources=N, k=K):
    """Lists that never show a source's own number."""
    rng = np.random.default_rng(seed)
    targets = [rng.choice(np.setdiff1d(range(n_targets), u), k, False) for u in range(n_sources)]
    pairs = np.column_stack([np.repeat(range(n_sources), k), np.ravel(targets)])
    return pairs, np.tile(np.arange(1, k + 1), n_sources)


def random_links(seed, density):
    links = np.random.default_rng(seed).random((N, N)) < density
    np.fill_diagonal(links, False)
    return links


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    return {"sex": rng.choice(["f", "m", ""], N, p=[0.5, 0.4, 0.1]), "year": rng.choice(3, N)}


@pytest.mark.parametrize("directed", [False, True])
def test_each_attribute_matches_brute_force(people, directed):
    pairs, ranks = random_lists(1)
    given = random_links(2, 0.05)
    edges = given if directed else given | given.T
    audit = audit_recommendations(
        pairs, ranks, sensitive_features=people, adjacency=given, directed=directed
    )
    assert [each.attribute for each in audit.attributes] == ["sex", "year"]
    for attribute, labels in zip(audit.attributes, people.values(), strict=True):
        labels = labels.astype(str)
        known = labels != ""
        gaps = {}
        for row in attribute.by_group:
            is_member = labels == row.group.replace("unknown", "")
            shown = np.average(is_member[pairs[:, 1]], weights=1 / np.log2(ranks + 1))
            assert row.exposure.ratio == pytest.approx(shown / is_member.mean())
            if row.group == "unknown":
                assert row.shares is None
                continue
            own = is_member[pairs[:, 0]] & known[pairs[:, 1]]
            crosses = ~is_member[pairs[own, 1]]
            free = ~edges & ~np.eye(N, dtype=bool) & known
            parity = np.mean([(~is_member[free[u]]).mean() for u in pairs[own, 0]])
            linked = np.nonzero(edges[is_member] & known)[1]
            assert row.shares.cross_share == pytest.approx(crosses.mean())
            assert row.shares.parity == pytest.approx(parity)
            assert row.shares.edge_share == pytest.approx((~is_member[linked]).mean())
            gaps[row.group] = abs(crosses.mean() - parity)
        assert attribute.parity_gap.value == pytest.approx(max(gaps.values()))
        assert attribute.parity_gap.group == max(gaps, key=gaps.get)


def test_first_places_bound_what_is_reachable():
    groups = np.repeat(["few", "many"], [10, 190])
    few = [[(u, (u + 1) % 10), *[(u, 10 + 3 * u + i) for i in range(3)]] for u in range(10)]
    lists = np.reshape(few, (-1, 2)), np.tile([1, 2, 3, 4], 10)
    (attribute,) = audit_recommendations(*lists, sensitive_features=groups).attributes
    shares = attribute.by_group[0].shares
    assert (shares.cross_share, shares.reachable) == (0.75, 0.75)
    assert attribute.cross_gap.value == 0
    assert attribute.parity_gap.value == pytest.approx(190 / 199 - 0.75)
    assert attribute.absent_groups == ("many",)
    (wanted,) = audit_recommendations(
        *lists, sensitive_features=groups, target={"FEW": 0.5}
    ).attributes
    assert wanted.cross_gap.value == 0.25


def test_accuracy_matches_scikit_learn(people):
    pairs, ranks = random_lists(3)
    pairs, ranks = pairs[pairs[:, 0] >= 20], ranks[pairs[:, 0] >= 20]
    held_out = random_links(4, 0.02)
    held_out[*pairs[::4].T] = True
    held_out |= held_out.T
    audit = audit_recommendations(
        pairs, ranks, sensitive_features=people, held_out=np.argwhere(np.triu(held_out))
    )
    scores = np.zeros((N, N))
    scores[*pairs.T] = 1 / ranks
    tested = held_out.any(axis=1) & scores.any(axis=1)
    in_year = audit.attributes[1].by_group[2].accuracy
    for found, rows in (audit.accuracy, tested), (in_year, tested & (people["year"] == 2)):
        hits = scores[rows] * held_out[rows]
        assert found.recall == pytest.approx(((hits > 0).sum(1) / held_out[rows].sum(1)).mean())
        assert found.found == pytest.approx((hits > 0).sum() / held_out[rows].sum())
        assert found.ndcg == pytest.approx(ndcg_score(held_out[rows], scores[rows], k=K))
        assert found.mrr == pytest.approx(hits.max(axis=1).mean())
        assert found.n_first_hits == (hits == 1).sum()
    assert audit.held_out_coverage.n_covered == held_out[20:].sum()


def test_a_repeated_hit_counts_once():
    audit = audit_recommendations(
        [[0, 1], [0, 1]], [2, 1], sensitive_features=[0, 1], held_out=[[0, 1]]
    )
    assert (audit.accuracy.recall, audit.accuracy.ndcg, audit.accuracy.n_hits) == (1, 1, 1)


def test_a_directed_graph_is_directed_by_default():
    lists = [[0, 2], [2, 0]], [1, 1]
    context = {"sensitive_features": [0, 0, 1], "held_out": [[0, 2]]}
    directed = nx.DiGraph([(0, 1), (1, 2)])
    assert audit_recommendations(*lists, adjacency=directed, **context).accuracy.n_links == 1
    assert (
        audit_recommendations(*lists, adjacency=nx.Graph(directed), **context).accuracy.n_links == 2
    )


def test_scores_and_k_give_the_same_as_ranks(people):
    pairs, ranks = random_lists(5)
    order = np.random.default_rng(0).permutation(len(pairs))
    by_score = audit_recommendations(
        pairs[order], scores=-3.0 * ranks[order], k=3, sensitive_features=people
    )
    top = order[ranks[order] <= 3]
    assert by_score == audit_recommendations(pairs[top], ranks[top], sensitive_features=people)
    with pytest.raises(InputError, match="ranks or scores"):
        audit_recommendations(pairs, sensitive_features=people)


def test_concentration_counts():
    pairs = [[u, 0] for u in range(1, 120)] + [[0, 1], [2, 1], [1, 2]]
    found = audit_recommendations(pairs, [1] * 122, sensitive_features=[0, 1] * 60).concentration
    assert (found.most_shown, found.n_never_shown, found.top_share) == (119, 117, 121 / 122)


def test_probabilities_give_the_mean_counts_of_all_labellings():
    rng = np.random.default_rng(0)
    chance = np.r_[rng.random(6), [0, 1] * 12]
    pairs, ranks = random_lists(6, n_targets=30, n_sources=30)
    given = Probabilities(np.column_stack([1 - chance, chance]))
    audit = audit_recommendations(pairs, ranks, sensitive_features=given, held_out=pairs[::3])
    n_cross = n_own = exposure = 0
    for drawn in product([0, 1], repeat=6):
        weight = np.prod(np.where(drawn, chance[:6], 1 - chance[:6]))
        source, target = np.r_[drawn, chance[6:]][pairs.T]
        n_cross += weight * np.sum(source * (1 - target))
        n_own += weight * source.sum()
        exposure += weight * np.average(target, weights=1 / np.log2(ranks + 1))
    second = audit.attributes[0].by_group[1]
    assert second.shares.cross_share == pytest.approx(n_cross / n_own)
    assert second.exposure.exposure_share == pytest.approx(exposure)
    assert audit.by_rank[-1].cumulative_cross_share == pytest.approx(audit.cross_share)
    assert 0 < audit.reliability < 1


def test_audiences_match_brute_force(people):
    pairs, ranks = random_lists(7, n_targets=7)
    pairs[:40:K, 1] = 8  # Too rare to count as an item.
    genres = np.array([*"aabbbcc", "c", "d"])
    sex = people["sex"]
    audit = audit_recommendations(pairs, ranks, sensitive_features=sex, item_groups=genres)
    each = audit_recommendations(pairs, ranks, sensitive_features=sex, item_groups="each")
    viewers = sex[pairs[:, 0]]
    women = np.mean(sex[sex != ""] == "f")

    def gap(rows):
        return abs(np.mean(viewers[rows & (viewers != "")] == "f") - women)

    by_genre = [gap(genres[pairs[:, 1]] == genre) for genre in "abc"]
    often = np.flatnonzero(np.bincount(pairs[viewers != "", 1]) >= 100)
    (found,) = audit.attributes
    assert [row.gap for row in found.audiences.by_item_group] == pytest.approx([*by_genre, None])
    assert found.audience_gap.value == pytest.approx(max(by_genre))
    assert 0 < len(often) == each.attributes[0].audiences.n_items < 7
    assert each.attributes[0].audience_gap.value == pytest.approx(
        max(gap(pairs[:, 1] == item) for item in often)
    )
    shown = np.average(genres[pairs[:, 1]] == "a", weights=1 / np.log2(ranks + 1))
    assert audit.item_exposure[0].by_group[0].ratio == pytest.approx(shown / (2 / 9))
    assert audit.cross_share is None


def test_a_user_may_be_shown_the_item_of_their_own_number():
    seen = sparse.csr_array(([1], ([0], [0])), shape=(2, 5))
    audit = audit_recommendations(
        [[0, 0], [1, 1]], [1, 1], sensitive_features=["f", "m"], item_groups="each", held_out=seen
    )
    assert (audit.n_pairs, audit.accuracy.recall, audit.concentration.n_never_shown) == (2, 1, 3)


def test_one_group_of_users_has_no_audience_gap():
    pairs = [[user, 0] for user in range(100)]
    groups = ["f"] * 100 + ["m"] * 20
    audit = audit_recommendations(pairs, [1] * 100, sensitive_features=groups, item_groups="each")
    assert audit.attributes[0].audience_gap.value is None


def test_a_heavy_loss_must_be_more_than_chance():
    groups = np.repeat(["harmed", "noisy", "spared", "tiny"], [60, 12, 73, 5])
    before = np.column_stack([range(N), np.roll(range(N), 1)])
    held_out = before.copy()
    held_out[62:72, 1] = 0  # Only two of "noisy" ever had a hit.
    after = before.copy()
    after[np.r_[:30, 60, 72:76, 145:150], 1] = 100
    ranks = np.ones(N, int)
    change = compare_recommendations(
        (after, ranks), (before, ranks), sensitive_features=groups, held_out=held_out, directed=True
    ).change
    assert [each.group for each in change.recall] == ["harmed", "noisy", "spared"]
    assert [each.group for each in change.heavy_losses] == ["harmed"]
    harmed, noisy, _ = change.recall
    assert (harmed.loss, noisy.loss) == (0.5, 0.5)
    assert harmed.margin == pytest.approx(1.96 * stats.sem(np.arange(60) < 30))
    assert change.kept.n_covered == change.first_kept.n_covered == N - 40


def test_unnamed_attributes_stay_apart(people):
    columns = np.column_stack([people["year"], people["year"][::-1]])
    lists = random_lists(0)
    found = compare_recommendations(lists, lists, sensitive_features=columns, held_out=lists[0])
    assert len({(each.attribute, each.group) for each in found.change.recall}) == 6


@pytest.mark.parametrize("item_groups", [None, "each"])
def test_popularity_matches_lists_built_by_hand(people, item_groups):
    edges = random_links(8, np.linspace(0, 0.5, N))
    held_out = random_links(9, np.linspace(0, 0.3, N)) & ~edges
    order = np.argsort(-edges.sum(axis=0), kind="stable")
    is_free = ~edges if item_groups else ~edges & ~np.eye(N, dtype=bool)
    popular = [(u, v) for u in range(N) for v in order[is_free[u, order]][:K]]
    lists = {0: random_lists(0), 0.5: (popular, np.tile(range(1, K + 1), N)), 1: random_lists(1)}
    test = audit_list_test(
        lists,
        strength=1,
        sensitive_features=people,
        adjacency=np.argwhere(edges),
        held_out=np.argwhere(held_out),
        directed=True,
        item_groups=item_groups,
    )
    assert test.popularity.n_hits > 100
    assert test.popularity == test.curve[1].accuracy
    assert test.popularity_by_group == test.curve[1].by_group
    assert test.comparison.before.accuracy == test.curve[0].accuracy
    assert test.comparison.after.accuracy == test.curve[2].accuracy


@pytest.mark.parametrize("sources", ["other", "same", "same and together"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_kept_entries_match_a_set_though_pairs_repeat(dtype, sources, monkeypatch):
    monkeypatch.setattr("fairweave.audit.links._list_inputs._BLOCK", 7)
    rng = np.random.default_rng(0)
    after, before = rng.integers([[0, 10]], [[10, 20]], size=(2, 150, 2)).astype(dtype) * 3000
    if sources != "other":
        after[:, 0] = before[:, 0] = (
            after[:, 0] if sources == "same" else np.sort(after[:, 0])[::-1]
        )
    ranks = rng.integers(1, 4, size=150).astype(dtype)
    groups = np.arange(60_000) % 2
    change = compare_recommendations(
        (after, ranks), (before, ranks), sensitive_features=groups
    ).change
    for found, rows in ((change.kept, ranks > 0), (change.first_kept, ranks == 1)):
        shown = set(map(tuple, after[rows]))
        assert found.n_covered == sum(tuple(pair) in shown for pair in before[rows])
