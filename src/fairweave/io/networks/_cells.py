"""Read a column as numbers, and name the first cell that does not hold what it must."""

import numpy as np
import polars as pl

from fairweave._inputs.wording import listed
from fairweave.io.tables import CellError, Table

YES_NO_AS_DIGITS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def numbers_in(table: Table, column: str, expected: str) -> np.ndarray:
    """Return a column as finite floats, with 1 and 0 for yes and no. See `check_cells`."""
    values = table.frame[column]
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = values.cast(pl.String).str.strip_chars().str.to_lowercase()
        values = texts.replace(YES_NO_AS_DIGITS)
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    is_number = np.zeros(len(numbers), bool) if values.dtype.is_temporal() else np.isfinite(numbers)
    check_cells(table, column, is_number, expected)
    return numbers


def check_cells(table: Table, column: str, is_valid: np.ndarray, expected: str) -> None:
    """Raise `CellError` for the first invalid cell: its column "must hold" what is `expected`."""
    if is_valid.all():
        return
    row = int(is_valid.argmin())
    cell = table.text(column)[row]
    found = "nothing" if cell is None else listed([cell])
    raise CellError(
        row,
        f"has {found} in the column {column!r}, which must hold {expected}. "
        "Correct or remove that row.",
    )


def check_no_empty_id(table: Table, column: str) -> None:
    """Raise `CellError` for the first empty cell of a column of ids."""
    if table.cells[column].has_nulls():
        check_cells(table, column, table.cells[column].is_not_null().to_numpy(), "ids")
