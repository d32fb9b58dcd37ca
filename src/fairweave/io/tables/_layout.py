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
from fairweave.io.tables._types import NO_VALUE

Row = tuple[str | None, ...]

FIGURE = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")  # a number or date, in any spelling
TOTAL = r"(?i)^(?:grand )?totals?:?$"
REMARK = r":\s|^\W+$|^\(.*\)$"  # such as "Source: census", "-----" or "(12 rows)"
SAMPLE_ROWS = 200
ROW = "row"


def find_table(
    grid: pl.DataFrame, header: bool | None, expected: Sequence[str], notes: list[str]
) -> pl.DataFrame:
    """Return the rows of data under their column names. `expected` are names the user gave."""
    if grid.is_empty():
        raise InputError(NO_ROWS)
    grid = grid.select(pl.all().str.strip_chars().replace("", None))
    marked = grid.select(pl.all().str.starts_with("'").any())
    grid = grid.with_columns(unescape_formulas(pl.nth([at for at, c in enumerate(marked) if c[0]])))
    grid = _drop_blank_rows(grid.with_row_index(ROW, offset=1), notes)
    if grid.is_empty():
        raise InputError(NO_ROWS)
    start, header_rows = _find_start(grid.drop(ROW).head(SAMPLE_ROWS).rows(), header, expected)
    _note_skipped(grid.head(start), "above the table", notes)
    grid = grid.slice(start)
    grid = grid.select(column for column in grid if column.null_count() < grid.height)
    titles: Row = (None,) * (grid.width - 1)
    if header_rows:
        _check_overflow(grid)
        notes.append(f"Row {grid[ROW][0]:,} holds the column names.")
        _note_skipped(grid[1:header_rows], "of units under the header", notes)
        titles, body = grid.row(0)[1:], _drop_repeats(grid, notes).slice(header_rows - 1)
    else:
        body = grid
        notes.append(f"There is no header: columns are named column_1 to column_{len(titles)}.")
    body = _drop_footer(body, notes).drop(ROW)
    if body.is_empty():
        raise InputError(NO_ROWS)
    body.columns = _name_columns(titles, notes)
    return body


def _filled() -> pl.Expr:
    return pl.sum_horizontal(pl.exclude(ROW).is_not_null())


def _drop_blank_rows(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, Markdown fences, and comments: rows of one cell that starts with # or %."""
    blanks = {"empty row": _filled() == 0}
    blanks["code fence"] = (_filled() == 1) & pl.nth(1).str.contains(r"^```\w*$")
    if grid.width > 2:
        blanks["comment line"] = (_filled() == 1) & pl.nth(1).str.contains("^[#%]")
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
    figures = [at for at, cells in enumerate(lower_half) if _are_figures(cells)]
    wordy = takewhile(lambda row: figures and not any(_is_figure(row[at]) for at in figures), rows)
    candidates = list(wordy) or rows[:1]
    names = max(
        candidates,
        key=lambda row: (_names_all(row, expected), -row[:width].count(None), not any(row[width:])),
    )
    if not (header or _names_all(names, expected) or _stands_out(names, rows, figures)):
        return start, 0
    position = candidates.index(names)
    has_units = names != candidates[-1] and _holds_units(candidates[position + 1], figures)
    return start + position, 1 + has_units


def _count_titles(rows: list[Row]) -> tuple[int, int]:
    """Return how many opening rows reach at most halfway across the table, and its width."""
    filled = [[at for at, cell in enumerate(row) if cell] for row in rows]
    margin = min(places[0] for places in filled)
    width = median_low(places[-1] + 1 for places in filled[len(rows) // 2 :])

    def is_title(row: Row, places: list[int]) -> bool:
        has_id = len(places) > 1 and _is_figure(row[places[0]])
        return 2 * (places[-1] + 1) <= margin + width and not has_id

    return list(map(is_title, rows, filled)).index(False), width


def _stands_out(row: Row, rows: list[Row], figures: list[int]) -> bool:
    """Return whether `row` has a word above figures or, failing those, mostly its own words."""
    if any(row[at] for at in figures):
        return any(_is_word(row[at]) for at in figures)
    others = {cell for other in rows if other != row for cell in other}
    return 2 * mean(cell in others for cell in row if cell) < 1


def _holds_units(row: Row, figures: list[int]) -> bool:
    """Return whether `row` is all in brackets, or holds only words or dashes above figures."""
    filled = {at: cell for at, cell in enumerate(row) if cell}
    if all(cell[0] + cell[-1] in ("()", "[]") for cell in filled.values()):
        return True
    return set(filled) <= set(figures) and ("-" in row or any(map(_is_word, row)))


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
    first, number = pl.nth(1).fill_null(""), pl.col(ROW)
    closing = (_filled() == 1).cast(pl.Int8).cum_min(reverse=True) == 1
    set_off = (number.diff().fill_null(1) > 1) | (first.str.contains(REMARK) & (body.width > 3))
    remark = (closing & set_off).cum_sum() > 0
    total = first.str.contains(TOTAL)
    last = number == number.filter(~remark).max()
    footer = body.tail(SAMPLE_ROWS).filter(remark | (last & total & (total.sum() == 1)))
    _note_skipped(footer, "below the table", notes)
    return body.head(body.height - footer.height)


def _name_columns(titles: Sequence[str | None], notes: list[str]) -> list[str]:
    """Name blank titles by position, and number the repeated ones."""
    taken = set(titles)
    names: list[str] = []
    for position, title in enumerate(titles, 1):
        stem = title or f"column_{position}"
        numbered = (f"{stem}_{copy}" for copy in count(2))
        free = (name for name in chain([stem], numbered) if name not in taken)
        names.append(title if title and title not in names else next(free))
        taken.add(names[-1])
    renamed = [name for name, title in zip(names, titles, strict=True) if name != title]
    if renamed and any(titles):
        notes.append(f"Columns with a blank or repeated name are now {listed(renamed)}.")
    return names
