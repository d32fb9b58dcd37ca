"""From a path to the bytes inside any compression."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Any

from fairweave.errors import InputError
from fairweave.io.tables._limits import check_size

ZIP = b"PK\x03\x04"
OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
# zipfile raises RuntimeError for a password and for a method that it lacks.
DAMAGED = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def unpack(path: Path, notes: list[str]) -> bytes:
    """Return the file's content. Its first bytes tell the compression, whatever its name."""
    try:
        check_size(bytes=path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from error
    try:
        for signature, opener in OPENERS.items():
            if data.startswith(signature):
                return _read_within_limit(opener(BytesIO(data)))
        return _unzip(data, notes) if data.startswith(ZIP) else data
    except DAMAGED as error:
        raise InputError(f"The file cannot be unpacked ({error}). Get a new copy.") from error


def _unzip(data: bytes, notes: list[str]) -> bytes:
    """Return the one file in a zip archive. A workbook is a zip too, and stays as it is."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_size(bytes=sum(member.file_size for member in archive.infolist()))
        if WORKBOOK_PARTS.intersection(archive.namelist()):
            return data
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
        ]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack the one that you mean.")
        notes.append(f"Read {names[0]!r} from the archive.")
        return _read_within_limit(archive.open(names[0]))


def _read_within_limit(stream: IO[bytes]) -> bytes:
    """Return all that `stream` unpacks, but stop as soon as that passes the limit on bytes."""
    content = BytesIO()
    with stream:
        while block := stream.read(2**24):
            content.write(block)
            check_size(bytes=content.tell())
    return content.getvalue()
