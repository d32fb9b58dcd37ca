"""Radius graphs, networks, and the choice of the number of clusters."""

import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from fairweave import FairSpectralClustering, InputError, fair_radius_neighbors_graph
from fairweave.metrics import proportionality_gap


def fit(X, groups, n_clusters=3, **options):
    model = FairSpectralClustering(n_clusters, random_state=0, **options)
    return model.fit(X, sensitive_features=groups)


@pytest.mark.parametrize("tolerance", [None, 0])
@pytest.mark.parametrize("fair_embedding", [True, False])
@pytest.mark.parametrize("affinity", ["fair_knn", "knn", "fair_radius", "radius"])
def test_all_variants_find_fair_blobs(affinity, fair_embedding, tolerance):
    X, blob = make_blobs(1500, centers=6 * np.eye(3), shuffle=False, random_state=0)
    options = {"affinity": affinity, "fair_embedding": fair_embedding, "tolerance": tolerance}
    assert adjusted_rand_score(blob, fit(X, np.arange(1500) % 2, **options).labels_) > 0.98


def test_the_embedded_graph_is_the_union_of_the_fair_radius_graph():
    X, blob = make_blobs(600, random_state=0)
    groups = np.random.default_rng(0).random(600) < 0.2 + 0.3 * blob
    model = fit(X, groups, affinity="fair_radius")
    lists = fair_radius_neighbors_graph(X, model.radius_, sensitive_features=groups)
    assert (model.affinity_matrix_ != ((lists + lists.T) > 0)).nnz == 0
    assert proportionality_gap(model.labels_, sensitive_features=groups) < 1


def test_an_isolated_row_goes_with_its_nearest():
    X = np.r_[np.repeat([0, 100], 9), 130][:, None] + np.random.default_rng(0).random((19, 2))
    model = fit(X, np.arange(19) % 2, 2, affinity="radius", radius=2, tolerance=None)
    assert model.health_.component_sizes == (9, 9, 1)
    assert model.labels_.tolist() == [1] * 9 + [0] * 10
    with pytest.raises(InputError, match="cut off"):
        fit(X, np.arange(19) % 2, 2, affinity="radius", radius=1e-3)


def test_a_network_with_strays_is_cut_across_its_groups():
    """Groups link more than communities do, so an ordinary cut would follow the groups."""
    community, groups = np.arange(6) // 2, np.arange(6) % 2
    chance = 0.002 + 0.05 * (community[:, None] == community) + 0.08 * (groups[:, None] == groups)
    graph = nx.stochastic_block_model([150] * 6, chance.tolist(), seed=0)
    graph.add_nodes_from(range(900, 930))
    graph.add_edges_from([(900, 901), (902, 903)])
    groups = np.r_[np.repeat(groups, 150), np.arange(30) % 2]
    model = fit(graph, dict(enumerate(groups)), affinity="precomputed")
    assert proportionality_gap(model.labels_, sensitive_features=groups) < 1
    assert adjusted_rand_score(np.repeat(community, 150), model.labels_[:900]) > 0.9
    assert model.health_.component_sizes[:4] == (900, 2, 2, 1)
    with pytest.raises(InputError, match="no features"):
        model.predict(np.eye(930))


def test_a_long_ring_is_cut_into_arcs():
    n = 100_000
    ring = np.c_[np.arange(n), (np.arange(n) + 1) % n]
    labels = fit(ring, np.arange(n) % 2, 4, affinity="precomputed").labels_
    assert (labels != np.roll(labels, 1)).sum() <= 8


@pytest.mark.parametrize("n_blobs", [2, 4, 9])
def test_auto_counts_clear_blobs(n_blobs):
    X, _ = make_blobs(2000, centers=6 * np.eye(9)[:n_blobs], random_state=0)
    model = fit(X, np.arange(2000) % 2, "auto")
    assert model.n_clusters_ == model.suggestion_.n_clusters == len(set(model.labels_)) == n_blobs
    assert model.suggestion_.is_clear


def test_auto_says_when_there_is_no_natural_number():
    X = np.random.default_rng(0).random((2000, 2)) * [1, 1.6]
    assert not fit(X, np.arange(2000) % 2, "auto").suggestion_.is_clear
