"""From delimited text to a grid of cells."""

import re
from codecs import BOM_UTF8
from itertools import takewhile

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted
from fairweave.errors import InputError, Option
from fairweave.io.tables._charset import first_characters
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
_SEPARATOR_HINT = r'"?sep=(.)"?(?=\n)'  # Excel's way to name the separator
# polars takes these openings for zlib's signature, as in "x^2", or for a byte-order mark.
_NOT_PLAIN_TO_POLARS = (b"x\x01", b"x^", b"x\xda", BOM_UTF8)


def split_cells(data: bytes, separator: str | None, notes: list[str]) -> tuple[pl.DataFrame, str]:
    """Return the grid, with a row for each row of a text in UTF-8, and the separator."""
    if hint := re.match(_SEPARATOR_HINT, first_characters(data, 8)):
        data = data[len(hint[0].encode()) :]
        separator = separator or hint[1]
    separator = separator or find_separator(data)
    notes.append(f"Columns are separated by {SEPARATORS.get(separator, repr(separator))}.")
    if not data.endswith(b"\n"):
        data += b"\n"
    if len(separator.encode()) > 1:
        grid = _parse(data.replace(separator.encode(), STAND_IN.encode()), STAND_IN, notes)
        return grid.select(pl.all().str.replace_all(STAND_IN, separator, literal=True)), separator
    return _parse(data, separator, notes), separator


def has_bare_cells(data: bytes, separator: str) -> bool:
    """Return whether the bytes alone show that no cell has white space, quotes or an apostrophe."""
    marks = (mark.encode() for mark in " \"'\t\r\v\f" if mark != separator or mark == " ")
    return data.isascii() and not any(mark in data for mark in marks)


def _parse(data: bytes, separator: str, notes: list[str]) -> pl.DataFrame:
    data = _single_spaced(data, notes) if separator == " " else standardize_quotes(data, separator)
    widths = _row_widths(data, separator)
    if _has_row_names(data, separator, widths):
        data = separator.encode() + data
        widths[0] += 1
    _check_widths(widths, notes)
    names = [str(position) for position in range(widths.max())]
    # polars takes the number of columns from the first line, and pads shorter rows.
    # A line of names costs a copy of the file, so it is added only where it is needed.
    has_header = len(names) > widths[0] or data.startswith(_NOT_PLAIN_TO_POLARS)
    if has_header:
        data = separator.join(f'"{name}"' for name in names).encode() + b"\n" + data
    schema = dict.fromkeys(names, pl.String)
    return pl.read_csv(data, has_header=has_header, separator=separator, schema=schema)


def _row_widths(data: bytes, separator: str) -> np.ndarray:
    """Return the number of cells in each row. Quotes must be standard."""
    other_bytes = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    marks = np.frombuffer(data.translate(None, other_bytes), np.uint8)
    check_size(rows=int(np.count_nonzero(marks == ord("\n"))))
    if b'"' in data:
        is_quote = marks == ord('"')
        is_inside_quotes = np.logical_xor.accumulate(is_quote)
        marks = marks[~(is_quote | is_inside_quotes)]
    return np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)


def _has_row_names(data: bytes, separator: str, widths: np.ndarray) -> bool:
    """Return whether R's write.table wrote the text: it puts no cell above the rows' names."""
    quoted_names = f'{QUOTED}(?:{re.escape(separator)}{QUOTED})*\n"'
    lacks_one_cell = widths[0] > 1 and (widths[1:] == widths[0] + 1).all()
    return bool(lacks_one_cell and re.match(quoted_names.encode(), data))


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


def _single_spaced(data: bytes, notes: list[str]) -> bytes:
    """Return the text with one space between cells, standard quotes, and no comments or titles."""
    whole = pl.Series([data]).cast(pl.String).str
    if comments := whole.count_matches(SPACED_COMMENT).item():
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
        data = whole.replace_all(SPACED_COMMENT, "").cast(pl.Binary).item()
    data = standardize_quotes(data, " ")
    if _has_one_space_for_each_cell(data):
        return data
    pieces = data.decode().split('"')
    unquoted = pl.Series(['"'.join(pieces[::2])]).str.replace_all(r"[ \t]{2,}|\t", " ")
    pieces[::2] = unquoted.str.replace_all(r"(?m)^ | $", "").item().split('"')
    return _blank_titles('"'.join(pieces), notes).encode()


def _has_one_space_for_each_cell(data: bytes) -> bool:
    """Return whether spaces never pad, so that two in a row surround an empty cell."""
    first_line = data[: data.find(b"\n") + 1].decode()
    if b"\t" in data or not re.match(r"\S+(?: \S+)*\n", first_line):
        return False
    widths = _row_widths(data, " ")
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
