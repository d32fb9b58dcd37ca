import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairweave.links import _logistic
from fairweave.links._logistic import Examples, fit_logistic


@pytest.mark.parametrize("warm_up_from", [10, 10**6])
def test_the_coefficients_are_those_of_scikit_learn(warm_up_from, monkeypatch):
    monkeypatch.setattr(_logistic, "_WARM_UP_FROM", warm_up_from)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 4))
    is_hit = rng.random(9000) < expit(X @ [2, -1, 0, 0.5] - 3)
    weights = rng.uniform(0.5, 20, 9000)
    terms = np.vstack([np.ones(9000), X.T])
    examples = Examples(lambda rows: terms[:, rows].copy(), is_hit, np.full(9000, 0.7), weights)
    found = fit_logistic(examples, np.r_[0, np.full(4, 50.0)], tolerance=1e-8)
    oracle = LogisticRegression(C=1 / 50, solver="newton-cholesky", tol=1e-10)
    oracle.fit(X, is_hit, sample_weight=weights)
    assert found == pytest.approx(np.r_[oracle.intercept_ - 0.7, oracle.coef_[0]], abs=1e-6)
