"""Find the table in a grid of text cells: its header, and the rows that are not data."""

import re
from collections.abc import Sequence
from itertools import chain, compress, count, takewhile
from statistics import mean, median_low

import polars as pl

from fairweave._inputs.missing import NO_VALUE
from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import InputError
from fairweave.io.tables._csv import unescape_formulas
from fairweave.io.tables._errors import NO_ROWS, NoRowsError
from fairweave.io.tables._footer import count_footer_rows
from fairweave.io.tables._surveys import Row, survey_header

FIGURE = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")  # a number or date, in any spelling
RULE = re.compile(r":?[-=+]{3,}:?")  # the line under a header in Markdown or a terminal
SAMPLE_ROWS = 200
ROW = "row"  # A first column, added to the grid, with each row's number in the file.


def find_table(
    grid: pl.DataFrame, header: bool | None, expected: Sequence[str], notes: list[str]
) -> pl.DataFrame:
    """Return the rows of data under their column names, from a grid that `clean_cells` gave.

    `header` is None if the cells must show whether there is one. `expected` are names of columns
    that the user gave, which help to find it.
    """
    if grid.is_empty():
        raise NoRowsError(NO_ROWS)
    grid = _drop_blank_rows(grid.with_row_index(ROW, offset=1), notes)
    if grid.is_empty():
        raise NoRowsError(NO_ROWS)
    rows = grid.drop(ROW).head(SAMPLE_ROWS).rows()
    survey = None if header is False else survey_header(rows)
    if survey is None:
        start, n_header_rows = _find_start(rows, header, expected)
    else:
        start = 0
        n_header_rows = survey[1]
    if not n_header_rows:
        start = _count_titles_above_data(rows, grid[ROW], start, notes)
    _note_skipped(grid[ROW].head(start), "above the table", notes)
    grid = grid.slice(start)
    is_used = [column.null_count() < grid.height for column in grid]
    grid = grid.select(compress(grid, is_used))

    if n_header_rows:
        if survey is None:
            _check_overflow(grid)
        names: Row = grid.row(0)[1:] if survey is None else tuple(compress(survey[0], is_used[1:]))
        notes.append(f"Row {grid[ROW][0]:,} holds the column names.")
        _note_skipped(grid[ROW][1:n_header_rows], "of units or labels under the header", notes)
        body = _drop_headers(grid, n_header_rows, notes)
    else:
        names = (None,) * (grid.width - 1)
        body = grid
        notes.append(f"There is no header: columns are named column_1 to column_{len(names)}.")
    n_footer_rows = count_footer_rows(body.drop(ROW), body[ROW], notes)
    _note_skipped(body[ROW].tail(n_footer_rows), "below the table", notes)
    body = body.drop(ROW).head(body.height - n_footer_rows)
    if body.is_empty():
        raise NoRowsError(NO_ROWS)
    body.columns = _name_columns(names, notes)
    return body


def clean_cells(grid: pl.DataFrame) -> pl.DataFrame:
    """Strip spaces, make empty cells null, and take off the apostrophes that guard formulas."""
    if grid.is_empty():
        return grid
    grid = grid.select(pl.all().str.strip_chars().replace("", None))
    has_apostrophe = grid.select(pl.all().str.starts_with("'").any()).row(0)
    escaped = [position for position, found in enumerate(has_apostrophe) if found]
    return grid.with_columns(unescape_formulas(pl.nth(escaped))) if escaped else grid


def _n_filled() -> pl.Expr:
    """Return the number of cells in each row that are not empty."""
    return pl.sum_horizontal(pl.exclude(ROW).is_not_null())


def _drop_blank_rows(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, Markdown fences, and comments: rows of one cell that starts with # or %."""
    if sum(not column.has_nulls() for column in grid.drop(ROW)) > 1:
        return grid  # Every row has several cells.
    blanks = {"empty row": _n_filled() == 0}
    blanks["code fence"] = (_n_filled() == 1) & pl.nth(1).str.contains(r"^```\w*$")
    if grid.width > 2:
        # Where other rows also start so, as with ids like #12, a comment needs a space.
        is_marked = pl.nth(1).str.contains("^[#%]")
        marks_data = (is_marked & (_n_filled() > 1)).sum() > 1
        is_spaced = pl.nth(1).str.contains(r"^[#%]+(?:\s|$)")
        blanks["comment line"] = (_n_filled() == 1) & is_marked & (is_spaced | ~marks_data)
    for noun, blank in blanks.items():
        rest = grid.remove(blank)
        if rest.height < grid.height:
            notes.append(f"Skipped {counted(grid.height - rest.height, noun)}.")
        grid = rest
    return grid


def _note_skipped(row_numbers: pl.Series, where: str, notes: list[str]) -> None:
    """Give the place and the count. Notes go into reports, so they never quote a cell."""
    if n_rows := len(row_numbers):
        place = f"row {row_numbers[0]:,}" + (f" to {row_numbers[-1]:,}" if n_rows > 1 else "")
        notes.append(f"Skipped {counted(n_rows, 'row')} {where} ({place}).")


def _count_titles_above_data(
    rows: list[Row], row_numbers: pl.Series, n_sparse: int, notes: list[str]
) -> int:
    """Return how many of the `n_sparse` opening rows are titles, in a file without a header.

    Any of them may be a person with few answers, unless it is a lone cell that an empty row sets
    apart, or words where the other rows have figures.
    """
    figure_columns = _figure_columns(rows)
    n_titles = 0
    for position, row in enumerate(rows[:n_sparse]):
        filled = [at for at, cell in enumerate(row) if cell]
        if len(filled) > 1:
            break
        is_set_apart = row_numbers[position + 1] > row_numbers[position] + 1
        if is_set_apart or (filled[0] in figure_columns and _is_word(row[filled[0]])):
            n_titles = position + 1
    if n_titles < n_sparse:
        notes.append(f"Row {row_numbers[n_titles]:,} is mostly empty, and counts as data.")
    return n_titles


def _figure_columns(rows: list[Row]) -> list[int]:
    """Return the positions of the columns that hold mostly figures, well below any header."""
    lower_half = zip(*rows[len(rows) // 2 :], strict=True)
    return [at for at, cells in enumerate(lower_half) if _are_figures(cells)]


def _find_start(rows: list[Row], header: bool | None, expected: Sequence[str]) -> tuple[int, int]:
    """Return the position of the table's first row, and how many rows its header takes.

    A header has words where the rows below have figures. Of several such rows, it is the one
    that names the most columns.
    """
    start, width = _count_titles(rows)
    if header is False:
        return start, 0
    rows = rows[start:]
    figure_columns = _figure_columns(rows)

    def has_no_figure(row: Row) -> bool:
        return bool(figure_columns) and not any(_is_figure(row[at]) for at in figure_columns)

    def likeness_to_header(row: Row) -> tuple[bool, int, int, bool, bool]:
        n_words = sum(_is_word(row[at]) for at in figure_columns)
        n_blank = row[1:width].count(None)  # pandas and R leave the first name blank
        ends_with_table = not any(row[width:])
        names_first = row[0] is not None and n_words > 1
        return _names_all(row, expected), -n_blank, n_words, ends_with_table, names_first

    candidates = list(takewhile(has_no_figure, rows)) or rows[:1]
    best = max(candidates, key=likeness_to_header)
    if not (header or _names_all(best, expected) or _stands_out(best, rows, figure_columns)):
        return start, 0
    position = candidates.index(best)
    below = rows[position + 1 :]
    has_units = best != candidates[-1] and _holds_units(below[0], below[1:], figure_columns)
    has_units |= bool(below) and all(RULE.fullmatch(cell) for cell in below[0] if cell)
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


def _holds_units(row: Row, rows_below: list[Row], figure_columns: list[int]) -> bool:
    """Return whether `row` is all in brackets, or holds only words or dashes above figures.

    A word that comes again in its column is an answer, such as "refused", and no unit.
    """
    filled = {at: cell for at, cell in enumerate(row) if cell}
    if any(other[at] == filled[at] for other in rows_below for at in filled):
        return False
    if all(cell[0] + cell[-1] in ("()", "[]") for cell in filled.values()):
        return True
    is_above_figures = len(row) > 1 and set(filled) <= set(figure_columns)
    return is_above_figures and ("-" in row or any(map(_is_word, row)))


def _is_figure(cell: str | None) -> bool:
    return cell is not None and FIGURE.fullmatch(cell) is not None


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in NO_VALUE and not _is_figure(cell)


def _are_figures(cells: Row) -> bool:
    others = [cell for cell in cells if not _is_figure(cell)]
    return len(cells) - len(others) > sum(map(_is_word, others))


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


def _drop_headers(grid: pl.DataFrame, n_header_rows: int, notes: list[str]) -> pl.DataFrame:
    """Drop the header, and its copies in files that were joined end to end."""
    body = grid.slice(n_header_rows)
    if not any(map(_is_word, grid.row(0)[1:])):
        return body  # under the names 0 and 1, the row 0, 1 is data
    cells = pl.exclude(ROW)
    is_header = pl.all_horizontal(cells.eq_missing(cells.first()))
    copies = grid.select(is_header).to_series().slice(n_header_rows)
    if not copies.any():
        return body
    notes.append(f"Skipped {counted(int(copies.sum()), 'repetition')} of the header.")
    for position in range(1, n_header_rows):
        is_further_row = pl.all_horizontal(cells.eq_missing(cells.get(position)))
        copies |= grid.select(is_further_row).to_series().slice(n_header_rows)
    return body.filter(~copies)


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
