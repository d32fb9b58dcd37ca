import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from fairweave.errors import InputError
from fairweave.preprocessing import TableEncoder

N = 200
RNG = np.random.default_rng(0)
AGE = RNG.integers(18, 80, N).tolist()
MIXED = {
    "age": [None, *AGE[1:]],
    "job": [None, *RNG.choice(["Cook", "cook ", "vet", "nurse"], N - 1).tolist()],
    "joined": [None] + [date(2020, 1, 1) + timedelta(age) for age in AGE[1:]],
    "wait": [None] + [timedelta(hours=age) for age in AGE[1:]],
    "member": [None] + [age > 70 for age in AGE[1:]],
}


def encode(**columns):
    return TableEncoder().fit_transform(pl.DataFrame(columns))


@pytest.mark.parametrize(("draw", "robust"), [("lognormal", False), ("normal", True)])
def test_numbers_are_standardised(draw, robust):
    X = getattr(np.random.default_rng(0), draw)(size=(N, 3))
    encoded = TableEncoder(robust=robust).fit_transform(pd.DataFrame(X))
    assert np.allclose(encoded, StandardScaler().fit_transform(X))


def test_pandas_and_polars_agree():
    expected = encode(**MIXED)
    frame = pd.DataFrame(MIXED)
    typed = frame.astype({"age": "Int64", "job": "category", "joined": "datetime64[s]"})
    assert expected.dtype == np.float64
    assert np.allclose(TableEncoder().fit_transform(frame), expected)
    assert np.allclose(TableEncoder().fit_transform(typed), expected)
    # Dates and spans that follow the age are the same feature.
    assert np.allclose(expected[:, [5, 6]], expected[:, [0]])


@pytest.mark.parametrize("values", [(0, 1), (False, True), ("no", "yes"), ("a", "b", "c")])
def test_a_rare_value_is_not_blown_up(values):
    X = encode(flag=[*values * 5, *[values[0]] * N])
    assert np.allclose(pdist(X[: len(values)], "sqeuclidean"), 2)


def test_case_and_spaces_are_folded():
    typed = ["são paulo", " SÃO  Paulo", "sa\u0303o\xa0paulo", "São Paulo.", "Porto"]
    assert np.array_equal(encode(a=typed), encode(a=["são paulo"] * 4 + ["porto"]))


@pytest.mark.parametrize("missing", [None, np.nan, np.inf])
def test_the_median_fills_missing_numbers(missing):
    X = encode(a=[1.5, 2.5, 9.0, missing] * 5)
    assert X[3] == X[1]


def test_a_stray_word_does_not_turn_numbers_into_text():
    assert np.array_equal(encode(a=["n/a", *map(str, AGE[1:])]), encode(a=MIXED["age"]))


@pytest.mark.parametrize(
    ("name", "values", "action", "reason"),
    [
        ("row", RNG.permutation(N), "left out", "an id"),
        ("customerID", RNG.integers(10**6, size=N), "left out", "an id"),
        ("account no", RNG.choice(10**6, N, replace=False), "left out", "an id"),
        ("card", 10**17 + np.arange(N), "left out", "an id"),
        ("ref", [f"{row**2:06}" for row in range(N)], "left out", "an id"),
        ("note", [f"called {row} times" for row in range(N)], "left out", "free text"),
        ("country", ["PT", "pt"] * (N // 2), "left out", "one value"),
        ("blank", [None] * N, "left out", "empty"),
        ("tags", [[1]] * N, "left out", "neither"),
        ("paid", RNG.choice(10**6, N, replace=False), "scaled", "numbers"),
        ("day", [str(date(2020, 1, 1) + timedelta(row)) for row in range(N)], "scaled", "dates"),
        ("store_id", RNG.integers(4, size=N), "one-hot encoded", "4 values"),
        ("town", [f"t{row % 25}" for row in range(N)], "one-hot encoded", "5 rarest are pooled"),
    ],
)
def test_each_decision_is_recorded(name, values, action, reason):
    encoder = TableEncoder().fit(pl.DataFrame({"age": AGE, name: values}))
    decision = encoder.decisions_[1]
    assert (decision["column"], decision["action"]) == (name, action)
    assert reason in decision["reason"]
    assert (name in encoder.source_columns()) == (action != "left out")


def test_a_short_run_of_numbers_is_an_id_only_if_it_counts_the_rows():
    table = pl.DataFrame({"a": [1, 2, 3, 4, 5], "b": [5, 3, 1, 4, 2], "c": [30, 31, 32, 33, 34]})
    assert TableEncoder().fit(table).source_columns() == ["b", "c"]


def test_features_and_exclude_overrule_the_guesses():
    table = pl.DataFrame({"id": range(N), "age": AGE, "job": MIXED["job"]})
    assert TableEncoder(features=["id"]).fit(table).source_columns() == ["id"]
    assert TableEncoder(exclude=["job"]).fit(table).source_columns() == ["age"]


def test_state_survives_json_and_serves_reordered_columns_and_new_values():
    encoder = TableEncoder().fit(pl.DataFrame(MIXED))
    restored = clone(encoder)
    vars(restored).update(json.loads(json.dumps(vars(encoder), allow_nan=False)))
    row = pl.DataFrame(MIXED)[5].with_columns(job=pl.lit("pilot"), extra=1)
    expected = encode(**MIXED)[5]
    expected[[name.startswith("job=") for name in encoder.get_feature_names_out()]] = 0
    assert np.array_equal(restored.transform(row.select(row.columns[::-1]))[0], expected)


@given(
    st.lists(st.none() | st.floats(-1e300, 1e300, allow_subnormal=False), min_size=3, max_size=9)
)
def test_output_is_finite(values):
    assert np.isfinite(encode(a=values, b=[row % 2 for row in range(len(values))])).all()


def test_bad_input_is_named():
    table = pl.DataFrame(MIXED)
    with pytest.raises(InputError, match="no column 'age'"):
        TableEncoder().fit(table).transform(table.drop("age"))
    with pytest.raises(InputError, match="list of column names"):
        TableEncoder(exclude="age").fit(table)
    with pytest.raises(InputError, match="'a' is left out: it holds one value"):
        encode(a=[1, 1])
    with pytest.raises(InputError, match="data frame"):
        TableEncoder().fit(np.eye(3))
