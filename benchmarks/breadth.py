"""Every public function and command beside a peer, on inputs that nothing was tuned to.

    python -m benchmarks.breadth [small] [large]

Each peer does the same job without fairness, or is the plain baseline that its row names.
"""

import contextlib
import io
import pickle
import sys
import warnings
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.linalg import eigsh
from scipy.spatial import cKDTree
from sklearn import cluster, compose, metrics, neighbors, preprocessing

import fairweave as fw
from benchmarks.links import adamic_adar
from benchmarks.timing import heading, row, seconds
from fairweave.cli import main
from fairweave.cluster import spectral_embedding
from fairweave.datasets import make_biased_graph
from fairweave.io import read_table
from fairweave.links import FairLabelPropagation, project_embedding
from fairweave.neighbors import plain_graph
from fairweave.preprocessing import TableEncoder

SIZES = {"small": 1500, "large": 20_000}
K = 30


def points(n, n_columns=6, n_groups=2, minority=None, decimals=9):
    """Skewed, overlapping segments, with groups that go with the first column."""
    rng = np.random.default_rng(n + n_columns)
    X = rng.gamma(3, size=(n, 8)) + 2 * rng.normal(size=(7, 8))[rng.integers(7, size=n)]
    X = (X @ rng.normal(size=(8, n_columns)) / 6 + rng.normal(0, 0.1, (n, n_columns))).round(
        decimals
    )
    place = stats.rankdata(X[:, 0] + rng.normal(size=n), "ordinal") / (n + 1)
    return X, (place < minority).astype(int) if minority else (place * n_groups).astype(int)


def nearest(X):
    if X.shape[1] <= 16:
        return cKDTree(X).query(X, K + 1, workers=-1)
    return neighbors.NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors()


def spectral(X, n_clusters):
    options = {"affinity": "nearest_neighbors", "n_neighbors": K, "eigen_solver": "lobpcg"}
    return cluster.SpectralClustering(n_clusters, n_jobs=-1, random_state=0, **options).fit(X)


def clustering_jobs(n):
    """Yield (name, our job, the peer's name, its job)."""
    shapes = {
        "6 columns": {},
        "200 columns": {"n_columns": 200},
        "many duplicates": {"n_columns": 3, "decimals": 0},
        "50 groups": {"n_groups": 50},
        "a 0.5% minority": {"minority": 0.005},
    }
    for shape, options in shapes.items():
        X, groups = points(n, **options)
        by = {"sensitive_features": groups}
        peer = "cKDTree" if X.shape[1] <= 16 else "NearestNeighbors"
        ours = partial(fw.fair_kneighbors_graph, X, K, **by)
        yield f"`fair_kneighbors_graph`, {shape}", ours, peer, partial(nearest, X)
        for c in (2, 5, 100) if not options else (5,):
            ours = partial(fw.FairSpectralClustering(c, n_neighbors=K, random_state=0).fit, X, **by)
            yield (
                f"`fit`, {c} clusters, {shape}",
                ours,
                "SpectralClustering",
                partial(spectral, X, c),
            )

    X, groups = points(n)
    by = {"sensitive_features": groups}
    radius = fw.fair_radius_neighbors_graph(X, return_info=True, **by)[1].radius
    model = fw.FairSpectralClustering(5, random_state=0).fit(X, **by)
    graph, labels = plain_graph(X, K), model.labels_
    root = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    yield (
        "`fair_radius_neighbors_graph`",
        partial(fw.fair_radius_neighbors_graph, X, radius, **by),
        "radius_neighbors_graph",
        partial(neighbors.radius_neighbors_graph, X, radius, n_jobs=-1),
    )
    yield (
        "`FairNeighborsTransformer`",
        partial(fw.FairNeighborsTransformer(K).fit_transform, X, **by),
        "KNeighborsTransformer",
        partial(neighbors.KNeighborsTransformer(n_neighbors=K, n_jobs=-1).fit_transform, X),
    )
    yield (
        "`spectral_embedding`",
        partial(spectral_embedding, graph, 5, random_state=0, **by),
        "eigsh",
        lambda: eigsh(root @ graph @ root, 5, which="LA", tol=1e-6),
    )
    classifier = neighbors.KNeighborsClassifier(n_jobs=-1).fit(X, labels)
    yield (
        "`predict`",
        partial(model.predict, X, **by),
        "KNeighborsClassifier",
        partial(classifier.predict, X),
    )
    yield (
        "`audit_clusters`",
        partial(fw.audit_clusters, labels, X=X, graph=graph, **by),
        "crosstab and silhouette_score",
        lambda: (
            pd.crosstab(labels, groups),
            metrics.silhouette_score(X, labels, sample_size=3000),
        ),
    )
    with TemporaryDirectory() as folder:
        path, table = f"{folder}/model", f"{folder}/table.csv"
        yield (
            "`save` and `load`",
            lambda: (fw.save(model, path), fw.load(path)),
            "pickle, in memory",
            lambda: pickle.loads(pickle.dumps(model)),
        )
        frame = (
            pd.DataFrame(X).add_prefix("x").assign(g=groups, town=np.array(list("abcde"))[labels])
        )
        frame.to_csv(table, index=False)
        encoder = compose.make_column_transformer(
            (preprocessing.OneHotEncoder(), ["town"]), remainder=preprocessing.StandardScaler()
        )

        def by_hand():
            return encoder.fit_transform(pd.read_csv(table).drop(columns="g"))

        yield "`read_table`", partial(read_table, table), "read_csv", partial(pd.read_csv, table)
        yield (
            "`TableEncoder`",
            partial(TableEncoder().fit_transform, frame),
            "ColumnTransformer",
            partial(encoder.fit_transform, frame),
        )
        common = f"{table} --sensitive g --neighbors {K} --out {folder}"
        yield (
            "`cluster`, with its report",
            partial(run, f"cluster {common} --clusters 5"),
            "read_csv, encode, SpectralClustering",
            lambda: spectral(by_hand(), 5),
        )
        yield (
            "`graph`",
            partial(run, f"graph {common}/graph.npz"),
            "read_csv, encode, cKDTree",
            lambda: nearest(by_hand()),
        )
        classifier.fit(by_hand(), labels)
        yield (
            "`assign`",
            partial(run, f"assign {folder}/model.fairweave {table} --out {folder}/new.csv"),
            "read_csv, encode, KNeighborsClassifier",
            lambda: classifier.predict(by_hand()),
        )
        yield (
            "`audit clusters`",
            partial(run, f"audit clusters {table} --sensitive g --cluster town"),
            "read_csv, crosstab, groupby",
            lambda: (pd.crosstab((t := pd.read_csv(table)).town, t.g), t.groupby("town").mean()),
        )


def link_jobs(n):
    from torch import tensor
    from torch_geometric.data import Data
    from torch_geometric.nn import LabelPropagation
    from torch_geometric.transforms import RandomLinkSplit

    from benchmarks.fairadj import pyg_vgae

    graph, groups, communities, X = make_biased_graph(n, n_groups=4, n_features=24, random_state=n)
    by, nodes = {"sensitive_features": groups}, np.arange(n)
    data = Data(edge_index=tensor(np.array(graph.nonzero(), np.int64)), num_nodes=n)
    splitter = RandomLinkSplit(0, 0.1, is_undirected=True, add_negative_train_samples=False)
    yield (
        "`split_edges`",
        partial(fw.split_edges, graph),
        "RandomLinkSplit",
        partial(splitter, data),
    )
    model = fw.FairLinkPredictor(random_state=0)
    vgae = partial(pyg_vgae, graph, sparse.csr_array(X), n_epochs=8)
    yield (
        "`FairLinkPredictor.fit`",
        partial(model.fit, graph, X, **by),
        "8 of VGAE's 200 epochs",
        vgae,
    )
    short = fw.FairAdj(n_rounds=1, n_epochs=8, n_fair_steps=3, random_state=0)
    yield "`FairAdj.fit`, 8 epochs", partial(short.fit, graph, X, **by), "VGAE, 8 epochs", vgae
    yield "`recommend`", model.recommend, "Adamic-Adar in SciPy", partial(adamic_adar, graph, nodes)

    _, pairs, y = fw.split_edges(graph, test_size=0.9, random_state=0)
    scores, is_cross = model.predict_proba(pairs), groups[pairs[:, 0]] != groups[pairs[:, 1]]

    def measures():
        for among in (True, y == 0, y == 1):
            stats.ks_2samp(scores[is_cross & among], scores[~is_cross & among], method="asymp")
        return metrics.roc_auc_score(y, scores), metrics.average_precision_score(y, scores)

    def quantiles():
        for part in (scores[is_cross], scores[~is_cross]):
            preprocessing.QuantileTransformer().fit_transform(part[:, None])

    audit = partial(fw.audit_links, scores, pairs, y_true=y, intervals=False, **by)
    repair = partial(fw.ScoreRepair().fit_transform, scores, pairs, **by)
    yield "`audit_links`, no intervals", audit, "AUC, AP and ks_2samp", measures
    yield "`ScoreRepair`", repair, "QuantileTransformer", quantiles
    classes, is_known = communities % 5, nodes % 10 == 0
    yield (
        "`FairLabelPropagation`",
        partial(FairLabelPropagation().fit, graph, np.where(is_known, classes, -1), **by),
        "LabelPropagation",
        lambda: LabelPropagation(10, 0.9)(tensor(classes), data.edge_index, tensor(is_known)),
    )
    yield (
        "`project_embedding`",
        partial(project_embedding, X, epsilon=0.01, **by),
        "groupby means",
        lambda: X - pd.DataFrame(X).groupby(groups).transform("mean"),
    )
    yield (
        "`diagnose_graph`",
        partial(fw.diagnose_graph, graph, X, **by),
        "12 sparse products",
        lambda: [graph @ X for _ in range(12)],
    )
    lists = model.recommend()
    yield (
        "`audit_recommendations`",
        partial(fw.audit_recommendations, lists.pairs, lists.ranks, **by),
        "crosstab by rank and group",
        lambda: pd.crosstab([lists.ranks, groups[lists.pairs[:, 0]]], groups[lists.pairs[:, 1]]),
    )
    with TemporaryDirectory() as folder:
        pd.DataFrame({"id": nodes, "g": groups}).to_csv(f"{folder}/n.csv", index=False)
        frame = pd.DataFrame(pairs, columns=["source", "target"])
        frame[y == 1].to_csv(f"{folder}/e.csv", index=False)
        frame.assign(score=scores, label=y).to_csv(f"{folder}/s.csv", index=False)
        common, read = (
            f"--nodes {folder}/n.csv --sensitive g",
            partial(pd.read_csv, f"{folder}/s.csv"),
        )
        yield (
            "`links`, with its report",
            partial(run, f"links {folder}/e.csv {common} --out {folder}"),
            "8 of VGAE's 200 epochs",
            vgae,
        )
        yield (
            "`audit links`, with intervals",
            partial(run, f"audit links {folder}/s.csv {common}"),
            "read_csv, AUC, AP, ks_2samp",
            lambda: (read(), measures()),
        )
        yield (
            "`repair`",
            partial(run, f"repair {folder}/s.csv {common} --out {folder}/r.csv"),
            "read_csv, QuantileTransformer, to_csv",
            lambda: (quantiles(), read().to_csv(f"{folder}/r.csv")),
        )


def run(line):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(line.split()) == 0


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = {}
    for size in (sizes := sys.argv[1:] or list(SIZES)):
        for jobs in (clustering_jobs, link_jobs):
            for name, ours, peer, theirs in jobs(SIZES[size]):
                own, other = seconds(ours, 2), seconds(theirs, 2 if size == "small" else 1)
                results.setdefault((name, peer), []).extend([own, other / own])
                print(size, name, f"{own:.3f} s, {other / own:.2f}", file=sys.stderr)
    heading(
        "Job", "Peer", *(f"{what}{SIZES[s]:,}" for s in sizes for what in ("s at ", "Ratio at "))
    )
    for titles, figures in results.items():
        row(*titles, *figures)
