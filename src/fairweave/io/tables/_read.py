"""One entrance for every kind of table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fairweave.errors import InputError, Option
from fairweave.io.tables._arff import is_arff, read_arff
from fairweave.io.tables._charset import as_utf8
from fairweave.io.tables._errors import NO_ROWS, NoRowsError, reading
from fairweave.io.tables._frames import (
    TableLike,
    is_frame,
    simplify_types,
    table_name,
    to_polars,
)
from fairweave.io.tables._grid import table_in_grid, table_in_sheet
from fairweave.io.tables._json_lines import is_json_lines, read_json_lines
from fairweave.io.tables._limits import check_shape
from fairweave.io.tables._other_formats import refuse_binary_formats, refuse_text_formats
from fairweave.io.tables._parquet import PARQUET_SIGNATURE, read_parquet
from fairweave.io.tables._parquet_dataset import ParquetDataset
from fairweave.io.tables._separator import check_separator
from fairweave.io.tables._table import Table
from fairweave.io.tables._text import has_bare_cells, split_cells
from fairweave.io.tables._unpack import unpack
from fairweave.io.tables._workbook import WORKBOOK_SIGNATURES, read_sheet


def read_table(
    path: TableLike,
    *,
    text_columns: Sequence[str | int] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a table from delimited text, Parquet, a workbook, JSON Lines, ARFF or a data frame.

    Options left at None are worked out from the file, and `Table.notes` says how.

    Parameters
    ----------
    path : path-like or data frame
        A file's content tells its format, not its suffix. It may be compressed. A folder of
        Parquet files is one table, with any partition columns. A pandas or polars data frame
        keeps its own types, as Parquet does. The named levels of a pandas index become columns.
    text_columns : sequence of str or int
        Columns that stay as typed, such as ids and groups: names as for `Table.column`, or
        positions from 0.
    sheet : str, optional
        The sheet of a workbook. By default, the first visible one with several rows.
    separator : str, optional
        The mark between cells, such as ";". A space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark of numbers that could be read either way, such as 1,234.
    encoding : str, optional
        The text's encoding, by its name in Python.
    header : bool, optional
        Whether the columns have names. If not, they become column_1, column_2 and so on.

    Returns
    -------
    Table
        The rows as a polars data frame, with notes on how they were read.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous, too large, or lacks one of `text_columns`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("pay.csv").write_text("id;pay\\n007;1.200,50\\n008;980,00\\n")
    >>> table = read_table("pay.csv", text_columns=["id"])
    >>> table.frame.rows()
    [('007', 1200.5), ('008', 980.0)]
    >>> table.notes[0]
    'Columns are separated by semicolons.'
    """
    separator = "\t" if separator in ("tab", r"\t") else separator
    _check_marks(separator, decimal)
    notes: list[str] = []
    with reading(table_name(path)):
        if is_frame(path):
            return _typed_table(to_polars(path), text_columns, notes)
        if Path(path).is_dir():
            dataset = ParquetDataset.open(Path(path))
            return _typed_table(dataset.read(), text_columns, list(dataset.notes))
        data = unpack(Path(path), notes)
        if data.startswith(PARQUET_SIGNATURE):
            return _typed_table(read_parquet(data, notes), text_columns, notes)
        if data.startswith(WORKBOOK_SIGNATURES):
            return _workbook_table(data, sheet, text_columns, header, decimal, notes)
        refuse_binary_formats(data)

        data = as_utf8(data, encoding, notes)
        if is_arff(data):
            return _typed_table(read_arff(data.decode(), notes), text_columns, notes)
        if is_json_lines(data):
            rows = read_json_lines(data.decode(), text_columns, notes)
            return _typed_table(rows, text_columns, notes)
        if separator is None:
            refuse_text_formats(data)
        grid, separator = split_cells(data, separator, notes)
        is_bare = has_bare_cells(data, separator)
        del data  # It is as large as the file.
        return table_in_grid(grid, text_columns, header, decimal, separator, notes, is_bare)


def _workbook_table(
    data: bytes,
    sheet: str | None,
    text_columns: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
    notes: list[str],
) -> Table:
    """Return the table of a sheet. If that fails, the message names the other sheets."""
    grid, sheet_note = read_sheet(data, sheet, notes)
    if sheet_note is not None:
        notes.append(sheet_note)
    try:
        return table_in_sheet(grid, text_columns, header, decimal, notes)
    except InputError as error:
        if sheet_note is None:
            raise
        advice = f" {sheet_note} Pick one with ", Option("sheet"), "."
        raise InputError(*error.parts, *advice) from error


def _check_marks(separator: str | None, decimal: str | None) -> None:
    check_separator(separator)
    if decimal not in (None, ".", ","):
        raise InputError(Option("decimal"), f" must be '.' or ',', not {decimal!r}.")


def _typed_table(frame: pl.DataFrame, text_columns: Sequence[str | int], notes: list[str]) -> Table:
    """Return the table of a frame whose columns have types already."""
    check_shape(*frame.shape)
    if frame.is_empty():
        raise NoRowsError(NO_ROWS)
    frame = simplify_types(frame, text_columns, notes)
    return Table.of(frame, notes)
