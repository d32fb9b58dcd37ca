"""Generated input of any size, for the benchmarks of scale and breadth."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import make_blobs

from fairweave._inputs.adjacency import as_adjacency
from fairweave.datasets import make_biased_graph

CHUNK = 10**6


def blobs(n_rows):
    """Return eight Gaussian blobs in 32 columns, and two groups whose mix differs by blob."""
    X, blob = make_blobs(n_rows, n_features=32, centers=8, cluster_std=4, random_state=2)
    return X, np.random.default_rng(2).random(n_rows) < 0.15 + blob / 12


def customers(n_rows):
    """Return five overlapping segments with unlike mixes of three groups: 12 numbers, 3 texts."""
    rng = np.random.default_rng(0)
    centres = 1.2 * rng.normal(size=(12, 5))
    segment = rng.integers(5, size=n_rows)
    group = np.digitize(rng.random(n_rows) + 0.05 * segment, [0.7, 1.05])
    columns = {"id": np.arange(n_rows), "group": pl.Series(["a", "b", "c"]).gather(group)}
    for at, centre in enumerate(centres):
        columns[f"x{at}"] = (centre[segment] + rng.normal(size=n_rows)).astype(np.float32)
    for at in range(3):
        place = (segment + rng.geometric(0.6, n_rows)) % 4
        columns[f"t{at}"] = pl.Series(["north", "south", "east", "west"]).gather(place)
    return pl.DataFrame(columns)


def segments(n_rows, n_columns=6, n_groups=2, minority=None, decimals=9):
    """Return skewed, overlapping segments, and groups that go with the first column."""
    rng = np.random.default_rng(n_rows + n_columns)
    X = rng.gamma(3, size=(n_rows, 8)) + 2 * rng.normal(size=(7, 8))[rng.integers(7, size=n_rows)]
    X = X @ rng.normal(size=(8, n_columns)) / 6 + rng.normal(0, 0.1, (n_rows, n_columns))
    quantiles = (X[:, 0] + rng.normal(size=n_rows)).argsort().argsort() / n_rows
    groups = quantiles < minority if minority else quantiles * n_groups
    return X.round(decimals), groups.astype(int)


def network(n_nodes):
    """Return a graph with Pareto degrees and a hub next to a fifth of all nodes, and the groups."""
    graph, groups, _, _ = make_biased_graph(n_nodes, mean_degree=26, random_state=2)
    followers = np.arange(1, n_nodes, 5)
    hub_edges = np.column_stack([np.zeros_like(followers), followers])
    edges = np.vstack([np.column_stack(graph.nonzero()), hub_edges])
    return as_adjacency(edges, n_nodes), groups


def write_network(folder, graph, groups):
    """Write edges.parquet and nodes.parquet."""
    edges = pl.DataFrame(sparse.triu(graph).nonzero(), ["source", "target"])
    edges.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "edges.parquet")
    _write_nodes(folder, groups)


def write_scores(folder, n_pairs, n_nodes):
    """Write scores.parquet, of random pairs that favor the same group, and nodes.parquet."""
    rng = np.random.default_rng(0)
    groups = rng.choice(3, n_nodes, p=[0.6, 0.3, 0.1])
    _write_nodes(folder, groups)
    with TemporaryDirectory(dir=folder) as scratch:
        files = [Path(scratch, str(start)) for start in range(0, n_pairs, CHUNK)]
        for file in files:
            u, v = rng.integers(n_nodes, size=(2, min(CHUNK, n_pairs - int(file.name))))
            score = 1 / (1 + np.exp(1 - rng.normal(size=len(u)) - (groups[u] == groups[v])))
            columns = {"u": u, "v": v, "score": score, "label": rng.random(len(u)) < score}
            pl.DataFrame(columns).write_parquet(file, compression="uncompressed")
        pl.scan_parquet(files).sink_parquet(folder / "scores.parquet", compression="snappy")


def _write_nodes(folder, groups):
    nodes = pl.DataFrame({"id": np.arange(len(groups)), "group": groups})
    nodes.write_parquet(folder / "nodes.parquet")
