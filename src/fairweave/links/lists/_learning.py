"""Finding the prices under which all lists together keep the rules, with the most value.

The best lists solve a linear program. Given its dual variables, the prices, each list is simply
its source's k highest priced values. So the search is for the prices alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairweave.links.lists._candidates import NO_TARGET
from fairweave.links.lists._goals import Rules
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._ordering import Ordered
from fairweave.links.lists._policy import ListMaker
from fairweave.links.lists._prices import PriceSearch
from fairweave.links.lists._rules import RankedExposureRule, Rule
from fairweave.links.lists._selection import Prices, Tally
from fairweave.links.lists._values import PINNED

_OPTIMISING_STEPS = 30  # in which prices may also fall
_ENFORCING_STEPS = 150
_CAPPING_STEPS = 300
_ORDERING_STEPS = 60
_FIRST_STEP = 0.5  # of the usual difference between candidates
_FIRST_CLOSED_SHARE = 0.02  # With quotas, a price is the share of sources that lose a target.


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
    is_pinned = np.zeros(top.shape, bool)
    if not policy.has_quotas:
        is_filled = top != NO_TARGET
        entries = (maker.rows.candidates.indptr[:-1, None] + top)[is_filled]
        is_pinned[is_filled] = maker.values[entries] == PINNED
    pinned = maker.rows.tally(policy.counted, np.where(is_pinned, top, np.int32(NO_TARGET)))
    return Rules.of(policy.options, policy.counted, policy.parity, unrepaired, pinned)


def learn_prices(maker: ListMaker) -> Learned:
    """Return the prices for the maker's candidates, which must be those of all sources."""
    rules = rules_for(maker)
    caps = [] if rules.cap is None else [rules.cap]
    search = _Search(maker, [*rules.of_groups, *caps])
    search.run(search.rules, _OPTIMISING_STEPS, only_broken=False)
    search.run(search.rules, _ENFORCING_STEPS, only_broken=True)
    search.run(caps, _CAPPING_STEPS, only_broken=True)
    prices = search.prices
    lists = _learn_order(maker, search.chosen, rules.ranked_exposure, search.tally, prices.by_rank)

    tally = search.tally._replace(exposure=lists.exposure)
    misses = [miss for rule in rules.all() for miss in rule.misses(tally)]
    if maker.quota_lists is not None:
        misses += maker.quota_lists.misses(lists.positions, maker.policy.population.groups.names)
    return Learned(prices, lists.positions, tuple(misses))


class _Search:
    """The prices so far, and the entries that the lists have under them."""

    def __init__(self, maker: ListMaker, rules: list[Rule]) -> None:
        policy = maker.policy
        self.maker = maker
        self.rules = rules
        self.prices = Prices.zeros(policy.counted)
        self.chosen = maker.choose(self.prices, maker.unrepaired)
        self.tally = maker.rows.tally(policy.counted, self.chosen)
        step = _FIRST_CLOSED_SHARE if policy.has_quotas else _FIRST_STEP * policy.usual_difference
        self._searches = {
            id(rule): PriceSearch(len(rule.read(self.tally).values), step, rule.max_price)
            for rule in rules
        }

    def run(self, rules: Sequence[Rule], n_steps: int, *, only_broken: bool) -> None:
        """Adjust the prices of some rules, until none has to move or the steps are used up."""
        for _ in range(n_steps):
            progress = [
                self._searches[id(rule)].propose(rule.read(self.tally), only_broken=only_broken)
                for rule in rules
            ]
            if not any(map(any, progress)):
                return
            for rule in rules:
                self._searches[id(rule)].accept()
            self._choose_again()

    def _choose_again(self) -> None:
        self.prices.by_labels[:] = 0
        for rule in self.rules:
            rule.charge(self._searches[id(rule)].prices, self.prices)
        before = self.chosen
        self.chosen = self.maker.choose(self.prices, before)
        self.maker.rows.recount(before, self.chosen, self.tally)


def _learn_order(
    maker: ListMaker,
    chosen: np.ndarray,
    rule: RankedExposureRule | None,
    tally: Tally,
    order_prices: np.ndarray,
) -> Ordered:
    """Set `order_prices` no higher than the rule needs, and return the lists in that order."""
    lists = maker.order(chosen, order_prices)
    if rule is None:
        return lists
    first_step = _FIRST_STEP * maker.policy.usual_difference
    search = PriceSearch(len(rule.labels), first_step, rule.max_price)
    for _ in range(_ORDERING_STEPS):
        reading = rule.read(tally._replace(exposure=lists.exposure))
        if not any(search.propose(reading, only_broken=False)):
            break
        search.accept()
        order_prices[:-1] = search.prices
        lists = maker.order(chosen, order_prices)
    return lists
