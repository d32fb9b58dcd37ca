import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave.datasets import make_biased_table

TABLE = make_biased_table(120, random_state=0).with_columns(years=18 + np.arange(120) % 60)
CLUSTER = "cluster people.csv --clusters 2 --out out --sensitive "
REPAIR = "repair scores.csv --nodes people.csv --out fair.csv --sensitive "


@pytest.fixture(autouse=True)
def _people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("people.csv")
    ends = np.random.default_rng(0).integers(0, 60, (2, 400))
    ends[1] += 60
    pairs = pl.DataFrame(
        dict(zip(["source", "target"], map(TABLE["customer"].gather, ends), strict=True))
    )
    pairs.write_csv("edges.csv")
    pairs.with_columns(score=ends[0] / 60, Gender=pl.lit("x")).write_csv("scores.csv")


def groups():
    fair = json.loads(Path("out/report.json").read_bytes())["findings"]["fair"]
    return list(zip(fair["groups"], np.sum(fair["counts"], axis=0).tolist(), strict=True))


def test_bands_are_named_and_in_order(run):
    run(CLUSTER + "years --bands 30,50 --unknown 18")
    assert groups() == [
        ("under 30", 22),
        ("30 to under 50", 40),
        ("50 or more", 56),
        ("unknown", 2),
    ]
    run(CLUSTER + "gender --sensitive years --quantiles YEARS=2")
    assert [name for name, _ in groups()][:2] == ["man & under 48", "man & 48 or more"]


def test_a_model_remembers_its_edges(run):
    run(CLUSTER + "years --quantiles 3")
    TABLE.filter(pl.col("years") < 38).rename({"years": "old"}).write_csv("young.csv")
    out = run(
        "assign out/model.fairweave young.csv --sensitive old --out a.csv --keep-sensitive"
    ).out
    assert "'under 38'" in out
    assert "new to the model" not in out
    assert pl.read_csv("a.csv").columns == ["row", "cluster", "old"]


def test_a_repair_remembers_its_edges(run):
    run(REPAIR + "years --quantiles 2 --save-model m")
    first = Path("fair.csv").read_bytes()
    run(REPAIR + "years --model m")
    assert Path("fair.csv").read_bytes() == first


def test_many_numbers_suggest_bands(run):
    assert "--quantiles" in run(CLUSTER + "years").err
    TABLE.with_columns(pl.col("years") / 7).write_csv("people.csv")
    assert "--quantiles" in run(CLUSTER + "years", 1).err


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (CLUSTER + "years --bands 50,30", 2, "rising numbers"),
        (CLUSTER + "years --bands nan", 2, "rising numbers"),
        (CLUSTER + "years --quantiles 1", 2, "from 2"),
        (CLUSTER + "years --quantiles 2 --bands 3", 2, "one --bands"),
        (CLUSTER + "years --sensitive gender --bands 30", 2, "COL="),
        (CLUSTER + "gender --bands years=30", 1, "not a sensitive column"),
        (CLUSTER + "gender --bands 30", 1, "Bands need numbers"),
        (CLUSTER + "gender --alpha nan", 2, "Invalid value"),
        (REPAIR + "gender --strength nan", 2, "Invalid value"),
        ("links edges.csv --sensitive gender --out out --strength nan", 2, "Invalid value"),
    ],
)
def test_bad_options(run, command, status, message):
    assert message in run(command, status).err


def test_sensitive_columns_are_written_only_if_asked(run):
    run(CLUSTER + "gender --keep-sensitive")
    assert pl.read_csv("out/labels.csv")["gender"].equals(TABLE["gender"])
    run(REPAIR + "gender")
    assert pl.read_csv("fair.csv").columns == ["source", "target", "score"]
    run(REPAIR + "gender --keep-sensitive")
    assert "Gender" in pl.read_csv("fair.csv").columns
    run("links edges.csv --nodes people.csv --sensitive gender --keep-sensitive --out out")
    lists, gender = pl.read_csv("out/recommendations.csv"), dict(TABLE["customer", "gender"].rows())
    for end in ("node", "recommended"):
        assert lists[f"{end}_gender"].to_list() == [gender[id] for id in lists[end]]
