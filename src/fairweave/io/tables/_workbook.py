"""From a workbook to a grid of text cells."""

from io import BytesIO
from itertools import pairwise
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetVisibleEnum,
)

from fairweave._inputs.wording import counted, find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._grid import STORED_NUMBER
from fairweave.io.tables._limits import check_shape
from fairweave.io.tables._sheet_extent import check_extent, stray_cell_error
from fairweave.io.tables._unpack import DAMAGED, ZIP

WORKBOOK_SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")  # The first bytes of .xlsx and of .xls.
OFFICE_FILES = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a presentation"}
MAX_EMPTY_COLUMNS = 50  # A cell that stands alone beyond a wider gap is a stray.


def read_sheet(data: bytes, name: str | None, notes: list[str]) -> tuple[pl.DataFrame, str | None]:
    """Return a sheet's cells, and a note that names it if the workbook has other sheets."""
    try:
        _refuse_other_office_files(data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        sheet = _choose_sheet(book, data, name)
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, KeyError, ParseError, *DAMAGED) as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again.") from error
    if sheet is None or sheet.start is None:
        return pl.DataFrame(), None
    check_shape(sheet.height, sheet.width)
    top, left = sheet.start
    rows = sheet.to_python()
    _fill_merged_cells(rows, sheet, top, left, notes)
    columns = list(zip(*rows, strict=True))
    _refuse_stray_cell(columns, top, left)
    rows_above: list[str] = [""] * top  # So that notes count rows as the sheet does.
    texts = {
        str(position): pl.Series([*rows_above, *map(_spell, cells)], dtype=pl.String)
        for position, cells in enumerate(columns)
    }
    others = [other for other in book.sheet_names if other != sheet.name]
    note = f"Read the sheet {sheet.name!r}, not {listed(others)}." if others else None
    return pl.DataFrame(texts), note


def _refuse_other_office_files(data: bytes) -> None:
    if data.startswith(ZIP):
        for part in OFFICE_FILES.keys() & ZipFile(BytesIO(data)).namelist():
            raise InputError(f"It is {OFFICE_FILES[part]}. Save its table as .xlsx or CSV.")


def _choose_sheet(book: CalamineWorkbook, data: bytes, name: str | None) -> CalamineSheet | None:
    """Return the named sheet, or else the first visible one with several rows. None if empty."""
    if name is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [find_name(name, book.sheet_names, "sheet")]
    sheets = (_load_sheet(book, data, each) for each in names)
    min_rows = 2 if len(names) > 1 else 1  # One row before other sheets is a cover.
    return next((sheet for sheet in sheets if sheet.height >= min_rows), None)


def _load_sheet(book: CalamineWorkbook, data: bytes, name: str) -> CalamineSheet:
    if data.startswith(ZIP):
        check_extent(data, name)
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In .ods.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged_cells(
    rows: list[list], sheet: CalamineSheet, top: int, left: int, notes: list[str]
) -> None:
    """Repeat a cell that is merged down one column in each row, as pandas merges equal labels."""
    try:
        merges = sheet.merged_cell_ranges
    except CalamineError:  # They were not loaded.
        return
    n_filled = 0
    for (first_row, column), (last_row, last_column) in merges:
        spanned = rows[first_row - top : last_row - top + 1] if first_row >= top else []
        if column != last_column or not 0 <= column - left < sheet.width:
            continue
        for above, row in pairwise(spanned):
            # Alone in its row, the copy would make a row of data out of an empty one.
            if row[column - left] == "" and row.count("") < len(row):
                row[column - left] = above[column - left]
                n_filled += 1
    if n_filled:
        notes.append(f"Filled {counted(n_filled, 'merged cell')} with the value above.")


def _refuse_stray_cell(columns: list[tuple], top: int, left: int) -> None:
    in_use = [at for at, cells in enumerate(columns) if cells.count("") < len(cells)]
    for previous, position in pairwise(in_use):
        if position - previous > MAX_EMPTY_COLUMNS:
            rows = [at for at, cell in enumerate(columns[position]) if cell != ""]
            if len(rows) == 1:
                raise stray_cell_error(top + rows[0] + 1, left + position + 1)


def _spell(cell: object) -> str:
    """Spell a cell as it was typed: a workbook stores the number 7 as 7.0. Fractions are marked."""
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    text = str(cell)
    return text if "e" in text else text + STORED_NUMBER
