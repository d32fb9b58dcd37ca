"""Find the table in a grid of text cells: its header, and the rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

import polars as pl

from fairweave.errors import InputError
from fairweave.io._csv import disarmed_to_typed
from fairweave.io._types import NO_VALUE
from fairweave.io._words import counted, fold, listed

Row = tuple[str | None, ...]

NO_ROWS = "There are no rows of data. Check that this is the right file."
FIGURE = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")  # a number or date, in any spelling
SAMPLE_ROWS = 200
ROW = "row"


def find_table(
    grid: pl.DataFrame, header: bool | None, expected: Sequence[str], notes: list[str]
) -> pl.DataFrame:
    """Return the rows of data under their column names. `expected` are names the user gave."""
    if grid.is_empty():
        raise InputError(NO_ROWS)
    grid = grid.select(disarmed_to_typed(pl.all().str.strip_chars()).replace("", None))
    grid = _drop_blank_rows(grid.with_row_index(ROW, offset=1), notes)
    if grid.is_empty():
        raise InputError(NO_ROWS)
    start, has_header = _find_start(grid.drop(ROW), header, expected)
    if start:
        titles = [" ".join(filter(None, row)) for row in grid.drop(ROW).head(start).rows()]
        notes.append(f"Skipped {counted(start, 'row')} above the table: {listed(titles, 2)}.")
    grid = grid.slice(start)
    grid = grid.select(column for column in grid if column.null_count() < grid.height)
    if has_header:
        _check_overflow(grid)
        titles, body = list(grid.row(0)[1:]), _drop_repeats(grid, notes)
    else:
        titles, body = [None] * (grid.width - 1), grid
        notes.append(f"There is no header: columns are named column_1 to column_{len(titles)}.")
    body = _drop_footer(body, notes).drop(ROW)
    if body.is_empty():
        raise InputError(NO_ROWS)
    body.columns = _name_columns(titles, notes)
    return body


def _filled() -> pl.Expr:
    return pl.sum_horizontal(pl.exclude(ROW).is_not_null())


def _drop_blank_rows(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, and comments: rows of one cell that starts with # or %."""
    blanks = {"empty row": _filled() == 0}
    if grid.width > 2:
        blanks["comment line"] = (_filled() == 1) & pl.nth(1).str.contains("^[#%]")
    for noun, blank in blanks.items():
        rest = grid.remove(blank)
        if rest.height < grid.height:
            notes.append(f"Skipped {counted(grid.height - rest.height, noun)}.")
        grid = rest
    return grid


def _find_start(
    grid: pl.DataFrame, header: bool | None, expected: Sequence[str]
) -> tuple[int, bool]:
    """Return the position of the table's first row, and whether that row is a header.

    A title reaches at most halfway across the table. A header has words where the rows below
    have figures. Of several such rows, the one that names the most columns is the header.
    """
    rows = grid.head(SAMPLE_ROWS).rows()
    reaches = [max(at for at, cell in enumerate(row, 1) if cell) for row in rows]
    width = median_low(reaches[len(rows) // 2 :])
    margin = min(min(at for at, cell in enumerate(row) if cell) for row in rows)
    start = next(at for at, reach in enumerate(reaches) if 2 * reach > width + margin)
    if header is False:
        return start, False
    rows = rows[start:]
    figures = [at for at, cells in enumerate(zip(*rows[1:], strict=True)) if _are_figures(cells)]
    above = 0
    while figures and not any(_is_figure(rows[above][at]) for at in figures):
        above += 1

    def fit(at: int) -> tuple[bool, int]:
        row = rows[at]
        return _names_all(row, expected), row[:width].count(None) * -1 - any(row[width:]) / 2

    best = max(range(max(above, 1)), key=fit)
    row = rows[best]
    if figures:
        is_header = any(_is_word(row[at]) for at in figures)
    else:
        below = {cell for other in rows[1:] if other != row for cell in other if cell}
        is_header = 2 * sum(cell in below for cell in row) < len(row)
    if header or is_header or _names_all(row, expected):
        return start + best, True
    return start, False


def _is_figure(cell: str | None) -> bool:
    return cell is not None and FIGURE.fullmatch(cell) is not None


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in NO_VALUE and not _is_figure(cell)


def _are_figures(cells: Row) -> bool:
    return sum(map(_is_figure, cells)) > sum(map(_is_word, cells))


def _names_all(row: Row, expected: Sequence[str]) -> bool:
    return bool(expected) and set(map(fold, expected)) <= {fold(cell) for cell in row if cell}


def _check_overflow(grid: pl.DataFrame) -> None:
    """Refuse cells beyond the header's end: they mean that a row's values have shifted."""
    if grid.row(0)[-1] is None:
        number, *_, cell = grid.drop_nulls(grid.columns[-1]).row(0)
        raise InputError(
            f"Row {number:,} has more cells than the header: {listed([cell])} has no column. "
            "Name that column, or put quotes around cells that contain the separator."
        )


def _drop_repeats(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop the header, and its copies in files that were joined end to end."""
    cells = pl.exclude(ROW)
    body = grid.remove(pl.all_horizontal(cells.eq_missing(cells.first())))
    if repeats := grid.height - body.height - 1:
        notes.append(f"Skipped {counted(repeats, 'repetition')} of the header.")
    return body


def _drop_footer(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop a last row of totals, and lone cells that an empty row sets off from the table."""
    if body.width <= 2:
        return body
    lone = (_filled() == 1).cast(pl.Int8).cum_min(reverse=True) == 1
    set_off = (lone & (pl.col(ROW).diff() > 1)).fill_null(False).cum_sum() > 0
    total = pl.nth(1).str.contains(r"(?i)^(grand )?totals?:?$").fill_null(False)
    last = pl.col(ROW) == pl.col(ROW).filter(~set_off).max()
    is_footer = set_off | (last & total & (total.sum() == 1))
    footer = body.tail(SAMPLE_ROWS).filter(is_footer).drop(ROW)
    if footer.height:
        texts = [" ".join(filter(None, row)) for row in footer.rows()]
        notes.append(f"Skipped {counted(len(texts), 'row')} below the table: {listed(texts, 2)}.")
    return body.head(body.height - footer.height)


def _name_columns(titles: Sequence[str | None], notes: list[str]) -> list[str]:
    """Name blank titles by position, and number the repeated ones."""
    taken = set(titles)
    copies: Counter[str] = Counter()
    names = []
    for position, title in enumerate(titles, 1):
        name = stem = title or f"column_{position}"
        copies[stem] += 1
        if title is None or copies[stem] > 1:
            while name in taken:
                name = f"{stem}_{max(copies[stem], 2)}"
                copies[stem] += name in taken
            taken.add(name)
        names.append(name)
    renamed = [name for name, title in zip(names, titles, strict=True) if name != title]
    if renamed and any(titles):
        notes.append(f"Columns with a blank or repeated name are now {listed(renamed)}.")
    return names
