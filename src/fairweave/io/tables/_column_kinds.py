"""Read a few new rows with the column types of the table that a model was fitted on.

A column's kind is a string, which model files hold: "text", "number", "any", or for dates one
of the formats in `DAYS`. The kind "flag" is text that says true or false.
"""

from datetime import date

import polars as pl

from fairweave._inputs.dates import DAYS, parse_datetimes
from fairweave._inputs.group_labels import MISSING
from fairweave._inputs.numbers import DistinctValues
from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError

FLAGS = {"0": "false", "0.0": "false", "1": "true", "1.0": "true"}


def kind_of(column: pl.Series, cells: pl.Series) -> str:
    """Return the kind of a table's `column`. Its `cells`, as typed, show the format of dates."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    if column.dtype not in (pl.Date, pl.Datetime):
        return "number" if column.dtype.is_numeric() else "any"
    texts = cells.filter(column.is_not_null()).unique().cast(pl.String)
    return next((day for day in DAYS if not parse_datetimes(texts, day).has_nulls()), DAYS[0])


def is_kind(column: pl.Series, kind: str) -> bool:
    """Tell whether a column's type suits `kind`, so that each chunk can be converted alone."""
    if kind in ("any", "flag"):
        return True
    if kind == "text":
        return column.dtype == pl.String
    return column.dtype.is_numeric() if kind == "number" else column.dtype.is_temporal()


def as_kind(
    column: pl.Series, kind: str, notes: list[str], decimal: str | None = None
) -> pl.Series:
    """Convert a column to a kind that its own cells may not have shown.

    Values that do not fit become null, and are added to `notes`. If most do not, that is an error.
    `decimal` is the mark for numbers that could have either.
    """
    if kind in ("text", "flag"):
        texts = column.cast(pl.String).replace(MISSING, None)
        return texts.replace(FLAGS) if kind == "flag" else texts
    if is_kind(column, kind):
        return column

    texts = column.cast(pl.String)
    values = DistinctValues.of(texts)
    if kind == "number":
        parsed = values.numbers_or_nulls(values.best_decimal_mark(decimal or "."))
        wanted = "numbers"
    else:
        parsed = parse_datetimes(values.texts, kind)
        wanted = f"dates like {date(2024, 1, 31).strftime(kind)}"
    strays = values.texts.filter(parsed.is_null()).to_list()
    if 2 * len(strays) > len(values.texts):
        raise InputError(
            f"The model knows {column.name!r} as {wanted}, but it holds {listed(strays)}. "
            "Correct or empty those cells."
        )
    n_cells = int(texts.is_in(strays).sum()) if strays else 0
    missing = f", with the other text in {counted(n_cells, 'cell')} as missing" if strays else ""
    notes.append(f"Read {column.name!r} as {wanted}, as the model knows it{missing}.")
    return texts.replace_strict(values.texts, parsed, default=None, return_dtype=parsed.dtype)
