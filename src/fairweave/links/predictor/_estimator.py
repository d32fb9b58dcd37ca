"""A link predictor that needs no torch, with repaired scores and lists."""

import copy
import logging
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import align_with_graph, is_directed
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, uncertain_groups
from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    one_of,
)
from fairweave._inputs.pairs import (
    NO_GROUP,
    PairTyping,
    as_nodes,
    as_pairs,
    as_scores,
    attribute_types,
)
from fairweave._inputs.probabilities import Probabilities
from fairweave.errors import FairweaveWarning, InputError, Option
from fairweave.links._base import DEFAULT_K, LinkModel
from fairweave.links.lists import (
    LIST_RULES,
    FairReranker,
    KnownLinks,
    ListOptions,
    Miss,
    PreparedLists,
    Recommendations,
    exempt_mask,
)
from fairweave.links.predictor._evidence import Evidence
from fairweave.links.predictor._growth import (
    as_one_row,
    joined_groups,
    read_new_features,
    read_new_groups,
    read_one_group,
    with_more_edges,
)
from fairweave.links.predictor._lists import ListSource, ListStore
from fairweave.links.predictor._newcomers import (
    Contacts,
    best_of_each_group,
    evidence_of_newcomer,
    targets_of_newcomer,
    types_with_newcomer,
)
from fairweave.links.predictor._profiles import (
    StartingProfiles,
    starting_profiles,
    starting_vectors,
    unscaled,
)
from fairweave.links.predictor._saved_state import SAVED_STATE
from fairweave.links.predictor._training import (
    find_held_out_links,
    inner_splits,
    train,
    typical_weight,
    with_damped_weights,
)
from fairweave.links.repair import ScoreRepair, missing_for_repair
from fairweave.links.search import ALL_PAIRS_UP_TO, Scorer, Walks

_RULES = {
    **LIST_RULES,
    "k": LIST_RULES["k"] | one_of(None),
    "directed": BOOLEAN | one_of(None),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}
_RERANKER_OPTIONS = tuple(FairReranker().get_params())


class FairLinkPredictor(LinkModel):
    """Predict links from features and structure, with scores and lists that meet a criterion.

    A network of 16 units weighs the cosines of features smoothed over 0 to 4 hops, counts of short
    paths, and degrees. It never sees the groups. It is trained, and its `ScoreRepair` is fitted,
    on edges held out from the given graph, and on non-edges.

    Parameters
    ----------
    directed : bool, optional
        Whether an edge runs one way, from its row or first node to the other, as in "u follows v".
        By default, only in a directed NetworkX or igraph graph.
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
    directed_ : bool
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
        directed: bool | None = None,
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
        self.directed = directed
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

    def fit(
        self, adjacency: Any, X: Any = None, *, sensitive_features: Any = None, exclude: Any = None
    ) -> Self:
        """Learn from a graph.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        X : array, data frame or sparse matrix of shape (n_nodes, n_features), optional
            Counts that are mostly zero are weighted by TF-IDF, and other features standardised.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
            Each node's group; required. Lists count `Probabilities` as they are, and the repair
            of scores takes each node's likeliest group.
        exclude : array-like of shape (m, 2), optional
            Pairs of nodes that are never shown to each other, also after saving.

        Returns
        -------
        self
        """
        check_options(_RULES, **{name: getattr(self, name) for name in _RULES})
        ListOptions.of(self._reranker())
        uncertain = _uncertain_groups(adjacency, sensitive_features)
        likeliest = uncertain and replace(uncertain, probabilities=None)
        directed = is_directed(adjacency, self.directed)
        self._set_feature_names(X)
        X = self._read(adjacency, X, likeliest or sensitive_features, exclude, directed)
        self.groups_ = uncertain or self.groups_
        self._set_typings()
        self.__dict__.pop("evidence_", None)  # Free an earlier fit's profiles, which are large.
        rng = generator(self.random_state)
        self.typical_weight_ = typical_weight(self.graph_)
        graph = with_damped_weights(self.graph_, self.typical_weight_)
        with use_threads(self.n_jobs):
            logging.getLogger("fairweave").info("Training the model")
            start, self.feature_map_ = starting_profiles(X, graph.shape[0], rng)
            evidence_of = partial(Evidence.of, start=start, directed=directed)
            splits = inner_splits(graph, directed, rng)
            self.weights_, self.held_out_ = train(graph, splits, evidence_of, rng)
            self.known_links_: KnownLinks | None = None
            self.recall_by_rank_: np.ndarray | None = None
            if self.criterion == "separation":
                self.known_links_ = find_held_out_links(
                    splits, evidence_of, self.weights_, directed, self.typing_, rng
                )
                self.recall_by_rank_ = self.known_links_.recall_by_rank(self.typing_)
            self.evidence_ = evidence_of(graph)
        self.repair_ = self._fit_repair()
        self._prepare_lists()
        return self

    @property
    def directed_(self) -> bool:
        """Whether the graph was read as directed."""
        return self.evidence_.walks.directed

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

    def try_strengths(
        self, strengths: Iterable[float], nodes: Any = None, *, k: int | None = None
    ) -> dict[float, Recommendations]:
        """Return trial lists at several strengths, to see what each costs.

        The rules hold among these lists alone, so a random sample of a large graph's nodes gives
        nearly the accuracy of all lists in a fraction of the time. Fit with ``k=None`` for that.

        Parameters
        ----------
        strengths : iterable of float from 0 to 1
            0 gives lists without any rule. Only a model at strength 0 keeps its `max_shown` there.
        nodes : array-like of int, optional
            Node numbers. By default all.
        k : int, optional
            By default the model's own `k`, or 10.

        Returns
        -------
        dict of Recommendations
            By strength, each in the order of the node numbers.

        Examples
        --------
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(k=None, random_state=0)
        >>> model = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30)
        >>> trials = model.try_strengths([0, 1], range(0, 60, 2), k=4)
        >>> [len(lists.pairs) for lists in trials.values()]
        [120, 120]
        """
        check_is_fitted(self)
        k = self._list_length(k)
        n_nodes = len(self.groups_)
        sources = np.arange(n_nodes) if nodes is None else np.unique(as_nodes(nodes, n_nodes))
        models = {strength: self.with_strength(strength) for strength in strengths}
        if self.strength > 0 and 0 in models:
            models[0].set_params(max_shown=None)
        # The candidates of any strength but 0 serve all.
        searcher = self if self.strength > 0 else self.with_strength(1)
        candidates, own = searcher._list_source().search_and_fit(k, sources)
        trials = {}
        for strength, model in models.items():
            is_own = strength == searcher.strength
            prepared = own if is_own else model._list_source().prepared(candidates, k)
            trials[strength] = model._with_own_scores(
                prepared.reranker.lists_of(prepared.candidates)
            )
        return trials

    def with_edges(
        self, edges: Any, X: Any = None, *, weights: Any = None, sensitive_features: Any = None
    ) -> Self:
        """Return this fitted model on a graph with more edges, or more nodes, without training.

        The weights and the repair of scores stay. The evidence of all nodes and their lists are
        worked out again, so give the edges in batches.

        Parameters
        ----------
        edges : array-like of shape (m, 2)
            Node numbers. New nodes follow the last fitted one, in the order of their groups.
        X : array, data frame or sparse matrix of shape (n_new_nodes, n_features), optional
            The features of the new nodes, if the model was fitted with features.
        weights : array-like of shape (m,), optional
            By default the median weight at fit. An edge that is known keeps its larger weight.
        sensitive_features : array-like of shape (n_new_nodes,) or (n_new_nodes, n_attributes)
            The group of each new node, if there are any.

        Returns
        -------
        FairLinkPredictor
            A new model. This one is unchanged.

        Examples
        --------
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(strength=0, random_state=0)
        >>> model = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30)
        >>> grown = model.with_edges([(60, 10), (60, 12), (60, 13)], sensitive_features=[0])
        >>> grown.recommend([60], k=1).pairs.tolist()
        [[60, 11]]
        """
        lengths, _ = self._kept_for_later_nodes()
        other = copy.copy(self)
        bounds = self.evidence_.block_bounds
        vectors = unscaled(self.evidence_.profiles[:, 0], lengths[:, 0], bounds)
        if sensitive_features is not None:
            X, sensitive_features = align_rows(X=X, sensitive_features=sensitive_features)
            new_groups = read_new_groups(sensitive_features, self.groups_)
            vectors = np.vstack([vectors, self._starting_vectors(X, len(new_groups))])
            other.groups_ = joined_groups(self.groups_, new_groups)
            other._set_typings()
        elif X is not None:
            raise InputError(
                "New nodes need their groups too, in ", Option("sensitive_features"), "."
            )
        edges, weights = align_rows(edges=edges, weights=weights)
        weights = self.typical_weight_ if weights is None else weights
        other.graph_ = with_more_edges(self.graph_, edges, weights, len(vectors), self.directed_)
        graph = with_damped_weights(other.graph_, self.typical_weight_)
        with use_threads(self.n_jobs):
            other.evidence_ = Evidence.of(graph, StartingProfiles(vectors, bounds), self.directed_)
        other._prepare_lists()
        return other

    def recommend_new(
        self,
        neighbors: Any,
        X: Any = None,
        *,
        sensitive_features: Any,
        k: int | None = None,
        followers: Any = (),
        exclude: Any = (),
    ) -> Recommendations:
        """Return the list of one person who was not in the fit, and leave the model as it is.

        The list has the prices of everybody's lists. To show the person to others too, add them
        by `with_edges`.

        Parameters
        ----------
        neighbors : array-like of int
            The nodes that the person is linked to, or follows. It may be empty.
        X : array-like of shape (n_features,) or (1, n_features), optional
            The person's features, if the model was fitted with features.
        sensitive_features : label, or a label for each attribute
            The person's group. None is unknown.
        k : int, optional
            By default the model's own `k`, or 10.
        followers : array-like of int, optional
            In a directed graph, the nodes that follow the person.
        exclude : array-like of int, optional
            Nodes that are not shown.

        Returns
        -------
        Recommendations
            The person's number in them is one past the last node.

        Examples
        --------
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(strength=0, random_state=0)
        >>> model = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30)
        >>> model.recommend_new([10, 12, 13], sensitive_features=0, k=1).pairs.tolist()
        [[60, 11]]
        """
        lengths, traits = self._kept_for_later_nodes()
        k = self._list_length(k)
        n_nodes = len(self.groups_)
        neighbors, followers, exclude = (
            as_nodes(list(nodes) if isinstance(nodes, set) else nodes, n_nodes)
            for nodes in (neighbors, followers, exclude)
        )
        if len(followers) and not self.directed_:
            raise InputError(
                "The graph is undirected. Give all links as ", Option("neighbors"), "."
            )
        group = read_one_group(sensitive_features, self.groups_)
        start = self._starting_vectors(as_one_row(X), 1)[0]
        contacts = Contacts.of(neighbors, followers)
        newcomer = evidence_of_newcomer(self.evidence_, lengths, traits, contacts, start)

        reranker, prepared = self._store.for_newcomers(self._list_source(), k)
        taken = np.r_[neighbors, exclude]
        targets = targets_of_newcomer(self.evidence_.walks, contacts, prepared, taken, 2 * k)
        pairs = np.column_stack([np.zeros_like(targets), targets])
        with use_threads(self.n_jobs if len(targets) > ALL_PAIRS_UP_TO else 1):
            scores = self.evidence_.logits(self.weights_, pairs, newcomer)
        candidates = best_of_each_group(n_nodes, targets, scores, self.groups_, 4 * k)

        def repaired(scores: np.ndarray, pairs: np.ndarray) -> np.ndarray:
            if self.repair_ is None or reranker.policy_.population.are_exempt(group)[0]:
                return scores
            types = types_with_newcomer(group, self.groups_, self.repair_typings_, pairs[:, 1])
            return self.repair_.transform_typed(scores, pairs, types)

        candidates = replace(self._list_source(), repair=repaired).calibrated(candidates)
        lists = reranker.lists_of(candidates, new_groups=group)
        return replace(lists, scores=repaired(lists.scores, lists.pairs))

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the repaired logit of each pair.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)
            Node numbers: a source, then a target. The order matters only in a directed graph.

        Returns
        -------
        ndarray of shape (m,)
        """
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.groups_))
        with use_threads(self.n_jobs):
            return self._repaired(self.evidence_.logits(self.weights_, pairs), pairs)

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

    @property
    def _directed_walks(self) -> Walks | None:
        return self.evidence_.walks if self.directed_ else None

    def _set_feature_names(self, X: Any) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if nw.dependencies.is_into_dataframe(X) and all(
            isinstance(name, str) for name in X.columns
        ):
            self.feature_names_in_ = np.array(X.columns, object)

    def _kept_for_later_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the evidence's `lengths` and `traits`."""
        check_is_fitted(self)
        if self.evidence_.lengths is None or self.evidence_.traits is None:
            raise InputError(
                "This model was saved by a release that could not take in new nodes or edges. "
                "Fit it again."
            )
        return self.evidence_.lengths, self.evidence_.traits

    def _starting_vectors(self, X: Any, n_new: int) -> np.ndarray:
        """Return the rows of `StartingProfiles` for the nodes that come next."""
        names = getattr(self, "feature_names_in_", None)
        features = read_new_features(X, n_new, self.feature_map_, names)
        rng = np.random.default_rng(len(self.groups_))
        return starting_vectors(features, self.evidence_.block_bounds, rng)

    def _set_typings(self) -> None:
        """Work out from `groups_` who is exempt, and the types of pairs."""
        self.is_exempt_ = exempt_mask(self.groups_, self.exempt_groups, self.exempt_nodes)
        self.typing_ = PairTyping.of(self.groups_)
        self.typing_.source_groups[self.is_exempt_] = NO_GROUP
        self.repair_typings_ = PairTyping.by_attribute(self.groups_, self.is_exempt_)

    def _prepare_lists(self) -> None:
        """Forget all earlier lists, and prepare those of `k`."""
        self._store = ListStore()
        _ = self.lists_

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
        return self.evidence_.scorer(self.weights_)

    def _reranker(self) -> FairReranker:
        """Return an unfitted reranker with this model's options."""
        options = {name: getattr(self, name) for name in _RERANKER_OPTIONS}
        options["k"] = self.k or DEFAULT_K
        return FairReranker(**options)

    def _list_source(self) -> ListSource:
        return ListSource(
            self._reranker(),
            self.graph_,
            self.groups_,
            self.is_exempt_,
            search=self._search,
            repair=self._repaired,
            # Held-out pairs that are too few for a repair say nothing of recall either.
            known=None if self.repair_ is None else self.known_links_,
            recall_by_rank=None if self.repair_ is None else self.recall_by_rank_,
        )

    def _lists(
        self, sources: np.ndarray, k: int, exclude: np.ndarray, exhaustive: bool
    ) -> Recommendations:
        lists = self._store.recommend(self._list_source(), sources, k, exclude, exhaustive)
        return self._with_own_scores(lists)

    def _with_own_scores(self, lists: Recommendations) -> Recommendations:
        return replace(lists, scores=self._repaired(lists.scores, lists.pairs))


def _uncertain_groups(adjacency: Any, sensitive_features: Any) -> Groups | None:
    """Return the groups of `Probabilities` in the graph's order, and None for any labels."""
    if isinstance(sensitive_features, Probabilities):
        _, frame = align_with_graph(adjacency, sensitive_features=sensitive_features.frame)
        sensitive_features = Probabilities(frame)
    return uncertain_groups(sensitive_features)
