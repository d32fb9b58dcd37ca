from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairweave.errors import InputError
from fairweave.io import read_table

DAY = date(2020, 1, 31)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.Series([np.int8(1), np.float32(2.5)], dtype=object), [1, 2.5]),
        (pd.Series([1, DAY]), ["1", "2020-01-31"]),
        (pd.Series([DAY, None], dtype="date32[pyarrow]"), [DAY, None]),
        (np.array([1.5, 2], np.longdouble), [1.5, 2]),
        (np.array([1.5, np.nan], np.float16), [1.5, None]),
        (pd.arrays.SparseArray([0.0, 1.5]), [0, 1.5]),
        (pd.Categorical([(1, 2), None]), ["(1, 2)", None]),
        (pd.Series([10**40, 1]), [str(10**40), "1"]),
    ],
)
def test_no_value_of_a_pandas_column_changes(cells, expected):
    assert read_table(pd.DataFrame({"x": cells})).frame["x"].to_list() == expected


def test_lists_with_gaps_are_left_out_and_noted():
    lists = pd.Series([[1], None], dtype=pd.ArrowDtype(pa.list_(pa.int8())))
    table = read_table(pd.DataFrame({"x": [1, 2], "tags": lists}))
    assert table.frame.columns == ["x"]
    assert "'tags'" in table.notes[0]


def test_ids_of_any_single_type_become_text():
    frame = pl.DataFrame({"*": [[1]], "uuid": [b"\xff\x01"], "wait": [timedelta(days=2)]})
    assert read_table(frame, text_columns=[1, "wait"]).frame.rows() == [("ff01", "P2D")]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame({"x": [[1]], "y": [1]}), "The cells of 'x' are not single values"),
        (pd.DataFrame({"x": pd.Series(["\ud800"], dtype=object)}), "'x' holds text that was"),
        (pd.DataFrame({"x": [1]}, pd.MultiIndex.from_tuples([(1, 2)], names=["k", "k"])), "'k'"),
        (pa.table({"x": pa.array([0], pa.timestamp("s", "+05:30"))}), "Save the table as Parquet"),
    ],
)
def test_a_frame_that_cannot_be_read_gets_one_line(frame, message):
    with pytest.raises(InputError, match=message):
        read_table(frame, text_columns=["x"])
