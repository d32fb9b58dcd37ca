"""Find the rows that close a file and cannot be data: remarks and a row of totals."""

import math

import polars as pl

from fairweave.io.tables._inference import infer_types

TOTAL = r"(?i)^(?:grand )?totals?:?$"
REMARK = r":\s|^\W{2,}$|^\(.*\)$"  # such as "Source: census", "-----" or "(12 rows)"
SAMPLE_ROWS = 200


def count_footer_rows(cells: pl.DataFrame, row_numbers: pl.Series, notes: list[str]) -> int:
    """Return how many of the last rows are no data. `row_numbers` are their places in the file."""
    if cells.width == 1 or cells.height < 2:
        return 0
    n_remarks = _count_remarks(cells.tail(SAMPLE_ROWS), row_numbers.tail(SAMPLE_ROWS))
    rest = cells.head(cells.height - n_remarks)
    if not rest.to_series().tail(1).str.contains(TOTAL).item():
        return n_remarks
    if _ends_in_sums(rest[:, 1:]):
        return n_remarks + 1
    notes.append(
        f"Row {row_numbers[rest.height - 1]:,} is named like a total, but does not hold the sums "
        "of the rows above, so it counts as data."
    )
    return n_remarks


def _count_remarks(cells: pl.DataFrame, row_numbers: pl.Series) -> int:
    """Count the closing rows of one cell, from the first that is unlike the cells above it."""
    if any(cell is not None for cell in cells.row(-1)[1:]):
        return 0
    has_more = cells[:, 1:].select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not has_more.any():
        return 0
    end = has_more.arg_true()[-1] + 1
    first_cells = cells.to_series().fill_null("")
    above = first_cells.head(end)
    n_spaces = first_cells.str.count_matches(" ")
    is_set_apart = row_numbers.diff().fill_null(1) > 1
    has_letters = first_cells.str.contains(r"\pL")

    is_longer = n_spaces > n_spaces.head(end).max()
    is_remark = is_longer & has_letters & (is_set_apart | (not has_letters.head(end).any()))
    if not above.str.contains(REMARK).any():
        is_remark |= first_cells.str.contains(REMARK) & (is_set_apart | (cells.width > 2))
    remarks = is_remark.slice(end).arg_true()
    return cells.height - end - remarks[0] if len(remarks) else 0


def _ends_in_sums(cells: pl.DataFrame) -> bool:
    """Return whether at least half of the last row's cells are the sums of their columns."""
    filled = pl.DataFrame([column for column in cells if column[-1] is not None])
    if filled.height < 3:
        return False
    readings = (infer_types(filled, (), decimal, None, []) for decimal in ".,")
    return any(2 * sum(map(_ends_in_sum, typed)) >= filled.width for typed in readings)


def _ends_in_sum(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or not column[-1]:
        return False
    rounding = 1e-3 if column.dtype.is_float() else 0
    return math.isclose(column.head(-1).cast(pl.Float64).sum(), column[-1], rel_tol=rounding)
