import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from fairweave import InputError
from fairweave.experiments import Case, Curve, Plan, run
from fairweave.experiments._estimators import as_estimator, describe, seeded
from fairweave.experiments._runner import fingerprint


def cases(calls, values=(1.0, 2.0), method="sum", fail_at=None, **more):
    def fit(seed):
        if seed == fail_at:
            raise KeyboardInterrupt
        calls.append(seed)
        return seed**2

    return [
        Case(
            dataset="toy",
            method=method,
            seed=seed,
            load=lambda: np.array(values),
            fit=lambda data, seed=seed: fit(seed),
            score=lambda data, result: {"total": data.sum() + result, "void": np.nan},
            published={"total": 4.5},
            **more,
        )
        for seed in range(3)
    ]


def test_mean_and_spread_stand_beside_the_published_value(tmp_path):
    results = run(Plan("Toy", cases([], settings={"k": 2}), [Curve("k", "k", "total")]), tmp_path)
    line = pl.read_csv(tmp_path / "results.csv").row(0, named=True)
    assert (line["figure"], line["k"], line["published"], line["n_seeds"]) == ("total", 2, 4.5, 3)
    assert line["mean"] == pytest.approx(np.mean([3, 4, 7]))
    assert line["spread"] == pytest.approx(np.std([3, 4, 7], ddof=1))
    assert "| sum | 2 | 4.667 ± 2.082 | 4.5 | undefined |" in results.to_markdown()
    record = json.loads((tmp_path / "runs.json").read_bytes())[2]
    assert (record["seed"], record["versions"]["numpy"]) == (2, np.__version__)
    assert record["figures"]["peak MB"] > 10
    assert {path.name for path in tmp_path.glob("*.svg")} == {"k.svg", "published-total.svg"}


def test_a_run_resumes_and_redoes_a_damaged_case(tmp_path):
    calls = []
    with pytest.raises(KeyboardInterrupt):
        run(Plan("Toy", cases(calls, fail_at=2)), tmp_path)
    run(Plan("Toy", cases(calls)), tmp_path)
    assert calls == [0, 1, 2]
    next((tmp_path / "cases").iterdir()).write_text("{")
    run(Plan("Toy", cases(calls)), tmp_path)
    assert len(calls) == 4


@pytest.mark.parametrize(
    "change", [{"values": (1.0, 3.0)}, {"settings": {"k": 1}}, {"parameters": {"rate": 2}}]
)
def test_other_inputs_are_not_reused(tmp_path, change):
    calls = []
    run(Plan("Toy", cases(calls)), tmp_path)
    run(Plan("Toy", cases(calls, **change)), tmp_path)
    assert len(calls) == 6


def test_skipped_and_refused_cases_are_shown(tmp_path):
    def refuse(data):
        raise InputError("Too small.")

    refused = [replace(case, fit=refuse) for case in cases([], method="b")]
    results = run(Plan("Toy", cases([], skip="too slow.") + refused), tmp_path)
    assert [row.note for row in results.rows] == ["Not run: too slow.", "Refused: Too small."]


def test_names_stay_text(tmp_path):
    name = "=a|b <i> $\\input{x}$ 5%\n"
    results = run(Plan("Toy", cases([], method=name)), tmp_path)
    assert r"=a\|b \<i\> \$\\input{x}\$ 5%\\n" in results.to_markdown()
    assert r"\$\textbackslash{}input\{x\}\$ 5\%" in results.to_latex()
    assert "\"'=a|b" in (tmp_path / "results.csv").read_text()
    assert name.strip() in "".join(
        ElementTree.parse(tmp_path / "published-total.svg").getroot().itertext()
    )


def test_a_name_is_used_once(tmp_path):
    with pytest.raises(InputError, match="Two methods are named 'sum'"):
        run(Plan("Toy", cases([]) * 2), tmp_path)


def test_fingerprints_follow_the_values():
    eye = np.eye(2)
    different = [eye, eye.ravel(), (eye, None), sparse.csr_array(eye), sparse.csr_array(2 * eye)]
    assert len(set(map(fingerprint, different))) == len(different)
    assert fingerprint(np.array(["ab"], object)) == fingerprint(np.array(["ab"]))


def test_estimators_are_found_seeded_and_described():
    model = seeded(make_pipeline(as_estimator("k", "sklearn.cluster:KMeans")), 7, n_clusters=3)
    assert (model[0].random_state, model[0].n_clusters) == (7, 3)
    assert describe(KMeans(init=np.eye(2))) != describe(KMeans(init=2 * np.eye(2)))


@pytest.mark.parametrize(
    "path", ["no_such_module:a", "math:nothing", "math:pi", "a b", "builtins:dict"]
)
def test_a_bad_import_path_is_named(path):
    with pytest.raises(InputError, match="Cannot use the method 'mine'"):
        as_estimator("mine", path)
