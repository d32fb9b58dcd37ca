import numpy as np
import pytest
import sklearn
from sklearn.cluster import DBSCAN, KMeans
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fairweave import FairSpectralClustering, InputError
from fairweave.metrics import balance, balance_scorer

GROUPS = np.arange(240) % 2
X = np.random.default_rng(0).normal(size=(240, 2)) + np.outer(GROUPS, [2, 0])


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_a_search_scores_held_out_rows_with_their_groups():
    fair = FairSpectralClustering(2, alpha=0, fair_embedding=False, random_state=0)
    steps = Pipeline([("scale", StandardScaler()), ("cluster", fair)])
    grid = {"cluster__tolerance": [None, 0.0]}
    search = GridSearchCV(steps, grid, scoring=balance_scorer, cv=2)
    search.fit(X, sensitive_features=GROUPS)
    train, test = next(KFold(2).split(X))
    steps.fit(X[train], sensitive_features=GROUPS[train])
    labels = steps.predict(X[test], sensitive_features=GROUPS[test])
    expected = balance(labels, sensitive_features=GROUPS[test])
    assert (search.best_index_, search.cv_results_["split0_test_score"][1]) == (1, expected)


def test_undefined_balance_loses_even_to_zero():
    search = GridSearchCV(KMeans(random_state=0), {"n_clusters": [1, 2]}, scoring=balance_scorer)
    with pytest.warns(UserWarning, match="non-finite"):
        search.fit(X + 100 * GROUPS[:, None], sensitive_features=GROUPS)
    assert (search.best_params_, search.best_score_) == ({"n_clusters": 2}, 0)


def test_an_empty_cluster_is_undefined():
    steps = Pipeline([("cluster", KMeans(3, random_state=0))]).fit(np.r_[X, X[:50] + 100])
    assert np.isnan(balance_scorer(steps, X, sensitive_features=GROUPS))


def test_it_is_one_of_several_scores():
    scoring = {"balance": balance_scorer, "rand": "rand_score"}
    params = {"sensitive_features": GROUPS}
    scores = cross_validate(KMeans(2, random_state=0), X, GROUPS, scoring=scoring, params=params)
    assert (scores["test_balance"] < 0.5).all()


def test_bad_input():
    with pytest.raises(InputError, match="enable_metadata_routing"):
        balance_scorer(KMeans(2).fit(X), X)
    with pytest.raises(InputError, match="needs predict"):
        balance_scorer(DBSCAN().fit(X), X, sensitive_features=GROUPS)
