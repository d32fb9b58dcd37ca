"""The traits that set each cluster apart, and a name made of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.clusters._column_profiles import Bound, ColumnProfile

MAX_TRAITS = 3
# In standard deviations: the least difference for a trait, and the limits of "slightly" and "very".
MIN_DIFFERENCE = 0.2
SLIGHT = 0.5
STRONG = 1.0
TRAITS_IN_NAME = 2
MIN_SHARE_IN_NAME = 0.2  # A rarer category says little about most of a cluster.
AVERAGE = "close to the average"
UNCLEAR = "no clear trait"
ADJECTIVES = {"number": ("low", "high"), "date": ("early", "late")}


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
    names = _distinct_names(traits, columns, clusters) if columns else {}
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


def _name_without_traits(columns: Sequence[ColumnProfile], cluster: int, size: int) -> str:
    """Call a cluster average, unless it differs in a way that makes no name, or might do so."""
    has_wide_bounds = size * MIN_SHARE_IN_NAME <= MIN_ROWS
    could_hide = any(
        each.values[cluster] is None or (has_wide_bounds and each.bounds[cluster])
        for each in columns
    )
    differs = any(abs(each.differences[cluster] or 0) >= MIN_DIFFERENCE for each in columns)
    return UNCLEAR if could_hide or differs else AVERAGE


def _distinct_names(
    traits: dict[int, list[Trait]], columns: Sequence[ColumnProfile], clusters: Groups
) -> dict[int, str]:
    """Name each cluster by two of its traits, so that a name says no more than the profile does.

    Clusters of the same name add a trait, then say how strong one is, and at last add their label.
    """
    candidates = {at: _fit_for_a_name(found) for at, found in traits.items()}
    # For each cluster, the phrase of each column in its name.
    phrases = {
        at: {trait.column: _phrase(trait) for trait in found[:TRAITS_IN_NAME]}
        for at, found in candidates.items()
    }
    for tell_apart in (_further_traits, _degrees):
        for alike in _namesakes({at: frozenset(each.values()) for at, each in phrases.items()}):
            changes = tell_apart({at: candidates[at] for at in alike}, phrases[alike[0]])
            for at, (column, phrase) in changes.items():
                phrases[at][column] = phrase
    sizes = clusters.sizes.tolist()
    parts = {
        at: list(each.values()) or [_name_without_traits(columns, at, sizes[at])]
        for at, each in phrases.items()
    }
    names = {at: ", ".join(each) for at, each in parts.items()}
    for alike in _namesakes({at: frozenset(each) for at, each in parts.items()}):
        for at in alike:
            names[at] += f" ({clusters.names[at]})"
    return names


def _namesakes(phrases: dict[int, frozenset[str]]) -> list[list[int]]:
    """Return the sets of clusters that have the same phrases."""
    by_phrases = defaultdict(list)
    for at, each in phrases.items():
        by_phrases[each].append(at)
    return [alike for alike in by_phrases.values() if len(alike) > 1]


def _further_traits(
    traits: dict[int, list[Trait]], named: Collection[str]
) -> dict[int, tuple[str, str]]:
    """Return each cluster's first trait that not all of these have, as a column and a phrase."""
    further = {
        at: [(trait.column, _phrase(trait)) for trait in found if trait.column not in named]
        for at, found in traits.items()
    }
    shared = set.intersection(*map(set, further.values()))
    own = {at: [each for each in found if each not in shared] for at, found in further.items()}
    return {at: found[0] for at, found in own.items() if found}


def _degrees(traits: dict[int, list[Trait]], named: Collection[str]) -> dict[int, tuple[str, str]]:
    """Reword the `named` column in which these clusters differ most, for the two at its ends."""
    by_column: dict[str, dict[int, Trait]] = defaultdict(dict)
    for at, found in traits.items():
        for trait in found:
            if trait.column in named and trait.kind != "category":
                by_column[trait.column][at] = trait
    widest = MIN_DIFFERENCE
    best = {}
    for column, of_cluster in by_column.items():
        strengths = {at: abs(trait.difference) for at, trait in of_cluster.items()}
        weakest = min(strengths, key=strengths.__getitem__)
        strongest = max(strengths, key=strengths.__getitem__)
        changes = {}
        if strengths[weakest] < SLIGHT:
            changes[weakest] = column, f"slightly {_phrase(of_cluster[weakest])}"
        if strengths[strongest] >= STRONG:
            changes[strongest] = column, f"very {_phrase(of_cluster[strongest])}"
        if changes and strengths[strongest] - strengths[weakest] > widest:
            widest = strengths[strongest] - strengths[weakest]
            best = changes
    return best


def _fit_for_a_name(traits: list[Trait]) -> list[Trait]:
    """Drop rare categories. Missing cells, and a minority's category, come last."""

    def says_little(trait: Trait) -> bool:
        is_missing = str(trait.category).lower() == UNKNOWN
        return trait.kind == "category" and (trait.value < 0.5 or is_missing)

    kept = (each for each in traits if each.kind != "category" or each.value >= MIN_SHARE_IN_NAME)
    return sorted(kept, key=says_little)


def _phrase(trait: Trait) -> str:
    if trait.kind != "category":
        below, above = ADJECTIVES[trait.kind]
        return f"{above if trait.difference > 0 else below} {trait.column}"
    often = "more often " if trait.value < 0.5 else ""
    return f"{often}{trait.column} = {trait.category}"
