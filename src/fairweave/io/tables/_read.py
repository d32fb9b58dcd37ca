"""One entrance for every kind of table file."""

from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path

import polars as pl
import polars.selectors as cs

from fairweave._inputs.wording import find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._layout import NO_ROWS, find_table
from fairweave.io.tables._limits import check_shape
from fairweave.io.tables._table import Table
from fairweave.io.tables._text import decode, split_cells
from fairweave.io.tables._types import MISSING, infer_types
from fairweave.io.tables._unpack import ZIP, unpack
from fairweave.io.tables._workbook import SHEET_NOTE, read_sheet

PARQUET = b"PAR1"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | PathLike[str],
    *,
    text_columns: Sequence[str | int] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a table from delimited text, Parquet or a workbook, compressed or not.

    Options left at None are worked out from the file, and `Table.notes` says how.

    Parameters
    ----------
    path : path-like
        The file. Its content tells the format, not its suffix.
    text_columns : sequence of str or int
        Columns that stay as typed, such as ids and groups: names as for `Table.column`, or
        positions from 0.
    sheet : str, optional
        The sheet of a workbook. By default, the first visible one with several rows.
    separator : str, optional
        The one character between cells. A space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark of numbers that could be read either way, such as 1,234.
    encoding : str, optional
        The text's encoding, by its name in Python.
    header : bool, optional
        Whether the columns have names. If not, they become column_1, column_2 and so on.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous, too large, or lacks one of `text_columns`.
    """
    path = Path(path)
    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one character, such as ';', not {separator!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    notes: list[str] = []
    try:
        data = unpack(path, notes)
        if data.startswith(PARQUET):
            frame = _read_parquet(data, text_columns, notes)
            return Table(frame, frame, tuple(notes))
        if data.startswith(WORKBOOKS):
            grid, separator = read_sheet(data, sheet, notes), None
        else:
            grid, separator = split_cells(decode(data, encoding, notes), separator, notes)
        cells = find_table(grid, header, [c for c in text_columns if isinstance(c, str)], notes)
        frame = infer_types(cells, _find(text_columns, cells), decimal, separator, notes)
        return Table(frame, cells, tuple(notes), decimal, separator)
    except InputError as error:
        sheets = (
            f" {note} Pick one with --sheet." for note in notes if note.startswith(SHEET_NOTE)
        )
        raise InputError(f"Cannot read {path.name!r}. {error}{''.join(sheets)}") from error


def _find(columns: Sequence[str | int], frame: pl.DataFrame) -> set[str]:
    named = {find_name(name, frame.columns, "column") for name in columns if isinstance(name, str)}
    return named | {name for position, name in enumerate(frame.columns) if position in columns}


def _read_parquet(data: bytes, text_columns: Sequence[str | int], notes: list[str]) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(BytesIO(data))
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError("The Parquet file is damaged. Get a new copy.") from error
    if frame.is_empty():
        raise InputError(NO_ROWS)
    return narrowed(frame, text_columns, notes)


def narrowed(
    frame: pl.DataFrame, text_columns: Sequence[str | int], notes: list[str]
) -> pl.DataFrame:
    """Narrow Parquet's own types to those that a text file would give."""
    if nested := frame.select(cs.nested() | cs.binary()).columns:
        notes.append(f"Left out, as their cells are not single values: {listed(nested)}.")
    frame = frame.drop(nested).with_columns(cs.float().fill_nan(None))
    keep = cs.by_name(_find(text_columns, frame))
    frame = frame.with_columns(
        (keep & cs.float()).cast(pl.String).str.strip_suffix(".0"),
        (keep - cs.float()).cast(pl.String),
        (cs.decimal() - keep).cast(pl.Float64),
        (~(keep | cs.numeric() | cs.temporal())).cast(pl.String),
    )
    return frame.with_columns((cs.string() - keep).str.strip_chars().replace(["", *MISSING], None))
