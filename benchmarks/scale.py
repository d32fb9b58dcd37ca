"""Both jobs at a million rows or nodes: python -m benchmarks.scale [PART ...]."""

import json
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import make_blobs

import fairweave
from benchmarks.timing import command, heading, peak_gigabytes, row
from fairweave.datasets import make_biased_graph


def blobs(n_rows):
    X, blob = make_blobs(n_rows, n_features=32, centers=8, cluster_std=4, random_state=2)
    return X, np.random.default_rng(2).random(n_rows) < 0.15 + blob / 12


def clusters():
    heading("`cluster`, 32 columns", "s", "Peak GB", "Largest gap, rows")
    for n_rows in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            X, groups = blobs(n_rows)
            pl.DataFrame(X).with_columns(group=groups).write_parquet(path := f"{folder}/t.parquet")
            cost = command(
                "cluster", path, "--sensitive", "group", "--clusters", "5", "--out", folder
            )
            findings = json.loads(Path(folder, "report.json").read_text())["findings"]
            row(f"{n_rows:,}", *cost, findings["fair"]["proportionality_gap"])


def peer():
    from sklearn.cluster import SpectralClustering

    (X, groups), start = blobs(200_000), time.perf_counter()
    model = fairweave.FairSpectralClustering(5, random_state=0).fit(X, sensitive_features=groups)
    own = time.perf_counter() - start
    options = {"affinity": "nearest_neighbors", "n_neighbors": model.n_neighbors_, "n_jobs": -1}
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        SpectralClustering(5, eigen_solver="lobpcg", random_state=0, **options).fit(X)
    theirs = time.perf_counter() - start
    heading("200,000 x 32", "Fit, s", "scikit-learn, s", "Ratio")
    row(f"k = {model.n_neighbors_}", own, theirs, theirs / own)


def network(n_nodes):
    graph, groups, _, _ = make_biased_graph(n_nodes, mean_degree=26, random_state=2)
    return graph, groups


def links():
    heading("`links`, nodes", "Edges", "Largest degree", "s", "Peak GB")
    for n_nodes in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            graph, groups = network(n_nodes)
            edges, nodes = f"{folder}/edges.parquet", f"{folder}/nodes.parquet"
            pl.DataFrame(sparse.triu(graph).nonzero(), ["source", "target"]).write_parquet(edges)
            pl.DataFrame({"id": np.arange(n_nodes), "group": groups}).write_parquet(nodes)
            cost = command(
                "links", edges, "--nodes", nodes, "--sensitive", "group", "--out", folder
            )
            row(f"{n_nodes:,}", f"{graph.nnz // 2:,}", f"{np.diff(graph.indptr).max():,}", *cost)


def shortlists():
    heading("Nodes", "Of the exhaustive top 10, found by the shortlists")
    for n_nodes in (100_000, 1_000_000):
        graph, groups = network(n_nodes)
        model = fairweave.FairLinkPredictor(random_state=0).fit(graph, sensitive_features=groups)
        nodes = np.random.default_rng(0).choice(n_nodes, 100, replace=False)
        keys = [model.recommend(nodes, exhaustive=e).pairs @ [n_nodes, 1] for e in (True, False)]
        row(f"{n_nodes:,}", np.isin(*keys).mean())


def fairadj():
    """Time a short schedule: 4 epochs and 2 fairness steps, where the default has 200 and 80."""
    heading("FairAdj, nodes", "4 epochs and 2 steps, s", "Peak GB of this process")
    for n_nodes in (100_000, 1_000_000):
        graph, groups = network(n_nodes)
        model = fairweave.FairAdj(n_rounds=1, n_epochs=4, n_fair_steps=2, random_state=0)
        start = time.perf_counter()
        model.fit(graph, sensitive_features=groups)
        row(f"{n_nodes:,}", time.perf_counter() - start, peak_gigabytes())


if __name__ == "__main__":
    for part in sys.argv[1:] or ["clusters", "peer", "links", "shortlists", "fairadj"]:
        globals()[part]()
