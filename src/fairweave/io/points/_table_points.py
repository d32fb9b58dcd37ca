"""The rows of a table as points, with their groups and ids."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.groups import Groups
from fairweave.io.points._rule_columns import RuleValues
from fairweave.io.tables import Table


@dataclass(frozen=True, eq=False)
class TablePoints:
    """Every row of a table. The points are made a chunk at a time, when they are wanted.

    Attributes
    ----------
    chunks : list
        The rows in order, some at a time. A chunk may be a place in a Parquet file.
    encode : callable
        Turns a chunk into points.
    groups : Groups or None
    table : Table
        At least the ids and the sensitive columns.
    id_column, file_column : str or None
        The columns that name each row, and its image.
    notes : tuple of str
        One sentence for each decision taken while reading.
    encode_with_columns : callable or None
        For new rows of a table, returns a chunk's points and the columns that they came from.
    probability_columns : tuple of str
        The columns of the groups, if those are uncertain.
    rules : RuleValues
        Each row's weight and keys.
    """

    chunks: list[Any]
    encode: Callable[[Any], np.ndarray]
    groups: Groups | None
    table: Table
    id_column: str | None
    file_column: str | None
    notes: tuple[str, ...]
    encode_with_columns: Callable[[Any], tuple[np.ndarray, pl.DataFrame]] | None = None
    probability_columns: tuple[str, ...] = ()
    rules: RuleValues = field(default_factory=RuleValues)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.table.frame)

    @cached_property
    def X(self) -> np.ndarray:
        """All points, of shape (n_rows, n_features)."""
        return np.vstack([self.encode(chunk) for chunk in self.chunks])

    @property
    def ids(self) -> pl.Series:
        """Each row's id, or else its image's name, or else its number from 1."""
        if column := self.id_column or self.file_column:
            return self.table.text(column)
        return pl.int_range(1, self.n_rows + 1, eager=True).alias("row")

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The names of the sensitive columns, whether they hold labels or probabilities."""
        return self.probability_columns or (() if self.groups is None else self.groups.columns)

    def sensitive_columns(self) -> list[pl.Series]:
        """Return the sensitive columns as they were typed."""
        return [self.table.text(name) for name in self.group_columns]
