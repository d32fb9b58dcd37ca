"""The columns that weigh the rows, and those that keep rows together or apart."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fairweave._inputs.missing import NO_VALUE
from fairweave._inputs.row_rules import RowRules, read_row_rules
from fairweave.errors import InputError, Option, OptionError
from fairweave.io.tables import Table, read_row_weights


class RuleValues(NamedTuple):
    """The cells of `RuleColumns`, under the names by which a clusterer's `fit` takes them."""

    sample_weight: np.ndarray | None = None
    together: pl.Series | None = None
    apart: pl.Series | None = None

    def take(self, rows: np.ndarray) -> "RuleValues":
        """Return the values of these rows."""
        return RuleValues._make(None if values is None else values[rows] for values in self)

    def encoded(self, n_rows: int) -> RowRules:
        """Return the rules with a code for each key."""
        return read_row_rules(n_rows, *self)


@dataclass(frozen=True)
class RuleColumns:
    """The names of the columns. A model stores these, and none of their cells.

    Examples
    --------
    >>> table = Table.of(pl.DataFrame({"Family": ["a", "NA", "a"]}))
    >>> RuleColumns(together="family").read(table).together.to_list()
    ['a', None, 'a']
    """

    row_weight: str | None = None
    together: str | None = None
    apart: str | None = None

    def __post_init__(self) -> None:
        for option, name in self.by_option.items():
            if not isinstance(name, str):
                raise OptionError(Option(option), " takes the name of a column.")

    @property
    def by_option(self) -> dict[str, str]:
        """The column of each option that has one."""
        return {option: name for option, name in vars(self).items() if name is not None}

    @property
    def names(self) -> list[str]:
        """The columns that are named."""
        return list(self.by_option.values())

    def found_in(self, table: Table) -> Self:
        """Return the same columns as `table` spells them."""
        found = {}
        for option, name in self.by_option.items():
            try:
                found[option] = table.column(name)
            except InputError as error:
                raise InputError("Cannot use ", Option(option), ". ", *error.parts) from error
        return type(self)(**found)

    def read(self, table: Table) -> RuleValues:
        """Return each row's weight and keys. A row without a key is free."""
        found = self.found_in(table)
        return RuleValues(
            read_row_weights(table, found.row_weight),
            _keys(table, found.together),
            _keys(table, found.apart),
        )


def _keys(table: Table, column: str | None) -> pl.Series | None:
    """Return the keys as typed, so that 007 is not 7, with null for the usual marks of no value."""
    if column is None:
        return None
    keys = table.text(column).alias("key").str.strip_chars()
    return keys.set(keys.str.to_lowercase().is_in(["", *NO_VALUE]).fill_null(False), None)
