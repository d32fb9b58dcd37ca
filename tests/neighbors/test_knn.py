import warnings
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

from fairweave import FairweaveWarning, InputError, fair_kneighbors_graph
from fairweave.neighbors import Space, plain_graph


def lists_of(graph):
    return np.sort(graph.indices.reshape(graph.shape[0], -1), axis=1)


def by_sorting(distances, groups, k, alpha, quota="pooled"):
    """The fair lists from a full sort of every row, with ties to the lower row."""
    n, alpha, lists = len(groups), Fraction(str(alpha)), []
    for i in range(n):
        ranked = np.argsort(distances[i], kind="stable")
        ranked = ranked[ranked != i]
        if quota == "pooled":
            m = next(m for m in range(k + 1) if m >= alpha * (k - m))
            reserved = ranked[groups[ranked] != groups[i]][:m]
        else:
            places = [int(alpha * int(size) * k / n) for size in np.bincount(groups)]
            reserved = np.concatenate(
                [ranked[groups[ranked] == g][:m] for g, m in enumerate(places)]
            )
        lists.append(sorted([*reserved, *ranked[~np.isin(ranked, reserved)][: k - len(reserved)]]))
    return np.array(lists)


def biased(n, d, n_groups=3, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.minimum(rng.geometric(0.6, n) - 1, n_groups - 1)
    return rng.normal(size=(n, d)) + groups[:, None] * 2 / d**0.5, groups


def test_lists_are_the_optimum_over_all_fair_subsets():
    X, groups = biased(11, 2, seed=3)
    squared = cdist(X, X, "sqeuclidean")
    for i, found in enumerate(lists_of(fair_kneighbors_graph(X, 4, sensitive_features=groups))):
        subsets = map(list, combinations(set(range(11)) - {i}, 4))
        fair = [
            s for s in subsets if sum(groups[s] != groups[i]) >= 0.8 * sum(groups[s] == groups[i])
        ]
        assert squared[i, found].sum() == pytest.approx(min(squared[i, s].sum() for s in fair))


@pytest.mark.parametrize("quota", ["pooled", "proportional"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_columns", [2, 12, 40, 300])
def test_matches_a_full_sort(n_columns, metric, quota):
    X, groups = biased(1300, n_columns)
    graph = fair_kneighbors_graph(X, 25, sensitive_features=groups, metric=metric, quota=quota)
    assert np.array_equal(lists_of(graph), by_sorting(cdist(X, X, metric), groups, 25, 0.8, quota))


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 150),
    n_columns=st.sampled_from([1, 2, 5, 30]),
    n_values=st.sampled_from([1, 2, 3, 50]),
    k=st.integers(1, 40),
    alpha=st.sampled_from([0, 0.1, 0.5, 0.8, 1]),
    quota=st.sampled_from(["pooled", "proportional"]),
)
def test_ties_go_to_the_lower_row(seed, n, n_columns, n_values, k, alpha, quota):
    rng = np.random.default_rng(seed)
    X, k = rng.integers(n_values, size=(n, n_columns)), min(k, n - 1)
    groups = np.minimum(rng.geometric(0.7, n) - 1, 3)
    with warnings.catch_warnings(action="ignore", category=FairweaveWarning):
        graph = fair_kneighbors_graph(X, k, sensitive_features=groups, alpha=alpha, quota=quota)
    expected = by_sorting(cdist(X, X, "sqeuclidean"), groups, k, alpha, quota)
    assert np.array_equal(lists_of(graph), expected)


@pytest.mark.parametrize("n_columns", [3, 60])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_differences_below_float32_precision_count(n_columns, scale):
    X, groups = biased(400, n_columns)
    X[::2] += 1e7
    X[7] = 1e15
    scale = 2.0 ** round(np.log2(scale))
    graph = fair_kneighbors_graph(X * scale, 9, sensitive_features=groups)
    expected = by_sorting(cdist(X, X, "sqeuclidean"), groups, 9, 0.8)
    assert np.array_equal(np.delete(lists_of(graph), 7, 0), np.delete(expected, 7, 0))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_input_in_many_columns(metric):
    X = sparse.random_array((1200, 3000), density=0.015, rng=0, format="csc")
    groups = biased(1200, 1)[1]
    graph = fair_kneighbors_graph(X, 10, sensitive_features=groups, metric=metric, mode="distance")
    distances = pairwise_distances(X, metric=metric)
    assert np.array_equal(lists_of(graph), by_sorting(distances, groups, 10, 0.8))
    assert np.allclose(graph.data, distances[graph.tocoo().coords])


def test_copies_that_a_huge_column_hides_among_other_rows():
    rng = np.random.default_rng(0)
    X, groups = np.c_[np.full(300, 2.0**70), rng.integers(2, size=300)], rng.integers(2, size=300)
    graph = fair_kneighbors_graph(X, 5, sensitive_features=groups)
    assert np.array_equal(lists_of(graph), by_sorting(cdist(X, X), groups, 5, 0.8))


def test_alpha_zero_is_the_plain_graph():
    X, groups = biased(3000, 4)
    ours = fair_kneighbors_graph(X, 15, sensitive_features=groups, alpha=0, mode="distance")
    theirs = kneighbors_graph(X, 15, mode="distance")
    assert np.array_equal(ours.indices, theirs.indices)
    assert np.allclose(ours.data, theirs.data)
    assert (plain_graph(X, 15) != ((theirs + theirs.T) > 0)).nnz == 0


def test_quota_is_rounded_as_typed():
    X, groups = np.r_[0:20, 100:120][:, None], np.repeat([0, 1], 20)
    lists = lists_of(fair_kneighbors_graph(X, 9, sensitive_features=groups))
    assert set((groups[lists] != groups[:, None]).sum(axis=1)) == {4}


def test_duplicates_are_neighbors_at_distance_zero():
    X = [(1, 5), (1, 5), (7, 3), (9, 6)]
    graph = fair_kneighbors_graph(X, 1, sensitive_features=list("abab"), mode="distance")
    assert graph.indices.tolist() == [1, 0, 3, 2]
    assert graph.data[:2].tolist() == [0, 0]
    assert plain_graph(X, 1)[0, 1] == 1


def test_a_zero_row_under_cosine_is_square_to_all_others():
    X, groups = biased(30, 3)
    X[4] = 0
    graph = fair_kneighbors_graph(X, 5, sensitive_features=groups, metric="cosine", mode="distance")
    assert len(set(lists_of(graph)[4]) - {4}) == 5
    assert np.allclose(graph[[4]].data, 1)


def test_unmet_quotas_are_counted():
    X, groups = biased(60, 2)[0], ["a"] * 59 + ["b"]
    with pytest.warns(FairweaveWarning, match="59 rows"):
        lists = lists_of(fair_kneighbors_graph(X, 7, sensitive_features=groups))
    assert (lists[:59, -1] == 59).all()
    assert (np.diff(lists) > 0).all()


def test_gaussian_weights_follow_the_data_and_never_vanish():
    X, groups = biased(200, 2)
    X[0] = 1e9
    lengths = fair_kneighbors_graph(
        X, 8, sensitive_features=groups, mode="distance"
    ).sorted_indices()
    graph = fair_kneighbors_graph(X, 8, sensitive_features=groups, mode="gaussian").sorted_indices()
    expected = np.exp(-(lengths.data**2) / (2 * np.median(lengths.data) ** 2))
    assert np.allclose(graph.data, np.maximum(expected, 1e-6), atol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 10}, "only 9 others"),
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"alpha": 1.5}, "alpha must be"),
        ({"metric": "l1"}, "metric must be"),
        ({"sensitive_features": [0, 1]}, "2 rows"),
    ],
)
def test_bad_options_are_named(options, message):
    X, groups = biased(10, 2)
    with pytest.raises(InputError, match=message):
        fair_kneighbors_graph(X, **{"n_neighbors": 3, "sensitive_features": groups, **options})


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        fair_kneighbors_graph(np.zeros((50_000, 1)), 40_000, sensitive_features=np.zeros(50_000))


@pytest.mark.parametrize("n_columns", [3, 40])
def test_a_sentinel_value_switches_the_filter_to_float64(n_columns):
    X, groups = biased(600, n_columns)
    assert Space(X, "euclidean").rough.dtype == np.float32
    X[::3, 0] = 1e9
    assert Space(X, "euclidean").rough.dtype == np.float64
    expected = by_sorting(cdist(X, X, "sqeuclidean"), groups, 9, 0.8)
    assert np.array_equal(
        lists_of(fair_kneighbors_graph(X, 9, sensitive_features=groups)), expected
    )


def test_cosine_ignores_the_length_of_tiny_rows():
    X, groups = biased(200, 4)
    shrunk = X * np.where(np.arange(200) % 2, 1, 2.0**-70)[:, None]
    a, b = (
        fair_kneighbors_graph(Y, 5, sensitive_features=groups, metric="cosine") for Y in (X, shrunk)
    )
    assert (a != b).nnz == 0


def test_a_value_that_leaves_no_precision_is_refused():
    X, groups = biased(200, 4)
    X[3, 1] = np.finfo(float).max
    with pytest.raises(InputError, match="no precision"):
        fair_kneighbors_graph(X, 5, sensitive_features=groups)


@pytest.mark.parametrize("factor", [1e-30, 1, 1e30])
def test_float32_points_are_ranked_in_float64_and_left_unchanged(factor):
    X, groups = biased(300, 40)
    X = (X.round(1) * factor).astype(np.float32)  # Many distances differ only in their last bits.
    given = X.copy()
    single, double = (
        fair_kneighbors_graph(points, 9, sensitive_features=groups, mode="distance")
        for points in (X, X.astype(float))
    )
    assert np.allclose(single.data, double.data, rtol=1e-12, atol=0)
    assert np.array_equal(X, given)
