"""Files that hold one matrix. Each reader takes the bytes."""

from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.graph_containers import check_node_count
from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io.networks._matrix import Matrix
from fairweave.io.tables import Table

_FACEBOOK100_COLUMNS = ["status", "gender", "major", "second_major", "dorm", "year", "high_school"]
HOW_TO_SAVE = "Save one square matrix with scipy.sparse.save_npz, or with Matlab's save -v7."


def checked(matrix: Matrix) -> Matrix:
    """Return `matrix` if it is square, of numbers and well formed."""
    if not _is_square_of_numbers(matrix.entries):
        raise InputError(HOW_TO_SAVE)
    if matrix.entries.format in ("csr", "csc"):
        matrix.entries.check_format(full_check=True)
    return matrix


def read_matrix_market(data: bytes) -> Matrix:
    """Read Matrix Market, whose rows and columns are numbered from 1."""
    from scipy.io import mminfo, mmread

    n_rows, n_columns, n_entries, *_ = mminfo(BytesIO(data))
    if n_rows != n_columns:
        raise InputError(
            f"Its matrix is {n_rows:,} by {n_columns:,}. Give each node both a row and a column."
        )
    check_node_count(n_rows)
    if n_entries > len(data):  # SciPy would set aside memory for them all.
        raise InputError(f"It is too short for the {n_entries:,} entries that it declares.")
    return Matrix(sparse.coo_array(mmread(BytesIO(data))), shows_row_numbers=True)


def read_npy(data: bytes) -> Matrix | pl.DataFrame:
    """Read a square array of ``numpy.save``, or node numbers of shape (m, 2) or (2, m)."""
    array = np.load(BytesIO(data))
    if array.ndim == 2 and 2 in array.shape and array.dtype.kind in "iu":
        pairs = array if array.shape[1] == 2 else array.T
        return pl.DataFrame(pairs, ["source", "target"], orient="row")
    return Matrix(sparse.coo_array(array))


def read_npz(data: bytes) -> Matrix:
    """Read a file of ``scipy.sparse.save_npz``, with the ids that `write_graph` adds."""
    with np.load(BytesIO(data)) as arrays:
        check_node_count(int(arrays["shape"].max()))
        entries = sparse.load_npz(BytesIO(data))
        return Matrix(entries, pl.Series(arrays["ids"].astype(str)) if "ids" in arrays else None)


def read_mat(data: bytes) -> Matrix:
    """Read Matlab's variable "A", or the only square one, and Facebook100's table of nodes."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        variables = loadmat(BytesIO(data))
    except MatReadError as error:
        raise InputError(HOW_TO_SAVE) from error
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
