import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave.datasets import make_biased_table

TABLE = make_biased_table(120, random_state=0)
LABELS = pl.DataFrame({"customer": TABLE["customer"], "cluster": np.arange(120) ** 2 % 7 % 3})
AUDIT = "audit clusters people.csv --sensitive gender --out audit"
LINKS = "audit links scores.csv --nodes people.csv --sensitive gender --out audit"


@pytest.fixture(autouse=True)
def _people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("people.csv")


def report(folder="audit"):
    return json.loads(Path(folder, "report.json").read_bytes())


def counts(labels):
    joined = labels.join(TABLE, on="customer")
    return [
        [len(joined.filter(cluster=cluster, gender=gender)) for gender in ("man", "woman")]
        for cluster in range(3)
    ]


def test_clusters_in_a_column(run):
    TABLE.with_columns(kmeans=LABELS["cluster"]).write_csv("people.csv")
    assert "--cluster" in run(AUDIT, 1).err
    run(AUDIT + " --cluster KMeans")
    assert report()["findings"]["counts"] == counts(LABELS)
    assert b"C000" not in Path("audit/report.html").read_bytes()


@pytest.mark.parametrize(
    ("labels", "more"),
    [
        (LABELS.reverse(), ""),
        (LABELS.reverse().rename({"customer": "who"}), " --id customer"),
        (LABELS.with_row_index("row", 1).drop("customer").reverse(), " --id customer"),
        (LABELS.with_row_index("").drop("customer"), ""),
        (LABELS.select(k="cluster"), ""),
        (LABELS.with_columns(pl.col("cluster") * 1.0), ""),
    ],
)
def test_labels_in_a_file_find_their_rows(run, labels, more):
    labels.write_csv("labels.csv")
    run(AUDIT + " --labels labels.csv" + more)
    assert report()["findings"]["counts"] == counts(LABELS)


@pytest.mark.parametrize("more", ["", " --id customer --keep-sensitive"])
def test_our_own_labels_give_the_same_findings(run, more):
    run("cluster people.csv --sensitive gender --clusters 3 --out out" + more)
    run(AUDIT + " --labels out/labels.csv --max-gap 1")
    assert report()["findings"]["counts"] == report("out")["findings"]["fair"]["counts"]


def test_rows_without_a_label_are_counted(run):
    LABELS[10:].write_csv("labels.csv")
    assert "Left out 10 rows" in run(AUDIT + " --labels labels.csv").out
    assert report()["findings"]["counts"] == counts(LABELS[10:])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.drop("cluster"), "No two rows share"),
        (LABELS[1:].drop("customer"), "119 labels for 120 rows"),
        (LABELS.rename({"customer": "who"}), "Name the table's ids"),
        (pl.concat([LABELS, LABELS[:1]]), "its own id"),
        (LABELS.with_columns(pl.col("customer").str.to_lowercase()), "Spell ids alike"),
        (LABELS.with_columns(pl.col("customer") + "x"), "right id column"),
    ],
)
def test_labels_that_do_not_fit_are_refused(run, labels, message):
    labels.write_csv("labels.csv")
    assert message in run(AUDIT + " --labels labels.csv", 1).err


def test_a_missed_limit_has_its_own_status_and_a_report(run):
    LABELS.write_csv("labels.csv")
    balance = min(min(row) / max(row) for row in counts(LABELS))
    command = AUDIT + " --labels labels.csv --min-balance "
    assert "Failed: balance" in run(f"{command}{balance + 0.001}", 3).err
    assert [(c["value"], c["passed"]) for c in report()["checks"]] == [(balance, False)]
    run(f"{command}{balance}")
    run(command + "nan", 2)
    LABELS.with_columns(cluster=0).write_csv("labels.csv")
    assert "undefined" in run(command + "0", 3).err


def test_limits_on_links(run):
    pairs = TABLE[:30].join(TABLE[30:60], how="cross")
    score = (pl.col("gender") == pl.col("gender_right")) * 0.25
    pairs.select(source="customer", target="customer_right", score=score).write_csv("scores.csv")
    run(LINKS + " --max-dp 0.26")
    run(LINKS + " --max-dp 0.24 --max-ks 1 --min-auc 0", 3)
    assert [check["passed"] for check in report()["checks"]] == [False, True, False]
    assert Path("audit/report.html").exists()
