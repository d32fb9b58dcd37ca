import numpy as np
import polars as pl
import pytest

from fairweave.workflows import repair

rng = np.random.default_rng(0)
GROUP = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
AGE = rng.integers(18, 80, 200)
NODES = pl.DataFrame({"id": range(200), "group": np.array(list("xyz"))[GROUP], "age": AGE})
SOURCE, TARGET = rng.integers(200, size=(2, 1500))
SCORES = pl.DataFrame({"source": SOURCE, "target": TARGET, "score": rng.random(1500)})
NOISE = rng.integers(3, size=1500)

CARRIERS = {
    "source_group": NOISE,
    "TargetGroup": NOISE,
    "group2": NOISE,
    "copy": NODES["group"].gather(TARGET),
    "recoded": 7 * GROUP[SOURCE],
    "stale": np.where(rng.random(200) < 0.02, 0, GROUP)[SOURCE],
    "one_flag": GROUP[TARGET] == 2,
    "finer": (5 * GROUP + np.arange(200) % 5)[SOURCE],
    "both": 3 * GROUP[SOURCE] + GROUP[TARGET],
    "alike": GROUP[SOURCE] == GROUP[TARGET],
}
HARMLESS = {
    "grouping_run": NOISE,
    "source_name": [f"name {node}" for node in SOURCE],
    "target_city": rng.integers(20, size=200)[TARGET],
    "row": np.arange(1500),
    "other_score": rng.random(1500),
    "constant": ["x"] * 1500,
    "empty": pl.Series([None] * 1500, dtype=pl.String),
}


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_columns_that_carry_the_groups_are_left_out_unless_asked_for(form, tmp_path):
    scores = table = SCORES.hstack(pl.DataFrame(CARRIERS | HARMLESS))
    if form != "frame":
        scores = tmp_path / f"scores.{form}"
        getattr(table, f"write_{form}")(scores)
    out = tmp_path / "out.csv"
    result = repair(scores, nodes=NODES, sensitive="group", score="score", out=out)
    assert result.to_frame().columns == pl.read_csv(out).columns == [*SCORES.columns, *HARMLESS]
    assert all(f"Left {name!r} out" in result.to_json() for name in CARRIERS)
    kept = repair(scores, nodes=NODES, sensitive="group", score="score", keep_sensitive=True)
    assert kept.to_frame().columns == table.columns


def test_the_numbers_behind_bands_are_left_out():
    scores = SCORES.with_columns(years=AGE[TARGET])
    result = repair(scores, nodes=NODES, sensitive="age", bands={"age": [40]})
    assert result.to_frame().columns == SCORES.columns
