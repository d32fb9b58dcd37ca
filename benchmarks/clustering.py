"""Fair graphs and clusters beside their peers: python -m benchmarks.clustering [PART ...]."""

import multiprocessing
import sys
import warnings
from functools import partial
from math import isqrt

import numpy as np

import fairweave
from benchmarks.reference import NAMES, NCUT_TO_BEAT, table
from benchmarks.timing import heading, peak_gigabytes, row, seconds


def quality():
    from fairweave import metrics

    heading(
        "Table",
        "Largest gap, rows",
        "Balance",
        "Ceiling",
        "NCut, 5 seeds",
        "Prototype",
        "Smallest cluster",
    )
    for name in NAMES:
        X, groups = table(name)
        runs = [ours(X, groups, seed) for seed in range(5)]
        graph = runs[0].plain_graph_
        by = {"sensitive_features": groups}
        cuts = [metrics.normalized_cut(graph, run.labels_) for run in runs]
        row(
            name,
            max(metrics.proportionality_gap(run.labels_, **by) for run in runs),
            min(metrics.balance(run.labels_, **by) for run in runs),
            metrics.balance_ceiling(groups),
            f"{min(cuts):.3f} to {max(cuts):.3f}",
            NCUT_TO_BEAT.get(name, ""),
            f"{min(np.bincount(run.labels_).min() for run in runs) / len(X):.1%}",
        )


def held_out():
    from fairweave import metrics

    heading("Table", "Clusters measured", "With groups, % of ceiling", "Without")
    for name in NCUT_TO_BEAT:
        X, groups = table(name)
        ratios = {"with groups": [], "without": []}
        for seed in range(5):
            is_new = np.random.default_rng(seed).random(len(X)) < 0.3
            model = ours(X[~is_new], groups[~is_new], seed)
            new_groups = groups[is_new]
            ceiling = metrics.balance_ceiling(new_groups)
            # Large enough: chance alone moves a cluster's Balance by under 5% (one s.d.).
            fewest = (1 + ceiling) ** 2 / ceiling / 0.05**2
            for rule, given in (("with groups", new_groups), ("without", None)):
                labels = model.predict(X[is_new], sensitive_features=given)
                counts = metrics.group_counts(labels, sensitive_features=new_groups)
                counts = counts[counts.sum(axis=1) >= fewest]
                ratios[rule] += [100 * min(cell) / max(cell) / ceiling for cell in counts]
        row(
            name,
            len(ratios["with groups"]),
            *(
                f"{min(r):.1f} at worst, {np.mean(r):.1f} mean" if r else ""
                for r in ratios.values()
            ),
        )


def graphs():
    import faiss
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    def by_tree(X, k):
        cKDTree(X).query(X, k + 1, workers=-1)

    def by_scikit_learn(X, k, algorithm):
        NearestNeighbors(n_neighbors=k, algorithm=algorithm, n_jobs=-1).fit(X).kneighbors()

    def by_faiss(X, k):
        faiss.knn(X.astype("float32"), X.astype("float32"), k + 1)

    heading("Table", "Shape", "Fair graph, s", "cKDTree", "scikit-learn", "faiss", "Ratio")
    for name in (*NCUT_TO_BEAT, "Adult one-hot"):
        X, groups = table(name)
        k = isqrt(len(X))
        own = seconds(partial(fairweave.fair_kneighbors_graph, X, k, sensitive_features=groups), 5)
        methods = ("brute", "kd_tree") if X.shape[1] < 16 else ("brute",)
        peers = [
            seconds(partial(by_tree, X, k), 2) if X.shape[1] < 16 else float("inf"),
            min(seconds(partial(by_scikit_learn, X, k, method), 2) for method in methods),
            seconds(partial(by_faiss, X, k), 2),
        ]
        row(name, "{:,} x {}".format(*X.shape), own, *peers, min(peers) / own)


def fits():
    heading("Table", "Fit, s", "lobpcg", "amg", "Ratio", "Peak MB", "scikit-learn's")
    ratios = []
    for name in ("Adult", "Bank", "Credit"):
        X, groups = table(name)
        own = seconds(partial(ours, X, groups))
        peers = {solver: seconds(partial(theirs, X, solver), 2) for solver in ("lobpcg", "amg")}
        fastest = min(peers, key=peers.get)
        ratios.append(peers[fastest] / own)
        peaks = [
            peak_megabytes(job) for job in (partial(ours, X, groups), partial(theirs, X, fastest))
        ]
        row(name, own, *peers.values(), ratios[-1], *peaks)
    print(f"\nGeometric mean: {np.exp(np.mean(np.log(ratios))):.1f}")


def ours(X, groups, seed=0):
    return fairweave.FairSpectralClustering(5, random_state=seed).fit(X, sensitive_features=groups)


def theirs(X, solver):
    from sklearn.cluster import SpectralClustering

    options = {"affinity": "nearest_neighbors", "n_neighbors": isqrt(len(X)), "n_jobs": -1}
    with warnings.catch_warnings(action="ignore"):
        SpectralClustering(5, eigen_solver=solver, random_state=0, **options).fit(X)


def peak_megabytes(job):
    """Return the peak resident memory of a new process that runs `job`, on Linux."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_run_and_measure, [job])


def _run_and_measure(job):
    job()
    return round(1000 * peak_gigabytes())


if __name__ == "__main__":
    for part in sys.argv[1:] or ["quality", "held_out", "graphs", "fits"]:
        globals()[part]()
