"""What the page and the terminal say of attributes, constraints, weights and probabilities."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from rich.console import Console

from fairweave import FairKMeans, audit_clusters, workflows
from fairweave.audit import audit_fit
from fairweave.cli import main
from fairweave.errors import FairweaveWarning, OptionError
from fairweave.report import to_html, to_terminal

ROWS = np.arange(80)
# Each cluster mirrors both attributes, but holds only two of their four combinations.
TABLE = pl.DataFrame(
    {
        "sex": np.where(ROWS % 2, "f", "m"),
        "town": np.where(ROWS // 2 % 2, "north", "south"),
        "cluster": (ROWS + ROWS // 2) % 2,
        "spent": ROWS % 7,
    }
)


def words(page):
    return " ".join(unescape(re.sub("<[^>]+>", "", page)).split())


def both_forms(result):
    console = Console(width=300)
    with console.capture() as capture:
        console.print(to_terminal(result.report))
    return capture.get(), words(to_html(result.report).decode())


def test_limits_apply_to_each_attribute_and_to_the_intersections():
    result = workflows.audit_clusters(TABLE, sensitive=["sex", "town"], max_gap=1)
    found = [(check.attribute, check.value, check.passed) for check in result.report.checks]
    assert found == [(None, 10, False), ("sex", 0, True), ("town", 0, True)]
    for text in both_forms(result):
        assert "The mix of groups differs" in text
        assert "All combinations" in text


def test_separate_attributes_are_not_judged_on_their_intersections():
    result = workflows.audit_clusters(
        TABLE, sensitive=["sex", "town"], intersections=False, max_gap=1, min_balance=1
    )
    assert [check.passed for check in result.report.checks] == [True] * 4
    for text in both_forms(result):
        assert "every group is within 0.1" in text
        assert not re.search("differs between|groups differs|no member|All combinations", text)


def test_the_command_names_the_attribute_that_fails(tmp_path, capsys):
    path = tmp_path / "rows.csv"
    TABLE.with_columns(cluster=pl.col("town") == "north").write_csv(path)
    flags = "--sensitive sex --sensitive town --separately --max-gap 1 --describe spent"
    assert main(["audit", "clusters", str(path), *flags.split()]) == 3
    out, errors = capsys.readouterr()
    assert "proportionality_gap of 'town' is 20" in errors
    assert "'sex'" not in errors
    assert "spent" in out


def test_expectations_and_weights_are_said_plainly():
    chances = (ROWS % 5) / 4
    # The second cluster has no weight at all.
    table = TABLE.with_columns(a=chances, b=1 - chances, w=1 - pl.col("cluster"))
    result = workflows.audit_clusters(table, probabilities=["a", "b"], row_weight="w")
    for text in both_forms(result):
        assert "are expectations" in text
        assert "are weighted" in text
    assert {proxy.column for proxy in result.report.findings.proxies} == {"sex", "town", "spent"}
    for text in both_forms(workflows.audit_clusters(TABLE, sensitive="sex")):
        assert not re.search("expectation|weighted", text)
    with pytest.raises(OptionError, match="describe"):
        workflows.audit_clusters(table, sensitive="sex", row_weight="w", describe="w")


def test_no_limit_passes_on_a_small_part_of_the_weight():
    is_unknown = pl.int_range(80) < 4
    table = TABLE.with_columns(sex=pl.when(~is_unknown).then("sex"), w=1 + 100 * is_unknown)
    (check,) = workflows.audit_clusters(
        table, sensitive="sex", row_weight="w", max_gap=5
    ).report.checks
    assert (check.passed, check.objection) == (False, "It covers 15% of the weight, under 80%.")


@pytest.mark.parametrize(("chance", "reliability"), [(0.5, 0), (0.6, 0.04), (0.9, 0.64)])
def test_no_limit_passes_on_probabilities_that_tell_little(chance, reliability):
    chances = np.where(ROWS % 2, chance, 1 - chance)
    table = TABLE.with_columns(a=chances, b=1 - chances)
    result = workflows.audit_clusters(table, probabilities=["a", "b"], max_gap=1)
    assert result.report.findings.reliability == reliability
    assert result.passed == (reliability > 0.1)


def test_constraints_are_stated_without_their_keys():
    keys = ["Okafor family"] * 2 + [None] * 78
    audit = audit_clusters(
        ROWS // 40,
        sensitive_features=np.where(ROWS % 2 | (ROWS < 6), "f", "m"),
        tolerance=0,
        size_min="equal",
        size_max="equal",
        apart=keys,
    )
    page = words(unescape(audit._repr_html_()).partition("<main>")[2])
    assert "by less than 1 row. These clusters miss that: the furthest is off by 1.50." in page
    assert "Each cluster must have 40 rows. They have 40." in page
    assert "2 rows, in 1 set with the same key, must stay apart. Sets with two" in page
    assert "Okafor" not in page + str(audit.to_dict())


def test_a_nearest_solution_is_reported_with_its_miss():
    # Any two of these rows agree in one attribute, so no pair mirrors all three.
    groups = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, 1, 0]}
    X = np.arange(4.0)[:, None]
    with pytest.warns(FairweaveWarning, match="nearest"):
        model = FairKMeans(2, size_min=2, random_state=0).fit(X, sensitive_features=groups)
    fit = audit_fit(model, X, ordinary_labels=np.array([0, 0, 1, 1]), sensitive_features=groups)
    guarantee = fit.fair.constraints.guarantee
    assert (guarantee.is_kept, guarantee.gap, model.miss_) == (False, 1, 1)
    summary = words(unescape(fit._repr_html_()).partition("<main>")[2].partition("<h2>")[0])
    assert "These segments miss that: the furthest is off by 1.00." in summary
    assert "Every constraint is kept" not in summary
