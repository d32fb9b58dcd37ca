"""Radius graphs and NN-Descent beside their peers: python -m benchmarks.neighbors [PART ...]."""

import gzip
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.neighbors import radius_neighbors_graph

import fairweave
from benchmarks.reference import FOLDER, NCUT_TO_BEAT, table
from benchmarks.timing import heading, row, seconds

K = 20


def radius():
    heading("Table", "Plain edges", "Fair edges", "Fair graph, s", "scikit-learn, s", "Ratio")
    for name in (*NCUT_TO_BEAT, "Adult one-hot"):
        X, groups = table(name)
        ours = partial(fairweave.fair_radius_neighbors_graph, X, sensitive_features=groups)
        with warnings.catch_warnings(action="ignore"):
            fair, info = ours(return_info=True)
            own = seconds(partial(ours, info.radius))
        theirs = partial(radius_neighbors_graph, X, info.radius, n_jobs=-1)
        peer = seconds(theirs, 2)
        row(name, f"{theirs().nnz:,}", f"{fair.nnz:,}", own, peer, peer / own)


def points(name):
    rng = np.random.default_rng(1)
    if name == "MNIST":
        files = (FOLDER / f"mnist/{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
        X = np.frombuffer(b"".join(gzip.decompress(f.read_bytes())[16:] for f in files), np.uint8)
        X = X.reshape(-1, 784).astype(np.float32)
        return X, X.mean(axis=1) + rng.normal(0, 10, len(X)) > 40  # The group goes with the ink.
    X, blob = make_blobs(200_000, n_features=32, centers=8, random_state=1)
    if name == "Manifold":
        X = np.tanh(X[:, :12] @ rng.normal(size=(12, 32)) / 20) + rng.normal(0, 0.02, X.shape)
    return X.astype(np.float32), rng.random(len(X)) < 0.15 + blob / 12


def descent():
    from pynndescent import NNDescent

    heading(
        "Points",
        "Shape",
        "Recall",
        "Fair, s",
        "pynndescent's k",
        "Recall",
        "s",
        "Ratio",
        "Exact, s",
    )
    small = np.random.default_rng(0).random((5000, 40), np.float32)
    fairweave.fair_kneighbors_graph(
        small, K, sensitive_features=small[:, 0] > 0.5, algorithm="nndescent"
    )
    for name in ("MNIST", "Manifold", "Blobs"):
        X, groups = points(name)
        NNDescent(X[:5000], n_neighbors=K + 1, n_jobs=-1, random_state=0)  # It compiles.
        graph = partial(
            fairweave.fair_kneighbors_graph, X, K, sensitive_features=groups, random_state=0
        )
        exact, exact_time = timed(partial(graph, algorithm="exact"))
        found, own = timed(partial(graph, algorithm="nndescent"))
        recall, plain = (exact * found).sum() / exact.nnz, graph(algorithm="exact", alpha=0)
        for width in (K + 1, 25, 30, 36, 43, 52, 62):  # The peer's first that is as good.
            index, peer = timed(partial(NNDescent, X, n_neighbors=width, n_jobs=-1, random_state=0))
            lists = index.neighbor_graph[0][:, 1 : K + 1]
            peer_recall = plain[np.repeat(np.arange(len(X)), K), lists.ravel()].mean()
            if peer_recall >= recall:
                break
        row(
            name,
            "{:,} x {}".format(*X.shape),
            recall,
            own,
            width - 1,
            peer_recall,
            peer,
            peer / own,
            exact_time,
        )


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


if __name__ == "__main__":
    for part in sys.argv[1:] or ["radius", "descent"]:
        globals()[part]()
