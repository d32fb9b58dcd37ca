"""A link predictor without a neural network, and with repaired scores and lists."""

import copy
import logging
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import align_with_graph
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, uncertain_groups
from fairweave._inputs.options import (
    N_JOBS,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    one_of,
)
from fairweave._inputs.pairs import NO_GROUP, PairTyping, as_pairs, as_scores, attribute_types
from fairweave._inputs.probabilities import Probabilities
from fairweave.errors import FairweaveWarning
from fairweave.links._base import DEFAULT_K, LinkModel
from fairweave.links.lists import (
    LIST_RULES,
    FairReranker,
    ListOptions,
    Miss,
    PreparedLists,
    Recommendations,
    exempt_mask,
)
from fairweave.links.predictor._lists import ListSource, ListStore
from fairweave.links.predictor._profiles import starting_profiles
from fairweave.links.predictor._saved_state import SAVED_STATE
from fairweave.links.predictor._training import (
    fit_logistic,
    inner_splits,
    measure_recall_by_rank,
    with_damped_weights,
)
from fairweave.links.predictor._undirected import UndirectedEvidence
from fairweave.links.repair import ScoreRepair, missing_for_repair
from fairweave.links.search import Scorer, most_steps

_RULES = {
    **LIST_RULES,
    "k": LIST_RULES["k"] | one_of(None),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}
_RERANKER_OPTIONS = tuple(FairReranker().get_params())


class FairLinkPredictor(LinkModel):
    """Predict links from features and structure, with scores and lists that meet a criterion.

    A logistic model weighs the cosines of features smoothed over 0 to 4 hops, counts of short
    paths, and degrees. It never sees the groups. It is trained, and its `ScoreRepair` is fitted,
    on edges held out from the given graph and as many non-edges.

    Parameters
    ----------
    k : int or None, default=10
        The length of the lists that `fit` prepares. None prepares none, which saves much of its
        time if you only need scores. `recommend` prepares any other length when it is asked.
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
        For scores as in `ScoreRepair`, and for lists as in `FairReranker`.
    strength : float from 0 to 1, default=1.0
        The part of the gap to remove. 0 is the unrepaired model.
    cross_share, exposure, max_shown, per_list
        The rules of the lists, as in `FairReranker`.
    exempt_groups, exempt_nodes : collections, optional
        Labels of groups, and node numbers. Pairs with such an end are not repaired: these nodes
        keep their own lists, and get no more places in those of others.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    graph_ : csr_array of shape (n_nodes, n_nodes)
    groups_ : Groups
    repair_ : ScoreRepair or None
        None at strength 0, or if the graph lacks the pairs that a repair needs.
    misses_ : tuple of Miss
        The rules that the lists of `k` could not meet, and by how much. `recommend` warns of them.

    See Also
    --------
    ScoreRepair : The same repair, for any model's scores.
    FairReranker : The same lists, from any model's candidates.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
    >>> model = FairLinkPredictor(cross_share=0.5, random_state=0)
    >>> lists = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30).recommend([15], k=4)
    >>> int((lists.pairs[:, 1] >= 30).sum())
    2
    """

    can_change_strength = True
    _saved_state = SAVED_STATE

    def __init__(
        self,
        *,
        k: int | None = DEFAULT_K,
        criterion: str = "independence",
        strength: float = 1.0,
        cross_share: float | Mapping[Any, float] | None = None,
        exposure: str | Mapping[Any, float] | None = "auto",
        max_shown: int | bool | None = None,
        per_list: bool = False,
        exempt_groups: Collection[Any] = (),
        exempt_nodes: Collection[int] = (),
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.k = k
        self.criterion = criterion
        self.strength = strength
        self.cross_share = cross_share
        self.exposure = exposure
        self.max_shown = max_shown
        self.per_list = per_list
        self.exempt_groups = exempt_groups
        self.exempt_nodes = exempt_nodes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any = None) -> Self:
        """Learn from a graph.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        X : array, data frame or sparse matrix of shape (n_nodes, n_features), optional
            Counts that are mostly zero are weighted by TF-IDF, and other features standardised.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
            Each node's group; required. Lists count `Probabilities` as they are, and the repair
            of scores takes each node's likeliest group.

        Returns
        -------
        self
        """
        check_options(_RULES, **{name: getattr(self, name) for name in _RULES})
        ListOptions.of(self._reranker())
        uncertain = _uncertain_groups(adjacency, sensitive_features)
        likeliest = uncertain and replace(uncertain, probabilities=None)
        X = self._read(adjacency, X, likeliest or sensitive_features)
        self.groups_ = uncertain or self.groups_
        self._set_typings()
        self.__dict__.pop("evidence_", None)  # Free an earlier fit's profiles, which are large.
        rng = generator(self.random_state)
        graph = with_damped_weights(self.graph_)
        with use_threads(self.n_jobs):
            logging.getLogger("fairweave").info("Learning from held-out edges")
            start = starting_profiles(X, graph.shape[0], rng)
            evidence_of = partial(UndirectedEvidence.of, start=start, n_steps=most_steps(graph))
            splits = inner_splits(graph, rng)
            self.coef_, self.intercept_, self.held_out_ = fit_logistic(splits, evidence_of)
            self.recall_by_rank_: np.ndarray | None = None
            if self.criterion == "separation":
                self.recall_by_rank_ = measure_recall_by_rank(
                    splits, evidence_of, self.coef_, self.intercept_, self.typing_, rng
                )
            self.evidence_ = evidence_of(graph)
        self.repair_ = self._fit_repair()
        self._prepare_lists()
        return self

    @property
    def lists_(self) -> PreparedLists | None:
        """Every node's candidates, and the prices for lists of `k`. None if that is None."""
        if self.k is None:
            return None
        return self._store.prepare(self._list_source(), min(self.k, len(self.groups_) - 1))

    @property
    def misses_(self) -> tuple[Miss, ...]:
        """The rules that the lists of `k` could not meet."""
        lists = self.lists_
        return () if lists is None else lists.reranker.misses_

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength, without training again.

        Parameters
        ----------
        strength : float from 0 to 1

        Returns
        -------
        FairLinkPredictor
            A copy that shares this model's arrays.
        """
        check_is_fitted(self)
        check_options(_RULES, strength=strength)
        other = copy.copy(self).set_params(strength=strength)
        other.repair_ = other._fit_repair()
        other._store = self._store.for_another_strength()
        return other

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the repaired logit of each pair.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)
            Node numbers, in either order.

        Returns
        -------
        ndarray of shape (m,)
        """
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.groups_))
        with use_threads(self.n_jobs):
            logits = self.evidence_.inputs(pairs) @ self.coef_ + self.intercept_
            return self._repaired(logits, pairs)

    def repair(self, logits: Any, pairs: Any) -> np.ndarray:
        """Repair logits that are known already, to compare strengths without scoring again.

        Parameters
        ----------
        logits : array-like of shape (m,)
            The pairs' `decision_function` at strength 0.
        pairs : array-like of shape (m, 2)

        Returns
        -------
        ndarray of shape (m,)
            Their `decision_function` at this model's strength.
        """
        check_is_fitted(self)
        logits, pairs = align_rows(logits=logits, pairs=pairs)
        pairs = as_pairs(pairs, len(self.groups_))
        return self._repaired(as_scores(logits, len(pairs)), pairs)

    @property
    def _n_repaired_attributes(self) -> int:
        """1 if the repair compares the intersections, as that of a first release's file does."""
        return len(self.repair_typings_)

    def _set_typings(self) -> None:
        """Work out from `groups_` who is exempt, and the types of pairs."""
        self.is_exempt_ = exempt_mask(self.groups_, self.exempt_groups, self.exempt_nodes)
        self.typing_ = PairTyping.of(self.groups_)
        self.typing_.source_groups[self.is_exempt_] = NO_GROUP
        self.repair_typings_ = PairTyping.by_attribute(self.groups_, self.is_exempt_)

    def _prepare_lists(self) -> None:
        """Forget all earlier lists, and prepare those of `k`."""
        self._store = ListStore()
        if self.k is not None:
            self._store.prepare(self._list_source(), min(self.k, len(self.groups_) - 1))

    def _fit_repair(self) -> ScoreRepair | None:
        if self.strength == 0:
            return None
        scores, pairs, is_link = self.held_out_
        types = attribute_types(pairs, self.repair_typings_)
        if missing := missing_for_repair(types, is_link, self.criterion):
            reason = f"a repair for {self.criterion} needs {missing}"
            warnings.warn(
                f"The scores are left as they are: {reason}.", FairweaveWarning, stacklevel=3
            )
            return None
        repair = ScoreRepair(criterion=self.criterion, strength=self.strength)
        return repair.fit_typed(scores, pairs, types, is_link, self.groups_.columns)

    def _repaired(self, logits: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        if self.repair_ is None:
            return logits
        types = attribute_types(pairs, self.repair_typings_)
        return self.repair_.transform_typed(logits, pairs, types)

    def _scorer(self) -> Scorer:
        return self.evidence_.scorer(self.coef_, self.intercept_)

    def _reranker(self) -> FairReranker:
        """Return an unfitted reranker with this model's options."""
        options = {name: getattr(self, name) for name in _RERANKER_OPTIONS}
        return FairReranker(**options | {"k": self.k or DEFAULT_K})

    def _list_source(self) -> ListSource:
        return ListSource(
            self._reranker(),
            self.graph_,
            self.groups_,
            self.is_exempt_,
            search=self._search,
            repair=self._repaired,
            # Held-out pairs that are too few for a repair say nothing of recall either.
            recall_by_rank=None if self.repair_ is None else self.recall_by_rank_,
        )

    def _lists(
        self, sources: np.ndarray, k: int, exclude: np.ndarray, exhaustive: bool
    ) -> Recommendations:
        lists = self._store.recommend(self._list_source(), sources, k, exclude, exhaustive)
        return replace(lists, scores=self._repaired(lists.scores, lists.pairs))


def _uncertain_groups(adjacency: Any, sensitive_features: Any) -> Groups | None:
    """Return the groups of `Probabilities` in the graph's order, and None for any labels."""
    if isinstance(sensitive_features, Probabilities):
        _, frame = align_with_graph(adjacency, sensitive_features=sensitive_features.frame)
        sensitive_features = Probabilities(frame)
    return uncertain_groups(sensitive_features)
