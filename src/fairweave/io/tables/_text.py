"""Delimited text, in two steps: `decode` makes text of bytes, and `split_cells` a grid of it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice, takewhile, zip_longest
from statistics import mode

import polars as pl

from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError, Option
from fairweave.io.tables._limits import check_shape

# In order of preference: where semicolons and commas both fit, the commas are decimal.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "cp1252", "cp1250", "cp1251", "mac_roman"]
ENCODINGS += ["cp850", "cp932", "gb18030", "cp949", "big5"]
SPACED_COMMENT = r"(?m)^(?:[#%]|%%\S*|#+)(?: .*)?$"
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 2**20


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text, without a byte-order mark and with every line ending in a line feed."""
    encoding = encoding or _find_encoding(data, notes)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The text is not {encoding!r}. Give the right ", Option("encoding"), "."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _find_encoding(data: bytes, notes: list[str]) -> str:
    """Return UTF-8 if it fits, or else the one of `ENCODINGS` that gives the most likely text."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf_8"
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    fitting = [
        (match.chaos, ENCODINGS.index(name), name)
        for match in matches
        for name in match.could_be_from_charset
        if "\0" not in str(match)
    ]
    if not fitting:
        raise InputError(
            "This is not text, Parquet or a workbook. If it is text, give its ",
            Option("encoding"),
            ".",
        )
    *_, encoding = min(fitting)
    notes.append(f"Read the text as {encoding}.")
    return encoding


def split_cells(text: str, separator: str | None, notes: list[str]) -> tuple[pl.DataFrame, str]:
    """Return the grid, with a row for each row of the file, and the separator."""
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's way to name the separator
        text = text[hint.end() :]
        separator = separator or hint[1]
    separator = separator or _find_separator(text)
    notes.append(f"Columns are separated by {SEPARATORS.get(separator, repr(separator))}.")
    if separator == " ":
        text = _blank_prose(_tidy_spaces(text, notes), notes)
    width = max(_sample_widths(text, separator), default=1)
    check_shape(text.count("\n"), width)
    grid = _split_regular(text, separator, width)
    if grid is None:
        grid = _split_irregular(text, separator, notes)
    return grid, separator


def _find_separator(text: str) -> str:
    """Return the separator that cuts the most rows into the same number of cells."""
    lines = (line for line in _lines(text) if line.strip() and not re.match(SPACED_COMMENT, line))
    sample = "".join(islice(lines, 2 * SAMPLE_ROWS))

    def agreement(separator: str) -> float:
        spaced = separator == " "
        widths = _sample_widths(sample.replace("\t", " ") if spaced else sample, separator)
        tally = Counter(width for width in widths if width > 1)
        share = max(tally.values(), default=0) / max(len(widths), 1)
        return share * 0.55 if spaced else share  # spaces also stand inside cells

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) > 0.3 else ","


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text[:SAMPLE_CHARACTERS]))


def _sample_widths(text: str, separator: str) -> list[int]:
    """Return the number of cells in each of the first rows that are not empty."""
    lines = (line.strip(" \n") + "\n" for line in _lines(text))
    rows = filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = []
    with suppress(csv.Error):  # with the wrong separator, a quote may never close
        for row in islice(rows, SAMPLE_ROWS):
            widths.append(len(row))
    return widths


def _tidy_spaces(text: str, notes: list[str]) -> str:
    """Leave one space between cells, and blank the comment lines."""
    whole = pl.Series([text]).str.replace_all(r"[ \t]{2,}|\t", " ").str
    whole = whole.replace_all(r"(?m)^ | $", "").str
    if comments := whole.count_matches(SPACED_COMMENT).item():
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
    return whole.replace_all(SPACED_COMMENT, "").item()


def _blank_prose(text: str, notes: list[str]) -> str:
    """Blank the opening lines that have more words than the table has columns."""
    widths = _sample_widths(text, " ")
    lines = zip(re.findall(".+", text[:SAMPLE_CHARACTERS]), widths, strict=False)
    prose = takewhile(lambda line: line[1] > mode(widths) and not line[0][0].isdigit(), lines)
    if titles := [title for title, _ in prose]:
        notes.append(f"Skipped {counted(len(titles), 'row')} above the table: {listed(titles, 2)}.")
        return re.sub(".+", "", text, count=len(titles))
    return text


def _split_regular(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """Split at polars' speed. Return None if the quoting or the rows' lengths are uneven."""
    if '"' in text and f'{separator} "' in text:
        return None
    schema = {str(position): pl.String for position in range(width)}
    try:
        grid = pl.read_csv(text.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    split_rows = grid.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    return grid if text.count(separator) >= split_rows * (width - 1) else None


def _split_irregular(text: str, separator: str, notes: list[str]) -> pl.DataFrame:
    """Split with the standard library, which takes rows of any length and stray quotes."""
    rows: list[list[str]] = []
    try:
        for row in csv.reader(
            StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        ):
            rows.append(row)
    except csv.Error as error:
        raise InputError(
            f"Row {len(rows) + 1:,} has a misplaced quote ({error}). Close it or double it."
        ) from error
    check_shape(len(rows), max(map(len, rows), default=0))
    usual = mode([len(row) for row in rows if row] or [0])
    if short := [number for number, row in enumerate(rows, 1) if 1 < len(row) < usual]:
        notes.append(
            f"Found {counted(len(short), 'row')} with fewer than {usual} cells, first row "
            f"{short[0]:,}. Their last cells count as missing."
        )
    columns = zip_longest(*rows)
    return pl.DataFrame(
        pl.Series(str(position), cells, pl.String) for position, cells in enumerate(columns)
    )
