import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import fairweave
from fairweave import FairCommunities, FairKMeans, FairSpectralClustering, InputError
from fairweave.datasets import make_biased_graph
from fairweave.metrics import normalized_cut


def fit(graph, groups, n_clusters="auto", **options):
    model = FairCommunities(n_clusters, **{"random_state": 0, **options})
    return model.fit(graph, sensitive_features=groups)


def modularity(graph, labels, resolution=1):
    sets = [np.flatnonzero(labels == c).tolist() for c in np.unique(labels)]
    return nx.community.modularity(graph, sets, resolution=resolution)


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([6, 13, 60, 400]),
    degree=st.sampled_from([0.5, 2, 10]),
    n_clusters=st.sampled_from(["auto", 1, 2, 6]),
    n_groups=st.integers(1, 5),
    tolerance=st.sampled_from([0, 0, 0.25]),
    resolution=st.sampled_from([0.5, 1, 3]),
    spread=st.sampled_from([0, 1, 8]),
)
def test_the_guarantee(seed, n, degree, n_clusters, n_groups, tolerance, resolution, spread):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(n, int(n * degree / 2) + 1, seed=seed)
    for edge in graph.edges.values():
        edge["weight"] = np.exp(spread * rng.normal())
    groups = np.sort(np.minimum(rng.geometric(0.6, n), n_groups))
    model = fit(graph, groups, n_clusters, tolerance=tolerance, resolution=resolution, n_init=1)
    counts = pd.crosstab(groups, model.labels_).to_numpy()
    sizes = counts.sum(axis=0)
    targets = np.outer(counts.sum(axis=1), sizes) / n
    assert (abs(counts - targets) < 1 + tolerance * targets).all()
    assert len(sizes) == model.n_clusters_
    assert n_clusters in ("auto", len(sizes))
    assert sizes.min() >= n / (5 * len(sizes))
    assert model.modularity_ == pytest.approx(
        modularity(graph, model.labels_, resolution), abs=1e-5
    )


def test_tiny_graphs_come_near_the_brute_force_optimum():
    every = np.array(list(itertools.product([0, 1], repeat=12)))[:2048]
    groups = np.arange(12) < 4
    sizes = every.sum(axis=1)
    allowed = every[(abs(every @ groups - sizes / 3) < 1) & (sizes >= 2) & (sizes <= 10)] * 2 - 1
    losses = []
    for seed in range(12):
        graph = nx.watts_strogatz_graph(12, 4, 0.2, seed=seed)
        matrix = nx.modularity_matrix(graph) / (4 * graph.number_of_edges())
        best = np.einsum("ai,ij,aj->a", allowed, matrix, allowed).max()
        losses.append(best - fit(graph, groups, 2).modularity_)
    assert min(losses) > -1e-6
    assert np.mean(losses) < 0.005


@pytest.mark.parametrize("n_blocks", [2, 7, 20])
def test_it_finds_planted_communities_and_their_number(n_blocks):
    graph = nx.planted_partition_graph(n_blocks, 60, 0.25, 0.04 / n_blocks, seed=0)
    nodes = np.arange(60 * n_blocks)
    assert adjusted_rand_score(nodes // 60, fit(graph, dict(enumerate(nodes % 3))).labels_) == 1


def test_without_a_tolerance_it_is_level_with_louvain():
    graph = nx.powerlaw_cluster_graph(1500, 3, 0.5, seed=0)
    theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert fit(graph, np.arange(1500) % 2, tolerance=None).modularity_ > theirs - 0.005


def test_weights_decide():
    ring = nx.cycle_graph(40)
    nx.set_edge_attributes(ring, 100, "weight")
    for node in (6, 26):
        ring.edges[node, node + 1]["weight"] = 1
    labels = fit(ring, np.arange(40) % 2, 2).labels_
    assert adjusted_rand_score(labels, (np.arange(40) > 6) & (np.arange(40) <= 26)) == 1


def test_a_higher_resolution_finds_more_communities():
    graph, groups = nx.ring_of_cliques(30, 4), np.arange(120) % 2
    found = [fit(graph, groups, resolution=r).n_clusters_ for r in (0.1, 1, 4)]
    assert found[0] < found[1] < found[2]


def test_threads_do_not_change_the_result_and_there_is_nothing_to_save(tmp_path):
    graph, groups, *_ = make_biased_graph(600, random_state=0)
    model = fit(graph, groups)
    assert np.array_equal(model.labels_, fit(graph, groups, n_jobs=1).labels_)
    with pytest.raises(InputError, match="cannot place new rows"):
        fairweave.save(model, tmp_path / "model")
    with pytest.raises(InputError, match="no features"):
        model.predict(graph)


@pytest.mark.parametrize("seed", range(3))
def test_the_spectral_method_loses_to_neither_of_the_others_on_ncut(seed):
    graph = sparse.csr_array(nx.to_scipy_sparse_array(nx.powerlaw_cluster_graph(600, 2, 0.6, seed)))
    by = {"sensitive_features": np.arange(600) // 150}
    spectral = FairSpectralClustering(6, affinity="precomputed", random_state=seed)
    labels = spectral.fit_predict(graph, **by)
    rival = FairCommunities(6, random_state=seed).fit_predict(graph, **by)
    assert normalized_cut(graph, labels) <= normalized_cut(graph, rival) + 1e-6
    assert np.bincount(labels).min() > 1.1 * 600 / 30

    X, _ = make_blobs(600, centers=4, cluster_std=3, random_state=seed)
    spectral = FairSpectralClustering(6, random_state=seed).fit(X, **by)
    rival = FairKMeans(6, random_state=seed).fit_predict(X, **by)
    plain = spectral.plain_graph_
    assert normalized_cut(plain, spectral.labels_) <= normalized_cut(plain, rival) + 1e-6
