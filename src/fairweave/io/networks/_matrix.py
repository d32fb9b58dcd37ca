"""Adjacency matrices: SciPy's and Matlab's files, and square tables."""

import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io.networks._pairs import numbers_in
from fairweave.io.tables._table import Table

FACEBOOK100 = ["status", "gender", "major", "second_major", "dorm", "year", "high_school"]
DAMAGED = (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class Matrix(NamedTuple):
    """A square matrix, with the ids and the node table that its file holds, if any."""

    entries: Any
    ids: pl.Series | None = None
    table: Table | None = None


def read_matrix(path: Path) -> Matrix | None:
    """Read a .npz or .mat file. Return None for any other."""
    from scipy.io.matlab import MatReadError

    read = {".npz": _read_npz, ".mat": _read_mat}.get(path.suffix.lower())
    if read is None:
        return None
    try:
        with path.open("rb") as file:
            matrix = read(file)
        if not _is_adjacency(matrix.entries):
            raise ValueError
        if matrix.entries.format in ("csr", "csc"):
            matrix.entries.check_format(full_check=True)
        return matrix
    except InputError as error:
        cause = str(error)
    except (*DAMAGED, OSError, MatReadError, NotImplementedError) as error:
        cause = "Save one square matrix with scipy.sparse.save_npz, or with Matlab's save -v7."
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror}. Check the path."
    raise InputError(f"Cannot read {path.name!r}. {cause}")


def _read_npz(file: Any) -> Matrix:
    entries = sparse.load_npz(file)
    file.seek(0)
    with np.load(file) as arrays:
        return Matrix(entries, pl.Series(arrays["ids"].astype(str)) if "ids" in arrays else None)


def _read_mat(file: Any) -> Matrix:
    from scipy.io import loadmat

    variables = loadmat(file)
    square = [name for name, value in variables.items() if _is_adjacency(value)]
    if "A" not in square and len(square) != 1:
        raise InputError(f"It holds {len(square)} square matrices. Name the adjacency matrix 'A'.")
    entries = sparse.csc_array(variables["A" if "A" in square else square[0]])
    codes = variables.get("local_info")
    if codes is None or codes.shape != (entries.shape[0], len(FACEBOOK100)):
        return Matrix(entries)
    frame = pl.DataFrame(codes.astype(np.int64), FACEBOOK100, orient="row")
    frame = frame.select(pl.all().replace(0, None).cast(pl.String).cast(pl.Categorical))
    note = f"Read 'local_info' as Facebook100's codes, with 0 as missing: {listed(FACEBOOK100, 7)}."
    return Matrix(entries, table=Table(frame, frame, (note,)))


def _is_adjacency(value: Any) -> bool:
    shape = np.shape(value) if hasattr(value, "dtype") else [0]
    return len(shape) == 2 and shape[0] == shape[1] > 1 and value.dtype.kind in "biuf"


def is_square(table: Table) -> bool:
    """Tell whether a table has a matrix's shape. Up to three columns are an edge list."""
    return table.frame.width > 3 and table.frame.width - table.frame.height in (0, 1)


def as_matrix(table: Table) -> Matrix | None:
    """Read a table that `is_square` as a matrix, unless its labels say that it is none."""
    frame, ids = table.frame, None
    names = pl.Series(frame.columns)
    side = table.text(names[0])
    if table.has_header:
        if not names[1:].equals(side):
            return None
        frame, ids = frame[:, 1:], side
    elif frame.width != frame.height:
        return None
    elif side[0] is None and table.cells.row(0)[1:] == tuple(side[1:]):
        frame, ids = frame[1:, 1:], side[1:]
    numbers = Table(frame, frame)
    columns = [numbers_in(numbers, name, "a matrix's numbers") for name in frame.columns]
    return Matrix(sparse.coo_array(np.column_stack(columns)), ids)
