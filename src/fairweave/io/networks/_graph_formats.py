"""Graph files that are no tables. Each suffix has one reader, which returns a `Matrix`."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io.networks._matrix import Matrix
from fairweave.io.tables import Table

_FACEBOOK100_COLUMNS = ["status", "gender", "major", "second_major", "dorm", "year", "high_school"]
_HOW_TO_SAVE = "Save one square matrix with scipy.sparse.save_npz, or with Matlab's save -v7."

# What the readers' libraries raise for a file that is damaged, or of another format.
_PARSE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_graph_format(path: Path) -> Matrix | None:
    """Read a file with the reader of its suffix. Return None if the suffix has none."""
    read = _READERS.get(path.suffix.lower())
    if read is None:
        return None
    cannot_read = f"Cannot read {path.name!r}. "
    try:
        with path.open("rb") as file:
            matrix = read(file)
        if not _is_square_of_numbers(matrix.entries):
            raise InputError(_HOW_TO_SAVE)
        if matrix.entries.format in ("csr", "csc"):
            matrix.entries.check_format(full_check=True)
    except InputError as error:
        raise InputError(cannot_read, *error.parts) from error
    except OSError as error:
        advice = f"{error.strerror}. Check the path." if error.strerror else _HOW_TO_SAVE
        raise InputError(cannot_read, advice) from error
    except _PARSE_ERRORS as error:
        raise InputError(cannot_read, _HOW_TO_SAVE) from error
    return matrix


def _read_npz(file: BinaryIO) -> Matrix:
    """Read a file of ``scipy.sparse.save_npz``, with the ids that `write_graph` adds."""
    entries = sparse.load_npz(file)
    file.seek(0)
    with np.load(file) as arrays:
        return Matrix(entries, pl.Series(arrays["ids"].astype(str)) if "ids" in arrays else None)


def _read_mat(file: BinaryIO) -> Matrix:
    """Read Matlab's variable "A", or the only square one, and Facebook100's table of nodes."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        variables = loadmat(file)
    except MatReadError as error:
        raise InputError(_HOW_TO_SAVE) from error
    square = [name for name, value in variables.items() if _is_square_of_numbers(value)]
    if "A" not in square and len(square) != 1:
        raise InputError(f"It holds {len(square)} square matrices. Name the adjacency matrix 'A'.")
    entries = sparse.csc_array(variables["A" if "A" in square else square[0]])
    codes = variables.get("local_info")
    if codes is None or codes.shape != (entries.shape[0], len(_FACEBOOK100_COLUMNS)):
        return Matrix(entries)
    return Matrix(entries, table=_facebook100_table(codes))


def _facebook100_table(codes: np.ndarray) -> Table:
    frame = pl.DataFrame(codes.astype(np.int64), _FACEBOOK100_COLUMNS, orient="row")
    frame = frame.select(pl.all().replace(0, None).cast(pl.String).cast(pl.Categorical))
    names = listed(_FACEBOOK100_COLUMNS, len(_FACEBOOK100_COLUMNS))
    note = f"Read 'local_info' as Facebook100's codes, with 0 as missing: {names}."
    return Table.of(frame, [note])


def _is_square_of_numbers(value: Any) -> bool:
    if not hasattr(value, "dtype") or value.dtype.kind not in "biuf":
        return False
    return len(value.shape) == 2 and value.shape[0] == value.shape[1] > 1


_READERS: dict[str, Callable[[BinaryIO], Matrix]] = {".npz": _read_npz, ".mat": _read_mat}
