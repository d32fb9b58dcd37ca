import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

from fairweave.errors import InputError, Option
from fairweave.io import read_embeddings, read_table
from fairweave.io.tables import (
    CellError,
    csv_bytes,
    open_table,
    read_labels,
    split_into_chunks,
    write_csv,
)

CELLS = {
    "id": [7, 8, 9, 10, 11],
    "pay": [1.5, np.nan, 3.0, 4.0, 5.0],
    "job": [" cook", "?", None, "vet", "=vet"],
    "member": [True, False, True, True, False],
    "born": [date(2000, 1, day) for day in range(1, 6)],
    "seen": [datetime(2020, 1, 1, hour) for hour in range(5)],
    "tags": [[1], [2], [], [3], [4]],
}
FRAME = pl.DataFrame(CELLS)


@pytest.fixture
def sources(tmp_path):
    FRAME.write_parquet(tmp_path / "t.parquet")
    (tmp_path / "parts").mkdir()
    FRAME[:3].write_parquet(tmp_path / "parts/part.2.parquet")
    FRAME[3:].write_parquet(tmp_path / "parts/part.10.parquet")
    return {
        "file": tmp_path / "t.parquet",
        "folder": tmp_path / "parts",
        "polars": FRAME,
        "pandas": pd.DataFrame(CELLS),
        "indexed": pd.DataFrame(CELLS).set_index("id"),
    }


@pytest.mark.parametrize("kind", ["file", "folder", "polars", "pandas", "indexed"])
def test_every_source_reads_as_the_parquet_file_does(sources, kind, monkeypatch):
    monkeypatch.setattr("fairweave.io.tables._chunked_table.CHUNK_ROWS", 2)
    expected = read_table(sources["file"], text_columns=["id"])
    table = open_table(sources[kind], ["ID"])
    assert len(table) == 5
    assert table.read().notes == expected.notes
    assert_frame_equal(table.read().frame, expected.frame)
    assert_frame_equal(table.take(np.array([0, 3, 4])).frame, expected.frame[[0, 3, 4]])
    chunks, read = pickle.loads(pickle.dumps(table.chunks(["job", "id"])))
    assert len(chunks) == 3
    assert_frame_equal(pl.concat(map(read, chunks)), expected.frame["job", "id"])


def test_the_types_of_pandas():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int64"),
            "code": pd.Categorical(["a", None]),
            "band": pd.cut([1, 9], [0, 5, 10]),
            "mixed": [1, "a"],
            "flag": [True, 2.5],
            "time": pd.to_datetime(["2024-01-31T12:00+02:00", None]),
            7: pd.to_timedelta([1, 2], unit="D"),
        }
    )
    found = read_table(frame).frame
    assert found["count"].to_list() == [1, None]
    assert found["code"].to_list() == ["a", None]
    assert found["band"].to_list() == ["(0, 5]", "(5, 10]"]
    assert found["mixed"].to_list() == ["1", "a"]
    assert found["flag"].null_count() == 0
    assert found["time"].to_list() == [datetime(2024, 1, 31, 10), None]
    assert found["7"].dt.total_days().to_list() == [1, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((2, 2)), "a path or a data frame, not ndarray"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named 'a'"),
        (FRAME.clear(), "no rows"),
    ],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_labels_and_embeddings_from_frames_are_joined_by_id():
    people = pd.DataFrame({"id": ["a", "b", "c"], "sex": ["f", "m", "x"]})
    labels = pd.DataFrame({"id": ["c", "a", "b"], "cluster": [2, 1, 1]})
    clusters, table = read_labels(people, labels, sensitive=["sex"])
    assert dict(zip(table.frame["sex"], clusters, strict=True)) == {"f": 1, "m": 1, "x": 2}
    vectors = pd.DataFrame({"id": ["b", None, "a"], "v": list(np.arange(6.0).reshape(3, 2))})
    assert_array_equal(read_embeddings(vectors, 2, id="id", ids=["a", "b"]), [[4, 5], [0, 1]])


@pytest.mark.parametrize(
    ("kind", "place"), [("folder", "2 of 'part.10.parquet'"), ("polars", "5"), ("file", "5 of")]
)
def test_an_error_in_a_chunk_names_the_row_that_the_user_sees(sources, kind, place):
    last = split_into_chunks(sources[kind], 3)[-1]
    error = last.locate(CellError(1, "has no ", Option("id"), "."))
    from_worker = pickle.loads(pickle.dumps(error))
    assert str(from_worker).startswith(f"Data row {place} ")
    assert (from_worker.row, from_worker.parts) == (error.row, error.parts)


def test_a_csv_written_in_pieces_is_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("fairweave.io.tables._csv.ROWS_PER_WRITE", 2)
    write_csv(FRAME.drop("tags"), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == csv_bytes(FRAME.drop("tags"))
