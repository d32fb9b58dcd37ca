"""Columns that hold a number for each row and are no features: weights and probabilities."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairweave._inputs.groups import Groups
from fairweave._inputs.probabilities import Probabilities
from fairweave._inputs.row_rules import as_weights
from fairweave.errors import InputError, Option
from fairweave.io.tables._table import Table


def read_row_weights(table: Table, column: str | None) -> np.ndarray | None:
    """Return the weight of each row, or None if no column is named.

    Examples
    --------
    >>> read_row_weights(Table.of(pl.DataFrame({"Weight": ["1.5", "2"]})), "weight").tolist()
    [1.5, 2.0]
    """
    if column is None:
        return None
    option = Option("row_weight")
    numbers = _numbers(table, table.column(column), option)
    try:
        return as_weights(numbers.to_numpy(), len(numbers))
    except InputError as error:
        parts = (option if isinstance(part, Option) else part for part in error.parts)
        raise InputError(*parts) from error


def read_probabilities(table: Table, columns: Sequence[str]) -> Groups:
    """Return uncertain groups, each under the name of the column of its probabilities."""
    option = Option("probabilities")
    if len(set(columns)) < len(columns):
        raise InputError(option, " names a column twice.")
    frame = pl.DataFrame([_numbers(table, name, option) for name in columns])
    try:
        return Groups.from_probabilities(Probabilities(frame))
    except InputError as error:
        raise InputError("Cannot use ", option, ". ", *error.parts) from error


def _numbers(table: Table, column: str, option: Option) -> pl.Series:
    if table.frame[column].dtype.is_numeric():
        return table.frame[column].cast(pl.Float64)
    try:
        return table.as_numbers(table.text(column))
    except InputError as error:
        raise InputError(option, f" needs numbers, but {column!r} holds text.") from error
