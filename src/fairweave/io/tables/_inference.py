"""Infer which of a file's columns of text hold numbers or dates."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from fairweave._compute.threads import each, use_threads
from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option
from fairweave.io.tables._dates import date_readings, without_midnights
from fairweave.io.tables._missing import MISSING
from fairweave.io.tables._numbers import CODE, DistinctValues, plain_numbers


def infer_types(
    cells: pl.DataFrame,
    text_columns: Collection[str],
    decimal: str | None,
    separator: str | None,
    notes: list[str],
) -> pl.DataFrame:
    """Return the cells with each column as numbers or dates, if all of its values allow it.

    `text_columns` stay as they are. Without `decimal`, the other numbers or the file's `separator`
    must show the decimal mark. Whatever is not obvious is added to `notes`.
    """
    # polars would take a name such as "*" for a pattern.
    columns = {column.name: column.alias("") for column in cells}
    names = [name for name in columns if name not in text_columns]
    with use_threads(-1):
        quickly_read = each(plain_numbers, [columns[name] for name in names])
    undecided = {}
    for name, numbers in zip(names, quickly_read, strict=True):
        if numbers is None:
            undecided[name] = DistinctValues.of(columns[name])
        else:
            columns[name] = numbers
    has_points = any(column.dtype == pl.Float64 for column in columns.values())
    decimal = decimal or _find_decimal_mark(undecided, has_points, separator)

    names_by_remark = defaultdict(list)
    for name, values in undecided.items():
        texts = columns[name]
        parsed, remark = _parse(values, decimal)
        if parsed is None:
            columns[name] = texts.replace(MISSING, None)
        else:
            columns[name] = texts.replace_strict(values.texts, parsed, default=None)
        if remark is not None:
            names_by_remark[remark].append(name)
        if columns[name].count() < texts.count():
            names_by_remark["Marks such as '?' are read as missing"].append(name)
    notes += [f"{remark}: {listed(names)}." for remark, names in names_by_remark.items()]
    return pl.DataFrame(columns)


def _parse(values: DistinctValues, decimal: str) -> tuple[pl.Series | None, str | None]:
    """Return the values as numbers or dates, or None if they stay text, and any remark on that."""
    if values.decimal_marks:
        if values.texts.str.contains(CODE).any():
            return None, "Kept as text, for leading zeros or many digits"
        mark = decimal if decimal in values.decimal_marks else values.decimal_marks[0]
        return values.to_numbers(mark), "Read with a decimal comma" if mark == "," else None

    readings = date_readings(values.texts)
    if not all(readings[0].equals(other) for other in readings):
        return None, "Kept as text, as either the day or the month could come first"
    if readings:
        return without_midnights(readings[0]), None

    strays = values.non_numbers(decimal)
    if 0 < len(strays) < len(values.texts) / 4:
        return None, f"Kept as text, as {listed([strays[0]])} is not a number"
    return None, None


def _find_decimal_mark(
    columns: dict[str, DistinctValues], has_points: bool, separator: str | None
) -> str:
    """Return the decimal mark for values such as 1,234, going by the file's other columns.

    `has_points` says whether a column outside `columns` has shown a decimal point.
    """
    evident = {each.decimal_marks[0] for each in columns.values() if len(each.decimal_marks) == 1}
    if has_points:
        evident.add(".")
    if len(evident) == 1:
        return evident.pop()
    if separator in (None, ","):
        return "."
    # Programs that write 1.234 for a thousand and more also separate with semicolons.
    doubtful_mark = "[.,]" if separator == ";" else ","
    for name, values in columns.items():
        doubtful = values.texts.filter(values.texts.str.contains(doubtful_mark))
        if len(values.decimal_marks) == 2 and len(doubtful):
            raise InputError(
                f"{doubtful[0]!r} in the column {name!r} could hold decimals or thousands. "
                "Give the decimal mark with ",
                Option("decimal"),
                ": '.' or ','.",
            )
    return "."
