"""Users' own vectors, and arrays of images: NumPy's files and Parquet."""

from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.wording import counted, find_name, fold, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.networks._nodes import ID_NAMES, positions
from fairweave.io.tables._limits import check_shape, check_size
from fairweave.io.tables._read import PARQUET


def read_embeddings(
    path: Place,
    n_rows: int,
    *,
    id: str | None = None,
    ids: Sequence[str] | pl.Series | None = None,
) -> np.ndarray:
    """Read one vector, or one image, for each row of a table.

    Parameters
    ----------
    path : path-like
        A .npy file, or Parquet with one list column or else with columns of numbers.
    n_rows : int
        The number of rows in the table.
    id : str, optional
        The name of the table's id column. It never becomes a feature.
    ids : sequence of str, optional
        The table's ids. If the file has the column `id`, its rows are found by them.
        Otherwise its rows pair with the table's in order.

    Returns
    -------
    ndarray
        Of shape (n_rows, n_features). A .npy file with 3 or 4 dimensions keeps them: it holds
        images for `preprocessing.ImageEncoder`.

    Raises
    ------
    InputError
        If the file is unreadable, lacks a row, or holds anything but finite numbers.
    """
    path = Path(path)
    try:
        with path.open("rb") as file:
            start = file.read(6)
        if start.startswith(PARQUET):
            values = _read_parquet(path, id, ids)
        elif start == np.lib.format.MAGIC_PREFIX:
            values = _read_npy(path)
        else:
            raise InputError("It is neither .npy nor Parquet. Save it with numpy.save.")
        if len(values) != n_rows:
            raise InputError(
                f"It has {counted(len(values), 'row')}, but the table {n_rows:,}. "
                "It needs one for each, in the same order."
            )
        finite = np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
        if not finite.all():
            raise InputError(
                f"It has an empty, NaN or infinite value for data row {finite.argmin() + 1:,}. "
                "Fill it, or drop the row."
            )
        return values
    except InputError as error:
        cause = str(error)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        cause = "The Parquet file is damaged. Get a new copy."
    except OSError as error:
        cause = f"{error.strerror or 'It is damaged'}. Check the path."
    raise InputError(f"Cannot read {path.name!r}. {cause}")


def _read_npy(path: Path) -> np.ndarray:
    try:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, TokenError) as error:
        raise InputError("It is damaged, or holds Python objects. Save plain numbers.") from error
    if mapped.dtype.kind not in "biuf" or not 2 <= mapped.ndim <= 4 or mapped.size == 0:
        raise InputError(
            f"It holds {mapped.dtype.name} in the shape {mapped.shape}. Save numbers in the shape "
            "(rows, features), or (rows, height, width[, channels]) for images."
        )
    check_size(cells=mapped.size)
    return np.array(mapped)


def _read_parquet(path: Path, id: str | None, ids: Sequence[str] | pl.Series | None) -> np.ndarray:
    scan = pl.scan_parquet(path, glob=False)
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    if id is not None and fold(id) in map(fold, frame.columns):
        key = frame.drop_in_place(find_name(id, frame.columns, "column"))
        frame = frame if ids is None else frame[_rows(key, pl.Series(ids).cast(pl.String))]
    elif keys := [name for name in frame.columns if fold(name).replace("_", "") in ID_NAMES]:
        raise InputError(
            f"It has ids in {keys[0]!r}. Name the table's id column, called alike in both files."
        )
    lists = frame.select(cs.list() | cs.array())
    if lists.width > 1:
        raise InputError(f"The vectors could be in any of {listed(lists.columns)}. Keep one.")
    if lists.width:
        return _stack(lists.to_series())
    frame = frame.drop(cs.matches(r"^__index_level_\d+__$"))  # The index that pandas adds.
    numbers = frame.select(cs.float()) if frame.select(cs.float()).width else frame
    if others := [name for name in frame.columns if name not in numbers.select(cs.numeric())]:
        raise InputError(f"Unlike a vector's numbers: {listed(others)}. Drop, or name as the id.")
    if frame.width == 0:
        raise InputError("It has no column of numbers.")
    return frame.cast(pl.Float64).to_numpy(order="c")


def _rows(key: pl.Series, ids: pl.Series) -> pl.Series:
    """Return the row of the file that belongs to each id."""
    if key.dtype.is_nested():
        raise InputError(f"{key.name!r} holds no single ids. Name another id column.")
    texts = key.cast(pl.String).str.strip_chars()
    texts = texts.str.strip_suffix(".0") if key.dtype.is_float() else texts
    if repeated := texts.filter(texts.is_duplicated()).drop_nulls().unique().sort().to_list():
        raise InputError(f"It repeats {listed(repeated, 3)} in {key.name!r}. Give each id one row.")
    rows = positions(ids.str.strip_chars(), texts)
    if lacking := ids.filter(rows.is_null()).fill_null("").to_list():
        raise InputError(f"It lacks {listed(lacking, 3)} in {key.name!r}. Add a row for each id.")
    return rows


def _stack(column: pl.Series) -> np.ndarray:
    column = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = column.list.len().fill_null(0)
    if not column.dtype.inner.is_numeric():  # type: ignore[attr-defined]
        raise InputError(f"{column.name!r} holds no flat lists of numbers.")
    if lengths.n_unique() != 1 or lengths[0] == 0:
        raise InputError(f"The lists in {column.name!r} are empty or differ in length.")
    return column.cast(pl.Array(pl.Float64, lengths[0])).to_numpy()
