import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fairweave._inputs.points import as_points
from fairweave.errors import InputError

ROWS = [[1, 0], [3, 4]]


@pytest.mark.parametrize(
    "X", [ROWS, np.asfortranarray(ROWS), pd.DataFrame(ROWS), pl.DataFrame(ROWS, orient="row")]
)
def test_dense_input_becomes_c_ordered_floats(X):
    points = as_points(X)
    assert (points.tolist(), points.dtype, points.flags.c_contiguous) == (ROWS, np.float64, True)


def test_sparse_input_is_made_canonical_in_a_copy():
    X = sparse.csr_matrix(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    points = as_points(X)
    assert isinstance(points, sparse.csr_array)
    assert (points.data.tolist(), X.data.tolist()) == ([2, 5], [1, 2, 4])


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("wrap", "column"),
    [
        (np.array, "1"),
        (sparse.coo_array, "1"),
        (lambda X: pd.DataFrame(X, columns=["a", "b"]), "'b'"),
    ],
)
def test_a_cell_that_is_not_finite_is_located(wrap, column, value):
    with pytest.raises(InputError, match=f"row 2, column {column}"):
        as_points(wrap(np.array([[0, 1], [0, 0], [2, value]])))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pl.DataFrame({"job": ["vet", "cook"]}), "'job' holds String"),
        (pl.DataFrame({"age": [1, None]}), "row 1, column 'age'"),
        (pd.DataFrame({"age": [1, None]}, dtype="Int64"), "row 1, column 'age'"),
        ([1, 2], "2D"),
        ([[1, 2]], "minimum of 2"),
    ],
)
def test_bad_input_gets_one_line(X, message):
    with pytest.raises(InputError, match=message) as caught:
        as_points(X, min_rows=2)
    assert "\n" not in str(caught.value)
