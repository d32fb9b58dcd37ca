"""A table of which only some rows or columns may be wanted. Parquet stays on disk until then."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairweave._compute.workers import side_by_side
from fairweave._inputs.wording import find_name
from fairweave.io.tables._chunks import Chunk, split_into_chunks
from fairweave.io.tables._errors import reading
from fairweave.io.tables._frames import TableLike, is_frame, simplify_types, table_name
from fairweave.io.tables._limits import check_shape, check_size
from fairweave.io.tables._parquet_dataset import is_parquet
from fairweave.io.tables._read import read_table
from fairweave.io.tables._table import Table

CHUNK_ROWS = 2**18

ReadChunk = Callable[[Chunk], pl.DataFrame]


class ChunkedTable(ABC):
    """A table that gives its rows whole, by position, or a chunk at a time."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, columns: Sequence[str] | None = None) -> Table:
        """Return all rows, with at least these columns. By default, with all."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Table:
        """Return the rows at these sorted positions."""

    def chunks(
        self, columns: Iterable[str], transform: Callable[[pl.DataFrame], Any] | None = None
    ) -> tuple[list[Chunk], Callable[[Chunk], Any]]:
        """Return all rows in chunks, and a function that reads one, here or on a worker.

        The function returns the chunk's `columns` as `read_table` would type them, or else what
        `transform` makes of those.
        """
        chunks, read = self._chunks(list(dict.fromkeys(columns)))
        return chunks, read if transform is None else partial(_read_and_transform, read, transform)

    @abstractmethod
    def _chunks(self, columns: list[str]) -> tuple[list[Chunk], ReadChunk]:
        """Return the chunks, and the function that reads these distinct columns of one."""


def open_table(source: TableLike, text_columns: Sequence[str] = (), **options: Any) -> ChunkedTable:
    """Open a table of any size. Parquet is left on disk, and any other table is read whole.

    Parameters
    ----------
    source : path-like or data frame
        As for `read_table`.
    text_columns : sequence of str
        Columns that stay as typed, such as ids and groups.
    **options
        As for `read_table`.

    Returns
    -------
    ChunkedTable

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> pl.DataFrame({"id": [7, 8, 9], "age": [30, 40, 50]}).write_parquet("ages.parquet")
    >>> open_table("ages.parquet", ["id"]).take(np.array([0, 2])).frame.rows()
    [('7', 30), ('9', 50)]
    """
    if is_frame(source) or not is_parquet(source):
        return InMemoryTable(read_table(source, text_columns=text_columns, **options).escaped())
    notes: list[str] = []
    chunks = split_into_chunks(source, CHUNK_ROWS, notes)
    first_row = chunks[0].head(1)
    with reading(table_name(source)):
        check_size(columns=first_row.width)
        columns = simplify_types(first_row, text_columns, notes).columns
    text_columns = [find_name(name, columns, "column") for name in text_columns]
    return _ParquetTable(chunks, _ChunkReader(columns, text_columns), tuple(notes))


def split_points(X: np.ndarray) -> list[np.ndarray]:
    """Cut points that are in memory into runs as long as a table's chunks."""
    return np.split(X, range(CHUNK_ROWS, len(X), CHUNK_ROWS))


@dataclass(frozen=True)
class InMemoryTable(ChunkedTable):
    """A table that has been read whole."""

    table: Table

    def __len__(self) -> int:
        return len(self.table.frame)

    def read(self, columns: Sequence[str] | None = None) -> Table:
        return self.table

    def take(self, rows: np.ndarray) -> Table:
        return self.table.take(pl.Series(rows))

    def _chunks(self, columns: list[str]) -> tuple[list[Chunk], ReadChunk]:
        wanted = pl.DataFrame([self.table.frame[name] for name in columns])
        return split_into_chunks(wanted, CHUNK_ROWS), _read_as_stored


@dataclass(frozen=True)
class _ChunkReader:
    """What a worker needs to read a chunk of Parquet as `read_table` would."""

    columns: list[str]
    text_columns: list[str]

    def only(self, columns: Sequence[str]) -> "_ChunkReader":
        """Return a reader of these columns, whose names may be in any case."""
        names = (find_name(name, self.columns, "column") for name in columns)
        return replace(self, columns=list(dict.fromkeys(names)))

    def read(self, chunk: Chunk) -> pl.DataFrame:
        text_columns = [name for name in self.text_columns if name in self.columns]
        return simplify_types(chunk.read(self.columns), text_columns, notes=[])

    def take(self, wanted: tuple[Chunk, np.ndarray]) -> pl.DataFrame:
        """Return some rows of a chunk, given their positions in the whole table."""
        chunk, rows = wanted
        return self.read(chunk)[rows - chunk.first_row]


@dataclass(frozen=True)
class _ParquetTable(ChunkedTable):
    """A Parquet file, or a folder of them, that is read anew for each request."""

    on_disk: list[Chunk]
    reader: _ChunkReader
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return sum(chunk.n_rows for chunk in self.on_disk)

    def read(self, columns: Sequence[str] | None = None) -> Table:
        reader = self.reader if columns is None else self.reader.only(columns)
        check_shape(len(self), len(reader.columns))
        return Table.of(pl.concat(map(reader.read, self.on_disk)), self.notes)

    def take(self, rows: np.ndarray) -> Table:
        boundaries = [chunk.first_row for chunk in self.on_disk[1:]]
        rows_by_chunk = np.split(rows, np.searchsorted(rows, boundaries))
        pairs = zip(self.on_disk, rows_by_chunk, strict=True)
        wanted = ((chunk, its_rows) for chunk, its_rows in pairs if len(its_rows))
        return Table.of(pl.concat(side_by_side(_ChunkReader.take, self.reader, wanted)), self.notes)

    def _chunks(self, columns: list[str]) -> tuple[list[Chunk], ReadChunk]:
        return self.on_disk, self.reader.only(columns).read


def _read_as_stored(chunk: Chunk) -> pl.DataFrame:
    return chunk.read()


def _read_and_transform(read: ReadChunk, transform: Callable, chunk: Chunk) -> Any:
    return transform(read(chunk))
