import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweave._inputs.groups import encode_groups
from fairweave.errors import InputError


def spelled(groups):
    return [groups.names[code] for code in groups.codes]


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", "b", None],
        ["a", "a", "b", np.nan],
        [b"a", b"a", b"b", b" "],
        np.array(["a", "a", "b", ""]),
        np.array([["a"], ["a"], ["b"], [None]]),
        pd.Series(["a", "a", "b", None]),
        pd.Series(["a", "a", "b", None], dtype="string"),
        pd.Categorical(["a", "a", "b", None], categories=["z", "b", "a"]),
        pl.Series(["a", "a", "b", None]),
        pl.DataFrame({"g": ["a", "a", "b", None]}, schema={"g": pl.Categorical}),
    ],
)
def test_every_container_gives_the_same_groups(labels):
    groups = encode_groups(labels)
    assert groups.names == ("a", "b", "unknown")
    assert groups.codes.tolist() == [0, 0, 1, 2]
    assert groups.sizes.tolist() == [2, 1, 1]
    assert groups.unknown.tolist() == [False, False, True]


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, lambda v: np.array(v, float)])
def test_whole_numbers_keep_their_spelling_and_order(wrap):
    assert encode_groups(wrap([10, 2, None, -1])).names == ("-1", "2", "10", "unknown")


def test_text_stays_as_typed():
    labels = ["NA", "None", "007", "7", "9" * 5000]
    assert spelled(encode_groups(labels)) == labels


@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.integers(0, 2)), min_size=1))
def test_columns_intersect(rows):
    rows = [*rows, ("a", 0)]  # A column needs one known group.
    first, second = zip(*rows, strict=True)
    groups = encode_groups({"x": first, "y": second})
    assert spelled(groups) == spelled(encode_groups(rows))
    assert spelled(groups) == [f"{a or 'unknown'} & {b}" for a, b in rows]
    assert groups.unknown[groups.codes].tolist() == [a is None for a in first]
    assert groups.columns == ("x", "y")


def test_codes_in_other_names():
    assert encode_groups(list("abc")).codes_in(["c", "a"]).tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "enable_metadata_routing"),
        ("sex", "one label"),
        ([["a", "b"], ["a"], ["b"]], "one label"),
        (["a", "b"], "2 rows, but the data 3"),
        ({"x": [1], "y": [1, 2]}, "one length"),
        (pd.Series(list("abc"), index=[2, 1, 0]), "another order"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        encode_groups(labels, n_rows=3, like=pd.DataFrame({"x": [1, 2, 3]}))
