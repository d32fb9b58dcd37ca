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
from fairweave.links.lists._rules import AudienceRule, CapRule, RankedExposureRule, Rule
from fairweave.links.lists._selection import Prices, Tally
from fairweave.links.lists._values import PINNED

_OPTIMISING_STEPS = 30  # in which prices may also fall
_ENFORCING_STEPS = 150
_CAPPING_STEPS = 300
_ORDERING_STEPS = 60
_FIRST_STEP = 0.5  # of the usual difference between candidates
_FIRST_CLOSED_SHARE = 0.02  # With quotas, a price is the share of sources that lose a target.
_SAMPLE_SIZE = 8000  # lists
_LISTS_PER_LOOSE_CAP = 200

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
    searches = _searches_from_a_sample(maker, rules)
    prices, lists, tally = _meet(maker, rules, searches)
    misses = [miss for rule in rules.all() for miss in rule.misses(tally)]
    if maker.quota_lists is not None:
        misses += maker.quota_lists.misses(lists.positions, maker.policy.population.groups.names)
    return Learned(prices, lists.positions, tuple(misses))


def _searches_from_a_sample(maker: ListMaker, rules: Rules) -> Searches:
    """Start the prices of shares on a part of many lists. Those of counts need all of them."""
    candidates = maker.rows.candidates
    n_rows = len(candidates.sources)
    has_audiences = any(isinstance(rule, AudienceRule) for rule in rules.of_groups)
    searches: Searches = {}
    if n_rows < 4 * _SAMPLE_SIZE or not rules.of_groups or has_audiences:
        return searches
    rows = np.sort(np.random.default_rng(0).choice(n_rows, _SAMPLE_SIZE, replace=False))
    sample = ListMaker(maker.policy, candidates.take(rows))
    _meet(sample, rules_for(sample)._replace(cap=None), searches)
    for search in searches.values():
        search.restart()
    return searches


def _meet(maker: ListMaker, rules: Rules, searches: Searches) -> tuple[Prices, Ordered, Tally]:
    """Go on with the `searches`, or start them, until the lists keep the rules."""
    empty = Tally.zeros(maker.policy.counted)
    first_step = _FIRST_STEP * maker.policy.usual_difference
    if maker.policy.has_quotas:
        first_step = _FIRST_CLOSED_SHARE
    for rule in rules.all():
        n_prices = len(rule.read(empty).values)
        searches.setdefault(type(rule), PriceSearch(n_prices, first_step, rule.max_price))

    caps = [] if rules.cap is None else [rules.cap]
    choice = _Choice(maker, [*rules.of_groups, *caps], searches)
    choice.improve(choice.rules, _OPTIMISING_STEPS, only_broken=False)
    choice.improve(choice.rules, _ENFORCING_STEPS, only_broken=True)
    choice.improve(caps, _CAPPING_STEPS, only_broken=True)
    lists = choice.ordered(rules.ranked_exposure)
    return choice.prices, lists, choice.tally._replace(exposure=lists.exposure)


class _Choice:
    """The entries that the lists have under the prices so far."""

    def __init__(self, maker: ListMaker, rules: list[Rule], searches: Searches) -> None:
        self.maker = maker
        self.rules = rules
        self.searches = searches
        self.prices = Prices.zeros(maker.policy.counted)
        self.chosen = self._choose(maker.unrepaired)
        self.tally = maker.rows.tally(maker.policy.counted, self.chosen)

    def improve(self, rules: Sequence[Rule], n_steps: int, *, only_broken: bool) -> None:
        """Adjust the prices of some rules, until none has to move or the steps are used up."""
        # It costs next to nothing if a few caps end with too high a price.
        n_tolerated = {CapRule: 0 if only_broken else len(self.chosen) // _LISTS_PER_LOOSE_CAP}
        for _ in range(n_steps):
            n_unsettled = {
                type(rule): self.searches[type(rule)].propose(rule.read(self.tally), only_broken)
                for rule in rules
            }
            if all(count <= n_tolerated.get(kind, 0) for kind, count in n_unsettled.items()):
                return
            for kind in n_unsettled:
                self.searches[kind].accept()
            before = self.chosen
            self.chosen = self._choose(before)
            self.maker.rows.recount(before, self.chosen, self.tally)

    def ordered(self, rule: RankedExposureRule | None) -> Ordered:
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

    def _choose(self, guess: np.ndarray) -> np.ndarray:
        self.prices.by_labels[:] = 0
        for rule in self.rules:
            rule.charge(self.searches[type(rule)].prices, self.prices)
        return self.maker.choose(self.prices, guess)
