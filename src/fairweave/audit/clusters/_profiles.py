"""The traits that set each cluster apart, and a name made of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.clusters._column_profiles import Bound, ColumnProfile

MAX_TRAITS = 3
MIN_DIFFERENCE = 0.2  # in standard deviations
TRAITS_IN_NAME = 2
MIN_SHARE_IN_NAME = 0.2  # A rarer category says little about most of a cluster.
AVERAGE = "close to the average"
COMPARATIVES = {
    "number": ("lower", "higher"),
    "date": ("earlier", "later"),
    "category": ("less often", "more often"),
}


@dataclass(frozen=True)
class Trait:
    """One way in which a cluster differs from the table.

    Attributes
    ----------
    column : str
    kind : {"number", "date", "category"}
    category : str or None
    value, overall : float
        The category's share or the column's mean, in the cluster and in the table. Dates are
        days from 1970.
    difference : float
        `value` minus `overall`, in standard deviations.
    bound : {"under", "over", None}
        As in `ColumnProfile`.
    """

    column: str
    kind: str
    category: str | None
    value: float
    overall: float
    difference: float
    bound: Bound = None


@dataclass(frozen=True)
class Profile:
    """A cluster's strongest traits, and a `name` made of them that no other cluster has.

    A cluster of under 10 rows, or 5 people, has None for both. Without columns it has no name.
    """

    cluster: str
    size: int
    traits: tuple[Trait, ...] | None
    name: str | None = None


def make_profiles(
    columns: Sequence[ColumnProfile], clusters: Groups, people: np.ndarray | None
) -> tuple[Profile, ...]:
    """Keep the traits in which each cluster differs most, and none if it is too small for that."""
    n_people = count_people(clusters.codes, people, len(clusters.names))
    is_described = (clusters.sizes >= MIN_ROWS) & (n_people >= MIN_PEOPLE)
    traits = {at: _traits(columns, at) for at in np.flatnonzero(is_described).tolist()}
    names = _distinct_names(traits, columns, clusters.names) if columns else {}
    return tuple(
        Profile(cluster, size, tuple(traits[at][:MAX_TRAITS]), names.get(at))
        if at in traits
        else Profile(cluster, size, traits=None)
        for at, (cluster, size) in enumerate(
            zip(clusters.names, clusters.sizes.tolist(), strict=True)
        )
    )


def _traits(columns: Sequence[ColumnProfile], cluster: int) -> list[Trait]:
    """Return the clear differences, largest first: a column's mean, or its category in excess."""
    found = []
    for each in columns:
        value = each.values[cluster]
        difference = each.differences[cluster]
        if value is None or difference is None:
            continue
        if (difference if each.kind == "category" else abs(difference)) >= MIN_DIFFERENCE:
            bound = each.bounds[cluster]
            found.append(
                Trait(each.column, each.kind, each.category, value, each.overall, difference, bound)
            )
    by_column: dict[str, Trait] = {}
    for trait in sorted(found, key=lambda trait: -abs(trait.difference)):
        by_column.setdefault(trait.column, trait)
    return list(by_column.values())


def _distinct_names(
    traits: dict[int, list[Trait]], columns: Sequence[ColumnProfile], clusters: Sequence[str]
) -> dict[int, str]:
    """Name each cluster by two traits.

    Clusters of the same name add the column that best tells them apart, or else their label.
    """
    phrases = {at: _phrases(found)[:TRAITS_IN_NAME] for at, found in traits.items()}
    for alike in _namesakes(phrases):
        for at, phrase in _contrast(columns, alike).items():
            phrases[at].append(phrase)
    names = {at: ", ".join(each) or AVERAGE for at, each in phrases.items()}
    for alike in _namesakes(phrases):
        for at in alike:
            names[at] += f" ({clusters[at]})"
    return names


def _namesakes(phrases: dict[int, list[str]]) -> list[list[int]]:
    """Return the sets of clusters that have the same phrases, in whichever order."""
    by_phrases = defaultdict(list)
    for at, each in phrases.items():
        by_phrases[frozenset(each)].append(at)
    return [alike for alike in by_phrases.values() if len(alike) > 1]


def _contrast(columns: Sequence[ColumnProfile], alike: list[int]) -> dict[int, str]:
    """Return a phrase for the two of these clusters that lie furthest apart in any column."""
    widest = MIN_DIFFERENCE
    phrases = {}
    for each in columns:
        known = {at: value for at in alike if (value := each.differences[at]) is not None}
        if not known:
            continue
        lowest = min(known, key=known.__getitem__)
        highest = max(known, key=known.__getitem__)
        if known[highest] - known[lowest] > widest:
            widest = known[highest] - known[lowest]
            less, more = COMPARATIVES[each.kind]
            phrases = {lowest: f"{less} {_subject(each)}", highest: f"{more} {_subject(each)}"}
    return phrases


def _phrases(traits: list[Trait]) -> list[str]:
    """Put traits into a few words each. Missing cells, and a minority's category, come last."""
    telling = []
    others = []
    for trait in traits:
        is_above = trait.difference > 0
        if trait.kind == "number":
            telling.append(f"{'high' if is_above else 'low'} {trait.column}")
        elif trait.kind == "date":
            telling.append(f"{'late' if is_above else 'early'} {trait.column}")
        elif trait.value < MIN_SHARE_IN_NAME:
            continue
        elif trait.value < 0.5:
            others.append(f"more often {_subject(trait)}")
        elif str(trait.category).lower() == UNKNOWN:
            others.append(_subject(trait))
        else:
            telling.append(_subject(trait))
    return telling + others


def _subject(of: Trait | ColumnProfile) -> str:
    return of.column if of.category is None else f"{of.column} = {of.category}"
