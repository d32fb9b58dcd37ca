"""Each column's mean or shares in each cluster, in figures that reveal no single person's value."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS
from fairweave.metrics import ratio

MOST_CATEGORIES = 100
MOST_SHARES = 10_000  # For each column. Very many clusters get fewer categories.

Bound = Literal["under", "over"] | None


@dataclass(frozen=True)
class ColumnProfile:
    """A column's mean, or the share of one of its categories, in the table and in each cluster.

    Attributes
    ----------
    column : str
    kind : {"number", "date", "category"}
    category : str or None
    overall : float
        Dates are days from 1970.
    values : tuple of float or None
        For each cluster. None where it would rest on too few rows or people.
    differences : tuple of float or None
        Each value minus `overall`, in standard deviations.
    bounds : tuple of {"under", "over", None}
        Where 1 to 9 rows of a cluster hold the category, the value is the share of 10 rows, and
        the true one is "under" it. Where as few lack the category, it is "over" the value.
    """

    column: str
    kind: str
    category: str | None
    overall: float
    values: tuple[float | None, ...]
    differences: tuple[float | None, ...]
    bounds: tuple[Bound, ...]


class _Rows(NamedTuple):
    """Each row's value, cluster, person and weight."""

    values: np.ndarray
    codes: np.ndarray
    people: np.ndarray | None
    weights: np.ndarray | None

    def where(self, is_kept: np.ndarray) -> "_Rows":
        if is_kept.all():
            return self
        people = None if self.people is None else self.people[is_kept]
        weights = None if self.weights is None else self.weights[is_kept]
        return _Rows(self.values[is_kept], self.codes[is_kept], people, weights)


def category_profiles(
    column: str,
    categories: list[str],
    codes: np.ndarray,
    clusters: Groups,
    people: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> list[ColumnProfile]:
    """Return the shares of the commonest categories, among those that many people hold."""
    if weights is not None:
        counted = np.flatnonzero(weights)
        codes, weights, clusters = codes[counted], weights[counted], clusters.take(counted)
        people = None if people is None else people[counted]
    totals = np.bincount(codes)
    is_common = (totals >= MIN_ROWS) & (count_people(codes, people) >= MIN_PEOPLE)
    is_common &= totals <= len(codes) - MIN_ROWS
    commonest = np.argsort(-totals, stable=True)
    most = np.clip(MOST_SHARES // len(clusters.names), 5, MOST_CATEGORIES)
    shown = commonest[is_common[commonest]][:most]
    if not len(shown):
        return []
    position = np.full(len(totals), len(shown))  # The last position pools all other categories.
    position[shown] = np.arange(len(shown))
    shape = len(clusters.names), len(shown) + 1
    cells = clusters.codes.astype(np.int64) * shape[1] + position[codes]
    holding = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    sizes = clusters.sizes[:, None]
    lacking = sizes - holding

    is_under = (holding > 0) & (holding < MIN_ROWS)
    is_over = (lacking > 0) & (lacking < MIN_ROWS)
    is_hidden = (is_under & is_over) | (sizes < MIN_ROWS)
    if people is not None:
        n_people = count_people(cells, people, holding.size).reshape(shape)
        all_people = count_people(clusters.codes, people, shape[0])[:, None]
        is_many = n_people >= MIN_PEOPLE
        many_lack = (all_people - n_people >= MIN_PEOPLE) | (is_many.sum(1)[:, None] > is_many)
        is_hidden |= (holding >= MIN_ROWS) & ~is_many
        is_hidden |= (lacking >= MIN_ROWS) & ~many_lack
        is_hidden |= all_people < MIN_PEOPLE
    if weights is None:
        shares = ratio(np.select([is_under, is_over], [MIN_ROWS, sizes - MIN_ROWS], holding), sizes)
    else:
        # A count of rows puts no bound on a weighted share.
        is_hidden |= is_under | is_over
        is_hidden[clusters.codes[_outweighs_the_rest(weights, clusters.codes, people)]] = True
        held = np.bincount(cells, weights, holding.size).reshape(shape)
        shares = ratio(held, held.sum(axis=1, keepdims=True))
        totals = np.bincount(codes, weights)
    shares[is_hidden] = np.nan
    # Rounding outwards keeps a bound true.
    shares[is_under] = np.ceil(1000 * shares[is_under] - 1e-9) / 1000
    shares[is_over] = np.floor(1000 * shares[is_over] + 1e-9) / 1000
    bounds = np.where(is_under & ~is_hidden, "under", np.where(is_over & ~is_hidden, "over", ""))

    profiles = []
    for at, code in enumerate(shown):
        overall = totals[code] / totals.sum()
        differences = (shares[:, at] - overall) / np.sqrt(overall * (1 - overall))
        # A bound shows a difference only on its own side.
        differences[is_under[:, at] & (differences > 0)] = 0
        differences[is_over[:, at] & (differences < 0)] = 0
        profiles.append(
            ColumnProfile(
                column=column,
                kind="category",
                category=categories[code],
                overall=round(float(overall), 3),
                values=_rounded(shares[:, at], 3),
                differences=_rounded(differences, 3),
                bounds=tuple(bound or None for bound in bounds[:, at].tolist()),
            )
        )
    return profiles


def mean_profiles(
    column: str,
    kind: str,
    values: np.ndarray,
    ordered: np.ndarray,
    clusters: Groups,
    people: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> list[ColumnProfile]:
    """Return the means, rounded at the second digit of the standard deviation, if they vary.

    `ordered` are the values that are not missing, sorted.
    """
    n_clusters = len(clusters.names)
    rows = _Rows(values, clusters.codes.astype(np.intp), people, weights)
    if weights is None:
        rows = rows.where(~np.isnan(values))
    else:
        rows = rows.where(~np.isnan(values) & (weights > 0))
        ordered = np.sort(rows.values)
    if not len(ordered):
        return []
    unit = float(max(-ordered[0], ordered[-1])) or 1.0  # Sums of the values may overflow.
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    rows = _safe_rows(rows._replace(values=rows.values / unit), float((middle / unit).mean()))
    values, codes, _, weights = rows
    if not len(values) or values.min() == values.max():
        return []
    sums = np.bincount(codes, values if weights is None else values * weights, n_clusters)
    totals = np.bincount(codes, weights, n_clusters)
    means = ratio(sums, totals)
    overall = sums.sum() / totals.sum()
    deviation = np.sqrt(np.average((values - overall) ** 2, weights=weights))
    if not deviation:  # It can underflow.
        return []
    digits = 1 - int(np.floor(np.log10(deviation) + np.log10(unit)))
    profile = ColumnProfile(
        column=column,
        kind=kind,
        category=None,
        overall=round(float(overall) * unit, digits) + 0.0,
        values=_rounded(means * unit, digits),
        differences=_rounded((means - overall) / deviation, 2),
        bounds=(None,) * n_clusters,
    )
    return [profile]


def _rounded(values: np.ndarray, digits: int) -> tuple[float | None, ...]:
    """Round each value, with None for NaN. Adding 0 turns -0.0 into 0.0."""
    return tuple(None if np.isnan(each) else round(each, digits) + 0.0 for each in values.tolist())


def _safe_rows(rows: _Rows, median: float) -> _Rows:
    """Return the rows whose values their cluster's mean would not reveal.

    A mean reveals a person's values if it rests on too few rows or people, if those values lie
    further from the column's median than all the cluster's others together, or if the person
    outweighs those others. Each drop can expose another person.
    """
    while len(rows.values):
        values, codes, people, weights = rows
        offsets = values - median
        np.abs(offsets, out=offsets)
        if weights is not None:
            offsets *= weights
        is_exposed = _outweighs_the_rest(offsets, codes, people)
        if weights is not None:
            is_exposed |= _outweighs_the_rest(weights, codes, people)
        is_small = np.bincount(codes) < MIN_ROWS
        if people is not None:
            is_small |= count_people(codes, people) < MIN_PEOPLE
        if is_small.any():
            is_exposed |= is_small[codes]
        if not is_exposed.any():
            break
        rows = rows.where(~is_exposed)
    return rows


def _outweighs_the_rest(
    amounts: np.ndarray, codes: np.ndarray, people: np.ndarray | None
) -> np.ndarray:
    """Say for each row whether its person holds over half of its cluster's `amounts`."""
    own = amounts
    if people is not None:
        pairs = people * (int(codes.max()) + 1) + codes
        _, member = np.unique(pairs, return_inverse=True)  # A person within a cluster.
        own = np.bincount(member, amounts)[member]
    totals = np.bincount(codes, amounts)
    if 2 * own.max() <= totals.min():  # As it is in most large tables.
        return np.zeros(len(codes), bool)
    return 2 * own > totals[codes]
