"""Tables that bring their own types: users' data frames, and the rows of a Parquet file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.group_labels import MISSING
from fairweave._inputs.wording import find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._arrow_types import as_categories, to_plain_type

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
    try:
        columns = frame.to_polars()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            "A column has a type that polars lacks. Save the table as Parquet, and give its path."
        ) from error
    return pl.DataFrame({column.name: to_plain_type(column) for column in columns})


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, since `polars.from_pandas` needs pyarrow for text.

    The levels of the index that have names come first, as columns.
    """
    columns = [(str(name), column) for name, column in frame.items()]
    columns = [*_index_columns(frame), *columns]
    names = Counter(name for name, _ in columns)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"The data frame has several columns named {listed(repeated)}. Keep one.")
    return pl.DataFrame({name: _from_pandas_column(column) for name, column in columns})


def _index_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """Yield the named levels of the index. Of a level and a column of one name, the column wins."""
    for position, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield str(name), frame.index.get_level_values(position).to_series()


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype.name == "category":
        return _from_pandas_categories(column)
    if column.dtype.name.startswith("period"):
        column = column.dt.start_time
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)  # To UTC.
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        return pl.Series(column.dt.as_unit("us").to_numpy())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        is_too_wide = column.dtype.itemsize > 8
        return pl.Series(column.to_numpy(np.float64 if is_too_wide else None))
    cells = column.astype(object).where(column.notna(), None).tolist()
    try:
        return _from_objects(cells)
    except UnicodeEncodeError as error:
        raise InputError(
            f"The column {column.name!r} holds text that was decoded wrongly. Read it again."
        ) from error


def _from_objects(cells: list) -> pl.Series:
    """Return Python objects in the type that they share, or else as text."""
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(each, np.number) for each in types):
        # polars would cut all numbers to the type of the first.
        cells = [cell.item() if isinstance(cell, np.number) else cell for cell in cells]
    if any(issubclass(each, np.ndarray) for each in types) and type(None) in map(type, cells):
        cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    are_dates = {issubclass(each, date) for each in types}
    if len(are_dates) < 2:  # Among numbers, polars would make numbers of dates.
        converted = pl.Series(cells, strict=False)
        n_filled = sum(cell is not None for cell in cells) if converted.has_nulls() else 0
        if converted.dtype != pl.Object and converted.count() >= n_filled:
            return converted
    # polars has no type for these cells, such as intervals, or for this mix of them.
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _from_pandas_categories(column: Any) -> pl.Series:
    """Return categories by their texts: an Enum if they are ordered, or else a Categorical."""
    levels = _from_pandas_column(column.cat.categories.to_series())
    if levels.dtype.is_nested() or levels.dtype in (pl.Binary, pl.Duration):
        levels = pl.Series(list(map(str, column.cat.categories)))
    levels = as_categories(levels).cast(pl.String)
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
    wanted = find_columns(text_columns, frame.columns)
    as_text = cs.by_name(wanted)
    frame = frame.with_columns(
        (as_text & cs.binary()).bin.encode("hex"),  # Parquet stores a UUID as 16 bytes.
        (as_text & cs.duration()).dt.to_string(),
        cs.by_dtype(pl.Float16).cast(pl.Float32),
    )
    if nested := frame.select(NOT_SINGLE).columns:
        needed = [name for name in nested if name in wanted or len(nested) == frame.width]
        if needed:
            raise InputError(f"The cells of {listed(needed)} are not single values. Unnest them.")
        notes.append(f"Left out, as their cells are not single values: {listed(nested)}.")
    frame = frame.drop(NOT_SINGLE).with_columns(cs.float().fill_nan(None))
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
