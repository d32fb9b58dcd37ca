import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import calinski_harabasz_score

from fairweave import metrics


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array, lambda X: X + 1e6])
def test_explained_variance_matches_scikit_learns_variance_ratio(wrap):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=3000)
    X = rng.normal(size=(3000, 100)) + labels[:, None]
    between_over_within = calinski_harabasz_score(X, labels) * 3 / (3000 - 4)
    expected = between_over_within / (1 + between_over_within)
    assert metrics.explained_variance(wrap(X), labels) == pytest.approx(expected, rel=1e-4)


def test_explained_variance_leaves_out_noise_and_needs_variance():
    assert metrics.explained_variance([[0], [2], [99], [4], [6]], [0, 0, -1, 1, 1]) == 0.8
    assert metrics.explained_variance([[0.1]] * 4, [0, 0, 1, 1]) is None


@pytest.mark.parametrize("resolution", [0.5, 1, 2])
def test_modularity_and_inside_shares_match_networkx(resolution):
    graph = nx.karate_club_graph()
    labels = np.random.default_rng(0).integers(3, size=34)
    parts = [np.flatnonzero(labels == cluster).tolist() for cluster in range(3)]
    adjacency = nx.to_scipy_sparse_array(graph)
    expected = nx.community.modularity(graph, parts, resolution=resolution)
    assert metrics.modularity(adjacency, labels, resolution=resolution) == pytest.approx(expected)
    leaving = [
        nx.cut_size(graph, part, weight="weight") / nx.volume(graph, part, weight="weight")
        for part in parts
    ]
    assert metrics.inside_shares(adjacency, labels) == pytest.approx(1 - np.array(leaving))


def test_a_graph_without_edges_has_no_modularity():
    assert metrics.modularity(np.zeros((2, 2)), [0, 1]) is None
