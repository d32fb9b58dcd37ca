import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons

from fairweave import FairSpectralClustering, InputError
from fairweave.metrics import balance, balance_ceiling, proportionality_gap


@pytest.fixture(scope="module")
def people():
    X, blob = make_blobs(12_000, centers=5 * np.eye(3), cluster_std=2, random_state=0)
    is_a = np.random.default_rng(0).random(12_000) < 0.15 + 0.5 * (blob == 0)
    return pd.DataFrame(X, columns=list("xyz")), np.where(is_a, "a", "b")


@pytest.fixture(scope="module")
def model(people):
    X, groups = people
    return FairSpectralClustering(3, random_state=0).fit(X[:6000], sensitive_features=groups[:6000])


def test_new_rows_stay_balanced_with_groups(people, model):
    X, groups = people[0][6000:], people[1][6000:]
    aware = balance(model.predict(X, sensitive_features=groups), sensitive_features=groups)
    blind = balance(model.predict(X), sensitive_features=groups)
    assert aware > 0.9 * balance_ceiling(groups)
    assert model.predict_balance_ == pytest.approx(
        {"with_groups": aware, "without_groups": blind}, abs=0.05
    )


def test_fitted_rows_mostly_keep_their_cluster(people, model):
    again = model.predict(people[0][:6000], sensitive_features=people[1][:6000])
    assert np.mean(again == model.labels_) > 0.93


def test_a_row_alone_gets_the_cluster_that_it_gets_in_a_batch(people, model):
    X, groups = people[0][-100:], people[1][-100:]
    alone = [
        model.predict(X[i : i + 1], sensitive_features=groups[i : i + 1])[0] for i in range(100)
    ]
    assert model.predict(X, sensitive_features=groups).tolist() == alone


def test_a_batch_is_balanced_exactly_on_request(people, model):
    X, groups = people[0][-500:], people[1][-500:].copy()
    groups[:40] = "c"
    labels = model.predict(X, sensitive_features=groups, balanced=True)
    assert proportionality_gap(labels, sensitive_features=groups) < 1
    with pytest.raises(InputError, match="sensitive_features is required"):
        model.predict(X, balanced=True)


def test_new_groups_and_reordered_columns(people, model):
    X = people[0][-200:]
    assert np.array_equal(
        model.predict(X[["z", "x", "y"]], sensitive_features=["c"] * 200), model.predict(X)
    )


def test_the_assigner_holds_no_row(people, model):
    assert not np.isin(model.assigner_.landmarks, people[0].to_numpy()).any()


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", [0, 2, 7])
def test_predict_follows_curved_clusters(wrap, seed):
    X, moon = make_moons(2000, noise=0.05, random_state=seed)
    model = FairSpectralClustering(2, n_neighbors=15, tolerance=0.2, random_state=0)
    model.fit(wrap(X[:1000]), sensitive_features=np.arange(1000) % 2)
    assert np.mean(model.predict(wrap(X[1000:])) == moon[1000:]) in (0, 1)


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
def test_a_sample_of_the_landmarks_still_places_rows(monkeypatch, wrap):
    monkeypatch.setattr("fairweave.cluster.spectral._landmarks._MOST_LANDMARKS", 40)
    X, blob = make_blobs(2000, centers=20 * np.eye(3), random_state=0)
    model = FairSpectralClustering(3, n_neighbors=10, tolerance=0.5, random_state=0)
    model.fit(wrap(X), sensitive_features=np.arange(2000) % 2)
    assert model.assigner_.landmarks.shape == (40, 3)
    assert model.assigner_.is_private
    assert len(set(zip(model.assigner_.costs_of(X).argmin(axis=1), blob, strict=True))) == 3
