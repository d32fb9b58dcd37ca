import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from fairweave import FairLinkPredictor, FairweaveWarning, InputError, audit_links, split_edges
from fairweave._inputs.adjacency import as_adjacency
from fairweave.datasets import make_biased_graph
from fairweave.links.predictor._evidence import Evidence
from fairweave.links.predictor._profiles import starting_profiles
from fairweave.links.search import _top_targets, inputs_of, walks_on
from tests.links.signals import signals_of

N = 900


@pytest.fixture(scope="module")
def network():
    """Near points link, and more often if they are in the same one of three groups."""
    rng = np.random.default_rng(0)
    X, groups = rng.random((N, 2)), rng.choice(3, N, p=[0.5, 0.3, 0.2])
    chance = np.exp(-80 * ((X[:, None] - X) ** 2).sum(axis=2)) * (
        0.15 + 0.6 * (groups[:, None] == groups)
    )
    graph = as_adjacency(np.triu(rng.random((N, N)) < chance))
    return graph, np.c_[X, groups + rng.normal(size=N) / 2], groups


def fit(graph, X, groups, **options):
    return FairLinkPredictor(random_state=0, **options).fit(graph, X, sensitive_features=groups)


@pytest.fixture(scope="module")
def model(network):
    return fit(*network)


def is_cross(pairs, groups):
    return groups[pairs[:, 0]] != groups[pairs[:, 1]]


def test_signals_match_matrix_powers():
    graph = as_adjacency(sparse.random_array((40, 40), density=0.08, rng=0) * 3)
    A, pairs = graph.toarray(), np.argwhere(np.ones((40, 40)))
    root = np.maximum(A.sum(axis=1), 1) ** -0.5
    paths = np.stack([A @ A, A * root**2 @ A, A @ (root[:, None] * A * root) @ A], axis=2)
    found = signals_of(walks_on(graph, 40), pairs)
    assert np.allclose(found[:, :3] ** 2, paths.reshape(-1, 3), rtol=1e-5)
    assert np.allclose(found[:, 7], np.log1p(A.sum(axis=1))[pairs].sum(axis=1))
    assert np.diff(walks_on(graph, 3).outer.indptr).max() == 3


def test_cosines_match_dense_smoothing(network):
    graph, X, _ = network
    start, _ = starting_profiles(X, N, np.random.default_rng(0))
    root = (graph.sum(axis=1) + 1) ** -0.5
    S, pairs = root[:, None] * (graph.toarray() + np.eye(N)) * root, np.c_[0:100, 100:200]
    H = normalize(S @ S @ (X - X.mean(axis=0)) / X.std(axis=0))
    nodes = Evidence.of(graph, start, directed=False).nodes
    found = inputs_of(nodes, pairs)[:, :10].reshape(100, 5, 2)
    assert np.allclose(found[:, 2, 0], (H[:100] * H[100:200]).sum(axis=1), atol=1e-4)


@pytest.mark.parametrize(
    "features", [lambda X: None, np.array, lambda X: X + 1e4, sparse.csr_array]
)
def test_it_predicts_and_closes_the_gap(network, features):
    graph, X, groups = network
    gaps = []
    for seed in range(3):
        train, pairs, y = split_edges(graph, test_size=0.2, random_state=seed)
        model, cross = fit(train, features(X), groups), is_cross(pairs, groups)
        raw, fair = model.with_strength(0).predict_proba(pairs), model.predict_proba(pairs)
        assert roc_auc_score(y, raw) > 0.93
        assert ks_2samp(raw[cross], raw[~cross]).statistic > 0.3
        gaps.append(ks_2samp(fair[cross], fair[~cross]).statistic)
    assert np.mean(gaps) < 0.08  # Two samples of this size from one distribution give 0.04.


def test_unrepaired_lists_are_the_best_scores_among_non_neighbors(network, model):
    raw = model.with_strength(0)
    scores = raw.decision_function(np.argwhere(np.ones((50, N)))).reshape(50, N)
    scores[(network[0][:50].toarray() + np.eye(50, N)) > 0] = -np.inf
    lists = raw.recommend(range(50), k=7)
    assert np.allclose(lists.scores.reshape(50, 7), -np.sort(-scores)[:, :7], atol=1e-4)
    assert np.allclose(lists.scores, scores[tuple(lists.pairs.T)], atol=1e-4)
    assert lists.ranks.tolist() == [1, 2, 3, 4, 5, 6, 7] * 50


def test_every_prefix_has_the_cross_share_of_the_candidates(network):
    graph, _, groups = network
    model = fit(*network, per_list=True)
    lists = model.recommend(k=10)
    is_candidate = (graph.toarray() + np.eye(N)) == 0
    share = (is_candidate & (groups[:, None] != groups)).sum(axis=1) / is_candidate.sum(axis=1)
    excess = is_cross(lists.pairs, groups).reshape(N, 10).cumsum(axis=1) - np.outer(
        share, range(1, 11)
    )
    assert abs(excess).max() < 1
    assert abs(excess.mean(axis=0)).max() < 0.01
    assert is_candidate[tuple(lists.pairs.T)].all()
    assert len(np.unique(lists.pairs, axis=0)) == 10 * N
    assert np.array_equal(model.recommend(17, k=4).pairs, lists.pairs[170:174])


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_target_share(network, share):
    pairs = fit(*network, cross_share=share).recommend().pairs
    assert is_cross(pairs, network[2]).mean() == pytest.approx(share, abs=0.002)


def test_separation_finds_both_types_of_links_equally_often(network):
    graph, X, groups = network
    train, pairs, y = split_edges(graph, test_size=0.15, random_state=0)
    model, links = (
        fit(train, X, groups, criterion="separation"),
        np.r_[pairs[y == 1], pairs[y == 1, ::-1]],
    )
    gaps = []
    for each in (model.with_strength(0), model):
        found = np.isin(links @ [N, 1], each.recommend().pairs @ [N, 1])
        gaps.append(
            abs(found[is_cross(links, groups)].mean() - found[~is_cross(links, groups)].mean())
        )
    assert gaps[1] < 0.06 < gaps[0]


def test_sufficiency_ranks_by_the_repaired_scores(network):
    model = fit(*network, criterion="sufficiency", exposure=None)
    lists = model.recommend(range(100))
    assert (np.diff(lists.scores.reshape(100, 10)[:, 1:]) <= 0.01).all()
    assert np.allclose(lists.scores, model.decision_function(lists.pairs), atol=0.01)


def test_repairing_the_unrepaired_logits_gives_the_scores(model):
    pairs = np.random.default_rng(0).integers(N, size=(500, 2))
    logits = model.with_strength(0).decision_function(pairs)
    assert np.array_equal(model.repair(logits, pairs), model.decision_function(pairs))


@pytest.mark.parametrize("spread", [8, 150])
def test_weights_of_any_spread_leave_the_structure_visible(network, spread):
    graph, _, groups = network
    weighted = sparse.triu(graph).tocsr()
    weighted.data = np.exp(spread * np.random.default_rng(0).normal(size=weighted.nnz))
    train, pairs, y_true = split_edges(weighted, random_state=0)
    plain, found = (
        roc_auc_score(y_true, fit(form, None, groups, strength=0).decision_function(pairs))
        for form in (train > 0, train)
    )
    assert found > plain - 0.05


@pytest.mark.parametrize("criterion", ["independence", "separation", "sufficiency"])
def test_exempt_nodes_keep_their_lists_and_their_exposure(network, criterion):
    model = fit(
        *network, criterion=criterion, exposure=None, exempt_groups=[2], exempt_nodes=[0, 1]
    )
    groups = network[2]
    fair, raw = model.recommend().pairs, model.with_strength(0).recommend().pairs
    is_exempt = (groups == 2) | (np.arange(N) < 2)
    involved = is_exempt[raw].any(axis=1)
    assert np.array_equal(is_exempt[fair].any(axis=1), involved)
    assert np.array_equal(fair[involved], raw[involved])
    assert not np.array_equal(fair, raw)
    with pytest.raises(InputError, match="no group '7'"):
        fit(*network, exempt_groups=[7])


@pytest.mark.parametrize(("mean_degree", "n_features"), [(3, 12), (16, 0)])
def test_shortlists_find_nearly_all_of_the_best(mean_degree, n_features):
    n = _top_targets.ALL_PAIRS_UP_TO + 1000
    graph, groups, _, X = make_biased_graph(
        n, mean_degree=mean_degree, n_groups=3, n_features=n_features, random_state=0
    )
    model, nodes = fit(graph, X, groups, exempt_nodes=range(0, n, 50)), np.arange(0, n, 20)
    truth, found = (model.recommend(nodes, exhaustive=flag).pairs for flag in (True, False))
    assert np.isin(truth @ [n, 1], found @ [n, 1]).mean() > 0.9
    assert len(np.unique(found, axis=0)) == len(truth)
    twice = model.recommend([nodes[7], nodes[7]]).pairs
    assert np.array_equal(twice, np.tile(found[70:80], (2, 1)))


def test_shortlists_spare_no_hub_and_at_strength_0_see_no_group(monkeypatch):
    monkeypatch.setattr(_top_targets, "ALL_PAIRS_UP_TO", 0)
    graph, groups, _, X = make_biased_graph(1500, mean_degree=4, n_features=8, random_state=0)
    edges = np.r_[np.c_[graph.nonzero()], [(1, node) for node in range(2, 1500, 4)]]
    model, other = (fit(edges, X, each, strength=0) for each in (groups, np.arange(1500) % 3))
    assert np.array_equal(model.recommend().pairs, other.recommend().pairs)
    assert np.array_equal(*(model.recommend([1], exhaustive=flag).pairs for flag in (True, False)))


def test_a_hub_gets_the_few_candidates_that_it_has(monkeypatch):
    monkeypatch.setattr(_top_targets, "ALL_PAIRS_UP_TO", 0)
    graph = nx.watts_strogatz_graph(400, 4, 0.2, seed=0)
    graph.add_edges_from((0, node) for node in range(1, 400))
    graph.remove_edges_from([(0, 100), (0, 201), (0, 302)])
    lists = fit(graph, None, np.arange(400) % 2).recommend([0])
    assert sorted(lists.pairs[:, 1]) == [100, 201, 302]


def test_one_seed_gives_one_model(network, model):
    pairs = np.c_[0:100, 100:200]
    again = clone(model).set_params(n_jobs=1).fit(*network[:2], sensitive_features=network[2])
    for other in (again, pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict_proba(pairs[:, ::-1]), model.predict_proba(pairs))


def test_one_group_leaves_nothing_to_repair(network):
    with pytest.warns(FairweaveWarning, match="needs cross-group pairs"):
        assert len(fit(network[0], None, np.zeros(N)).recommend().pairs) == 10 * N


def test_a_long_ring_through_split_fit_and_audit():
    n = 100_000
    ring, groups = np.c_[np.arange(n), (np.arange(n) + 1) % n], np.arange(n) // 7 % 2
    train, pairs, y = split_edges(ring, random_state=0)
    scores = fit(train, None, groups, k=None).predict_proba(pairs)
    assert audit_links(scores, pairs, sensitive_features=groups, y_true=y).ks.value < 0.1
