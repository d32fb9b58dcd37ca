"""Balance as a score for scikit-learn's searches."""

import math
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from fairweave._inputs.groups import encode_groups
from fairweave.errors import InputError
from fairweave.metrics._balance import balance
from fairweave.metrics._noise import without_noise


class _BalanceScorer:
    """The Balance of ``estimator.predict(X)``, for use as ``scoring=balance_scorer``.

    Switch metadata routing on, and give `sensitive_features` to the search's `fit`. An estimator
    whose `predict` asks for the groups gets them too.

    Parameters
    ----------
    estimator : estimator
        Fitted, with a `predict` method.
    X : array-like of shape (n_rows, n_features)
        The rows to assign.
    y : ignored
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group.

    Returns
    -------
    float
        NaN where Balance is undefined, as with an empty cluster, or where a row is left as noise.
        A search ranks that last.

    See Also
    --------
    balance : The measure, for labels that you already have.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> X = [[0], [1], [10], [11]]
    >>> model = KMeans(2, random_state=0).fit(X)
    >>> balance_scorer(model, X, sensitive_features=["a", "b", "a", "b"])
    1.0
    """

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, *, sensitive_features: Any = None
    ) -> float:
        groups = encode_groups(sensitive_features, like=X)
        if not hasattr(estimator, "predict"):
            raise InputError("balance_scorer needs predict. Use metrics.balance on the labels_.")
        requested = get_routing_for_object(estimator).consumes("predict", ["sensitive_features"])
        params = {"sensitive_features": sensitive_features} if requested else {}
        labels = estimator.predict(X, **params)
        if not without_noise(labels).is_clustered.all():
            return math.nan  # Or a search would favor whatever hides a group in the noise.
        score = balance(labels, sensitive_features=groups, n_clusters=_n_clusters(estimator))
        return math.nan if score is None else score

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sensitive_features", alias=True)
        return request

    def __repr__(self) -> str:
        return "balance_scorer"


def _n_clusters(estimator: Any) -> int | None:
    """Return the number of clusters of the estimator, or of a pipeline's last step."""
    if hasattr(estimator, "steps"):
        return _n_clusters(estimator[-1])
    return getattr(estimator, "n_clusters_", getattr(estimator, "n_clusters", None))


balance_scorer = _BalanceScorer()
