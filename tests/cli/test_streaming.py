"""`cluster` on a table that it reads a part at a time."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave import workflows
from fairweave.datasets import make_biased_table
from fairweave.errors import InputError
from fairweave.io.tables import _limits

N = 3000
ROW = pl.int_range(N)
TABLE = make_biased_table(N, random_state=0).with_columns(
    gender=pl.when(ROW == 2900)
    .then(pl.lit("ask Jane Doe"))
    .when(ROW > 2990)
    .then(pl.lit("other"))
    .when(ROW.is_between(700, 1500))  # A whole part has another spelling.
    .then(pl.col("gender").str.to_uppercase())
    .otherwise("gender"),
    years=pl.when(ROW >= 700).then(20 + ROW * 7 % 50),  # The first part has none.
    line=ROW,
)
OPTIONS = "--sensitive gender --id customer --clusters 3"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairweave.io.tables._chunked_table.CHUNK_ROWS", 700)
    monkeypatch.setattr("fairweave.cluster._sampling.MOST_FITTED", 2000)
    monkeypatch.setattr("fairweave.cluster._sampling.SAMPLE", 400)
    monkeypatch.setattr("fairweave.cluster.kmeans._stream.LONGEST_LIST", 96)
    monkeypatch.setattr("fairweave.workflows._streamed_table.SAMPLE_ROWS", 200)
    monkeypatch.setattr("fairweave.workflows._streamed_table.available_memory", lambda: 10**6)
    monkeypatch.setattr("fairweave.workflows._refits.MOST_CLUSTERS", 0)
    TABLE.write_parquet("t.parquet", row_group_size=500)


def test_parquet_too_large_for_memory_is_streamed(run, monkeypatch):
    monkeypatch.setitem(_limits.LIMITS, "rows", 1000)  # No step may hold all rows.
    shown = run(f"cluster t.parquet {OPTIONS} --keep-sensitive --out out").out
    assert "Fitted on all 3,000 rows" in shown
    assert sorted(path.name for path in Path("out").iterdir()) == [
        *("labels.csv", "model.fairweave", "report.html", "report.json")
    ]
    labels = pl.read_csv("out/labels.csv")
    assert labels.drop("cluster").equals(TABLE["customer", "gender"])
    text = Path("out/report.json").read_text()
    assert "Jane" not in text
    report = json.loads(text)
    assert (report["table"]["name"], report["table"]["n_rows"]) == ("t.parquet", N)
    reasons = {each["column"]: each["reason"] for each in report["table"]["columns"]}
    assert reasons["line"] == "it looks like an id"
    _, codes = np.unique(labels["gender"].str.to_lowercase(), return_inverse=True)
    counts = np.zeros((3, 4), int)
    np.add.at(counts, (labels["cluster"], codes), 1)
    assert abs(counts - np.outer(counts.sum(1), counts.sum(0)) / N).max() < 1
    reported = np.array(report["findings"]["fair"]["counts"])
    assert sorted(reported.T.tolist()) == sorted(counts.T.tolist())


def test_the_report_is_the_audit_of_all_labels():
    groups = {"sensitive": ["gender", "years"], "bands": {"years": [40]}}
    result = workflows.cluster(
        "t.parquet", **groups, n_clusters=3, sizes="equal", sample="stream", out="out"
    )
    assert result.labels.equals(pl.read_csv("out/labels.csv"))
    audited = workflows.audit_clusters(TABLE.hstack(result.labels["cluster",]), **groups)
    found, wanted = result.report.findings.fair, audited.report.findings
    assert found.sizes == wanted.sizes == (1000,) * 3
    assert found.constraints.guarantee.is_kept
    for own, other in zip(found.judged, wanted.judged, strict=True):
        for name in ("counts", "coverage", "n_unknown", "balance", "proportionality_gap"):
            assert getattr(own, name) == getattr(other, name)


def test_an_outlier_that_the_sample_lacks_takes_no_cluster():
    def fit(amount, **options):
        TABLE.with_columns(amount=amount).write_parquet("t.parquet")
        return workflows.cluster("t.parquet", sensitive="gender", n_clusters=3, **options).model

    usual = ROW * 37 % 101
    mistyped = pl.when(ROW == 77).then(987654321).otherwise(usual)
    assert np.allclose(fit(mistyped).cluster_centers_, fit(usual).cluster_centers_, atol=0.1)
    assert fit(mistyped, robust=False).cluster_centers_.max() > 1000


def test_a_table_that_changes_gives_no_labels():
    result = workflows.cluster("t.parquet", sensitive="gender", n_clusters=3)
    TABLE.with_columns(pl.col("gender").reverse()).write_parquet("t.parquet")
    with pytest.raises(InputError, match="changed while it was read"):
        result.to_frame()


@pytest.mark.parametrize(
    "option", ["--method spectral", "--sizes 900-1100", "--sensitive years --separately"]
)
def test_what_cannot_be_streamed_is_refused(run, option):
    error = run(f"cluster t.parquet {OPTIONS} {option} --sample stream --out out", 2).err
    assert "cannot go with --sample stream" in " ".join(error.split())


def test_text_is_not_streamed(run):
    TABLE.write_csv("t.csv")
    assert "only Parquet" in run(f"cluster t.csv {OPTIONS} --sample stream --out out", 1).err


def test_dask_gives_the_local_results(run, dask_cluster):
    for out, where in (("here", ""), ("there", f"--scheduler {dask_cluster}")):
        run(f"cluster t.parquet {OPTIONS} --out {out} {where}")
    for name in ("labels.csv", "report.json", "model.fairweave"):
        assert Path("here", name).read_bytes() == Path("there", name).read_bytes()
