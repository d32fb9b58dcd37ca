"""Radius graphs and NN-Descent beside their peers: python -m benchmarks.neighbors [PART ...]."""

import gzip
import sys
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import radius_neighbors_graph

import fairweave
from benchmarks.reference import FOLDER, NCUT_TO_BEAT, table
from benchmarks.timing import heading, row, seconds, timed

K = 20
N_RESERVED = 9  # of the K neighbors, for other groups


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

    heading("Points", "Shape", "Recall", "Fair, s", "pynndescent's k", "Recall", "s", "Ratio")
    for name in ("MNIST", "Manifold", "Blobs"):
        X, groups = points(name)
        rows, plain, fair = true_neighbors(X, groups)
        graph = partial(fairweave.fair_kneighbors_graph, algorithm="nndescent", random_state=0)
        graph(X, K, sensitive_features=groups)  # Both compile first.
        NNDescent(X[:5000], n_neighbors=K + 1, n_jobs=-1, random_state=0)
        found, own = timed(partial(graph, X, K, sensitive_features=groups))
        recall = overlap(fair, found.indices.reshape(-1, K)[rows])
        for width in (K + 1, 26, 31, 37, 44, 53):  # The peer's first that is as good.
            index, peer = timed(partial(NNDescent, X, n_neighbors=width, n_jobs=-1, random_state=0))
            peer_recall = overlap(plain, index.neighbor_graph[0][rows, 1 : K + 1])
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
        )


def true_neighbors(X, groups):
    """Return 500 rows, and their plain and fair neighbors by brute force."""
    rows = np.random.default_rng(0).choice(len(X), 500, replace=False)
    plain = []
    fair = []
    for at, distances in zip(rows, euclidean_distances(X[rows], X), strict=True):
        distances[at] = np.inf
        plain.append(np.argpartition(distances, K)[:K])
        to_other_groups = np.where(groups == groups[at], np.inf, distances)
        distances[np.argpartition(to_other_groups, N_RESERVED)[:N_RESERVED]] = -1
        fair.append(np.argpartition(distances, K)[:K])
    return rows, np.array(plain), np.array(fair)


def overlap(true, found):
    return (true[:, :, None] == found[:, None]).any(axis=2).mean()


if __name__ == "__main__":
    for part in sys.argv[1:] or ["radius", "descent"]:
        globals()[part]()
