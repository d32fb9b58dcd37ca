import numpy as np
import pytest
from scipy import sparse
from scipy.stats import mstats

from fairweave import FairSpectralClustering, InputError
from fairweave._inputs.groups import encode_groups
from fairweave.cluster._private_means import PrivateMeans
from fairweave.io import model_bytes

both_forms = pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])


def dense(points):
    return points.toarray() if sparse.issparse(points) else points


def fit(X, n_clusters=3, **options):
    model = FairSpectralClustering(n_clusters, random_state=0, **options)
    return model.fit(X, sensitive_features=np.arange(X.shape[0]) % 2)


def holds_any(model, values):
    landmarks = dense(model.assigner_.landmarks)
    return np.isclose(landmarks.ravel()[:, None], np.ravel(values), rtol=1e-9, atol=0).any()


@both_forms
def test_means_are_winsorised_and_need_five_rows(wrap):
    rng = np.random.default_rng(0)
    sizes = np.arange(1, 20)
    sets = rng.permutation(np.repeat(np.arange(19), sizes))
    X = rng.normal(size=(len(sets), 7)) * (rng.random((len(sets), 7)) < 0.5)
    X[:, 0] = rng.normal(size=len(sets))
    means, is_private = PrivateMeans(wrap(X), None, rng).of(sets)
    assert is_private.tolist() == (sizes >= 5).tolist()
    for each in np.flatnonzero(is_private):
        share = 1.01 / sizes[each]
        expected = mstats.winsorize(X[sets == each], (share, share), axis=0).mean(axis=0)
        assert dense(means)[each] == pytest.approx(np.asarray(expected))


def test_a_person_counts_once():
    rng = np.random.default_rng(0)
    people = np.r_[np.arange(20) % 4, np.arange(20) % 5]
    _, is_private = PrivateMeans(rng.random((40, 2)), people, rng).of(np.arange(40) // 20)
    assert is_private.tolist() == [False, True]


@both_forms
@pytest.mark.parametrize(("n_people", "n_copies"), [(3, 1), (4, 9), (8, 12), (30, 14)])
def test_no_saved_landmark_is_a_copied_row_or_comes_from_a_tiny_table(wrap, n_people, n_copies):
    rows = np.random.default_rng(0).normal(size=(n_people, 3))
    model = fit(wrap(np.tile(rows, (n_copies, 1))), 2)
    if n_people < 10:
        with pytest.raises(InputError, match="give their values away"):
            model_bytes(model)
    else:
        assert len(model.assigner_.costs) <= n_people // 5
        assert not holds_any(model, np.vstack([rows, rows.mean(axis=0)]))


@both_forms
def test_no_landmark_holds_an_amount_that_one_persons_differing_rows_repeat(wrap):
    rng = np.random.default_rng(0)
    incomes = rng.normal(size=40)
    model = fit(wrap(np.c_[np.repeat(incomes, 12), rng.normal(0, 0.001, 480)]))
    assert len(model.assigner_.costs) >= 3
    assert not holds_any(model, incomes)


@both_forms
def test_a_lone_outlier_or_category_leaves_no_trace(wrap):
    X = np.random.default_rng(0).random((300, 4))
    X[:, 3] = 0
    X[7, 0] = 1e6
    X[8, 3] = 1
    landmarks = fit(wrap(X)).assigner_.landmarks
    assert landmarks.max() < 1
    assert 3 not in sparse.csr_array(landmarks).indices


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_known_people_with_many_close_rows_share_their_landmarks(metric):
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(30), 60))
    # Each person has a column of their own, and belongs to one of three kinds.
    X = np.c_[np.eye(30), 2 * np.eye(3)[np.arange(30) % 3]][people] + rng.normal(
        0, 0.01, (1800, 33)
    )
    model = fit(X, metric=metric)
    assert model.assigner_.landmarks[:, :30].max() > 0.4
    private = model.assigning_by(X, encode_groups(np.arange(1800) % 2), people)
    assert private.assigner_.is_private
    assert private.assigner_.landmarks[:, :30].max() < 0.1


def test_many_people_with_equal_categories_are_still_told_apart():
    X = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    groups = np.arange(80) // 40
    model = FairSpectralClustering(4, random_state=0).fit(X, sensitive_features=groups)
    assert np.array_equal(model.predict(X), model.labels_)
