"""Infer which of a file's columns of text hold numbers or dates."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from fairweave._compute.threads import each, use_own_threads
from fairweave._inputs.dates import without_midnights
from fairweave._inputs.group_labels import MISSING
from fairweave._inputs.numbers import DistinctValues, plain_numbers
from fairweave._inputs.spelling import infer_spelling, parse_spelled
from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError, Option

_ROWS_FOR_THREADS = 10_000
REMARKS = {
    "codes": "Kept as text, as they hold codes, with leading zeros, many digits or letters",
    "ambiguous dates": "Kept as text, as either the day or the month could come first",
    "short years": "Kept as text, as the years of their dates have only two digits",
}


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
    with use_own_threads(pl.thread_pool_size() if cells.height >= _ROWS_FOR_THREADS else 1):
        quickly_read = each(_numbers_or_values, [columns[name] for name in names])
    undecided = {}
    for name, found in zip(names, quickly_read, strict=True):
        if isinstance(found, DistinctValues):
            undecided[name] = found
        else:
            columns[name] = found
    has_points = any(column.dtype == pl.Float64 for column in columns.values())
    decimal = decimal or _find_decimal_mark(undecided, has_points, separator)

    names_by_remark = defaultdict(list)
    for name, values in undecided.items():
        texts = columns[name]
        parsed, remark = _parse(texts, values, decimal)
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


def _numbers_or_values(cells: pl.Series) -> pl.Series | DistinctValues:
    """Return a column of plain numbers as such, and any other as its distinct values."""
    numbers = plain_numbers(cells)
    return DistinctValues.of(cells) if numbers is None else numbers


def _parse(
    cells: pl.Series, values: DistinctValues, decimal: str
) -> tuple[pl.Series | None, str | None]:
    """Return the values as numbers or dates, or None if they stay text, and any remark on that."""
    spelling = infer_spelling(
        values, lambda texts: int(cells.is_in(texts.implode()).sum()), decimal
    )
    if spelling.notation is None:
        return None, REMARKS.get(spelling.kind)
    if spelling.has_strays:
        is_stray = parse_spelled(cells, spelling.notation).is_null()
        rows = (is_stray & cells.is_in(values.texts.implode())).arg_true()
        on_strays = (
            f"Holds {spelling.kind}s, and in {counted(len(rows), 'cell')} other text, which a "
            f"feature counts as missing (first in row {rows[0] + 1:,} of the data)"
        )
        if spelling.notation == "," and len(_doubtful_numbers(values, "[.,]")):
            # Only the file shows the decimal mark, so an encoder could not tell it from the text.
            return parse_spelled(values.texts, ","), on_strays
        return None, on_strays  # The column may be an id or a group, which must lose no cell.
    if spelling.parsed_dates is not None:
        return without_midnights(spelling.parsed_dates), None
    remark = "Read with a decimal comma" if spelling.notation == "," else None
    return values.to_numbers(spelling.notation), remark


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
        doubtful = _doubtful_numbers(values, doubtful_mark)
        if len(doubtful) and 2 * values.are_numbers(".").sum() > len(values.texts):
            raise InputError(
                f"{doubtful[0]!r} in the column {name!r} could hold decimals or thousands. "
                "Give the decimal mark with ",
                Option("decimal"),
                ": '.' or ','.",
            )
    return "."


def _doubtful_numbers(values: DistinctValues, mark: str) -> pl.Series:
    """Return the numbers that hold the pattern `mark`, unless another one settles what it means."""
    are_numbers = values.are_numbers(".")
    if not are_numbers.any() or not are_numbers.equals(values.are_numbers(",")):
        return values.texts.clear()
    return values.texts.filter(are_numbers & values.texts.str.contains(mark))
