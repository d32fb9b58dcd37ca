import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairweave
from fairweave import FairKMeans, FairSpectralClustering, InputError
from fairweave._inputs.groups import encode_groups
from fairweave.cluster import draw_sample, label_all
from fairweave.cluster.balance._flow import balanced_assignment
from fairweave.datasets import make_biased_table
from fairweave.metrics import balance, balance_ceiling, proportionality_gap
from fairweave.preprocessing import TableEncoder


def biased_blobs(n=3000, centers=4, seed=0):
    X, blob = make_blobs(n, centers=10 * np.eye(centers), cluster_std=2.5, random_state=seed)
    return X, (np.random.default_rng(seed).random(n) < 0.2 + 0.5 * (blob == 0)).astype(int)


def fit(X, groups, n_clusters=4, **options):
    return FairKMeans(n_clusters, **{"random_state": 0, **options}).fit(
        X, sensitive_features=groups
    )


def squares(X, labels):
    return sum(((X[labels == c] - X[labels == c].mean(axis=0)) ** 2).sum() for c in set(labels))


class WithOneGroup(FairKMeans):
    """scikit-learn's checks cannot pass `sensitive_features`, so this fills them in."""

    def fit(self, X, y=None):
        n_rows = X.shape[0] if sparse.issparse(X) else len(np.asarray(X))
        return super().fit(X, sensitive_features=np.zeros(n_rows))


@parametrize_with_checks([WithOneGroup(3, random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([12, 37, 400, 5000]),
    n_clusters=st.sampled_from([1, 2, 3, 7, 12]),
    n_groups=st.integers(1, 6),
    separation=st.sampled_from([0, 2, 1e6]),
    decimals=st.sampled_from([-1, 0, 6]),
    tolerance=st.sampled_from([0, 0, 0.25]),
    is_sparse=st.booleans(),
)
def test_the_guarantee(seed, n, n_clusters, n_groups, separation, decimals, tolerance, is_sparse):
    rng = np.random.default_rng(seed)
    groups = np.minimum(rng.geometric(0.6, n), n_groups)
    X = (rng.normal(size=(n, 2)) + separation * groups[:, None]).round(decimals)
    model = fit(sparse.csr_array(X) if is_sparse else X, groups, n_clusters, tolerance=tolerance)
    counts = pd.crosstab(groups, model.labels_).to_numpy()
    sizes = counts.sum(axis=0)
    targets = np.outer(counts.sum(axis=1), sizes) / n
    assert (abs(counts - targets) < 1 + tolerance * targets).all()
    assert len(sizes) == n_clusters
    assert sizes.min() >= n / 100
    assert sizes.tolist() == sorted(sizes, reverse=True)
    noise = 1e-14 * (X**2).sum()
    assert model.inertia_ == pytest.approx(squares(X, model.labels_), rel=1e-9, abs=noise)


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_the_guarantee_among_many_large_clusters(tolerance):
    """Only some rows of each cluster go to the flow, although the groups lie far apart."""
    rng = np.random.default_rng(0)
    groups = rng.choice(3, 30_000, p=[0.7, 0.25, 0.05])
    X = rng.normal(size=(30_000, 3)) + 4 * groups[:, None]
    counts = pd.crosstab(groups, fit(X, groups, 40, tolerance=tolerance).labels_).to_numpy()
    targets = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(X)
    assert (abs(counts - targets) < 1 + tolerance * targets).all()


def test_tiny_inputs_come_near_the_brute_force_optimum():
    every = np.array(list(itertools.product([0, 1], repeat=12)))[1:2048]
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        groups = np.arange(12) % 3 == 0
        X = rng.normal(size=(12, 2)) + groups[:, None]
        allowed = every[abs(every @ groups - every.sum(axis=1) / 3) < 1]
        ratios.append(fit(X, groups, 2).inertia_ / min(squares(X, labels) for labels in allowed))
    assert min(ratios) > 1 - 1e-9
    assert np.mean(ratios) < 1.05


@pytest.mark.parametrize("n_rows", [3000, 80_000])
def test_no_assignment_to_the_same_centres_is_much_cheaper(n_rows):
    X, groups = biased_blobs(n_rows)
    model = fit(X, groups)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    best = balanced_assignment(costs, groups, np.bincount(model.labels_)).labels
    assert model.inertia_ < 1.001 * costs[np.arange(n_rows), best].sum()
    assert np.array_equal(model.labels_, fit(X, groups, n_jobs=1).labels_)


@pytest.mark.parametrize("n_clusters", [3, 20])
def test_without_a_tolerance_it_is_k_means(n_clusters):
    X, groups = biased_blobs()
    theirs = KMeans(n_clusters, n_init=10, random_state=0).fit(X)
    assert fit(X, groups, n_clusters, tolerance=None).inertia_ < 1.01 * theirs.inertia_


def test_a_wider_tolerance_costs_less_and_fairness_costs_something():
    X, groups = biased_blobs()
    model = fit(X, groups)
    loose = model.refit_labels(X, encode_groups(groups), tolerance=0.3)
    assert squares(X, model.refit_labels(X, None)) < squares(X, loose) < model.inertia_
    assert model.tolerance == 0


@pytest.mark.parametrize(("factor", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(factor, offset):
    X, groups = biased_blobs()
    model, moved = fit(X, groups), fit(X * factor + offset, groups)
    assert adjusted_rand_score(model.labels_, moved.labels_) > 0.97
    assert (
        moved.predict(X * factor + offset, sensitive_features=groups) == moved.labels_
    ).mean() > 0.99


def test_fine_structure_survives_beside_a_far_cluster():
    X, blob = make_blobs(4000, centers=[[0, 0], [1e7, 0], [1e7, 9], [0, 9]], random_state=0)
    assert adjusted_rand_score(blob, fit(X, np.arange(4000) % 2, tolerance=0.2).labels_) > 0.99


def test_sparse_rows_give_clusters_as_good():
    X, groups = biased_blobs()
    X[X < 4] = 0
    assert fit(sparse.csr_array(X), groups).inertia_ == pytest.approx(fit(X, groups).inertia_, 5e-3)


def test_the_smallest_size():
    X, groups = biased_blobs(1000)
    X[:2] += 1000
    assert np.bincount(fit(X, groups).labels_).min() == 10
    assert np.bincount(fit(X, groups, size_min=1).labels_).min() == 2
    assert np.bincount(fit(X, groups, size_min=250).labels_).tolist() == [250] * 4
    with pytest.raises(InputError, match="Lower size_min"):
        fit(X, groups, size_min=251)


@pytest.mark.parametrize("n_blobs", [2, 5, 9])
def test_auto_finds_the_number_of_blobs(n_blobs):
    X, _ = make_blobs(3000, centers=10 * np.eye(n_blobs), random_state=0)
    model = fit(X, np.arange(3000) % 2, "auto")
    assert model.n_clusters_ == model.suggestion_.n_clusters == n_blobs
    assert model.suggestion_.is_clear


def test_without_a_clear_number_auto_takes_the_elbow():
    X, _ = make_blobs(2000, centers=3.5 * np.eye(12)[:6], random_state=0)
    suggestion = fit(X, np.arange(2000) % 2, "auto").suggestion_
    assert (suggestion.n_clusters, suggestion.is_clear) == (6, False)


def test_new_rows_with_without_and_balanced_by_groups():
    model = fit(*biased_blobs(8000))
    X, groups = biased_blobs(8000, seed=1)
    by = {"sensitive_features": groups}
    ceiling = balance_ceiling(groups)
    assert balance(model.predict(X), **by) < 0.8 * ceiling
    assert balance(model.predict(X, **by), **by) > 0.9 * ceiling
    assert proportionality_gap(model.predict(X, **by, balanced=True), **by) < 1
    assert model.transform(X) == pytest.approx(cdist(X, model.cluster_centers_))
    costs = model.transform(X)[np.arange(8000), model.predict(X)] ** 2
    assert model.score(X) == pytest.approx(-costs.sum())


def test_a_saved_model_holds_centres_and_prices_and_answers_alike(tmp_path):
    X, groups = biased_blobs()
    model = fit(X, groups, "auto")
    fairweave.save(model, tmp_path / "model")
    loaded = fairweave.load(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 3000
    assert np.array_equal(loaded.cluster_centers_, model.cluster_centers_)
    assert loaded.suggestion_ == model.suggestion_
    for by in (groups, None):
        expected = model.predict(X, sensitive_features=by)
        assert np.array_equal(loaded.predict(X, sensitive_features=by), expected)


def test_a_cluster_of_one_person_is_not_saved(tmp_path):
    X, groups = biased_blobs(200)
    X[0] = 12345.678
    model = fit(X, groups, tolerance=None)
    assert model.cluster_centers_[-1] == pytest.approx(X[0])
    assert np.array_equal(model.predict(X), model.labels_)
    with pytest.raises(InputError, match="give their values away"):
        fairweave.save(model, tmp_path / "model")


@pytest.mark.parametrize("clusterer", [FairKMeans, FairSpectralClustering])
def test_a_dozen_rows_still_predict(clusterer):
    X = np.r_[np.arange(6), 50 + np.arange(6)][:, None] * 1.1
    model = clusterer(2, random_state=0).fit(X, sensitive_features=np.arange(12) % 2)
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("value", [300, 1e5])
def test_one_outlier_does_not_ruin_the_other_clusters(value):
    blob = np.arange(3000) % 3
    X = np.random.default_rng(0).normal(size=(3000, 3)) + 8 * np.eye(3)[blob]
    X[5] = value
    assert adjusted_rand_score(blob, fit(X, np.arange(3000) % 2).labels_) > 0.95


def test_costs_that_overflow_end_in_an_error():
    with pytest.raises(InputError, match="Rescale"), np.errstate(all="ignore"):
        balanced_assignment(np.full((10, 2), np.nan), np.zeros(10, np.int32), np.array([5, 5]))


def test_a_sample_labels_all_rows():
    X, groups = biased_blobs(6000)
    rows = draw_sample(groups, 1000, random_state=0)
    labels = label_all(fit(X[rows], groups[rows]), np.split(X, 3), sensitive_features=groups)
    assert proportionality_gap(labels, sensitive_features=groups) < 1
    assert squares(X, labels) < 1.02 * fit(X, groups).inertia_


@pytest.mark.parametrize("clusterer", [FairKMeans, FairSpectralClustering])
@pytest.mark.parametrize("library", [pl, pd])
def test_a_mixed_frame_needs_no_encoder(clusterer, library, tmp_path):
    table = library.DataFrame(make_biased_table(400, random_state=0).to_dict(as_series=False))
    model = clusterer(3, random_state=0).fit(table, sensitive_features="gender")
    encoder = TableEncoder(exclude=["gender"])
    X = encoder.fit_transform(table)
    plain = clusterer(3, random_state=0).fit(X, sensitive_features=table["gender"])
    assert np.array_equal(model.labels_, plain.labels_)
    assert {"gender", "customer"}.isdisjoint(model.encoder_.source_columns())
    by_series = clusterer(3, random_state=0).fit(table, sensitive_features=table["gender"])
    assert np.array_equal(by_series.labels_, plain.labels_)
    fairweave.save(model, tmp_path / "model")
    predicted = fairweave.load(tmp_path / "model").predict(table, sensitive_features="gender")
    assert np.array_equal(predicted, plain.predict(X, sensitive_features=table["gender"]))


def test_few_distinct_rows_stay_well_placed_on_the_way_from_a_sample_to_all():
    n_rows = 500_000
    rng = np.random.default_rng(0)
    segment = rng.integers(4, size=n_rows)
    groups = rng.random(n_rows) < 0.3 + 0.1 * segment
    X = np.column_stack(
        [
            np.eye(4)[(segment + (rng.random(n_rows) < 0.2)) % 4],
            (rng.integers(2, size=n_rows) * 2 - 1) * 0.5**0.5,
            np.eye(3)[rng.integers(3, size=n_rows)],
        ]
    )
    model = FairKMeans(5, random_state=0).fit(X, sensitive_features=groups)
    # The tightest clusters follow the last two variables, so fairness costs nothing.
    unfair = KMeans(5, n_init=20, random_state=0).fit(X[:5000])
    assert model.inertia_ < 1.02 * -unfair.score(X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [1, 15, 16, 17, 3001])
def test_predict_takes_the_nearest_centre_less_its_price(container, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 70)) * (rng.random((600, 70)) < 0.5)
    model = FairKMeans(19, n_init=1, random_state=0).fit(X, sensitive_features=X[:, 0] > 0)
    new = rng.normal(size=(n_rows, 70)) * (rng.random((n_rows, 70)) < 0.5)
    codes = rng.integers(3, size=n_rows)
    groups = np.array(["False", "True", "unseen"])[codes]
    squared = ((new[:, None] - model.assigner_.centres) ** 2).sum(axis=2)
    prices = model.assigner_.prices
    found = model.predict(container(new), sensitive_features=groups)
    assert found.tolist() == (squared - prices[codes]).argmin(axis=1).tolist()
    assert model.predict(container(new)).tolist() == (squared - prices[-1]).argmin(axis=1).tolist()
    costs = model.assigner_.costs_of(container(new))
    assert costs - costs[:, :1] == pytest.approx(squared - squared[:, :1], abs=1e-9)


def test_predict_follows_centres_that_were_edited_in_place():
    X, blob = make_blobs(400, centers=[[0, 0], [20, 20]], random_state=0)
    groups = np.argsort(np.argsort(blob, kind="stable")) % 2
    model = FairKMeans(2, random_state=0).fit(X, sensitive_features=groups)
    before = model.predict(X)
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    assert (model.predict(X) == 1 - before).all()
