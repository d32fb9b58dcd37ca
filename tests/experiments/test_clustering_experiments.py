import sys

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairweave import FairSpectralClustering, InputError
from fairweave.cli import main
from fairweave.experiments import _clustering_tables, reproduce
from fairweave.experiments._clustering_cases import clustering_case, sample_rows
from fairweave.experiments._plan import Request

SMALL = "200 nodes with 2000 features"
MODULE = """
from sklearn.base import BaseEstimator, ClusterMixin

class ByGroup(ClusterMixin, BaseEstimator):
    def fit(self, X, y=None, *, sensitive_features):
        self.labels_ = sensitive_features
        return self
"""


def test_the_command_adds_a_method_by_import_path(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_method.py").write_text(MODULE)
    arguments = ["--quick", "--dataset", SMALL, "--method", "Mine=own_method:ByGroup"]
    assert main(["reproduce", "sbm", "--out", "out", *arguments]) == 0
    means = {
        (m, f): v for m, f, v in pl.read_csv("out/results.csv")["method", "figure", "mean"].rows()
    }
    assert (means["Mine", "Balance"], means["Mine", "error"]) == (
        None,
        0.75,
    )  # Two clusters stay empty.
    assert means["fairweave default", "Balance"] > 0.9
    assert means["fairweave k-means", "Balance"] > 0.9
    # Only the graph itself shows the clusters this clearly.
    assert means["fairweave communities", "error"] < 0.1
    assert len({method for method, _ in means}) == 18
    assert "| Mine | 4 | undefined | 0.750 |" in capsys.readouterr().out


def test_a_sweep_sets_the_option_inside_a_pipeline(tmp_path):
    own = make_pipeline(
        StandardScaler(), FairSpectralClustering(fair_embedding=False, tolerance=None)
    )
    results = reproduce("sweeps", tmp_path, quick=True, datasets=[SMALL], methods={"Mine": own})
    balances = [row.figures["Balance"].mean for row in results.rows if row.method == "Mine"]
    assert balances[0] < 0.2 < balances[-1]
    assert (tmp_path / "figure-4-alpha.svg").exists()


@pytest.mark.parametrize(
    ("experiment", "dataset", "method", "published"),
    [
        ("sbm", "5000 nodes at high noise", "fair radius-SC", {"error": 0.52, "Balance": 0.86}),
        ("tables", "Law", "SFC (ncut)", {"Balance": 0.179, "NCut": 0.322, "silhouette": 0.421}),
        ("images", "MTFL", "fair kNN-SC", {"Balance": 0.967, "accuracy": 0.678}),
    ],
)
def test_each_of_the_papers_methods_has_its_values(experiment, dataset, method, published):
    cases = getattr(_clustering_tables, f"plan_{experiment}")(Request()).cases
    assert (
        next(c for c in cases if (c.dataset, c.method) == (dataset, method)).published == published
    )
    assert {c.method for c in cases if not c.published and c.dataset != SMALL} == {
        "fairweave default",
        "fairweave k-means",
        *(["fairweave communities"] if experiment == "sbm" else []),
    }


def test_the_table_and_radius_sweep_run_on_real_data(shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRWEAVE_DATA", str(shared_data))
    rows = reproduce("tables", tmp_path, quick=True, datasets=["student"]).rows
    assert len(rows) == 32
    assert all(row.figures["Balance"].mean <= row.figures["ceiling"].mean for row in rows)
    rows = reproduce("sweeps", tmp_path, quick=True, datasets=["student"]).rows
    cuts = [row.figures["NCut"].mean for row in rows if "radius" in row.method and row.figures]
    assert len(np.unique(cuts)) > 2
    kmeans = [row.figures["variance explained"].mean for row in rows if "k-means" in row.method]
    assert len(kmeans) == 5
    assert (np.diff(kmeans) > 0).all()
    assert (tmp_path / "clusters-variance.svg").exists()


def test_variance_explained_agrees_with_kmeans_inertia():
    X = np.random.default_rng(0).normal(size=(60, 3))
    data = sample_rows(X, np.arange(60) % 2, None)
    peer = KMeans(3, random_state=0, tol=0).fit(X)
    case = clustering_case(
        peer, 3, ("variance explained",), seed=0, dataset="", method="", load=None
    )
    wanted = 1 - peer.inertia_ / np.square(X - X.mean(axis=0)).sum()
    assert case.score(data, peer.labels_)["variance explained"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"datasets": ["Iris"]}, "No data set 'Iris'"), ({"methods": {"RGC": KMeans}}, "Two methods")],
)
def test_bad_requests_write_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        reproduce("sbm", tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("typed", ["sklearn.cluster:KMeans", "Mine="])
def test_a_method_needs_a_name_and_a_path(tmp_path, capsys, typed):
    assert main(["reproduce", "sbm", "--out", str(tmp_path), "--method", typed]) == 2
    assert "NAME=module:attr" in capsys.readouterr().err
