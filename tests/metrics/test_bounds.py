import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairweave import InputError, metrics

SLACK = 1e-9
properties = settings(max_examples=120, deadline=None, derandomize=True, database=None)
ACTIVATIONS = {"linear": lambda z: z, "relu": lambda z: z.clip(0), "tanh": np.tanh}


@st.composite
def cases(draw, symmetric=st.booleans()):  # noqa: B008
    """Graphs from split to bipartite. Features without noise make the bounds tight."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(2, 12)), draw(st.integers(1, 4))
    in_group = np.arange(n) < draw(st.integers(1, n - 1))
    chances = np.where(in_group == in_group[:, None], draw(st.floats(0, 1)), draw(st.floats(0, 1)))
    A = (rng.random((n, n)) < chances) * rng.uniform(0.1, 5, (n, n))
    A = np.triu(A, 1) + np.triu(A, 1).T if draw(symmetric) else A
    noise = draw(st.sampled_from([0, 0.01, 1])) * rng.normal(size=(n, d))
    return A + np.eye(n), rng.normal(size=(2, d))[in_group.astype(int)] + noise, in_group, rng


def mean_gap(X, in_group):
    return np.linalg.norm(X[in_group].mean(0) - X[~in_group].mean(0))


def logit_gap(Z, B, in_group):
    logits, same = Z @ B @ Z.T, in_group == in_group[:, None]
    return abs(logits[same].mean() - logits[~same].mean())


def by_rows(A):
    return A / A.sum(1, keepdims=True)


def with_loops(edges, n):
    A = np.eye(n)
    for u, v in edges:
        A[u, v] = A[v, u] = 1
    return A


def test_the_worked_example():
    edges = [(0, 1), (0, 2), (0, 3), (0, 4), (2, 6), (3, 5), (4, 5), (4, 6), (4, 7)]
    x = np.c_[[12, 10, 10, 8, -12, -8, -10, -10]]
    found = metrics.averaging_bounds(with_loops(edges, 8), x, np.arange(8) < 4)
    assert (found.before, found.radius, found.exact) == pytest.approx((20, 2, 12.3))
    assert (found.beta_low, found.beta, found.beta_high) == pytest.approx((-0.5, 17 / 30, 0.7))
    assert (found.lower, found.upper) == pytest.approx((0, 18))
    assert (found.sharp_lower, found.sharp_upper) == pytest.approx((34 / 3 - 4, 34 / 3 + 4))


def test_the_published_lower_bound_fails_on_a_path():
    A = with_loops([(0, 1), (1, 2)], 3)
    found = metrics.averaging_bounds(A, [[1], [0], [0]], [True, False, False])
    published = min(abs(found.beta_low), abs(found.beta_high)) * found.before - 2 * found.radius
    assert (published, found.exact, found.lower) == pytest.approx((1 / 2, 1 / 3, 0))


@properties
@given(cases())
def test_the_score_bound(case):
    _, Z, in_group, rng = case
    root = rng.normal(size=(Z.shape[1],) * 2)
    found = metrics.score_bound(Z, in_group, B=root @ root.T)
    assert found.exact == pytest.approx(logit_gap(Z, root @ root.T, in_group), abs=SLACK)
    assert found.exact <= found.upper + SLACK


@properties
@given(cases(symmetric=st.just(True)))
def test_the_theorem_encloses_the_sharper_bounds(case):
    found = metrics.averaging_bounds(*case[:3])
    assert np.diff([found.beta_low, found.beta, found.beta_high]).min() >= -SLACK
    chain = [found.lower, found.sharp_lower, found.exact, found.sharp_upper, found.upper]
    assert np.diff(chain).min() >= -SLACK


@properties
@given(cases())
def test_the_sharper_bounds_hold_for_any_weights(case):
    A, X, in_group, _ = case
    found = metrics.averaging_bounds(A, X, in_group)
    assert found.exact == pytest.approx(mean_gap(by_rows(A) @ X, in_group), abs=SLACK)
    assert found.sharp_lower - SLACK <= found.exact <= found.sharp_upper + SLACK
    assert (found.upper is None) == (A != A.T).any()


@properties
@given(cases(), st.sampled_from(list(ACTIVATIONS)))
def test_the_layer_bound(case, activation):
    A, X, in_group, rng = case
    W, root = rng.normal(size=(X.shape[1], 2)), rng.normal(size=(2, 2))
    found = metrics.layer_bound(A, X, in_group, W=W, B=root @ root.T, activation=activation)
    Z = ACTIVATIONS[activation](by_rows(A) @ X @ W)
    assert found.exact == pytest.approx(logit_gap(Z, root @ root.T, in_group), abs=SLACK)
    assert found.exact <= found.upper + SLACK


@settings(properties, max_examples=30)
@given(cases(), st.sampled_from(list(ACTIVATIONS)))
def test_sparse_features_give_the_same_bounds(case, activation):
    A, X, in_group, _ = case
    X = X * (abs(X) > 0.5)
    dense, thin = (
        [
            metrics.score_bound(Z, in_group),
            metrics.averaging_bounds(A, Z, in_group),
            metrics.layer_bound(A, Z, in_group, activation=activation),
        ]
        for Z in (X, sparse.csr_array(X))
    )
    for expected, found in zip(dense, thin, strict=True):
        assert vars(found) == pytest.approx(vars(expected), abs=SLACK)


@settings(properties, max_examples=30)
@given(cases(symmetric=st.just(True)), st.sampled_from([np.asarray, sparse.csr_array]))
def test_contractions_match_dense_filters(case, container):
    A, X, in_group, _ = case
    unit, walk = X / np.linalg.norm(X, axis=1, keepdims=True), A - np.eye(len(A))
    expected = {
        "mean": by_rows(A),
        "symmetric": A / np.sqrt(np.outer(A.sum(1), A.sum(1))),
        "random_walk": by_rows(walk + np.diag(walk.sum(1) == 0)),
        "attention": by_rows(A * np.exp(unit @ unit.T)),
    }
    for kind, P in expected.items():
        matrix = metrics.graph_filter(A, kind, container(X))
        gaps = np.array([mean_gap(Z, in_group) for Z in (X, P @ X, P @ P @ X)])
        found = metrics.contraction(matrix, container(X), in_group, 2)
        assert found == pytest.approx(gaps[1:] / gaps[0], abs=SLACK)


def test_equal_means_have_no_contraction():
    assert metrics.contraction(np.eye(10), np.full((10, 1), 0.1), np.arange(10) < 3) == (None,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.diag([1, 0])}, "Row 1 has no weight"),
        ({"weights": -np.eye(2)}, "not negative"),
        ({"X": np.ones((3, 2))}, "3 rows"),
        ({"in_group": [True, True]}, "some False"),
        ({"W": np.ones((3, 1))}, "with 2 rows"),
        ({"B": [[1, 2], [0, 1]]}, "symmetric"),
        ({"activation": "sigmoid"}, "activation must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        metrics.layer_bound(
            **{"weights": np.eye(2), "X": np.eye(2), "in_group": [True, False]} | change
        )
