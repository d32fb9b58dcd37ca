"""Rewrite the quotes of delimited text as RFC 4180 has them, which is all that the parser takes."""

import re

import polars as pl

from fairweave.errors import InputError

QUOTED = '(?:"[^"]*")+'


def standardize_quotes(data: bytes, separator: str) -> bytes:
    """Return text in which quotes only surround whole cells, and are doubled inside them.

    It must be UTF-8 and end in a line feed. A space as `separator` stands for spaces and tabs.
    """
    ends = r" \t\n" if separator == " " else rf"\x{ord(separator):02x}\n"
    if b'"' not in data or _is_standard(data, ends):
        return data
    if b'\\"' in data:  # Spark, and R's write.table, put a backslash before a quote.
        doubled = data.replace(b'\\"', b'""')
        if _is_standard(doubled, ends):
            return doubled
    text = data.decode()

    def rewrite(cell: re.Match[str]) -> str:
        if cell["quoted"] is not None:
            return cell["quoted"]
        if not cell["bare"].startswith('"'):  # such as 5" disk
            return '"' + cell["bare"].replace('"', '""') + '"'
        row = re.sub(f"(?<![^{ends}]){QUOTED}", "", text[: cell.start()]).count("\n") + 1
        raise InputError(f"Row {row:,} has a misplaced quote. Close it or double it.")

    padding = "" if separator == " " else " *+"
    quoted = f"(?P<quoted>{QUOTED}){padding}(?=[{ends}])"
    bare = f'(?P<bare>[^"{ends}]*+"[^{ends}]*)'
    return re.sub(f"(?<![^{ends}]){padding}(?:{quoted}|{bare})", rewrite, text).encode()


def _is_standard(data: bytes, ends: str) -> bool:
    # The regular expressions of polars take linear time, and are many times as fast as Python's.
    cells = rf'\A(?:(?:{QUOTED}|[^"{ends}]*)[{ends}])*\z'
    return bool(pl.Series([data]).cast(pl.String).str.contains(cells).item())
