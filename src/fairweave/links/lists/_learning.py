"""Finding the prices under which all lists together keep the rules, with the most value.

The best lists solve a linear program. Given its dual variables, the prices, each list is simply
its source's k highest priced values. So the search is for the prices alone.
"""

from typing import NamedTuple

import numpy as np

from fairweave.links.lists._goals import Rules
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._part_lists import AllLists
from fairweave.links.lists._policy import ListMaker
from fairweave.links.lists._prices import PriceSearch
from fairweave.links.lists._rules import EntryShareRule, ExposureRule, GroupRule
from fairweave.links.lists._selection import Prices, Tally
from fairweave.links.lists._swaps import find_swaps

_OPTIMISING_STEPS = 30  # in which prices may also fall
_ENFORCING_STEPS = 150
_ORDERING_STEPS = 60
_EXPOSURE_CORRECTIONS = 3
_FIRST_STEP = 0.5  # of the usual difference between candidates

Searches = dict[type, PriceSearch]  # By the class of the rule.


class Learned(NamedTuple):
    """Prices, the rules that they miss, and whether they had settled before the steps ran out."""

    prices: Prices
    misses: tuple[Miss, ...]
    has_settled: bool

    @property
    def n_missed(self) -> int:
        """The number of groups, audiences and nodes for which a rule is missed."""
        return sum(miss.n_cases for miss in self.misses)


def learn_prices(lists: AllLists, sample: ListMaker | None) -> Learned:
    """Return the prices for the lists of all sources.

    If there is a `sample` of the sources, the search starts on it.
    """
    counted = lists.start_counting()
    searches: Searches = {}
    if sample is not None:
        sample_lists = AllLists.of(sample)
        _meet(sample_lists, sample_lists.rules()._replace(cap=None), searches)
    rules = lists.rules(counted)
    prices, tally, has_settled = _meet(lists, rules, searches)
    if rules.cap is not None and not lists.policy.has_quotas:
        prices, tally = _with_swaps(lists, rules, prices, tally)
    return Learned(prices, (*rules.misses(tally), *lists.quota_misses(prices)), has_settled)


def rough_prices(maker: ListMaker) -> Prices:
    """Return prices under which the lists nearly keep the rules of groups."""
    lists = AllLists.of(maker)
    choice = _Choice(lists, lists.rules(), {})
    choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=False)
    return choice.prices


def _meet(lists: AllLists, rules: Rules, searches: Searches) -> tuple[Prices, Tally, bool]:
    """Go on with the `searches`, or start them, until the lists keep the rules."""
    choice = _Choice(lists, rules, searches)
    if choice.is_new:
        choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=False)
    for corrections_left in range(_EXPOSURE_CORRECTIONS, -1, -1):
        for search in searches.values():
            search.restart()
        choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=True)
        choice.improve(_ENFORCING_STEPS, only_broken=True, with_cap=True)
        while choice.raise_floors():
            choice.choose_again()
        tally = choice.ordered(rules.ranked_exposure)
        if not corrections_left or not choice.correct_entry_shares(tally):
            break
    return choice.prices, tally, choice.has_settled


def _with_swaps(
    lists: AllLists, rules: Rules, prices: Prices, tally: Tally
) -> tuple[Prices, Tally]:
    """Swap entries if the floors miss the cap, unless the lists then miss more rules.

    Swaps within a group leave the shares as they are, so those are tried first.
    """
    assert rules.cap is not None
    for within_groups in (True, False):
        excess = rules.cap.excess(tally)
        if excess.max() <= 0 or excess.min() >= 0:
            break
        entries = lists.open_entries(prices)
        if entries is None:
            break
        codes = lists.policy.counted.targets.codes * within_groups
        swaps = find_swaps(
            entries, excess, np.unique(codes, axis=0, return_inverse=True)[1].ravel()
        )
        if len(swaps) == 0:
            continue
        if prices.swaps is not None:
            swaps = np.vstack([prices.swaps, swaps])
        swapped = prices._replace(swaps=swaps[np.argsort(swaps[:, 0], kind="stable")])
        # A copy, as the parts go on counting in their own arrays.
        before = Tally(*map(np.copy, tally))
        after = lists.tally(swapped)._replace(exposure=lists.exposure(swapped))
        if len(rules.misses(after)) <= len(rules.misses(before)):
            prices, tally = swapped, after
        else:
            tally = before
    return prices, tally


class _Choice:
    """The entries that the lists have under the prices so far."""

    def __init__(self, lists: AllLists, rules: Rules, searches: Searches) -> None:
        self.lists = lists
        self.rules = rules
        self.searches = searches
        self.is_new = not searches
        self.has_settled = False
        self.prices = Prices.zeros(lists.policy.counted)
        self.tally = Tally.zeros(lists.policy.counted)
        if self.is_new:
            for rule in filter(None, [*rules.of_groups, rules.ranked_exposure]):
                self._start(rule)
        self.choose_again()

    def improve(self, n_steps: int, *, only_broken: bool, with_cap: bool) -> None:
        """Adjust the prices until none has to move, or the steps are used up."""
        searches = [self.searches[type(rule)] for rule in self.rules.of_groups]
        for _ in range(n_steps):
            readings = [rule.read(self.tally) for rule in self.rules.of_groups]
            n_unsettled = sum(
                search.propose(reading, only_broken)
                for search, reading in zip(searches, readings, strict=True)
            )
            self.has_settled = n_unsettled == 0
            has_new_floors = with_cap and self.raise_floors()
            if n_unsettled:
                for search in searches:
                    search.accept()
            elif not has_new_floors:
                return
            self.choose_again()

    def raise_floors(self) -> bool:
        """Raise the floors of the targets that are over their caps, and return whether any rose."""
        cap = self.rules.cap
        if cap is None or len((crowded := cap.crowded(self.tally)).targets) == 0:
            return False
        keys = self.lists.withholdable(self.prices, crowded)
        return cap.raise_floors(keys, self.tally, self.prices.floors)

    def correct_entry_shares(self, tally: Tally) -> bool:
        """Where no order gives a group its exposure, ask for more or fewer of its entries.

        Return whether that may help: not if the candidates have no more to give.
        """
        exposure = self.rules.ranked_exposure
        if exposure is None or not exposure.misses(tally):
            return False
        *others, shares = self.rules.of_groups
        assert isinstance(shares, EntryShareRule)
        is_broken = exposure.read(tally).excess() > 0
        can_move = abs(self.searches[EntryShareRule].prices) < shares.max_price
        corrected = shares.corrected(tally, exposure.shortfall(tally))
        self.rules = self.rules._replace(of_groups=[*others, corrected])
        # The order starts afresh, since its prices have run up to their limit.
        self._start(exposure)
        return bool((is_broken & can_move).any())

    def _start(self, rule: GroupRule | ExposureRule) -> None:
        first_step = _FIRST_STEP * self.lists.policy.usual_difference
        n_prices = len(rule.read(self.tally).values)
        self.searches[type(rule)] = PriceSearch(n_prices, first_step, rule.max_price)

    def choose_again(self) -> None:
        """Bring the lists and their tally up to date with the prices."""
        self.prices.by_labels[:] = 0
        for rule in self.rules.of_groups:
            rule.charge(self.searches[type(rule)].prices, self.prices)
        self.tally = self.lists.tally(self.prices)

    def ordered(self, rule: ExposureRule | None) -> Tally:
        """Order the lists, by prices no higher than the rule needs, and return their tally."""
        if rule is None:
            return self.tally
        search = self.searches[type(rule)]
        for _ in range(_ORDERING_STEPS):
            self.prices.by_rank[:-1] = search.prices
            tally = self.tally._replace(exposure=self.lists.exposure(self.prices))
            if not search.propose(rule.read(tally), False):
                break
            search.accept()
        return tally
