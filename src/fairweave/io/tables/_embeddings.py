"""Users' own vectors, and arrays of images: NumPy's files, Parquet and data frames."""

from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.row_counters import INDEX_NAME
from fairweave._inputs.wording import counted, find_name, fold, listed
from fairweave.errors import InputError
from fairweave.io._ids import ID_NAMES, check_ids, join_ids
from fairweave.io.tables._errors import reading
from fairweave.io.tables._frames import TableLike, is_frame, table_name, to_polars
from fairweave.io.tables._limits import check_size
from fairweave.io.tables._parquet_dataset import ParquetDataset, is_parquet
from fairweave.io.tables._table import as_text

PANDAS_INDEX = cs.matches(f"^(?:{INDEX_NAME.pattern})$")


def read_embeddings(
    path: TableLike,
    n_rows: int,
    *,
    id: str | None = None,
    ids: Sequence[str] | pl.Series | None = None,
) -> np.ndarray:
    """Read one vector, or one image, for each row of a table.

    Parameters
    ----------
    path : path-like or data frame
        A .npy file, or else Parquet or a data frame with one list column or columns of numbers.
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

    Examples
    --------
    >>> import polars as pl
    >>> pl.DataFrame({"id": ["b", "a"], "v": [[1.0, 2.0], [3.0, 4.0]]}).write_parquet("v.parquet")
    >>> read_embeddings("v.parquet", 2, id="id", ids=["a", "b"]).tolist()
    [[3.0, 4.0], [1.0, 2.0]]
    """
    with reading(table_name(path)):
        content = to_polars(path) if is_frame(path) else _read_file(Path(path))
        if isinstance(content, pl.DataFrame):
            content = _vectors_in(_in_order_of_ids(content, id, ids))
        if len(content) != n_rows:
            raise InputError(
                f"It has {counted(len(content), 'row')}, but the table {n_rows:,}. "
                "It needs one for each, in the same order."
            )
        is_finite = np.isfinite(content).all(axis=tuple(range(1, content.ndim)))
        if not is_finite.all():
            raise InputError(
                f"It has an empty, NaN or infinite value for data row {is_finite.argmin() + 1:,}. "
                "Fill it, or drop the row."
            )
        return content


def _read_file(path: Path) -> np.ndarray | pl.DataFrame:
    """Return the array of a .npy file, or the frame of a Parquet file or folder."""
    if is_parquet(path):
        return ParquetDataset.open(path).read()
    try:
        with path.open("rb") as file:
            signature = file.read(len(np.lib.format.MAGIC_PREFIX))
        if signature == np.lib.format.MAGIC_PREFIX:
            return _read_npy(path)
    except OSError as error:
        raise InputError(f"{error.strerror or 'It is damaged'}. Check the path.") from error
    raise InputError("It is neither .npy nor Parquet. Save it with numpy.save.")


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


def _in_order_of_ids(
    frame: pl.DataFrame, id: str | None, ids: Sequence[str] | pl.Series | None
) -> pl.DataFrame:
    """Return the frame without its column `id`, if it has one, and then with a row for each id."""
    if id is None or fold(id) not in map(fold, frame.columns):
        if like_ids := [name for name in frame.columns if fold(name).replace("_", "") in ID_NAMES]:
            raise InputError(
                f"It has ids in {like_ids[0]!r}. "
                "Name the table's id column, called alike in both files."
            )
        return frame
    id = find_name(id, frame.columns, "column")
    id_column = frame[id].alias("id")
    frame = frame.drop(cs.by_name(id))
    if ids is None:
        return frame
    if id_column.dtype.is_nested() or id_column.dtype in (pl.Binary, pl.Object):
        raise InputError(f"{id!r} holds no single ids. Name another id column.")
    rows_with_id = id_column.is_not_null().arg_true()
    known = as_text(id_column.drop_nulls()).str.strip_chars()
    check_ids(known, "embeddings")
    wanted = pl.Series(ids).cast(pl.String).str.strip_chars()
    found = join_ids(wanted, known, ids_in="table", known_in="embeddings", min_matches=len(wanted))
    return frame[rows_with_id.gather(found)]


def _vectors_in(frame: pl.DataFrame) -> np.ndarray:
    """Return the frame's one column of lists, or else all of its columns, as rows of floats."""
    lists = frame.select(cs.list() | cs.array())
    if lists.width > 1:
        raise InputError(f"The vectors could be in any of {listed(lists.columns)}. Keep one.")
    if lists.width == 1:
        return _stack(lists.to_series())
    frame = frame.drop(PANDAS_INDEX)
    # Integers among floats are likely to be labels.
    numeric = frame.select(cs.float()).columns or frame.select(cs.numeric()).columns
    if others := sorted(set(frame.columns) - set(numeric), key=frame.get_column_index):
        raise InputError(f"Unlike a vector's numbers: {listed(others)}. Drop, or name as the id.")
    if frame.width == 0:
        raise InputError("It has no column of numbers.")
    return frame.cast(pl.Float64).to_numpy(order="c")


def _stack(column: pl.Series) -> np.ndarray:
    """Return a column of equally long lists as a matrix."""
    name = column.name
    column = column.alias("vectors")
    column = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = column.list.len().fill_null(0)
    if not column.dtype.inner.is_numeric():  # type: ignore[attr-defined]
        raise InputError(f"{name!r} holds no flat lists of numbers.")
    if lengths.n_unique() != 1 or lengths[0] == 0:
        raise InputError(f"The lists in {name!r} are empty or differ in length.")
    return column.cast(pl.Array(pl.Float64, lengths[0])).to_numpy()
