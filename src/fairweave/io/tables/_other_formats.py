"""Formats that are not read as tables, so that a message can name them and say what to do."""

import re

from fairweave.errors import InputError
from fairweave.io.tables._charset import first_characters

HEAD_SIZE = 4096

_EXPORT = "Save the table as Parquet or CSV."
_UNPACK = "Unpack it first."
_GRAPH = "Give it where a graph is asked for."

# The way that a file begins, its name in a message, and the advice.
_BINARY = [
    (rb"\$FL[23]@\(#\)", "an SPSS file", _EXPORT),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00", "a Stata file", _EXPORT),
    (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _EXPORT),
    (rb"RD[ABX][23]\n|[BX]\n\x00\x00\x00[\x02\x03]", "an R data file (RDS or RData)", _EXPORT),
    (rb"ARROW1|FEA1|\xff{4}..\x00\x00", "an Arrow or Feather file", _EXPORT),
    (
        rb"\x80[\x02\x03][c\]}(]|\x80[\x04\x05]\x95",
        "a Python pickle",
        _EXPORT,
    ),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _EXPORT),
    (rb"\x00\x01\x00\x00Standard (?:Jet|ACE) DB", "an Access database", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"ORC[\x00-\x08\n\x0b\x0c\x0e-\x1f]?.{0,64}[\x00-\x08]", "an ORC file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"PARE.{0,64}[\x00-\x08]", "encrypted Parquet", "Save it without encryption."),
    (rb"\x93NUMPY", "a NumPy array", "Give it as embeddings, or save it as Parquet or CSV."),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\{\\rtf", "an RTF document", _EXPORT),
    (rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a", "an image", _EXPORT),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb".{257}ustar[\x00 ]", "a tar archive", _UNPACK),
]
_TEXT = [
    (r"<.*<graphml\b", "a graph in GraphML", _GRAPH),
    (r"<.*<gexf\b", "a graph in GEXF", _GRAPH),
    (r"(?:(?:Creator|Version|#)[^\n]*\n\s*)*graph\s*\[\s", "a graph in GML", _GRAPH),
    (r"(?:(?:\*network|%)[^\n]*\n\s*)*\*vertices\s+\d", "a graph in Pajek's format", _GRAPH),
    (r"%%MatrixMarket", "a Matrix Market file", _GRAPH),
    (r"(?:strict\s+)?(?:di)?graph\b[^\n,;{]*\{", "a graph in DOT", "Save it as GraphML."),
    (r"(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|meta|table)[\s>]", "an HTML page", _EXPORT),
    (r"<\?xml\s|<([\w:]+)[^<>]*>\s*<\w.*</", "an XML file", _EXPORT),
    (
        r'\{\s*(?:"[^"\n]*"\s*:|\})|\[\s*(?:[\[{]|\]\s*$)',
        "one JSON document",
        "Save it as JSON Lines, with one row on each line, or as CSV.",
    ),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file with 'git lfs pull'."),
]


def refuse_binary_formats(data: bytes) -> None:
    """Raise an `InputError` if the bytes begin as a known format that is not read."""
    for opening, name, advice in _BINARY:
        if re.match(opening, data[:HEAD_SIZE], re.DOTALL):
            raise InputError(f"It is {name}. {advice}")


def refuse_text_formats(data: bytes) -> None:
    """Raise an `InputError` if the text begins as a known format that is no table of cells."""
    head = first_characters(data, HEAD_SIZE).lstrip()
    for opening, name, advice in _TEXT:
        if re.match(opening, head, re.DOTALL | re.IGNORECASE):
            raise InputError(f"It is {name}. {advice}")
