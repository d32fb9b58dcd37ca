import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from fairweave import FairweaveWarning, fair_kneighbors_graph
from fairweave.metrics import fair_neighborhood_share
from fairweave.neighbors import ExactSearch, Space
from fairweave.neighbors.nndescent import descent_cost
from fairweave.neighbors.nndescent._nearest_centres import nearest_centres
from fairweave.neighbors.nndescent._projection import sufficient_axes


def both(X, k, groups, **options):
    options = {"sensitive_features": groups, "random_state": 0, **options}
    return [
        fair_kneighbors_graph(X, k, algorithm=name, **options) for name in ("exact", "nndescent")
    ]


def blobs(n, n_columns, apart):
    rng = np.random.default_rng(0)
    groups = rng.choice(3, n, p=[0.55, 0.4, 0.05])
    X = rng.normal(size=(n, 8)) @ rng.normal(size=(8, n_columns))
    return X + apart * rng.normal(size=(3, n_columns))[groups], groups


@pytest.mark.parametrize("quota", ["pooled", "proportional"])
@pytest.mark.parametrize(("n_columns", "apart"), [(10, 0), (50, 2), (20, 100)])
def test_finds_the_fair_neighbors_and_meets_every_quota(n_columns, apart, quota):
    X, groups = blobs(6000, n_columns, apart)
    exact, found = both(X, 25, groups, quota=quota)
    assert (exact * found).sum() / exact.nnz > 0.95
    if quota == "pooled":
        assert fair_neighborhood_share(found, sensitive_features=groups) == 1
    else:
        assert (found @ np.eye(3)[groups] >= np.bincount(groups) * 20 // 6000).all()


def test_sparse_input_under_cosine():
    X, groups = blobs(2500, 8, 0)
    X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((2500, 1000))])
    exact, found = both(X, 10, groups, metric="cosine")
    assert (exact * found).sum() / exact.nnz > 0.95


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 5, 40, 300, 4500]),
    st.integers(1, 60),
    st.sampled_from([1, 3, 1000]),
)
def test_every_row_has_k_distinct_others(seed, n, k, n_values):
    rng, k = np.random.default_rng(seed), min(k, n - 1)
    with warnings.catch_warnings(action="ignore", category=FairweaveWarning):
        exact, found = both(
            rng.integers(n_values, size=(n, 3)), k, rng.integers(2, size=n), mode="distance"
        )
    lists = np.sort(found.indices.reshape(n, k), axis=1)
    assert (np.diff(lists) > 0).all()
    assert (lists != np.arange(n)[:, None]).all()
    assert found.sum() <= 1.05 * exact.sum()


def test_one_seed_gives_one_graph_on_any_number_of_threads():
    X, groups = blobs(6000, 40, 1)
    options = {"sensitive_features": groups, "algorithm": "nndescent", "random_state": 3}
    one, three = (fair_kneighbors_graph(X, 8, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    assert np.array_equal(one.indices, three.indices)


@pytest.mark.parametrize(("n_axes", "descends"), [(3, False), (32, True)])
def test_auto_goes_by_how_well_the_tree_prunes(n_axes, descends):
    X = np.zeros((400_000, 32))
    X[:, :n_axes] = np.random.default_rng(0).normal(size=(400_000, n_axes))
    space = Space(X, "euclidean")
    assert ExactSearch(space).costs_more(10, descent_cost(space, 10, 0)) == descends


@pytest.mark.parametrize("sentinel", [1e4, 1e9, 3e38])
def test_far_apart_values_neither_mislead_nor_stall_it(sentinel):
    X, groups = blobs(6000, 8, 0)
    X[groups == 1, 0] += sentinel
    X[::5, 1] = sentinel
    exact, found = both(X, 10, groups, mode="distance")
    lengths = [graph.data.reshape(6000, 10) for graph in (exact, found)]
    assert np.mean(lengths[1] <= lengths[0] * 1.05) > 0.95


@pytest.mark.parametrize("n_centres", [1, 17, 64, 700])
@pytest.mark.parametrize("n_nearest", [1, 40])
def test_the_nearest_centres_are_those_of_a_full_sort(n_centres, n_nearest):
    # Small integers have exact distances, and many ties.
    points = np.random.default_rng(0).integers(4, size=(n_centres + 101, 5)).astype(np.float32)
    centres, nodes = points[:n_centres], np.arange(n_centres, len(points))
    found = nearest_centres(centres, points, nodes, n_nearest).rows
    expected = cdist(points[nodes], centres).argsort(axis=1, kind="stable")[:, :n_nearest]
    assert np.array_equal(np.sort(found), np.sort(expected))
    assert np.array_equal(found[:, 0], expected[:, 0])


@pytest.mark.parametrize(("n_groups", "n_columns", "apart"), [(2, 80, 0), (6, 8, 3)])
def test_iterations_find_what_the_cells_miss(n_groups, n_columns, apart):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=4500)
    X = rng.normal(size=(4500, n_columns)) + apart * rng.normal(size=(6, n_columns))[groups]
    exact, found = both(X, 15, groups)
    assert (exact * found).sum() / exact.nnz > 0.95


@pytest.mark.parametrize(("decay", "is_projected"), [(1, True), (0, False)])
def test_wide_points_start_on_their_main_axes_if_few_suffice(decay, is_projected):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4500, 200)) / np.arange(1, 201) ** decay
    groups = X[:, 0] + rng.normal(size=4500) > 0
    distances = cdist(X[:100], X[100:])
    axes = sufficient_axes(Space(X, "euclidean"), np.arange(100), 100 + distances.argmin(axis=1))
    assert (axes is not None) == is_projected
    exact, found = both(X, 10, groups, mode="distance")
    assert (exact * found).nnz / exact.nnz > 0.95
    assert fair_neighborhood_share(found, sensitive_features=groups) == 1


@pytest.mark.filterwarnings("ignore::fairweave.FairweaveWarning")
def test_distances_too_small_for_float32_are_searched_exactly():
    X = np.random.default_rng(0).normal(size=(100, 40)) * 1e-24
    X[:, 0] = 1
    exact, found = (
        fair_kneighbors_graph(
            X, 20, sensitive_features=np.arange(100) % 2, algorithm=algorithm, random_state=0
        )
        for algorithm in ("exact", "nndescent")
    )
    assert (exact != found).nnz == 0
