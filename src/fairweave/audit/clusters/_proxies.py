"""How closely a column tracks the group, by Cramér's V."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.sparse on first use, and most audits do without.

from fairweave._inputs.groups import Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave.audit._findings import MIN_ROWS

MAX_CATEGORIES = 20


@dataclass(frozen=True)
class Proxy:
    """How closely a column tracks the group.

    Attributes
    ----------
    column : str
    strength : float
        Cramér's V, corrected for chance, from 0 to 1.
    is_feature : bool or None
        Whether the column shaped the clusters. None if that is not known.
    """

    column: str
    strength: float
    is_feature: bool | None


class ContingencyTable(NamedTuple):
    """The cells that are not 0, as in SciPy's COO format."""

    row: np.ndarray
    col: np.ndarray
    data: np.ndarray


def proxy_strength(
    codes: np.ndarray, groups: Groups, people: np.ndarray | None = None
) -> float | None:
    """Return `cramers_v` of a column's categories and the groups, among rows of known group."""
    is_known = ~groups.unknown[groups.codes]
    codes = codes[is_known]
    # Pooling rare values keeps a column of names from seeming to reveal every group.
    is_rare = np.bincount(codes)[codes] < MIN_ROWS
    if people is not None:
        is_rare |= count_people(codes, people[is_known])[codes] < MIN_PEOPLE
    of_rows = groups.codes
    if groups.probabilities is not None:
        of_rows = groups.probabilities[:, ~groups.unknown]
    strength = cramers_v(np.where(is_rare, -1, codes), of_rows[is_known])
    return None if strength is None else round(strength, 4)


def cramers_v(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return Cramér's V of two codings of n rows, with the bias correction of Bergsma (2013).

    With r and c one less than their numbers of distinct labels, and phi2 = chi2 / n::

        V**2 = max(0, phi2 - r * c / (n - 1)) / min(r - r**2 / (n - 1), c - c**2 / (n - 1))

    It is None if either labelling is constant, or gives each row a label of its own. If `second`
    holds a row of probabilities for each row, it is the V of the expected counts.
    """
    n = len(first)
    if not n:
        return None
    rows = first - first.min()
    if second.ndim == 1:
        table = contingency_table(rows, second)
    else:
        by_label = scipy.sparse.csr_array((np.ones(n), (rows, np.arange(n))))
        expected = by_label @ second
        cells = expected.nonzero()
        table = ContingencyTable(cells[0], cells[1], expected[cells])
    freedom = np.array([len(np.unique(table.row)), len(np.unique(table.col))]) - 1
    if freedom.min() == 0 or freedom.max() >= n - 1:
        return None
    row_totals = np.bincount(table.row, table.data)[table.row]
    column_totals = np.bincount(table.col, table.data)[table.col]
    phi2 = (table.data**2 / row_totals / column_totals).sum() - 1
    corrected_phi2 = max(0, phi2 - freedom.prod() / (n - 1))
    corrected_freedom = freedom - freedom**2 / (n - 1)
    return min(1.0, float(np.sqrt(corrected_phi2 / corrected_freedom.min())))


def contingency_table(rows: np.ndarray, columns: np.ndarray) -> ContingencyTable:
    """Count each pair of codes that occurs."""
    height = int(rows.max()) + 1
    width = int(columns.max()) + 1
    cell_of_row = rows.astype(np.int64) * width + columns
    if height * width <= len(rows):  # Counting is quicker than sorting, and the table is small.
        counts = np.bincount(cell_of_row)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, counts = np.unique(cell_of_row, return_counts=True)
    return ContingencyTable(cells // width, cells % width, counts.astype(float))


def decile_codes(values: np.ndarray) -> np.ndarray:
    """Turn numbers into categories: their deciles, or the values themselves if those are few.

    Missing cells get code 0. A value that fills a whole decile gets a code of its own.
    """
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) > MAX_CATEGORIES:
        edges = known[np.arange(1, 10) * len(known) // 10]
    repeated_edges = edges[1:][edges[1:] == edges[:-1]]
    codes = np.searchsorted(edges, values) + np.searchsorted(repeated_edges, values, side="right")
    return np.where(np.isnan(values), 0, codes + 1)
