"""A model's lists at several strengths, tested on held-out links beside plain popularity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairweave.audit._findings import Findings
from fairweave.audit.links._list_accuracy import Accuracy, SourceAccuracy
from fairweave.audit.links._list_comparison import ListComparison, compare_ranked, read_versions
from fairweave.audit.links._list_groups import attribute_name
from fairweave.audit.links._memberships import Memberships
from fairweave.audit.links._recommendations import RecommendationAudit, audit_ranked
from fairweave.errors import InputError, Option


@dataclass(frozen=True)
class GroupRecall:
    """The mean recall of a group's `n_sources` tested lists, of which there are 10 or more."""

    attribute: str | None
    group: str
    n_sources: int
    recall: float | None


@dataclass(frozen=True)
class StrengthPoint:
    """The lists at one strength.

    Attributes
    ----------
    strength : float or "auto"
    cross_shares, audience_gaps : tuple of float or None
        For each attribute. The first are for lists of nodes, and the second for lists of items.
    accuracy : Accuracy
    by_group : tuple of GroupRecall
    """

    strength: float | str
    cross_shares: tuple[float | None, ...]
    audience_gaps: tuple[float | None, ...]
    accuracy: Accuracy
    by_group: tuple[GroupRecall, ...]


@dataclass(frozen=True)
class ListTest(Findings):
    """The lists of a model that has not seen the held-out links.

    Attributes
    ----------
    strength : float or "auto"
        The chosen one.
    comparison : ListComparison
        The lists at that strength, after those at strength 0.
    curve : tuple of StrengthPoint
    popularity : Accuracy
        That of showing everybody the targets with the most edges, apart from their own.
    popularity_by_group : tuple of GroupRecall
    n_sampled : int or None
        The number of sources that got a list, if those are a random sample.
    """

    strength: float | str
    comparison: ListComparison
    curve: tuple[StrengthPoint, ...]
    popularity: Accuracy
    popularity_by_group: tuple[GroupRecall, ...]
    n_sampled: int | None = None


def audit_list_test(
    lists_by_strength: Mapping[Any, Any], *, strength: float | str, **context: Any
) -> ListTest:
    """Measure what each strength costs in hits, for everybody and for each group.

    Parameters
    ----------
    lists_by_strength : dict
        For each strength, from low to high, a `Recommendations` or a tuple (pairs, ranks).
    strength : float or "auto"
        The chosen one. It is compared with 0, if that is another of the keys.
    **context
        As for `audit_recommendations`: `held_out`, and the training edges as `adjacency`.

    Returns
    -------
    ListTest
    """
    versions = read_versions(list(lists_by_strength.values()), **context)
    ranked = dict(zip(lists_by_strength, versions, strict=True))
    chosen = ranked[strength]
    held_out = chosen.setting.held_out
    if held_out is None:
        raise InputError("A test needs ", Option("held_out"), ".")
    attributes = list(map(Memberships, chosen.setting.groups.by_attribute()))
    comparison = compare_ranked(chosen, None if strength == 0 else ranked.get(0))
    audited = {0: comparison.before, strength: comparison.after}
    curve = []
    for each_strength, lists in ranked.items():
        accuracy = SourceAccuracy.of(lists, held_out)
        audit = audited.get(each_strength) or audit_ranked(lists, None)
        curve.append(_point(each_strength, audit, accuracy, attributes))
    popularity = SourceAccuracy.of_popularity(chosen, held_out)
    return ListTest(
        strength=strength,
        comparison=comparison,
        curve=tuple(curve),
        popularity=popularity.overall(),
        popularity_by_group=_recall_by_group(popularity, attributes),
    )


def _point(
    strength: float | str,
    audit: RecommendationAudit,
    accuracy: SourceAccuracy,
    attributes: list[Memberships],
) -> StrengthPoint:
    shares = [each.shares for each in audit.attributes]
    gaps = [each.audience_gap for each in audit.attributes]
    return StrengthPoint(
        strength=strength,
        cross_shares=tuple(None if each is None else each.cross_share for each in shares),
        audience_gaps=tuple(None if gap is None else gap.value for gap in gaps),
        accuracy=accuracy.overall(),
        by_group=_recall_by_group(accuracy, attributes),
    )


def _recall_by_group(
    accuracy: SourceAccuracy, attributes: list[Memberships]
) -> tuple[GroupRecall, ...]:
    return tuple(
        GroupRecall(attribute_name(members.groups), group, found.n_sources, found.recall)
        for members in attributes
        for group, found in zip(members.groups.names, accuracy.by_group(members), strict=True)
        if found is not None
    )
