"""FairCommunities beside igraph's Leiden: python -m benchmarks.communities [PART ...]."""

import lzma
import random
import sys
from functools import partial

import igraph
import numpy as np
from scipy import io, sparse

from benchmarks import inputs
from benchmarks.networks import network
from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds
from fairweave import FairCommunities, FairSpectralClustering, metrics
from fairweave._inputs.adjacency import as_adjacency

# The modularity of ten clusters that a short NumPy prototype reached.
PROTOTYPE = {
    "DBLP": 0.763,
    "Credit": 0.837,
    "Oklahoma97": 0.408,
    "UNC28": 0.427,
    "LastFM Asia": 0.469,
}
SEEDS = range(3)


def whole_network(name):
    """Return the adjacency and the groups. The colleges keep their nodes with missing values."""
    if name in ("Oklahoma97", "UNC28"):
        variables = io.loadmat(FOLDER / f"facebook100/{name}.mat")
        return as_adjacency(variables["A"]), variables["local_info"][:, 1]
    if name in ("DBLP", "Credit"):
        stem = FOLDER / "fnm" / {"DBLP": "dblp", "Credit": "credit_education"}[name]
        with lzma.open(f"{stem}_edges.csv.xz") as file:
            edges = np.loadtxt(file, int, delimiter=",", skiprows=1)
        with lzma.open(f"{stem}_colors.csv.xz") as file:
            nodes, groups = np.loadtxt(file, int, delimiter=",").T
        return as_adjacency(edges, len(nodes)), groups[nodes.argsort()]
    graph, _, groups = network(name)
    return graph, groups


def as_igraph(graph):
    return igraph.Graph(graph.shape[0], np.column_stack(sparse.triu(graph).nonzero()))


def ours(graph, groups, n_clusters, seed=0):
    return FairCommunities(n_clusters, random_state=seed).fit(graph, sensitive_features=groups)


def leiden(graph):
    random.seed(0)
    return graph.community_leiden("modularity", n_iterations=2)


def spectral(graph, groups, n_clusters, seed=0):
    model = FairSpectralClustering(n_clusters, affinity="precomputed", random_state=seed)
    return model.fit(graph, sensitive_features=groups)


def modularity():
    heading(
        "Network", "Unfair Leiden", "Ten", "Prototype", "Spectral", "Auto", "Found", "Gap, rows"
    )
    for name, prototype in PROTOTYPE.items():
        graph, groups = whole_network(name)
        theirs = as_igraph(graph)
        ten, by_cut, auto = (
            [fit(graph, groups, n_clusters, seed).labels_ for seed in SEEDS]
            for fit, n_clusters in ((ours, 10), (spectral, 10), (ours, "auto"))
        )
        means = [
            f"{np.mean(list(map(theirs.modularity, runs))):.4f}" for runs in (ten, by_cut, auto)
        ]
        found = ", ".join(str(labels.max() + 1) for labels in auto)
        gap = max(metrics.proportionality_gap(run, sensitive_features=groups) for run in ten + auto)
        row(name, leiden(theirs).modularity, means[0], prototype, *means[1:], found, gap)


def cuts():
    heading("Network", "Clusters", "NCut, spectral", "FairCommunities", "Smallest", "Largest")
    for name, n_clusters in [("Credit", 5), *((name, 10) for name in PROTOTYPE)]:
        graph, groups = whole_network(name)
        own, rival = (
            [fit(graph, groups, n_clusters, seed).labels_ for seed in SEEDS]
            for fit in (spectral, ours)
        )
        means = (
            np.mean([metrics.normalized_cut(graph, run) for run in runs]) for runs in (own, rival)
        )
        shares = np.array([np.bincount(labels) for labels in own]) / len(groups)
        row(name, n_clusters, *means, f"{shares.min():.1%}", f"{shares.max():.1%}")


def speed():
    heading("Network", "Edges", "Leiden, s", "Ten clusters", "Ratio", "Auto", "Ratio")
    named = [(name, whole_network(name)) for name in ("Credit", "UNC28", "Oklahoma97")]
    named += [("Generated", inputs.network(n_nodes)) for n_nodes in (10_000, 200_000)]
    for name, (graph, groups) in named:
        peer = seconds(partial(leiden, as_igraph(graph)))
        ten, auto = (seconds(partial(ours, graph, groups, n)) for n in (10, "auto"))
        row(name, f"{graph.nnz // 2:,}", peer, ten, peer / ten, auto, peer / auto)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["modularity", "cuts", "speed"]:
        globals()[part]()
