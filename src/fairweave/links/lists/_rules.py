"""The rules of the list policy. Each measures a tally, and turns its own prices into `Prices`.

Values of entries run from 0 to 1, so a price above 1 outweighs any score. Where two rules cannot
both be met, the one whose prices may rise higher wins.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from fairweave.links.lists._misses import Miss
from fairweave.links.lists._population import Labels
from fairweave.links.lists._prices import Reading
from fairweave.links.lists._selection import Prices, Tally

SHARE_TOLERANCE = 0.015
EXPOSURE_TOLERANCE = 0.05  # of a group's due
AUDIENCE_TOLERANCE = 0.02
SMALL_AUDIENCE = 100  # A smaller one may be off by as many entries as one of this size.


class GroupRule(Protocol):
    """Limits on what all lists show together."""

    max_price: ClassVar[float]

    def read(self, tally: Tally) -> Reading:
        """Return the rule's measures, each of which has a price."""

    def charge(self, own_prices: np.ndarray, prices: Prices) -> None:
        """Add what its own prices mean for each kind of pair."""

    def misses(self, tally: Tally) -> list[Miss]:
        """Return what lies beyond the tolerance that the manual promises."""


def share_of(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return ``part / whole``, and 0 where the whole is empty."""
    return part / np.maximum(whole, 1e-9)


def cross_and_known(by_labels: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Count each label's pairs that cross its attribute, and all those that are known in it."""
    known = by_labels[: len(labels), : len(labels)] * labels.known_peers
    n_known = known.sum(axis=1)
    return n_known - known.diagonal(), n_known


@dataclass(frozen=True)
class CrossShareRule:
    """The lists of each label's members have the `wanted` cross-group share, if `pinned` allows."""

    max_price: ClassVar[float] = 8.0

    labels: Labels
    wanted: np.ndarray
    pinned: Tally

    def _shares(self, tally: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the shares that the lists have and should have, and what one entry adds."""
        n_cross, n_known = cross_and_known(tally.by_labels, self.labels)
        n_pinned_cross, n_pinned = cross_and_known(self.pinned.by_labels, self.labels)
        lowest = share_of(n_pinned_cross, n_known)
        highest = share_of(n_known - n_pinned + n_pinned_cross, n_known)
        reachable = np.clip(self.wanted, lowest, highest)
        return share_of(n_cross, n_known), reachable, 1 / np.maximum(n_known, 1)

    def read(self, tally: Tally) -> Reading:
        reached, wanted, one_entry = self._shares(tally)
        band = np.maximum(SHARE_TOLERANCE / 3, one_entry / 2)
        return Reading.around(reached, wanted, band, slack=band)

    def charge(self, own_prices: np.ndarray, prices: Prices) -> None:
        is_cross = 1 - np.eye(len(self.labels))
        effects = self.labels.known_peers * (is_cross - self.wanted[:, None])
        prices.by_labels[:-1, :-1] += own_prices[:, None] * effects

    def misses(self, tally: Tally) -> list[Miss]:
        reached, wanted, one_entry = self._shares(tally)
        is_missed = abs(reached - wanted) > np.maximum(SHARE_TOLERANCE, one_entry + 1e-9)
        return _misses_by_label("cross_share", self.labels, is_missed, wanted, reached)


@dataclass(frozen=True)
class EntryShareRule:
    """Each target label has its `wanted` share of the entries. NaN asks nothing of a label.

    The choice of entries brings the counts near, and `ExposureRule` does the rest.
    """

    max_price: ClassVar[float] = 2.0

    source_labels: Labels
    labels: Labels
    wanted: np.ndarray

    @staticmethod
    def counts(tally: Tally, source_labels: Labels) -> np.ndarray:
        """Count the entries by target label. Any one attribute holds each source once."""
        return tally.by_labels[np.flatnonzero(source_labels.attributes == 0)].sum(axis=0)

    def read(self, tally: Tally) -> Reading:
        counts = self.counts(tally, self.source_labels)
        return _exposure_reading(counts, self.labels, self.wanted, EXPOSURE_TOLERANCE / 2)

    def charge(self, own_prices: np.ndarray, prices: Prices) -> None:
        prices.by_labels[np.flatnonzero(self.source_labels.attributes == 0), :-1] += own_prices

    def misses(self, tally: Tally) -> list[Miss]:
        return []

    def corrected(self, tally: Tally, shortfall: np.ndarray) -> "EntryShareRule":
        """Return the rule that asks for the present shares, plus each `shortfall` of exposure."""
        shares = exposure_shares(self.counts(tally, self.source_labels), self.labels)
        return replace(self, wanted=(shares + shortfall).clip(0, 1))


@dataclass(frozen=True)
class ExposureRule:
    """Each target label has its `wanted` share of the exposure. Its prices only order the lists."""

    max_price: ClassVar[float] = 2.0

    labels: Labels
    wanted: np.ndarray

    def read(self, tally: Tally) -> Reading:
        return _exposure_reading(tally.exposure, self.labels, self.wanted, 0.6 * EXPOSURE_TOLERANCE)

    def shortfall(self, tally: Tally) -> np.ndarray:
        """Return by how much each label's share of the exposure is too low."""
        return self.wanted - exposure_shares(tally.exposure, self.labels)

    def misses(self, tally: Tally) -> list[Miss]:
        reached = exposure_shares(tally.exposure, self.labels)
        is_missed = abs(reached - self.wanted) > EXPOSURE_TOLERANCE * self.wanted + 1e-12
        is_missed &= tally.exposure[:-1].any()
        if self.labels.names or not is_missed.any():
            return _misses_by_label("exposure", self.labels, is_missed, self.wanted, reached)
        worst = np.nanargmax(abs(reached - self.wanted))
        figures = float(self.wanted[worst]), float(reached[worst]), int(is_missed.sum())
        return [Miss("exposure", None, None, *figures)]


def exposure_shares(totals: np.ndarray, labels: Labels) -> np.ndarray:
    """Return each label's part of its attribute's `totals`, whose last entry is the exempt's."""
    return share_of(totals[:-1], labels.attribute_totals(totals[:-1]))


def _exposure_reading(
    totals: np.ndarray, labels: Labels, wanted: np.ndarray, band: float
) -> Reading:
    reached = exposure_shares(totals, labels)
    wanted = np.where(np.isnan(wanted), reached, wanted)
    return Reading.around(reached, wanted, band * wanted, slack=0.3 * EXPOSURE_TOLERANCE * wanted)


@dataclass(frozen=True)
class AudienceRule:
    """Each user label has its `wanted` share of each item label's audience."""

    max_price: ClassVar[float] = 8.0

    labels: Labels
    wanted: np.ndarray

    @staticmethod
    def counts(by_labels: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        """Count each audience's members with a label, and all who are known in its attribute."""
        members = by_labels[:-1, :-1] * labels.is_known[:, None]
        return members, labels.known_peers @ members

    def read(self, tally: Tally) -> Reading:
        members, sizes = self.counts(tally.by_labels, self.labels)
        allowed = AUDIENCE_TOLERANCE * np.maximum(sizes, SMALL_AUDIENCE)
        return Reading.around(members, self.wanted * sizes, 0.4 * allowed, slack=0.5 * allowed)

    def charge(self, own_prices: np.ndarray, prices: Prices) -> None:
        own_prices = own_prices.reshape(self.wanted.shape)
        prices.by_labels[:-1, :-1] += own_prices - self.labels.known_peers @ (
            self.wanted * own_prices
        )

    def misses(self, tally: Tally) -> list[Miss]:
        members, sizes = self.counts(tally.by_labels, self.labels)
        reached = share_of(members, sizes)
        gaps = abs(reached - self.wanted) * (sizes >= SMALL_AUDIENCE)
        misses = []
        for label in np.flatnonzero(gaps.max(axis=1, initial=0) > AUDIENCE_TOLERANCE).tolist():
            worst = label, gaps[label].argmax()
            n_cases = int(np.sum(gaps[label] > AUDIENCE_TOLERANCE))
            names = self.labels.column_of(label), self.labels.names[label]
            shares = float(self.wanted[worst]), float(reached[worst])
            misses.append(Miss("audience", *names, *shares, n_cases))
        return misses


def _misses_by_label(
    rule: str, labels: Labels, is_missed: np.ndarray, wanted: np.ndarray, reached: np.ndarray
) -> list[Miss]:
    """Return a miss for each label that has one, the largest first."""
    missed = sorted(
        np.flatnonzero(is_missed).tolist(), key=lambda at: -abs(wanted[at] - reached[at])
    )
    return [
        Miss(rule, labels.column_of(at), labels.names[at], float(wanted[at]), float(reached[at]))
        for at in missed
    ]
