import json
from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairweave
from fairweave import FairKMeans, InputError, workflows
from fairweave.audit.clusters import _drift, _reference
from fairweave.io import Bundle
from fairweave.io.tables import _chunked_table

METHODS = ["kmeans", "spectral"]


def population(n_rows, seed, women=0.4):
    rng = np.random.default_rng(seed)
    is_woman = rng.random(n_rows) < women
    segment = np.where(rng.random(n_rows) < 0.3, is_woman, rng.integers(3, size=n_rows))
    return pl.DataFrame(
        {
            "id": [f"p{row}" for row in range(n_rows)],
            "sex": np.where(is_woman, "Woman", "Man"),
            "income": 30_000 + 15_000 * segment + rng.normal(0, 4000, n_rows),
            "age": rng.integers(20, 40, n_rows) + 12 * segment,
            "visits": pl.Series(
                np.where(rng.random(n_rows) < 0.05, np.nan, rng.poisson(2, n_rows))
            ),
            "job": np.array(["Cook", "Nurse", "Clerk"])[(segment + (rng.random(n_rows) < 0.2)) % 3],
            "joined": pl.Series(np.datetime64("2020-01-01") + rng.integers(365, size=n_rows)),
        }
    ).fill_nan(None)


def fit(table, method="kmeans", **options):
    options = {"sensitive": "sex", "id": "id", "n_clusters": 3, "method": method} | options
    return workflows.cluster(table, **options).bundle


@cache
def bundle_of(method):
    return fit(population(1500, seed=0), method)


def assign(table, bundle=None, **options):
    """Return the drift, and the terminal's text."""
    result = workflows.assign(bundle or bundle_of("kmeans"), table, **options)
    return result.report.findings.drift, " ".join(repr(result).split())


NEW = population(1000, seed=1)


@pytest.mark.parametrize("method", METHODS)
def test_batches_of_the_same_population_raise_no_alarm(method):
    verdicts = []
    for seed, n_rows in enumerate([30, 60, 200, 1000, 5000] * 8, start=1):
        batch = population(n_rows, seed)
        result = workflows.assign(bundle_of(method), batch, use_groups=seed % 2 == 0)
        verdicts.append(result.report.findings.drift.verdict)
    assert verdicts.count("no_drift") >= len(verdicts) - 1


@pytest.mark.parametrize("options", [{}, {"use_groups": False}, {"balanced": True}])
@pytest.mark.parametrize("method", METHODS)
def test_sizes_are_compared_under_the_rule_in_use(method, options):
    bundle = bundle_of(method)
    fitted = population(1500, seed=0)
    drift, text = assign(fitted, bundle, **options)
    shares = np.bincount(bundle.predict(fitted, **options)) / len(fitted)
    np.testing.assert_allclose(drift.fitted_shares, shares, atol=1e-4)
    assert "No drift from the fitted rows was found in cluster sizes, columns or groups" in text


@pytest.mark.parametrize(
    ("change", "first", "words"),
    [
        (pl.col("income") * 1000, ("income", "above"), "times larger, so check the unit"),
        (pl.col("age") + 10, ("age", "above"), "The median went from"),
        (pl.col("joined") + timedelta(200), ("joined", "above"), "are after 2020-"),
        (
            pl.when(pl.int_range(pl.len()) % 2 == 0).then("visits"),
            ("visits", "missing"),
            "of the cells are missing, up from",
        ),
        (
            pl.col("job").replace("Cook", "Chef"),
            ("job", "new"),
            "new or rare categories, up from 0%",
        ),
    ],
)
def test_a_changed_column_is_named(change, first, words):
    drift, text = assign(NEW.with_columns(change))
    of_columns = [shift for shift in drift.shifts if shift.subject != "cluster"]
    assert {shift.name for shift in of_columns} == {first[0]}
    assert first[1] in [shift.measure.replace("below", "above") for shift in of_columns]
    assert words in text.replace("before", "after")
    assert ("check the unit" in text) == (first[0] == "income")
    assert "chef" not in text.lower()
    differences = [abs(shift.batch - shift.fitted) for shift in drift.shifts]
    assert differences == sorted(differences, reverse=True)


def test_the_figures_are_in_the_users_units():
    batch = NEW.with_columns(pl.col("income") / 1000)
    result = workflows.assign(bundle_of("kmeans"), batch)
    shift = json.loads(result.to_json())["findings"]["drift"]["shifts"][0]
    fitted = population(1500, seed=0)["income"]
    assert (shift["name"], shift["measure"], shift["batch"]) == ("income", "below", 1)
    assert shift["fitted"] == pytest.approx((fitted < shift["value"]).mean(), abs=1e-3)
    assert shift["fitted_median"] == pytest.approx(fitted.median(), rel=0.02)
    assert shift["batch_median"] == pytest.approx(batch["income"].median(), rel=0.02)
    assert shift["factor"] == pytest.approx(0.001, rel=0.05)


def test_another_mix_of_groups_is_named():
    batch = population(1000, seed=1, women=0.7)
    drift, text = assign(batch.rename({"sex": "gender"}), sensitive="gender")
    assert f"sex: {(batch['sex'] == 'Woman').mean():.0%} are 'Woman', up from" in text
    assert "groups" not in assign(batch.drop("sex"))[0].compared
    assert drift.shifts[0].subject == "group"


def test_too_few_people_are_not_judged():
    drift, text = assign(NEW[:29].with_columns(pl.col("income") * 1000))
    assert (drift.verdict, drift.shifts) == ("small_batch", ())
    assert "too small to judge" in text
    assert assign(NEW[np.arange(600) % 20])[0].verdict == "small_batch"
    assert assign(NEW, fit(NEW[:28], n_clusters=2))[0].verdict == "small_fit"


def test_a_person_with_many_rows_counts_once():
    def visits(seed):
        return population(80, seed)[np.arange(1600) % 80]

    bundle = fit(visits(0))
    for seed in range(1, 4):
        assert assign(visits(seed), bundle)[0].verdict == "no_drift"
        assert assign(visits(seed).drop("id"), bundle)[0].verdict == "no_drift"


def test_a_sample_of_streamed_parquet_gives_what_the_frame_gives(
    tmp_path, monkeypatch, dask_cluster
):
    bundle = bundle_of("kmeans")
    monkeypatch.setattr(_reference, "MOST_COMPARED_ROWS", 400)
    batch = NEW.with_columns(pl.col("age") + 20 * (pl.int_range(pl.len()) > 500))
    whole, _ = assign(batch, bundle)
    batch.write_parquet(tmp_path / "new.parquet")
    monkeypatch.setattr(_chunked_table, "CHUNK_ROWS", 130)
    assert assign(tmp_path / "new.parquet", bundle)[0] == whole
    with fairweave.use_dask(dask_cluster):
        assert assign(tmp_path / "new.parquet", bundle)[0] == whole
    assert "age" in [shift.name for shift in whole.shifts]


def test_embeddings_are_compared_by_sizes_and_groups(tmp_path):
    rng = np.random.default_rng(0)
    for name, share in {"old": 0.5, "same": 0.5, "new": 0.8}.items():
        np.save(tmp_path / name, rng.normal(size=(1000, 4)) + 9 * (rng.random((1000, 1)) < share))
    bundle = fit(NEW, "spectral", n_clusters=2, embeddings=tmp_path / "old.npy")
    same, _ = assign(NEW, bundle, embeddings=tmp_path / "same.npy")
    assert (same.verdict, same.compared) == ("no_drift", ("cluster sizes", "groups"))
    drift, _ = assign(NEW, bundle, embeddings=tmp_path / "new.npy")
    assert [shift.subject for shift in drift.shifts] == ["cluster", "cluster"]


def test_a_model_that_suits_its_own_rows_too_well_raises_no_alarm(tmp_path):
    rng = np.random.default_rng(0)
    old, new = tmp_path / "old.npy", tmp_path / "new.npy"
    for seed in range(3):
        np.save(old, rng.normal(size=(1500, 100)))
        np.save(new, rng.normal(size=(3000, 100)))
        bundle = fit(population(1500, seed), "spectral", n_clusters=4, embeddings=old)
        assert assign(population(3000, 9 + seed), bundle, embeddings=new)[0].verdict == "no_drift"


def test_a_model_from_python_assigns_and_has_no_reference(tmp_path):
    model = FairKMeans(3, random_state=0).fit(NEW.drop("id"), sensitive_features="sex")
    expected = model.predict(NEW, sensitive_features="sex")
    fairweave.save(model, tmp_path / "model")
    result = workflows.assign(tmp_path / "model", NEW, sensitive="sex")
    np.testing.assert_array_equal(result.labels["cluster"], expected)
    np.testing.assert_array_equal(Bundle(model, sensitive="sex").predict(NEW), expected)
    assert "the model holds no reference" in repr(result)


@pytest.mark.parametrize(
    "damage",
    [{"n_rows": 0}, {"sizes_with_groups": [1]}, {"numbers": None}, {"design_effect": "1"}],
)
def test_a_damaged_reference_is_refused(damage):
    bundle = bundle_of("kmeans")
    extras = bundle.extras | {"drift_reference": bundle.extras["drift_reference"] | damage}
    with pytest.raises(InputError, match="fitted rows is damaged"):
        assign(NEW, replace(bundle, extras=extras))


def test_the_reference_holds_nobodys_value():
    job = NEW["job"].clone().scatter(range(4), "Mayor")
    reference = fit(NEW.with_columns(job)).extras["drift_reference"]
    assert reference["categories"][0]["names"] == ["Clerk", "Cook", "Nurse"]
    income = reference["numbers"][0]
    assert all(value % 1000 == 0 for value in [*income["thresholds"], income["median"]])


def test_the_p_values_are_those_of_fishers_test():
    for old, new in [(0, 9), (50, 2), (100, 20), (200, 40), (0, 0)]:
        table = [[new, 40 - new], [old, 200 - old]]
        tails = [stats.fisher_exact(table, side).pvalue for side in ("less", "greater")]
        found = _drift._fisher_test(np.array([old / 200]), 200, np.array([new / 40]), 40)
        assert found[0] == pytest.approx(2 * min(tails))
