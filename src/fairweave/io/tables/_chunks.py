"""A table cut into runs of rows, each of which reads itself, here or on a worker."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import polars.selectors as cs

from fairweave.io.tables._errors import NO_ROWS, CellError, NoRowsError, reading
from fairweave.io.tables._frames import TableLike, is_frame, table_name, to_polars
from fairweave.io.tables._parquet_dataset import ParquetDataset, ParquetPart, is_parquet
from fairweave.io.tables._pattern_names import escape_names, escaped_names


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
    """Rows that stay on disk, from `first_row_in_file` on. Every worker must see the file."""

    part: ParquetPart
    first_row_in_file: int

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        stored = list(self.part.schema)
        if columns is not None:
            stored_name = dict(zip(escaped_names(stored), stored, strict=True))
            stored = [stored_name[name] for name in columns]
        rows = self.part.read(stored, self.first_row_in_file, self.n_rows)
        rows.columns = escaped_names(stored) if columns is None else columns
        return rows

    def locate(self, error: CellError) -> CellError:
        return error.shifted(self.first_row_in_file, self.part.name)


def is_typed(source: TableLike) -> bool:
    """Tell whether `source` is a data frame or Parquet, whose columns bring their own types."""
    return is_frame(source) or is_parquet(source)


def split_into_chunks(
    source: TableLike, n_rows: int, notes: list[str] | None = None
) -> list[Chunk]:
    """Cut a typed table into chunks. The cut does not depend on the workers, so no result does.

    Parameters
    ----------
    source : path-like or data frame
        A data frame, a Parquet file, or a folder of such files, which are taken in order of
        name. Only the files' footers are read.
    n_rows : int
        The most rows in a chunk.
    notes : list of str, optional
        Gains a sentence for each decision, such as on a column that cannot be read.

    Returns
    -------
    list of Chunk
        At least one. Their columns are named as by `Table.escaped`.

    Examples
    --------
    >>> import polars as pl
    >>> chunks = split_into_chunks(pl.DataFrame({"x": [5, 6, 7]}), 2)
    >>> [(chunk.first_row, chunk.read()["x"].to_list()) for chunk in chunks]
    [(0, [5, 6]), (2, [7])]
    """
    with reading(table_name(source)):
        if is_frame(source):
            chunks = _frame_chunks(escape_names(to_polars(source)), n_rows)
        else:
            dataset = ParquetDataset.open(Path(source))
            chunks = list(_parquet_chunks(dataset, n_rows))
            if notes is not None:
                notes += dataset.notes
        if not chunks:
            raise NoRowsError(NO_ROWS)
    return chunks


def _frame_chunks(frame: pl.DataFrame, chunk_rows: int) -> list[Chunk]:
    slices = enumerate(frame.iter_slices(chunk_rows))
    return [FrameChunk(position * chunk_rows, len(rows), rows) for position, rows in slices]


def _parquet_chunks(dataset: ParquetDataset, chunk_rows: int) -> Iterator[Chunk]:
    """Yield the chunks of each file. No chunk spans two files."""
    rows_before = 0
    for part in dataset.parts:
        file_rows = part.file.n_rows
        for start in range(0, file_rows, chunk_rows):
            yield ParquetChunk(rows_before + start, min(chunk_rows, file_rows - start), part, start)
        rows_before += file_rows
