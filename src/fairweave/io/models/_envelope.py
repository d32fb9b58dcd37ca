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

_START = b'{"__metadata__":{"fairweave":'
_BLANK = "0" * 64


def pack(model: Any, arrays: dict[str, np.ndarray], version: int = FORMAT) -> bytes:
    """Return the bytes of a file. The checksum is that of the file with zeros in its place."""
    document = json.dumps({"format": version, "sha256": _BLANK, "model": model}, allow_nan=False)
    # One key only, as safetensors writes several in a random order.
    data = safetensors.save(arrays, {"fairweave": document})
    return data.replace(_BLANK.encode(), hashlib.sha256(data).hexdigest().encode(), 1)


def unpack(path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    """Return what `pack` was given, once the file has proved whole."""
    try:
        with path.open("rb") as file:
            data = file.read(8 + len(_START))
            if data[8:] != _START:
                raise InputError(
                    f"{str(path)!r} is not a fairweave model, or its start is damaged. "
                    "Give a file that fairweave saved."
                )
            data += file.read()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from error
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        document = json.loads(header["__metadata__"]["fairweave"])
        checksum, version = str(document["sha256"]), int(document["format"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(path, "its header is cut off or changed") from error
    blanked = data.replace(checksum.encode(errors="replace"), _BLANK.encode(), 1)
    if hashlib.sha256(blanked).hexdigest() != checksum:
        raise damaged(path, "its checksum does not match")
    if version > FORMAT:
        raise InputError(
            f"{str(path)!r} has model format {version}, and this release reads up to {FORMAT}. "
            "Upgrade fairweave."
        )
    try:
        return document["model"], safetensors.load(data)
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(path, "its arrays cannot be read") from error


def damaged(path: Path, cause: str) -> InputError:
    """Return the error for a file that is not as it was saved."""
    return InputError(f"{str(path)!r} is damaged: {cause}. Copy it again, or save the model anew.")
