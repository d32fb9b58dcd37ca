from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweave.errors import InputError
from fairweave.io import Grouping, read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(*lines, **options):
        path.write_text("\n".join(lines) + "\n")
        return read_table(path, text_columns=["x"], **options)

    path = tmp_path_factory.mktemp("grouping") / "table.csv"
    return read


@given(
    st.lists(st.integers(-9, 9), min_size=2).filter(lambda v: len(set(v)) > 1), st.integers(2, 6)
)
def test_quantiles_keep_order_and_leave_no_band_empty(read, values, n_bands):
    groups, fixed = Grouping({"x": n_bands}).apply(read("x", *map(str, values)), ["x"], [])
    edges = fixed.bands["x"]
    assert 2 <= len(groups.names) == len(edges) + 1 <= n_bands
    assert groups.codes.tolist() == np.digitize(values, edges).tolist()


def test_bands_read_numbers_like_the_rest_of_the_file(read):
    grouping = Grouping({"x": [2]}, {"x": ["Refused"]})
    table = read("x;y", "1.500;0,5", "1;1,25", "refused;2", "NA;3")
    groups, _ = grouping.apply(table, ["x"], [])
    assert [groups.names[code] for code in groups.codes] == [
        *("2 or more", "under 2", "unknown", "unknown")
    ]
    with pytest.raises(InputError, match="decimals or thousands"):
        grouping.apply(read("x;y", "1.500;a", "1;b"), ["x"], [])


def test_times_with_an_offset_become_utc(read):
    times = ["2024-01-31T12:00:00+02:00", "2024-01-31 05:00-0500", "2024-01-31T10:00:00.000Z"]
    times += ["2024-01-31 11:00:00 +01", "2024-01-31 10:00:00 UTC", "2024-01-31T10:00"]
    table = read("x,time", *(f"a,{time}" for time in times))
    assert table.frame["time"].to_list() == [datetime(2024, 1, 31, 10)] * 6


def test_bands_keep_their_order_among_intersections(read):
    table = read("x,y", "100,b", "9,b", ",a", "100,a", "10,A.", "9,a")
    groups, _ = Grouping({"x": [10, 50, 60]}).apply(table, ["x", "y"], [])
    assert groups.labels == (("under 10", "10 to under 50", "60 or more", "unknown"), ("a", "b"))
    assert groups.label_codes[groups.codes].tolist() == [
        *([2, 1], [0, 1], [3, 0], [2, 0], [1, 0], [0, 0])
    ]
