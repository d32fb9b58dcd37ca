"""From bytes in any encoding to text."""

import re
from codecs import BOM_UTF8

from fairweave.errors import InputError, Option

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
CODE_PAGES = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "mac_roman", "cp850"]
EAST_ASIAN = ["cp932", "gb18030", "cp949", "big5"]
# A few accented names fit several code pages about equally, and this one is by far the most used.
# chardet takes no prior, and alone it misreads about one small Western file in twelve.
PRIOR_ODDS = {"cp1252": 2}
SAMPLE_BYTES = 2**18


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text, without a byte-order mark and with every line ending in a line feed."""
    return as_utf8(data, encoding, notes).decode()


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Return the text of `decode` in UTF-8. A file in ASCII with line feeds is not copied."""
    encoding = encoding or _detect_encoding(data, notes)
    if encoding is not None:
        try:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"The text is not {encoding!r}. Give the right ", Option("encoding"), "."
            ) from error
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def first_characters(data: bytes, n_characters: int) -> str:
    """Return the start of a text in UTF-8, which has up to four bytes for each character."""
    return data[: 4 * n_characters].decode(errors="ignore")[:n_characters]


def _detect_encoding(data: bytes, notes: list[str]) -> str | None:
    """Return the name of the encoding, or None if all is ASCII."""
    sample = _telling_sample(data)
    if not sample:
        return None
    # chardet would agree on valid UTF-8, but it takes longer to load than most files take to read.
    if b"\0" not in sample and sample.decode(errors="ignore").encode() == sample:
        return "utf-8-sig" if data.startswith(BOM_UTF8) else "utf-8"
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=UNICODE + CODE_PAGES + EAST_ASIAN,
        compat_names=False,
    )
    best = max(guesses, key=lambda g: g["confidence"] * PRIOR_ODDS.get(g["encoding"] or "", 1))
    encoding = best["encoding"]
    if encoding is None:
        raise InputError(
            "This is not text, Parquet or a workbook. If it is text, give its ",
            Option("encoding"),
            ".",
        )
    if encoding not in UNICODE:
        notes.append(f"Read the text as {encoding}. If letters look wrong, give its encoding.")
    return encoding


def _telling_sample(data: bytes) -> bytes:
    """Return distinct cells that are not ASCII: in a table, figures and ids would drown them."""
    if b"\0" in data[:1024] or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data[:SAMPLE_BYTES]  # UTF-16, UTF-32 or no text, which all show at once
    if data.isascii():
        return b""
    starts = range(0, len(data), SAMPLE_BYTES)
    start = next(at for at in starts if not data[at : at + SAMPLE_BYTES].isascii())
    end = start + 2 * SAMPLE_BYTES
    cells = re.split(rb"[\0-\x1f,;]", data[data.rfind(b"\n", 0, start) + 1 : end])
    if end < len(data) and len(cells) > 1:
        cells.pop()  # It may end in the middle of a character.
    return b" ".join(cell for cell in dict.fromkeys(cells) if not cell.isascii())
