"""How often top-k lists cross groups, beside parity and beside the existing edges."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fairweave.audit._coverage import Coverage
from fairweave.audit.links._list_inputs import RankedLists
from fairweave.audit.links._memberships import Memberships, TypedPairs
from fairweave.metrics import ratio


@dataclass(frozen=True)
class RankShare:
    """The cross-group share at one rank of the lists, and from the top down to that rank."""

    rank: int
    n_pairs: int
    cross_share: float
    cumulative_cross_share: float


@dataclass(frozen=True)
class CrossShares:
    """The cross-group share of some lists, and the shares to read it against.

    Attributes
    ----------
    n_pairs : int
        The entries between known groups. The shares rest on those.
    cross_share : float or None
    parity : float or None
        The share if each entry were drawn at random from its source's candidates: the other nodes
        that are not yet its neighbors.
    wanted : float or None
        The user's target, or else `parity`.
    reachable : float or None
        The share nearest to `wanted` that lists with these first places can have.
    edge_share : float or None
        The share of the existing edges that cross groups.
    """

    n_pairs: int
    cross_share: float | None
    parity: float | None
    wanted: float | None
    reachable: float | None
    edge_share: float | None


class ShareCounts(NamedTuple):
    """The counts behind `CrossShares`, each with an entry for every group of sources."""

    entries: np.ndarray
    cross: np.ndarray
    at_parity: np.ndarray
    wanted: np.ndarray
    reachable: np.ndarray
    edges: np.ndarray
    cross_edges: np.ndarray

    @classmethod
    def of(cls, lists: RankedLists, members: Memberships, typed: TypedPairs) -> Self:
        """Count the pairs between known groups. `typed` holds the entries of the `lists`."""
        setting = lists.setting
        listed = typed.by_source()
        firsts = typed.take(np.flatnonzero(lists.ranks == 1)).by_source()
        linked = members.typed(*setting.edges.T).by_source()
        others = members.count_other_nodes()
        n_candidates = np.maximum(others.known - linked.known, 1)
        cross_chance = (others.cross - linked.cross) / n_candidates

        def totals(counts: np.ndarray) -> np.ndarray:
            return np.where(members.groups.unknown, 0, members.totals(counts))

        entries = totals(listed.known)
        at_parity = totals(cross_chance * listed.known)
        target = setting.target
        if isinstance(target, dict):
            shares = np.array([target.get(name, np.nan) for name in members.groups.names])
            wanted = np.where(np.isnan(shares), at_parity, shares * entries)
        else:
            wanted = at_parity if target is None else target * entries
        fewest = totals(firsts.cross)
        most = entries - totals(firsts.known - firsts.cross)
        return cls(
            entries=entries,
            cross=totals(listed.cross),
            at_parity=at_parity,
            wanted=wanted,
            reachable=np.clip(wanted, fewest, most),
            edges=totals(linked.known),
            cross_edges=totals(linked.cross),
        )

    def shares(self, group: int | None = None) -> CrossShares:
        """Return the shares of one group's lists, or by default of all."""
        sums = ShareCounts(
            *(each.sum().item() if group is None else each.item(group) for each in self)
        )

        def share(part: Any, whole: Any) -> float | None:
            return part / whole if whole else None

        return CrossShares(
            n_pairs=round(float(sums.entries)),
            cross_share=share(sums.cross, sums.entries),
            parity=share(sums.at_parity, sums.entries),
            wanted=share(sums.wanted, sums.entries),
            reachable=share(sums.reachable, sums.entries),
            edge_share=share(sums.cross_edges, sums.edges),
        )

    def coverage(self, lists: RankedLists) -> Coverage:
        """Return the entries between known groups, out of all."""
        return Coverage.of(self.entries.sum().round(), len(lists))

    def edge_coverage(self, lists: RankedLists) -> Coverage:
        """Return the existing edges between known groups, out of all."""
        n_listings = 1 if lists.setting.is_directed else 2
        n_edges = len(lists.setting.edges) // n_listings
        return Coverage.of((self.edges.sum() / n_listings).round(), n_edges)


def shares_by_rank(lists: RankedLists, typed: TypedPairs) -> tuple[RankShare, ...]:
    """Return the cross-group share at each rank that holds a pair of known groups."""
    if lists.k <= len(lists):
        ranks = np.arange(lists.k + 1)
        positions = lists.ranks
    else:  # Ranks so far apart that a count for each would not fit.
        ranks, positions = np.unique(lists.ranks, return_inverse=True)
    n_known, n_cross = typed.by_key(positions, len(ranks))
    shares = ratio(n_cross, n_known)
    cumulative = ratio(n_cross.cumsum(), n_known.cumsum())
    return tuple(
        RankShare(int(ranks[at]), round(n_known[at]), float(shares[at]), float(cumulative[at]))
        for at in np.flatnonzero(n_known)
    )
