import os
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from fairweave.errors import InputError
from fairweave.io import read_embeddings, read_graph, read_scores, read_table
from fairweave.io.tables import open_table, read_labels

PEOPLE = pl.DataFrame(
    {
        "id": list("abcdef"),
        "x": [0.5, 1.5, 2.5, 3.5, 4.5, 5.5],
        "g": ["f", "f", "a/b =%é", "m", None, "m"],
        "year": [2020, 2021, 2020, 2021, 2020, 2020],
    }
)


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)
    return folder


def partitioned(folder, frame, by):
    pq.write_to_dataset(frame.to_arrow(), folder, partition_cols=by)
    return folder


def read_both_ways(path):
    whole = read_table(path)
    in_chunks = open_table(path).read()
    assert_frame_equal(in_chunks.frame, whole.frame)
    assert in_chunks.notes == whole.notes
    return whole


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "pandas"])
def test_partition_columns_are_read(tmp_path, writer):
    by = ["g", "year"]
    if writer == "pyarrow":
        partitioned(tmp_path, PEOPLE, by)
    elif writer == "polars":
        PEOPLE.write_parquet(tmp_path, partition_by=by)
    else:
        PEOPLE.to_pandas().to_parquet(tmp_path, partition_cols=by)
    assert_frame_equal(read_both_ways(tmp_path).frame.sort("id"), PEOPLE)
    assert open_table(tmp_path).read(["year"]).frame["year"].sum() == PEOPLE["year"].sum()


def test_the_layouts_of_spark_and_hive(tmp_path):
    parts = {
        "_zip=007/day=2024-01-31/part-00000.snappy.parquet": {"x": [1], "y": [None]},
        "_zip=007/day=2024-01-31/part-00001.snappy.parquet": {"other": []},
        "_zip=12/day=__HIVE_DEFAULT_PARTITION__/000000_0": {"y": ["b"], "x": [2.5]},
    }
    write_parts(tmp_path, parts)
    for name in "_SUCCESS", "._SUCCESS.crc", "_committed_1", "README":
        (tmp_path / name).write_text("x")
    table = read_both_ways(tmp_path)
    assert table.frame.rows() == [(1, None, "007", date(2024, 1, 31)), (2.5, "b", "12", None)]
    assert table.notes[0] == "Skipped 1 file in the folder: not Parquet."


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("g=m/1.parquet", {"x": [1], "y": [2]}, "differ in their columns: 'y'"),
        ("g=m/1.parquet", {"x": ["a"]}, "differ in their types of 'x'"),
        ("1.parquet", {"x": [1]}, "partition columns: 'g'"),
        ("_delta_log/0.checkpoint.parquet", {"x": [1]}, "Delta Lake table"),
        ("metadata/v1.metadata.json", {"x": [1]}, "Iceberg table"),
        (".hoodie/0.commit", {"x": [1]}, "Hudi table"),
        ("_temporary/0/part-1.parquet", {"x": [1]}, "has not finished"),
    ],
)
@pytest.mark.parametrize("read", [read_table, open_table])
def test_a_folder_that_is_not_one_whole_table_is_refused(tmp_path, name, columns, message, read):
    write_parts(tmp_path, {"g=f/0.parquet": {"x": [1]}, name: columns})
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_folder_inside_a_delta_table_is_refused(tmp_path):
    write_parts(tmp_path, {"g=f/0.parquet": {"x": [1]}, "_delta_log/0.json": {"x": [1]}})
    with pytest.raises(InputError, match="Delta Lake table"):
        read_table(tmp_path / "g=f")


def test_a_part_that_is_cut_short_is_named(tmp_path):
    write_parts(tmp_path, {"0.parquet": {"x": [1]}})
    (tmp_path / "1.parquet").touch()
    with pytest.raises(InputError, match=r"'1\.parquet'.*damaged"):
        read_table(tmp_path)


def test_a_folder_works_wherever_a_file_does(tmp_path):
    nodes = partitioned(tmp_path / "nodes", PEOPLE, ["g"])
    pairs = pl.DataFrame({"source": list("abc"), "target": list("bcd"), "score": [0.1, 0.2, 0.3]})
    edges = partitioned(tmp_path / "edges", pairs, ["source"])
    network = read_graph(edges, nodes, sensitive=["g"])
    assert (network.adjacency.shape[0], network.adjacency.nnz) == (6, 6)
    assert read_scores(edges, nodes, sensitive=["g"]).scores.tolist() == [0.1, 0.2, 0.3]

    found = PEOPLE.select("id", cluster=pl.col("year") - 2020)
    labels = partitioned(tmp_path / "labels", found, ["cluster"])
    clusters, table = read_labels(nodes, labels, sensitive=["g"], id="id")
    assert sorted(zip(table.frame["id"], clusters, strict=True)) == found.rows()

    vectors = partitioned(tmp_path / "vectors", PEOPLE.select("id", "x"), ["id"])
    assert read_embeddings(vectors, 2, id="id", ids=["c", "a"]).tolist() == [[2.5], [0.5]]


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h", "min", "s"])
def test_a_period_is_its_start(tmp_path, frequency):
    periods = pd.PeriodIndex(["1969-03-05 04:05:06", None, "2024-11-30 23:59:59"], freq=frequency)
    frame = pd.DataFrame({"when": periods})
    frame.to_parquet(tmp_path / "t.parquet")
    expected = [periods[0].start_time, None, periods[2].start_time]
    assert read_both_ways(tmp_path / "t.parquet").frame["when"].to_list() == expected
    assert read_table(frame).frame["when"].to_list() == expected


def test_types_that_polars_lacks(tmp_path, capfd):
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-01-31T12:00+05:30"]),
            "band": pd.interval_range(0, 1),
            "fiscal": pd.period_range("2024", periods=1, freq="Q-MAR"),
        }
    )
    table = pa.Table.from_pandas(frame)
    table = table.append_column("json", pa.array(['{"a": 1}'], pa.json_()))
    table = table.append_column("huge", pa.array([Decimal("1.5")], pa.decimal256(76, 38)))
    table = table.append_column("pay", pa.array([Decimal("1.5")], pa.decimal256(20, 2)))
    pq.write_table(table, tmp_path / "t.parquet")
    environment = dict(os.environ)
    found = read_both_ways(tmp_path / "t.parquet")
    moment = datetime(2024, 1, 31, 6, 30, tzinfo=UTC)
    assert found.frame.rows() == [(moment, "(0, 1]", '{"a": 1}', 1.5)]
    assert "'fiscal'" in found.notes[0]
    assert "'huge'" in found.notes[0]
    assert capfd.readouterr().err == ""
    assert dict(os.environ) == environment


def test_a_tensor_column_holds_embeddings(tmp_path):
    vectors = np.arange(6.0).reshape(2, 3)
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(vectors)
    pq.write_table(pa.table({"v": column}), tmp_path / "v.parquet")
    assert read_embeddings(tmp_path / "v.parquet", 2).tolist() == vectors.tolist()


def test_a_named_index_that_is_only_described_becomes_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr("fairweave.io.tables._chunked_table.CHUNK_ROWS", 2)
    frame = pd.DataFrame({"g": list("ffm"), "x": 1}, index=pd.RangeIndex(30, 0, -10, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_both_ways(tmp_path / "t.parquet").frame["id"].to_list() == [30, 20, 10]
    assert open_table(tmp_path / "t.parquet").read(["id"]).frame.rows() == [(30,), (20,), (10,)]
    frame.to_parquet(tmp_path / "parts", partition_cols=["g"])
    assert "The index 'id' was not saved" in read_table(tmp_path / "parts").notes[0]


def test_declared_categories_stay_categories(tmp_path):
    sizes = pd.Categorical(["large", "?", "small"], ["small", "medium", "large", "?"], ordered=True)
    frame = pd.DataFrame({"code": pd.Categorical([250.0, None, 7.5]), "size": sizes})
    frame.to_parquet(tmp_path / "t.parquet")
    in_memory, on_disk = read_table(frame), read_both_ways(tmp_path / "t.parquet")
    for table in in_memory, on_disk:
        assert table.frame.rows() == [("250", "large"), (None, None), ("7.5", "small")]
    assert in_memory.frame.dtypes == [pl.Categorical, pl.Enum(["small", "medium", "large"])]
    assert on_disk.frame.dtypes == [pl.Categorical, pl.Categorical]
    assert "The order of the categories in 'size'" in on_disk.notes[0]


def test_an_index_without_a_name_is_never_the_scores_or_the_clusters(tmp_path):
    frame = pd.DataFrame({"u": list("abc"), "v": list("bcd"), "p": [7, 7, 9]}, index=[0, 4, 5])
    path = tmp_path / "t.parquet"
    frame.to_parquet(path)
    assert read_scores(path, PEOPLE, sensitive=["g"]).scores.tolist() == [7, 7, 9]
    assert read_labels(path, sensitive=["u", "v"])[0].to_list() == [7, 7, 9]
    frame[["u", "v"]].to_parquet(path)
    with pytest.raises(InputError, match="Name the column of scores"):
        read_scores(path, PEOPLE, sensitive=["g"])


def test_sparks_times_keep_the_years_1_and_9999(tmp_path):
    times = [datetime(1, 1, 1), datetime(2020, 1, 2, 3, 4, 5, 6), None, datetime(9999, 12, 31)]
    table = pa.table({"until": pa.array(times, pa.timestamp("us")), "x": [1, 2, 3, 4]})
    path = tmp_path / "part-0.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    for source in (path, tmp_path):
        assert read_table(source).frame["until"].to_list() == times
        assert open_table(source, []).read(["until"]).frame["until"].to_list() == times
