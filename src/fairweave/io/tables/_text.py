"""From delimited text to a grid of cells."""

import re
from itertools import takewhile

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted
from fairweave.errors import InputError, Option
from fairweave.io.tables._limits import check_shape, check_size
from fairweave.io.tables._quotes import QUOTED, standardize_quotes
from fairweave.io.tables._separator import (
    SAMPLE_CHARACTERS,
    SEPARATORS,
    SPACED_COMMENT,
    STAND_IN,
    find_separator,
)

MAX_PADDING = 10_000_000  # cells that a file's rows lack, if they are also most of the grid


def split_cells(text: str, separator: str | None, notes: list[str]) -> tuple[pl.DataFrame, str]:
    """Return the grid, with a row for each row of the file, and the separator."""
    check_size(rows=text.count("\n"))
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's way to name the separator
        text = text[hint.end() :]
        separator = separator or hint[1]
    separator = separator or find_separator(text)
    notes.append(f"Columns are separated by {SEPARATORS.get(separator, repr(separator))}.")
    if not text.endswith("\n"):
        text += "\n"
    if len(separator.encode()) > 1:
        grid = _parse(text.replace(separator, STAND_IN), STAND_IN, notes)
        return grid.select(pl.all().str.replace_all(STAND_IN, separator, literal=True)), separator
    return _parse(text, separator, notes), separator


def _parse(text: str, separator: str, notes: list[str]) -> pl.DataFrame:
    text = _single_spaced(text, notes) if separator == " " else standardize_quotes(text, separator)
    data = text.encode()
    widths = _row_widths(data, separator)
    if _has_row_names(text, separator, widths):
        data = separator.encode() + data
        widths[0] += 1
    _check_widths(widths, notes)
    # polars takes the number of columns from the first line, and pads shorter rows.
    names = separator.join(f'"{position}"' for position in range(widths.max()))
    return pl.read_csv(f"{names}\n".encode() + data, separator=separator, infer_schema=False)


def _row_widths(data: bytes, separator: str) -> np.ndarray:
    """Return the number of cells in each row. Quotes must be standard."""
    other_bytes = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    marks = np.frombuffer(data.translate(None, other_bytes), np.uint8)
    if b'"' in data:
        is_quote = marks == ord('"')
        is_inside_quotes = np.logical_xor.accumulate(is_quote)
        marks = marks[~(is_quote | is_inside_quotes)]
    return np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)


def _has_row_names(text: str, separator: str, widths: np.ndarray) -> bool:
    """Return whether R's write.table wrote the text: it puts no cell above the rows' names."""
    quoted_names = f'{QUOTED}(?:{re.escape(separator)}{QUOTED})*\n"'
    lacks_one_cell = widths[0] > 1 and (widths[1:] == widths[0] + 1).all()
    return bool(lacks_one_cell and re.match(quoted_names, text))


def _check_widths(widths: np.ndarray, notes: list[str]) -> None:
    """Refuse a grid that would be too large, and note the rows that are short."""
    check_shape(len(widths), int(widths.max()))
    n_cells = int(widths.sum())
    if len(widths) * int(widths.max()) - n_cells > max(MAX_PADDING, 10 * n_cells):
        raise InputError(
            f"Row {widths.argmax() + 1:,} has {widths.max():,} cells, far more than the others. "
            "Mend it, or give the ",
            Option("separator"),
            ".",
        )
    usual = np.bincount(widths[widths > 1], minlength=1).argmax()
    short = np.flatnonzero((widths > 1) & (widths < usual))
    if len(short):
        notes.append(
            f"Found {counted(len(short), 'row')} with fewer than {usual} cells, first row "
            f"{short[0] + 1:,}. Their last cells count as missing."
        )


def _single_spaced(text: str, notes: list[str]) -> str:
    """Return the text with one space between cells, standard quotes, and no comments or titles."""
    whole = pl.Series([text]).str
    if comments := whole.count_matches(SPACED_COMMENT).item():
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
        text = whole.replace_all(SPACED_COMMENT, "").item()
    text = standardize_quotes(text, " ")
    if _has_one_space_for_each_cell(text):
        return text
    pieces = text.split('"')
    unquoted = pl.Series(['"'.join(pieces[::2])]).str.replace_all(r"[ \t]{2,}|\t", " ")
    pieces[::2] = unquoted.str.replace_all(r"(?m)^ | $", "").item().split('"')
    return _blank_titles('"'.join(pieces), notes)


def _has_one_space_for_each_cell(text: str) -> bool:
    """Return whether spaces never pad, so that two in a row surround an empty cell."""
    if "\t" in text or not re.match(r"\S+(?: \S+)*\n", text):
        return False
    widths = _row_widths(text.encode(), " ")
    return bool((widths == widths[0]).all())


def _blank_titles(text: str, notes: list[str]) -> str:
    """Blank the opening lines that have more words than the table has columns, and are no data."""
    lines = re.findall(".+", text[:SAMPLE_CHARACTERS])
    if not lines or '"' in lines[0]:
        return text
    typical = lines[len(lines) // 2]

    def is_title(line: str) -> bool:
        lacks_id = typical[0].isdigit() and not re.search(r"\d", line.split(" ")[0])
        lacks_figures = re.search(r"\d", typical) and not re.search(r"\d", line)
        return line.count(" ") > typical.count(" ") and bool(lacks_id or lacks_figures)

    if n_titles := len(list(takewhile(is_title, lines))):
        notes.append(f"Skipped {counted(n_titles, 'row')} above the table.")
        return re.sub(".+", "", text, count=n_titles)
    return text
