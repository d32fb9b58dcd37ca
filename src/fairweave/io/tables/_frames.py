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
from fairweave.io.tables._arrow_types import as_categories, to_plain_type
from fairweave.io.tables._missing import MISSING

TableLike: TypeAlias = Any  # A path, or a data frame of any library that narwhals knows.

NOT_SINGLE = cs.nested() | cs.binary() | cs.object()  # Columns whose cells are not single values.
CATEGORIES = cs.categorical() | cs.enum()


def is_frame(source: TableLike) -> bool:
    """Tell whether `source` is given in memory, and not as a path."""
    return not isinstance(source, str | PathLike)


def table_name(source: TableLike) -> str:
    """Return what messages and reports call a table: its file's name, or "data frame"."""
    return "data frame" if is_frame(source) else Path(source).name


def to_polars(source: Any) -> pl.DataFrame:
    """Return a user's data frame as a polars one, with the same types."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if nw.dependencies.is_pandas_dataframe(source):
        return _from_pandas(source)
    frame = nw.from_native(source, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"A table must be a path or a data frame, not {type(source).__name__}.")
    return pl.DataFrame({column.name: to_plain_type(column) for column in frame.to_polars()})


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
    if column.dtype.name == "category":
        return _from_pandas_categories(column)
    if column.dtype.name.startswith("period"):
        column = column.dt.start_time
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


def _from_pandas_categories(column: Any) -> pl.Series:
    """Return categories by their texts: an Enum if they are ordered, or else a Categorical."""
    levels = as_categories(_from_pandas_column(column.cat.categories.to_series())).cast(pl.String)
    codes = pl.Series(column.cat.codes.to_numpy(), dtype=pl.Int64).replace(-1, None)
    distinct = levels.drop_nulls().unique(maintain_order=True)
    return levels.gather(codes).cast(pl.Enum(distinct) if column.cat.ordered else pl.Categorical)


def find_columns(wanted: Sequence[str | int], columns: Sequence[str]) -> set[str]:
    """Return the `columns` that are wanted by name, or by position from 0."""
    by_name = {find_name(name, columns, "column") for name in wanted if isinstance(name, str)}
    by_position = {name for position, name in enumerate(columns) if position in wanted}
    return by_name | by_position


def simplify_types(
    frame: pl.DataFrame, text_columns: Sequence[str | int], notes: list[str]
) -> pl.DataFrame:
    """Return the frame with only numbers, dates, text and declared categories.

    `text_columns` become text whatever their type. Missing cells become null.
    """
    if nested := frame.select(NOT_SINGLE).columns:
        notes.append(f"Left out, as their cells are not single values: {listed(nested)}.")
    frame = frame.drop(NOT_SINGLE).with_columns(cs.float().fill_nan(None))
    as_text = cs.by_name(find_columns(text_columns, frame.columns))
    frame = frame.with_columns(
        (as_text & cs.float()).cast(pl.String).str.strip_suffix(".0"),
        (as_text - cs.float()).cast(pl.String),
        (cs.decimal() - as_text).cast(pl.Float64),
        (~(as_text | cs.numeric() | cs.temporal() | CATEGORIES)).cast(pl.String),
    )
    cleaned = [_clean_text(cs.string() - as_text)]
    for name, dtype in frame.select(CATEGORIES).schema.items():
        if isinstance(dtype, pl.Enum):
            levels = pl.select(_clean_text(pl.lit(dtype.categories))).to_series()
            dtype = pl.Enum(levels.drop_nulls().unique(maintain_order=True))
        cleaned.append(_clean_text(cs.by_name(name).cast(pl.String)).cast(dtype))
    return frame.with_columns(cleaned)


def _clean_text(texts: pl.Expr) -> pl.Expr:
    return texts.str.strip_chars().replace(["", *MISSING], None)
