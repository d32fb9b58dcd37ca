import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score

import fairweave
from fairweave import InputError
from fairweave._inputs.adjacency import as_adjacency
from fairweave.links.reweighting import mean_filter

torch = pytest.importorskip("torch")
fairadj = pytest.importorskip("fairweave.links.fairadj")
loss_terms = pytest.importorskip("fairweave.links.fairadj._loss")
sparse_ops = pytest.importorskip("fairweave.links.fairadj._sparse")
softplus = torch.nn.functional.softplus
CPU = torch.device("cpu")
QUICK = {"n_rounds": 2, "n_epochs": 4, "n_fair_steps": 3, "device": "cpu", "random_state": 0}


@pytest.fixture(params=["kernels", "plain torch"])
def path(request, monkeypatch):
    """Run a test with the CPU's kernels, and again with the code that a GPU runs."""
    if request.param == "plain torch":
        monkeypatch.setattr(sparse_ops, "has_kernels", lambda device: False)
    with fairadj.torch_threads(1):
        yield


def communities(size=50, p_out=0.02):
    graph = as_adjacency(nx.random_partition_graph([size] * 3, 0.2, p_out, seed=0))
    groups = np.repeat([0.0, 1, 2], size)
    X = np.random.default_rng(0).random((3 * size, 12)) < 0.1 + 0.2 * np.eye(3, 12).repeat(size, 0)
    groups[::17] = np.nan
    return graph, X.astype(float), groups


def dense_loss(z, links):
    n, a = len(z), links.sum()
    logits = z @ z.T
    terms = (n * n - a) / a * links * softplus(-logits) + (1 - links) * softplus(logits)
    return terms.mean() * n * n / (2 * (n * n - a))


def dense_step(P, gradient, links, distance):
    """One step of the adjacency, with each row's thresholds found by a root finder."""
    rows = [(P[i, links[i]], gradient[i, links[i]]) for i in range(len(P))]

    def descent(weights, slope):
        def move(level):
            return np.where(weights > 0, level - slope, np.maximum(level - slope, 0))

        return move(brentq(lambda level: move(level).sum(), -1e3, 1e3, xtol=1e-16))

    def project(v):
        return np.maximum(v - brentq(lambda t: np.maximum(v - t, 0).sum() - 1, -1e6, 1e6), 0)

    slopes = np.array([np.linalg.norm(descent(*row)) for row in rows])
    paces = 1 / (slopes + slopes.mean() / 10)
    paces *= distance / (paces @ slopes**2)
    result = np.zeros_like(P)
    result[links] = np.concatenate(
        [project(w - pace * g) for (w, g), pace in zip(rows, paces, strict=True)]
    )
    return result


def dense_fairadj(graph, X, groups, model):
    """The method on n x n arrays in float64, with the same random numbers."""
    n = len(groups)
    A = torch.tensor(graph.toarray())
    links = A + torch.eye(n)
    P = links / links.sum(dim=1, keepdim=True)
    X = torch.eye(n).double() if X is None else torch.tensor((X - X.mean(0)) / X.std(0))
    counted = np.isfinite(groups + groups[:, None])
    counted &= graph.toarray() > 0 if model.objective == "edges" else True
    same, cross = counted & (groups == groups[:, None]), counted & (groups != groups[:, None])
    rng = torch.Generator().manual_seed(int(np.random.default_rng(0).integers(2**63)))
    W = [
        torch.nn.init.xavier_uniform_(torch.empty(shape), generator=rng).double().requires_grad_()
        for shape in [(X.shape[1], 32), (32, 16), (32, 16)]
    ]
    adam, losses, gaps = torch.optim.Adam(W, model.learning_rate), [], []

    def encode(P):
        hidden = (P @ X @ W[0]).relu()
        return P @ hidden @ W[1], P @ hidden @ W[2]

    def gap(P):
        P = P.clone().requires_grad_()
        z = encode(P)[0]
        value = (z @ z.T)[same].mean() - (z @ z.T)[cross].mean()
        gaps.append(value.item())
        return torch.autograd.grad(value, P)[0].numpy()

    for _ in range(model.n_rounds):
        for _ in range(model.n_epochs):
            mean, log_std = encode(P)
            normal = torch.distributions.Normal
            kl = torch.distributions.kl_divergence(normal(mean, log_std.exp()), normal(0, 1))
            z = mean + log_std.exp() * torch.randn(n, 16, generator=rng)
            loss = dense_loss(z, links) + kl.sum(dim=1).mean() / n
            adam.zero_grad()
            loss.backward()
            adam.step()
            losses.append(loss.item())
        gradient = gap(P)
        target = (1 - model.strength) * gaps[-1]
        for left in range(model.n_fair_steps, 0, -1):
            excess, mask = gaps[-1] - target, links.numpy() > 0
            P = torch.tensor(
                dense_step(P.numpy(), np.sign(excess) * gradient, mask, abs(excess) / left)
            )
            gradient = gap(P)
    return losses, gaps, P.numpy(), encode(P)[0].detach().numpy()


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(
    ("objective", "form", "n_fair_steps"),
    [
        ("all_pairs", np.asarray, 3),
        ("edges", sparse.csr_array, 3),
        ("all_pairs", None, 3),
        ("edges", np.asarray, 0),
    ],
)
def test_follows_a_dense_version_step_for_step(objective, form, n_fair_steps):
    graph, X, groups = communities()
    X[:, 0] += 1e4
    model = fairweave.FairAdj(
        objective=objective, strength=0.5, **QUICK | {"n_fair_steps": n_fair_steps}
    )
    model.fit(graph, form and form(X), sensitive_features=groups)
    losses, gaps, P, z = dense_fairadj(graph, form and X, groups, model)
    np.testing.assert_allclose(np.ravel(model.history_["loss"]), losses, rtol=1e-4)
    np.testing.assert_allclose(np.ravel(model.history_["gap"]), gaps, rtol=1e-3)
    np.testing.assert_allclose(model.adjacency_.toarray(), P, atol=1e-3)
    np.testing.assert_allclose(model.embedding_, z, atol=1e-3)


def loss_and_gradient(loss, z):
    z = z.clone().requires_grad_()
    value = loss(z)
    return value.item(), torch.autograd.grad(value, z)[0].numpy()


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(("width", "size"), [(3, 0.01), (16, 1), (21, 30)])
def test_loss_is_exact_for_tiny_and_huge_logits(width, size):
    matrix, rng = mean_filter(communities(100)[0]), torch.Generator().manual_seed(0)
    z, links = size * torch.randn(300, width, generator=rng), torch.tensor(matrix.sign().toarray())
    ours = loss_and_gradient(
        loss_terms.ReconstructionLoss(fairadj.SparseMatrix(matrix, CPU), rng), z
    )
    value, gradient = loss_and_gradient(lambda z: dense_loss(z, links), z.double())
    assert ours[0] == pytest.approx(value, rel=1e-5)
    np.testing.assert_allclose(ours[1], gradient, atol=1e-4 * abs(gradient).max())


@pytest.mark.usefixtures("path")
def test_sampled_loss_is_unbiased(monkeypatch):
    matrix, rng = mean_filter(communities()[0]), torch.Generator().manual_seed(0)
    z, links = 0.6 * torch.randn(150, 16, generator=rng), fairadj.SparseMatrix(matrix, CPU)
    exact = loss_and_gradient(loss_terms.ReconstructionLoss(links, rng), z)
    monkeypatch.setattr(loss_terms, "MAX_EXACT_NODES", 0)
    monkeypatch.setattr(loss_terms, "MAX_BLOCK_NODES", 40)
    sampled = loss_terms.ReconstructionLoss(links, rng)
    draws = [loss_and_gradient(sampled, z) for _ in range(400)]
    for truth, estimates in zip(exact, zip(*draws, strict=True), strict=True):
        assert (abs(np.mean(estimates, 0) - truth) < 5 * np.std(estimates, 0) / 20).all()


def test_learns_links_and_removes_the_share_asked_for():
    graph, X, groups = communities()
    train, pairs, y_true = fairweave.split_edges(graph, random_state=0)
    model = fairweave.FairAdj(strength=0.3, n_rounds=1, random_state=0)
    model.fit(train, X, sensitive_features=groups)
    gaps = json.loads(json.dumps(model.history_))["gap"][0]
    assert gaps[-1] / gaps[0] == pytest.approx(0.7, abs=0.01)
    assert roc_auc_score(y_true, model.predict_proba(pairs)) > 0.6
    model.set_params(strength=1).fit(train, X, sensitive_features=groups)
    np.testing.assert_allclose(model.adjacency_.sum(axis=1), 1)
    np.testing.assert_array_equal(model.adjacency_.indices, mean_filter(train).indices)
    assert model.adjacency_.data.min() == 0


@pytest.mark.parametrize(
    ("p_out", "objective"), [(0, "all_pairs"), (0.02, "all_pairs"), (0.15, "edges")]
)
def test_auto_objective_follows_the_mixing(p_out, objective):
    graph, _, groups = communities(p_out=p_out)
    assert fairweave.FairAdj(**QUICK).fit(graph, sensitive_features=groups).objective_ == objective


def test_large_ring_is_repeatable_and_leaves_global_state_alone():
    nodes = np.arange(100_000)
    ring = np.c_[nodes, np.roll(nodes, 1)]
    state, n_threads = torch.get_rng_state(), torch.get_num_threads()
    options = QUICK | {"n_rounds": 1, "n_epochs": 2, "n_fair_steps": 1}
    one, two = (
        fairweave.FairAdj(n_jobs=n_jobs, **options).fit(ring, sensitive_features=nodes // 7 % 3)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.embedding_, two.embedding_)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == n_threads


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"strength": 2}, "aabb", "strength must be"),
        ({"device": "abacus"}, "aabb", "cannot use the device"),
        ({"learning_rate": 1e30}, "aabb", "NaN or infinity"),
        ({"objective": "edges"}, "abab", "needs same-group and cross-group edges"),
        ({}, "aaa ", "two known groups"),
    ],
)
def test_bad_input(options, groups, message):
    with pytest.raises(InputError, match=message):
        fairweave.FairAdj(**options).fit([(0, 1), (1, 2), (2, 3)], sensitive_features=list(groups))


WITHOUT_TORCH = """
import sys

class HideTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, HideTorch())
import fairweave

model = fairweave.load(sys.argv[1])
print(model.recommend([0], k=3).pairs.tolist())
for job in (model.fit, lambda: fairweave.FairAdj):
    try:
        job()
    except ImportError as error:
        print(error)
"""


def test_without_torch_a_saved_model_recommends_and_training_names_the_extra(tmp_path):
    graph, _, groups = communities()
    model = fairweave.FairAdj(**QUICK).fit(graph, sensitive_features=groups)
    fairweave.save(model, tmp_path / "model")
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "model"]
    pairs, fit_error, import_error = subprocess.check_output(command, text=True).splitlines()
    assert json.loads(pairs) == model.recommend([0], k=3).pairs.tolist()
    assert '".[gnn]"' in fit_error
    assert '".[gnn]"' in import_error
