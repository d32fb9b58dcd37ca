"""Refuse a sheet with a stray cell far from its table.

The reader of workbooks keeps every cell of the rectangle around a sheet's values in memory. One
key pressed in the last column makes that rectangle take gigabytes, so it is measured first.
"""

import re
from io import BytesIO
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from fairweave.errors import InputError
from fairweave.io.tables._limits import check_shape

SMALL_AREA = 2_000_000  # A rectangle of this many cells is loaded, however empty it is.
MAX_AREA_PER_VALUE = 100

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')


def check_extent(workbook: bytes, sheet: str) -> None:
    """Refuse a sheet of an .xlsx file that is too large, or far larger than its values."""
    with ZipFile(BytesIO(workbook)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        part = _find_part(archive, sheet)
        with archive.open(part) as stream:
            head = stream.read(4096)
            if corner := _DIMENSION.search(head):
                area = _column_number(corner[1]) * int(corner[2])
                if area <= max(SMALL_AREA, archive.getinfo(part).file_size // 10):
                    return
            # The stated corner may be absent, or belong to a cell that only has a format.
            content = head + stream.read()
    places = ((int(cell[2]), _column_number(cell[1])) for cell in _FILLED_CELL.finditer(content))
    rows, columns = np.fromiter(places, dtype=(np.int32, 2)).T
    if len(rows) == 0:
        return
    height = int(np.ptp(rows)) + 1
    width = int(np.ptp(columns)) + 1
    if height * width > max(SMALL_AREA, MAX_AREA_PER_VALUE * len(rows)):
        # The stray cell lies in the direction in which the most rows or columns are empty.
        is_below = height / len(np.unique(rows)) > width / len(np.unique(columns))
        farthest = rows.argmax() if is_below else columns.argmax()
        raise stray_cell_error(int(rows[farthest]), int(columns[farthest]))
    check_shape(height, width)


def stray_cell_error(row: int, column: int) -> InputError:
    """Return the error about the cell in this row and column, both counted from 1."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return InputError(
        f"The cell {letters}{row} lies far from the table. Delete it, and save again."
    )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _find_part(archive: ZipFile, sheet: str) -> str:
    """Return the name of the archive's member that holds a sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = {each.get("name"): each.attrib for each in sheets}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    file_name = PurePosixPath(target).parts[-2:]
    members = {PurePosixPath(name.lower()).parts[-2:]: name for name in archive.namelist()}
    return members[tuple(part.lower() for part in file_name)]
