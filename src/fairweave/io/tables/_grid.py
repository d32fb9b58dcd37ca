"""From a grid of text cells to a table with named and typed columns."""

import re
from collections.abc import Sequence

import polars as pl

from fairweave.io.tables._frames import find_columns
from fairweave.io.tables._header_footer import clean_cells, find_table
from fairweave.io.tables._inference import infer_types
from fairweave.io.tables._table import Table

# Ends the text of a fraction that a workbook stores as a number. It leaves the value as it is, and
# tells the number 1.125 from the text "1.125", which may mean 1125.
STORED_NUMBER = "e+0000"


def table_in_grid(
    grid: pl.DataFrame,
    text_columns: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
    separator: str | None,
    notes: list[str],
    is_bare: bool = False,
) -> Table:
    """Find the table among the text cells of a file, and infer its columns' types.

    Cells that are known to be bare need no cleaning.
    """
    expected_names = [name for name in text_columns if isinstance(name, str)]
    cells = find_table(grid if is_bare else clean_cells(grid), header, expected_names, notes)
    frame = infer_types(cells, find_columns(text_columns, cells.columns), decimal, separator, notes)
    return Table(frame, cells, tuple(notes), decimal, separator)


def table_in_sheet(
    grid: pl.DataFrame,
    text_columns: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
    notes: list[str],
) -> Table:
    """Find the table in a sheet. Only the cells that the workbook stores as text are parsed."""
    expected_names = [name for name in text_columns if isinstance(name, str)]
    marked = find_table(clean_cells(grid), header, expected_names, notes)
    names = [name.replace(STORED_NUMBER, "") for name in marked.columns]
    if len(set(names)) == len(names):
        marked.columns = names
    as_text = find_columns(text_columns, marked.columns)

    is_stored = marked.select(pl.all().str.ends_with(STORED_NUMBER).fill_null(False))
    cells = marked.select(pl.all().str.strip_suffix(STORED_NUMBER))
    # A stored number stands in as its whole part, which reads alike with either decimal mark.
    stand_ins = marked.select(pl.all().str.replace(rf"\.\d+{re.escape(STORED_NUMBER)}$", ""))
    inferred = infer_types(stand_ins, as_text, decimal, None, notes)
    columns = {
        name: _restore(inferred[name], cells[name], is_stored[name]) for name in marked.columns
    }
    if any(is_stored[name].any() for name in as_text):
        decimal = "."  # For a column that is kept as text now, and cut into bands later.
    return Table(pl.DataFrame(columns), cells, tuple(notes), decimal)


def _restore(inferred: pl.Series, cells: pl.Series, is_stored: pl.Series) -> pl.Series:
    """Put the stored numbers back in place of their stand-ins: as numbers, or else as text."""
    if not is_stored.any():
        return inferred
    if inferred.dtype.is_numeric():
        return cells.cast(pl.Float64, strict=False).zip_with(is_stored, inferred.cast(pl.Float64))
    if inferred.dtype == pl.String:
        return cells.zip_with(is_stored, inferred)
    return cells
