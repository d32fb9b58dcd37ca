"""Serving lists from candidates that a model found once, for all of its sources."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from fairweave._compute.threads import use_threads
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._goals import Rules
from fairweave.links.lists._misses import warn_of
from fairweave.links.lists._part_lists import AllLists
from fairweave.links.lists._recommendations import Recommendations
from fairweave.links.lists._reranker import FairReranker
from fairweave.links.lists._selection import Tally

# From sources and the pairs that they must not get, to their candidates.
Search = Callable[[np.ndarray, np.ndarray], Candidates]


class PreparedLists:
    """Every source's candidates, with a reranker that was fitted on them.

    Row s of the `candidates` belongs to source s.
    """

    def __init__(self, candidates: Candidates, reranker: FairReranker) -> None:
        self.candidates = candidates
        self.reranker = reranker
        self._by_k: dict[int, PreparedLists] = {}
        self._last_refit: tuple[np.ndarray, FairReranker] | None = None

    def with_strength(self, strength: float) -> Self:
        """Return the lists of the same candidates at another strength."""
        return type(self)(
            self.candidates, self.reranker.refitted(self.candidates, strength=strength)
        )

    def recommend(
        self,
        sources: np.ndarray,
        k: int,
        exclude: np.ndarray | None = None,
        search: Search | None = None,
    ) -> Recommendations:
        """Return the lists of some sources, without the pairs in `exclude`.

        The prices stay while all lists together keep the rules, and are else learned again. If
        given, `search` finds new candidates for the sources that lose over k of theirs.
        """
        if k != self.reranker.k:
            return self.for_length(k).recommend(sources, k, exclude, search)
        reranker = self.reranker
        if exclude is None or len(exclude) == 0:
            candidates = self.candidates.take(sources)
        else:
            affected = np.unique(exclude[:, 0]).astype(np.int64)
            before = self.candidates.take(affected)
            after = before.without(exclude)
            depleted = np.flatnonzero(before.lengths - after.lengths > k)
            if search is not None and len(depleted):
                after = _replaced(
                    after, np.arange(len(affected)), depleted, search(affected[depleted], exclude)
                )
            reranker = self._reranker_after(exclude, before, after)
            candidates = _replaced(self.candidates, sources, affected, after)
        warn_of(reranker.misses_, stacklevel=3)
        return reranker.lists_of(candidates)

    def for_length(self, k: int) -> "PreparedLists":
        """Return the lists of length `k` from the same candidates. Their prices are kept."""
        if k == self.reranker.k:
            return self
        if k not in self._by_k:
            self._by_k[k] = PreparedLists(
                self.candidates, self.reranker.refitted(self.candidates, k=k)
            )
        return self._by_k[k]

    def _reranker_after(
        self, exclude: np.ndarray, before: Candidates, after: Candidates
    ) -> FairReranker:
        """Return a reranker that keeps the rules once the rows `before` have become `after`."""
        if not self.reranker.policy_.options.needs_prices or self._rules_survive(before, after):
            return self.reranker
        last = self._last_refit
        if last is None or not np.array_equal(last[0], exclude):
            everybody = self.candidates.sources
            remaining = _replaced(self.candidates, everybody, after.sources, after)
            last = self._last_refit = (exclude.copy(), self.reranker.refitted(remaining))
        return last[1]

    def _rules_survive(self, before: Candidates, after: Candidates) -> bool:
        """Return whether no rule gets broken, or more broken than it was."""
        if len(before.targets) == len(after.targets) and np.array_equal(
            before.targets, after.targets
        ):
            return True
        rules, whole, allowed = self._rules_and_tally
        parts = zip(whole, self._tally(before), self._tally(after), strict=True)
        changed = Tally(*(total - old + new for total, old, new in parts))
        return all(
            (rule.read(changed).excess() <= most).all()
            for rule, most in zip(rules.all(), allowed, strict=True)
        )

    @cached_property
    def _rules_and_tally(self) -> tuple[Rules, Tally, list[np.ndarray]]:
        """The rules, the tally of all lists, and the excess that each measure is allowed."""
        with use_threads(self.reranker.n_jobs):
            rules = AllLists.of(self.reranker.list_maker(self.candidates)).rules()
            tally = self._tally(self.candidates)
        allowed = [np.maximum(1.05 * rule.read(tally).excess(), 1e-9) for rule in rules.all()]
        return rules, tally, allowed

    def _tally(self, candidates: Candidates) -> Tally:
        maker = self.reranker.list_maker(candidates)
        return maker.tally(maker.lists(self.reranker.prices_))


def _replaced(
    candidates: Candidates, rows: np.ndarray, changed_rows: np.ndarray, changes: Candidates
) -> Candidates:
    """Return some `rows` of the candidates, with `changes` for the sorted `changed_rows`."""
    places = np.searchsorted(changed_rows, rows).clip(max=len(changed_rows) - 1)
    is_changed = changed_rows[places] == rows
    parts = [candidates.take(rows[~is_changed]), changes.take(places[is_changed])]
    return Candidates.joined(parts).take(np.argsort(np.argsort(is_changed, kind="stable")))
