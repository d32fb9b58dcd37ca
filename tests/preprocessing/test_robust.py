"""Outliers, codes for no value and long tails, judged by the segments that k-means finds."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from fairweave.preprocessing import TableEncoder

N = 600


def planted(seed):
    rng = np.random.default_rng(seed)
    segment = rng.integers(3, size=N)
    income = np.array([30_000, 55_000, 80_000])[segment] + rng.normal(0, 3000, N)
    return rng, segment, {"income": income, "visits": rng.normal(4.0 * (segment == 1))}


def agreement(columns, segment, **options):
    X = TableEncoder(**options).fit_transform(pl.DataFrame(columns))
    labels = KMeans(len(set(segment)), n_init=3, random_state=0).fit_predict(X)
    return adjusted_rand_score(segment, labels)


def reason(values, **options):
    return TableEncoder(**options).fit(pl.DataFrame({"x": values})).decisions_[0]["reason"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wrong", [[99_999_999], [-1e300], [1e6, 3e7, 2e8, 5e9, 1e10, 4e11]])
def test_outliers_do_not_wipe_out_a_column(seed, wrong):
    _, segment, columns = planted(seed)
    columns["income"][: len(wrong)] = wrong
    assert agreement(columns, segment) > 0.9
    assert agreement(columns, segment, robust=False) < 0.7
    assert f"{len(wrong)} outlier" in reason(columns["income"])


@pytest.mark.parametrize("seed", range(3))
def test_a_long_tail_does_not_decide_the_segments(seed):
    rng, segment, columns = planted(seed)
    columns["income"] = rng.lognormal(3 + 2.5 * segment, 0.5)
    assert agreement(columns, segment) > 0.9
    assert "log scale" in reason(columns["income"])


@pytest.mark.parametrize(("share", "distance"), [(0.02, 15), (0.01, 1000), (0.08, 30)])
def test_a_small_distant_segment_survives_beside_the_others(share, distance):
    rng, segment, columns = planted(0)
    rich = np.arange(int(share * N))
    segment[rich] = 3
    columns["income"][rich] = rng.normal(55_000 + distance * 20_000, 30_000, len(rich))
    assert agreement(columns, segment) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_clean_and_zero_inflated_columns_are_plainly_standardised(seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "normal": rng.normal(size=N),
            "scale": rng.integers(1, 6, N),
            "age": rng.integers(0, 100, N),
            "two humps": rng.normal(20 * (rng.random(N) < 0.25)),
            "mostly zero": rng.normal(500, 50, N) * (rng.random(N) < 0.05),
            "price": rng.choice([5, 10, 15, 20, 99], N),
            "degrees": rng.integers(-9, 30, N),
        }
    )
    plain = TableEncoder(robust=False).fit_transform(table)
    assert np.array_equal(TableEncoder().fit_transform(table), plain)


@pytest.mark.parametrize(
    ("highest", "codes"),
    [(5, [-99]), (5, [9]), (5, [-9, -8]), (10, [77, 88, 99]), (99, [999]), (90_000, [-999])],
)
def test_codes_are_taken_for_missing(highest, codes):
    answers = np.random.default_rng(0).integers(1, highest + 1, N).tolist()
    coded = pl.DataFrame({"x": answers + codes * 20})
    empty = pl.DataFrame({"x": answers + [None] * 20 * len(codes)})
    encoder = TableEncoder().fit(coded)
    assert np.array_equal(encoder.transform(coded), TableEncoder().fit_transform(empty))
    assert "taken for missing" in encoder.decisions_[0]["reason"]
    assert "missing" not in reason(coded["x"], missing={"x": []})


@pytest.mark.parametrize("lone", [[53_211.75], [53_211.75, 17_345.25]])
def test_a_recipe_does_not_give_away_a_few_values(lone):
    recipe = TableEncoder().fit(pl.DataFrame({"bonus": [0.0] * 99 + lone})).recipes_[0]
    total = recipe["center"] * (2 if len(lone) == 1 else 101)
    assert abs(total - sum(lone)) > 10


def test_a_recipe_holds_no_cell():
    values = np.random.default_rng(0).normal(50_000, 9000, 201).round(2)
    values[0] = 87_654_321
    encoder = TableEncoder().fit(pl.DataFrame({"income": values}))
    saved = json.dumps([encoder.recipes_, encoder.decisions_])
    assert not any(f"{value:.2f}".rstrip("0.") in saved for value in values)
