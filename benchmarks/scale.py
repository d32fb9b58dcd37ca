"""Both jobs on millions of rows, nodes and pairs: python -m benchmarks.scale [PART ...]."""

import json
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fairweave
from benchmarks import inputs
from benchmarks.timing import command, heading, peak_gigabytes, row
from fairweave import metrics
from fairweave.cluster import sample_size
from fairweave.workflows._encoding import encode_table

SAMPLED = sample_size(10**7) / 10**7
CLUSTER = "cluster table.parquet --sensitive group --method spectral --clusters 5 --out ."
NODES = "--nodes nodes.parquet --sensitive group"


def tenfold(title, size, run):
    """Print a row from `run`, which takes a size and returns its seconds, peak GB and a remark."""
    run(size // 1000 + 5000)  # This fills the cache of compiled kernels.
    before, _, _ = run(size // 10)
    seconds, peak, remark = run(size)
    row(title, f"{size:,}", seconds, peak, before, seconds / before, remark)


def gap(folder):
    findings = json.loads((folder / "report.json").read_bytes())["findings"]
    return f"Largest gap {findings['fair']['proportionality_gap']:.2f} rows"


def kmeans(folder):
    line = "cluster table.parquet --sensitive group --clusters 5 --out ."

    def run_numbers(n_rows):
        X, groups = inputs.blobs(n_rows)
        pl.DataFrame(X).with_columns(group=groups).write_parquet(folder / "table.parquet")
        return *command(*line.split(), folder=folder), gap(folder)

    def run_mixed(n_rows):
        inputs.customers(n_rows).write_parquet(folder / "table.parquet")
        return *command(*line.split(), "--id", "id", "--sample", "all", folder=folder), gap(folder)

    tenfold("`cluster`, rows of 32 numbers", 10**6, run_numbers)
    tenfold("`cluster --sample all`, rows of 15 mixed columns", 10**7, run_mixed)


def clusters(folder):
    def run(n_rows):
        X, groups = inputs.blobs(n_rows)
        pl.DataFrame(X).with_columns(group=groups).write_parquet(folder / "table.parquet")
        return *command(*CLUSTER.split(), folder=folder), gap(folder)

    tenfold("`cluster --method spectral`, rows of 32 numbers", 10**6, run)


def sampled(folder):
    """Both sizes are fitted on the share that the default takes of the larger."""

    def run(n_rows):
        inputs.customers(n_rows).write_parquet(folder / "table.parquet")
        line = f"{CLUSTER} --id id --sample {round(SAMPLED * n_rows)}"
        return *command(*line.split(), folder=folder), gap(folder)

    def assign(n_rows):
        inputs.customers(n_rows).write_parquet(folder / "table.parquet")
        line = "assign model.fairweave table.parquet --out new.csv"
        return *command(*line.split(), folder=folder), ""

    tenfold("`cluster --method spectral`, rows of 15 mixed columns", 10**7, run)
    tenfold("`assign`, the same rows", 10**7, assign)


def links(folder):
    def run(n_nodes):
        graph, groups = inputs.network(n_nodes)
        inputs.write_network(folder, graph, groups)
        cost = command(*f"links edges.parquet {NODES} --out .".split(), folder=folder)
        return *cost, f"{graph.nnz // 2:,} edges"

    tenfold("`links`, nodes", 10**6, run)


def pairs(folder):
    for name, more in ("audit links", ""), ("repair", "--out fair.parquet"):

        def run(n_pairs, line=f"{name} scores.parquet {NODES} {more}"):
            inputs.write_scores(folder, n_pairs, n_pairs // 100)
            return *command(*line.split(), folder=folder), ""

        tenfold(f"`{name}`, pairs", 10**8, run)


def fairadj(folder):
    def run(n_nodes):
        graph, groups = inputs.network(n_nodes)
        model = fairweave.FairAdj(random_state=0)
        start = time.perf_counter()
        model.fit(graph, sensitive_features=groups)
        return time.perf_counter() - start, peak_gigabytes(), ""

    tenfold("`FairAdj.fit`, nodes", 10**6, run)


def peer(folder):
    from sklearn.cluster import SpectralClustering

    X, groups = inputs.blobs(200_000)
    model = fairweave.FairSpectralClustering(5, random_state=0)
    start = time.perf_counter()
    model.fit(X, sensitive_features=groups)
    own = time.perf_counter() - start
    heading(f"200,000 x 32, k = {model.n_neighbors_}", "scikit-learn, s", "Fair fit, s", "Ratio")
    options = {"affinity": "nearest_neighbors", "n_neighbors": model.n_neighbors_, "n_jobs": -1}
    for solver in ("lobpcg", "amg"):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            SpectralClustering(5, eigen_solver=solver, random_state=0, **options).fit(X)
        theirs = time.perf_counter() - start
        row(solver, theirs, own, theirs / own)


def sampling(folder):
    """Score all labels on the plain graph of all rows, which only the full fit was tuned to."""
    inputs.customers(10**6).write_parquet(folder / "table.parquet")
    rows = encode_table(folder / "table.parquet", sensitive=["group"], id="id")
    full = fairweave.FairSpectralClustering(5, random_state=0)
    graph = full.fit(rows.X, sensitive_features=rows.groups).plain_graph_
    heading("Of 1,000,000 rows, fitted", "NCut", "Rows in the full fit's cluster")
    row("All", metrics.normalized_cut(graph, full.labels_), "")
    for size in (500_000, round(SAMPLED * 10**6)):
        command(*f"{CLUSTER} --id id --sample {size}".split(), folder=folder)
        labels = pl.read_csv(folder / "labels.csv")["cluster"].to_numpy()
        row(
            f"{size:,}",
            metrics.normalized_cut(graph, labels),
            f"{metrics.matched_accuracy(full.labels_, labels):.0%}",
        )


def shortlists(folder):
    from benchmarks.networks import network

    heading("Graph", "Of the exhaustive top 10, found by the shortlists")
    for name in ("Generated", "Pubmed", "LastFM Asia"):
        if name == "Generated":
            graph, groups = inputs.network(10**6)
            X = None
        else:
            graph, X, groups = network(name)
        model = fairweave.FairLinkPredictor(random_state=1).fit(graph, X, sensitive_features=groups)
        nodes = np.random.default_rng(1).choice(len(groups), 300, False)
        key = [len(groups), 1]
        keys = [model.recommend(nodes, exhaustive=flag).pairs @ key for flag in (True, False)]
        row(name, np.isin(*keys).mean())


if __name__ == "__main__":
    timed = ["kmeans", "clusters", "sampled", "links", "pairs", "fairadj"]
    parts = sys.argv[1:] or [*timed, "peer", "sampling", "shortlists"]
    if parts[0] in timed:
        heading("Job", "Size", "s", "Peak GB", "s at a tenth", "Growth", "")
    for part in parts:
        with TemporaryDirectory() as folder:
            globals()[part](Path(folder))
