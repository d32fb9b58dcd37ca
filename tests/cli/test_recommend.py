import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairweave
from fairweave import InputError, workflows
from fairweave.io.networks import ItemSource, read_interactions


def make_log(n_users=240):
    """Users who mostly rate films of one genre, which goes with their sex. Ids overlap."""
    rng = np.random.default_rng(0)
    is_woman = np.arange(n_users) % 3 == 0
    genres = rng.random(n_users) < np.where(is_woman, 0.75, 0.25)
    chances = np.where(genres[:, None] == np.arange(48) % 2, 0.35, 0.04)
    users, films = np.nonzero(rng.random(chances.shape) < chances)
    return pl.DataFrame(
        {
            "rating": rng.integers(1, 6, len(users)),
            "movieId": [f"{film:03}" for film in films],
            "userId": [f"{user:03}" for user in users],
            "sex": np.where(is_woman[users], "f", "m"),
            "genre": np.where(films % 2, "drama", "action"),
        }
    )


LOG = make_log()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_one_file_gives_fair_lists_a_report_and_a_model(run):
    LOG.write_csv("log.csv")
    options = "--sensitive sex --item-group genre --min-weight 2 --save-model m --keep-sensitive"
    printed = run(f"recommend log.csv {options} --k 5 --out out").out
    assert "seen but not liked" in " ".join(printed.split())

    lists = pl.read_csv("out/recommendations.csv", infer_schema=False)
    assert lists.columns == ["user", "rank", "item", "score", "user_sex"]
    assert len(lists) == 5 * LOG["userId"].n_unique()
    assert lists.join(LOG, left_on=["user", "item"], right_on=["userId", "movieId"]).is_empty()
    by_genre = lists.group_by(pl.col("item").cast(int) % 2).agg((pl.col("user_sex") == "f").mean())
    np.testing.assert_allclose(by_genre["user_sex"], 1 / 3, atol=0.02)

    found = json.loads(Path("out/report.json").read_text())
    assert found["kind"] == "recommend"
    recalls = [[(g["group"], g["recall"]) for g in p["by_group"]] for p in found["test"]["curve"]]
    assert [[group for group, _ in point] for point in recalls] == [["f", "m"]] * 3
    assert all(0.1 < recall < 0.6 for point in recalls for _, recall in point)

    served = fairweave.load("m").recommend(["007"])
    assert served["item"].to_list() == lists.filter(user="007")["item"].to_list()


def test_the_report_names_no_user_and_ids_stay_text():
    log = LOG.with_columns(
        pl.format("=secret{}", "userId").alias("userId"), genre="<b>" + pl.col("genre")
    )
    options = {"sensitive": "sex", "item_group": "genre", "exempt_nodes": ["=secret007"]}
    result = workflows.recommend(log, k=2, out="out", **options)
    assert "secret" not in result.to_html() + result.to_json() + repr(result)
    assert "&lt;b&gt;drama" in result.to_html()
    assert pl.read_csv("out/recommendations.csv")["user"].str.starts_with("'=").all()


def test_tables_of_users_and_items_give_the_same_lists_as_one_file():
    options = {"sensitive": "sex", "item_group": "genre", "k": 3}
    tables = {
        "users": LOG.select("userId", "sex").unique(maintain_order=True),
        "items": LOG.select("movieId", "genre").unique(maintain_order=True),
    }
    apart = workflows.recommend(LOG.drop("sex", "genre"), **tables, **options)
    assert apart.recommendations.equals(workflows.recommend(LOG, **options).recommendations)


def test_blocked_pairs_stay_out_and_users_without_rows_get_lists():
    chances = pl.when(pl.col("sex") == "f").then(0.9).otherwise(0.2)
    users = LOG.select("userId", f=chances, m=1 - chances).unique(maintain_order=True)
    users = pl.concat([users, pl.DataFrame({"userId": ["new"], "f": [0.5], "m": [0.5]})])
    block = users.select(user="userId", item=pl.lit("001"))
    result = workflows.recommend(LOG, users=users, probabilities=["f", "m"], block=block, k=3)
    everything = result.bundle.model.with_strength(0).recommend(k=48)
    assert len(result.recommendations.filter(user="new")) == 3
    assert "001" not in result.recommendations["item"]
    assert 1 not in [int(result.bundle.item_ids[item]) for item in everything.pairs[:, 1]]


def test_with_times_the_test_learns_nothing_from_the_future():
    """In the last tenth, everybody has one new film, which no model of the past can know."""
    past = LOG.select("userId", "movieId", "sex").with_row_index("timestamp")
    n_new = len(past) // 9
    future = past.unique("userId", maintain_order=True).head(n_new)
    future = future.with_columns(pl.col("timestamp") + 10**6, movieId=pl.lit("new"))
    log = pl.concat([past.head(9 * len(future)), future])
    options = {"sensitive": "sex", "strength": 0, "k": 3}
    assert workflows.recommend(log, **options).report.test.curve[0].accuracy.recall == 0
    assert (
        workflows.recommend(log, time=False, **options).report.test.curve[0].accuracy.recall > 0.1
    )


def test_the_reader_keeps_ids_as_typed_and_fills_empty_group_cells():
    rows = ["date;plays;artist;user;country", "2024-03-01;3;1.0;07;", "2024-01-31;0;1;07;NA"]
    Path("log.csv").write_text("\n".join([*rows, "2024-02-01;1;1;7;DE"]))
    log = read_interactions("log.csv", Path("log.csv"), sensitive=["Country"], items=ItemSource())
    assert log.sides.nodes.table.frame.rows() == [("07", "NA"), ("7", "DE")]
    assert log.sides.items.ids.to_list() == ["1.0", "1"]
    assert log.pairs.tolist() == [[0, 0], [0, 1], [1, 1]]
    assert (log.weights.tolist(), log.times.tolist()) == ([3, 0, 1], [3, 1, 2])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"sex": pl.col("genre")}, "", "another 'sex' than an earlier row does. .* --users"),
        ({"rating": pl.lit("good")}, "", "Data row 1 has 'good' .* --weight none"),
        ({"time": pl.lit("noon")}, "", "Data row 1 has 'noon' .* --time none"),
        ({"movieId": pl.when(pl.col("rating") > 1).then("movieId")}, "", "must hold ids"),
        ({}, "--sensitive age", "no column 'age'.* --users"),
        ({}, "--source sex --target movieId", "'sex' holds ids"),
        ({}, "--min-weight 6", "reaches --min-weight"),
        ({}, "--exempt-group x", "no group 'x'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, change, options, message):
    LOG.with_columns(**change).write_csv("log.csv")
    error = run(f"recommend log.csv --sensitive sex --out out {options}", status=1).err
    assert re.search(message, " ".join(error.split()))
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_list": True}, "take no per_list"),
        ({"id": "userId"}, "id needs users"),
        ({"weight": False, "min_weight": 3}, "min_weight needs a column"),
        ({"item_group": "genre", "item_id": "movieId"}, "needs items"),
        ({"k": 0}, "k must be"),
    ],
)
def test_options_without_effect_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        workflows.recommend(LOG, sensitive="sex", **options)


def ends_of(log, **named):
    return list(read_interactions(log, log, sensitive=["sex"], **named).sides.columns)


def test_the_id_of_an_event_is_not_taken_for_the_item_or_the_user():
    log = LOG.with_row_index("event_id")
    with pytest.raises(InputError, match="could be in any of 'event_id', 'movieId'"):
        ends_of(log)
    assert ends_of(log, target="movieId") == ["userId", "movieId"]
    renamed = log.rename({"movieId": "item_id"})
    assert ends_of(renamed) == ends_of(renamed, source="userId") == ["userId", "item_id"]
    with pytest.raises(InputError, match="users seem to be in 'userId'"):
        ends_of(LOG.select(key="genre", what="movieId", userId="userId", sex="sex"))


def test_a_rare_label_is_located_by_its_row_in_the_log():
    is_stray = pl.col("userId") == "100"
    log = LOG.with_columns(sex=pl.when(is_stray).then(pl.lit("A. Name")).otherwise("sex"))
    row = log.select(is_stray.arg_true().first()).item() + 1
    notes = " ".join(workflows.recommend(log, sensitive="sex", k=2, strength=0).report.table.notes)
    assert f"only one user holds, first in data row {row:,}." in notes
