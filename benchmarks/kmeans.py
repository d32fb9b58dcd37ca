"""FairKMeans beside scikit-learn's KMeans: python -m benchmarks.kmeans [PART ...]."""

import lzma
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale

from benchmarks import inputs
from benchmarks.clustering import peak_megabytes
from benchmarks.reference import FOLDER, table
from benchmarks.timing import heading, row, seconds
from fairweave import FairKMeans, FairSpectralClustering, metrics
from fairweave.io import read_table
from fairweave.preprocessing import TableEncoder

# The file, the group, and the share of the variance that a short NumPy prototype explained.
TABLES = {
    "Law": ("law/law_school_clean.csv", "race", 0.432),
    "Credit": ("credit/default of credit card clients.xls", "SEX", 0.380),
    "Adult": ("adult/adult.data", "column_10", 0.280),
    "COMPAS": ("compas/compas-scores-two-years.csv", "race", 0.285),
    "Bank": ("bank/bank-full.csv", "marital", 0.270),
}
# The prototype's sum of squares, and the best in Mantuano et al., arXiv 2605.13759.
SUMS_OF_SQUARES = {"Adult": (1652, 1607), "Bank": (952, 951)}
SEEDS = range(3)


def published_file(name):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, Path(name).name)
        path.write_bytes(lzma.decompress((FOLDER / f"{name}.xz").read_bytes()))
        return read_table(path).frame


def all_columns(name):
    """Return every usable column, plainly standardised or one-hot encoded, and the groups."""
    file, group, _ = TABLES[name]
    frame = published_file(file)
    encoder = TableEncoder(exclude=[group], robust=False, min_people=1)
    return encoder.fit_transform(frame), frame[group].to_numpy()


def unit_range(name):
    """Return the numeric columns scaled from 0 to 1, and the groups."""
    if name == "Bank":
        X, groups = table("Bank")
        return minmax_scale(X), groups
    frame = pl.concat([published_file("adult/adult.data"), published_file("adult/adult.test")])
    X = frame.select(pl.selectors.numeric()).to_numpy(order="c")
    return minmax_scale(X.astype(float)), frame["column_10"].to_numpy()


def sum_of_squares(X, labels):
    return sum(X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in np.unique(labels))


def ours(X, groups, n_clusters, seed=0, **options):
    model = FairKMeans(n_clusters, random_state=seed, **options)
    return model.fit(X, sensitive_features=groups)


def theirs(X, n_clusters, seed=0):
    return KMeans(n_clusters, n_init=10, random_state=seed).fit(X)


def variance():
    heading("Table", "Shape", "Unfair", "FairKMeans", "Prototype", "Spectral", "Largest gap, rows")
    for name, (*_, prototype) in TABLES.items():
        X, groups = all_columns(name)
        by = {"sensitive_features": groups}
        unfair = [theirs(X, 5, seed).labels_ for seed in SEEDS]
        fair = [ours(X, groups, 5, seed).labels_ for seed in SEEDS]
        spectral = [FairSpectralClustering(5, random_state=s).fit_predict(X, **by) for s in SEEDS]
        total = X.var(axis=0).sum() * len(X)
        unexplained = [
            np.mean([sum_of_squares(X, labels) for labels in runs]) / total
            for runs in (unfair, fair, spectral)
        ]
        shares = [f"{1 - share:.4f}" for share in unexplained]
        gap = max(metrics.proportionality_gap(labels, **by) for labels in fair)
        row(name, "{:,} x {}".format(*X.shape), *shares[:2], prototype, shares[2], f"{gap:.5f}")


def mean_and_worst(values):
    return f"{np.mean(values):,.1f} ({max(values):,.0f})"


def squares():
    heading("Table", "Unfair", "FairKMeans", "Prototype", "With tolerance", "Published best")
    for name, (prototype, published) in SUMS_OF_SQUARES.items():
        X, groups = unit_range(name)
        unfair, exact, loose = (
            mean_and_worst([sum_of_squares(X, fit(seed=seed).labels_) for seed in range(10)])
            for fit in (
                partial(theirs, X, 10),
                partial(ours, X, groups, 10),
                partial(ours, X, groups, 10, tolerance=0.01, size_min=1),
            )
        )
        row(name, unfair, exact, f"{prototype:,}", loose, f"{published:,}")


def timed_inputs():
    for name in ("Law", "Credit", "Adult", "Bank"):
        yield name, *all_columns(name), 5
    for name in SUMS_OF_SQUARES:
        yield f"{name}, numbers", *unit_range(name), 10
    X, blob = make_blobs(20_000, n_features=8, centers=5, random_state=3)
    yield "Far blobs", X, np.random.default_rng(3).random(len(X)) < 0.2 + blob / 10, 5
    yield "Segments", *inputs.segments(20_000), 3
    yield "Segments, 20 groups", *inputs.segments(50_000, n_groups=20), 8
    yield "Segments", *inputs.segments(100_000, 20), 50
    X, groups = inputs.segments(50_000, 1000)
    yield "Sparse segments", sparse.csr_array(X * (np.quantile(X[:999], 0.98) < X)), groups, 10
    yield "Blobs", *inputs.blobs(1_000_000), 8


def speed():
    heading("Input", "Shape", "Clusters", "FairKMeans, s", "KMeans", "Ratio")
    ratios = []
    for name, X, groups, n_clusters in timed_inputs():
        own = seconds(partial(ours, X, groups, n_clusters), 5)
        peer = seconds(partial(theirs, X, n_clusters), 5)
        ratios.append(peer / own)
        row(name, "{:,} x {:,}".format(*X.shape), n_clusters, own, peer, ratios[-1])
    print(f"\nGeometric mean: {np.exp(np.mean(np.log(ratios))):.1f}")


def memory():
    heading("Shape", "Clusters", "Peak MB", "KMeans'", "Ratio")
    for n_rows, n_columns, n_clusters in ((20_000, 6, 5), (10**6, 6, 10), (200_000, 20, 100)):
        X, groups = inputs.segments(n_rows, n_columns)
        ours(X[:999], groups[:999], n_clusters)  # Compiling takes memory of its own.
        own = peak_megabytes(partial(ours, X, groups, n_clusters))
        peer = peak_megabytes(partial(theirs, X, n_clusters))
        row(f"{n_rows:,} x {n_columns}", n_clusters, own, peer, own / peer)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["variance", "squares", "speed", "memory"]:
        globals()[part]()
