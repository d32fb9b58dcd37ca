"""Imports are most of a small command's time, so each may load only the libraries that it needs."""

import json
import subprocess
import sys

import pytest

from fairweave.cli._sklearn_import import deferring

SLOW = {
    "clevercsv", "chardet", "dask", "jinja2", "joblib", "matplotlib", "networkx", "numba", "numpy",
    "pandas", "polars", "pyarrow", "scipy.optimize", "scipy.sparse", "scipy.special", "scipy.stats",
    "pydantic", "sklearn", "sklearn.metrics", "sklearn.preprocessing", "torch",
}  # fmt: skip
TABLE = "t.csv --sensitive g"
# They run in this order in one process. Each may import what those above it did, and these.
COMMANDS = {
    "cluster --help": set(),
    f"audit clusters {TABLE} --cluster c": {"numpy", "polars"},
    f"audit clusters {TABLE} --cluster c --out out": {"jinja2"},
    f"audit links {TABLE} --nodes t.csv --source id --out out": {
        "joblib", "numba", "scipy.sparse", "scipy.special",
    },
    f"audit lists {TABLE} --nodes t.csv --source id --out out": set(),
    f"cluster {TABLE} --id id --clusters 2 --out out": {"sklearn"},
    "assign out/model.fairweave t.csv --out new.csv": set(),
    f"graph {TABLE} --id id --out graph.npz": set(),
    f"rerank {TABLE} --nodes t.csv --source id --out lists.csv": set(),
    f"recommend {TABLE} --source id --target c --out out": set(),
    f"links {TABLE} --nodes t.csv --source id --out out": {"scipy.optimize"},
}  # fmt: skip
PROGRAM = """
import json, pathlib, sys
from fairweave.cli import main
loaded = {}
for line in sys.argv[1:]:
    assert main(line.split()) == 0
    loaded[line] = list(sys.modules)
# What scikit-learn imported by way of stand-ins must still work.
import pandas, sklearn.linear_model
frame = pandas.DataFrame({"x": [0.0, 1.0]})
assert sklearn.linear_model.LogisticRegression().fit(frame, [0, 1]).score(frame, [0, 1]) == 1
pathlib.Path("loaded.json").write_text(json.dumps(loaded))
"""


def test_commands_import_only_what_they_need(tmp_path):
    rows = (f"{i},{i % 2},{i % 3},{(i + 7) % 600},{i * 37 % 101 / 101}\n" for i in range(600))
    (tmp_path / "t.csv").write_text("id,g,c,target,score\n# Köln\n" + "".join(rows), "utf-8")
    subprocess.run(
        [sys.executable, "-c", PROGRAM, *COMMANDS], cwd=tmp_path, check=True, timeout=200
    )
    allowed = set()
    for line, loaded in json.loads((tmp_path / "loaded.json").read_text()).items():
        allowed |= COMMANDS[line]
        assert SLOW & set(loaded) <= allowed, line


def test_a_deferred_module_loads_on_first_use(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "seldom_used.py").write_text("ANSWER = 42")
    with deferring(("seldom_used", "not_installed")):
        import seldom_used

        with pytest.raises(ImportError):
            import not_installed  # noqa: F401
    assert "seldom_used" not in sys.modules
    assert seldom_used.ANSWER == 42
    assert sys.modules.pop("seldom_used").__file__ == str(tmp_path / "seldom_used.py")
