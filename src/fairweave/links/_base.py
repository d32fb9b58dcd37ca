"""What all link models share."""

import logging
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.groups import Groups, check_same_order
from fairweave._inputs.options import BOOLEAN, check_options, integer
from fairweave._inputs.pairs import as_pairs
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option
from fairweave.links._candidates import Partners, best_partners
from fairweave.links._lists import Recommendations, deal, types_by_score
from fairweave.links._scorer import Scorer

MAX_RECOMMENDATIONS = 10**8


class LinkModel(BaseEstimator):
    """A model that scores pairs of nodes. By default a score is a product of `embedding_` rows."""

    can_change_strength: ClassVar[bool] = False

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

    def recommend(
        self, nodes: Any = None, *, k: int = 10, exhaustive: bool = False
    ) -> Recommendations:
        """Return the k best new links of each node: never to itself, or to a neighbor.

        Parameters
        ----------
        nodes : array-like of int, optional
            By default all. A node's list does not depend on the others asked for.
        k : int, default=10
        exhaustive : bool, default=False
            Score all pairs even beyond 4,096 nodes, where the default scores shortlists.
        """
        check_is_fitted(self)
        check_options({"k": integer(1), "exhaustive": BOOLEAN}, k=k, exhaustive=exhaustive)
        n = len(self.groups_)
        sources = np.arange(n) if nodes is None else as_nodes(nodes, n)
        k = min(k, n - 1)
        if k * len(sources) > MAX_RECOMMENDATIONS:
            raise InputError(
                f"That is {k * len(sources):,} recommendations, and one call gives at most "
                f"{MAX_RECOMMENDATIONS:,}. Lower k, or ask for fewer nodes at a time."
            )
        logging.getLogger("fairweave").info("Choosing %d links for each node", k)
        with use_threads(self.n_jobs):
            found = best_partners(
                self._scorer(), self.graph_, self._sides(), sources, k, exhaustive
            )
        return self._merge(found, sources)

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength. Only if `can_change_strength`."""
        raise self._needs_training()

    def repair(self, logits: Any, pairs: Any) -> np.ndarray:
        """Turn logits at strength 0 into this model's own. Only if `can_change_strength`."""
        raise self._needs_training()

    def _needs_training(self) -> InputError:
        name = type(self).__name__
        return InputError(f"{name} must be fitted again to change its ", Option("strength"), ".")

    def _sides(self) -> np.ndarray:
        """Return the groups that the search for partners tells apart. By default, none."""
        return np.zeros(len(self.groups_), np.int32)

    def _scorer(self) -> Scorer:
        return Scorer.of_embedding(self.embedding_)

    def _merge(self, found: Partners, sources: np.ndarray) -> Recommendations:
        return deal(found, sources, types_by_score(found))


def as_nodes(nodes: Any, n_nodes: int) -> np.ndarray:
    """Return one node number, or several, as a vector."""
    nodes = np.ravel(nodes)
    if len(nodes) and (nodes.dtype.kind not in "iu" or nodes.min() < 0 or nodes.max() >= n_nodes):
        raise InputError(f"Nodes must be whole numbers from 0 to {n_nodes - 1:,}.")
    return nodes.astype(np.int64)
