import json
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.stats.contingency import association

from fairweave import audit_clusters, audit_links, audit_recommendations, diagnose_graph
from fairweave.cli import main
from fairweave.datasets import make_biased_graph

MARKUP = '<script>alert("x")</script>$a_1$'
NAMES = np.array([MARKUP, "_b", "مجموعة"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder, rng, n = tmp_path_factory.mktemp("pages"), np.random.default_rng(0), 600
    graph, groups, *_ = make_biased_graph(n, n_groups=3, random_state=0)
    codes = np.unique(groups, return_inverse=True)[1]
    ids = np.array([f"person-{i}" for i in range(n)])
    pay = np.r_[987654321, 1000 * (codes + rng.normal(size=n))[1:]]
    people = {"id": ids, "group": NAMES[codes], MARKUP: pay, "town": NAMES[rng.integers(3, size=n)]}
    pl.DataFrame(people).write_csv(folder / "people.csv")
    u, v = sparse.triu(graph).nonzero()
    pairs = {"source": ids[u], "target": ids[v]}
    pl.DataFrame(pairs).write_csv(folder / "edges.csv")
    scored = pairs | {"score": rng.random(len(u)), "label": rng.integers(2, size=len(u))}
    pl.DataFrame(scored).write_csv(folder / "scores.csv")
    table, edges, scores = (str(folder / f"{name}.csv") for name in ("people", "edges", "scores"))
    return {
        "cluster": ["cluster", table, "--id", "id", "--clusters", "3"],
        "network": ["cluster", edges, "--nodes", table, "--clusters", "3"],
        "links": ["links", edges, "--nodes", table],
        "audit links": ["audit", "links", scores, "--nodes", table],
        "audit clusters": ["audit", "clusters", table, "--id", "id", "--cluster", "town"],
    }


@pytest.mark.parametrize("name", ["cluster", "network", "links", "audit links", "audit clusters"])
def test_a_page_can_be_handed_on(commands, name, tmp_path):
    def run(folder):
        assert main([*commands[name], "--sensitive", "group", "--out", str(folder)]) == 0
        return [(folder / f"report.{kind}").read_text("utf-8") for kind in ("html", "json")]

    html, findings = run(tmp_path / "first")
    page = Page(html)
    assert MARKUP in page.text
    assert not {"script", "link", "img", "iframe"} & {tag for tag, _ in page.tags}
    assert all(attributes["aria-label"] for tag, attributes in page.tags if tag == "svg")
    assert not any(word in html.lower() for word in ("compliant", "unbiased"))
    assert not any(secret in html + findings for secret in ("person-", "987654321", "987,654,321"))
    assert json.loads(findings)["format_version"] == 1
    assert run(tmp_path / "second") == [html, findings]


def test_profiles_and_proxies_match_plain_sums():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(2, size=(2, 5000))
    job = np.where(rng.random(5000) < 0.2 + 0.5 * groups, "clerk", "driver")
    table = pl.DataFrame({"age": 30 + 20 * labels + rng.normal(size=5000), "job": job})
    audit = audit_clusters(labels, sensitive_features=groups, table=table)
    (trait,) = audit.profiles[1].traits
    assert (trait.column, trait.value) == ("age", pytest.approx(50, abs=0.5))
    counts = np.histogram2d(job == "clerk", groups, 2)[0].astype(int)
    assert [proxy.column for proxy in audit.proxies] == ["job", "age"]
    assert audit.proxies[0].strength == pytest.approx(association(counts), abs=0.002)
    assert audit.proxies[1].strength < 0.05


def test_a_tiny_cluster_gets_no_profile():
    labels, table = np.r_[np.zeros(97), np.ones(3)], pl.DataFrame({"pay": np.arange(100.0) ** 2})
    audit = audit_clusters(labels, sensitive_features=np.arange(100) % 2, table=table)
    assert audit.profiles[1].traits is None


@pytest.mark.parametrize("groups", [["a", "a", "b", "b"], ["a"] * 4])
def test_audits_display_in_a_notebook_even_with_little_data(groups):
    audits = (
        audit_clusters([0, 1, 0, 1], sensitive_features=groups),
        audit_links([0.2, 0.9], [(0, 1), (2, 3)], sensitive_features=groups),
    )
    for audit in audits:
        ((tag, attributes),) = Page(audit._repr_html_()).tags
        assert tag == "iframe"
        assert "Measured on" in Page(attributes["srcdoc"]).text


def test_reports_load_only_when_a_notebook_asks():
    code = """
import sys
from fairweave.audit import audit_clusters
audit = audit_clusters([0, 1, 0, 1], sensitive_features=list("aabb"))
assert "fairweave.report._html" not in sys.modules
assert audit._repr_html_().startswith("<iframe")
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_result_without_a_page_keeps_its_plain_display():
    assert (
        diagnose_graph([(0, 1), (1, 2), (2, 0)], sensitive_features=list("aab"))._repr_html_()
        is None
    )


def test_lists_display_as_a_page_however_few():
    audit = audit_recommendations([(0, 1)], [1], sensitive_features=["a", "b"])
    assert "100.0% of the recommendations cross groups" in audit._repr_html_()
    assert (
        "No cross-group share"
        in audit_recommendations([], [], sensitive_features=[0, 1])._repr_html_()
    )


def test_the_json_has_no_mean_of_a_few_pairs(tmp_path):
    pl.DataFrame({"id": range(41), "g": ["a", "b"] * 20 + ["c"]}).write_csv(tmp_path / "n.csv")
    scores = {"source": range(40), "target": range(1, 41), "score": [0.5] * 39 + [0.123456]}
    pl.DataFrame(scores).write_csv(tmp_path / "s.csv")
    files = [str(tmp_path / "s.csv"), "--nodes", str(tmp_path / "n.csv"), "--out", str(tmp_path)]
    assert main(["audit", "links", *files, "--sensitive", "g"]) == 0
    cells = json.loads((tmp_path / "report.json").read_bytes())["findings"]["by_group_pair"]
    means = {tuple(cell["groups"]): cell["mean_score"] for cell in cells}
    assert (means["a", "b"], means["b", "c"]) == (0.5, None)
