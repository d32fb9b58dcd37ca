import warnings
from fractions import Fraction
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.neighbors import radius_neighbors_graph

from fairweave import FairweaveWarning, InputError, fair_radius_neighbors_graph
from fairweave.metrics import fair_neighborhood_share


def algorithm_3(X, radius, groups, alpha, min_samples, complete):
    """Return the dense graph, from all distances and all hop counts."""
    distances = cdist(X, X)
    graph = (distances <= radius) & ~np.eye(len(X), dtype=bool)
    is_core = graph.sum(axis=1) + 1 >= min_samples
    hops = shortest_path(sparse.csr_array(graph & is_core[:, None]), unweighted=True)
    for i, row in enumerate(graph):
        is_other = groups != groups[i]
        need = ceil(Fraction(str(alpha)) * int(sum(row & ~is_other))) - sum(row & is_other)
        ranked = np.lexsort((distances[i], hops[i]))
        usable = is_other & ~row & (np.isfinite(hops[i]) | complete)
        row[ranked[usable[ranked]][: max(need, 0)]] = True
    return graph


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 300),
    n_columns=st.sampled_from([1, 2, 3, 20]),
    reach=st.sampled_from([0.005, 0.02, 0.1]),
    overlap=st.sampled_from([0, 0.3, 5]),
    alpha=st.sampled_from([0, 0.3, 0.8, 1]),
    min_samples=st.integers(1, 8),
    complete=st.booleans(),
)
def test_matches_the_algorithm(seed, n, n_columns, reach, overlap, alpha, min_samples, complete):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_columns)) * np.r_[4, np.ones(n_columns - 1)]
    groups = np.digitize(X[:, 0] + overlap * rng.normal(size=n), [1, 4])
    radius = 1.0001 * np.quantile(cdist(X, X)[np.triu_indices(n, 1)], reach)
    options = {"alpha": alpha, "min_samples": min_samples, "complete": complete}
    with warnings.catch_warnings(action="ignore", category=FairweaveWarning):
        graph = fair_radius_neighbors_graph(X, radius, sensitive_features=groups, **options)
    assert np.array_equal(graph.toarray(), algorithm_3(X, radius, groups, **options))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_columns", [4, 30, 3000])
def test_alpha_zero_is_the_plain_graph(n_columns, metric):
    X = sparse.random_array((1500, n_columns), density=min(1, 25 / n_columns), rng=0, format="csr")
    groups, options = np.arange(1500) % 2, {"metric": metric, "mode": "distance"}
    ours, info = fair_radius_neighbors_graph(
        X, sensitive_features=groups, alpha=0, return_info=True, **options
    )
    theirs = radius_neighbors_graph(X, info.radius, **options)
    assert abs(ours - theirs).max() < 1e-9
    assert np.median(np.diff(ours.indptr)) == pytest.approx(1500**0.5, rel=0.35)


def test_points_exactly_on_the_radius_are_inside():
    X = np.argwhere(np.ones((30, 30))) + 1000.0
    for radius in (1, 2**0.5, 13**0.5, 5):
        graph = fair_radius_neighbors_graph(X, radius, sensitive_features=np.zeros(900), alpha=0)
        assert np.array_equal(graph.toarray(), (cdist(X, X) <= radius) ^ np.eye(900, dtype=bool))


def test_groups_out_of_reach_are_completed_or_counted():
    groups = np.arange(400) % 2
    X = np.random.default_rng(0).random((400, 2)) + 50 * groups[:, None]
    graph, info = fair_radius_neighbors_graph(X, 0.3, sensitive_features=groups, return_info=True)
    assert info.n_completed == 400
    assert fair_neighborhood_share(graph, sensitive_features=groups) == 1
    with pytest.warns(FairweaveWarning, match="400 rows can reach too few"):
        fair_radius_neighbors_graph(X, 0.3, sensitive_features=groups, complete=False)


def test_proportional_quotas_hold_in_the_finished_neighborhoods():
    rng = np.random.default_rng(0)
    groups = rng.choice(4, 1200, p=[0.6, 0.25, 0.1, 0.05])
    X = rng.normal(size=(1200, 2)) + groups[:, None]
    graph = fair_radius_neighbors_graph(X, 0.5, sensitive_features=groups, quota="proportional")
    counts = graph @ np.eye(4)[groups]
    assert (
        counts >= np.floor(0.8 * np.outer(counts.sum(axis=1), np.bincount(groups) / 1200))
    ).all()
    assert graph.toarray().max() == 1
    assert not graph.diagonal().any()
    assert (radius_neighbors_graph(X, 0.5) > graph).nnz == 0


def test_a_radius_past_the_diameter_is_refused_with_a_better_one():
    X, groups = np.random.default_rng(0).random((100_000, 2)), np.arange(100_000) % 2
    with pytest.raises(InputError, match=r"about 10,000,000,000 edges.*Try radius=0\.02"):
        fair_radius_neighbors_graph(X, 2, sensitive_features=groups)


def test_quotas_that_multiply_the_edges_past_memory_are_refused(monkeypatch):
    groups = np.arange(1000) % 10
    X = np.random.default_rng(0).normal(size=(1000, 2)) + 100 * groups[:, None]
    monkeypatch.setattr("fairweave.neighbors.radius._size._MAX_EDGES", 150_000)
    fair_radius_neighbors_graph(X, 10, sensitive_features=groups, alpha=1)
    with pytest.raises(InputError, match="lower alpha or the radius"):
        fair_radius_neighbors_graph(X, 10, sensitive_features=groups, alpha=1, quota="proportional")


def test_the_automatic_radius_reaches_past_duplicates():
    steps = np.random.default_rng(0).integers(4, size=(800, 2))
    graph = fair_radius_neighbors_graph(steps / 10, sensitive_features=np.zeros(800), alpha=0)
    assert np.array_equal(graph.toarray(), (cdist(steps, steps) <= 1) ^ np.eye(800, dtype=bool))
