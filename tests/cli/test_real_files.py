"""The commands on real tables, a real limit on file size, and a real interrupt."""

import csv
import os
import signal
from pathlib import Path

import polars as pl
import pytest

from fairweave.cli import main
from fairweave.datasets import make_biased_table
from fairweave.io import read_table

CLUSTER = "cluster people.csv --sensitive gender --clusters 2 --out out"
IDS = ["007", "7", "123456789012345678", "123456789012345679", "1e3", "NA", "1.50", "-5"]
IDS += ["=1+1", "+31 20", "@a", "-a", "'=b"]
TABLE = make_biased_table(60, random_state=0)
TABLE = TABLE.with_columns(customer=pl.Series(IDS).append(TABLE["customer"][len(IDS) :]))


@pytest.fixture(autouse=True)
def _people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.with_columns(pl.col("customer").replace("'=b", "''=b")).write_csv("people.csv")


def written():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.mark.parametrize(
    ("name", "sensitive", "n_rows"),
    [
        ("adult/adult.data.xz", "column_10", 32_561),
        ("adult/adult.test.xz", "column_10", 16_281),
        ("bank/bank-full.csv.xz", "marital", 45_211),
        ("bank/bank-additional-full.csv.xz", "marital", 41_188),
        ("catalonia/reincidenciaJusticiaMenors.xlsx", "V1_sexe", 4_753),
        ("catalonia/reincidenciaJusticiaMenors.csv.xz", "V1_sexe", 4_753),
        ("compas/compas-scores-two-years.csv.xz", "race", 7_214),
        ("credit/default of credit card clients.xls.xz", "SEX", 30_000),
        ("crime/communities.data.xz", "column_9 --bands 0.51", 1_994),
        ("law/law_school_clean.csv.xz", "race", 20_798),
        ("law/bar_pass_prediction.csv.xz", "race1", 22_407),
        ("student/student-mat.csv", "sex", 395),
        ("student/student-por.csv", "sex", 649),
    ],
)
def test_published_tables_work_as_they_are(shared_data, name, sensitive, n_rows):
    options = f"--clusters 3 --neighbors 10 --out out --sensitive {sensitive}"
    assert main(["cluster", str(shared_data / name), *options.split()]) == 0
    assert len(pl.read_csv("out/labels.csv")) == n_rows


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_ids_come_back_as_typed_and_never_as_formulas(run, form):
    if form == "parquet":
        TABLE.write_parquet("people.parquet")
    elif form == "xlsx":
        with pytest.importorskip("xlsxwriter").Workbook(
            "people.xlsx", {"strings_to_formulas": False}
        ) as book:
            read_table("people.csv", text_columns=["customer"]).frame.with_columns(
                pl.col("customer").replace("'=b", "''=b")
            ).write_excel(book)
    pairs = TABLE[:20].join(TABLE[20:], how="cross").gather_every(3)
    pairs = pairs.select(source="customer", target="customer_right", score="income")
    pairs.with_columns(pl.lit("=x").alias("=note")).write_parquet("pairs")
    people = f"people.{form} --id customer --sensitive gender"
    for command, file, column in [
        (f"cluster {people} --clusters 2 --out out", "out/labels.csv", "customer"),
        (f"assign out/model.fairweave {people} --out a.csv", "a.csv", "customer"),
        (f"graph {people} --neighbors 3 --out g.csv", "g.csv", "source"),
        (f"repair pairs --nodes {people} --out r.csv", "r.csv", "source"),
        (f"links pairs --nodes {people} --out out", "out/recommendations.csv", "node"),
    ]:
        run(command)
        assert set(read_table(file, text_columns=[column]).frame[column]) >= set(IDS)
        cells = {cell for row in csv.reader(Path(file).read_text().splitlines()) for cell in row}
        assert all(cell[1].isdigit() for cell in cells if cell.startswith("-"))
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


@pytest.mark.parametrize("suffix", ["csv", "npz", "graphml", None])
def test_a_full_disk_leaves_earlier_results(run, suffix):
    resource = pytest.importorskip("resource")
    command = f"graph people.csv --sensitive gender --out out/g.{suffix}" if suffix else CLUSTER
    run(command)
    before, limits = written(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        error = run(command + " --alpha 0.5", 1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in error
    assert written() == before


def test_an_interrupt_leaves_earlier_results(run, monkeypatch):
    run(CLUSTER)
    before = written()
    monkeypatch.setattr(os, "fsync", lambda file: signal.raise_signal(signal.SIGINT))
    # A shell starts a background job with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run(CLUSTER + " --id customer", 130)
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert written() == before
