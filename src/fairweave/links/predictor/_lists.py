"""The predictor's lists: which candidates it searches for, and what it keeps of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import NO_GROUP, PairTyping
from fairweave.links.lists import (
    Candidates,
    FairReranker,
    KnownLinks,
    ListOptions,
    PreparedLists,
    Recommendations,
)
from fairweave.links.search import ALL_PAIRS_UP_TO, Pools

_NO_PAIRS = np.empty((0, 2), np.int64)
_DEEPENING = 4
_MOST_TO_DEEPEN = 10**7  # candidates


@dataclass(frozen=True, eq=False)
class ListSource:
    """What a fitted predictor knows that its lists need.

    Attributes
    ----------
    reranker : FairReranker
        Unfitted, with the predictor's options.
    search : callable
        From pools, sources, excluded pairs and whether to score all pairs, to `Candidates`.
    repair : callable
        From unrepaired scores and their pairs to the predictor's own scores.
    known, recall_by_rank : optional
        For separation, as for `FairReranker.fit_candidates`.
    """

    reranker: FairReranker
    graph: sparse.csr_array
    groups: Groups
    is_exempt: np.ndarray
    search: Callable[[Pools, np.ndarray, np.ndarray, bool], Candidates]
    repair: Callable[[np.ndarray, np.ndarray], np.ndarray]
    known: KnownLinks | None
    recall_by_rank: np.ndarray | None

    @property
    def options(self) -> ListOptions:
        """The checked options of the lists."""
        return ListOptions.of(self.reranker)

    def pools(self, k: int, depth: int) -> Pools:
        """Return the pools for lists of `k`, with at least `depth` targets of each type."""
        options = self.options
        if options.strength == 0:
            return Pools.blind(len(self.groups), depth * (2 if options.needs_prices else 1))
        if options.is_pooled:
            codes = np.where(self.is_exempt, np.int32(NO_GROUP), self.groups.codes)
            return Pools.by_group(codes, k, depth)
        typing = PairTyping.of(self.groups)
        typing.source_groups[self.is_exempt] = NO_GROUP
        return Pools.by_type(typing, (depth, depth * (2 if options.needs_prices else 1), depth))

    def find(
        self,
        k: int,
        sources: np.ndarray,
        exclude: np.ndarray,
        exhaustive: bool = False,
        deepening: int = 1,
    ) -> Candidates:
        """Return the candidates of some sources, with spare ones for rules and exclusions."""
        pools = self.pools(deepening * k, 2 * deepening * k)
        found = self.search(pools, sources, exclude, exhaustive)
        if exhaustive or len(self.groups) <= ALL_PAIRS_UP_TO or self.options.strength == 0:
            return found
        # Shortlists depend on the pools. The unrepaired lists are those of a search without groups.
        blind = self.search(Pools.blind(len(self.groups), 2 * k), sources, exclude, False)
        return found.led_by(blind, k)

    def search_and_fit(self, k: int, sources: np.ndarray) -> tuple[Candidates, PreparedLists]:
        """Search and learn the prices, once more and deeper if the lists then lack candidates."""
        return self.fit_or_deepen(self.find(k, sources, _NO_PAIRS), k, sources)

    def fit_or_deepen(
        self, candidates: Candidates, k: int, sources: np.ndarray
    ) -> tuple[Candidates, PreparedLists]:
        """Learn the prices on these candidates of the `sources`, or after a miss on deeper ones."""
        n_nodes = len(self.groups)
        lists = self.prepared(candidates, k)
        mean_length = len(candidates.targets) / max(len(sources), 1)
        can_deepen = mean_length < n_nodes / 2 and mean_length * n_nodes <= _MOST_TO_DEEPEN
        if lists.reranker.misses_ and can_deepen:
            candidates = self.find(k, sources, _NO_PAIRS, deepening=_DEEPENING)
            lists = self.prepared(candidates, k)
        return candidates, lists

    def calibrated(self, candidates: Candidates) -> Candidates:
        """Return the candidates with the repaired scores, if the criterion ranks by those."""
        options = self.options
        if options.criterion != "sufficiency" or options.strength == 0:
            return candidates._replace(calibrated=None)
        return candidates._replace(calibrated=self.repair(candidates.scores, candidates.pairs()))

    def prepared(self, candidates: Candidates, k: int) -> PreparedLists:
        """Return the lists of `k` that keep the rules among these candidates' sources."""
        candidates = self.calibrated(candidates)
        return PreparedLists(candidates, self.fitted_reranker(candidates, k))

    def fitted_reranker(self, candidates: Candidates, k: int) -> FairReranker:
        """Return the reranker for lists of `k`, fitted on these candidates."""
        reranker = clone(self.reranker).set_params(k=k)
        reranker.fit_candidates(
            candidates,
            self.groups,
            graph=self.graph,
            known=self.known,
            recall_by_rank=self.recall_by_rank,
        )
        return reranker


@dataclass(eq=False)
class ListStore:
    """The candidates and the prices that a predictor has worked out so far, by the lists' length.

    Attributes
    ----------
    prepared : dict of PreparedLists
    searched : dict of Candidates
        By k, and by whether the search saw groups. Copies at other strengths share this.
    """

    prepared: dict[int, PreparedLists] = field(default_factory=dict)
    searched: dict[tuple[int, bool], Candidates] = field(default_factory=dict)

    @classmethod
    def holding(cls, lists: PreparedLists | None) -> Self:
        """Return the store of a loaded model."""
        if lists is None:
            return cls()
        k = lists.reranker.k
        return cls({k: lists}, {(k, lists.reranker.strength > 0): lists.candidates})

    def for_another_strength(self) -> Self:
        """Return a store with the same candidates, and no prices."""
        return replace(self, prepared={})

    def prepare(self, source: ListSource, k: int) -> PreparedLists:
        """Return the lists of `k` for all nodes, with a new search only if none would do."""
        if k not in self.prepared:
            candidates = self._searched(source, k)
            if candidates is None:
                self.prepared[k] = self._search_and_fit(source, k)
            elif k == source.reranker.k:
                all_nodes = np.arange(len(source.groups))
                _, self.prepared[k] = source.fit_or_deepen(candidates, k, all_nodes)
            else:
                self.prepared[k] = source.prepared(candidates, k)
        return self.prepared[k]

    def recommend(
        self, source: ListSource, sources: np.ndarray, k: int, exclude: np.ndarray, exhaustive: bool
    ) -> Recommendations:
        """Return the lists of some sources, with unrepaired scores."""
        exhaustive = exhaustive and len(source.groups) > ALL_PAIRS_UP_TO
        needs_prices = source.options.needs_prices
        if not needs_prices and (exhaustive or self._searched(source, k) is None):
            reranker = source.fitted_reranker(Candidates.empty(), k)
            found = source.search(source.pools(k, k), sources, exclude, exhaustive)
            return reranker.lists_of(source.calibrated(found))

        def search(nodes: np.ndarray, pairs: np.ndarray) -> Candidates:
            return source.calibrated(source.find(k, nodes, pairs, exhaustive))

        lists = self.prepare(source, k)
        if exhaustive:
            return lists.reranker.lists_of(search(sources, exclude))
        return lists.recommend(sources, k, exclude, search)

    def for_newcomers(self, source: ListSource, k: int) -> tuple[FairReranker, Candidates | None]:
        """Return the reranker for lists of `k`, and all nodes' candidates if it needs those."""
        if not source.options.needs_prices and self._searched(source, k) is None:
            return source.fitted_reranker(Candidates.empty(), k), None
        lists = self.prepare(source, k)
        return lists.reranker, lists.candidates

    def _search_and_fit(self, source: ListSource, k: int) -> PreparedLists:
        """Search for all nodes, and keep their candidates for other strengths."""
        candidates, lists = source.search_and_fit(k, np.arange(len(source.groups)))
        self.searched[k, source.options.strength > 0] = candidates
        return lists

    def _searched(self, source: ListSource, k: int) -> Candidates | None:
        """Return the candidates of the first search that serves lists of `k`, if there is one."""
        for (searched_k, saw_groups), candidates in self.searched.items():
            is_for_model = searched_k == source.reranker.k
            has_depth = searched_k == k or (is_for_model and searched_k > k)
            if has_depth and (saw_groups or source.options.strength == 0):
                return candidates
        return None
