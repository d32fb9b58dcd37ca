"""Nodes and edges that come after the fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fairweave
from fairweave import FairLinkPredictor, InputError, Probabilities
from fairweave.datasets import make_biased_graph
from fairweave.links.predictor._features import fit_feature_map

pytestmark = pytest.mark.filterwarnings("ignore::fairweave.FairweaveWarning")

N = 380  # of 400 nodes are in the fit
GRAPH, CODES, _, FEATURES = make_biased_graph(400, mean_degree=10, n_features=6, random_state=0)
GROUPS = np.array(["a", "b"])[CODES]
X = pd.DataFrame(FEATURES, columns=list("uvwxyz"))
EDGES = np.column_stack(sparse.triu(GRAPH).nonzero())
LATER = EDGES[EDGES[:, 1] >= N]


def fit(groups=GROUPS[:N], features=X[:N], **options):
    model = FairLinkPredictor(random_state=0, **options)
    return model.fit(GRAPH[:N, :N], features, sensitive_features=groups)


@pytest.fixture(scope="module")
def model():
    return fit()


def neighbors_of(node):
    return GRAPH[[node], :N].indices


def newcomer(model, node=N, **options):
    options = {"sensitive_features": GROUPS[node], **options}
    return model.recommend_new(neighbors_of(node), X.iloc[node], **options)


@pytest.mark.parametrize("n_features", [5, 12, 40])
@pytest.mark.parametrize("form", [sparse.csr_array, np.array, lambda X: X + 1e3])
def test_new_features_are_mapped_as_the_fitted_ones(n_features, form):
    rng = np.random.default_rng(0)
    features = form(1.0 * rng.poisson(0.2, (60, n_features)))
    feature_map, vectors = fit_feature_map(features, 16, 8, rng)
    assert vectors.shape == (60, min(n_features, 16))
    assert np.allclose(vectors.mean(axis=0), 0, atol=1e-5)
    assert np.allclose(feature_map.transform(features[:7]), vectors[:7], atol=1e-4)


def test_edges_taken_in_give_the_evidence_of_the_whole_graph(model):
    before = model.recommend().pairs
    grown = model.with_edges(LATER[::2], X[N:], sensitive_features=GROUPS[N:])
    grown = grown.with_edges(np.r_[LATER[1::2, ::-1], EDGES[:5], [(3, 3)]])
    assert (grown.graph_ != GRAPH).nnz == 0
    assert np.array_equal(np.array(grown.groups_.names)[grown.groups_.codes], GROUPS)
    root = (GRAPH.sum(axis=1) + 1) ** -0.5
    smoothed = root[:, None] * (GRAPH.toarray() + np.eye(400)) * root
    smoothed = smoothed @ ((X - X[:N].mean()) / X[:N].std(ddof=0)).to_numpy()
    smoothed /= np.linalg.norm(smoothed, axis=1, keepdims=True)
    assert np.allclose(grown.evidence_.profiles[:, 1, :6], smoothed, atol=1e-5)

    pairs = grown.recommend().pairs
    assert len(pairs) == 4000
    assert not GRAPH[tuple(pairs.T)].any()
    assert (pairs[:, 1] >= N).any()
    assert np.mean(GROUPS[pairs[:, 0]] != GROUPS[pairs[:, 1]]) > 0.4
    assert np.array_equal(model.recommend().pairs, before)


def test_new_weights_are_in_the_units_of_the_fit():
    model = FairLinkPredictor(k=None, strength=0).fit(GRAPH * 50, sensitive_features=GROUPS)
    u, v = EDGES[0]
    free = np.setdiff1d(np.arange(1, 400), GRAPH[[0]].indices)[0]
    assert model.with_edges([(0, free)]).graph_[free, 0] == pytest.approx(50)
    grown = model.with_edges([(0, free), (v, u)], weights=[7, 9]).graph_
    assert (grown[free, 0], grown[u, v]) == (7, 50)


@pytest.mark.parametrize("all_pairs_up_to", [0, 4096])
def test_a_newcomers_list_is_near_that_of_a_node_taken_in(model, all_pairs_up_to, monkeypatch):
    monkeypatch.setattr("fairweave.links.predictor._newcomers.ALL_PAIRS_UP_TO", all_pairs_up_to)
    raw = model.with_strength(0)
    errors = []
    shared = []
    for node in range(N, N + 5):
        lists = newcomer(raw, node)
        edges = [(N, other) for other in neighbors_of(node)]
        grown = raw.with_edges(edges, X[node : node + 1], sensitive_features=GROUPS[[node]])
        errors += abs(lists.scores - grown.decision_function(lists.pairs)).tolist()
        shared += np.isin(lists.pairs[:, 1], grown.recommend([N]).pairs[:, 1]).tolist()
    assert np.mean(errors) < 0.5
    assert np.mean(shared) > 0.8


def test_newcomers_get_the_prices_of_their_group(model):
    def cross_share(model):
        lists = {node: newcomer(model, node).pairs[:, 1] for node in range(N, 400)}
        return np.mean([GROUPS[targets] != GROUPS[node] for node, targets in lists.items()])

    assert cross_share(model) > 0.38 > 0.3 > cross_share(model.with_strength(0))
    targets = newcomer(model).pairs[:, 1]
    others = newcomer(model, exclude=set(targets[:3]), k=4).pairs[:, 1]
    assert len(others) == 4
    assert not np.isin(others, [*targets[:3], *neighbors_of(N)]).any()
    assert len(model.recommend_new([], FEATURES[N], sensitive_features=None).pairs) == 10


@pytest.mark.parametrize("options", [{"criterion": "sufficiency"}, {"per_list": True, "k": None}])
def test_a_loaded_model_takes_newcomers_alike(options, tmp_path):
    sides = {"side": GROUPS, "shift": np.arange(400) % 3}
    model = fit(pd.DataFrame(sides)[:N], exempt_groups=[2], **options)
    fairweave.save(model, tmp_path / "model.safetensors")
    loaded = fairweave.load(tmp_path / "model.safetensors")
    found = loaded.recommend_new(
        [1, 2], X.iloc[[N], ::-1], sensitive_features={"shift": 1, "side": "A"}
    )
    expected = model.recommend_new([1, 2], FEATURES[N], sensitive_features=("a", 1))
    assert np.array_equal(found.pairs, expected.pairs)
    assert np.array_equal(found.scores, expected.scores)
    exempt, raw = (
        newcomer(each, sensitive_features=("a", 2)) for each in (model, model.with_strength(0))
    )
    assert np.array_equal(exempt.scores, raw.scores)

    grown = loaded.with_edges([(N, 1)], FEATURES[[N]], sensitive_features=[("c", 0)])
    fairweave.save(grown, tmp_path / "grown.safetensors")
    again = fairweave.load(tmp_path / "grown.safetensors")
    assert again.groups_.names[again.groups_.codes[N]] == "c & 0"
    assert np.array_equal(again.recommend([N]).pairs, grown.recommend([N]).pairs)


def test_uncertain_groups_are_joined_by_name():
    chances = pd.DataFrame({"b": 0.1 + 0.8 * CODES, "a": 0.9 - 0.8 * CODES})
    model = fit(Probabilities(chances[:N]), None)
    grown = model.with_edges([(N, 1)], sensitive_features=["b"])
    column = grown.groups_.names.index("b")
    assert np.allclose(grown.groups_.probabilities[:, column], [*chances["b"][:N], 1])
    assert len(model.recommend_new([1], sensitive_features=Probabilities(chances[:1])).pairs) == 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.recommend_new([1], sensitive_features="a"), "fitted with features"),
        (lambda m: m.recommend_new([1], [1, 2], sensitive_features="a"), "had 6 at fit"),
        (lambda m: m.recommend_new([N], X[:1], sensitive_features="a"), "from 0 to 379"),
        (lambda m: m.recommend_new([1], X[:2], sensitive_features="a"), "X has 2 rows"),
        (lambda m: newcomer(m, followers=[1]), "undirected"),
        (lambda m: newcomer(m, sensitive_features=["a", "b"]), "as at fit"),
        (lambda m: m.with_edges([(N, 1)]), "nodes run from 0 to 379"),
        (lambda m: m.with_edges([], X[N:]), "need their groups"),
        (lambda m: m.with_edges([], X[:1].add_suffix("2"), sensitive_features=["a"]), "lacks"),
        (lambda m: m.with_edges([(0, 1)], weights=[1, 2]), "one number for each"),
        (lambda m: m.with_edges([(0, 1)], weights=[-1]), "not negative"),
    ],
)
def test_bad_input_is_refused(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_a_model_of_the_first_release_must_be_fitted_again():
    loaded = fairweave.load(Path(__file__).parents[1] / "io/saved/predictor.safetensors")
    with pytest.raises(InputError, match="Fit it again"):
        loaded.model.with_edges([(0, 1)])
