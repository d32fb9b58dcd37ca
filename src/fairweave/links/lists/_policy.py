"""The list policy: from each source's candidates and the learned prices to its list."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import NO_GROUP, PairTyping
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._goals import Parity, quota_shares
from fairweave.links.lists._options import ListOptions
from fairweave.links.lists._ordering import Ordered, in_order
from fairweave.links.lists._population import Population
from fairweave.links.lists._quota import QuotaLists, Quotas
from fairweave.links.lists._rules import share_of
from fairweave.links.lists._selection import Prices, Rows, Tally
from fairweave.links.lists._swaps import apply_swaps
from fairweave.links.lists._values import ChanceCurve


class Newcomers(NamedTuple):
    """Those in some candidates who were not in the fit.

    Attributes
    ----------
    sources : Groups, optional
        If given, every row's source is new, and these are the rows' groups.
    targets : Groups or int, optional
        The groups of the targets that are numbered after the fitted ones. For items without
        groups, their count.
    """

    sources: Groups | None = None
    targets: Groups | int | None = None


NOBODY = Newcomers()

# Where many sources score the same targets alike, a small step of one price moves them all to the
# next target, and the prices never settle. Each wider tie-break is tried only after that happened.
TIE_WIDTHS = (1e-3, 0.1, 1.0)


@dataclass(frozen=True, eq=False)
class ListPolicy:
    """All that a list depends on, besides its own candidates and the prices.

    Attributes
    ----------
    options : ListOptions
    population : Population
    parity : Parity
    curve : ChanceCurve
    usual_difference : float
        Between the values of two candidates of one row. It sizes the first steps of the prices.
    tie_width : float
        The most that breaking a tie adds to a value, as a share of the `usual_difference`.
    """

    options: ListOptions
    population: Population
    parity: Parity
    curve: ChanceCurve
    usual_difference: float
    tie_width: float = TIE_WIDTHS[0]

    @property
    def tie_break(self) -> float:
        """The `tie_width` in units of value."""
        return self.usual_difference * self.tie_width

    @cached_property
    def counted(self) -> Population:
        """The population with the labels that prices and tallies have."""
        return self.population if self.options.is_pooled else self.population.without_labels()

    @property
    def has_quotas(self) -> bool:
        """Whether each list meets a quota of its own."""
        return self.options.has_quota and self.options.strength > 0

    @cached_property
    def quotas(self) -> Quotas:
        """Each source's quota."""
        shares = quota_shares(self.options, self.population, self.parity)
        return Quotas.of(self.population.typing.source_groups, shares)

    def quotas_of_new(self, groups: Groups) -> Quotas:
        """Return for new sources the mean quota of their groups."""
        codes, shares, _ = self.quotas
        n_groups = len(self.population.groups.names)
        has_group = codes != NO_GROUP
        sizes = np.bincount(codes[has_group], minlength=n_groups)
        means = share_of(np.bincount(codes[has_group], shares[has_group], n_groups), sizes)
        new_codes = self.population.types_of_new(groups)
        return Quotas(new_codes, means[new_codes], np.full(len(groups), 0.5))

    def typing_of(self, candidates: Candidates, new: Newcomers) -> PairTyping:
        """Return the group of each row's source, and that of each target."""
        population = self.population
        source_groups, target_groups = population.typing
        if isinstance(new.targets, Groups):
            target_groups = np.r_[target_groups, population.types_of_new(new.targets)]
        if new.sources is None:
            return PairTyping(source_groups[candidates.sources], target_groups)
        return PairTyping(population.types_of_new(new.sources), target_groups)


class ListMaker:
    """Makes the lists of some candidates, under any prices."""

    def __init__(self, policy: ListPolicy, candidates: Candidates, new: Newcomers = NOBODY) -> None:
        self.policy = policy
        self.unrepaired = candidates.top(policy.options.k)
        population = policy.population
        counted = policy.counted
        if new.sources is None:
            sources = counted.sources.take(candidates.sources)
            self._is_exempt_row = population.is_exempt[candidates.sources]
        else:
            sources = counted.side_of_new(new.sources)
            self._is_exempt_row = population.are_exempt(new.sources)
        targets = counted.targets
        self._is_exempt_target = population.is_exempt_target
        if new.targets is not None:
            targets = counted.targets_with(new.targets)
            is_exempt = np.zeros(len(targets.codes) - population.n_targets, bool)
            if population.items is None and isinstance(new.targets, Groups):
                is_exempt = population.are_exempt(new.targets)
            self._is_exempt_target = np.r_[self._is_exempt_target, is_exempt]
        self.rows = Rows(candidates, sources, targets, int(candidates.lengths.max(initial=0)))
        self.quota_lists = self._quota_lists(candidates, new) if policy.has_quotas else None

    def _quota_lists(self, candidates: Candidates, new: Newcomers) -> QuotaLists:
        policy = self.policy
        if new.sources is None:
            quotas = policy.quotas.take(candidates.sources)
        else:
            quotas = policy.quotas_of_new(new.sources)
        target_groups = policy.typing_of(candidates, new).target_groups
        return QuotaLists(
            candidates, quotas, target_groups, policy.options.k, policy.options.strength
        )

    @cached_property
    def values(self) -> np.ndarray:
        """What each entry is worth."""
        policy = self.policy
        return policy.curve.values_of(
            self.rows.candidates,
            self._is_exempt_row,
            self._is_exempt_target,
            policy.options.k,
            policy.tie_break,
        )

    def choose(self, prices: Prices, guess: np.ndarray) -> np.ndarray:
        """Return the positions that each list shows. Only quotas put them in order."""
        if self.quota_lists is not None:
            return self.quota_lists.fill(self.values, prices.floors)
        disorder = self.policy.curve.largest_tie_break(self.policy.tie_break)
        if self.rows.candidates.calibrated is not None:
            disorder = np.inf
        chosen = self.rows.choose(self.values, disorder, prices, guess)
        if prices.swaps is not None:
            apply_swaps(prices.swaps, self.rows.candidates, self.values, chosen)
        return chosen

    def order(self, chosen: np.ndarray, order_prices: np.ndarray) -> Ordered:
        """Put the `chosen` positions in the order of their ranks."""
        if self.quota_lists is not None:
            return Ordered(chosen, np.zeros(len(order_prices)))
        return in_order(self.rows, self.values, chosen, order_prices, ~self._is_exempt_row)

    def lists(self, prices: Prices) -> Ordered:
        """Return the lists under the learned prices."""
        if self.quota_lists is None and not self.policy.options.needs_prices:
            return Ordered(self.unrepaired, np.zeros(len(prices.by_rank)))
        if n_new := len(self.rows.targets.codes) - len(prices.floors):
            prices = prices._replace(floors=np.pad(prices.floors, ((0, n_new), (0, 0))))
        return self.order(self.choose(prices, self.unrepaired), prices.by_rank)

    def tally(self, lists: Ordered) -> Tally:
        """Count what these lists show."""
        tally = self.rows.tally(self.policy.counted, lists.positions)
        return tally._replace(exposure=lists.exposure)
