import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

import fairweave
from fairweave.datasets import GraphData, HeartSplit, RankedEdges, make_biased_graph
from fairweave.experiments import _link_bounds, _link_table, reproduce
from fairweave.experiments._link_published import PUBLISHED
from fairweave.experiments._plan import Request

pytest.importorskip("torch")
pytest.importorskip("gensim")


class CommonNeighbors(BaseEstimator):
    def fit(self, adjacency, X=None, *, sensitive_features):
        self.counts_ = (adjacency @ adjacency).toarray()
        return self

    def predict_proba(self, pairs):
        return 1 - 0.5 ** self.counts_[tuple(pairs.T)]


@pytest.fixture
def graph(monkeypatch):
    """A small generated graph stands in for every public one."""
    made = make_biased_graph(80, n_features=4, random_state=0)
    graph = GraphData(made.adjacency, made.X, made.groups)
    for module in _link_table, _link_bounds:
        monkeypatch.setattr(module, "load_graph", lambda name: graph)
    return graph


def rows_of(name, out):
    own = {"mine": CommonNeighbors}
    results = reproduce(name, out, quick=True, datasets=["cora"], methods=own)
    return {(row.method, *row.settings.values()): row for row in results.rows}


def test_links_measures_every_method_on_the_held_out_pairs(graph, tmp_path):
    rows = rows_of("links", tmp_path)
    assert all(0 < row.figures["AUC"].mean <= 100 for row in rows.values())
    train, pairs, y_true = fairweave.split_edges(graph.adjacency, random_state=0)
    scores = CommonNeighbors().fit(train, sensitive_features=None).predict_proba(pairs)
    same = np.equal(*graph.groups[pairs.T])
    mine = rows["mine",].figures
    assert mine["AUC"].mean == pytest.approx(100 * roc_auc_score(y_true, scores))
    assert mine["dp"].mean == pytest.approx(100 * abs(scores[same].mean() - scores[~same].mean()))
    assert rows["FairAdj by T2", 20].figures["dp"].published == 17.87
    assert rows["FairAdj",].figures["dp"].published is None
    assert (tmp_path / "auc-by-dp.svg").exists()


def test_every_published_row_has_a_measured_one():
    for name, published in PUBLISHED.items():
        assert set(published) <= {
            method.published_as for method in _link_table._methods(name, False)
        }
    cases = _link_table.plan_links(Request(seeds=range(5))).cases
    assert {(case.dataset, case.seed) for case in cases} == {
        (name, seed)
        for name in (*_link_table.GRAPHS, *_link_table.HEART_SPLITS)
        for seed in range(5)
    }


def test_a_fixed_split_is_ranked_and_is_skipped_without_its_files(graph, monkeypatch):
    train, pairs, y_true = fairweave.split_edges(graph.adjacency, random_state=0)
    edges = pairs[y_true == 1]
    hard = fairweave.links.hard_negatives(train, edges, n_negatives=6, random_state=0)
    test = RankedEdges(edges, pairs[y_true == 0], hard)
    split = HeartSplit(graph._replace(adjacency=train), test, test)
    monkeypatch.setattr(_link_table, "load_heart", lambda name: split)
    request = Request(seeds=[0], methods={"mine": CommonNeighbors()}, datasets=["pubmed heart"])
    case = _link_table.plan_links(request).cases[-1]
    model = case.fit(case.load())
    figures = case.score(split, model)
    rows = np.c_[
        model.predict_proba(edges), model.predict_proba(hard.reshape(-1, 2)).reshape(-1, 6)
    ]
    assert figures["hard MRR"] == pytest.approx(100 * np.mean(1 / rankdata(-rows, axis=1)[:, 0]))
    assert figures["hard MRR"] != figures["MRR"]

    monkeypatch.delenv("FAIRWEAVE_DATA", raising=False)
    skipped = {case.dataset for case in _link_table.plan_links(Request()).cases if case.skip}
    assert skipped == set(_link_table.HEART_SPLITS)


def test_bounds_hold_and_a_model_without_vectors_is_noted(graph, tmp_path):
    rows = rows_of("bounds", tmp_path)
    assert "no embedding_" in rows.pop(("mine",)).note
    assert [row.figures["broken"].mean for row in rows.values()] == [0, 0, 0]
    membership = rows["group membership",].figures
    assert membership["sharp upper"].mean == pytest.approx(1)
    assert membership["sharp lower"].mean == pytest.approx(1)


def test_tightness_matches_a_case_worked_by_hand():
    edges = np.array([12, 13, 14, 15, 37, 46, 56, 57, 58])
    graph = GraphData(np.c_[edges // 10, edges % 10] - 1, None, np.arange(8) // 4)
    found = _link_bounds._tightness(graph, np.c_[[12.0, 10, 10, 8, -12, -8, -10, -10]])
    assert found["gap kept"] == pytest.approx(12.3 / 20)
    assert found["Theorem 4.1"] == pytest.approx((0.7 * 20 + 4) / 12.3)
    assert found["sharp lower"] == pytest.approx((17 / 30 * 20 - 4) / 12.3)
