"""The predictor on graphs whose edges run one way, and its network."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_expit

import fairweave
from fairweave import FairLinkPredictor, split_edges
from fairweave._inputs.adjacency import as_adjacency
from fairweave.links.search import Network, _top_targets, walks_on
from tests.links.signals import signals_of

N = 400
GROUPS = np.arange(N) % 2


@pytest.fixture(scope="module")
def follows():
    """People follow the popular among those near them, and a third of the follows are returned."""
    rng = np.random.default_rng(0)
    places = rng.random((N, 2))
    chance = np.exp(-40 * ((places[:, None] - places) ** 2).sum(axis=2)) * rng.random(N) ** 4
    follows = rng.random((N, N)) < chance
    return as_adjacency(follows | (follows.T & (rng.random((N, N)) < 0.33)), directed=True)


def fit(graph, **options):
    model = FairLinkPredictor(random_state=0, **{"strength": 0, "directed": True, **options})
    return model.fit(graph, sensitive_features=GROUPS)


@pytest.fixture(scope="module")
def model(follows):
    return fit(follows)


def test_directed_signals_match_matrix_products():
    graph = as_adjacency(sparse.random_array((40, 40), density=0.1, rng=0) * 3, directed=True)
    A = graph.toarray()
    by_out, by_in = (np.diag(1 / np.maximum(A.sum(axis=axis), 1)) for axis in (1, 0))
    peers = A @ by_in @ A.T @ by_out
    paths = [A @ A, A @ by_out @ A, peers @ A, A.T, peers, A.T @ by_out @ A, (A * peers) @ A]
    found = signals_of(walks_on(graph, 40, graph.T.tocsr()), np.argwhere(np.ones((40, 40))))
    expected = np.stack(paths, axis=2).reshape(-1, 7)
    assert np.allclose(found[:, [0, 1, 2, 10, 11, 12, 13]] ** 2, expected, rtol=1e-5)
    log_degrees = np.add.outer(np.log1p(A.sum(axis=1)), np.log1p(A.sum(axis=0)))
    assert np.allclose(found[:, 7], log_degrees.ravel())


def test_a_hub_knows_all_of_its_followers():
    star = as_adjacency([(node, 0) for node in range(1, 9)], directed=True)
    found = signals_of(walks_on(star, 2, star.T.tocsr()), np.c_[np.zeros(8, int), 1:9])
    assert (found[:, 10] == 1).all()


def test_the_network_and_its_gradient_match_numpy():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(50, 3)).astype(np.float32)
    is_link = rng.random(50) < 0.5
    weights = rng.random(50)
    network = Network(*(rng.normal(size=(rows, 16)).astype(np.float32) / 2 for rows in (4, 2)))

    def logits(hidden, output):
        units = inputs @ hidden[:-1] + hidden[-1]
        bent = np.where(units > 1, units, np.maximum(units + 1, 0) ** 2 / 4)
        return bent @ output[0] + units @ output[1]

    def loss(step, direction):
        moved = (part + step * change for part, change in zip(network, direction, strict=True))
        return -weights @ log_expit(np.where(is_link, 1, -1) * logits(*moved))

    direction = rng.normal(size=(4, 16)), rng.normal(size=(2, 16)) * [[1], [0]]
    found, gradient = network.loss_and_gradient(inputs, is_link, weights)
    slope = (loss(1e-5, direction) - loss(-1e-5, direction)) / 2e-5
    assert np.allclose(network.logits(inputs), logits(*network), atol=1e-5)
    assert found == pytest.approx(loss(0, direction), rel=1e-5)
    assert sum(map(np.vdot, gradient, direction)) == pytest.approx(slope, rel=1e-3)


def test_lists_are_the_best_scores_among_those_not_followed(follows, model):
    scores = model.decision_function(np.argwhere(np.ones((N, N)))).reshape(N, N)
    assert abs(scores - scores.T).max() > 1
    scores[follows.toarray() + np.eye(N) > 0] = -np.inf
    lists = model.recommend()
    assert np.allclose(lists.scores.reshape(N, 10), -np.sort(-scores)[:, :10], atol=1e-4)
    assert follows.T.tocsr()[tuple(lists.pairs.T)].any()


def test_direction_finds_more_of_the_held_out_follows(follows):
    train, pairs, y_true = split_edges(follows, directed=True, random_state=0)
    wanted = pairs[y_true == 1] @ [N, 1]
    directed, undirected = (
        np.isin(wanted, fit(train, directed=flag).recommend().pairs @ [N, 1]).mean()
        for flag in (True, False)
    )
    assert directed > undirected + 0.25


def test_shortlists_find_nearly_all_of_the_best_follows(model, monkeypatch):
    truth = model.recommend().pairs
    monkeypatch.setattr(_top_targets, "ALL_PAIRS_UP_TO", 0)
    monkeypatch.setattr(_top_targets, "_HUB_RATIO", 0)
    monkeypatch.setattr("fairweave.links.search._anchors._highest", lambda _, nodes, n: nodes[:1])
    found = model.with_edges([]).recommend().pairs
    assert np.isin(truth @ [N, 1], found @ [N, 1]).mean() > 0.95


def test_a_directed_container_is_directed_by_default(follows, model):
    graph = nx.from_scipy_sparse_array(follows, create_using=nx.DiGraph)
    assert np.array_equal(fit(graph, directed=None).recommend().pairs, model.recommend().pairs)
    assert not fit(follows, directed=None, k=None).directed_


@pytest.mark.parametrize("criterion", ["independence", "separation"])
@pytest.mark.filterwarnings("ignore::fairweave.FairweaveWarning")
def test_a_file_keeps_the_direction(follows, criterion, tmp_path):
    model = fit(follows, strength=1, criterion=criterion)
    fairweave.save(model, tmp_path / "model.safetensors")
    loaded = fairweave.load(tmp_path / "model.safetensors")
    pairs = np.c_[0:100, 100:200]
    assert loaded.directed_
    assert np.array_equal(loaded.decision_function(pairs), model.decision_function(pairs))
    assert np.array_equal(loaded.recommend(k=15).pairs, model.recommend(k=15).pairs)


def test_a_newcomer_is_shown_their_followers(follows, model):
    node = int(np.diff(follows.indptr).argmax())
    followed, followers = np.array_split(follows[[node]].indices, 2)
    lists = model.recommend_new(followed, sensitive_features=0, followers=followers)
    assert np.isin(lists.pairs[:, 1], followers).mean() > 0.7
    edges = [(N, other) for other in followed] + [(other, N) for other in followers]
    grown = model.with_edges(edges, sensitive_features=[0])
    assert np.allclose(lists.scores, grown.decision_function(lists.pairs), atol=0.5)
