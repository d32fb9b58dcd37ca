"""Which users are shown an item or a group of items, against all users who have lists."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._thresholds import MIN_SHOWN
from fairweave.audit.links._list_inputs import RankedLists
from fairweave.audit.links._memberships import Memberships
from fairweave.metrics import defined, ratio


@dataclass(frozen=True)
class Audience:
    """The users who are shown one group of items, counted once for each entry.

    Attributes
    ----------
    item_attribute : str or None
    item_group : str
    n_pairs : int
        The entries that show it to a user of known group.
    shares : tuple of float or None
        The share of those that go to each of `Audiences.groups`. None under 100 entries.
    gap : float or None
        The largest difference between those and `Audiences.user_shares`.
    """

    item_attribute: str | None
    item_group: str
    n_pairs: int
    shares: tuple[float, ...] | None
    gap: float | None


@dataclass(frozen=True)
class Audiences:
    """The audiences of items, by one attribute of the users. No item is named.

    Attributes
    ----------
    groups : tuple of str
        The users' known groups.
    user_shares : tuple of float or None
        Their shares of the users who have lists.
    by_item_group : tuple of Audience
        Empty if the items have no groups.
    n_items : int
        The items that are shown 100 times or more to users of known group.
    item_coverage : Coverage
        Those entries, out of all.
    largest_item_gap, mean_item_gap : float or None
        Over those items, the gap of an `Audience`.
    """

    groups: tuple[str, ...]
    user_shares: tuple[float | None, ...]
    by_item_group: tuple[Audience, ...]
    n_items: int
    item_coverage: Coverage
    largest_item_gap: float | None
    mean_item_gap: float | None


def audiences_of(lists: RankedLists, users: Memberships, item_groups: Groups | None) -> Audiences:
    """Measure the audience of each item that is shown often enough, and of each item group."""
    known = np.flatnonzero(~users.groups.unknown)
    n_users = users.totals(lists.lengths > 0)[known]
    user_shares = ratio(n_users, n_users.sum())
    if np.count_nonzero(n_users) < 2:  # Any audience would mirror one group.
        user_shares = np.full(len(known), np.nan)
    shape = (lists.setting.n_targets, len(lists.lengths))
    shown_to = sparse.csr_array((np.ones(len(lists)), (lists.targets, lists.sources)), shape)
    counts = sparse.csr_array(shown_to @ users.matrix)[:, known]

    def gaps(rows: np.ndarray) -> np.ndarray:
        shares = ratio(rows, rows.sum(axis=-1, keepdims=True))
        return abs(shares - user_shares).max(axis=-1, initial=0)

    by_item_group = []
    for attribute in [] if item_groups is None else item_groups.by_attribute():
        group_counts = (Memberships(attribute).matrix.T @ counts).toarray()
        for name, row in zip(attribute.names, group_counts, strict=True):
            is_enough = row.sum() >= MIN_SHOWN
            audience = Audience(
                item_attribute=attribute.columns[0] if attribute.columns else None,
                item_group=name,
                n_pairs=round(row.sum()),
                shares=tuple((row / row.sum()).tolist()) if is_enough else None,
                gap=defined(gaps(row)) if is_enough else None,
            )
            by_item_group.append(audience)

    often_shown = counts[counts.sum(axis=1).round(6) >= MIN_SHOWN].toarray()
    item_gaps = gaps(often_shown)
    return Audiences(
        groups=tuple(users.groups.names[group] for group in known),
        user_shares=tuple(map(defined, user_shares)),
        by_item_group=tuple(by_item_group),
        n_items=len(often_shown),
        item_coverage=Coverage.of(often_shown.sum().round(), len(lists)),
        largest_item_gap=defined(item_gaps.max()) if len(item_gaps) else None,
        mean_item_gap=defined(item_gaps.mean()) if len(item_gaps) else None,
    )
