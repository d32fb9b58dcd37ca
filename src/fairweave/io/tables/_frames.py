"""Tables that bring their own types: users' data frames, and the rows of a Parquet file."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.wording import find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._missing import MISSING

TableLike: TypeAlias = Any  # A path, or a data frame of any library that narwhals knows.

NOT_SINGLE = cs.nested() | cs.binary() | cs.object()  # Columns whose cells are not single values.


def is_frame(source: TableLike) -> bool:
    """Tell whether `source` is given in memory, and not as a path."""
    return not isinstance(source, str | PathLike)


def table_name(source: TableLike) -> str:
    """Return what messages and reports call a table: its file's name, or "data frame"."""
    return "data frame" if is_frame(source) else Path(source).name


def to_polars(source: Any) -> pl.DataFrame:
    """Return a user's data frame as a polars one, with the same types."""
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if nw.dependencies.is_pandas_dataframe(source):
        return _from_pandas(source)
    frame = nw.from_native(source, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"A table must be a path or a data frame, not {type(source).__name__}.")
    return frame.to_polars()


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, since `polars.from_pandas` needs pyarrow for text.

    The levels of the index that have names come first, as columns.
    """
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    names = Counter(map(str, frame.columns))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"The data frame has several columns named {listed(repeated)}. Keep one.")
    return pl.DataFrame({str(name): _from_pandas_column(column) for name, column in frame.items()})


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype.kind == "M" and column.dt.tz is not None:
        column = column.dt.tz_convert(None)  # To UTC.
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        return pl.Series(column.dt.as_unit("us").to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    cells = column.astype(object).where(column.notna(), None).tolist()
    converted = pl.Series(cells, strict=False)
    if converted.dtype == pl.Object or converted.count() < column.count():
        # polars has no type for these cells, such as intervals, or for this mix of them.
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return converted


def find_columns(wanted: Sequence[str | int], columns: Sequence[str]) -> set[str]:
    """Return the `columns` that are wanted by name, or by position from 0."""
    by_name = {find_name(name, columns, "column") for name in wanted if isinstance(name, str)}
    by_position = {name for position, name in enumerate(columns) if position in wanted}
    return by_name | by_position


def simplify_types(
    frame: pl.DataFrame, text_columns: Sequence[str | int], notes: list[str]
) -> pl.DataFrame:
    """Return the frame with only the types that a text file gives: numbers, dates and text.

    `text_columns` become text whatever their type. Missing cells become null.
    """
    if nested := frame.select(NOT_SINGLE).columns:
        notes.append(f"Left out, as their cells are not single values: {listed(nested)}.")
    frame = frame.drop(nested).with_columns(cs.float().fill_nan(None))
    as_text = cs.by_name(find_columns(text_columns, frame.columns))
    frame = frame.with_columns(
        (as_text & cs.float()).cast(pl.String).str.strip_suffix(".0"),
        (as_text - cs.float()).cast(pl.String),
        (cs.decimal() - as_text).cast(pl.Float64),
        (~(as_text | cs.numeric() | cs.temporal())).cast(pl.String),
    )
    other_text = cs.string() - as_text
    return frame.with_columns(other_text.str.strip_chars().replace(["", *MISSING], None))
