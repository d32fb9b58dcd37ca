import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave.datasets import make_biased_table
from fairweave.io import load, read_new_rows
from fairweave.io.tables import _limits

N = 3000
TABLE = make_biased_table(N, random_state=0).with_columns(
    gender=pl.when(pl.int_range(N) == 7).then(pl.lit("rare")).otherwise("gender"),
    line=pl.int_range(N),
    tags=pl.Series([[1]] * N),
)
OPTIONS = "--sensitive gender --id customer --clusters 3"
SAMPLED = f"{OPTIONS} --sample 400"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairweave.io.tables._chunked_table.CHUNK_ROWS", 700)
    monkeypatch.setattr("fairweave.cluster._sampling.MOST_FITTED", 2000)
    monkeypatch.setattr("fairweave.cluster._sampling.SAMPLE", 400)
    monkeypatch.setattr("fairweave.workflows._encoding.available_memory", lambda: 10**6)
    TABLE.write_parquet("t.parquet", row_group_size=500)


def content(path):
    return Path(path).read_bytes()


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
def test_the_counts_are_exact_over_all_rows(run, monkeypatch, method):
    monkeypatch.setitem(_limits.LIMITS, "bytes", 100)
    shown = run(f"cluster t.parquet {SAMPLED} --method {method} --keep-sensitive --out out").out
    labels, report = pl.read_csv("out/labels.csv"), json.loads(content("out/report.json"))
    assert labels.drop("cluster").equals(TABLE["customer", "gender"])
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (labels["cluster"], np.unique(labels["gender"], return_inverse=True)[1]), 1)
    assert abs(counts - np.outer(counts.sum(1), counts.sum(0)) / N).max() < 1
    assert report["findings"]["fair"]["counts"] == counts.tolist()
    assert np.sum(report["findings"]["ordinary"]["counts"]) == 400
    assert report["table"]["n_rows"] == N
    assert "sample of 400 rows" in shown
    actions = {each["column"]: each["reason"] for each in report["table"]["columns"]}
    assert actions["line"] == "it looks like an id"


def test_csv_and_a_folder_of_parts_give_the_same_labels(run):
    TABLE.drop("tags").write_csv("t.csv")
    Path("parts").mkdir()
    for at, part in enumerate(TABLE.iter_slices(1400)):
        part.write_parquet(f"parts/{at}.parquet")
    for at, name in enumerate(["t.parquet", "t.csv", "parts"]):
        run(f"cluster {name} {SAMPLED} --out {at}")
    assert content("0/labels.csv") == content("1/labels.csv") == content("2/labels.csv")


def test_embeddings_are_sampled_too(run):
    side = np.arange(N) % 3
    np.save("e.npy", np.random.default_rng(0).normal(size=(N, 2)) + 20 * side[:, None])
    run(f"cluster t.parquet {OPTIONS} --embeddings e.npy --out out")
    labels = pl.read_csv("out/labels.csv")["cluster"].to_numpy()
    assert sum(np.bincount(labels[side == each]).max() for each in range(3)) > 0.9 * N


def test_all_rows_can_be_fitted(run):
    assert "sample" not in run(f"cluster t.parquet {OPTIONS} --sample ALL --out out").out


@pytest.mark.parametrize(
    ("options", "n_fitted"), [("", N), ("--sample 500", 500), ("--method spectral", 400)]
)
def test_kmeans_fits_all_rows_if_memory_allows(run, monkeypatch, options, n_fitted):
    monkeypatch.setattr("fairweave.workflows._encoding.available_memory", lambda: 10**9)
    run(f"cluster t.parquet {OPTIONS} {options} --out out")
    findings = json.loads(content("out/report.json"))["findings"]
    assert np.sum(findings["ordinary"]["counts"]) == n_fitted


def test_a_bad_sample_is_refused(run):
    command = f"cluster t.parquet {OPTIONS} --out out --sample"
    assert "cannot hold 3 groups" in run(f"{command} 2", 1).err
    assert "'half'" in run(f"{command} half", 2).err


@pytest.mark.parametrize("way", ["", "--balanced", "--no-groups"])
def test_assign_reads_in_blocks_what_it_would_read_whole(run, monkeypatch, way):
    plans = ["gold", "silver", "basic"] * (N // 3)
    TABLE.with_columns(plan=pl.Series(plans)).write_parquet("t.parquet")
    run(f"cluster t.parquet {OPTIONS} --out out")
    bundle, late = load("out/model.fairweave"), plans[3:] + ["never seen"] * 3
    TABLE.with_columns(plan=pl.Series(late)).rename(str.upper).write_parquet("new.parquet")
    rows = read_new_rows("new.parquet", bundle)
    groups = None if way == "--no-groups" else rows.groups
    wanted = bundle.model.predict(rows.X, sensitive_features=groups, balanced=way == "--balanced")

    monkeypatch.setitem(_limits.LIMITS, "cells", 3 * N)
    shown = run(f"assign out/model.fairweave new.parquet --out new.csv {way}").out
    assert pl.read_csv("new.csv")["cluster"].to_list() == wanted.tolist()
    assert "categories: 3 rows" in " ".join(shown.split())


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
def test_dask_gives_the_local_results(run, dask_cluster, method):
    for out, where in (("here", ""), ("there", f"--scheduler {dask_cluster}")):
        run(f"cluster t.parquet {SAMPLED} --method {method} --out {out} {where}")
        run(f"assign here/model.fairweave t.parquet --out {out}/new.csv {where}")
        run(f"graph t.parquet --sensitive gender --neighbors 5 --out {out}/graph.csv {where}")
    for name in ("labels.csv", "report.json", "model.fairweave", "new.csv", "graph.csv"):
        assert content(f"here/{name}") == content(f"there/{name}")
