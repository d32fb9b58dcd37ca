"""Parquet is read part by part, with the results of a file that is held whole."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from fairweave import ScoreRepair

NODES = "--nodes nodes.csv --sensitive group"


@pytest.fixture(autouse=True)
def small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairweave.io.networks._read_scores.CHUNK_ROWS", 900)
    monkeypatch.setattr("fairweave._inputs.scored_pairs.BLOCK", 900)


def scored(spell=int, m=3000, minority=0.5):
    """Write the nodes, of which the pairs name five more, and return the pairs and the groups."""
    rng = np.random.default_rng(0)
    groups = np.r_[np.where(rng.random(295) < minority, "a", "b"), [None] * 5]
    ids = pl.Series([spell(n) for n in range(300)])
    nodes = {"id": ids[:295].cast(pl.String).str.strip_suffix(".0"), "group": list(groups[:295])}
    pl.DataFrame(nodes).write_csv("nodes.csv")
    u, v = rng.integers(300, size=(2, m))
    score = rng.normal(size=m) + (groups[u] == groups[v])
    columns = {"u": ids[u], "v": ids[v], "score": score, "label": rng.normal(size=m) < score}
    return pl.DataFrame(columns).with_row_index("row"), np.c_[u, v], groups


@pytest.mark.parametrize("spell", [int, float, "n{}".format, lambda n: (n - 9) * 10**12])
def test_the_audit_is_that_of_csv(run, spell):
    frame, *_ = scored(spell)
    frame.write_parquet("s.parquet")
    frame.with_columns(pl.col("u", "v").cast(pl.String).str.strip_suffix(".0")).write_csv("s.csv")
    found = []
    for name in "s.csv", "s.parquet":
        run(f"audit links {name} {NODES} --out out")
        found.append(json.loads(Path("out/report.json").read_text())["findings"])
    assert found[0] == found[1]
    assert found[0]["n_unknown_pairs"] > 0


@pytest.mark.parametrize(("out", "read"), [("o.csv", pl.read_csv), ("o.parquet", pl.read_parquet)])
def test_a_folder_is_repaired_in_row_order(run, out, read):
    frame, pairs, groups = scored()
    Path("parts").mkdir()
    for at, part in enumerate(frame.iter_slices(250)):
        part.write_parquet(f"parts/part.{at}.parquet")
    run(f"repair parts {NODES} --criterion separation --out {out}")
    expected = ScoreRepair(criterion="separation").fit_transform(
        frame["score"], pairs, sensitive_features=groups, y_true=frame["label"]
    )
    assert read(out).equals(frame.with_columns(score=expected))


def test_a_sample_keeps_all_of_a_rare_type(run, monkeypatch):
    monkeypatch.setattr("fairweave.links.repair._estimator.MOST_OF_A_TYPE", 4000)
    monkeypatch.setattr("fairweave.io.networks._read_scores.CHUNK_ROWS", 30_000)
    frame, pairs, groups = scored(m=80_000, minority=0.01)
    frame.write_parquet("s.parquet")
    run(f"repair s.parquet {NODES} --out o.parquet")
    before, after = frame["score"].to_numpy(), pl.read_parquet("o.parquet")["score"].to_numpy()
    known, same = (pairs < 295).all(axis=1), groups[pairs[:, 0]] == groups[pairs[:, 1]]
    assert ks_2samp(after[known & same], after[known & ~same]).statistic < 0.025
    assert ks_2samp(before, after).statistic < 0.025
    for kind in known & same, known & ~same:
        assert (np.diff(after[kind][before[kind].argsort()]) > 0).all()


@pytest.mark.parametrize("column", ["u", "score", "label"])
def test_a_bad_cell_is_named_by_its_row_and_nothing_is_lost(run, column):
    frame, *_ = scored()
    frame.with_columns(pl.when(pl.col("row") != 2500).then(column)).write_parquet("s.parquet")
    Path("o.csv").write_text("earlier")
    error = run(f"repair s.parquet {NODES} --out o.csv", 1).err
    assert f"Data row 2,501 of 's.parquet' has nothing in the column {column!r}" in error
    assert Path("o.csv").read_text() == "earlier"


def test_bad_folders_are_refused(run):
    frame, *_ = scored()
    Path("parts").mkdir()
    frame.write_parquet("parts/1.parquet")
    assert "folder of input" in run(f"repair parts {NODES} --out parts/1.parquet", 1).err
    frame.drop("row").write_parquet("parts/2.parquet")
    assert "differ in their columns" in run(f"audit links parts {NODES}", 1).err
    Path("parts/2.parquet").write_bytes(b"PAR1 cut short")
    assert "damaged" in run(f"audit links parts {NODES}", 1).err
