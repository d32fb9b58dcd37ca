"""How closely a column tracks the group, by Cramér's V."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.sparse on first use, and most audits do without.

from fairweave._inputs.groups import Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS

MAX_CATEGORIES = 20
MOSTLY = 0.9  # A proxy is said to track one attribute if that has this share of its strength.


@dataclass(frozen=True)
class Proxy:
    """How closely a column tracks the group.

    Attributes
    ----------
    column : str
    strength : float
        Cramér's V, corrected for chance, from 0 to 1. With several attributes, it is the largest
        among each of them and their intersections.
    is_feature : bool or None
        Whether the column shaped the clusters. None if that is not known.
    attribute : str or None
        The one of several attributes that the column tracks most closely. None if there is only
        one, if the `strength` is 0, or if it takes their intersections to explain it.
    """

    column: str
    strength: float
    is_feature: bool | None
    attribute: str | None = None


class ContingencyTable(NamedTuple):
    """The cells that are not 0, as in SciPy's COO format."""

    row: np.ndarray
    col: np.ndarray
    data: np.ndarray


def measure_proxy(
    column: str,
    codes: np.ndarray,
    groups: Groups,
    attributes: Sequence[Groups],
    people: np.ndarray | None,
    is_feature: bool | None,
) -> Proxy | None:
    """Compare a column's categories with the `groups`, and with each of their several `attributes`.

    Intersections alone would hide a column that gives one attribute away and not the others.
    """
    strengths = {each.columns[0]: _strength(codes, each, people) for each in attributes}
    by_attribute = {name: value for name, value in strengths.items() if value is not None}
    joint = _strength(codes, groups, people)
    if joint is None and not by_attribute:
        return None
    strength = max([joint or 0.0, *by_attribute.values()])
    closest = max(by_attribute, key=by_attribute.__getitem__, default=None)
    if closest is not None and (not strength or by_attribute[closest] < MOSTLY * strength):
        closest = None
    return Proxy(column, round(strength, 4), is_feature, closest)


def _strength(codes: np.ndarray, groups: Groups, people: np.ndarray | None) -> float | None:
    """Return `cramers_v` among the rows of known group. Probabilities give expected counts."""
    if groups.unknown.any():
        is_known = ~groups.unknown[groups.codes]
        codes = codes[is_known]
        groups = groups.take(is_known)
        people = None if people is None else people[is_known]
    n = len(codes)
    if not n:
        return None
    table = contingency_table(codes, groups.codes)
    # Pooling rare values keeps a column of names from seeming to reveal every group.
    is_rare = np.bincount(table.row, table.data) < MIN_ROWS
    if people is not None:
        is_rare |= count_people(codes, people) < MIN_PEOPLE
    pooled = np.where(is_rare, 0, np.cumsum(~is_rare))
    if groups.probabilities is None:
        return cramers_v(contingency_table(pooled[table.row], table.col, table.data), n)
    by_label = scipy.sparse.csr_array((np.ones(n), (pooled[codes], np.arange(n))))
    expected = by_label @ groups.probabilities[:, ~groups.unknown]
    rows, columns = expected.nonzero()
    return cramers_v(ContingencyTable(rows, columns, expected[rows, columns]), n)


def cramers_v(table: ContingencyTable, n: int) -> float | None:
    """Return Cramér's V of two codings of n rows, with the bias correction of Bergsma (2013).

    With r and c one less than their numbers of distinct labels, and phi2 = chi2 / n::

        V**2 = max(0, phi2 - r * c / (n - 1)) / min(r - r**2 / (n - 1), c - c**2 / (n - 1))

    It is None if either labelling is constant, or gives each row a label of its own.
    """
    row_totals = np.bincount(table.row, table.data)
    column_totals = np.bincount(table.col, table.data)
    freedom = np.array([np.count_nonzero(row_totals), np.count_nonzero(column_totals)]) - 1
    if freedom.min() == 0 or freedom.max() >= n - 1:
        return None
    phi2 = (table.data**2 / row_totals[table.row] / column_totals[table.col]).sum() - 1
    corrected_phi2 = max(0, phi2 - freedom.prod() / (n - 1))
    corrected_freedom = freedom - freedom**2 / (n - 1)
    return min(1.0, float(np.sqrt(corrected_phi2 / corrected_freedom.min())))


def contingency_table(
    rows: np.ndarray, columns: np.ndarray, repeats: np.ndarray | None = None
) -> ContingencyTable:
    """Count each pair of codes that occurs, once or as often as its `repeats` say."""
    height = int(rows.max()) + 1
    width = int(columns.max()) + 1
    cell_of_row = np.multiply(rows, width, dtype=np.int64)
    cell_of_row += columns
    if height * width <= len(rows):  # Counting is quicker than sorting, and the table is small.
        counts = np.bincount(cell_of_row, repeats)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, positions = np.unique(cell_of_row, return_inverse=True)
        counts = np.bincount(positions, repeats)
    return ContingencyTable(cells // width, cells % width, counts.astype(float))


def decile_codes(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Turn numbers into categories: their deciles, or the values themselves if those are few.

    `ordered` are the values that are not missing, sorted. Missing cells get code 0. A value that
    fills a whole decile gets a code of its own.
    """
    is_last_of_its_value = ordered[:-1] != ordered[1:]
    if np.count_nonzero(is_last_of_its_value) < MAX_CATEGORIES:
        edges = ordered[:-1][is_last_of_its_value]
    else:
        edges = ordered[np.arange(1, 10) * len(ordered) // 10]
    # With so few edges, comparing all values with each is quicker than a binary search.
    codes = (~np.isnan(values)).view(np.uint8)
    for edge in edges:
        codes += values > edge
    for edge in edges[1:][edges[1:] == edges[:-1]]:
        codes += values >= edge
    return codes
