"""The envelope of a model file: safetensors, one JSON document, a version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from fairweave.errors import InputError

FORMAT = 1

_LENGTH_BYTES = 8  # A safetensors file opens with the length of its JSON header.
_HEADER_START = b'{"__metadata__":{"fairweave":'
_BLANK_CHECKSUM = "0" * 64


def pack(model: Any, arrays: dict[str, np.ndarray], version: int = FORMAT) -> bytes:
    """Return the bytes of a file. The checksum is that of the file with zeros in its place."""
    document = json.dumps(
        {"format": version, "sha256": _BLANK_CHECKSUM, "model": model}, allow_nan=False
    )
    # One key only, as safetensors writes several in a random order.
    data = safetensors.save(arrays, {"fairweave": document})
    checksum = hashlib.sha256(data).hexdigest()
    return data.replace(_BLANK_CHECKSUM.encode(), checksum.encode(), 1)


def unpack(path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    """Return the model's JSON data and arrays, after checking the checksum and the version."""
    try:
        with path.open("rb") as file:
            data = file.read(_LENGTH_BYTES + len(_HEADER_START))
            if data[_LENGTH_BYTES:] != _HEADER_START:
                raise InputError(
                    f"{str(path)!r} is not a fairweave model, or its start is damaged. "
                    "Give a file that fairweave saved."
                )
            data += file.read()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from error
    try:
        header_length = int.from_bytes(data[:_LENGTH_BYTES], "little")
        header = json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + header_length])
        document = json.loads(header["__metadata__"]["fairweave"])
        checksum = str(document["sha256"])
        version = int(document["format"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise damaged_error(path, "its header is cut off or changed") from error
    blanked = data.replace(checksum.encode(errors="replace"), _BLANK_CHECKSUM.encode(), 1)
    if hashlib.sha256(blanked).hexdigest() != checksum:
        raise damaged_error(path, "its checksum does not match")
    if version > FORMAT:
        raise InputError(
            f"{str(path)!r} has model format {version}, and this release reads up to {FORMAT}. "
            "Upgrade fairweave."
        )
    try:
        return document["model"], safetensors.load(data)
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged_error(path, "its arrays cannot be read") from error


def damaged_error(path: Path, cause: str) -> InputError:
    """Return the error for a file that is not as it was saved."""
    return InputError(f"{str(path)!r} is damaged: {cause}. Copy it again, or save the model anew.")
