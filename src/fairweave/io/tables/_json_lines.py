"""JSON Lines: one object for each row, on a line of its own."""

import json
import re
from collections.abc import Sequence
from io import BytesIO

import polars as pl

from fairweave._inputs.wording import counted
from fairweave.errors import InputError
from fairweave.io.tables._frames import find_columns
from fairweave.io.tables._inference import infer_types
from fairweave.io.tables._limits import check_shape

_REMARK = r"(?:#|//|```).*"  # A comment, or a Markdown fence.
_FIRST_LINE = re.compile(rf"(?:\s|{_REMARK})*+(\{{.*)(\s*\S)?".encode())
# Python's json module writes these words, which JSON lacks. A string matches first, to be kept.
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\\n]|\\.)*")|NaN|-?Infinity')


def is_json_lines(data: bytes) -> bool:
    """Tell whether the text opens with a row as a JSON object, and is not one JSON document."""
    found = _FIRST_LINE.match(data)
    first_row = None if found is None else _parse_object(found[1].decode())
    if found is None or first_row is None:
        return False
    has_more_lines = found[2] is not None
    return has_more_lines or not any(isinstance(cell, dict | list) for cell in first_row.values())


def read_json_lines(text: str, text_columns: Sequence[str | int], notes: list[str]) -> pl.DataFrame:
    """Return the rows. A key that a row lacks is a missing cell."""
    text, n_remarks = re.subn(rf"\n{_REMARK}", "\n", "\n" + text)
    text = text[1:]
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or "null", text)
    try:
        schema = pl.scan_ndjson(BytesIO(text.encode()), infer_schema_length=None).collect_schema()
        check_shape(text.count("\n"), len(schema))
        frame = pl.read_ndjson(BytesIO(text.encode()), schema=schema)
    except pl.exceptions.PolarsError as error:
        raise InputError(_describe_fault(text)) from error
    notes.append("Read as JSON Lines.")
    if n_remarks:
        notes.append(f"Skipped {counted(n_remarks, 'comment line')}.")
    return _with_strings_typed(frame, find_columns(text_columns, frame.columns))


def _with_strings_typed(frame: pl.DataFrame, text_columns: set[str]) -> pl.DataFrame:
    """Read dates, and numbers in quotes or beside a word such as "NA": JSON holds these as text."""
    columns = frame.to_dict()
    for name, column in columns.items():
        if column.dtype != pl.String or name in text_columns:
            continue
        texts = column.alias("texts")
        typed = infer_types(texts.to_frame(), (), ".", None, []).to_series()
        is_plain_number = typed.dtype.is_numeric() and (
            typed.cast(pl.Float64).equals(texts.cast(pl.Float64, strict=False))
        )
        if is_plain_number or typed.dtype.is_temporal():
            columns[name] = typed
    return pl.DataFrame(columns)


def _parse_object(line: str) -> dict | None:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _describe_fault(text: str) -> str:
    """Name the first line that is no object, or else a key that changes its type."""
    types: dict[str, type] = {}
    mixed = "A key holds values of types that do not mix."
    for number, line in enumerate(text.split("\n"), 1):
        row = _parse_object(line) if line.strip() else {}
        if row is None:
            return f"Line {number:,} is not one JSON object, as JSON Lines needs. Correct it."
        for key, cell in row.items():
            kind = float if type(cell) is int else type(cell)
            if cell is not None and types.setdefault(key, kind) is not kind:
                mixed = f"{key!r} holds values of types that do not mix, as on line {number:,}."
    return f"{mixed} Give each key one type."
