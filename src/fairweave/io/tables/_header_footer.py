"""Find the table in a grid of text cells: its header, and the rows that are not data."""

import re
from collections.abc import Sequence
from itertools import chain, count, takewhile
from statistics import mean, median_low

import polars as pl

from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import InputError
from fairweave.io.tables._csv import unescape_formulas
from fairweave.io.tables._errors import NO_ROWS
from fairweave.io.tables._missing import NO_VALUE

Row = tuple[str | None, ...]

FIGURE = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")  # a number or date, in any spelling
TOTAL = r"(?i)^(?:grand )?totals?:?$"
REMARK = r":\s|^\W+$|^\(.*\)$"  # such as "Source: census", "-----" or "(12 rows)"
SAMPLE_ROWS = 200
ROW = "row"  # A first column, added to the grid, with each row's number in the file.


def find_table(
    grid: pl.DataFrame, header: bool | None, expected: Sequence[str], notes: list[str]
) -> pl.DataFrame:
    """Return the rows of data under their column names.

    `header` is None if the cells must show whether there is one. `expected` are names of columns
    that the user gave, which help to find it.
    """
    if grid.is_empty():
        raise InputError(NO_ROWS)
    grid = _drop_blank_rows(_clean_cells(grid).with_row_index(ROW, offset=1), notes)
    if grid.is_empty():
        raise InputError(NO_ROWS)
    start, n_header_rows = _find_start(grid.drop(ROW).head(SAMPLE_ROWS).rows(), header, expected)
    _note_skipped(grid.head(start), "above the table", notes)
    grid = grid.slice(start)
    grid = grid.select(column for column in grid if column.null_count() < grid.height)

    if n_header_rows:
        _check_overflow(grid)
        notes.append(f"Row {grid[ROW][0]:,} holds the column names.")
        _note_skipped(grid[1:n_header_rows], "of units under the header", notes)
        names: Row = grid.row(0)[1:]
        body = _drop_headers(grid, notes).slice(n_header_rows - 1)
    else:
        names = (None,) * (grid.width - 1)
        body = grid
        notes.append(f"There is no header: columns are named column_1 to column_{len(names)}.")
    body = _drop_footer(body, notes).drop(ROW)
    if body.is_empty():
        raise InputError(NO_ROWS)
    body.columns = _name_columns(names, notes)
    return body


def _clean_cells(grid: pl.DataFrame) -> pl.DataFrame:
    """Strip spaces, make empty cells null, and take off the apostrophes that guard formulas."""
    grid = grid.select(pl.all().str.strip_chars().replace("", None))
    has_apostrophe = grid.select(pl.all().str.starts_with("'").any()).row(0)
    escaped = [position for position, found in enumerate(has_apostrophe) if found]
    return grid.with_columns(unescape_formulas(pl.nth(escaped)))


def _n_filled() -> pl.Expr:
    """Return the number of cells in each row that are not empty."""
    return pl.sum_horizontal(pl.exclude(ROW).is_not_null())


def _drop_blank_rows(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, Markdown fences, and comments: rows of one cell that starts with # or %."""
    blanks = {"empty row": _n_filled() == 0}
    blanks["code fence"] = (_n_filled() == 1) & pl.nth(1).str.contains(r"^```\w*$")
    if grid.width > 2:
        blanks["comment line"] = (_n_filled() == 1) & pl.nth(1).str.contains("^[#%]")
    for noun, blank in blanks.items():
        rest = grid.remove(blank)
        if rest.height < grid.height:
            notes.append(f"Skipped {counted(grid.height - rest.height, noun)}.")
        grid = rest
    return grid


def _note_skipped(rows: pl.DataFrame, where: str, notes: list[str]) -> None:
    if texts := [" ".join(filter(None, row)) for row in rows.drop(ROW).rows()]:
        notes.append(f"Skipped {counted(len(texts), 'row')} {where}: {listed(texts, 2)}.")


def _find_start(rows: list[Row], header: bool | None, expected: Sequence[str]) -> tuple[int, int]:
    """Return the position of the table's first row, and how many rows its header takes.

    A header has words where the rows below have figures. Of several such rows, it is the one
    that names the most columns.
    """
    start, width = _count_titles(rows)
    if header is False:
        return start, 0
    rows = rows[start:]
    lower_half = zip(*rows[len(rows) // 2 :], strict=True)
    figure_columns = [at for at, cells in enumerate(lower_half) if _are_figures(cells)]

    def has_no_figure(row: Row) -> bool:
        return bool(figure_columns) and not any(_is_figure(row[at]) for at in figure_columns)

    def likeness_to_header(row: Row) -> tuple[bool, int, bool]:
        n_blank = row[:width].count(None)
        ends_with_table = not any(row[width:])
        return _names_all(row, expected), -n_blank, ends_with_table

    candidates = list(takewhile(has_no_figure, rows)) or rows[:1]
    best = max(candidates, key=likeness_to_header)
    if not (header or _names_all(best, expected) or _stands_out(best, rows, figure_columns)):
        return start, 0
    position = candidates.index(best)
    has_units = best != candidates[-1] and _holds_units(candidates[position + 1], figure_columns)
    return start + position, 2 if has_units else 1


def _count_titles(rows: list[Row]) -> tuple[int, int]:
    """Return how many opening rows reach at most halfway across the table, and its width."""
    filled = [[at for at, cell in enumerate(row) if cell] for row in rows]
    margin = min(places[0] for places in filled)
    width = median_low(places[-1] + 1 for places in filled[len(rows) // 2 :])

    def is_title(row: Row, places: list[int]) -> bool:
        has_id = len(places) > 1 and _is_figure(row[places[0]])
        return 2 * (places[-1] + 1) <= margin + width and not has_id

    return list(map(is_title, rows, filled)).index(False), width


def _stands_out(row: Row, rows: list[Row], figure_columns: list[int]) -> bool:
    """Return whether `row` has a word above figures or, failing those, mostly its own words."""
    if any(row[at] for at in figure_columns):
        return any(_is_word(row[at]) for at in figure_columns)
    cells_elsewhere = {cell for other in rows if other != row for cell in other}
    return mean(cell in cells_elsewhere for cell in row if cell) < 1 / 2


def _holds_units(row: Row, figure_columns: list[int]) -> bool:
    """Return whether `row` is all in brackets, or holds only words or dashes above figures."""
    filled = {at: cell for at, cell in enumerate(row) if cell}
    if all(cell[0] + cell[-1] in ("()", "[]") for cell in filled.values()):
        return True
    return set(filled) <= set(figure_columns) and ("-" in row or any(map(_is_word, row)))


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


def _drop_headers(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop the header, and its copies in files that were joined end to end."""
    if not any(map(_is_word, grid.row(0)[1:])):
        return grid.slice(1)  # under the names 0 and 1, the row 0, 1 is data
    cells = pl.exclude(ROW)
    body = grid.remove(pl.all_horizontal(cells.eq_missing(cells.first())))
    if repeats := grid.height - body.height - 1:
        notes.append(f"Skipped {counted(repeats, 'repetition')} of the header.")
    return body


def _drop_footer(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop a last row of totals, and the remarks in rows of one cell that close the file."""
    if body.width <= 2:
        return body
    first_cell = pl.nth(1).fill_null("")
    row_number = pl.col(ROW)
    # The remarks begin where the closing run of one-cell rows is set apart from the data.
    in_closing_run = (_n_filled() == 1).cast(pl.Int8).cum_min(reverse=True) == 1
    follows_gap = row_number.diff().fill_null(1) > 1
    reads_as_remark = first_cell.str.contains(REMARK) & (body.width > 3)
    is_remark = (in_closing_run & (follows_gap | reads_as_remark)).cum_sum() > 0
    says_total = first_cell.str.contains(TOTAL)
    is_last = row_number == row_number.filter(~is_remark).max()
    is_total = is_last & says_total & (says_total.sum() == 1)
    footer = body.tail(SAMPLE_ROWS).filter(is_remark | is_total)
    _note_skipped(footer, "below the table", notes)
    return body.head(body.height - footer.height)


def _name_columns(typed_names: Sequence[str | None], notes: list[str]) -> list[str]:
    """Name blank columns by position, and number the repeated ones."""
    taken = set(typed_names)
    names: list[str] = []
    for position, typed in enumerate(typed_names, 1):
        stem = typed or f"column_{position}"
        numbered = (f"{stem}_{copy}" for copy in count(2))
        free = (name for name in chain([stem], numbered) if name not in taken)
        names.append(typed if typed and typed not in names else next(free))
        taken.add(names[-1])
    renamed = [name for name, typed in zip(names, typed_names, strict=True) if name != typed]
    if renamed and any(typed_names):
        notes.append(f"Columns with a blank or repeated name are now {listed(renamed)}.")
    return names
