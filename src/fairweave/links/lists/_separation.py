"""For separation: the share at which real links of both types are found equally often."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.pairs import COMPARED_TYPES, CROSS, N_PAIR_TYPES, SAME, PairTyping
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._learning import rough_prices
from fairweave.links.lists._parts import CandidateParts
from fairweave.links.lists._policy import ListMaker, ListPolicy
from fairweave.links.lists._rules import share_of

N_RANKS = 64  # for which recall is measured

_LARGEST_FACTOR = 2.0
_N_HALVINGS = 7


class KnownLinks(NamedTuple):
    """Real links that a ranker did not know, among their sources' candidates.

    Attributes
    ----------
    candidates : Candidates
    is_link : ndarray of bool
        For each entry.
    n_links : ndarray of shape (2,)
        The same-group and the cross-group links, with those that are no candidates.
    """

    candidates: Candidates
    is_link: np.ndarray
    n_links: np.ndarray

    @classmethod
    def among(cls, parts: CandidateParts, links: np.ndarray, typing: PairTyping) -> Self:
        """Return those of the `links` that are candidates, for a sample of many sources."""
        sample = parts.sample(np.flatnonzero(np.isin(parts.sources, links[:, 0])))
        is_link = sample.are_among(links)
        return cls(sample, is_link, count_by_type(typing.types(sample.pairs()[is_link])))

    def recall(self, typing: PairTyping, positions: np.ndarray) -> np.ndarray:
        """Return the part of each type's links that the lists with these `positions` find."""
        found = self.candidates.shown(positions).pairs()[
            self.candidates.at(positions, self.is_link)
        ]
        return share_of(count_by_type(typing.types(found)), self.n_links)

    def recall_by_rank(self, typing: PairTyping) -> np.ndarray:
        """Return the part of each type's links that come r-th among their row's of that type."""
        indptr = self.candidates.indptr
        types = typing.types(self.candidates.pairs())
        links = np.flatnonzero(self.is_link)
        row_starts = indptr[np.searchsorted(indptr, links, side="right") - 1]
        counts = np.zeros((len(COMPARED_TYPES), N_RANKS))
        for pair_type in COMPARED_TYPES:
            entries = np.flatnonzero(types == pair_type)
            ranks = np.searchsorted(entries, links) - np.searchsorted(entries, row_starts)
            ranks = ranks[types[links] == pair_type]
            counts[pair_type] = np.bincount(ranks, minlength=N_RANKS)[:N_RANKS]
        return share_of(counts, self.n_links[:, None])


def count_by_type(types: np.ndarray) -> np.ndarray:
    """Count the same-group and the cross-group pairs."""
    return np.bincount(types, minlength=N_PAIR_TYPES)[list(COMPARED_TYPES)]


def with_equal_recall(policy: ListPolicy, sample: Candidates, known: KnownLinks) -> ListPolicy:
    """Return the policy with the `Parity.factor` that finds both types equally, by bisection."""
    at_full_strength = policy.options._replace(strength=1.0)
    factor = step = _LARGEST_FACTOR / 2
    for _ in range(_N_HALVINGS):
        parity = policy.parity._replace(factor=factor)
        trial = replace(policy, options=at_full_strength, parity=parity)
        prices = rough_prices(ListMaker(trial, sample))
        lists = ListMaker(trial, known.candidates).lists(prices)
        recall = known.recall(policy.population.typing, lists.positions)
        step /= 2
        factor += step if recall[CROSS] < recall[SAME] else -step
    return replace(policy, parity=policy.parity._replace(factor=factor))
