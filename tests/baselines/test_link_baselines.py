import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import fairweave
from fairweave import baselines
from fairweave._inputs.adjacency import as_adjacency, from_edges
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.pairs import CROSS, NEITHER, SAME
from fairweave.baselines._random_walks import random_walks, share_among_groups
from fairweave.baselines._training_pairs import NonEdges
from fairweave.errors import InputError

torch = pytest.importorskip("torch")
pytest.importorskip("gensim")
vgae = pytest.importorskip("fairweave.baselines._vgae")
fairdrop = pytest.importorskip("fairweave.baselines._fairdrop")
SMALL = {
    "VGAE": {"n_epochs": 60},
    "AdversarialVGAE": {"n_epochs": 60, "learning_rate": 0.01, "penalty": 0.1},
    "FairDrop": {"n_epochs": 40, "n_components": 16, "n_hidden": 16, "learning_rate": 0.02},
    "Node2Vec": {"n_components": 12, "walk_length": 20, "window": 4},
    "Fairwalk": {"n_components": 12, "walk_length": 80, "window": 4},
}
ENDS = np.array([(0, 1), (0, 2), (0, 3), (1, 2), (2, 3), (2, 4), (3, 4), (0, 6)])  # 5 is alone.
WEIGHTED = from_edges(ENDS, np.array([1, 2, 3, 1, 0.5, 4, 1, 2]), 7)
CODES = np.array([0, 0, 1, 1, 2, 0, 0])


def make(name, **options):
    return getattr(baselines, name)(**{**SMALL[name], "random_state": 0, **options})


@pytest.fixture(scope="module")
def network():
    """Four circles of friends in two groups, then one node alone and one of unknown group."""
    rng, circle = np.random.default_rng(0), np.arange(120) % 4
    links = np.triu(rng.random((120, 120)) < np.where(circle == circle[:, None], 0.4, 0.01), 1)
    links[-1] = links[:, -1] = False
    groups = np.r_[np.nan, circle[1:] % 2]
    return as_adjacency(links), np.eye(4)[circle] + rng.normal(0, 0.5, (120, 4)), groups


@pytest.mark.parametrize("is_fair", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 2), (4, 0.5)])
def test_walks_have_the_defined_transition_probabilities(p, q, is_fair):
    A = WEIGHTED.toarray()
    steps = A / np.maximum(A @ (CODES[:, None] == CODES), 1e-9) if is_fair else A
    graph = share_among_groups(WEIGHTED, CODES) if is_fair else WEIGHTED
    starts = np.repeat([0, 1, 2, 3, 4, 6], 20_000)
    walks = random_walks(graph, starts, 5, p, q, np.random.default_rng(0))

    def check(following, weights):
        chances = weights / weights.sum()
        error = np.bincount(following, minlength=7) / len(following) - chances
        assert (abs(error) <= 4.5 * np.sqrt(chances * (1 - chances) / len(following))).all()

    last, here, following = (walks[:, at : at + 3].ravel() for at in range(3))
    for u, v in zip(*A.nonzero(), strict=True):
        check(walks[starts == u, 1], steps[u])
        bias = np.where(np.arange(7) == u, 1 / p, np.where(A[u], 1, 1 / q))
        check(following[(last == u) & (here == v)], steps[v] * bias)


def test_fairwalk_gives_each_neighboring_group_one_share():
    model = make("Fairwalk").fit(WEIGHTED, sensitive_features=CODES)
    members = np.eye(3)[CODES]
    np.testing.assert_allclose(model._step_weights() @ members, WEIGHTED @ members > 0)


@pytest.mark.parametrize("name", SMALL)
def test_each_predicts_repeats_and_recommends_by_its_own_scores(name, network):
    graph, X, groups = network
    train, pairs, y_true = fairweave.split_edges(graph, random_state=0)
    before = torch.get_rng_state()
    model = make(name).fit(train, X, sensitive_features=groups)
    assert torch.equal(before, torch.get_rng_state())
    assert roc_auc_score(y_true, model.predict_proba(pairs)) > 0.75
    for options, is_same in ({"n_jobs": 1}, True), ({"random_state": 1}, False):
        other = clone(model).set_params(**options).fit(train, X, sensitive_features=groups)
        assert np.array_equal(other.embedding_, model.embedding_) == is_same
    free = np.flatnonzero((train.toarray()[3] == 0) & (np.arange(120) != 3))
    logits = model.decision_function(np.c_[np.full(len(free), 3), free])
    assert model.recommend([3], k=5).pairs[:, 1].tolist() == free[np.argsort(-logits)[:5]].tolist()


@pytest.mark.parametrize("name", SMALL)
def test_tiny_graphs_work_and_impossible_ones_are_refused(name):
    model = make(name).fit(np.array([[0, 1]]), sensitive_features=list("aab"))
    assert np.isfinite(model.decision_function([[0, 2]])).all()
    with pytest.raises(InputError, match="Every pair"):
        make(name).fit(1 - np.eye(3), sensitive_features=list("aab"))
    with pytest.raises(InputError, match="n_components must be"):
        make(name, n_components=0).fit(WEIGHTED, sensitive_features=CODES)


def test_vgae_is_fairadj_without_fairness(network):
    graph, X, groups = network
    models = (
        make("VGAE"),
        fairweave.FairAdj(strength=0, n_epochs=15, learning_rate=0.01, random_state=0),
    )
    plain, fair = (model.fit(graph, X, sensitive_features=groups) for model in models)
    np.testing.assert_array_equal(plain.embedding_, fair.embedding_)


@pytest.mark.parametrize("n_groups", [2, 3])
def test_the_adversary_descends_and_the_embedding_climbs_the_cross_entropy(n_groups):
    rng, codes = torch.Generator().manual_seed(0), np.arange(12) % n_groups
    adversary = vgae.Adversary(4, encode_groups([*codes, None]), rng)
    z = torch.randn(13, 4, generator=rng, requires_grad=True)
    logits = adversary.layers(z[:12])
    logits = torch.cat([0 * logits, logits], dim=1) if n_groups == 2 else logits
    losses = -logits.log_softmax(dim=1)[range(12), codes].mean(), adversary(z)
    expected, found = (torch.autograd.grad(loss, [z, *adversary.parameters()]) for loss in losses)
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(found, (-expected[0], *expected[1:]))


def test_the_adversary_is_trained_with_the_encoder(network, monkeypatch):
    graph, X, groups = network
    forward, seen = vgae.Adversary.forward, []

    def spy(self, z):
        seen.append(self.layers[0].weight.detach().clone())
        return forward(self, z)

    monkeypatch.setattr(vgae.Adversary, "forward", spy)
    off, on = (make("AdversarialVGAE", penalty=penalty, n_epochs=2) for penalty in (0, 10))
    off, on = (model.fit(graph, X, sensitive_features=groups).embedding_ for model in (off, on))
    assert torch.equal(seen[0], seen[1])
    assert not torch.equal(seen[2], seen[3])
    assert not np.allclose(off, on)
    with pytest.raises(InputError, match="two known groups"):
        make("AdversarialVGAE").fit(graph, sensitive_features=[0] * 120)


def test_fairdrop_keeps_each_type_of_edge_at_its_rate():
    types = np.repeat([[SAME], [CROSS], [NEITHER]], 40_000, axis=1)
    kept = fairdrop.draw_edges(types.ravel(), 0.2, np.random.default_rng(0)).reshape(3, -1)
    np.testing.assert_allclose(kept.mean(axis=1), [0.3, 0.7, 0.5], atol=0.01)


def test_fairdrop_follows_the_gradient_of_the_logistic_loss():
    z = torch.randn(7, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    y = np.arange(len(ENDS)) % 2
    logits = (z[ENDS[:, 0]] * z[ENDS[:, 1]]).sum(dim=1)
    torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(y).float()).backward()
    examples = fairdrop.SparseMatrix(from_edges(ENDS, 2.0 * y - 1, 7), torch.device("cpu"))
    torch.testing.assert_close(fairdrop.logistic_gradient(z, examples), z.grad)


def test_non_edges_are_all_the_free_pairs():
    found = NonEdges(WEIGHTED).draw(100, np.random.default_rng(0))
    free = np.argwhere(np.triu(WEIGHTED.toarray() == 0, 1))
    assert sorted(found.tolist()) == free.tolist()


def test_the_package_loads_no_extra_and_names_a_missing_one():
    program = """
import sys
from fairweave import baselines
assert not {"torch", "gensim"} & set(sys.modules)

class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "gensim"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
for name in "FairDrop", "Fairwalk":
    try:
        getattr(baselines, name)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert '".[gnn]"' in done.stdout, done.stderr
    assert '".[baselines]"' in done.stdout
