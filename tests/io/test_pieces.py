"""Pieces that are joined without decoding make a file that other readers take as one table."""

from datetime import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from fairweave.io.tables import _thrift, encode_piece, write_pieces

N = 200
TABLE = pl.DataFrame(
    {
        "id": np.arange(N) - 50,
        "text": [None if i % 7 == 0 else f"é{i % 9}" for i in range(N)],
        "kind": pl.Series([f"k{i // 30}" for i in range(N)], dtype=pl.Categorical),
        "level": pl.Series(["b", "a"] * (N // 2), dtype=pl.Enum(["b", "a"])),
        "score": np.random.default_rng(0).random(N, np.float32),
        "flag": np.arange(N) % 3 == 0,
        "time": pl.Series([datetime(2020, 1, 1)] * N).dt.replace_time_zone("UTC"),
        "price": [Decimal(i) / 4 for i in range(N)],
        "tags": [[i] * (i % 3) for i in range(N)],
        "place": [{"x": i, "y": str(i)} for i in range(N)],
        "nothing": pl.Series([None] * N, dtype=pl.Int64),
    }
)


@pytest.mark.parametrize("rows_per_piece", [N, 70, 9])
def test_parquet_pieces_make_one_table(tmp_path, rows_per_piece):
    path = tmp_path / "out.parquet"
    slices = [TABLE.clear(), *TABLE.iter_slices(rows_per_piece)]
    write_pieces((encode_piece(rows, path) for rows in slices), path)
    assert_frame_equal(pl.read_parquet(path), TABLE)
    assert pq.read_table(path).to_pylist() == TABLE.to_dicts()
    assert pq.read_metadata(path).num_rows == N
    some = pl.col("id").is_between(80, 90)
    assert_frame_equal(pl.scan_parquet(path).filter(some).collect(), TABLE.filter(some))


def test_a_footer_of_another_writer_comes_back_unchanged(tmp_path):
    pq.write_table(TABLE.to_arrow(), tmp_path / "t", row_group_size=9, write_page_index=True)
    content = (tmp_path / "t").read_bytes()
    footer = content[-8 - int.from_bytes(content[-8:-4], "little") : -8]
    assert _thrift.encode(_thrift.decode(footer)) == footer
