"""Finding the prices under which all lists together keep the rules, with the most value.

The best lists solve a linear program. Given its dual variables, the prices, each list is simply
its source's k highest priced values. So the search is for the prices alone.
"""

from typing import NamedTuple

import numpy as np

from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._goals import Rules
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._ordering import Ordered
from fairweave.links.lists._policy import ListMaker
from fairweave.links.lists._prices import PriceSearch
from fairweave.links.lists._rules import AudienceRule, EntryShareRule, ExposureRule, GroupRule
from fairweave.links.lists._selection import Prices, Tally
from fairweave.links.lists._values import PINNED

_OPTIMISING_STEPS = 30  # in which prices may also fall
_ENFORCING_STEPS = 150
_ORDERING_STEPS = 60
_EXPOSURE_CORRECTIONS = 3
_FIRST_STEP = 0.5  # of the usual difference between candidates
_SAMPLE_SIZE = 8000  # lists

Searches = dict[type, PriceSearch]  # By the class of the rule.


class Learned(NamedTuple):
    """The prices, the positions of the lists that they give, and the rules that those miss."""

    prices: Prices
    positions: np.ndarray
    misses: tuple[Miss, ...]


def rules_for(maker: ListMaker) -> Rules:
    """Return the rules for all of the maker's lists together."""
    policy = maker.policy
    top = maker.unrepaired
    unrepaired = maker.tally(maker.order(top, Prices.zeros(policy.counted).by_rank))
    is_pinned = top != NO_TARGET
    is_pinned[is_pinned] = maker.values[maker.rows.candidates.entries_at(top)] == PINNED
    pinned = maker.rows.tally(policy.counted, np.where(is_pinned, top, np.int32(NO_TARGET)))
    return Rules.of(policy.options, policy.counted, policy.parity, unrepaired, pinned)


def learn_prices(maker: ListMaker) -> Learned:
    """Return the prices for the maker's candidates, which must be those of all sources."""
    rules = rules_for(maker)
    searches = _searches_from_a_sample(maker, rules)
    prices, lists, tally = _meet(maker, rules, searches)
    misses = [miss for rule in rules.all() for miss in rule.misses(tally)]
    if maker.quota_lists is not None:
        misses += maker.quota_lists.misses(lists.positions, maker.policy.population.groups.names)
    return Learned(prices, lists.positions, tuple(misses))


def sample_of(candidates: Candidates) -> Candidates:
    """Return some of many rows, enough to learn the prices of shares roughly, or else all."""
    n_rows = len(candidates.sources)
    if n_rows < 4 * _SAMPLE_SIZE:
        return candidates
    rows = np.random.default_rng(0).choice(n_rows, _SAMPLE_SIZE, replace=False)
    return candidates.take(np.sort(rows))


def rough_prices(maker: ListMaker) -> Prices:
    """Return prices under which the lists nearly keep the rules of groups."""
    choice = _Choice(maker, rules_for(maker), {})
    choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=False)
    return choice.prices


def _searches_from_a_sample(maker: ListMaker, rules: Rules) -> Searches:
    """Start the prices of shares on a sample. Those of audiences need all lists."""
    searches: Searches = {}
    if not rules.of_groups or any(isinstance(rule, AudienceRule) for rule in rules.of_groups):
        return searches
    sample = sample_of(maker.rows.candidates)
    if sample is not maker.rows.candidates:
        sample_maker = ListMaker(maker.policy, sample)
        _meet(sample_maker, rules_for(sample_maker)._replace(cap=None), searches)
    return searches


def _meet(maker: ListMaker, rules: Rules, searches: Searches) -> tuple[Prices, Ordered, Tally]:
    """Go on with the `searches`, or start them, until the lists keep the rules."""
    choice = _Choice(maker, rules, searches)
    if choice.is_new:
        choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=False)
    for corrections_left in range(_EXPOSURE_CORRECTIONS, -1, -1):
        for search in searches.values():
            search.restart()
        choice.improve(_OPTIMISING_STEPS, only_broken=False, with_cap=True)
        choice.improve(_ENFORCING_STEPS, only_broken=True, with_cap=True)
        while choice.raise_floors():
            choice.choose_again()
        lists = choice.ordered(rules.ranked_exposure)
        tally = choice.tally._replace(exposure=lists.exposure)
        if not corrections_left or not choice.correct_entry_shares(tally):
            break
    return choice.prices, lists, tally


class _Choice:
    """The entries that the lists have under the prices so far."""

    def __init__(self, maker: ListMaker, rules: Rules, searches: Searches) -> None:
        self.maker = maker
        self.rules = rules
        self.searches = searches
        self.is_new = not searches
        self.prices = Prices.zeros(maker.policy.counted)
        self.chosen = np.full_like(maker.unrepaired, NO_TARGET)
        self.tally = Tally.zeros(maker.policy.counted)
        if self.is_new:
            for rule in filter(None, [*rules.of_groups, rules.ranked_exposure]):
                self._start(rule)
        self.choose_again(maker.unrepaired)

    def improve(self, n_steps: int, *, only_broken: bool, with_cap: bool) -> None:
        """Adjust the prices until none has to move, or the steps are used up."""
        searches = [self.searches[type(rule)] for rule in self.rules.of_groups]
        for _ in range(n_steps):
            readings = [rule.read(self.tally) for rule in self.rules.of_groups]
            n_unsettled = sum(
                search.propose(reading, only_broken)
                for search, reading in zip(searches, readings, strict=True)
            )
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
        lists = (self.maker.rows.candidates, self.maker.values, self.chosen, self.tally)
        return cap is not None and cap.raise_floors(*lists, self.prices.floors)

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
        first_step = _FIRST_STEP * self.maker.policy.usual_difference
        n_prices = len(rule.read(self.tally).values)
        self.searches[type(rule)] = PriceSearch(n_prices, first_step, rule.max_price)

    def choose_again(self, guess: np.ndarray | None = None) -> None:
        """Bring the lists and their tally up to date with the prices."""
        self.prices.by_labels[:] = 0
        for rule in self.rules.of_groups:
            rule.charge(self.searches[type(rule)].prices, self.prices)
        before = self.chosen
        self.chosen = self.maker.choose(self.prices, before if guess is None else guess)
        self.maker.rows.recount(before, self.chosen, self.tally)

    def ordered(self, rule: ExposureRule | None) -> Ordered:
        """Return the lists in order, with prices for the ranks no higher than the rule needs."""
        if rule is None:
            return self.maker.order(self.chosen, self.prices.by_rank)
        search = self.searches[type(rule)]
        for _ in range(_ORDERING_STEPS):
            self.prices.by_rank[:-1] = search.prices
            lists = self.maker.order(self.chosen, self.prices.by_rank)
            if not search.propose(rule.read(self.tally._replace(exposure=lists.exposure)), False):
                break
            search.accept()
        return lists
