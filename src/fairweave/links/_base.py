"""What all link models share."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave.adjacency import graph_with_groups
from fairweave.errors import InputError
from fairweave.groups import Groups, check_same_order
from fairweave.pairs import as_pairs
from fairweave.points import Points, as_points


class LinkModel(BaseEstimator):
    """A model that scores pairs of nodes. By default a score is a product of `embedding_` rows."""

    n_jobs: int | None
    embedding_: np.ndarray
    graph_: sparse.csr_array
    groups_: Groups

    def _read(self, adjacency: Any, X: Any, sensitive_features: Any) -> Points | None:
        """Set `graph_` and `groups_` from the arguments of `fit`, and return the features."""
        graph, groups = graph_with_groups(adjacency, sensitive_features)
        if graph.nnz == 0:
            raise InputError("The graph has no edges to learn from.")
        if X is not None:
            check_same_order(sensitive_features, X)
            X = as_points(X)
            if X.shape[0] != len(groups):
                raise InputError(f"X has {X.shape[0]:,} rows, but the graph {len(groups):,} nodes.")
        self.graph_, self.groups_ = graph, groups
        return X

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the logit of each pair, given as node numbers of shape (m, 2)."""
        check_is_fitted(self)
        u, v = as_pairs(pairs, len(self.groups_)).T
        return np.einsum("ij,ij->i", self.embedding_[u], self.embedding_[v]).astype(np.float64)

    def predict_proba(self, pairs: Any) -> np.ndarray:
        """Return the sigmoid of `decision_function`, of shape (m,).

        It is the chance of a link in a sample that is half links, not among all pairs.
        """
        return expit(self.decision_function(pairs))
