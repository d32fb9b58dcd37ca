"""From a file, a pipe or standard input to the bytes inside any compression."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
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
STANDARD_INPUT = Path("-")
BLOCK_BYTES = 2**24
PLAUSIBLE_RATIO = 20  # of unpacked to packed bytes

_pipe_contents: ContextVar[dict[Path, bytes]] = ContextVar("pipe_contents")


@contextmanager
def remembering_pipes() -> Iterator[None]:
    """Keep what pipes and standard input held, so that this block may read them again.

    It also serves as a decorator, and may be nested.
    """
    token = _pipe_contents.set(_pipe_contents.get({}))
    try:
        yield
    finally:
        _pipe_contents.reset(token)


def unpack(path: Path, notes: list[str]) -> bytes:
    """Return the file's content. Its first bytes tell the compression, whatever its name."""
    data = read_bytes(path)
    try:
        for signature, opener in OPENERS.items():
            if data.startswith(signature):
                return _decompress(opener(BytesIO(data)), len(data))
        return _unzip(data, notes) if data.startswith(ZIP) else data
    except DAMAGED as error:
        raise InputError(f"The file cannot be unpacked ({error}). Get a new copy.") from error


def unpack_start(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of what `unpack` would, without decompressing the rest."""
    data = read_bytes(path)
    with suppress(*DAMAGED):  # `unpack` words the error.
        for signature, opener in OPENERS.items():
            if data.startswith(signature):
                return opener(BytesIO(data)).read(size)
        if data.startswith(ZIP):
            with zipfile.ZipFile(BytesIO(data)) as archive:
                if len(names := archive.namelist()) == 1:
                    return archive.open(names[0]).read(size)
        else:
            return data[:size]
    return unpack(path, [])[:size]


def read_bytes(path: Path) -> bytes:
    """Return a file, a pipe or standard input as it is."""
    try:
        return _read_file(path) if path != STANDARD_INPUT and path.is_file() else _read_pipe(path)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from error


def _read_file(path: Path) -> bytes:
    check_size(bytes=path.stat().st_size)
    return path.read_bytes()


def _read_pipe(path: Path) -> bytes:
    contents = _pipe_contents.get({})
    if path not in contents:
        source = 0 if path == STANDARD_INPUT else path
        with open(source, "rb", closefd=path != STANDARD_INPUT) as pipe:
            contents[path] = b"".join(_blocks_within_limit(pipe))
    return contents[path]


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
        notes.append("Read the one file in the archive.")
        return _decompress(archive.open(names[0]), len(data))


def _decompress(stream: IO[bytes], packed_size: int) -> bytes:
    """Return all that `stream` unpacks.

    What unpacks to far more than its size is measured first, so that refusing it takes no memory.
    """
    content = BytesIO()
    with stream:
        for block in _blocks_within_limit(stream):
            if content.tell() <= PLAUSIBLE_RATIO * packed_size:
                content.write(block)
        if content.tell() == stream.tell():
            return content.getvalue()
        stream.seek(0)
        return stream.read()


def _blocks_within_limit(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the blocks of `stream`, but stop as soon as they pass the limit on bytes."""
    size = 0
    while block := stream.read(BLOCK_BYTES):
        size += len(block)
        check_size(bytes=size)
        yield block
