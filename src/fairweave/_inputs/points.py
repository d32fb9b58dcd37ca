"""One check of numeric input for every entrance."""

from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import scipy  # It loads scipy.sparse on first use, and most audits do without.

from fairweave.errors import InputError

Points: TypeAlias = Any  # A float64 ndarray or CSR array.


def as_points(X: Any, *, min_rows: int = 1, keep_float32: bool = False) -> Points:
    """Return `X` as a C-ordered float64 array, or as a canonical CSR array if it is sparse.

    With `keep_float32`, a C-ordered float32 array stays as it is.
    Raises `InputError` with the row and column of the first cell that is not a finite number.
    """
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    dtypes = (np.float64, np.float32) if keep_float32 else (np.float64,)
    if is_matrix and X.dtype in dtypes and X.flags.c_contiguous and len(X) >= min_rows:
        _check_finite(X, None)  # The other checks would take longer than a small `predict`.
        return X

    from sklearn.utils import check_array  # Importing it would double the time of an audit.

    if isinstance(X, np.matrix):
        X = np.asarray(X)
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("X has two columns of one name. Rename or drop one.") from error
    columns = frame.columns if isinstance(frame, nw.DataFrame) else None
    if columns is not None:
        for name, dtype in frame.schema.items():
            if not may_hold_numbers(dtype):
                raise InputError(f"Column {name!r} holds {dtype}, not numbers. Encode it first.")
    try:
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite=False,
            ensure_min_samples=min_rows,
        )
    except ValueError as error:
        raise InputError(_without_data(str(error))) from error
    if scipy.sparse.issparse(X):
        X = scipy.sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    _check_finite(X, columns)
    return X


def may_hold_numbers(dtype: Any) -> bool:
    """Say whether a column of this narwhals type can serve as a feature as it is."""
    return dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)


def _without_data(message: str) -> str:
    """Shorten a message of scikit-learn's to one line that does not quote the array."""
    opening = message.partition("\narray=")[0].partition("\n[")[0]
    line = " ".join(opening.rstrip(":").split())
    return f"{line}. Reshape your data." if "Reshape your data" in message else line


def _check_finite(X: Points, columns: list[str] | None) -> None:
    is_finite = np.isfinite(X.data if scipy.sparse.issparse(X) else X)
    if is_finite.all():
        return
    first = int(is_finite.argmin())
    if scipy.sparse.issparse(X):
        row, column = X.tocoo().row[first], X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    name = repr(columns[column]) if columns else column
    raise InputError(f"X has NaN or inf in row {row}, column {name}. Fill or drop such cells.")


def in_column_order(X: Any, names: Any) -> Any:
    """Put a data frame's columns in the order of `names`, if it has exactly those."""
    if names is None:
        return X
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and set(frame.columns) == set(names):
        return frame.select(list(names)).to_native()
    return X


def transformed(transformer: Any, X: Any) -> Any:
    """Return a fitted transformer's output as an array, whatever output the user has configured."""
    from sklearn import config_context

    with config_context(transform_output="default"):
        output = transformer.transform(X)
    # A transformer's own `set_output` overrules the configuration.
    return np.ascontiguousarray(output) if hasattr(output, "columns") else output


def stacked(top: Points, bottom: Points) -> Points:
    """Return the rows of both, sparse if either is."""
    if scipy.sparse.issparse(top) or scipy.sparse.issparse(bottom):
        return scipy.sparse.vstack(
            [scipy.sparse.csr_array(top), scipy.sparse.csr_array(bottom)], "csr"
        )
    return np.vstack([top, bottom])
