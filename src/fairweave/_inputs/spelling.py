"""The one decision on whether a column of text spells numbers, dates, or neither.

The reader of files and the encoder of data frames both ask `infer_spelling`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from fairweave._inputs.dates import DAYS, date_readings, parse_datetimes
from fairweave._inputs.groups import UNKNOWN
from fairweave._inputs.numbers import CODE, NUMBER, DistinctValues

MAX_STRAY_SHARE = 0.1  # Of the cells, or of the distinct texts, among numbers or dates.
MIN_CODE_SHARE = 0.002  # Of the cells. Fewer that look like codes are typing errors.

# V57, E812.0, 12B and 5_4_9. Beside these, 250.01 is a code too. 50K and 2M are not codes.
LETTERED_CODE = r"^(?:[A-Za-z]{1,3}-?\d[\d.]*|\d+[A-JLN-Z]|\d+(?:_\d+)+)$"
_MONTH = r"(?:\d\d?|[A-Za-z]{3,9})"
DATE = rf"^(?:\d{{4}}[-/.]\d\d?[-/.]\d|\d\d?[-/. ]{_MONTH}[-/. ]\d{{4}}|[A-Za-z]+ \d\d?, \d{{4}})"
SHORT_YEAR_DATE = rf"^\d\d?[-/.]{_MONTH}[-/.]\d\d(?:$|[ T]\d)"


@dataclass(frozen=True)
class Spelling:
    """What a column of text spells.

    Attributes
    ----------
    kind : {"number", "date", "text", "codes", "ambiguous dates", "short years"}
        The last three look like numbers or dates, but must stay text.
    notation : str or None
        The decimal mark of numbers, or the format of dates' days.
    has_strays : bool
        Whether a few of the texts are not of this kind.
    parsed_dates : polars.Series or None
        For dates without strays, the datetime of each text.
    """

    kind: Literal["number", "date", "text", "codes", "ambiguous dates", "short years"]
    notation: str | None = None
    has_strays: bool = False
    parsed_dates: pl.Series | None = None


def infer_spelling(
    values: DistinctValues, count_cells: Callable[[pl.Series], int], decimal: str = "."
) -> Spelling:
    """Decide what a column's distinct `values` spell.

    `count_cells` returns the number of cells that hold any of the given texts. `decimal` is the
    mark for numbers that could have either.
    """
    texts = values.texts
    if values.decimal_marks:
        if texts.str.contains(CODE).any():
            return Spelling("codes")
        mark = decimal if decimal in values.decimal_marks else values.decimal_marks[0]
        return Spelling("number", mark)
    if not texts.str.contains(r"\d").any():
        return Spelling("text")
    if readings := date_readings(texts):
        return _date_spelling(readings, has_strays=False)

    is_known = texts.str.to_lowercase() != UNKNOWN

    def nearly_all(fits: pl.Series) -> bool:
        if not fits.any():
            return False
        strays = texts.filter(is_known & ~fits)
        if len(strays) <= MAX_STRAY_SHARE * int(is_known.sum()):
            return True
        return count_cells(strays) <= MAX_STRAY_SHARE * count_cells(texts.filter(is_known))

    mark = values.best_decimal_mark(decimal)
    if nearly_all(values.are_numbers(mark)):
        lettered = texts.filter(texts.str.contains(LETTERED_CODE) & ~values.are_numbers(mark))
        has_lettered = len(lettered) and count_cells(lettered) >= MIN_CODE_SHARE * count_cells(
            texts
        )
        if has_lettered or texts.str.contains(CODE).any():
            return Spelling("codes")
        return Spelling("number", mark, has_strays=True)
    if nearly_all(texts.str.contains(DATE)):
        by_format = {day: parse_datetimes(texts, day) for day in DAYS}
        best = max(by_format.values(), key=pl.Series.count)
        if nearly_all(best.is_not_null()):
            tied = {day: each for day, each in by_format.items() if each.count() == best.count()}
            return _date_spelling(tied, has_strays=True)
    if nearly_all(texts.str.contains(SHORT_YEAR_DATE)):
        return Spelling("short years")
    return Spelling("text")


def _date_spelling(readings: dict[str, pl.Series], *, has_strays: bool) -> Spelling:
    """Return the spelling of dates, given their datetimes by each format that fits."""
    day_format, datetimes = next(iter(readings.items()))
    if not all(datetimes.equals(other) for other in readings.values()):
        return Spelling("ambiguous dates")
    return Spelling("date", day_format, has_strays, None if has_strays else datetimes)


def parse_spelled(texts: pl.Series, notation: str) -> pl.Series:
    """Return each text as a number or a datetime in a `Spelling`'s notation, or else null."""
    values = DistinctValues.of(texts)
    if notation in NUMBER:
        parsed = values.numbers_or_nulls(notation)
    else:
        parsed = parse_datetimes(values.texts, notation)
    return texts.replace_strict(values.texts, parsed, default=None, return_dtype=parsed.dtype)
