import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave.cli import main
from fairweave.datasets import make_biased_table
from fairweave.io import load, read_table

DAYS = [(date(2020, 1, 1) + timedelta(row % 200)).strftime("%d/%m/%Y") for row in range(900)]
EVERYONE = make_biased_table(900, random_state=0).with_columns(
    joined=pl.Series(DAYS), branch=pl.Series(["007", "7", "x1"] * 300)
)
OLD, NEW = EVERYONE[:600], EVERYONE[600:]
CLUSTER = "cluster old.csv --sensitive gender --id customer --clusters 3 --out out"
ASSIGN = "assign out/model.fairweave new.csv --out labels.csv"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    OLD.write_csv(folder / "old.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(CLUSTER.split()) == 0
    return folder


@pytest.fixture(autouse=True)
def _files(fitted, tmp_path, monkeypatch):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    NEW.write_csv("new.csv")


@pytest.fixture
def assign(run):
    def assign(table=NEW, flags=""):
        table.write_csv("new.csv")
        out = " ".join(run(f"{ASSIGN} {flags}").out.split())
        return pl.read_csv("labels.csv")["cluster"].to_numpy(), out

    return assign


def balance(labels):
    counts = np.array([np.bincount(labels[NEW["gender"] == g]) for g in ("man", "woman")])
    return (counts.min(axis=0) / counts.max(axis=0)).min()


def test_both_ways_match_the_library_and_are_measured(assign):
    bundle = load("out/model.fairweave")
    X = bundle.encoder.transform(read_table("new.csv").frame)
    aware, out = assign()
    assert pl.read_csv("labels.csv")["customer"].equals(NEW["customer"])
    assert (aware == bundle.model.predict(X, sensitive_features=NEW["gender"])).all()
    blind, blind_out = assign(flags="--no-groups")
    assert (blind == bundle.model.predict(X)).all()
    assert f"With the group (used) {balance(aware):.3f}" in out
    assert f"Without the group {balance(blind):.3f}" in out
    assert f"Without the group (used) {balance(blind):.3f}" in blind_out
    absent, out = assign(NEW.drop("gender", "customer"))
    assert (absent == blind).all()
    assert "features alone" in out
    assert "no column 'gender'" in out


def test_a_balanced_batch_is_within_one_row(assign):
    labels, _ = assign(flags="--balanced")
    woman = (NEW["gender"] == "woman").to_numpy()
    assert np.abs(np.bincount(labels, woman) - woman.mean() * np.bincount(labels)).max() < 1


def test_order_and_letter_case_do_not_matter(assign):
    shouted = NEW.with_columns(pl.col("gender").str.to_uppercase()).rename(str.upper)
    labels, out = assign(shouted[shouted.columns[::-1]])
    assert (labels == assign()[0]).all()
    assert all(words in out for words in ("another order", "'INCOME'", "'WOMAN'"))


def test_a_flag_may_come_back_as_0_and_1(run, assign):
    old, new = (table.with_columns(member=pl.col("age") > 40) for table in (OLD, NEW))
    old.write_csv("old.csv")
    run(CLUSTER)
    labels, out = assign(new.with_columns(pl.col("member").cast(int)))
    assert (labels == assign(new)[0]).all()
    assert "in 'member'" not in out


def test_new_categories_and_groups_are_reported(assign):
    table = NEW.with_columns(pl.col("gender").replace("man", "other"), branch=pl.lit("x2"))
    labels, out = assign(table)
    is_new = (table["gender"] == "other").to_numpy()
    assert "categories: 300 rows, first in data row 1" in out
    assert "x2" not in out
    assert f"other ({is_new.sum()})" in out
    assert (labels == assign(table, "--no-groups")[0])[is_new].all()


def test_a_row_alone_gets_the_cluster_that_it_gets_in_a_batch(assign):
    together, _ = assign()
    for row in range(12):  # Alone, their days could be months, and their branches numbers.
        alone, out = assign(NEW[row])
        assert alone.tolist() == [together[row]]
        assert "New or rare" not in out


def test_a_stray_word_spoils_only_its_own_cell(assign):
    income = NEW["income"].cast(pl.String).str.replace(".", ",", literal=True).scatter(0, "ask")
    labels, out = assign(NEW.with_columns(income))
    assert "the other text in 1 cell as missing" in out
    assert "'ask'" not in out
    assert (labels == assign()[0])[1:].all()


@pytest.mark.parametrize(
    ("table", "flags", "status", "message"),
    [
        (NEW.drop("income"), "", 1, "no column 'income'"),
        (NEW.drop("branch"), "", 1, "no column 'branch'"),
        (NEW.with_columns(age=pl.lit("old")), "", 1, "knows 'age' as numbers"),
        (NEW.drop("gender"), "--balanced", 1, "lacks 'gender'"),
        (NEW, "--balanced --no-groups", 2, "--no-groups"),
        (NEW, "--embeddings new.csv", 1, "Leave out --images and --embeddings"),
        (NEW, "--out new.csv", 1, "is an input"),
    ],
)
def test_bad_input_is_named(run, table, flags, status, message):
    table.write_csv("new.csv")
    assert message in run(f"{ASSIGN} {flags}", status).err.splitlines()[-1]
    assert not Path("labels.csv").exists()


def test_ids_and_groups_stay_out_of_the_model_even_as_features(run, assign):
    assert "assigns without" in run(CLUSTER + " --features customer,gender,age,income").out
    bundle = load("out/model.fairweave")
    assert bundle.encoder.source_columns() == ["age", "income"]
    assert bundle.model.cluster_centers_.shape[1] == 2
    saved = Path("out/model.fairweave").read_bytes().lower()
    assert not any(name.lower().encode() in saved for name in OLD["customer"])
    report = json.loads(Path("out/report.json").read_text())
    assert report["findings"]["predict_balance"] == bundle.model.predict_balance_
    assert len(assign(NEW["age", "income"])[0]) == 300

    assert "No model is saved" in run(CLUSTER + " --features gender,customer --clusters 2").out
    assert not Path("out/model.fairweave").exists()


def test_embeddings(run):
    side = np.arange(900) % 2
    vectors = np.random.default_rng(0).normal(size=(900, 4)) + 20 * side[:, None]
    for name, part in {
        "old": vectors[:600],
        "new": vectors[600:],
        "thin": vectors[600:, :2],
    }.items():
        np.save(name, part)
    run(CLUSTER + " --embeddings old.npy --clusters 2")
    run(ASSIGN + " --embeddings new.npy --no-groups")
    old, new = (
        pl.read_csv(name)["cluster"].to_numpy() for name in ("out/labels.csv", "labels.csv")
    )
    assert np.mean(new == old[:300]) > 0.9
    assert "--embeddings" in run(ASSIGN, 1).err
    assert "2 columns" in run(ASSIGN + " --embeddings thin.npy", 1).err


def test_images(run):
    image = pytest.importorskip("PIL.Image")
    rng, names = np.random.default_rng(0), [f"person{row}.png" for row in range(80)]
    for row, name in enumerate(names):
        pixels = rng.integers(30, size=(28, 28), dtype=np.uint8)
        (pixels if row % 2 else pixels.T)[10:18, 3:25] = 255
        image.fromarray(pixels).save(name)
    table = pl.DataFrame({"photo": names, "gender": list("aabb") * 20})
    table[:60].write_csv("old.csv")
    table[60:].write_csv("new.csv")
    images = "old.csv --sensitive gender --images . --file photo"
    run(f"cluster {images} --clusters 2 --out out")
    run(f"graph {images} --out graph.csv")
    run(ASSIGN + " --images .")
    labels = pl.concat([pl.read_csv("out/labels.csv"), pl.read_csv("labels.csv")])
    assert labels["photo"].to_list() == names
    assert labels["cluster"].to_list() in ([0, 1] * 40, [1, 0] * 40)
    assert b"person" not in Path("out/model.fairweave").read_bytes()
