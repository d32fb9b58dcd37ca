"""From the options and the population to the numbers that the rules ask for."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NO_GROUP, SAME, type_of_pair
from fairweave.errors import InputError, Option
from fairweave.links.lists._cap import CapRule
from fairweave.links.lists._misses import Miss
from fairweave.links.lists._options import ListOptions
from fairweave.links.lists._population import Population, members_of
from fairweave.links.lists._rules import (
    AudienceRule,
    CrossShareRule,
    EntryShareRule,
    ExposureRule,
    GroupRule,
    cross_and_known,
    exposure_shares,
    share_of,
)
from fairweave.links.lists._selection import Tally

SMALLEST_GROUP = 50  # people, for the rule of exposure
FEWEST_ENTRIES = 20  # that an item group must be due, for the same rule
CAP_PER_PLACE = 10  # Times k, the count up to which anybody may be shown.

_PRIOR_LINKS = 10  # An item group with as few links is taken halfway to the users' mix.


class Parity(NamedTuple):
    """What the criteria need to know of the graph and of known links.

    Attributes
    ----------
    by_source : ndarray of shape (n_sources,)
        The share of each source's possible targets that are of another intersection.
    by_labels : ndarray
        For people, each label's share of possible targets that cross its attribute, as one column.
        For items, each user label's due share of each item label's audience.
    recall_by_rank : ndarray of shape (2, n_ranks), optional
        The part of each type's links that came r-th among their source's targets of the type.
    factor : float
        What the lists of people multiply `by_labels` by. Only separation has another than 1.
    """

    by_source: np.ndarray
    by_labels: np.ndarray
    recall_by_rank: np.ndarray | None = None
    factor: float = 1.0

    @classmethod
    def of_people(
        cls, population: Population, graph: sparse.csr_array | None, has_quota: bool
    ) -> Self:
        """Return the parity among all others, less each source's neighbors in `graph`."""
        n_nodes = len(population.groups)
        typing = population.typing
        codes = typing.source_groups
        n_eligible = typing.count_targets(np.arange(n_nodes))
        n_eligible[:, SAME] -= codes != NO_GROUP  # Nobody is shown to themselves.
        neighbors = None if graph is None else graph != 0
        if neighbors is not None:
            sources = np.repeat(np.arange(n_nodes), np.diff(neighbors.indptr))
            cells = sources * N_PAIR_TYPES + type_of_pair(codes[sources], codes[neighbors.indices])
            n_eligible -= np.bincount(cells, minlength=n_eligible.size).reshape(n_eligible.shape)
        by_source = n_eligible[:, CROSS] / np.maximum(n_eligible[:, SAME] + n_eligible[:, CROSS], 1)
        if has_quota:
            return cls(by_source, np.empty((0, 1)))

        labels = population.source_labels
        members = population.sources.membership(len(labels))
        taken = members if neighbors is None else members + neighbors @ members
        sizes = population.target_sizes
        eligible = np.outer(sizes, sizes) - (members.T @ taken).toarray()
        return cls(by_source, share_of(*cross_and_known(eligible, labels))[:, None])

    @classmethod
    def of_users(cls, population: Population, users: np.ndarray, links: np.ndarray | None) -> Self:
        """Return the mix of the `users` who have lists, or that of each item label's `links`."""
        labels = population.source_labels
        sizes = population.sources.take(users).membership(len(labels)).sum(axis=0)
        mix = share_of(sizes * labels.is_known, labels.known_peers @ sizes)[:, None]
        if links is None:
            return cls(np.empty(0), mix)
        n_source_codes, n_target_codes = population.shape
        of_users = population.sources.take(links[:, 0]).membership(n_source_codes)
        of_items = population.targets.take(links[:, 1]).membership(n_target_codes)
        members, totals = AudienceRule.counts((of_users.T @ of_items).toarray(), labels)
        return cls(np.empty(0), (members + _PRIOR_LINKS * mix) / (totals + _PRIOR_LINKS))


def share_for_equal_recall(recall_by_rank: np.ndarray, k: int) -> float:
    """Return the cross-group share at which lists of k have the same recall for both types."""
    shares = np.linspace(0, 1, 1001)
    lengths = np.arange(recall_by_rank.shape[1] + 1)
    recall_by_length = np.cumsum(np.pad(recall_by_rank, ((0, 0), (1, 0))), axis=1)
    cross_recall = np.interp(k * shares, lengths, recall_by_length[CROSS])
    same_recall = np.interp(k * (1 - shares), lengths, recall_by_length[SAME])
    gaps = abs(cross_recall - same_recall)
    return float(np.median(shares[gaps == gaps.min()]))


def quota_shares(options: ListOptions, population: Population, parity: Parity) -> np.ndarray:
    """Return each source's cross-group share at strength 1. NaN leaves it to calibrated scores."""
    shares = parity.by_source.copy()
    if options.criterion == "sufficiency":
        shares[:] = np.nan
    elif options.criterion == "separation" and parity.recall_by_rank is not None:
        shares[:] = share_for_equal_recall(parity.recall_by_rank, options.k)
    if isinstance(options.cross_share, Mapping):
        for label, share in options.cross_share.items():
            shares[members_of(population.groups, label)] = share
    elif options.cross_share is not None:
        shares[:] = options.cross_share
    return shares


class Rules(NamedTuple):
    """The rules of one fit, by how they are met."""

    of_groups: list[GroupRule]
    cap: CapRule | None
    ranked_exposure: ExposureRule | None

    @classmethod
    def of(
        cls,
        options: ListOptions,
        population: Population,
        parity: Parity,
        unrepaired: Tally,
        pinned: Tally,
    ) -> Self:
        """Return the rules, each `strength` of the way from what the unrepaired lists show."""

        def toward(before: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            return before + options.strength * (wanted - before)

        cap = _cap_rule(options, population, unrepaired, pinned)
        if not options.is_pooled:
            return cls([], cap, None)
        labels = population.source_labels
        target_labels = population.target_labels
        entries = EntryShareRule.counts(unrepaired, labels)
        due = _due_exposure(options, population, entries)

        rules: list[GroupRule] = []
        if options.criterion != "sufficiency" and population.items is None:
            before = share_of(*cross_and_known(unrepaired.by_labels, labels))
            wanted = toward(before, _cross_shares(options, population, parity, due))
            rules.append(CrossShareRule(labels, wanted, pinned))
        elif options.criterion != "sufficiency":
            members, sizes = AudienceRule.counts(unrepaired.by_labels, labels)
            before = np.where(sizes > 0, share_of(members, sizes), parity.by_labels)
            rules.append(AudienceRule(labels, toward(before, parity.by_labels)))
        if due is None:
            return cls(rules, cap, None)
        counted = toward(exposure_shares(entries, target_labels), due)
        weighted = toward(exposure_shares(unrepaired.exposure, target_labels), due)
        rules.append(EntryShareRule(labels, target_labels, counted))
        return cls(rules, cap, ExposureRule(target_labels, weighted))

    def all(self) -> list[GroupRule | ExposureRule | CapRule]:
        """Return every rule that applies."""
        return [rule for rule in (*self.of_groups, self.ranked_exposure, self.cap) if rule]

    def misses(self, tally: Tally) -> list[Miss]:
        """Return all that lists with this tally miss."""
        return [miss for rule in self.all() for miss in rule.misses(tally)]


def _cap_rule(
    options: ListOptions, population: Population, unrepaired: Tally, pinned: Tally
) -> CapRule | None:
    caps = np.maximum(unrepaired.by_target, float(CAP_PER_PLACE * options.k))
    if options.max_shown is False or (options.max_shown is None and population.items is not None):
        return None
    if options.max_shown is not None:
        highest = caps if population.items is None else np.full(len(caps), np.inf)
        caps = np.where(population.is_exempt_target, caps, np.minimum(highest, options.max_shown))
    return CapRule(caps, unrepaired, pinned)


def _cross_shares(
    options: ListOptions, population: Population, parity: Parity, due: np.ndarray | None
) -> np.ndarray:
    """Return each label's cross-group share at strength 1."""
    shares = parity.by_labels[:, 0]
    if isinstance(options.exposure, Mapping) and due is not None:
        # Every group's lists then show the groups in the proportions that were asked for.
        labels = population.source_labels
        due = np.where(np.isnan(due), _member_shares(population), due)
        shares = 1 - share_of(due, labels.known_peers @ due)
    # One factor for all labels sends as many entries into each group as out of it.
    return (parity.factor * shares).clip(0, 1)


def _member_shares(population: Population) -> np.ndarray:
    sizes = population.target_sizes
    return share_of(sizes, population.target_labels.attribute_totals(sizes))


def _due_exposure(
    options: ListOptions, population: Population, entries: np.ndarray
) -> np.ndarray | None:
    """Return each target label's due share of the exposure, NaN if it has none, or None."""
    are_people = population.items is None
    if options.exposure is None or (options.exposure == "auto" and not are_people):
        return None
    labels = population.target_labels
    due = _member_shares(population)
    if are_people:
        applies = population.target_sizes >= SMALLEST_GROUP
    else:
        applies = due * labels.attribute_totals(entries[:-1]) >= FEWEST_ENTRIES
    if not isinstance(options.exposure, Mapping):
        return np.where(applies, due, np.nan)

    if not labels.names:
        raise InputError(Option("exposure"), " by group needs ", Option("item_groups"), ".")
    given = np.zeros(len(labels))
    is_given = np.zeros(len(labels), bool)
    for label, share in options.exposure.items():
        is_named = labels.find(label)
        given[is_named] = share
        is_given |= is_named
    left = 1 - labels.attribute_totals(given)
    others = labels.attribute_totals(due * ~is_given)
    if (left < -0.01).any() or (left[others == 0] > 0.01).any():
        raise InputError(
            "The shares of ", Option("exposure"), " must sum to 1, or to less if a group is left."
        )
    rest = np.where(applies & are_people, share_of(due, others) * left.clip(0), np.nan)
    return np.where(is_given, given, rest)
