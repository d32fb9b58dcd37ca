import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave import workflows
from fairweave.datasets import make_biased_graph
from fairweave.errors import InputError
from fairweave.io import load

RACES = ["p_asian", "p_black", "p_white"]
ASSIGN = "assign out/model.fairweave new.csv --out new_labels.csv"


def people(n_rows, seed):
    rng = np.random.default_rng(seed)
    is_woman = rng.random(n_rows) < 0.4
    shares = rng.dirichlet([0.4, 0.5, 1], n_rows)
    keys = [f"key{row // 2}x" if row < 24 else None for row in range(n_rows)]
    return pl.DataFrame(
        {
            "id": [f"row{row}" for row in range(n_rows)],
            "sex": np.where(is_woman, "f", "m"),
            "area": rng.choice(["town", "farm", "coast"], n_rows),
            "income": rng.normal(3 * is_woman + 4 * shares[:, 2]).round(3),
            "spend": rng.normal(size=n_rows).round(3),
            "w": rng.uniform(0.2, 3, n_rows).round(2) * (1 + is_woman),
            "friends": keys,
            "rivals": keys[::-1],
            **dict(zip(RACES, shares.round(3).T, strict=True)),
        }
    )


OLD, NEW = people(240, 0), people(121, 1)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.write_csv("old.csv")
    NEW.write_csv("new.csv")


def clusters(path="out/labels.csv"):
    return pl.read_csv(path)["cluster"].to_numpy()


def gap(labels, table, columns, weights=None):
    """The largest distance of a count from its target, for labels or for probabilities."""
    members = table.select(columns)
    members = (members if columns == RACES else members.to_dummies()).to_numpy()
    weights = np.ones(len(labels)) if weights is None else table[weights].to_numpy()
    in_cluster = np.eye(labels.max() + 1)[labels] * weights[:, None]
    targets = np.outer(in_cluster.sum(axis=0), weights @ members / weights.sum())
    return abs(in_cluster.T @ members - targets).max()


def assert_keys_hold(labels, table, together="friends", apart="rivals"):
    table = table.with_columns(cluster=labels)
    by_key = table.drop_nulls(together).group_by(together).agg(pl.col("cluster").n_unique())
    assert by_key["cluster"].max() == 1
    if apart:
        assert table.drop_nulls(apart).select(apart, "cluster").is_unique().all()


def written(folder="out"):
    return b"".join(
        path.read_bytes() for path in Path(folder).iterdir() if path.name != "labels.csv"
    )


def features(folder="out"):
    return set(load(f"{folder}/model.fairweave").encoder.source_columns())


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
def test_pupils_get_even_classes_with_pairs_together_and_apart(run, method):
    OLD.drop("w", *RACES).write_csv("old.csv")
    run(
        f"cluster old.csv --id id --sensitive sex --sensitive area --separately --clusters 7 "
        f"--sizes 34-35 --together friends --apart rivals --method {method} --out out"
    )
    labels = clusters()
    assert set(np.bincount(labels)) == {34, 35}
    assert gap(labels, OLD, ["sex", "area"]) < 2
    assert_keys_hold(labels, OLD)
    assert features() == {"income", "spend"}
    assert b"key1x" not in written()

    assert "--balanced does" in " ".join(run(ASSIGN).out.split())
    assert "--balanced does" not in " ".join(run(f"{ASSIGN} --balanced").out.split())
    labels = clusters("new_labels.csv")
    assert set(np.bincount(labels)) <= {17, 18}
    assert gap(labels, NEW, ["sex", "area"]) < 2
    assert_keys_hold(labels, NEW)
    assert load("out/model.fairweave").predict(NEW, balanced=True).tolist() == labels.tolist()


def test_the_published_pupils_fill_24_classes(run, shared_data):
    pupils = pl.read_csv(shared_data / "student/student-por.csv", separator=";")
    keys = [f"pair{row // 2}" if row < 10 else None for row in range(649)]
    pupils = pupils.with_columns(friends=pl.Series(keys), rivals=pl.Series(keys[::-1]))
    pupils.write_csv("pupils.csv")
    attributes = ["sex", "address", "schoolsup", "higher", "internet"]
    run(
        f"cluster pupils.csv --sensitive {' --sensitive '.join(attributes)} --clusters 24 "
        "--sizes 27-28 --together friends --apart rivals --out out"
    )
    assert set(np.bincount(clusters())) == {27, 28}
    assert gap(clusters(), pupils, attributes) < 2
    assert_keys_hold(clusters(), pupils)


def test_a_balanced_batch_needs_the_keys_or_a_word_from_the_user(run):
    run(
        "cluster old.csv --sensitive sex --clusters 3 --together friends --exclude rivals --out out"
    )
    NEW.rename({"friends": "family"}).write_csv("new.csv")
    assert "--together none" in run(f"{ASSIGN} --balanced", 1).err
    assert "--together needs --balanced" in run(f"{ASSIGN} --together family", 2).err
    run(f"{ASSIGN} --balanced --together none")
    assert gap(clusters("new_labels.csv"), NEW, ["sex"]) < 1
    run(f"{ASSIGN} --balanced --together family")
    assert_keys_hold(clusters("new_labels.csv"), NEW, apart=None)


def test_each_patient_stays_in_one_cohort(run):
    rng = np.random.default_rng(0)
    patients = OLD.select("sex", patient="id")[rng.integers(240, size=600)]
    visits = patients.with_columns(days=rng.normal(size=600), cost=rng.normal(size=600))
    visits.write_parquet("visits.parquet")
    command = "cluster visits.parquet --id patient --sensitive sex --clusters 4 --out out"
    assert "--together" in run(command).out
    assert "--together" not in run(f"{command} --together patient").out
    assert_keys_hold(clusters(), visits, "patient", None)
    assert gap(clusters(), visits, ["sex"]) < visits["patient"].unique_counts().max()
    assert b"row1" not in written()


def test_keys_count_as_people(run):
    OLD.with_columns(home=pl.int_range(240) % 6).write_csv("old.csv")
    run("cluster old.csv --sensitive sex --clusters 3 --together home --out out")
    assert not Path("out/model.fairweave").exists()


def test_a_survey_is_balanced_by_its_weights(run):
    OLD.select("sex", "income", "spend", "w").write_csv("old.csv")
    run("cluster old.csv --sensitive sex --row-weight w --clusters 4 --out out")
    assert features() == {"income", "spend"}
    assert gap(clusters(), OLD, ["sex"], "w") < OLD["w"].max()
    fair = json.loads(Path("out/report.json").read_text())["findings"]["fair"]
    in_average_rows = gap(clusters(), OLD, ["sex"], "w") / OLD["w"].mean()
    assert fair["proportionality_gap"] == pytest.approx(in_average_rows)
    run(f"{ASSIGN} --balanced")
    assert gap(clusters("new_labels.csv"), NEW, ["sex"], "w") < NEW["w"].max()


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
def test_a_lender_balances_expected_counts(run, method):
    OLD.select("id", "income", "spend", *RACES).write_csv("old.csv")
    flags = f"--probabilities {','.join(RACES)} --method {method}"
    run(f"cluster old.csv --id id {flags} --clusters 4 --out out")
    assert gap(clusters(), OLD, RACES) < 2
    assert features() == {"income", "spend"}
    assert pl.read_csv("out/labels.csv").columns == ["id", "cluster"]

    run(f"{ASSIGN} --balanced")
    assert gap(clusters("new_labels.csv"), NEW, RACES) < 2
    bundle = load("out/model.fairweave")
    expected = bundle.predict(NEW).tolist()
    assert bundle.predict(NEW, probabilities=RACES[::-1]).tolist() == expected
    renamed = NEW.rename(dict(zip(RACES, "abc", strict=True)))
    assert bundle.predict(renamed, probabilities=["a", "b", "c"]).tolist() == expected
    assert "--probabilities" in run(f"{ASSIGN} --sensitive sex", 2).err

    shifted = OLD.with_columns(p_asian=0.8, p_black=0.1, p_white=0.1)
    shifts = workflows.assign(bundle, shifted).report.findings.drift.shifts
    assert "likeliest group" in [shift.name for shift in shifts]


@pytest.mark.parametrize("method", ["communities", "spectral"])
@pytest.mark.parametrize("groups", ["--sensitive sex", f"--probabilities {','.join(RACES)}"])
def test_a_network_takes_the_constraints_from_its_nodes(run, method, groups):
    source, target = make_biased_graph(240, mean_degree=8, random_state=0).adjacency.nonzero()
    pl.DataFrame({"source": OLD["id"][source], "target": OLD["id"][target]}).write_csv("edges.csv")
    run(
        f"cluster edges.csv --nodes old.csv {groups} --clusters 4 --sizes equal --row-weight w "
        f"--together friends --apart rivals --method {method} --out out"
    )
    assert np.bincount(clusters()).tolist() == [60] * 4
    assert_keys_hold(clusters(), OLD)
    heaviest = max(OLD["w"].max(), OLD["w"][:24].to_numpy().reshape(-1, 2).sum(axis=1).max())
    columns, n_units = (["sex"], 1) if "sex" in groups else (RACES, 2)
    assert gap(clusters(), OLD, columns, "w") < n_units * heaviest
    assert b"key1x" not in written()
    assert b"friends" not in written()


def test_a_node_that_the_table_lacks_has_no_weight():
    edges = pl.DataFrame({"source": OLD["id"], "target": OLD["id"].reverse()})
    with pytest.raises(InputError, match="lacks 1 node, and each needs a row_weight"):
        workflows.cluster(edges, nodes=OLD[1:], sensitive="sex", row_weight="w")


def test_a_damaged_name_of_a_key_column_is_refused():
    bundle = workflows.cluster(OLD, sensitive="sex", n_clusters=2, together="friends").bundle
    assert bundle.extras["rule_columns"] == {"together": "friends"}
    bundle.extras["rule_columns"] = {"together": 3}
    with pytest.raises(InputError, match="damaged: 'rule_columns'"):
        bundle.predict(NEW)


@pytest.mark.parametrize(
    ("sizes", "low", "high"),
    [
        ("equal", 80, 80),
        ("75-", 75, 240),
        ("-85", 1, 85),
        ("40,80,120", [40, 80, 120], [40, 80, 120]),
        ("-30,100-110,100-200", [1, 100, 100], [30, 110, 200]),
    ],
)
def test_sizes(run, sizes, low, high):
    run(f"cluster old.csv --sensitive sex --features income --clusters 3 --sizes {sizes} --out out")
    for labels in (clusters(), load("out/model.fairweave").predict(OLD, balanced=True)):
        assert ((low <= np.bincount(labels)) & (np.bincount(labels) <= high)).all()
        assert gap(labels, OLD, ["sex"]) < 1


def test_a_sample_keeps_equal_sizes_and_each_attribute(run):
    run(
        "cluster old.csv --sensitive sex --sensitive area --separately --sizes equal --sample 100 "
        "--clusters 4 --out out"
    )
    assert np.bincount(clusters()).tolist() == [60] * 4
    assert gap(clusters(), OLD, ["sex", "area"]) < 1


def test_the_automatic_sample_gives_way_to_keys(monkeypatch):
    monkeypatch.setattr("fairweave.cluster._sampling.MOST_FITTED", 150)
    monkeypatch.setattr("fairweave.cluster._sampling.SAMPLE", 100)
    options = {"sensitive": "sex", "n_clusters": 3, "method": "spectral", "together": "friends"}
    assert len(workflows.cluster(OLD, **options).model.labels_) == 240
    monkeypatch.setattr("fairweave.workflows._encoding.available_memory", lambda: 0)
    with pytest.raises(InputError, match="together needs all 240 rows"):
        workflows.cluster(OLD, **options)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("", 2, "--sensitive or --probabilities"),
        ("--sensitive sex --probabilities p_asian,p_black", 2, "not both"),
        ("--probabilities p_asian", 2, "two or more"),
        ("--probabilities p_asian,p_black", 1, "--probabilities. Each row's"),
        ("--probabilities p_asian,area", 1, "--probabilities needs numbers"),
        ("--probabilities p_asian,p_black,p_white --features p_black", 2, "or in --probabilities"),
        ("--probabilities p_asian,p_black,p_white --sample 50", 2, "cannot go with --sample"),
        ("--sensitive sex --separately", 2, "--separately needs several"),
        ("--sensitive sex --sizes 9-3", 2, "--sizes takes"),
        ("--sensitive sex --sizes 0", 2, "--sizes takes"),
        ("--sensitive sex --sizes -20", 1, "Raise --sizes"),
        ("--sensitive sex --sizes 100,140", 1, "--sizes has 2 sizes for 3"),
        ("--sensitive sex --sizes 70-90 --sample 50", 2, "--sizes needs all rows"),
        ("--sensitive sex --together friends --sample 50", 2, "--together needs all rows"),
        ("--sensitive sex --together frends", 1, "friends"),
        ("--sensitive sex --together area --sizes -80", 1, "--together joins"),
        ("--sensitive sex --apart area", 1, "--apart has a key"),
        ("--sensitive sex --together friends --apart friends", 1, "--apart"),
        ("--sensitive sex --together friends --features friends", 2, "or in --together"),
        ("--sensitive sex --apart rivals --describe rivals", 2, "--describe names"),
        ("--sensitive sex --row-weight spend", 1, "--row-weight is empty, infinite or negative"),
    ],
)
def test_conflicts_get_one_line_that_names_the_flags(run, flags, status, message):
    error = run(f"cluster old.csv --clusters 3 --out out {flags}", status).err
    last_line = error.splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert message in last_line
    assert not Path("out").exists()
