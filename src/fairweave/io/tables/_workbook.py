"""From a workbook to a grid of text cells."""

from io import BytesIO

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fairweave._inputs.wording import find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._limits import check_shape
from fairweave.io.tables._unpack import ZIP

WORKBOOK_SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")  # The first bytes of .xlsx and of .xls.


def read_sheet(data: bytes, name: str | None) -> tuple[pl.DataFrame, str | None]:
    """Return a sheet's cells, and a note that names it if the workbook has other sheets."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        sheet = _choose_sheet(book, name)
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again.") from error
    if sheet is None:
        return pl.DataFrame(), None
    check_shape(sheet.total_height + 1, sheet.total_width + 1)
    columns = zip(*sheet.to_python(skip_empty_area=False), strict=True)
    grid = pl.DataFrame(
        pl.Series(str(position), [_spell(cell) for cell in cells], pl.String)
        for position, cells in enumerate(columns)
    )
    others = [other for other in book.sheet_names if other != sheet.name]
    return grid, f"Read the sheet {sheet.name!r}, not {listed(others)}." if others else None


def _choose_sheet(book: CalamineWorkbook, name: str | None) -> CalamineSheet | None:
    """Return the named sheet, or else the first visible one with several rows. None if empty."""
    if name is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [find_name(name, book.sheet_names, "sheet")]
    sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in names)
    min_rows = 2 if len(names) > 1 else 1  # One row before other sheets is a cover.
    return next((sheet for sheet in sheets if sheet.height >= min_rows), None)


def _spell(cell: object) -> str:
    """Spell a cell as it was typed: a workbook stores the number 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
