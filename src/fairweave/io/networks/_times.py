"""The order of a column of times: dates, numbers, or dates in digits alone, such as 31012024."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fairweave.errors import InputError
from fairweave.io.networks._cells import check_cells, numbers_in
from fairweave.io.tables import Table

# The formats for each number of digits. Those that start with the year sort as numbers do, so
# only YYYYMM is needed: it keeps 201203 from being taken for 20 December 2003.
_FORMATS = {
    6: ["%d%m%y", "%m%d%y", "%m%Y", "%Y%m"],
    8: ["%d%m%Y", "%m%d%Y"],
    12: ["%d%m%Y%H%M", "%m%d%Y%H%M"],
    14: ["%d%m%Y%H%M%S", "%m%d%Y%H%M%S"],
}
_MONTH_AND_YEAR = r"^(\d\d?)\.(\d{4})$"  # 12.2023 is read as a number too.
_YEARS = (1900, 2099)
_MIN_DATE_SHARE = 0.9  # Of the rows. The others are then typing errors or placeholders.
# Counters and YYMMDD often spell dates that end in a two-digit year, but over many such years.
_MAX_SHORT_YEARS = 20
_SAMPLE_ROWS = 1000


class _Reading(NamedTuple):
    """A column as datetimes in one format, with null for a cell that is no date."""

    format: str
    dates: pl.Series


def time_ranks(table: Table, column: str) -> np.ndarray:
    """Return the rank from 1 of each row's number or date. Equal times share a rank."""
    times = table.frame[column]
    expected = "numbers, or dates that can be read in one way only, such as 2024-01-31"
    if times.dtype == pl.String:
        times = pl.Series(numbers_in(table, column, expected))
    check_cells(table, column, times.is_not_null().to_numpy(), expected)
    if times.dtype.is_numeric():
        times = _as_dates_if_spelled(table, column, times)
    return times.rank("dense").to_numpy().astype(np.float64)


def _as_dates_if_spelled(table: Table, column: str, numbers: pl.Series) -> pl.Series:
    """Return the dates that the column's digits spell, if their order is not that of `numbers`."""
    sample = table.take(pl.int_range(0, len(numbers), len(numbers) // _SAMPLE_ROWS + 1, eager=True))
    if not _best_readings(sample.text(column)):
        return numbers
    readings = _best_readings(table.text(column))
    if all(_have_same_order(reading.dates, numbers) for reading in readings):
        return numbers

    first = readings[0]
    if "%y" in first.format:
        doubt = "its years would have only two digits"
    elif not all(_have_same_order(first.dates, other.dates) for other in readings):
        doubt = "either the day or the month could come first"
    else:
        is_date = first.dates.is_not_null().to_numpy()
        check_cells(table, column, is_date, "dates, as its other rows do")
        return first.dates
    raise InputError(
        f"The column {column!r} seems to hold dates without separators, but {doubt}, so their "
        "order is unclear. Write them as 2024-01-31 or 20240131."
    )


def _best_readings(cells: pl.Series) -> list[_Reading]:
    """Return the readings that fit the most rows, or none if too many rows are no dates."""
    cells = cells.alias("")
    texts = cells.unique().drop_nulls()
    digits = texts.str.strip_chars().str.replace(_MONTH_AND_YEAR, "${1}${2}")
    readings = []
    for width, formats in _FORMATS.items():
        has_width = digits.str.contains(rf"^\d{{{width - 1},{width}}}$")
        if not has_width.any():
            continue
        padded = digits.filter(has_width).str.zfill(width)  # A number loses its leading zero.
        for date_format in formats:
            dates = _parse(padded, date_format)
            by_row = cells.replace_strict(
                texts.filter(has_width), dates, default=None, return_dtype=dates.dtype
            )
            readings.append(_Reading(date_format, by_row))
    most = max((reading.dates.count() for reading in readings), default=0)
    if most < _MIN_DATE_SHARE * len(cells):
        return []
    best = [reading for reading in readings if reading.dates.count() == most]
    return [reading for reading in best if "%Y" in reading.format] or best


def _parse(digits: pl.Series, date_format: str) -> pl.Series:
    """Return the datetimes, with null for digits that spell none or an unlikely one."""
    if "%d" not in date_format:
        return _parse("01" + digits, "%d" + date_format)
    dates = digits.str.to_datetime(date_format, time_unit="ms", strict=False)
    years = dates.dt.year()
    is_likely = years.is_between(*_YEARS)
    if "%y" in date_format:
        is_likely &= ((years - years.median()).abs() <= _MAX_SHORT_YEARS / 2).all()
    return pl.select(pl.when(is_likely).then(dates)).to_series()


def _have_same_order(first: pl.Series, second: pl.Series) -> bool:
    """Say whether two columns order alike the rows in which both have a value."""
    has_both = first.is_not_null() & second.is_not_null()
    return first.filter(has_both).rank("dense").equals(second.filter(has_both).rank("dense"))
