import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairweave import FairSpectralClustering, FairweaveWarning, InputError, fair_kneighbors_graph
from fairweave.cluster import spectral_embedding
from fairweave.metrics import balance, normalized_cut, proportionality_gap
from fairweave.neighbors import plain_graph


def biased_blobs(n=900, centers=3, seed=0):
    X, blob = make_blobs(n, centers=10 * np.eye(centers), cluster_std=2.5, random_state=seed)
    return X, (np.random.default_rng(seed).random(n) < 0.15 + 0.6 * (blob == 0)).astype(int)


def fit(X, groups, n_clusters=3, **options):
    model = FairSpectralClustering(n_clusters, **{"random_state": 0, **options})
    return model.fit(X, sensitive_features=groups)


class WithOneGroup(FairSpectralClustering):
    """scikit-learn's checks cannot pass `sensitive_features`, so this fills them in."""

    def fit(self, X, y=None):
        n_rows = X.shape[0] if sparse.issparse(X) else len(np.asarray(X))
        return super().fit(X, sensitive_features=np.zeros(n_rows))


@pytest.mark.filterwarnings("ignore:.*fewer neighbors")
@parametrize_with_checks([WithOneGroup(3, random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(12, 400),
    n_clusters=st.integers(1, 7),
    n_groups=st.integers(1, 5),
    separation=st.sampled_from([0, 2, 100]),
    decimals=st.sampled_from([-1, 0, 6]),
    tolerance=st.sampled_from([0, 0, 0.25]),
)
def test_the_guarantee(seed, n, n_clusters, n_groups, separation, decimals, tolerance):
    rng = np.random.default_rng(seed)
    groups = np.minimum(rng.geometric(0.6, n), n_groups)
    X = (rng.normal(size=(n, 2)) + separation * groups[:, None]).round(decimals)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fewer neighbors", FairweaveWarning)
        labels = fit(X, groups, n_clusters, tolerance=tolerance).labels_
    counts = pd.crosstab(groups, labels).to_numpy()
    targets = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    assert (abs(counts - targets) < 1 + tolerance * targets).all()
    assert counts.shape[1] == n_clusters
    assert counts.sum(axis=0).min() >= n / 100


def test_finds_blobs_that_are_already_fair():
    X, blob = make_blobs(1200, centers=20 * np.eye(4), shuffle=False, random_state=0)
    assert adjusted_rand_score(blob, fit(X, np.arange(1200) % 3, 4).labels_) == 1


def test_a_wider_tolerance_buys_a_lower_cut():
    X, groups = biased_blobs()
    graph = plain_graph(X)
    cuts = [normalized_cut(graph, fit(X, groups, tolerance=t).labels_) for t in (0, 0.3, 5)]
    assert cuts[0] > cuts[1] > cuts[2]


@pytest.mark.parametrize("mode", ["connectivity", "gaussian"])
@pytest.mark.parametrize("fair_embedding", [True, False])
@pytest.mark.parametrize("affinity", ["fair_knn", "knn"])
def test_without_a_tolerance_it_is_the_papers_method(affinity, fair_embedding, mode):
    X, groups = biased_blobs()
    model = fit(
        X, groups, affinity=affinity, fair_embedding=fair_embedding, mode=mode, tolerance=None
    )
    lists = fair_kneighbors_graph(X, 30, sensitive_features=groups, alpha=0.8 * (affinity != "knn"))
    graph = model.affinity_matrix_
    assert ((graph > 0) != ((lists + lists.T) > 0)).nnz == 0
    assert (graph != graph.T).nnz == 0
    H = spectral_embedding(graph, 3, sensitive_features=groups if fair_embedding else None)
    expected = KMeans(3, n_init=10, random_state=0).fit_predict(H)
    assert adjusted_rand_score(expected, model.labels_) > 0.98


def test_the_ordinary_clustering_ignores_groups():
    X, groups = biased_blobs()
    model = fit(X, groups)
    plain = fit(X, groups, affinity="knn", fair_embedding=False, tolerance=None)
    assert adjusted_rand_score(model.refit_labels(X, None), plain.labels_) > 0.98
    assert balance(plain.labels_, sensitive_features=groups) < 0.3
    assert (model.plain_graph_ != plain_graph(X)).nnz == 0


def test_more_components_than_clusters():
    X = np.repeat([0, 100, 200], 6)[:, None] + np.random.default_rng(0).random((18, 2))
    model = fit(X, np.arange(18) % 2, 2, n_neighbors=3)
    assert model.health_.component_sizes == (6, 6, 6)
    assert np.bincount(model.labels_).tolist() == [12, 6]
    assert np.ptp(model.labels_.reshape(3, 6), axis=1).max() == 0


@pytest.mark.parametrize(("n_clumps", "k"), [(1, 10), (1, 22), (12, 10), (12, 21)])
def test_far_clumps_are_pointed_out_and_take_no_cluster(n_clumps, k):
    X, blob = make_blobs(4000, centers=5 * np.eye(3), random_state=0)
    X = np.pad(X, ((0, 0), (0, 12)))
    for clump in range(n_clumps):
        rows = slice(20 * clump, 20 * clump + 20)
        X[rows] = X[rows] / 100 + 60 * np.eye(15)[3 + clump]
    model = fit(X, np.arange(4000) % 2, n_neighbors=k, tolerance=0.1)
    assert adjusted_rand_score(blob[240:], model.labels_[240:]) > 0.95
    found = sorted(clump.rows.tolist() for clump in model.health_.clumps)
    assert found == np.arange(20 * n_clumps).reshape(-1, 20).tolist()


def test_fewer_distinct_rows_than_clusters():
    labels = fit(np.repeat([[0.0], [1.0]], 6, axis=0), np.arange(12) % 2).labels_
    assert set(labels) == {0, 1, 2}


def test_a_group_of_one():
    with pytest.warns(FairweaveWarning, match="59 rows"):
        model = fit(biased_blobs(60)[0], ["a"] * 59 + ["b"])
    assert model.health_.unmet_quotas == 59
    assert proportionality_gap(model.labels_, sensitive_features=["a"] * 59 + ["b"]) < 1


def test_one_seed_gives_one_result_on_any_number_of_threads():
    X, groups = biased_blobs(3000)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    runs = [fit(X, groups, 4, n_jobs=n_jobs).labels_ for n_jobs in (1, 2, 5) * 3]
    assert all(np.array_equal(labels, runs[0]) for labels in runs)
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, sparse.csr_matrix, np.ndarray.tolist])
def test_any_container_gives_the_same_labels(wrap):
    X, groups = biased_blobs(300)
    assert np.array_equal(fit(wrap(X), groups).labels_, fit(X, groups).labels_)


def test_groups_arrive_through_a_pipeline_and_a_search():
    X, groups = biased_blobs(300)
    pipeline = make_pipeline(StandardScaler(), FairSpectralClustering(3, random_state=0))
    with pytest.raises(InputError, match="enable_metadata_routing"):
        pipeline.fit(X)
    with sklearn.config_context(enable_metadata_routing=True):
        grid = {"fairspectralclustering__n_neighbors": [5, 10]}
        search = GridSearchCV(
            pipeline, grid, scoring=lambda model, X: -model[-1].n_neighbors_, cv=2
        )
        labels = search.fit(X, sensitive_features=groups).best_estimator_[-1].labels_
    assert proportionality_gap(labels, sensitive_features=groups) < 1


def test_too_many_clusters_or_groups_are_explained():
    X, groups = biased_blobs(30)
    with pytest.raises(InputError, match="cannot fill"):
        fit(X, groups, 31)
    with pytest.raises(InputError, match="Merge small groups"):
        fit(X, np.c_[np.arange(30) % 5, np.arange(30) % 6])


def test_the_first_copies_of_a_common_row_are_no_clump():
    rng = np.random.default_rng(0)
    model = fit(rng.integers(2, size=(8000, 2)), rng.integers(3, size=8000), n_neighbors=20)
    assert model.health_.clumps == ()


def test_options_of_any_integer_type():
    X, groups = biased_blobs(300)
    expected = fit(X, groups, tolerance=1e6).labels_
    assert np.array_equal(fit(X, groups, np.uint8(3), tolerance=10**18).labels_, expected)


def test_points_without_structure_in_many_columns():
    X, groups = np.random.default_rng(0).normal(size=(3000, 50)), np.arange(3000) % 2
    assert proportionality_gap(fit(X, groups).labels_, sensitive_features=groups) < 1


def test_values_that_repeat_more_than_k_times_still_cluster_by_distance():
    X, blob = make_blobs(6000, centers=5 * np.eye(3)[:, :2], shuffle=False, random_state=0)
    assert adjusted_rand_score(blob, fit(X.round(), np.arange(6000) % 2).labels_) > 0.85
