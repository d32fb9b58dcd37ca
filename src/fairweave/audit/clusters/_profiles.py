"""The traits that set each cluster apart, in figures that reveal no single person's value."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.clusters._proxies import contingency_table
from fairweave.metrics import ratio

MAX_TRAITS = 3
MIN_DIFFERENCE = 0.2  # in standard deviations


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
    """

    column: str
    kind: str
    category: str | None
    value: float
    overall: float
    difference: float


@dataclass(frozen=True)
class Profile:
    """A cluster's strongest traits. A cluster of under 10 rows, or 5 people, has None."""

    cluster: str
    size: int
    traits: tuple[Trait, ...] | None


def make_profile(cluster: str, size: int, traits: list[Trait], has_enough_people: bool) -> Profile:
    """Keep the traits in which a cluster differs most, and none if it is too small to describe."""
    if size < MIN_ROWS or not has_enough_people:
        return Profile(cluster, size, traits=None)
    clear = [trait for trait in traits if abs(trait.difference) >= MIN_DIFFERENCE]
    clear.sort(key=lambda trait: -abs(trait.difference))
    return Profile(cluster, size, tuple(clear[:MAX_TRAITS]))


def category_traits(
    column: str,
    categories: list[str],
    codes: np.ndarray,
    clusters: Groups,
    people: np.ndarray | None,
) -> dict[int, Trait]:
    """Return, by cluster, its most over-represented category among those that many hold."""
    table = contingency_table(clusters.codes, codes)
    shares = table.data / clusters.sizes[table.row]
    overall = np.bincount(codes)[table.col] / len(codes)
    differences = (shares - overall) / np.sqrt(overall * (1 - overall))
    is_eligible = (table.data >= MIN_ROWS) & (differences > 0)
    if people is not None:
        cells, cell_of_row = np.unique(
            clusters.codes.astype(np.int64) * len(categories) + codes, return_inverse=True
        )
        positions = np.searchsorted(cells, table.row.astype(np.int64) * len(categories) + table.col)
        is_eligible &= count_people(cell_of_row, people)[positions] >= MIN_PEOPLE
    # In rising order, so that each cluster's largest difference is written last and stays.
    return {
        int(table.row[cell]): Trait(
            column=column,
            kind="category",
            category=categories[table.col[cell]],
            value=round(float(shares[cell]), 3),
            overall=round(float(overall[cell]), 3),
            difference=round(float(differences[cell]), 3),
        )
        for cell in np.argsort(differences, stable=True)
        if is_eligible[cell]
    }


def mean_traits(
    column: str, kind: str, values: np.ndarray, clusters: Groups, people: np.ndarray | None
) -> dict[int, Trait]:
    """Return, by cluster, its mean, rounded at the second digit of the standard deviation."""
    n_clusters = len(clusters.names)
    is_known = ~np.isnan(values)
    unit = float(np.abs(values[is_known]).max()) or 1.0  # Sums of the values may overflow.
    people = None if people is None else people[is_known]
    values, codes = _without_revealing_values(
        values[is_known] / unit, clusters.codes[is_known], people
    )
    if not len(values) or values.min() == values.max():
        return {}
    deviation = values.std()
    if not deviation:  # It can underflow.
        return {}
    sizes = np.bincount(codes, minlength=n_clusters)
    means = ratio(np.bincount(codes, values, n_clusters), sizes)
    overall = values.mean()
    digits = 1 - int(np.floor(np.log10(deviation) + np.log10(unit)))

    def in_own_units(mean: float) -> float:
        return round(float(mean) * unit, digits) + 0.0  # Adding 0 turns -0.0 into 0.0.

    return {
        int(cluster): Trait(
            column=column,
            kind=kind,
            category=None,
            value=in_own_units(means[cluster]),
            overall=in_own_units(overall),
            difference=round(float((means[cluster] - overall) / deviation), 2),
        )
        for cluster in np.flatnonzero(sizes)
    }


def _without_revealing_values(
    values: np.ndarray, codes: np.ndarray, people: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the values that their cluster's mean would reveal. Return the rest, and their clusters.

    A mean reveals a person's values if it rests on too few rows or people, or if those values lie
    further from the column's median than all the cluster's others together. Each drop can expose
    another person.
    """
    offsets = np.abs(values - np.median(values))
    own_offsets = offsets
    if people is not None:
        pairs = people * (int(codes.max()) + 1) + codes
        _, member = np.unique(pairs, return_inverse=True)  # A person within a cluster.
        own_offsets = np.bincount(member, offsets)[member]
    while True:
        cluster_sizes = np.bincount(codes)[codes]
        cluster_offsets = np.bincount(codes, offsets)[codes]
        is_safe = (cluster_sizes >= MIN_ROWS) & (2 * own_offsets <= cluster_offsets)
        if people is not None:
            is_safe &= count_people(codes, people)[codes] >= MIN_PEOPLE
            people = people[is_safe]
        if is_safe.all():
            return values, codes
        values, codes = values[is_safe], codes[is_safe]
        offsets, own_offsets = offsets[is_safe], own_offsets[is_safe]
