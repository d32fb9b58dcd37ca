"""Each clustering baseline, against a dense version or a general solver of its own objective."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, sparse, stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from fairweave.baselines import CDC, RGC, SFC, SGL
from fairweave.baselines._cdc import anchor_graph
from fairweave.baselines._sfc_energy import cut_costs, medoid_costs, soft_assignment
from fairweave.baselines._sgl import minimize_on_simplex
from fairweave.errors import FairweaveWarning, InputError
from fairweave.metrics import normalized_cut

COSTS = ["kmeans", "kmedian", "ncut"]
MODELS = [*(SFC(3, cost=cost) for cost in COSTS), RGC(3), SGL(3, n_anchors=12), CDC(3)]


def blobs(n=150, gap=8):
    truth = np.arange(n) % 3
    return np.random.default_rng(0).normal(size=(n, 4)) + gap * np.eye(3, 4)[truth], truth


def divergence(S, groups):
    masses = S @ np.eye(groups.max() + 1)[groups]
    return sum(stats.entropy(np.bincount(groups), row) for row in masses)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_plain_clusters_are_found_whatever_the_threads(model):
    X, truth = blobs()
    groups = np.arange(len(X)) % 2
    one, two = (
        clone(model).set_params(random_state=0, n_jobs=n).fit(data, sensitive_features=groups)
        for n, data in [(1, X), (2, sparse.csr_array(X))]
    )
    assert adjusted_rand_score(truth, one.labels_) > 0.95
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(one)).labels_, two.labels_)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_copies_and_constant_columns_do_no_harm(model):
    X = np.repeat(np.c_[5 * np.eye(3), np.ones(3)], 30, axis=0)
    labels = clone(model).set_params(random_state=0).fit_predict(X, sensitive_features=[0, 1] * 45)
    assert adjusted_rand_score(np.arange(90) // 30, labels) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SFC(2, cost="median"), "cost must be"),
        (SFC(2), "sensitive_features is required"),
        (RGC(2, n_neighbors=29), "needs 31 rows"),
        (SGL(3, n_anchors=2), "2 anchors"),
        (CDC(31), "distinct places"),
    ],
)
def test_bad_input_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(blobs(30)[0])


def test_importing_needs_no_torch():
    code = "import sys, fairweave.baselines; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("cost", COSTS)
def test_sfc_reaches_the_stated_error(cost):
    X, truth = blobs(600, gap=3)
    groups = (np.random.default_rng(1).random(600) < 0.2 + 0.25 * truth).astype(int)
    fair, free = (
        SFC(3, cost=cost, weight=weight, random_state=0).fit(X, sensitive_features=groups)
        for weight in ("auto", 0)
    )
    assert fair.fairness_error_ == pytest.approx(divergence(np.eye(3)[fair.labels_].T, groups))
    assert fair.fairness_error_ <= 0.01 < free.fairness_error_
    assert fair.cost_ > free.cost_
    assert adjusted_rand_score(truth, fair.labels_) > 0.3


def test_sfc_warns_if_no_weight_is_fair_enough():
    with pytest.warns(FairweaveWarning, match="lowest fairness error"):
        SFC(3, random_state=0).fit(blobs(30)[0], sensitive_features=[1] + [0] * 29)


@pytest.mark.parametrize("weight", [3, 30, 100])
def test_sfc_assigns_as_well_as_the_published_fixed_step(weight):
    groups = np.repeat([0, 1, 2], [100, 60, 40])
    costs = np.random.default_rng(0).random((3, 200)) + 0.5 * np.eye(3)[:, groups]
    shares, S = np.bincount(groups) / 200, np.exp(-costs)
    for _ in range(2000):
        S /= S.sum(axis=0)
        masses = S @ np.eye(3)[groups]
        slope = 1 / masses.sum(axis=1, keepdims=True) - (shares / masses)[:, groups]
        S *= np.exp(-(costs + weight * slope) / 2)
    ours, theirs = (
        (each * costs).sum() + weight * divergence(each, groups)
        for each in (soft_assignment(costs, np.bincount(groups), weight), S / S.sum(axis=0))
    )
    assert ours == pytest.approx(theirs, rel=1e-3)


def test_sfc_costs_are_those_of_medoids_and_of_the_cut():
    X, truth = blobs(300, gap=2)
    members, W = np.eye(3)[truth].T, np.exp(-cdist(X, X))
    least = sum(cdist(X[truth == k], X[truth == k]).sum(axis=1).min() for k in range(3))
    assert medoid_costs(X, members)[1] == pytest.approx(least)

    def ncut(flat):
        return 3 - sum(z @ W @ z / (W @ z).sum() for z in flat.reshape(3, -1))

    gradient, value = cut_costs(sparse.csr_array(W), members)
    assert value == pytest.approx(normalized_cut(W, truth))
    numeric = optimize.approx_fprime(members.ravel(), ncut, 1e-5)
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-7)


@pytest.mark.parametrize(("shape", "alpha"), [((60, 4), 1.0), ((60, 4), 0.3), ((20, 30), "paper")])
def test_rgc_follows_the_dense_updates(shape, alpha):
    X, (n, _), k = np.random.default_rng(0).normal(size=shape), shape, 5
    model = RGC(2, n_neighbors=k, alpha=alpha, refresh=1, tol=1e-9, random_state=0).fit(X)
    alpha = max(shape) ** -0.5 if alpha == "paper" else alpha
    Z, E, Y1, Y2, mu = X, 0, 0, 0, 1
    for _ in range(model.n_iter_):
        U, values, Vt = linalg.svd((X + Z - E - (Y1 + Y2) / mu) / 2, full_matrices=False)
        R = U * np.maximum(values - 1 / (2 * mu), 0) @ Vt
        E = np.sign(X - R - Y1 / mu) * np.maximum(abs(X - R - Y1 / mu) - alpha / mu, 0)
        squares = cdist(R, R, "sqeuclidean") + np.diag(np.full(n, np.inf))
        S = np.maximum(np.sort(squares)[:, [k]] - squares, 0)
        S /= S.sum(axis=1, keepdims=True)
        S = (S + S.T) / 2
        Z = linalg.solve(2 * (np.diag(S.sum(axis=1)) - S) + mu * np.eye(n), mu * R + Y2)
        Y1, Y2, mu = Y1 + mu * (R + E - X), Y2 + mu * (R - Z), 1.1 * mu
    np.testing.assert_allclose(model.low_rank_, R, atol=1e-5)
    np.testing.assert_allclose(model.affinity_matrix_.toarray(), S, atol=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), m=st.integers(1, 12), alpha=st.floats(0.1, 10))
def test_sgl_weights_match_a_general_solver(seed, m, alpha):
    rng = np.random.default_rng(seed)
    A, q, start = rng.normal(size=(m, 3)), rng.normal(size=m), np.eye(m)[:1]
    Q = A @ A.T + alpha * np.eye(m)
    expected = optimize.minimize(
        lambda z: z @ Q @ z / 2 + q @ z,
        start[0],
        method="SLSQP",
        bounds=[(0, 1)] * m,
        constraints={"type": "eq", "fun": lambda z: z.sum() - 1},
        tol=1e-12,
    ).x
    np.testing.assert_allclose(minimize_on_simplex(Q, q[None], start, 1e-8)[0], expected, atol=1e-4)


def test_sgl_ends_at_a_fixed_point_of_the_dense_updates():
    X, _ = blobs(gap=3)
    model = SGL(3, n_anchors=10, beta=100, random_state=0).fit(X)
    A, Z = model.anchors_, model.weights_
    root = np.sqrt(Z.sum(axis=0))
    U, _, Vt = linalg.svd(Z / root, full_matrices=False)
    assert linalg.subspace_angles(U[:, :3], model.embedding_).max() < 1e-6
    pull = cdist(U[:, :3], Vt[:3].T / root[:, None], "sqeuclidean") / 2
    slopes = 2 * (Z @ A - X) @ A.T + 2 * Z + 100 * pull
    assert ((slopes * Z).sum(axis=1) - slopes.min(axis=1)).max() < 0.01


@pytest.mark.parametrize("m", [3, 10])
def test_cdc_follows_the_dense_updates(m):
    H, alpha, beta = blobs(40)[0], 2.0, 0.5
    U, values, Vt = linalg.svd(H, full_matrices=False)
    B = H[:m]
    ours, path = anchor_graph(values, B @ Vt.T, alpha, beta)
    for value in path:
        Z = (1 + beta) * linalg.solve(B @ B.T + (alpha + beta) * np.eye(m), B @ H.T)
        terms = [(part**2).sum() for part in (H - Z.T @ B, Z, B @ H.T - Z)]
        assert value == pytest.approx(np.dot([1, alpha, beta], terms))
        B = linalg.solve_sylvester(Z @ Z.T, beta * H.T @ H, (1 + beta) * Z @ H)
    np.testing.assert_allclose(ours @ U.T, Z, atol=1e-6)
    assert path == sorted(path, reverse=True)
