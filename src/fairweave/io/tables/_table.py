"""A table as it was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from fairweave._inputs.groups import UNKNOWN, Groups, encode_groups
from fairweave._inputs.wording import find_name, fold, listed
from fairweave.errors import InputError
from fairweave.io.tables._types import MISSING, infer_types, stray_words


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
    """

    frame: pl.DataFrame
    cells: pl.DataFrame
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    separator: str | None = None

    def column(self, name: str) -> str:
        """Return the column that `name` means: exactly, or else ignoring case and spaces.

        Raises
        ------
        InputError
            If there is none. The message gives the nearest match.
        """
        return find_name(name, self.frame.columns, "column")

    def columns(self, typed: Sequence[str] | None) -> list[str]:
        """Return the columns meant. Commas part names, unless they belong to one."""
        lists = ([text] if text in self.frame.columns else text.split(",") for text in typed or ())
        return [self.column(name) for names in lists for name in names]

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
        cells = self.cells[column]
        texts = cells.cast(pl.String)
        return texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts

    def as_numbers(self, texts: pl.Series) -> pl.Series:
        """Return a column that was kept as text as floats, read like the table's other numbers."""
        evidence = [self.text(column.name) for column in self.frame if column.dtype.is_float()]
        cells = {c.name: c for c in (*evidence, texts.str.replace(r"^0+(\d)", "${1}"))}
        typed = infer_types(pl.DataFrame(cells), (), self.decimal, self.separator, [])[texts.name]
        if not typed.dtype.is_numeric() and (strays := stray_words(typed.cast(pl.String))):
            raise InputError(
                f"Bands need numbers, but {texts.name!r} holds {listed(strays, 3)}. "
                "Correct those cells, or declare them with --unknown."
            )
        return typed.cast(pl.Float64, strict=False)

    def take(self, rows: pl.Series) -> "Table":
        """Return the rows at these positions. A null position gives an empty row."""
        frame, cells = (pl.DataFrame([c.gather(rows) for c in f]) for f in (self.frame, self.cells))
        return replace(self, frame=frame, cells=cells)

    def groups(self, names: str | Sequence[str]) -> Groups:
        """Return the groups in one column, or the intersections of several.

        Labels that differ only in case, surrounding spaces or a final stop are one group, under
        their most common spelling. Empty cells and "?" are unknown.
        """
        columns = map(self.column, [names] if isinstance(names, str) else names)
        return encode_groups({name: _unify(self.frame[name]) for name in columns})


def _unify(labels: pl.Series) -> pl.Series:
    if labels.dtype not in (pl.String, pl.Categorical):
        return labels
    labels = labels.cast(pl.String).str.strip_chars().str.normalize("NFKC").replace(MISSING, None)
    tally = labels.drop_nulls().alias("label").value_counts()
    spellings = tally.sort("count", "label", descending=[True, False])["label"].to_list()
    usual = {UNKNOWN: UNKNOWN}
    return labels.replace(
        {label: usual.setdefault(fold(label).removesuffix("."), label) for label in spellings}
    )
