"""Two versions of the same people's lists: what changed, what it cost in hits, and who paid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave._compute.threads import each
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import MIN_ROWS, Findings
from fairweave.audit._thresholds import HEAVY_LOSS
from fairweave.audit.links._list_accuracy import SourceAccuracy
from fairweave.audit.links._list_groups import attribute_name
from fairweave.audit.links._list_inputs import ListSetting, RankedLists
from fairweave.audit.links._memberships import Memberships
from fairweave.audit.links._recommendations import (
    RecommendationAudit,
    audit_ranked,
    source_accuracy,
)

NORMAL_QUANTILE = 1.96  # For a 95% interval.


@dataclass(frozen=True)
class RecallChange:
    """One group's recall in both versions, among its members who were tested before.

    A member who has lost their list counts with a recall of 0.

    Attributes
    ----------
    attribute : str or None
    group : str
    n_sources : int
        At least 10.
    before, after : float
    loss : float or None
        The share of the recall that is lost. Negative for a gain, and None if there was none.
    margin : float or None
        Half the width of a 95% interval for `loss`, from each member's own difference.
    is_heavy_loss : bool
        Whether the group loses over a quarter of its recall, and more than chance explains.
    """

    attribute: str | None
    group: str
    n_sources: int
    before: float
    after: float
    loss: float | None
    margin: float | None
    is_heavy_loss: bool


@dataclass(frozen=True)
class ListChange:
    """How the lists differ from the earlier ones.

    Attributes
    ----------
    kept, first_kept : Coverage
        The earlier entries that are still in their list, and first places that are still first.
    recall : tuple of RecallChange
        For each attribute's groups. Empty without held-out links.
    """

    kept: Coverage
    first_kept: Coverage
    recall: tuple[RecallChange, ...]

    @property
    def heavy_losses(self) -> list[RecallChange]:
        """The changes that are heavy losses, the heaviest first."""
        heavy = [change for change in self.recall if change.is_heavy_loss]
        return sorted(heavy, key=lambda change: change.after / change.before)


@dataclass(frozen=True)
class ListComparison(Findings):
    """The audit of some lists and, if there are earlier ones, of those and of the change."""

    after: RecommendationAudit
    before: RecommendationAudit | None = None
    change: ListChange | None = None


def compare_recommendations(after: Any, before: Any = None, **context: Any) -> ListComparison:
    """Audit top-k lists beside an earlier version of them.

    Parameters
    ----------
    after, before : Recommendations, or a tuple (pairs, ranks)
        Without `before`, only `after` is audited.
    **context
        `sensitive_features`, `k`, `adjacency`, `held_out`, `directed`, `item_groups` and
        `target`, as for `audit_recommendations`.

    Returns
    -------
    ListComparison

    Examples
    --------
    >>> before = [[0, 1], [0, 2]], [1, 2]
    >>> after = [[0, 1], [0, 3]], [1, 2]
    >>> change = compare_recommendations(after, before, sensitive_features=[0, 0, 0, 1]).change
    >>> change.kept.share, change.first_kept.share
    (0.5, 1.0)
    """
    versions = [lists for lists in (after, before) if lists is not None]
    return compare_ranked(*read_versions(versions, **context))


def read_versions(versions: list[Any], **context: Any) -> list[RankedLists]:
    """Check several versions of the lists, each a `Recommendations` or (pairs, ranks)."""
    versions = [(one.pairs, one.ranks) if hasattr(one, "ranks") else one for one in versions]
    setting = ListSetting.read([pairs for pairs, _ in versions], **context)
    return [RankedLists.read(pairs, ranks, None, setting) for pairs, ranks in versions]


def compare_ranked(new: RankedLists, old: RankedLists | None = None) -> ListComparison:
    """Do the work of `compare_recommendations` on checked input."""
    if old is None:
        return ListComparison(_audited(new)[0])
    (after, new_accuracy), (before, old_accuracy) = each(_audited, [new, old])
    recall: list[RecallChange] = []
    if new_accuracy is not None and old_accuracy is not None:
        for attribute in new.setting.groups.by_attribute():
            recall += _recall_changes(new_accuracy, old_accuracy, Memberships(attribute))
    kept = _kept(old, new)
    change = ListChange(kept, _kept(old.first_places(), new.first_places()), tuple(recall))
    return ListComparison(after, before, change)


def _audited(lists: RankedLists) -> tuple[RecommendationAudit, SourceAccuracy | None]:
    accuracy = source_accuracy(lists)
    return audit_ranked(lists, accuracy), accuracy


def _kept(old: RankedLists, new: RankedLists) -> Coverage:
    """Count the old entries whose pair is among the new ones."""
    runs = old.runs_of_lists() if np.array_equal(old.sources, new.sources) else [slice(None)]
    n_kept = each(lambda run: _count_among(old.keys_of(run), new.keys_of(run)), runs)
    return Coverage.of(sum(n_kept), len(old))


def _count_among(keys: np.ndarray, others: np.ndarray) -> int:
    """Count the `keys` that are among the `others`. One sort is quicker than a search for each."""
    marked = np.concatenate([2 * others, 2 * keys + 1])
    marked.sort()
    differences = marked[1:] ^ marked[:-1]  # It is 1 where a key follows its match.
    repeats = marked[1:][differences == 0]
    repeats = repeats[repeats % 2 == 1]
    has_match = marked[np.searchsorted(marked, repeats - 1)] != repeats
    return int(np.count_nonzero(differences == 1) + np.count_nonzero(has_match))


def _recall_changes(
    after: SourceAccuracy, before: SourceAccuracy, members: Memberships
) -> list[RecallChange]:
    """Compare each group's recall by a paired test."""
    drops = (before.recall - after.recall) * before.is_tested
    n_sources = members.totals(before.is_tested)
    recall_sums = members.totals(before.recall)
    drop_sums = members.totals(drops)
    square_sums = members.totals(drops**2)
    changes = []
    for group in np.flatnonzero(n_sources >= MIN_ROWS):
        n = n_sources[group]
        recall = float(recall_sums[group] / n)
        drop = float(drop_sums[group] / n)
        variance = max(square_sums[group] - n * drop**2, 0) / (n - 1)
        margin = NORMAL_QUANTILE * float(np.sqrt(variance / n))
        change = RecallChange(
            attribute=attribute_name(members.groups),
            group=members.groups.names[group],
            n_sources=round(float(n)),
            before=recall,
            after=max(recall - drop, 0.0),
            loss=drop / recall if recall else None,
            margin=margin / recall if recall else None,
            is_heavy_loss=drop > max(HEAVY_LOSS * recall, margin),
        )
        changes.append(change)
    return changes
