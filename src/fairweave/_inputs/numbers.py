"""Numbers as people and spreadsheets write them: 1,234.5, 1.234,5, (5), 12% and $3."""

import re
from dataclasses import dataclass
from typing import Self

import polars as pl

from fairweave._inputs.missing import NO_VALUE

UNIT = r"\s*[\p{Sc}%]\s*"
NEGATIVE = r"^\((.*)\)$|^\u2212(.*)|(.*\d)-$"
# For each decimal mark, the form of a number, with or without marks between its thousands.
NUMBER = {
    mark: rf"""(?x) ^ [+-]? (?:
        (?: [0-9]+ | [1-9][0-9]{{0,2}} (?:{gap}[0-9]{{2,3}})* {gap}[0-9]{{3}} ) (?:[{mark}][0-9]*)?
        | [{mark}][0-9]+
    ) (?:[eE][+-]?[0-9]+)? $"""
    for mark, gap in [(".", r"[,'\u2019\s]"), (",", r"[.'\u2019\s]")]
}
DECIMAL_POINT = r"\.(?:\d{1,2}|\d{4,})$"  # A point that cannot mark thousands.
_NO_PART_OF_NUMBER = "[a-df-zA-DF-Z]"
# As a number, a code would lose its leading zeros or its last digits.
CODE = r"^(?:0\d+|\d{19,})$"


@dataclass(frozen=True)
class DistinctValues:
    """The distinct values of a column of text, without the marks of a missing value.

    Attributes
    ----------
    texts : polars.Series
        As typed.
    bare : polars.Series
        The same without currency or percent signs, and with a plain minus before a negative.
    decimal_marks : list of str
        The decimal marks with which all are numbers: none, one, or both.
    """

    texts: pl.Series
    bare: pl.Series
    decimal_marks: list[str]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """Return those of `column`, in order of appearance."""
        # polars would take a name such as "*" for a pattern.
        texts = column.alias("").unique(maintain_order=True).drop_nulls()
        texts = texts.filter(~texts.str.to_lowercase().is_in(NO_VALUE))
        bare = texts
        if texts.str.contains(r"[$%([:^ascii:]]|-$").any():
            bare = texts.str.normalize("NFKC").str.replace(UNIT, "")
            bare = bare.str.replace(NEGATIVE, "-${1}${2}${3}")
        marks = [mark for mark, form in NUMBER.items() if bare.str.contains(form).all()]
        return cls(texts, bare, marks if len(texts) else [])

    def are_numbers(self, decimal: str) -> pl.Series:
        """Tell for each value whether it is a number with this decimal mark."""
        return self.bare.str.contains(NUMBER[decimal])

    def best_decimal_mark(self, if_tied: str = ".") -> str:
        """Return the decimal mark with which the most values are numbers."""
        return max(NUMBER, key=lambda mark: (self.are_numbers(mark).sum(), mark == if_tied))

    def non_numbers(self, decimal: str) -> pl.Series:
        """Return the texts that are no numbers with this decimal mark."""
        return self.texts.filter(~self.are_numbers(decimal))

    def to_numbers(self, decimal: str) -> pl.Series:
        """Return the values as integers if all are, or else as floats. Letters are ignored."""
        plain = self.bare.str.replace_all(rf"[^0-9{decimal}eE-]", "")
        plain = plain.str.replace(",", ".", literal=True)
        integers = plain.cast(pl.Int64, strict=False)
        return plain.cast(pl.Float64, strict=False) if integers.has_nulls() else integers

    def numbers_or_nulls(self, decimal: str) -> pl.Series:
        """Return `to_numbers`, with null for each value that is no number."""
        return self.to_numbers(decimal).set(~self.are_numbers(decimal), None)


def plain_numbers(column: pl.Series) -> pl.Series | None:
    """Return a column as numbers if polars' own quick cast reads it beyond doubt, or else None."""
    first_cells = column.head(8).drop_nulls().to_list()  # They settle most columns.
    if any(re.search(_NO_PART_OF_NUMBER, cell) for cell in first_cells):
        return None
    numbers = None
    if not any(re.search(DECIMAL_POINT, cell) for cell in first_cells):
        numbers = column.cast(pl.Int64, strict=False)
    if numbers is None or (
        numbers.count() < column.count() and column.str.contains(DECIMAL_POINT).any()
    ):
        numbers = column.cast(pl.Float64, strict=False)
    n_finite = numbers.is_finite().sum() if numbers.dtype.is_float() else numbers.count()
    if n_finite == 0 or n_finite != column.count():
        return None
    return None if column.str.contains(CODE).any() else numbers
