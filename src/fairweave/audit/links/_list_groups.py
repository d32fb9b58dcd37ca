"""What top-k lists do for each group of one attribute, and the largest gaps among the groups."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit._thresholds import MIN_EXPOSED
from fairweave.audit.links._audiences import Audiences, audiences_of
from fairweave.audit.links._exposure import Exposure
from fairweave.audit.links._list_accuracy import Accuracy, SourceAccuracy
from fairweave.audit.links._list_inputs import RankedLists
from fairweave.audit.links._list_shares import CrossShares, ShareCounts
from fairweave.audit.links._memberships import Memberships


@dataclass(frozen=True)
class LargestGap:
    """The largest of some groups' gaps.

    Attributes
    ----------
    value : float or None
        None if no group is large enough to count.
    group : str or None
        The group that has it. None also if it is a single item's.
    coverage : Coverage
        The entries, or for exposure the members, of the groups that count.
    """

    value: float | None
    group: str | None
    coverage: Coverage


@dataclass(frozen=True)
class GroupLists:
    """One group's lists, and its place in the lists of all.

    Attributes
    ----------
    n_nodes, n_sources : int
        Its members, and those who have a list.
    shares : CrossShares or None
        None for the unknown group, for under 10 lists, and for lists of items.
    exposure : Exposure or None
        None for lists of items.
    accuracy : Accuracy or None
        None unless 10 of its lists have a held-out link.
    """

    group: str
    n_nodes: int
    n_sources: int
    shares: CrossShares | None
    exposure: Exposure | None
    accuracy: Accuracy | None


@dataclass(frozen=True)
class AttributeLists:
    """The lists, by the groups of one attribute. What does not apply to the targets is None.

    Attributes
    ----------
    attribute : str or None
        The column's name, if it had one.
    coverage : Coverage
        The entries between known groups or, for lists of items, to users of known group.
    by_group : tuple of GroupLists
    shares : CrossShares or None
        Of all lists together.
    cross_gap, parity_gap : LargestGap or None
        How far a group's cross-group share is from its `reachable` share, and from its `wanted`.
    exposure_gap : LargestGap or None
        How far a group's exposure ratio is from 1, among groups of 50 members or more.
    audiences : Audiences or None
    audience_gap : LargestGap or None
        Among the item groups or, if the items have none, among the items.
    """

    attribute: str | None
    coverage: Coverage
    by_group: tuple[GroupLists, ...]
    shares: CrossShares | None = None
    cross_gap: LargestGap | None = None
    parity_gap: LargestGap | None = None
    exposure_gap: LargestGap | None = None
    audiences: Audiences | None = None
    audience_gap: LargestGap | None = None

    @property
    def absent_groups(self) -> tuple[str, ...]:
        """The known groups of 10 members or more, of whom under 10 have a list."""
        return tuple(
            row.group
            for row in self.by_group
            if row.group != UNKNOWN and row.n_sources < MIN_ROWS <= row.n_nodes
        )


@dataclass(frozen=True)
class ItemExposure:
    """The exposure of the item groups of one attribute. `gap` is as for groups of nodes."""

    attribute: str | None
    by_group: tuple[Exposure, ...]
    gap: LargestGap


def attribute_name(groups: Groups) -> str | None:
    """Return the name of the one attribute of these groups, if it has one."""
    return groups.columns[0] if groups.columns else None


def lists_of_nodes(
    lists: RankedLists,
    members: Memberships,
    counts: ShareCounts,
    exposure: tuple[Exposure, ...],
    accuracy: SourceAccuracy | None,
) -> AttributeLists:
    """Sum up lists whose sources and targets are the same nodes."""
    n_sources = members.totals(lists.lengths > 0)
    has_shares = (n_sources >= MIN_ROWS) & (counts.entries > 0) & members.can_compare
    shares = [counts.shares(group) if has else None for group, has in enumerate(has_shares)]
    by_group = _by_group(lists, members, shares, exposure, accuracy)
    judged = {row.group: row.shares for row in by_group if row.shares is not None}
    coverage = Coverage.of(counts.entries[has_shares].sum().round(), len(lists))

    def gap_from(reference: str) -> LargestGap:
        gaps = {name: abs(of.cross_share - getattr(of, reference)) for name, of in judged.items()}
        return _largest(gaps, coverage)

    return AttributeLists(
        attribute=attribute_name(members.groups),
        coverage=counts.coverage(lists),
        by_group=by_group,
        shares=counts.shares() if members.can_compare else None,
        cross_gap=gap_from("reachable"),
        parity_gap=gap_from("wanted"),
        exposure_gap=exposure_gap(exposure),
    )


def lists_of_items(
    lists: RankedLists,
    users: Memberships,
    item_groups: Groups | None,
    accuracy: SourceAccuracy | None,
) -> AttributeLists:
    """Sum up lists that show items to users."""
    audiences = audiences_of(lists, users, item_groups)
    if item_groups is None:
        gap = LargestGap(audiences.largest_item_gap, None, audiences.item_coverage)
    else:
        judged = [row for row in audiences.by_item_group if row.gap is not None]
        n_covered = sum(row.n_pairs for row in judged) // len(item_groups.labels)
        widest = max(judged, key=lambda row: row.gap or 0, default=None)
        gap = LargestGap(
            value=None if widest is None else widest.gap,
            group=None if widest is None else widest.item_group,
            coverage=Coverage.of(n_covered, len(lists)),
        )
    nothing = [None] * len(users.sizes)
    return AttributeLists(
        attribute=attribute_name(users.groups),
        coverage=known_users(lists, users),
        by_group=_by_group(lists, users, nothing, nothing, accuracy),
        audiences=audiences,
        audience_gap=gap,
    )


def known_users(lists: RankedLists, users: Memberships) -> Coverage:
    """Return the entries that go to users of known group, out of all."""
    return Coverage.of((users.known @ lists.lengths).round(), len(lists))


def exposure_gap(exposure: tuple[Exposure, ...]) -> LargestGap:
    """Return the exposure ratio that is furthest from 1, among groups of 50 or more."""
    large = [row for row in exposure if row.n_nodes >= MIN_EXPOSED]
    gaps = {row.group: abs(row.ratio - 1) for row in large if row.ratio is not None}
    n_covered = sum(row.n_nodes for row in large)
    coverage = Coverage.of(n_covered, sum(row.n_nodes for row in exposure))
    return _largest(gaps if len(exposure) > 1 else {}, coverage)


def _largest(gaps: dict[str, float], coverage: Coverage) -> LargestGap:
    group = max(gaps, key=gaps.__getitem__, default=None)
    return LargestGap(None if group is None else gaps[group], group, coverage)


def _by_group(
    lists: RankedLists,
    members: Memberships,
    shares: Iterable[CrossShares | None],
    exposure: Iterable[Exposure | None],
    accuracy: SourceAccuracy | None,
) -> tuple[GroupLists, ...]:
    names = members.groups.names
    n_nodes = np.rint(members.sizes).astype(int).tolist()
    n_sources = np.rint(members.totals(lists.lengths > 0)).astype(int).tolist()
    accuracies = [None] * len(names) if accuracy is None else accuracy.by_group(members)
    return tuple(map(GroupLists, names, n_nodes, n_sources, shares, exposure, accuracies))
