"""One CSV or Parquet file from pieces that were encoded apart, here or on workers."""

from collections.abc import Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from fairweave.io._output import FilePath, write_output
from fairweave.io.tables import _thrift
from fairweave.io.tables._csv import csv_bytes
from fairweave.io.tables._frames import NOT_SINGLE
from fairweave.io.tables._parquet import PARQUET_SIGNATURE

# The numbers of fields in parquet.thrift.
_FILE_ROWS = 3
_FILE_ROW_GROUPS = 4
_GROUP_COLUMNS = 1
_GROUP_OFFSETS = (5,)
_GROUP_ORDINAL = 7
_COLUMN_OFFSETS = (2,)
_COLUMN_PAGES = 3
_COLUMN_PAGE_INDEXES = (4, 5, 6, 7)
_PAGE_OFFSETS = (9, 10, 11, 14)

_SIZE_BYTES = 4  # That give the size of the footer.


class Piece(NamedTuple):
    """Some encoded rows, and what describes them: a CSV header, or a Parquet footer."""

    rows: bytes
    description: bytes


def encode_piece(frame: pl.DataFrame, path: FilePath) -> Piece:
    """Encode rows for a .parquet file, or else as CSV, without columns that it cannot hold.

    Parameters
    ----------
    frame : polars.DataFrame
    path : path-like
        Only its suffix counts.

    Returns
    -------
    Piece

    Examples
    --------
    >>> encode_piece(pl.DataFrame({"x": [5]}), "out.csv").rows
    b'5\\n'
    """
    if not _is_parquet(path):
        frame = frame.drop(NOT_SINGLE).with_columns(cs.duration().dt.to_string())
        header = csv_bytes(frame.clear())
        return Piece(csv_bytes(frame).removeprefix(header), header)
    buffer = BytesIO()
    frame.write_parquet(buffer)
    content = buffer.getvalue().removesuffix(PARQUET_SIGNATURE)
    footer = -_SIZE_BYTES - int.from_bytes(content[-_SIZE_BYTES:], "little")
    return Piece(content[len(PARQUET_SIGNATURE) : footer], content[footer:-_SIZE_BYTES])


def write_pieces(pieces: Iterable[Piece], path: FilePath) -> None:
    """Write pieces with the same columns as one file, whole or not at all. None is decoded.

    Parameters
    ----------
    pieces : iterable of Piece
        At least one.
    path : path-like

    Examples
    --------
    >>> pieces = (encode_piece(pl.DataFrame({"x": [x]}), "out.parquet") for x in (5, 6))
    >>> write_pieces(pieces, "out.parquet")
    >>> pl.read_parquet("out.parquet")["x"].to_list()
    [5, 6]
    """
    write_output(path, partial(_join_parquet if _is_parquet(path) else _join_csv, pieces))


def _is_parquet(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".parquet"


def _join_csv(pieces: Iterable[Piece], path: Path) -> None:
    with path.open("wb") as file:
        for number, piece in enumerate(pieces):
            if number == 0:
                file.write(piece.description)
            file.write(piece.rows)


def _join_parquet(pieces: Iterable[Piece], path: Path) -> None:
    """Write the pieces' row groups one after another, and then one footer for all."""
    row_groups = []
    n_rows = 0
    with path.open("wb") as file:
        start = file.write(PARQUET_SIGNATURE)
        for piece in pieces:
            footer = _thrift.decode(piece.description)
            n_rows += footer[_FILE_ROWS][1]
            for group in _items(footer, _FILE_ROW_GROUPS):
                _move_row_group(group, file.tell() - start)
                row_groups.append(group)
            file.write(piece.rows)
        footer[_FILE_ROWS] = _thrift.I64, n_rows
        footer[_FILE_ROW_GROUPS] = _thrift.LIST, (_thrift.STRUCT, row_groups)
        size = file.write(_thrift.encode(footer))
        file.write(size.to_bytes(_SIZE_BYTES, "little") + PARQUET_SIGNATURE)


def _move_row_group(group: _thrift.Struct, n_bytes: int) -> None:
    """Describe a row group that now lies later. Its optional page indexes would be wrong."""
    _shift(group, _GROUP_OFFSETS, n_bytes)
    group.pop(_GROUP_ORDINAL, None)
    for column in _items(group, _GROUP_COLUMNS):
        _shift(column, _COLUMN_OFFSETS, n_bytes)
        _shift(column[_COLUMN_PAGES][1], _PAGE_OFFSETS, n_bytes)
        for field in _COLUMN_PAGE_INDEXES:
            column.pop(field, None)


def _shift(struct: _thrift.Struct, fields: tuple[int, ...], n_bytes: int) -> None:
    for field in fields:
        kind, offset = struct.get(field, (_thrift.I64, 0))
        if offset:  # 0 stands for none.
            struct[field] = kind, offset + n_bytes


def _items(struct: _thrift.Struct, field: int) -> list[_thrift.Struct]:
    _, (_, items) = struct[field]
    return items
