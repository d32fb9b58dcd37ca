import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph

from fairweave.audit import audit_clusters, audit_fit, audit_graph
from fairweave.audit.clusters._fit import describe_clump
from fairweave.cluster import FairCommunities, FairKMeans, FairSpectralClustering
from fairweave.datasets import make_biased_graph
from fairweave.errors import InputError
from fairweave.metrics import normalized_cut


def test_a_hand_worked_audit():
    audit = audit_clusters(list("xxxyyy"), sensitive_features=["a", "a", "b", "a", "b", None])
    assert audit.group_sizes == (3, 2, 1)
    assert audit.to_dict() == {
        "clusters": ["x", "y"],
        "groups": ["a", "b", "unknown"],
        "counts": [[2, 1, 0], [1, 1, 1]],
        "n_unknown": 1,
        "noise_counts": [0, 0, 0],
        "coverage": {"n_covered": 5, "n_total": 6, "share": 5 / 6},
        "balance": 0.5,
        "balance_ceiling": 2 / 3,
        "proportionality_gap": 0.5,
        "ncut": None,
        "silhouette": None,
        "profiles": None,
        "proxies": None,
        "columns": [],
        "described": [],
        "sizes": [3, 3],
        "attribute": None,
        "attributes": [],
        "intersections": True,
        "is_expected": False,
        "is_weighted": False,
        "reliability": None,
        "weight_covered": None,
        "unweighted_counts": None,
        "constraints": dict.fromkeys(["guarantee", "sizes", "together", "apart"]),
        "widest_departure": {
            "cluster": "y",
            "group": "unknown",
            "share": 1 / 3,
            "overall": 1 / 6,
            "size": 1 / 6,
        },
    }
    with pytest.raises(dataclasses.FrozenInstanceError):
        audit.balance = 1


def test_ncut_is_scored_on_the_given_graph_or_else_the_plain_one():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(100, 2)), rng.integers(2, size=100)
    labels = X[:, 0] > 0
    directed = kneighbors_graph(X, 10)
    audit = audit_clusters(labels, sensitive_features=groups, X=X)
    assert audit.ncut == pytest.approx(normalized_cut(directed.maximum(directed.T), labels))
    assert audit.silhouette == pytest.approx(silhouette_score(X, labels))
    complete = audit_clusters(labels, sensitive_features=groups, X=X, graph=np.ones((100, 100)))
    assert complete.ncut == pytest.approx(1)


def test_groups_in_another_order_than_the_points_are_refused():
    X = pd.DataFrame(np.eye(4))
    with pytest.raises(InputError, match="another order"):
        audit_clusters([0, 0, 1, 1], sensitive_features=pd.Series(list("abab"))[::-1], X=X)


def test_a_graph_audit():
    graph = sparse.csr_array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    audit = audit_graph(graph, sensitive_features=list("aab"))
    assert (audit.n_edges, audit.group_sizes, audit.fair_share) == (3, (2, 1), 2 / 3)


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
def test_a_clump_is_described_by_the_users_columns(wrap):
    X = np.random.default_rng(0).normal(size=(300, 4))
    X[:10] += [0, 6, 6, 7]
    clump = describe_clump(wrap(X), np.arange(10), ["age", "job", "job", "gain"])
    assert (clump.size, clump.columns) == (10, ("job", "gain"))


def test_a_fit_is_compared_with_ordinary_clusters():
    groups = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.outer(groups, [6, 0])
    model = FairSpectralClustering(2, random_state=0).fit(X, sensitive_features=groups)
    audit = audit_fit(
        model,
        X,
        ordinary_labels=model.refit_labels(X, None),
        sensitive_features=groups,
        columns=["x", "y"],
    )
    assert audit.fair.proportionality_gap < 1 < 40 < audit.ordinary.proportionality_gap
    assert audit.to_dict()["health"]["component_sizes"] == [200]


def test_kmeans_is_audited_without_a_graph():
    groups = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.outer(groups, [6, 0])
    model = FairKMeans("auto", random_state=0).fit(X, sensitive_features=groups)
    ordinary = model.refit_labels(X, None)
    audit = audit_fit(model, X, ordinary_labels=ordinary, sensitive_features=groups)
    assert (audit.fair.ncut, audit.health, audit.map) == (None, None, None)
    assert audit.fair.silhouette < audit.ordinary.silhouette
    assert audit.to_dict()["suggestion"]["n_clusters"] == model.n_clusters_
    assert "iframe" in audit._repr_html_()


def test_communities_are_audited_on_their_network():
    graph, groups, *_ = make_biased_graph(200, random_state=0)
    model = FairCommunities(3, random_state=0).fit(graph, sensitive_features=groups)
    ordinary = model.refit_labels(graph, None)
    audit = audit_fit(model, ordinary_labels=ordinary, sensitive_features=groups, graph=graph)
    assert audit.ordinary.ncut < audit.fair.ncut
    assert "iframe" in audit._repr_html_()
