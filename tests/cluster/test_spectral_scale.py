import numpy as np
import pytest
from scipy import sparse

from fairweave import FairSpectralClustering, InputError, metrics
from fairweave.cluster.balance._flow import balanced_assignment
from fairweave.cluster.spectral import _limits
from fairweave.neighbors import plain_graph


@pytest.mark.parametrize("options", [{"n_clusters": 1000}, {"n_clusters": "auto", "size_max": 10}])
def test_too_many_clusters_are_refused_and_kmeans_is_named(options):
    X = np.arange(10_000.0)[:, None]
    with pytest.raises(InputError, match=r"at most 500 clusters of 10,000 rows.*'kmeans'"):
        FairSpectralClustering(**options).fit(X, sensitive_features=np.arange(10_000) % 2)


def test_a_network_is_sent_to_communities():
    path = sparse.eye_array(10_000, k=1, format="csr")
    with pytest.raises(InputError, match=r"10,000 nodes.*'communities'"):
        FairSpectralClustering(501, affinity="precomputed").fit(
            path, sensitive_features=np.arange(10_000) % 2
        )


def test_clusters_that_cannot_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(_limits, "available_memory", lambda: 10**8)
    X = np.arange(20_000.0)[:, None]
    with pytest.raises(InputError, match=r"need over 0\.3 GB, and 0\.1 GB are free"):
        FairSpectralClustering(200).fit(X, sensitive_features=np.arange(20_000) % 2)


def test_a_sample_moves_the_rows_with_few_edges_for_the_balance():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=6000)
    X = rng.normal(size=(6000, 12)) + 3 * side[:, None]
    groups = rng.random(6000) < 0.35 + 0.3 * side
    model = FairSpectralClustering(2, n_neighbors=15, random_state=0)
    model.fit(X[:1500], sensitive_features=groups[:1500])
    graph = plain_graph(X, 15)

    codes, sizes = groups.astype(np.int32), np.array([3000, 3000])
    labels, as_predicted = (
        balanced_assignment(costs_of(X), codes, sizes).labels
        for costs_of in (model.assigner_.costs_for_all_rows, model.assigner_.costs_of)
    )
    usual_cluster = np.array([np.bincount(labels[side == at]).argmax() for at in (0, 1)])
    degree = graph.sum(axis=1)
    assert degree[labels != usual_cluster[side]].mean() < 0.85 * degree.mean()
    assert metrics.normalized_cut(graph, labels) < metrics.normalized_cut(graph, as_predicted)
