"""`audit links` and `repair` with several attributes, with users and items, and on lists."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from fairweave import Probabilities, audit_links, workflows
from fairweave.cli._app import make_app

N = 600
SEX = np.arange(N) % 2
YEAR = np.arange(N) // 2 % 3
PEOPLE = pl.DataFrame({"id": np.arange(N), "sex": np.array(["f", "m"])[SEX], "year": YEAR})


def run(*words):
    result = CliRunner().invoke(make_app(), list(map(str, words)))
    return result.exit_code, " ".join(f"{result.output} {result.exception}".split())


def scored(pairs, scores):
    return pl.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "score": scores})


def job_scores(m=24_000, n_jobs=60, bonus=4):
    """Return fair scores, but for one advertisement that goes to men."""
    rng = np.random.default_rng(0)
    users, jobs = np.divmod(rng.choice(N * n_jobs, m, replace=False), n_jobs)
    scores = rng.normal(size=m) + bonus * (jobs == 7) * SEX[users]
    return pl.DataFrame({"user": users, "item": [f"<job {job}>" for job in jobs], "score": scores})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PEOPLE.write_csv("people.csv")
    return tmp_path


def test_each_attribute_is_shown_gated_and_repaired(folder):
    rng = np.random.default_rng(0)
    pairs = rng.integers(N, size=(8000, 2))
    scores = rng.normal(size=8000) + (YEAR[pairs[:, 0]] == YEAR[pairs[:, 1]])
    scored(pairs, scores).write_csv("scores.csv")
    groups = "--nodes", "people.csv", "--sensitive", "sex", "--sensitive", "year"
    code, text = run("audit", "links", "scores.csv", *groups, "--max-ks", 0.05, "--out", "out")
    assert code == 3
    assert "By sex" in text
    assert "Failed: ks of 'year'" in text
    assert "ks of 'sex'" not in text
    assert (
        "Three tests of equal treatment, by <bdi>year" in (folder / "out/report.html").read_text()
    )
    found = json.loads((folder / "out/report.json").read_text())["findings"]["attributes"]
    for each, codes in zip(found, (SEX, YEAR), strict=True):
        alone = audit_links(scores, pairs, sensitive_features=codes)
        assert each["ks"]["value"] == pytest.approx(alone.ks.value)
    assert run("repair", "scores.csv", *groups, "--out", "fair.csv")[0] == 0
    assert run("audit", "links", "fair.csv", *groups, "--max-ks", 0.01)[0] == 0


def test_one_advertisement_for_men_fails_until_it_is_repaired(folder):
    job_scores().write_csv("scores.csv")
    users = "--users", "people.csv", "--sensitive", "sex"
    code, text = run("audit", "links", "scores.csv", *users, "--max-ks", 0.25, "--out", "out")
    assert code == 3
    assert "“<job 7>” scores lower for “f”" in text
    assert text.count("Failed") == 1
    assert "Failed: ks_of_one_item" in text
    page = (folder / "out/report.html").read_text("utf-8")
    assert "&lt;job 7&gt;" in page
    assert "<job" not in page
    assert run("repair", "scores.csv", *users, "--out", "a.csv", "--save-model", "m.fw")[0] == 0
    assert run("audit", "links", "a.csv", *users, "--max-ks", 0.1)[0] == 0

    # A saved repair finds its items by id, wherever they come in another file.
    job_scores().reverse().write_csv("reversed.csv")
    assert run("repair", "reversed.csv", *users, "--out", "b.csv", "--model", "m.fw")[0] == 0
    assert pl.read_csv("b.csv").reverse().equals(pl.read_csv("a.csv"))


def test_item_groups_come_from_their_table():
    jobs = pl.DataFrame({"item": [f"<job {job}>" for job in range(60)]})
    jobs = jobs.with_columns(sector=np.where(np.arange(60) == 7, "mining", "other"))
    sides = {"users": PEOPLE, "items": jobs, "item_group": "sector", "sensitive": "sex"}
    result = workflows.repair(job_scores(), **sides)
    assert [each.item for each in result.report.before.ks.standouts] == ["mining"]
    assert result.report.after.ks.low == result.report.after.ks.n_standouts == 0


def test_too_few_pairs_for_each_item_do_not_pass():
    scores = job_scores(m=3000, n_jobs=200, bonus=0)
    result = workflows.audit_links(scores, users=PEOPLE, sensitive="sex", max_ks=0.1)
    (check,) = result.report.checks
    assert check.value < check.limit
    assert not check.passed
    assert "too few to rule out" in check.objection


def segregated_lists():
    """Return top-10 lists with one cross-group entry each, whose scores show no gap."""
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(N), 10)
    offsets = np.tile([2, 4, 6, 8, 10, 12, 14, 16, 18, 1], N)
    return scored(np.c_[sources, (sources + offsets) % N], rng.random(10 * N))


def test_ranked_lists_are_sent_to_their_own_audit(folder):
    segregated_lists().sort("source", "score", descending=True).write_csv("lists.csv")
    command = "audit", "links", "lists.csv", "--nodes", "people.csv", "--sensitive", "sex"
    code, text = run(*command, "--max-ks", 0.1)
    assert code == 1
    assert "fairweave audit lists" in text
    assert run(*command, "--max-ks", 0.1, "--as-scores")[0] == 0


@pytest.mark.parametrize(
    ("disguise", "table"),
    [
        (lambda lists: lists.sample(fraction=1, shuffle=True, seed=0), "nodes"),
        (lambda lists: lists.with_columns(label=pl.col("score") > 0.8), "nodes"),
        (lambda lists: lists.filter(pl.col("score") > 0.4), "nodes"),
        (lambda lists: lists, "users"),
    ],
    ids=["shuffled", "with clicks", "of uneven length", "of items"],
)
def test_segregated_lists_never_pass(disguise, table):
    lists = disguise(segregated_lists())
    result = workflows.audit_links(lists, **{table: PEOPLE}, sensitive="sex", max_ks=0.5)
    assert not result.passed
    assert table == "users" or "audit lists" in result.report.checks[0].objection


@pytest.mark.parametrize("groups", [SEX, Probabilities(np.c_[SEX, 1 - SEX] * 0.998 + 0.001)])
def test_directed_pairs_keep_their_two_directions_apart(groups):
    pairs = np.random.default_rng(0).integers(N, size=(4000, 2))
    sources, targets = SEX[pairs.T]
    scores = targets * (1 - sources)
    found = audit_links(scores, pairs, sensitive_features=groups, directed=True)
    means = sorted(row.mean_score for row in found.by_group_pair)
    assert means == pytest.approx([0, 0, 0, 1], abs=0.01)
    shares = sorted(row.exposure_share for row in found.exposure)
    assert shares == pytest.approx([0, 1], abs=0.01)
