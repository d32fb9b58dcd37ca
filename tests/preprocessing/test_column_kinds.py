"""Only amounts are scaled, users can say what a column holds, and nobody is named."""

import json
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist

import fairweave
from fairweave.errors import InputError
from fairweave.io import read_table
from fairweave.preprocessing import TableEncoder

N = 200
RNG = np.random.default_rng(0)
AGE = RNG.integers(18, 80, N)
DAYS = [date(2020, 1, 1) + timedelta(int(day)) for day in RNG.integers(900, size=N)]
PERSON = np.arange(N) % 25
LEVELS = ["low", "middle", "high"]
LEVEL = np.arange(N) % 3


def decide(name, values, **options):
    encoder = TableEncoder(**options).fit(pd.DataFrame({"age": AGE, name: values}))
    return encoder.decisions_[1]


@pytest.mark.parametrize(
    ("name", "values", "action", "reason"),
    [
        ("x", [f"5_{row % 3}_9" for row in range(N)], "one-hot encoded", "3 values"),
        ("x", ["V57"] * 5 + ["250.01", "428", "414"] * 65, "one-hot encoded", "4 values"),
        ("x", ["007", "12"] * 100, "one-hot encoded", "2 values"),
        ("x", ["refused"] + [f"{age},5" for age in AGE[1:]], "scaled", "fills 1 of"),
        ("x", [f"${age},000" for age in AGE], "scaled", "numbers"),
        ("x", ["soon"] + [f"{day:%d/%m/%Y}" for day in DAYS[1:]], "scaled", "dates"),
        ("x", [f"{day:%d/%m/%y}" for day in DAYS], "left out", "two-digit years"),
        ("x", [f"{row % 12 + 1}/{row % 11 + 1}/2020" for row in range(N)], "left out", "month"),
        ("created_at", RNG.integers(1.6e12, 1.7e12, N), "scaled", "dates"),
        ("x", RNG.integers(1.6e12, 1.7e12, N), "left out", "milliseconds"),
        ("region_code", LEVEL * 10, "one-hot encoded", "3 values"),
        ("patient_nbr", 1000 + PERSON * 37, "left out", "an id"),
        ("invoice_no", 1000 + PERSON * 37, "left out", "an id"),
        ("education_num", PERSON, "scaled", "numbers"),
        ("Unnamed: 0", RNG.choice(10 * N, N, replace=False), "left out", "index"),
        ("__index_level_0__", RNG.integers(50, size=N), "left out", "index"),
        ("x", [f"p{each}@example.com" for each in PERSON], "left out", "people"),
        ("x", [f"+44 20 7946 {each:04}" for each in PERSON], "left out", "people"),
        ("x", [f"(555) 010-{each:04}" for each in PERSON], "left out", "people"),
        ("Full Name", [f"Ann {chr(65 + each)}" for each in PERSON], "left out", "people"),
        ("phone", 5_550_100_000 + PERSON, "left out", "people"),
        ("phone", ["Nokia", "Apple", "Sony", "LG"] * 50, "one-hot encoded", "4 values"),
        ("email", ["yes", "no"] * 100, "one-hot encoded", "2 values"),
    ],
)
def test_a_frame_and_its_file_get_one_decision(name, values, action, reason, tmp_path):
    frame = pd.DataFrame({"age": AGE, name: values})
    frame.to_csv(tmp_path / "table.csv", index=False)
    from_file = read_table(tmp_path / "table.csv").frame
    decision = decide(name, values)
    assert decision["action"] == action
    assert reason in decision["reason"]
    assert np.allclose(TableEncoder().fit_transform(from_file), TableEncoder().fit_transform(frame))


def test_a_categorical_of_numbers_is_no_amount():
    assert decide("x", pd.Categorical(LEVEL * 10))["action"] == "one-hot encoded"
    assert decide("x", LEVEL * 10, categorical=["x"])["action"] == "one-hot encoded"


def test_ordered_levels_keep_their_order():
    texts = np.array(LEVELS)[LEVEL]
    expected = TableEncoder().fit_transform(pl.DataFrame({"x": LEVEL}))
    for encoder, frame in [
        (TableEncoder(), pd.DataFrame({"x": pd.Categorical(texts, LEVELS, ordered=True)})),
        (TableEncoder(), pl.DataFrame({"x": pl.Series(texts, dtype=pl.Enum(LEVELS))})),
        (TableEncoder(ordered={"x": LEVELS}), pl.DataFrame({"x": np.char.upper(texts)})),
    ]:
        assert np.allclose(encoder.fit_transform(frame), expected)


def test_declared_codes_are_missing_in_any_column():
    coded = {"n": [0, *AGE[1:].tolist()], "t": ["ask", *["a", "b", "c"] * 67][:N]}
    coded["d"] = [date(1900, 1, 1), *DAYS[1:]]
    empty = pl.DataFrame({name: [None, *values[1:]] for name, values in coded.items()})
    for missing in ({"n": [0], "t": ["Ask"], "d": ["1900-01-01"]}, [0.0, "ask", date(1900, 1, 1)]):
        encoded = TableEncoder(missing=missing).fit_transform(pl.DataFrame(coded))
        assert np.array_equal(encoded, TableEncoder().fit_transform(empty))


def test_a_weight_multiplies_distances_and_survives_saving(tmp_path):
    table = pl.DataFrame({"x": np.array(LEVELS)[LEVEL]})
    fairweave.save(TableEncoder(column_weight={"x": 3}).fit(table), tmp_path / "encoder")
    weighted = fairweave.load(tmp_path / "encoder").transform(table)
    assert np.allclose(pdist(weighted), 3 * pdist(TableEncoder().fit_transform(table)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordered": {"x": ["low", "high"]}}, "no place for 'middle'"),
        ({"ordered": {"x": LEVELS}, "categorical": ["x"]}, "categorical or in ordered"),
        ({"ordered": {"x": "low"}}, "two or more"),
        ({"column_weight": {"x": 0}}, "positive"),
        ({"column_weight": {"x": 2}, "exclude": ["x"]}, "left out"),
        ({"missing": {"y": [1]}}, "no column 'y'"),
    ],
)
def test_bad_declarations_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        decide("x", np.array(LEVELS)[LEVEL], **options)


def test_what_few_people_hold_is_not_kept():
    street = [f"{each} Elm Row" if each < 4 else ["North", "South"][each % 2] for each in PERSON]
    table = pl.DataFrame({"place": street, "remark": ["ask Ann"] + ["fine"] * (N - 1)})
    encoder = TableEncoder().fit(table, people=PERSON)
    assert [recipe["categories"] for recipe in encoder.recipes_] == [["north", "south"], ["fine"]]
    by_address = table.with_columns(to=pl.Series([f"p{each}@example.com" for each in PERSON]))
    assert TableEncoder().fit(by_address).recipes_ == encoder.recipes_
    assert "elm" in json.dumps(TableEncoder(min_people=1).fit(table, people=PERSON).recipes_)


def test_every_type_of_column_is_encoded_alike_in_each_library():
    pytest.importorskip("pyarrow")
    level = pl.Series(LEVEL)
    types = [pl.Int8, pl.UInt64, pl.Float32, pl.Boolean, pl.Date, pl.Duration("ms"), pl.String]
    frame = pl.DataFrame({str(each): (level * 50).cast(each) for each in types}).with_columns(
        zoned=pl.Series(DAYS).cast(pl.Datetime("ns")).dt.replace_time_zone("Asia/Tokyo"),
        decimal=pl.Series([Decimal(int(age)) / 4 for age in AGE]),
        time=pl.Series([time(int(each)) for each in LEVEL]),
        category=level.cast(pl.String).cast(pl.Categorical),
        ordered=pl.Series(np.array(LEVELS)[LEVEL], dtype=pl.Enum(LEVELS)),
        empty=None,
    )
    frame = pl.concat([frame, frame.clear(1)])
    expected = TableEncoder().fit_transform(frame)
    assert np.isfinite(expected).all()
    arrow_backed = frame.drop("category", "ordered").to_pandas(use_pyarrow_extension_array=True)
    for other in (frame.to_pandas(), frame.to_arrow(), arrow_backed):
        names = list(getattr(other, "column_names", None) or other.columns)
        expected = TableEncoder().fit_transform(frame[names])
        assert np.allclose(TableEncoder().fit_transform(other), expected)
