"""Every command gives one result, whatever the tables' format and their columns' names."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairweave.cli import main
from fairweave.io import read_table
from fairweave.preprocessing import TableEncoder

N = 60
RNG = np.random.default_rng(0)
IDS = np.array([f"p{row:02}" for row in range(N)])
ENDS = np.unique(np.sort(RNG.integers(N, size=(500, 2)), axis=1), axis=0)
ENDS = ENDS[ENDS[:, 0] != ENDS[:, 1]]
PAIRS = pl.DataFrame({"u": IDS[ENDS[:, 0]], "v": IDS[ENDS[:, 1]]})
PEOPLE = pl.DataFrame(
    {
        "key": IDS,
        "x": RNG.normal(size=N).round(3),
        "age": RNG.integers(20, 60, N),
        "job": RNG.choice(["cook", "vet", "clerk"], N),
        "day": np.datetime64("2020-01-01") + RNG.integers(300, size=N),
        "g": np.repeat(["f", "m"], N // 2),
    }
)
TABLES = {
    "people": PEOPLE,
    "edges": PAIRS.with_columns(w=np.linspace(1, 3, len(PAIRS)).round()),
    "scores": PAIRS.with_columns(s=RNG.random(len(PAIRS)).round(3), y=np.arange(len(PAIRS)) // 300),
    "labels": PEOPLE.select("key", c=np.arange(N) // 20),
}
KEYS = "--id {key} --sensitive {g}"
NODES = "--nodes people --id {key} --sensitive {g} --source {u} --target {v}"
# Each command, and a file that shows its result.
COMMANDS = {
    f"cluster people {KEYS} --clusters 2 --keep-sensitive --out a": "a/labels.csv",
    "assign a/model.fairweave people --out b.csv": "b.csv",
    "graph people --id {key} --sensitive {age} --bands 40 --exclude {day} --out c.csv": "c.csv",
    f"audit clusters people {KEYS} --labels labels --cluster {{c}} --out d": None,
    f"audit clusters people {KEYS} --cluster {{job}} --out d": None,
    f"cluster edges {NODES} --weight {{w}} --clusters 2 --out e": "e/labels.csv",
    f"links edges {NODES} --weight {{w}} --out f": "f/recommendations.csv",
    f"audit links scores {NODES} --score {{s}} --label {{y}} --out g": None,
    f"repair scores {NODES} --score {{s}} --out h.csv": "h.csv",
}
NAMES = {name: name for table in TABLES.values() for name in table.columns}


def write_partitioned(frame, path):
    """Partition by the last column. Its values are sorted, so the rows keep their order."""
    last = frame.columns[-1]
    for (value,), rows in frame.group_by(last):
        Path(path, f"{last}={value}").mkdir(parents=True)
        rows.drop(last).write_parquet(f"{path}/{last}={value}/part-0.parquet")


def write_pandas(frame, path):
    """Write an index without a name, and ids and groups as categories."""
    categories = [name for name in ("key", "g", "u") if name in frame.columns]
    frame = frame.to_pandas().astype(dict.fromkeys(categories, "category"))
    frame.set_axis(np.arange(len(frame)) ** 2).to_parquet(path)


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "folder": write_partitioned,
    "pandas": write_pandas,
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": lambda frame, path: (
        frame.write_excel(f"{path}.xlsx") and Path(f"{path}.xlsx").rename(path)
    ),
}


def results(folder, form, names):
    found = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, table in TABLES.items():
            WRITERS[form](table.rename(names, strict=False), name)
        for command, output in COMMANDS.items():
            assert main(command.format(**names).split()) == 0, command
            if output:
                found[output] = pl.read_csv(output)[:, :4].rows()
    return found


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return results(tmp_path_factory.mktemp("plain"), "csv", NAMES)


@pytest.mark.parametrize("form", ["folder", "pandas", "jsonl", "xlsx"])
def test_every_format_gives_the_results_of_csv(tmp_path, expected, form):
    assert results(tmp_path, form, NAMES) == expected


@pytest.mark.parametrize(("form", "star"), [("csv", "key"), ("parquet", "g")])
def test_names_are_never_patterns(tmp_path, expected, form, star):
    names = {name: f"^{name}.*$" for name in NAMES} | {star: "*"}
    assert results(tmp_path, form, names) == expected
    assert pl.read_csv(tmp_path / "a/labels.csv").columns == [names["key"], "cluster", names["g"]]
    assert pl.read_csv(tmp_path / "h.csv").columns == [names[name] for name in "uvsy"]


def test_names_are_never_patterns_in_python():
    people = PEOPLE.rename({name: f"^{name}.*$" for name in PEOPLE.columns} | {"x": "*"})
    table = read_table(people, text_columns=["^key.*$"]).take(pl.Series(range(N)))
    assert table.frame.columns == people.columns
    assert table.groups("^g.*$").names == ("f", "m")
    expected = TableEncoder().fit_transform(PEOPLE.drop("key"))
    assert np.array_equal(TableEncoder().fit_transform(people[:, 1:]), expected)
