"""From columns of text to numbers and dates."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product

import polars as pl

from fairweave.errors import InputError
from fairweave.io._words import listed

MISSING = ["?", "nan", "NaN", "#N/A"]
# Among numbers and dates these mean "no value". Among words they may be real: NA is Namibia.
NO_VALUE = [*"? nan na n/a n.a. null none missing - -- . \u2013 \u2014 \\n <na> nat".split()]
NO_VALUE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!"]

UNIT = r"\s*[\p{Sc}%]\s*"
NUMBER = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}'\u2019\s]\d{{2,3}})*"
    rf"[{thousands}'\u2019\s]\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    for mark, thousands in [(".", ","), (",", ".")]
}
CODE = r"^(?:0\d+|\d{19,})$"  # as a number it would lose its leading zeros or its last digits

DAYS = [mark.join(order) for mark in "-/." for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])]
DAYS = [day for day in DAYS if day != "%m.%d.%Y"]
DAYS += ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y"]
TIMES = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M:%S%.f", "T%H:%M:%S%.fZ"]


def infer_types(
    frame: pl.DataFrame,
    keep: Collection[str],
    decimal: str | None,
    separator: str | None,
    notes: list[str],
) -> pl.DataFrame:
    """Type every text column that is not in `keep`, if all of its values allow it."""
    names = [name for name, kind in frame.schema.items() if kind == pl.String and name not in keep]
    values = {name: _distinct_values(frame[name]) for name in names}
    figures = {name: _bare_figures(values[name]) for name in names}
    marks = {name: _fitting_marks(figures[name]) for name in names}
    decimal = decimal or _find_decimal(figures, marks, separator)

    typed, remarks = [], defaultdict(list)
    for name in names:
        column, distinct = frame[name], values[name]
        if marks[name] and distinct.str.contains(CODE).any():
            parsed, remark = None, "Kept as text, for leading zeros or many digits"
        elif marks[name]:
            mark = decimal if decimal in marks[name] else marks[name][0]
            parsed = _parse_numbers(figures[name], mark)
            remark = "Read with a decimal comma" if "." not in marks[name] else ""
        else:
            parsed, remark = _parse_dates(distinct)
            remark = remark or _stray_word(distinct, figures[name], decimal)
        if parsed is None:
            result = column.replace(MISSING, None)
        else:
            result = column.replace_strict(
                distinct, parsed, default=None, return_dtype=parsed.dtype
            )
        typed.append(result)
        remarks[remark].append(name)
        if result.null_count() > column.null_count():
            remarks["Marks such as '?' are read as missing"].append(name)
    notes += [f"{remark}: {listed(names)}." for remark, names in remarks.items() if remark]
    return frame.with_columns(typed)


def _distinct_values(column: pl.Series) -> pl.Series:
    distinct = column.unique(maintain_order=True).drop_nulls()
    return distinct.filter(~distinct.str.to_lowercase().is_in(NO_VALUE))


def _bare_figures(values: pl.Series) -> pl.Series:
    """Drop currency and percent signs, and spell negative numbers with a plain minus."""
    if not values.str.contains(r"[\p{Sc}%(\u2212]").any():
        return values
    return values.str.replace(UNIT, "").str.replace(r"^\((.*)\)$|^\u2212(.*)", "-${1}${2}")


def _fitting_marks(figures: pl.Series) -> list[str]:
    """Return the decimal marks with which every value is a number."""
    return [
        mark for mark, form in NUMBER.items() if len(figures) and figures.str.contains(form).all()
    ]


def _find_decimal(
    figures: dict[str, pl.Series], marks: dict[str, list[str]], separator: str | None
) -> str:
    """Return the decimal mark for values such as 1,234, going by the file's other columns."""
    evident = {fitting[0] for fitting in marks.values() if len(fitting) == 1}
    if len(evident) == 1:
        return evident.pop()
    # Only where commas may be decimal is there doubt, and about 1.234 only beside semicolons.
    if separator not in (None, ","):
        doubtful = "[.,]" if separator == ";" else ","
        for name in (name for name in marks if len(marks[name]) == 2):
            for value in figures[name].filter(figures[name].str.contains(doubtful)):
                raise InputError(
                    f"{value!r} in the column {name!r} could hold decimals or thousands. "
                    "Give the decimal mark: '.' or ','."
                )
    return "."


def _parse_numbers(figures: pl.Series, mark: str) -> pl.Series:
    plain = figures.str.replace_all(rf"[^\d{mark}eE-]", "").str.replace(",", ".", literal=True)
    whole = plain.cast(pl.Int64, strict=False)
    return plain.cast(pl.Float64, strict=False) if whole.has_nulls() else whole


def _parse_dates(values: pl.Series) -> tuple[pl.Series | None, str]:
    """Return the dates, if exactly one reading fits all values, and a remark if several do."""
    if values.is_empty() or not values.str.contains(r"\d{4}").all():
        return None, ""
    readings = []
    for day in DAYS:
        if values.head(1).str.to_date(day, strict=False, exact=False).has_nulls():
            continue
        forms = ["".join(form) for form in product([day], TIMES)]
        moments = pl.select(
            pl.coalesce(pl.lit(values).str.to_datetime(form, strict=False) for form in forms)
        ).to_series()
        if not moments.has_nulls():
            readings.append(moments)
    if not readings:
        return None, ""
    if not all(readings[0].equals(other) for other in readings):
        return None, "Kept as text, as either the day or the month could come first"
    days = readings[0].dt.date()
    return days if (days.cast(pl.Datetime) == readings[0]).all() else readings[0], ""


def _stray_word(values: pl.Series, figures: pl.Series, decimal: str) -> str:
    """Return a remark if a few values keep a column from being numeric."""
    strays = values.filter(~figures.str.contains(NUMBER[decimal]))
    if 0 < len(strays) < len(values) / 4:
        return f"Kept as text, as {listed(strays.head(1).to_list())} is not a number"
    return ""
