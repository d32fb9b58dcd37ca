"""A table cut into runs of rows, each of which reads itself, here or on a worker."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import polars.selectors as cs

from fairweave.errors import InputError
from fairweave.io.tables._errors import NO_ROWS, CellError, reading
from fairweave.io.tables._frames import TableLike, is_frame, table_name, to_polars
from fairweave.io.tables._parquet import count_rows, is_parquet, parquet_files, scan_parquet


@dataclass(frozen=True, eq=False)
class Chunk(ABC):
    """A run of a table's rows. It can be sent to a worker.

    Attributes
    ----------
    first_row : int
        Where the run begins in the whole table, counted from 0.
    n_rows : int
    """

    first_row: int
    n_rows: int

    @abstractmethod
    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Return the rows, with the types in which they are stored. By default, all columns."""

    @abstractmethod
    def locate(self, error: CellError) -> CellError:
        """Return an error about one of the chunk's rows, with the row as the user can find it."""

    def head(self, n_rows: int) -> pl.DataFrame:
        """Return the first rows, without reading the others."""
        return replace(self, n_rows=min(n_rows, self.n_rows)).read()


@dataclass(frozen=True, eq=False)
class FrameChunk(Chunk):
    """Rows that are in memory, and travel with the chunk."""

    rows: pl.DataFrame

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        rows = self.rows.head(self.n_rows)
        return rows if columns is None else rows.select(cs.by_name(columns))

    def locate(self, error: CellError) -> CellError:
        return error.shifted(self.first_row)


@dataclass(frozen=True, eq=False)
class ParquetChunk(Chunk):
    """Rows that stay on disk, from `first_row_in_file` on. Every worker must see `path`."""

    path: Path
    first_row_in_file: int

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with _scan_file(self.path) as scan:
            rows = scan.slice(self.first_row_in_file, self.n_rows)
            frame = (rows if columns is None else rows.select(cs.by_name(columns))).collect()
        if len(frame) != self.n_rows:
            raise InputError(f"{self.path.name!r} changed while it was read. Try again.")
        return frame

    def locate(self, error: CellError) -> CellError:
        return error.shifted(self.first_row_in_file, self.path.name)


def is_typed(source: TableLike) -> bool:
    """Tell whether `source` is a data frame or Parquet, whose columns bring their own types."""
    return is_frame(source) or is_parquet(source)


def split_into_chunks(source: TableLike, n_rows: int) -> list[Chunk]:
    """Cut a typed table into chunks. The cut does not depend on the workers, so no result does.

    Parameters
    ----------
    source : path-like or data frame
        A data frame, a Parquet file, or a folder of such files, which are taken in order of
        name. Only the files' footers are read.
    n_rows : int
        The most rows in a chunk.

    Returns
    -------
    list of Chunk
        At least one.

    Examples
    --------
    >>> import polars as pl
    >>> chunks = split_into_chunks(pl.DataFrame({"x": [5, 6, 7]}), 2)
    >>> [(chunk.first_row, chunk.read()["x"].to_list()) for chunk in chunks]
    [(0, [5, 6]), (2, [7])]
    """
    if is_frame(source):
        slices = enumerate(to_polars(source).iter_slices(n_rows))
        chunks: list[Chunk] = [FrameChunk(at * n_rows, len(rows), rows) for at, rows in slices]
    else:
        chunks = list(_parquet_chunks(Path(source).resolve(), n_rows))
    if not chunks:
        raise InputError(f"Cannot read {table_name(source)!r}. {NO_ROWS}")
    return chunks


def _parquet_chunks(path: Path, chunk_rows: int) -> Iterator[Chunk]:
    """Yield the chunks of a file, or of each file in a folder. No chunk spans two files."""
    rows_before = 0
    for file in parquet_files(path) if path.is_dir() else [path]:
        with _scan_file(file) as scan:
            file_rows = count_rows(scan)
            schema = scan.collect_schema()
        if rows_before == 0:
            first_file, first_schema = file, schema
        elif file_rows and schema != first_schema:
            raise InputError(
                f"{file.name!r} and {first_file.name!r} differ in their columns or types. "
                "Keep only one table in the folder."
            )
        for start in range(0, file_rows, chunk_rows):
            yield ParquetChunk(rows_before + start, min(chunk_rows, file_rows - start), file, start)
        rows_before += file_rows


@contextmanager
def _scan_file(path: Path) -> Iterator[pl.LazyFrame]:
    if not path.is_file():
        raise InputError(f"Cannot find {str(path)!r}. Every worker must see it at that path.")
    with reading(path.name), scan_parquet(path) as scan:
        yield scan
