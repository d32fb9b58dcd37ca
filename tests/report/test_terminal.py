import re

import numpy as np
import polars as pl
import pytest
from rich.console import Console

from fairweave import report, workflows


@pytest.fixture(scope="module")
def classes():
    rng = np.random.default_rng(0)
    pupils = pl.DataFrame(
        {
            "sex": rng.choice(["f", "m"], 700),
            "household_income": rng.normal(500_000, 100_000, 700).round(),
            **{name: rng.normal(size=700) for name in ("art", "music", "sport")},
        }
    )
    return workflows.cluster(pupils, sensitive="sex", n_clusters=40, features="household_income")


def printed(result, width):
    console = Console(width=width)
    with console.capture() as capture:
        console.print(report.to_terminal(result.report))
    return capture.get()


@pytest.mark.parametrize(("width", "n_clusters"), [(50, 2), (80, 5), (120, 8)])
def test_a_narrow_terminal_shows_fewer_clusters_and_breaks_no_figure(classes, width, n_clusters):
    (profile,) = classes.report.findings.fair.columns
    expected = [f"{value:,.0f}" for value in (profile.overall, *profile.values[:n_clusters])]
    (row,) = re.findall(r"^household_income +(.*)", printed(classes, width), re.MULTILINE)
    assert row.split() == expected


def test_a_shortened_list_of_clusters_says_so(classes):
    assert "Shown: 12 of 40 segments." in printed(classes, 80)


def test_a_reason_that_many_columns_share_is_given_once(classes):
    assert "art, music, sport (each: as asked)" in printed(classes, 80)
    assert classes.to_html().count("each: <bdi>as asked") == 1


def test_a_ranker_that_offers_no_other_group_is_told_what_to_do():
    source = np.repeat(np.arange(60), 5)
    candidates = pl.DataFrame(
        {"source": source, "target": (source + np.tile([2, 4, 6, 8, 10], 60)) % 60}
    )
    nodes = pl.DataFrame({"id": range(60), "group": ["a", "b"] * 30})
    result = workflows.rerank(candidates, nodes=nodes, sensitive="group", k=3)
    assert "only your candidates" in printed(result, 100)
    assert "only your candidates" in report.to_html(result.report).decode()
