"""The estimator that turns any ranker's candidates into fair top-k lists."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._compute.workers import Held
from fairweave._inputs.alignment import align_rows, by_node_number
from fairweave._inputs.groups import Groups, encode_groups, uncertain_groups
from fairweave._inputs.items import Items, read_items
from fairweave._inputs.options import N_JOBS, check_options
from fairweave._inputs.pairs import as_outcomes, as_pairs, as_scores
from fairweave.errors import InputError, Option
from fairweave.links.lists._calibration import Calibration
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._collecting import candidates_among
from fairweave.links.lists._exclusions import read_excluded
from fairweave.links.lists._goals import Parity
from fairweave.links.lists._knots import Knots, count_links
from fairweave.links.lists._learning import learn_prices
from fairweave.links.lists._misses import Miss, warn_of
from fairweave.links.lists._options import ListOptions
from fairweave.links.lists._part_lists import AllLists, PartLists
from fairweave.links.lists._parts import CandidateParts, is_worth_sampling
from fairweave.links.lists._policy import NOBODY, TIE_WIDTHS, ListMaker, ListPolicy, Newcomers
from fairweave.links.lists._population import Population, exempt_mask
from fairweave.links.lists._recommendations import Recommendations
from fairweave.links.lists._saved_state import SAVED_STATE
from fairweave.links.lists._selection import Prices
from fairweave.links.lists._separation import KnownLinks, with_equal_recall
from fairweave.links.lists._values import ChanceCurve

MOST_PRICES = 2**24  # One for each group of sources and group of targets.
MOST_PLACES = 10**9  # The number of lists times k.


class FairReranker(BaseEstimator):
    """Choose top-k lists that harm no group from any ranker's candidates.

    Among the lists that keep these rules, it looks for the most expected hits:

    1. Each first place is the ranker's best candidate.
    2. For each attribute, the lists of each group together have the criterion's cross-group
       share. With `item_groups`, each item group's audience mirrors the users instead.
    3. Each group of 50 or more people gets its share of the exposure, within 5%.
    4. Nobody is shown more often than the larger of their unrepaired count and 10 k.

    `fit` learns a price for each rule. After that, a list depends only on its own candidates.

    Parameters
    ----------
    k : int, default=10
        The length of a list.
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
        Independence asks for the share that a group's possible targets have. Separation asks for
        the share at which real links of both types are found equally often. Sufficiency sets no
        share, and ranks by chances that are calibrated for each type. These two need `y_true`.
    strength : float from 0 to 1, default=1.0
        How far to go from the unrepaired lists towards rules 2 and 3. 0 changes nothing.
    cross_share : float or dict, optional
        The cross-group share of every list, or of the lists of some groups, in place of the
        criterion's. It implies `per_list`.
    exposure : "auto", "proportional", dict or None, default="auto"
        Each group's share of the exposure: that of its members, a given one, or any. "auto" is
        "proportional" for people, and None for items.
    max_shown : int or False, optional
        A lower cap for rule 4, or a cap for items, which have none. False lifts the rule.
    per_list : bool, default=False
        Give every prefix of every list the cross-group share, in place of rules 1 to 3.
    exempt_groups, exempt_nodes : collections, optional
        Labels of groups, and node numbers. These nodes keep their unrepaired lists, and their
        places in the lists of others, and get no new ones.
    n_jobs : int, default=-1

    Attributes
    ----------
    misses_ : tuple of Miss
        The rules that the candidates did not allow to be met, and by how much. `fit` also warns.
    groups_ : Groups
    n_items_ : int or None
        None if the sources and the targets are the same people.

    See Also
    --------
    audit_recommendations : Measures the same rules on any lists.
    ScoreRepair : Repairs scores, not lists.

    Examples
    --------
    >>> groups = np.arange(40) % 2
    >>> pairs = np.argwhere(~np.eye(40, dtype=bool))
    >>> is_same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    >>> scores = is_same + np.random.default_rng(0).random(len(pairs))
    >>> lists = FairReranker(k=4).fit_transform(scores, pairs, sensitive_features=groups)
    >>> round(float(np.mean(groups[lists.pairs[:, 0]] != groups[lists.pairs[:, 1]])), 1)
    0.5
    """

    _saved_state = SAVED_STATE

    def __init__(
        self,
        *,
        k: int = 10,
        criterion: str = "independence",
        strength: float = 1.0,
        cross_share: float | Mapping[Any, float] | None = None,
        exposure: str | Mapping[Any, float] | None = "auto",
        max_shown: int | bool | None = None,
        per_list: bool = False,
        exempt_groups: Collection[Any] = (),
        exempt_nodes: Collection[int] = (),
        n_jobs: int | None = -1,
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

    @property
    def groups_(self) -> Groups:
        """The groups of the people."""
        return self.policy_.population.groups

    @property
    def items_(self) -> Items | None:
        """The items, if the targets are items."""
        return self.policy_.population.items

    @property
    def n_items_(self) -> int | None:
        """The number of items, if the targets are items."""
        return None if self.items_ is None else self.items_.n_items

    def fit(
        self,
        scores: Any,
        pairs: Any,
        *,
        sensitive_features: Any,
        item_groups: Any = None,
        y_true: Any = None,
        exclude: Any = None,
    ) -> Self:
        """Learn the prices from the candidates of everybody who gets a list.

        Parameters
        ----------
        scores : array-like of shape (m,)
            Higher means a likelier hit. Scores from 0 to 1 are taken for chances, unless they
            crowd at the top. Of any others, only the order counts.
        pairs : array-like of shape (m, 2)
            Node numbers: who gets the list, and the candidate. A repeat keeps its best score.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
            Each person's group, or `Probabilities`.
        item_groups : array-like of shape (n_items,) or "each", optional
            The candidates are items, numbered apart from the users, with these groups. With
            "each", every item is its own group.
        y_true : array-like of shape (m,), optional
            1 for a pair that became a link, else 0. The chances are then learned from it.
        exclude : array-like of shape (n_pairs, 2), optional
            Pairs that are never shown: two people, in either direction. The rules are met
            without them, and `transform` leaves them out too.

        Returns
        -------
        self
        """
        self._fit_arrays(scores, pairs, sensitive_features, item_groups, y_true, exclude)
        return self

    def fit_transform(
        self,
        scores: Any,
        pairs: Any,
        *,
        sensitive_features: Any,
        item_groups: Any = None,
        y_true: Any = None,
        exclude: Any = None,
    ) -> Recommendations:
        """Learn the prices, and return the lists of the same candidates.

        Parameters
        ----------
        scores, pairs, sensitive_features, item_groups, y_true, exclude
            As for `fit`.

        Returns
        -------
        Recommendations
            With the ranker's own scores.
        """
        return self._fit_arrays(scores, pairs, sensitive_features, item_groups, y_true, exclude)

    def transform(self, scores: Any, pairs: Any, *, exclude: Any = None) -> Recommendations:
        """Return a list for each source among `pairs`, which depends on no other source's pairs.

        Parameters
        ----------
        scores, pairs
            As for `fit`, and of the same ranker and nodes.
        exclude : array-like of shape (n_pairs, 2), optional
            Further pairs that are not shown. Give many to `fit` instead.

        Returns
        -------
        Recommendations
        """
        check_is_fitted(self)
        scores, pairs = align_rows(scores=scores, pairs=pairs)
        sizes = len(self.groups_), self.n_items_
        excluded = np.vstack([self.excluded_, read_excluded(exclude, *sizes)])
        return self.lists_of(self._candidates(scores, pairs, *sizes, excluded))

    def fit_candidates(
        self,
        candidates: Candidates | Held[Candidates],
        groups: Groups,
        items: Items | None = None,
        *,
        links: np.ndarray | None = None,
        graph: sparse.csr_array | None = None,
        known: KnownLinks | None = None,
        recall_by_rank: np.ndarray | None = None,
    ) -> Held[PartLists]:
        """Do `fit` on checked input, without its warning. Return the lists of each part.

        `links` are the pairs that are known to be hits. A model of a `graph`, whose edges are no
        candidates, gives instead calibrated candidates, or for separation its `known` links
        and their `recall_by_rank`.
        """
        parts = CandidateParts.of(candidates)
        self._set_policy(parts, groups, items, links, graph, known, recall_by_rank)
        return self._learn(parts)

    def refitted(self, candidates: Candidates, **options: Any) -> Self:
        """Return a copy whose prices are learned from other candidates, or for another `k` or
        `strength`."""
        other = copy.copy(self).set_params(**options)
        checked = ListOptions.of(other, has_items=self.n_items_ is not None)
        other.policy_ = replace(self.policy_, options=checked)
        other._learn(CandidateParts.of(candidates))
        return other

    def lists_of(
        self,
        candidates: Candidates,
        new_groups: Groups | None = None,
        new_targets: Groups | int | None = None,
    ) -> Recommendations:
        """Do `transform` on checked input. `Newcomers` describes the last two arguments."""
        with use_threads(self.n_jobs if len(candidates.sources) > 1 else 1):
            maker = self.list_maker(candidates, Newcomers(new_groups, new_targets))
            return Recommendations.of(candidates, maker.lists(self.prices_).positions)

    def list_maker(self, candidates: Candidates, new: Newcomers = NOBODY) -> ListMaker:
        """Return what makes the lists of these candidates under the fitted policy."""
        return ListMaker(self.policy_, self._calibrated(candidates, new), new)

    def _fit_arrays(
        self,
        scores: Any,
        pairs: Any,
        sensitive_features: Any,
        item_groups: Any,
        y_true: Any,
        exclude: Any,
    ) -> Recommendations:
        scores, pairs, y_true = align_rows(scores=scores, pairs=pairs, y_true=y_true)
        labels = by_node_number(sensitive_features, "sensitive_features")
        groups = uncertain_groups(labels) or encode_groups(labels)
        items = read_items(item_groups, pairs)
        ListOptions.of(self, has_items=items is not None)
        n_items = None if items is None else items.n_items
        excluded = read_excluded(exclude, len(groups), n_items)
        candidates = self._candidates(scores, pairs, len(groups), n_items, excluded)
        if len(candidates.targets) == 0:
            raise InputError("There are no candidates to learn from.")
        links = None if y_true is None else np.asarray(pairs)[as_outcomes(y_true, len(pairs))]
        (lists,) = self.fit_candidates(candidates, groups, items, links=links).fetch()
        self.excluded_ = excluded
        warn_of(self.misses_, stacklevel=3)
        with use_threads(self.n_jobs):
            return Recommendations.of(candidates, lists.positions(self.prices_))

    def _candidates(
        self, scores: Any, pairs: Any, n_nodes: int, n_items: int | None, excluded: np.ndarray
    ) -> Candidates:
        check_options({"n_jobs": N_JOBS}, n_jobs=self.n_jobs)
        pairs = as_pairs(pairs, n_nodes, n_items)
        if not _are_float32_scores(scores, len(pairs)):  # Those need no wider copy.
            scores = as_scores(scores, len(pairs))
        with use_threads(self.n_jobs):
            candidates = candidates_among(scores, pairs, self_pairs=n_items is not None)
        return candidates.without(excluded) if len(excluded) else candidates

    def _set_policy(
        self,
        parts: CandidateParts,
        groups: Groups,
        items: Items | None,
        links: np.ndarray | None,
        graph: sparse.csr_array | None,
        known: KnownLinks | None,
        recall_by_rank: np.ndarray | None,
    ) -> None:
        """Set all but the prices."""
        options = ListOptions.of(self, has_items=items is not None)
        is_exempt = exempt_mask(groups, self.exempt_groups, self.exempt_nodes)
        population = Population(groups, is_exempt, items)
        _check_population(options, population)
        knots = Knots.of(parts)
        counts = None
        if links is not None:
            by_type = population.typing if options.criterion == "sufficiency" else None
            counts = np.sum(parts.held.map(count_links, links, knots.scores, by_type), axis=0)
        if graph is None:
            _check_labels(options, counts)

        self.excluded_ = np.empty((0, 2), np.int64)
        self.calibration_: Calibration | None = None
        if items is not None:
            own_links = links if options.criterion == "separation" else None
            parity = Parity.of_users(population, parts.sources, own_links)
        else:
            typing = population.typing
            if links is not None and options.criterion == "separation":
                known = KnownLinks.among(parts, links, typing)
                recall_by_rank = known.recall_by_rank(typing)
            if counts is not None and options.criterion == "sufficiency":
                self.calibration_ = Calibration.of(knots.scores, counts)
            parity = Parity.of_people(population, graph, options.has_quota)
            parity = parity._replace(recall_by_rank=recall_by_rank)

        if counts is None:
            curve = ChanceCurve.of_scores(knots, parts)
        else:
            curve = ChanceCurve.of_labels(knots, counts)
        usual_difference = curve.usual_difference(parts, options.k)
        if self.calibration_ is not None:
            usual_difference *= self.calibration_.chances.max()
            curve = ChanceCurve.identity()
        self.policy_ = ListPolicy(options, population, parity, curve, usual_difference)
        if known is not None and not options.has_quota and parts.lengths.any():
            with use_threads(self.n_jobs):
                self.policy_ = with_equal_recall(self.policy_, parts.sample(), known)

    def _learn(self, parts: CandidateParts) -> Held[PartLists]:
        """Set the prices, and return the lists of each part."""
        options = self.policy_.options
        if options.k * len(parts.sources) > MOST_PLACES:
            raise InputError(
                f"The lists would have over {MOST_PLACES:,} places. Lower ", Option("k"), "."
            )
        self.prices_ = Prices.zeros(self.policy_.counted)
        self.misses_: tuple[Miss, ...] = ()
        with use_threads(self.n_jobs):
            if not options.needs_prices:
                return self._all_lists(parts).parts
            attempts = []
            for tie_width in TIE_WIDTHS:
                self.policy_ = replace(self.policy_, tie_width=tie_width)
                sample = self._sample(parts)
                lists = self._all_lists(parts)
                learned = learn_prices(lists, sample)
                attempts.append((self.policy_, learned))
                if learned.has_settled or not learned.misses:
                    break
            self.policy_, best = min(attempts, key=lambda attempt: attempt[1].n_missed)
            self.prices_, self.misses_ = best.prices, best.misses
            return (lists if best is learned else self._all_lists(parts)).parts

    def _all_lists(self, parts: CandidateParts) -> AllLists:
        return AllLists(self.policy_, parts.held.then(_part_lists, self))

    def _sample(self, parts: CandidateParts) -> ListMaker | None:
        """Return the lists on which the search starts. The prices of audiences need all lists."""
        is_pooled = self.policy_.options.is_pooled
        if is_pooled and self.items_ is None and is_worth_sampling(len(parts.sources)):
            return self.list_maker(parts.sample())
        return None

    def _calibrated(self, candidates: Candidates, new: Newcomers) -> Candidates:
        if self.calibration_ is None:
            return candidates
        types = candidates.types(self.policy_.typing_of(candidates, new))
        calibrated = self.calibration_.apply(candidates.scores, types, self.strength)
        return candidates._replace(calibrated=calibrated)


def _are_float32_scores(scores: Any, n_pairs: int) -> bool:
    is_float32 = type(scores) is np.ndarray and scores.dtype == np.float32
    return is_float32 and scores.shape == (n_pairs,) and bool(np.isfinite(scores).all())


def _part_lists(candidates: Candidates, reranker: FairReranker) -> PartLists:
    return PartLists(reranker.list_maker(candidates))


def _check_population(options: ListOptions, population: Population) -> None:
    if options.has_quota and population.groups.probabilities is not None:
        quota = Option("per_list"), " and ", Option("cross_share")
        raise InputError(*quota, " need each person's group, not probabilities.")
    n_sources, n_targets = population.shape
    if not options.has_quota and max(n_sources, n_targets) * n_sources > MOST_PRICES:
        raise InputError(
            f"{n_sources - 1:,} groups of people by {n_targets - 1:,} of targets need over "
            f"{MOST_PRICES:,} prices. Use fewer groups."
        )


def _check_labels(options: ListOptions, counts: np.ndarray | None) -> None:
    if counts is not None and not counts[:, 1].any():
        raise InputError("The labels say that no candidate is a link.")
    if counts is None and options.criterion != "independence":
        raise InputError(
            f"Lists for {options.criterion} need labels that say which pairs are links."
        )
