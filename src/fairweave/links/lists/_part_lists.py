"""The lists under trial prices, part by part. Only counts travel to the search for the prices."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from fairweave._compute.workers import Held
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._cap import Crowded, withholdable
from fairweave.links.lists._goals import Rules
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._ordering import Ordered
from fairweave.links.lists._policy import ListMaker, ListPolicy
from fairweave.links.lists._quota import quota_misses
from fairweave.links.lists._selection import Prices, Tally
from fairweave.links.lists._swaps import MOST_CANDIDATES, OpenEntries
from fairweave.links.lists._values import PINNED


class PartLists:
    """The lists of one part of the sources.

    It remembers the last lists only to find the next ones sooner. Every answer depends on its
    arguments alone, so another worker can take over the part at any time.
    """

    def __init__(self, maker: ListMaker) -> None:
        self.maker = maker
        self._prices: Prices | None = None
        self._chosen = maker.unrepaired
        self._tally: Tally | None = None
        self._ordered: Ordered | None = None

    @property
    def candidates(self) -> Candidates:
        """The part's candidates."""
        return self.maker.rows.candidates

    def unrepaired_and_pinned(self) -> tuple[Tally, Tally]:
        """Count the unrepaired lists, and those of their entries that keep their places."""
        maker = self.maker
        counted = maker.policy.counted
        top = maker.unrepaired
        unrepaired = maker.tally(maker.order(top, np.zeros(counted.shape[1])))
        if self._tally is None:
            self._tally = Tally(*map(np.copy, unrepaired))
        is_pinned = top != NO_TARGET
        is_pinned[is_pinned] = self.candidates.at(top, maker.values) == PINNED
        return unrepaired, maker.rows.tally(counted, np.where(is_pinned, top, np.int32(NO_TARGET)))

    def tally(self, prices: Prices) -> Tally:
        """Count the entries that the prices choose, without their exposure."""
        maker = self.maker
        if self._tally is None:
            self._tally = maker.rows.tally(maker.policy.counted, self._chosen)
        if self._prices is None or not prices.choose_like(self._prices):
            before = self._chosen
            self._chosen = maker.choose(prices, before)
            maker.rows.recount(before, self._chosen, self._tally)
            self._prices = prices.copy()
            self._ordered = None
        return self._tally

    def withholdable(self, prices: Prices, crowded: Crowded) -> np.ndarray:
        """Return the chosen entries that could be withheld from crowded targets."""
        n_most = int(self.tally(prices).by_target[crowded.targets].sum())
        lists = (self.candidates, self.maker.values, self._chosen)
        return withholdable(*lists, prices.floors, crowded, n_most)

    def open_entries(self, prices: Prices) -> OpenEntries:
        """Return the entries that could be swapped."""
        self.tally(prices)
        return OpenEntries.of(self.candidates, self.maker.values, self._chosen)

    def exposure(self, prices: Prices) -> np.ndarray:
        """Return each label's exposure."""
        return self._in_order(prices).exposure

    def quota_counts(self, prices: Prices) -> np.ndarray:
        """Return `QuotaLists.counts`."""
        assert self.maker.quota_lists is not None
        n_groups = len(self.maker.policy.population.groups.names)
        return self.maker.quota_lists.counts(self.positions(prices), n_groups)

    def positions(self, prices: Prices) -> np.ndarray:
        """Return the lists, as positions of shape (row, rank)."""
        if not self.maker.policy.options.needs_prices:
            return self.maker.lists(prices).positions
        return self._in_order(prices).positions

    def _in_order(self, prices: Prices) -> Ordered:
        self.tally(prices)
        assert self._prices is not None
        if self._ordered is None or not np.array_equal(self._prices.by_rank, prices.by_rank):
            self._ordered = self.maker.order(self._chosen, prices.by_rank)
            self._prices.by_rank[:] = prices.by_rank
        return self._ordered


class AllLists(NamedTuple):
    """The lists of all parts together. Their sums are exact, so the cut changes none."""

    policy: ListPolicy
    parts: Held[PartLists]

    @classmethod
    def of(cls, maker: ListMaker) -> Self:
        """Return the lists of one part, which is here."""
        return cls(maker.policy, Held.here(PartLists(maker)))

    def start_counting(self) -> Held[tuple[Tally, Tally]]:
        """Have each part count what `rules` needs, while this process does other work."""
        return self.parts.then(PartLists.unrepaired_and_pinned)

    def rules(self, counted: Held[tuple[Tally, Tally]] | None = None) -> Rules:
        """Return the rules that these lists must keep."""
        policy = self.policy
        by_part = (counted or self.start_counting()).fetch()
        unrepaired, pinned = map(_total_tally, zip(*by_part, strict=True))
        return Rules.of(policy.options, policy.counted, policy.parity, unrepaired, pinned)

    def tally(self, prices: Prices) -> Tally:
        """As for `PartLists`."""
        return _total_tally(self.parts.map(PartLists.tally, prices))

    def withholdable(self, prices: Prices, crowded: Crowded) -> np.ndarray:
        """As for `PartLists`."""
        return np.concatenate(self.parts.map(PartLists.withholdable, prices, crowded))

    def open_entries(self, prices: Prices) -> OpenEntries | None:
        """As for `PartLists`, or None if there are too many."""
        if sum(self.parts.map(_n_candidates)) > MOST_CANDIDATES:
            return None
        by_part = self.parts.map(PartLists.open_entries, prices)
        return OpenEntries(*map(np.concatenate, zip(*by_part, strict=True)))

    def exposure(self, prices: Prices) -> np.ndarray:
        """As for `PartLists`."""
        return _total(self.parts.map(PartLists.exposure, prices))

    def quota_misses(self, prices: Prices) -> list[Miss]:
        """Return the groups whose lists together fall short of their quotas, if they have any."""
        if not self.policy.has_quotas:
            return []
        counts = _total(self.parts.map(PartLists.quota_counts, prices))
        return quota_misses(counts, self.policy.population.groups.names)


def _n_candidates(part: PartLists) -> int:
    return len(part.candidates.targets)


def _total(arrays: Iterable[np.ndarray]) -> Any:
    return reduce(np.add, arrays)


def _total_tally(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(_total, zip(*tallies, strict=True)))
