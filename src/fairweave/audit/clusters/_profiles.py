"""The traits that set each cluster apart, and a name made of them."""

from collections import Counter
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
AVERAGE = "Close to the average"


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
    names = _distinct_names(traits, clusters.names) if columns else {}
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


def _distinct_names(traits: dict[int, list[Trait]], clusters: Sequence[str]) -> dict[int, str]:
    """Name each cluster by two traits. Equal names get a third, and then the cluster's label."""
    phrases = {at: _phrases(found) for at, found in traits.items()}
    names = {at: ", ".join(each[:TRAITS_IN_NAME]) or AVERAGE for at, each in phrases.items()}
    for at in _repeated(names):
        names[at] = ", ".join(phrases[at][: TRAITS_IN_NAME + 1]) or AVERAGE
    for at in _repeated(names):
        names[at] += f" ({clusters[at]})"
    return names


def _repeated(names: dict[int, str]) -> list[int]:
    """Return the clusters whose name another has too, in whichever order of its parts."""
    parts = {at: frozenset(name.split(", ")) for at, name in names.items()}
    counts = Counter(parts.values())
    return [at for at, each in parts.items() if counts[each] > 1]


def _phrases(traits: list[Trait]) -> list[str]:
    """Put traits into a few words each. A category that only a minority holds comes last."""
    typical = []
    of_a_minority = []
    for trait in traits:
        is_above = trait.difference > 0
        category = f"{trait.column}: {trait.category}"
        if trait.kind == "number":
            typical.append(f"{'High' if is_above else 'Low'} {trait.column}")
        elif trait.kind == "date":
            typical.append(f"{'Late' if is_above else 'Early'} {trait.column}")
        elif trait.value >= 0.5:
            typical.append(category)
        elif trait.category != UNKNOWN:
            of_a_minority.append(f"More often {category}")
    return typical + of_a_minority
