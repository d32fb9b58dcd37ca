import io
import json

import pytest
from rich.console import Console

from fairweave.audit import (
    ClumpSummary,
    Coverage,
    FitAudit,
    GraphAudit,
    GraphHealth,
    audit_clusters,
)
from fairweave.report import ClusterReport, GraphReport, TableSummary, to_json, to_terminal


def summary(text):
    decision = {"column": text, "action": "left out", "reason": "it is empty"}
    return TableSummary(text, 60, (text,), None, (text,), (decision,))


def cluster_report(groups, text="plain"):
    audit = audit_clusters([0, 1] * 30, sensitive_features=groups)
    health = GraphHealth((50, 10), (ClumpSummary(10, (text,)),), 0, 1e-6, True)
    return ClusterReport(summary(text), {}, FitAudit(7, audit, audit, health), ())


def drawn(report):
    console = Console(file=io.StringIO(), width=120, color_system=None)
    console.print(to_terminal(report))
    return console.file.getvalue()


def test_undefined_stays_undefined():
    report = cluster_report(["a"] * 59 + ["b"])
    assert "undefined" in next(line for line in drawn(report).splitlines() if "Balance" in line)
    document = json.loads(to_json(report))
    assert (document["format_version"], document["kind"]) == (1, "cluster")
    assert document["findings"] == report.findings.to_dict()
    assert document["findings"]["fair"]["balance"] is None


def test_components_clumps_and_unknown_rows_are_pointed_out():
    text = drawn(cluster_report(["a", "b", None] * 20, "gain"))
    assert "2 unconnected parts. Rows: 50; 10." in text
    assert "10 rows lies far from the rest, set apart by gain." in text
    assert "The group is known for 40 of 60 rows (66.6%)." in text


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("[/red] :smile:", "[/red] :smile:"),
        ("\x1b[2J\n\x9b", r"\x1b[2J\n\x9b"),
        ("\u202eé", r"\u202eé"),
    ],
)
def test_users_text_stays_text(typed, shown):
    assert drawn(cluster_report([typed, "b"] * 30, typed)).count(shown) == 8


def test_many_groups_keep_the_table_short():
    text = drawn(cluster_report([f"g{row % 20:02}" for row in range(60)]))
    assert "g03" in text
    assert "g04" not in text
    assert "20 groups" in text


def test_nearly_all_is_not_shown_as_all():
    audit = GraphAudit(
        10_000, 50_000, ("a", "b"), (9000, 1000), 0.8, 0.9999, Coverage.of(10_000, 10_000)
    )
    assert "99.9%" in drawn(GraphReport(summary("plain"), audit))
