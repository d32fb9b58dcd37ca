"""Points that a model may store: each is a mean over several people, and is nobody's values.

A mean of rows can give a person away in four ways, and `PrivateMeans` closes each:

- The rows are few, or are one person's. A person counts once, and a mean needs `MIN_PEOPLE`.
- The rows are copies. Equal rows count once, unless many people can be expected to share them.
- No id tells that the rows are one person's, but they repeat an amount such as an income. No rare
  value may fill half of a mean.
- One value stands out: an outlier, or the only 1 of a one-hot column. The mean is winsorised,
  which replaces each column's highest and lowest value by the next.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from fairweave._inputs.people import MIN_PEOPLE
from fairweave._inputs.points import Points

_MAX_PEOPLE = 32  # A larger set is represented by a random sample of its people.
_COMMON_ROWS = 50  # A row or a value that occurs this often is taken to be many people's.
_COMMON_SHARE = 0.1  # So is a value in this share of a small table.
_MAX_LEVELS = 12  # A column with more distinct values holds amounts, not categories.


class PrivateMeans:
    """Averages sets of rows, and tells which of the means a model may store.

    Parameters
    ----------
    points : ndarray or csr_array of shape (n_rows, n_features)
    people : ndarray of shape (n_rows,) or None
        A code from 0 that the rows of one person share, if that is known.
    rng : Generator
    """

    def __init__(self, points: Points, people: np.ndarray | None, rng: np.random.Generator) -> None:
        self._points = points
        self._shuffled = rng.permutation(points.shape[0])
        self._rare_values: dict[int, np.ndarray] = {}
        self._keys = [key for key in (self._copy_codes(), people) if key is not None]

    def of(self, sets: np.ndarray) -> tuple[Points, np.ndarray]:
        """Return each set's mean, and whether it is private. `sets` has each row's set, from 0."""
        rows = self._one_row_per_person(sets)
        sizes = np.bincount(sets[rows])
        starts = np.cumsum(sizes) - sizes
        sizes = np.minimum(sizes, _MAX_PEOPLE)
        is_private = sizes >= MIN_PEOPLE
        entries = []
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            members = rows[starts[alike, None] + np.arange(size)]
            for positions, columns, values in _sorted_values(self._points, members):
                is_private[alike[positions[self._is_half_rare(columns, values)]]] = False
                entries.append((_winsorised_mean(values), alike[positions], columns))
        data, set_of_entry, column_of_entry = map(np.concatenate, zip(*entries, strict=True))
        shape = len(sizes), self._points.shape[1]
        if sparse.issparse(self._points):
            sparse_means = sparse.csr_array((data, (set_of_entry, column_of_entry)), shape)
            sparse_means.eliminate_zeros()  # A stored zero would show that one person had a value.
            return sparse_means, is_private
        means = np.empty(shape)
        means[set_of_entry, column_of_entry] = data
        return means, is_private

    def _one_row_per_person(self, sets: np.ndarray) -> np.ndarray:
        """Return the rows that count, set by set, and in random order within a set."""
        rows = self._shuffled
        for key in self._keys:
            pairs = sets[rows].astype(np.int64) * (int(key.max()) + 1) + key[rows]
            _, firsts = np.unique(pairs, return_index=True)
            rows = rows[np.sort(firsts)]
        return rows[np.argsort(sets[rows], kind="stable")]

    def _copy_codes(self) -> np.ndarray | None:
        """Return a code that the copies of one person's row share, or None if there are none."""
        n_rows, n_columns = self._points.shape
        # Rows are told apart by a projection. BLAS could round equal rows differently.
        direction = np.random.default_rng(0).random(n_columns)
        if sparse.issparse(self._points):
            projected = self._points.sorted_indices() @ direction
        else:
            projected = np.einsum("ij,j->i", self._points, direction)
        _, codes, counts = np.unique(projected, return_inverse=True, return_counts=True)
        if len(counts) == n_rows or self._holds_only_categories(len(counts)):
            return None
        return np.where(counts[codes] < _COMMON_ROWS, codes, n_rows + np.arange(n_rows))

    def _holds_only_categories(self, n_distinct_rows: int) -> bool:
        """Tell whether every column has so few values that different people have equal rows."""
        most = min(_MAX_LEVELS, n_distinct_rows // 2)
        columns = map(self._column, range(self._points.shape[1]))
        return all(len(np.unique(column)) <= most for column in columns)

    def _is_half_rare(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Say of each sorted row of `values` whether one rare value fills half of it."""
        size = values.shape[1]
        is_rare = np.zeros(len(values), bool)
        if size < MIN_PEOPLE:
            return is_rare
        span = (size - 1) // 2
        # In a sorted row, a value fills half if it comes again `span` places on.
        for start in range(size - span):
            tied = np.flatnonzero(values[:, start] == values[:, start + span])
            tied = tied[values[tied, start] != 0]  # Zero stands for "none", and is nobody's own.
            tied = tied[np.argsort(columns[tied], kind="stable")]
            tied_columns, firsts = np.unique(columns[tied], return_index=True)
            for column, cells in zip(tied_columns, np.split(tied, firsts)[1:], strict=True):
                if len(rare := self._rare_values_in(int(column))):
                    is_rare[cells] |= np.isin(values[cells, start], rare)
        return is_rare

    def _rare_values_in(self, column: int) -> np.ndarray:
        """Return the repeated amounts of a column that may each be one person's."""
        if column not in self._rare_values:
            values, counts = np.unique(self._column(column), return_counts=True)
            is_rare = (counts > 1) & (counts < min(_COMMON_ROWS, _COMMON_SHARE * counts.sum()))
            self._rare_values[column] = values[is_rare & _are_amounts(values)]
        return self._rare_values[column]

    def _column(self, column: int) -> np.ndarray:
        if not sparse.issparse(self._points):
            return self._points[:, column]
        start, end = self._by_column.indptr[column : column + 2]
        stored = self._by_column.data[start:end]
        # More zeros than these would change no answer, and wide matrices have very many.
        n_zeros = min(self._points.shape[0] - len(stored), int(_COMMON_ROWS / _COMMON_SHARE))
        return np.pad(stored, (0, n_zeros))

    @cached_property
    def _by_column(self) -> sparse.csc_array:
        return sparse.csc_array(self._points)


def _are_amounts(distinct: np.ndarray) -> bool:
    """Tell amounts from categories, and from steps such as ages, which people share by chance."""
    gaps = np.diff(distinct)
    return len(distinct) > _MAX_LEVELS and np.median(gaps) > 1.5 * gaps.min()


def _sorted_values(
    points: Points, members: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, in blocks, a set's position, a column, and its members' sorted values in that column.

    `members` has the rows of each set. Sparse points skip the columns in which all are zero.
    """
    n_sets, size = members.shape
    n_columns = points.shape[1]
    row_length = points.nnz // points.shape[0] + 1 if sparse.issparse(points) else n_columns
    step = max(1, 2**20 // (size * row_length))
    for first in range(0, n_sets, step):
        block = points[members[first : first + step].ravel()]
        if sparse.issparse(block):
            entries = block.tocoo()
            position, member = np.divmod(entries.row.astype(np.int64), size)
            cells, cell = np.unique(position * n_columns + entries.col, return_inverse=True)
            values = np.zeros((len(cells), size), block.dtype)
            values[cell, member] = entries.data
        else:
            values = block.reshape(-1, size, n_columns).transpose(0, 2, 1).reshape(-1, size)
            cells = np.arange(len(values))
        positions, columns = np.divmod(cells, n_columns)
        yield first + positions, columns, np.sort(values)


def _winsorised_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean of each sorted row, with its first and last value replaced by the next."""
    if values.shape[1] >= MIN_PEOPLE:
        values = np.clip(values, values[:, [1]], values[:, [-2]])
    return values.mean(axis=1, dtype=float)
