"""A table as it was read."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Self

import narwhals as nw
import polars as pl

from fairweave._inputs.groups import Attribute, Groups, check_groups, encode_attribute
from fairweave._inputs.numbers import DistinctValues
from fairweave._inputs.row_counters import counts_up
from fairweave._inputs.wording import find_name, fold, listed
from fairweave.errors import InputError, Option
from fairweave.io.tables._inference import infer_types
from fairweave.io.tables._pattern_names import escape_names


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file, and how they were found.

    Attributes
    ----------
    frame : polars.DataFrame
        Numbers are numeric, dates are dates, the rest is String, and missing cells are null.
    cells : polars.DataFrame
        The same columns as they were typed, before any became numbers or dates.
    notes : tuple of str
        One sentence for each decision taken while reading.
    decimal, separator : str or None
        The decimal mark if it was given, and the separator if the file is text.

    Examples
    --------
    >>> import polars as pl
    >>> table = Table.of(pl.DataFrame({"Sex": ["f", "F.", "f", "m", "?"]}))
    >>> table.column("sex")
    'Sex'
    >>> table.groups("sex").names
    ('f', 'm', 'unknown')
    """

    frame: pl.DataFrame
    cells: pl.DataFrame
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    separator: str | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, notes: Sequence[str] = ()) -> Self:
        """Return the table of a frame that has its types already, and so is its own `cells`."""
        return cls(frame, frame, tuple(notes))

    @property
    def is_typed(self) -> bool:
        """Whether the columns came with their types, from Parquet or a data frame."""
        return self.cells is self.frame

    def column(self, name: str) -> str:
        """Return the column that `name` means: exactly, or else ignoring case and spaces.

        Raises
        ------
        InputError
            If there is none. The message gives the nearest match.
        """
        return find_name(name, self.frame.columns, "column")

    def columns(self, typed: Sequence[str] | None) -> list[str]:
        """Return the columns meant. Commas separate names, unless they belong to one."""
        names = []
        for text in typed or ():
            names += [text] if text in self.frame.columns else text.split(",")
        return [self.column(name) for name in names]

    def named_like(self, usual: Sequence[str]) -> str | None:
        """Return the column with the first of these names, ignoring case and punctuation."""
        bare = {re.sub(r"[\W_]", "", fold(name)): name for name in reversed(self.frame.columns)}
        return next((bare[name] for name in usual if name in bare), None)

    @property
    def has_header(self) -> bool:
        """Whether any column has a name of its own."""
        return any(name != f"column_{at}" for at, name in enumerate(self.frame.columns, 1))

    @property
    def row_labels(self) -> str | None:
        """The first column, if it has no name beside others that do: pandas and R write it so."""
        return "column_1" if self.frame.columns[0] == "column_1" and self.has_header else None

    def text(self, column: str) -> pl.Series:
        """Return a column as it was typed. A whole number in Parquet has no decimals."""
        return as_text(self.cells[column])

    def is_row_counter(self, column: str, starts: Container[int] | None = None) -> bool:
        """Tell whether a column counts up by one in each row, from one of `starts` if given."""
        numbers = self.text(column).cast(pl.Int64, strict=False).to_numpy()
        return counts_up(numbers) and (starts is None or numbers[0] in starts)

    def as_numbers(self, texts: pl.Series) -> pl.Series:
        """Return a column that was kept as text as floats, read like the table's other numbers."""
        # The columns with fractions show which decimal mark the file uses.
        cells = {each.name: self.text(each.name) for each in self.frame if each.dtype.is_float()}
        cells[texts.name] = texts.str.replace(r"^0+(\d)", "${1}")  # Or 007 would stay text.
        typed = infer_types(pl.DataFrame(cells), (), self.decimal, self.separator, [])[texts.name]
        if typed.dtype.is_numeric():
            return typed.cast(pl.Float64)
        values = DistinctValues.of(typed.cast(pl.String))
        if strays := values.non_numbers(values.best_decimal_mark()).to_list():
            raise InputError(
                f"Bands need numbers, but {texts.name!r} holds {listed(strays, 3)}. "
                "Correct those cells, or declare them with ",
                Option("unknown"),
                ".",
            )
        return typed.cast(pl.Float64, strict=False)

    def escaped(self) -> Self:
        """Return the table with a space after any name that polars would take for a pattern."""
        frame = escape_names(self.frame)
        return replace(
            self, frame=frame, cells=frame if self.is_typed else escape_names(self.cells)
        )

    def take(self, rows: pl.Series) -> "Table":
        """Return the rows at these positions. A null position gives an empty row."""
        frame = _gather(self.frame, rows)
        cells = frame if self.is_typed else _gather(self.cells, rows)
        return replace(self, frame=frame, cells=cells)

    def groups(self, names: str | Sequence[str]) -> Groups:
        """Return the groups in one column, or the intersections of several.

        Labels that differ only in case, surrounding spaces or a final stop are one group, under
        their most common spelling. Empty cells and "?" are unknown.

        Parameters
        ----------
        names : str or sequence of str
            As for `column`.

        Returns
        -------
        Groups
            To pass as `sensitive_features`.

        Raises
        ------
        InputError
            If a column is empty throughout, nearly unique, or holds amounts or probabilities.
        """
        columns = dict.fromkeys(map(self.column, [names] if isinstance(names, str) else names))
        groups = Groups.from_attributes([attribute_of(self.frame[name]) for name in columns])
        check_groups(groups)
        return groups


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text, with no ".0" after a whole number."""
    texts = cells.cast(pl.String)
    if not cells.dtype.is_float():
        return texts
    return texts.alias("").str.strip_suffix(".0").alias(cells.name)


def attribute_of(labels: pl.Series) -> Attribute:
    """Return a column as one sensitive attribute, under the rules of `Table.groups`."""
    return encode_attribute(nw.from_native(labels, series_only=True), labels.name).unified()


def _gather(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({column.name: column.alias("").gather(rows) for column in frame})
