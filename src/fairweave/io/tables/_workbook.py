"""From a workbook to a grid of text cells."""

from io import BytesIO

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fairweave._inputs.wording import find_name, listed
from fairweave.errors import InputError
from fairweave.io.tables._limits import check_shape

SHEET_NOTE = "Read the sheet"


def read_sheet(data: bytes, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    """Return the cells of the named sheet, or else of the first visible one with several rows."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        if sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [find_name(sheet, book.sheet_names, "sheet")]
        pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        least = 2 if len(names) > 1 else 1  # One row before other sheets is a cover.
        found = next((page for page in pages if page.height >= least), None)
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again.") from error
    if found is None:
        return pl.DataFrame()
    check_shape(found.total_height + 1, found.total_width + 1)
    if others := [name for name in book.sheet_names if name != found.name]:
        notes.append(f"{SHEET_NOTE} {found.name!r}, not {listed(others)}.")
    columns = zip(*found.to_python(skip_empty_area=False), strict=True)
    return pl.DataFrame(
        pl.Series(str(position), [_spell(cell) for cell in cells], pl.String)
        for position, cells in enumerate(columns)
    )


def _spell(cell: object) -> str:
    """Spell a cell as it was typed: a workbook stores the number 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
