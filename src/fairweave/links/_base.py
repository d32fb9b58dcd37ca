"""What all link models share."""

import logging
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import graph_with_groups, node_labels
from fairweave._inputs.alignment import align_nodes
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import BOOLEAN, check_options, integer
from fairweave._inputs.pairs import as_nodes, as_pairs
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option
from fairweave.links.lists import Candidates, Recommendations, read_excluded
from fairweave.links.search import Pools, Scorer, find_candidates

DEFAULT_K = 10
MAX_RECOMMENDATIONS = 10**8


class LinkModel(BaseEstimator):
    """A model that scores pairs of nodes and finds candidates, of which it makes lists.

    A subclass's `fit` calls `_read` and sets `embedding_`, whose rows' products are the scores.
    To score in another way, override both `decision_function` and `_scorer`. Lists follow the
    scores, unless it overrides `_lists`.

    Attributes
    ----------
    can_change_strength : bool
        Whether a fitted model offers `with_strength` and `repair`, which need no new training.
    excluded_ : ndarray of shape (m, 2) or None
        The pairs that `fit` was told never to show, in both directions.
    """

    can_change_strength: ClassVar[bool] = False

    n_jobs: int | None
    embedding_: np.ndarray
    graph_: sparse.csr_array
    groups_: Groups
    excluded_: np.ndarray | None

    def _read(
        self,
        adjacency: Any,
        X: Any,
        sensitive_features: Any,
        exclude: Any = None,
        directed: bool = False,
    ) -> Points | None:
        """Keep the graph, groups and excluded pairs that `fit` got, and return the features."""
        graph, groups = graph_with_groups(adjacency, sensitive_features, directed=directed)
        if graph.nnz == 0:
            raise InputError("The graph has no edges to learn from.")
        if X is not None:
            X, _ = align_nodes(node_labels(adjacency), X=X, sensitive_features=sensitive_features)
            X = as_points(X)
            if X.shape[0] != len(groups):
                raise InputError(f"X has {X.shape[0]:,} rows, but the graph {len(groups):,} nodes.")
        self.excluded_ = None if exclude is None else read_excluded(exclude, len(groups))
        self.graph_ = graph
        self.groups_ = groups
        return X

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the logit of each pair.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)
            Row numbers from 0, not ids: a source, then a target.

        Returns
        -------
        ndarray of shape (m,)
        """
        check_is_fitted(self)
        sources, targets = as_pairs(pairs, len(self.groups_)).T
        logits = np.einsum("ij,ij->i", self.embedding_[sources], self.embedding_[targets])
        return logits.astype(np.float64)

    def predict_proba(self, pairs: Any) -> np.ndarray:
        """Return the sigmoid of `decision_function`.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)

        Returns
        -------
        ndarray of shape (m,)
            The chance of a link in a sample that is half links, not among all pairs.
        """
        return expit(self.decision_function(pairs))

    def recommend(
        self,
        nodes: Any = None,
        *,
        k: int | None = None,
        exclude: Any = None,
        exhaustive: bool = False,
    ) -> Recommendations:
        """Return the k best new links of each node: never to itself, or to one that it has.

        Parameters
        ----------
        nodes : array-like of int, optional
            Row numbers from 0, not ids: `fairweave.io.Bundle.recommend` takes those. By default
            all. A node's list does not depend on the others asked for.
        k : int, optional
            By default the model's own `k`, or 10.
        exclude : array-like of shape (m, 2), optional
            Pairs of nodes that are never shown to each other. The lists still keep their rules.
        exhaustive : bool, default=False
            Score all pairs even beyond 4,096 nodes, where the default scores shortlists.

        Returns
        -------
        Recommendations
            With row numbers too.
        """
        check_is_fitted(self)
        k = self._list_length(k)
        check_options({"exhaustive": BOOLEAN}, exhaustive=exhaustive)
        n_nodes = len(self.groups_)
        sources = np.arange(n_nodes) if nodes is None else as_nodes(nodes, n_nodes)
        if k * len(sources) > MAX_RECOMMENDATIONS:
            raise InputError(
                f"That is {k * len(sources):,} recommendations, and one call gives at most "
                f"{MAX_RECOMMENDATIONS:,}. Lower ",
                Option("k"),
                ", or ask for fewer nodes at a time.",
            )
        return self._lists(sources, k, read_excluded(exclude, n_nodes), exhaustive)

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength. Only if `can_change_strength`."""
        raise self._needs_training()

    def repair(self, logits: Any, pairs: Any) -> np.ndarray:
        """Turn logits at strength 0 into this model's own. Only if `can_change_strength`."""
        raise self._needs_training()

    def _list_length(self, k: int | None) -> int:
        """Return the checked `k`, or the default. No list is longer than the other nodes."""
        if k is None:
            k = getattr(self, "k", None) or DEFAULT_K
        check_options({"k": integer(1)}, k=k)
        return min(k, len(self.groups_) - 1)

    def _needs_training(self) -> InputError:
        name = type(self).__name__
        return InputError(f"{name} must be fitted again to change its ", Option("strength"), ".")

    def _scorer(self) -> Scorer:
        """Return the unrepaired score, in the form that candidates are searched by."""
        return Scorer.of_embedding(self.embedding_)

    def _lists(
        self, sources: np.ndarray, k: int, exclude: np.ndarray, exhaustive: bool
    ) -> Recommendations:
        """Return the lists for checked arguments. By default, they see no groups."""
        candidates = self._search(Pools.blind(len(self.groups_), k), sources, exclude, exhaustive)
        return Recommendations.of(candidates, candidates.top(k))

    def _search(
        self, pools: Pools, sources: np.ndarray, exclude: np.ndarray, exhaustive: bool = False
    ) -> Candidates:
        """Return the sources' best targets in each pool: no neighbors, and no excluded pair."""
        logging.getLogger("fairweave").info("Finding each node's candidates")
        if self.excluded_ is not None:
            exclude = np.vstack([exclude, self.excluded_])
        taken = self.graph_
        if len(exclude):
            taken = abs(taken) + sparse.csr_array((np.ones(len(exclude)), exclude.T), taken.shape)
        with use_threads(self.n_jobs):
            return find_candidates(self._scorer(), taken, pools, sources, exhaustive)
