"""From columns of text to numbers and dates."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from fairweave._compute.threads import each, use_threads
from fairweave._inputs.wording import listed
from fairweave.errors import InputError

MISSING = ["?", "nan", "NaN", "#N/A"]
# Among numbers and dates these mean "no value". Among words they may be real: NA is Namibia.
NO_VALUE = ["?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "n.a.", "<na>", "nan"]
NO_VALUE += ["nat", "null", "none", "missing", "\\n"]
NO_VALUE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!"]
FLAGS = {"0": "false", "0.0": "false", "1": "true", "1.0": "true"}

UNIT = r"\s*[\p{Sc}%]\s*"
NEGATIVE = r"^\((.*)\)$|^\u2212(.*)|(.*\d)-$"
NUMBER = {
    mark: rf"""(?x) ^ [+-]? (?:
        (?: [0-9]+ | [1-9][0-9]{{0,2}} (?:{gap}[0-9]{{2,3}})* {gap}[0-9]{{3}} ) (?:[{mark}][0-9]*)?
        | [{mark}][0-9]+
    ) (?:[eE][+-]?[0-9]+)? $"""
    for mark, gap in [(".", r"[,'\u2019\s]"), (",", r"[.'\u2019\s]")]
}
DECIMAL_POINT = r"\.(?:\d{1,2}|\d{4,})$"  # a point that cannot mark thousands
CODE = r"^(?:0\d+|\d{19,})$"  # as a number it would lose its leading zeros or its last digits

DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y"]
DAYS += ["%m-%d-%Y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y"]
TIMES = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"]
ZONED_TIMES = [" %H:%M%#z", " %H:%M:%S%.f%#z"]
ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?))$"


@dataclass(frozen=True)
class _Values:
    """The distinct values of a column, and the decimal marks with which all are numbers."""

    texts: pl.Series
    figures: pl.Series
    marks: list[str]


def infer_types(
    frame: pl.DataFrame,
    keep: Collection[str],
    decimal: str | None,
    separator: str | None,
    notes: list[str],
) -> pl.DataFrame:
    """Type every column that is not in `keep`, if all of its values allow it."""
    # polars would take a name such as "*" for a pattern.
    columns = {column.name: column.alias("") for column in frame}
    surveyed = {}
    names = [name for name in columns if name not in keep]
    with use_threads(-1):
        plain = each(_plain_numbers, map(columns.__getitem__, names))
    for name, numbers in zip(names, plain, strict=True):
        if numbers is None:
            surveyed[name] = _survey(columns[name])
        else:
            columns[name] = numbers
    has_points = any(column.dtype == pl.Float64 for column in columns.values())
    decimal = decimal or _find_decimal(surveyed, has_points, separator)

    remarks = defaultdict(list)
    for name, values in surveyed.items():
        column = columns[name]
        parsed, remark = _parse(values, decimal)
        if parsed is None:
            columns[name] = column.replace(MISSING, None)
        else:
            columns[name] = column.replace_strict(values.texts, parsed, default=None)
        remarks[remark].append(name)
        if columns[name].count() < column.count():
            remarks["Marks such as '?' are read as missing"].append(name)
    notes += [f"{remark}: {listed(names)}." for remark, names in remarks.items() if remark]
    return pl.DataFrame(columns)


def _plain_numbers(column: pl.Series) -> pl.Series | None:
    """Take the quick way, if every value is a number as programs write it, beyond doubt."""
    numbers = None
    if not column.head(8).str.contains(DECIMAL_POINT).any():  # A glance settles most columns.
        numbers = column.cast(pl.Int64, strict=False)
    if numbers is None or (
        numbers.count() < column.count() and column.str.contains(DECIMAL_POINT).any()
    ):
        numbers = column.cast(pl.Float64, strict=False)
    if not numbers.is_finite().sum() == column.count() > 0:
        return None
    suspects = column.str.starts_with("0") | (column.str.len_bytes() >= 19)
    return (
        None
        if column.filter(suspects & (numbers.floor() == numbers)).str.contains(CODE).any()
        else numbers
    )


def _survey(column: pl.Series) -> _Values:
    texts = column.unique(maintain_order=True).drop_nulls()
    figures = texts = texts.filter(~texts.str.to_lowercase().is_in(NO_VALUE))
    if texts.str.contains(r"[$%([:^ascii:]]|-$").any():
        figures = texts.str.normalize("NFKC").str.replace(UNIT, "")
        figures = figures.str.replace(NEGATIVE, "-${1}${2}${3}")
    marks = [mark for mark, form in NUMBER.items() if figures.str.contains(form).all()]
    return _Values(texts, figures, marks if len(texts) else [])


def _parse(values: _Values, decimal: str) -> tuple[pl.Series | None, str]:
    """Return the values as numbers or dates, or None if they stay text, and any remark."""
    if not values.marks:
        dates, remark = _parse_dates(values.texts)
        return dates, remark or _stray_word(values, decimal)
    if values.texts.str.contains(CODE).any():
        return None, "Kept as text, for leading zeros or many digits"
    mark = decimal if decimal in values.marks else values.marks[0]
    return _parse_numbers(values.figures, mark), "Read with a decimal comma" * (mark == ",")


def _find_decimal(surveyed: dict[str, _Values], has_points: bool, separator: str | None) -> str:
    """Return the decimal mark for values such as 1,234, going by the file's other columns."""
    evident = {values.marks[0] for values in surveyed.values() if len(values.marks) == 1}
    if has_points:
        evident.add(".")
    if len(evident) == 1:
        return evident.pop()
    if separator in (None, ","):
        return "."
    # Programs that write 1.234 for a thousand and more also separate with semicolons.
    doubtful = "[.,]" if separator == ";" else ","
    for name, values in surveyed.items():
        doubts = values.texts.filter(values.texts.str.contains(doubtful))
        if len(values.marks) == 2 and len(doubts):
            raise InputError(
                f"{doubts[0]!r} in the column {name!r} could hold decimals or thousands. "
                "Give the decimal mark: '.' or ','."
            )
    return "."


def _parse_numbers(figures: pl.Series, mark: str) -> pl.Series:
    plain = figures.str.replace_all(rf"[^0-9{mark}eE-]", "").str.replace(",", ".", literal=True)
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
        if not (moments := _moments(values, day)).has_nulls():
            readings.append(moments)
    if not readings:
        return None, ""
    if not all(readings[0].equals(other) for other in readings):
        return None, "Kept as text, as either the day or the month could come first"
    days = readings[0].dt.date()
    return days if (days.cast(pl.Datetime) == readings[0]).all() else readings[0], ""


def _moments(values: pl.Series, day: str) -> pl.Series:
    """Read dates whose days have this form. A time with an offset is turned into UTC."""
    values, times = values.str.replace(r"(\d)T(\d)", "${1} ${2}"), TIMES
    if values.str.contains(ZONE).any():
        values, times = values.str.replace(ZONE, "${1}${2}"), TIMES + ZONED_TIMES
    readings = (pl.lit(values).str.to_datetime(day + time, strict=False) for time in times)
    return pl.select(pl.coalesce(way.dt.replace_time_zone(None) for way in readings)).to_series()


def stray_words(column: pl.Series) -> list[str]:
    """Return the values that are neither numbers nor marks of a missing value."""
    values = _survey(column.alias(""))
    strays = (values.texts.filter(~values.figures.str.contains(form)) for form in NUMBER.values())
    return min(strays, key=len).to_list()


def _stray_word(values: _Values, decimal: str) -> str:
    """Return a remark if a few values keep a column from being numeric."""
    strays = values.texts.filter(~values.figures.str.contains(NUMBER[decimal]))
    if 0 < len(strays) < len(values.texts) / 4:
        return f"Kept as text, as {listed([strays[0]])} is not a number"
    return ""


def kind_of(column: pl.Series, cells: pl.Series) -> str:
    """Return "text", "number", "any", or for dates the form of their days, such as "%d/%m/%Y"."""
    if column.dtype == pl.String:
        return "text"
    if column.dtype not in (pl.Date, pl.Datetime):
        return "number" if column.dtype.is_numeric() else "any"
    texts = cells.filter(column.is_not_null()).unique().cast(pl.String)
    return next((day for day in DAYS if not _moments(texts, day).has_nulls()), DAYS[0])


def is_kind(column: pl.Series, kind: str) -> bool:
    """Say whether a column's type is this `kind_of` already."""
    dtype = column.dtype
    kinds = {"any": True, "flag": True, "text": dtype == pl.String, "number": dtype.is_numeric()}
    return kinds.get(kind, dtype.is_temporal())


def as_kind(column: pl.Series, kind: str, notes: list[str]) -> pl.Series:
    """Return a column as a `kind_of` another table's, which its own cells may not have shown.

    The kind "flag" is text that says true or false.
    """
    if kind in ("text", "flag"):
        texts = column.cast(pl.String).replace(MISSING, None)
        return texts.replace(FLAGS) if kind == "flag" else texts
    if is_kind(column, kind):
        return column
    values = _survey(column.cast(pl.String).alias(""))
    texts, figures = values.texts, values.figures
    if kind == "number":
        fits = {mark: figures.str.contains(form) for mark, form in NUMBER.items()}
        mark = max(fits, key=lambda mark: fits[mark].sum())
        parsed = _parse_numbers(figures, mark).set(~fits[mark], None)
    else:
        parsed = _moments(texts, kind)
    strays = texts.filter(parsed.is_null()).to_list()
    wanted = "numbers" if kind == "number" else f"dates like {date(2024, 1, 31).strftime(kind)}"
    if 2 * len(strays) > len(texts):
        raise InputError(
            f"The model knows {column.name!r} as {wanted}, but it holds {listed(strays)}. "
            "Correct or empty those cells."
        )
    missing = f", with {listed(strays)} as missing" if strays else ""
    notes.append(f"Read {column.name!r} as {wanted}, as the model knows it{missing}.")
    return column.cast(pl.String).replace_strict(
        texts, parsed, default=None, return_dtype=parsed.dtype
    )
