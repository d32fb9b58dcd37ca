import numpy as np
import pytest
from scipy import linalg, sparse

from fairweave import FairweaveWarning, InputError
from fairweave.cluster import spectral_embedding
from fairweave.neighbors import plain_graph


def ring(n):
    return sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))


def laplacian_of(graph):
    weights = graph.maximum(graph.T)
    return sparse.diags_array(weights.sum(axis=1)) - weights


def make_graph(kind, n):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, 3))
    if kind == "three parts":
        X += 100 * rng.integers(3, size=(n, 1))
    graph = plain_graph(X, 8)
    if kind == "weighted":
        graph.data = rng.lognormal(size=graph.nnz)
    return graph.maximum(graph.T), np.digitize(X[:, 1] % 100 + rng.normal(size=n), [1, 50])


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("fair", [True, False])
@pytest.mark.parametrize("kind", ["connected", "three parts", "weighted"])
@pytest.mark.parametrize(("n", "c"), [(90, 4), (700, 4), (700, 11), (700, 33)])
def test_matches_a_dense_solve(n, c, kind, fair, normalized):
    graph, groups = make_graph(kind, n)
    L = laplacian_of(graph).toarray()
    M = np.diag(np.diag(L)) if normalized else np.eye(n)
    F = np.eye(3)[groups] - np.eye(3)[groups].mean(axis=0)
    Z = linalg.null_space(F.T, rcond=1e-9) if fair else np.eye(n)
    values, vectors = linalg.eigh(Z.T @ L @ Z, Z.T @ M @ Z, subset_by_index=(0, c - 1))

    H = spectral_embedding(
        graph, c, sensitive_features=groups if fair else None, normalized=normalized, random_state=0
    )
    assert np.allclose(H.T @ M @ H, np.eye(c), atol=1e-7)
    assert np.allclose(np.diag(H.T @ L @ H), values, atol=1e-8)
    assert linalg.subspace_angles(H, Z @ vectors).max() < 1e-3


def test_rings_chained_by_almost_nothing_give_a_repeated_eigenvalue():
    graph = sparse.block_diag([ring(200)] * 10, format="lil")
    for start in range(200, 2000, 200):
        graph[start - 1, start] = 1e-12
    H = spectral_embedding(graph, 10, random_state=0).reshape(10, 200, 10)
    assert H.std(axis=1).max() < 1e-4 * abs(H).max()
    assert np.linalg.matrix_rank(H.mean(axis=1)) == 10


def test_a_long_ring_gives_its_sine_and_cosine():
    n = 20_000
    H = spectral_embedding(ring(n), 3, tol=1e-3, random_state=0)
    angle = np.arange(n) * 2 * np.pi / n
    assert linalg.subspace_angles(H, np.c_[np.ones(n), np.sin(angle), np.cos(angle)]).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_linked", "n_alone"), [(300, 500), (500, 3000)])
def test_nodes_without_edges_are_components(n_linked, n_alone, seed):
    graph = sparse.block_diag([ring(n_linked), sparse.csr_array((n_alone, n_alone))], format="csr")
    H = spectral_embedding(graph, 3, random_state=seed)
    assert np.linalg.matrix_rank(H) == 3
    assert abs(laplacian_of(graph) @ H).max() < 1e-8


def test_stopping_early_is_reported():
    with pytest.warns(FairweaveWarning, match="residual"):
        spectral_embedding(make_graph("connected", 700)[0], 4, max_iter=1, random_state=0)


def test_a_negative_weight_is_located():
    graph = ring(5).toarray()
    graph[3, 4] = -1
    with pytest.raises(InputError, match="row 3, column 4"):
        spectral_embedding(graph, 2)


@pytest.mark.filterwarnings("ignore:The eigensolver stopped")
@pytest.mark.parametrize("seed", [0, 4])
def test_very_uneven_weights_do_not_make_the_solver_diverge(seed):
    rng = np.random.default_rng(seed)
    ends = rng.integers(250, size=(1000, 2))
    ends[0] = 0, 1
    weights = np.zeros((250, 250))
    np.add.at(weights, tuple(ends.T), np.exp(5 * rng.normal(size=1000)))
    weights += weights.T
    np.fill_diagonal(weights, 0)
    degrees = np.diag(weights.sum(axis=1))
    laplacian = degrees - weights
    embedding = spectral_embedding(weights, 31, random_state=0)
    expected = linalg.eigvalsh(laplacian, degrees)[:31]
    np.testing.assert_allclose(np.diag(embedding.T @ laplacian @ embedding), expected, atol=1e-3)
