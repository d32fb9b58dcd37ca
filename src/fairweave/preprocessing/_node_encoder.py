"""The transformer from a table of nodes to the features of a link model."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.points import transformed
from fairweave._inputs.state import TEXT, LabelList, ListOf, NestedModel, Nullable, SavedState
from fairweave.preprocessing._table_encoder import TableEncoder


class NodeEncoder(BaseEstimator):
    """Turn a node table's columns into features, as `fairweave links` does and saves.

    Counts of words stay as they are, and each code gets a flag. Both are sparse. A `TableEncoder`
    takes the other columns.

    Attributes
    ----------
    words_ : list of str
        The columns of word counts.
    coded_ : tuple of str
        The columns of codes.
    codes_ : tuple of list of str
        For each of those, its codes.
    table_ : TableEncoder or None

    Examples
    --------
    >>> import polars as pl
    >>> columns = {"dorm": pl.Series(["b", "a", None])}
    >>> NodeEncoder().fit(columns, coded=["dorm"]).transform(columns).toarray().tolist()
    [[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]]
    """

    _saved_state = SavedState(
        {
            "words": LabelList(),
            "coded": ListOf(TEXT),
            "codes": ListOf(LabelList()),
            "table": Nullable(NestedModel()),
        },
        is_valid=lambda encoder: (
            len(encoder.coded_) == len(encoder.codes_)
            and isinstance(encoder.table_, TableEncoder | None)
        ),
    )

    def fit(
        self,
        X: Mapping[str, pl.Series],
        *,
        words: Sequence[str] = (),
        coded: Sequence[str] = (),
        table: TableEncoder | None = None,
    ) -> Self:
        """Learn the codes.

        Parameters
        ----------
        X : dict of polars.Series
        words, coded : sequence of str
            The columns of word counts, and of codes.
        table : fitted TableEncoder, optional
            For other columns.

        Returns
        -------
        self
        """
        self.words_ = list(words)
        self.coded_ = tuple(coded)
        self.codes_ = tuple(sorted(_as_codes(X[name]).drop_nulls().unique()) for name in coded)
        self.table_ = table
        return self

    @property
    def columns_(self) -> list[str]:
        """The columns that `transform` reads."""
        recipes = self.table_.recipes_ if self.table_ else []
        return [*self.words_, *self.coded_, *(recipe["column"] for recipe in recipes)]

    def transform(self, X: Mapping[str, pl.Series]) -> Any:
        """Turn rows into features.

        Parameters
        ----------
        X : dict of polars.Series
            With all of `columns_`. A code that is new gets no flag.

        Returns
        -------
        ndarray, or a CSR array if there are words or codes
        """
        check_is_fitted(self)
        blocks = [_bag_of_words([X[name] for name in self.words_])] if self.words_ else []
        blocks += map(_one_hot, (X[name] for name in self.coded_), self.codes_)
        is_sparse = bool(blocks)
        if self.table_ is not None:
            blocks.append(transformed(self.table_, X))
        return sparse.csr_array(sparse.hstack(blocks)) if is_sparse else blocks[0]


def _as_codes(column: pl.Series) -> pl.Series:
    return column.cast(pl.String)


def _bag_of_words(words: list[pl.Series]) -> sparse.csc_array:
    """Gather the columns one at a time, so that they are never dense side by side."""
    rows = []
    counts = []
    for column in words:
        values = column.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        rows.append(np.flatnonzero(values))
        counts.append(values[rows[-1]])
    column_starts = np.cumsum([0, *map(len, rows)])
    shape = (len(words[0]), len(words))
    return sparse.csc_array((np.concatenate(counts), np.concatenate(rows), column_starts), shape)


def _one_hot(column: pl.Series, codes: list[str]) -> sparse.coo_array:
    positions = _as_codes(column).cast(pl.Enum(codes), strict=False).to_physical()
    rows = positions.is_not_null().arg_true().to_numpy()
    flags = np.ones(len(rows)), (rows, positions.drop_nulls().to_numpy())
    return sparse.coo_array(flags, shape=(len(column), max(len(codes), 1)))
