"""What becomes of columns, as a user of the commands sees it."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import fairweave
from fairweave import workflows
from fairweave.cli._app import main

N = 240
RNG = np.random.default_rng(0)
KIND = np.arange(N) // 2 % 2
TABLE = pl.DataFrame(
    {
        "g": ["f", "m"] * (N // 2),
        "answer": np.where(RNG.random(N) < 0.1, 0, RNG.integers(1, 3, N) + 3 * KIND),
        "shop": 10 + 10 * KIND + 30 * (RNG.random(N) < 0.2),
        "size": np.array(["S", "M", "<=L"])[KIND + RNG.integers(2, size=N)],
        "spend": RNG.normal(100 + 50 * KIND, 8),
    }
)
FLAGS = ["--missing", "ANSWER=0", "--categorical", "shop", "--ordered", "size=S,M,<=L"]
FLAGS += ["--column-weight", "spend=2"]


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture
def table(tmp_path):
    TABLE.write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


def test_cluster_saves_the_declarations_and_assign_applies_them(table, tmp_path):
    out = tmp_path / "out"
    assert run("cluster", table, "--sensitive", "g", "--clusters", 2, "--out", out, *FLAGS) == 0
    answer, shop, size, spend = fairweave.load(out / "model.fairweave").encoder.recipes_
    assert answer["missing"] == ["0"]
    assert shop["categories"] == ["10", "20", "40", "50"]
    assert size["levels"] == ["s", "m", "<=l"]
    assert spend["weight"] == 2
    assigned = workflows.assign(out / "model.fairweave", table).labels["cluster"]
    assert adjusted_rand_score(assigned, KIND) > 0.95
    larger = TABLE.with_columns(pl.col("size").replace("S", "XL"))
    notes = workflows.assign(out / "model.fairweave", larger).report.table.notes
    assert any("New or rare in 'size'" in note for note in notes)


def test_profiles_follow_the_declarations():
    result = workflows.cluster(
        TABLE[["g", "answer", "shop"]],
        sensitive="g",
        n_clusters=2,
        missing={"answer": 0},
        categorical="shop",
        column_weight={"answer": 3},
    )
    for profile in result.report.findings.fair.profiles:
        traits = {trait.column: trait for trait in profile.traits}
        answers = TABLE["answer"].filter(result.labels["cluster"] == int(profile.cluster))
        assert traits["answer"].value == pytest.approx(answers.filter(answers > 0).mean(), abs=0.06)
        assert traits["shop"].kind == "category"


def test_graph_and_links_take_the_declarations(table, tmp_path):
    TABLE.with_row_index("id", offset=1).write_csv(table)
    edges = tmp_path / "edges.npz"
    assert run("graph", table, "--sensitive", "g", "--out", edges, *FLAGS) == 0
    out = tmp_path / "out"
    assert run("links", edges, "--nodes", table, "--sensitive", "g", "--out", out, *FLAGS) == 0
    decisions = json.loads((out / "report.json").read_text())["table"]["columns"]
    said = {each["column"]: f"{each['action']}: {each['reason']}" for each in decisions}
    assert "median fills" in said["answer"]
    assert said["shop"].startswith("one-hot")
    assert "ordered" in said["size"]
    assert "weight 2" in said["spend"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--missing", "g=0"], "--unknown"),
        (["--ordered", "size"], "COL="),
        (["--ordered", "size=S,M"], "--missing"),
        (["--column-weight", "spend=heavy"], "--column-weight"),
        (["--categorical", "shoop"], "Did you mean 'shop'"),
    ],
)
def test_a_bad_declaration_gets_one_line(table, tmp_path, capsys, flags, message):
    assert run("graph", table, "--sensitive", "g", "--out", tmp_path / "graph.csv", *flags) != 0
    assert message in capsys.readouterr().err


def test_an_unnamed_index_is_left_out(tmp_path):
    frame = pl.DataFrame({"": RNG.choice(10 * N, N, replace=False), **TABLE.to_dict()})
    frame.write_csv(tmp_path / "table.csv")
    result = workflows.cluster(tmp_path / "table.csv", sensitive="g", n_clusters=2)
    assert result.report.table.columns[0]["action"] == "left out"


@pytest.mark.parametrize("id", ["person", None])
def test_people_with_several_rows_are_not_named(id, tmp_path):
    person = np.arange(N) // 12
    frame = TABLE.with_columns(
        spend=pl.Series(RNG.normal(10 * person)),
        nick=pl.Series([f"secret{each}" for each in person]),
        person=pl.Series([f"secret{each}@example.com" for each in person]),
        remark=pl.Series(["secret remark"] + ["none"] * (N - 1)),
        age=pl.Series(["secret age"] + [str(20 + row % 40) for row in range(1, N)]),
    )
    frame.write_csv(tmp_path / "table.csv")
    options = {"sensitive": "g", "id": id, "out": tmp_path / "out"}
    labels = workflows.cluster(tmp_path / "table.csv", n_clusters=3, **options).labels
    for name in ("report.html", "report.json", "model.fairweave"):
        assert b"secret" not in (tmp_path / "out" / name).read_bytes()
    audit = workflows.audit_clusters(frame.with_columns(labels["cluster"]), sensitive="g", id=id)
    assert "secret" not in repr(audit.report.findings.profiles)
