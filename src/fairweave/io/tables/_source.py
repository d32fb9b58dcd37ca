"""A table of which only some rows or columns may be wanted. Parquet stays on disk until then."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairweave._compute.workers import on_workers
from fairweave._inputs.wording import find_name
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.tables._limits import check_shape, check_size
from fairweave.io.tables._parts import Part, is_parquet, parquet_parts
from fairweave.io.tables._read import narrowed, read_table
from fairweave.io.tables._table import Table

BLOCK_ROWS = 2**18


def open_source(path: Place, text_columns: Sequence[str], **options: Any) -> "Source":
    """Read a table, or only the outline of a Parquet one. The options are `read_table`'s."""
    if not is_parquet(path):
        return InMemory(read_table(path, text_columns=text_columns, **options))
    parts, notes = parquet_parts(path, BLOCK_ROWS), list[str]()
    first = replace(parts[0], n_rows=1).read()
    try:
        check_size(rows=sum(part.n_rows for part in parts), columns=first.width)
        names = narrowed(first, text_columns, notes).columns
    except InputError as error:
        raise InputError(f"Cannot read {Path(path).name!r}. {error}") from error
    texts = [find_name(name, names, "column") for name in text_columns]
    return _OnDisk(parts, _Reader(names, texts), tuple(notes))


def encoded_blocks(
    source: "Source", columns: Iterable[str], transform: Callable[[pl.DataFrame], np.ndarray]
) -> tuple[list[Any], Callable]:
    """Return all rows in blocks, and a function that reads one's `columns` and transforms them."""
    blocks, read = source.blocks(list(dict.fromkeys(columns)))
    return blocks, partial(_encode, read, transform)


def in_blocks(X: np.ndarray) -> list[np.ndarray]:
    """Cut points that are in memory into blocks."""
    return np.split(X, range(BLOCK_ROWS, len(X), BLOCK_ROWS))


def _encode(read: Callable, transform: Callable, block: Any) -> np.ndarray:
    return transform(read(block))


@dataclass(frozen=True)
class InMemory:
    """A table that has been read whole."""

    table: Table

    def __len__(self) -> int:
        return len(self.table.frame)

    def read(self, columns: Sequence[str] | None = None) -> Table:
        return self.table

    def take(self, rows: np.ndarray) -> Table:
        return self.table.take(pl.Series(rows))

    def blocks(self, columns: Sequence[str]) -> tuple[list[Any], Callable]:
        used = pl.DataFrame([self.table.frame[name] for name in columns])
        return list(used.iter_slices(BLOCK_ROWS)), pl.DataFrame


@dataclass(frozen=True)
class _Reader:
    """What a worker needs to read its part as `read_table` would."""

    columns: list[str]
    texts: list[str]

    def read(self, part: Part) -> pl.DataFrame:
        texts = [name for name in self.texts if name in self.columns]
        return narrowed(part.read(self.columns), texts, [])

    def take(self, wanted: tuple[Part, np.ndarray]) -> pl.DataFrame:
        return self.read(wanted[0])[wanted[1]]


@dataclass(frozen=True)
class _OnDisk:
    parts: list[Part]
    reader: _Reader
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return sum(part.n_rows for part in self.parts)

    def read(self, columns: Sequence[str] | None = None) -> Table:
        """Return all rows, with at least these columns."""
        reader = self.reader if columns is None else self._only(columns)
        check_shape(len(self), len(reader.columns))
        return self._table(map(reader.read, self.parts))

    def take(self, rows: np.ndarray) -> Table:
        """Return the rows at these sorted positions."""
        shares = np.split(rows, np.searchsorted(rows, [part.first_row for part in self.parts[1:]]))
        pairs = zip(self.parts, shares, strict=True)
        wanted = ((part, share - part.first_row) for part, share in pairs if len(share))
        return self._table(on_workers(_Reader.take, self.reader, wanted))

    def blocks(self, columns: Sequence[str]) -> tuple[list[Any], Callable]:
        """Return all rows in blocks, and the function that reads these columns of one."""
        return self.parts, self._only(columns).read

    def _only(self, columns: Sequence[str]) -> _Reader:
        names = (find_name(name, self.reader.columns, "column") for name in columns)
        return replace(self.reader, columns=list(dict.fromkeys(names)))

    def _table(self, frames: Any) -> Table:
        frame = pl.concat(frames)
        return Table(frame, frame, self.notes)


Source = InMemory | _OnDisk
