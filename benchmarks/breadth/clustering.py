"""Graphs from points, clusters, and their measures."""

from functools import partial

import igraph
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import eigsh
from scipy.spatial import cKDTree
from sklearn import cluster, neighbors
from sklearn.metrics import calinski_harabasz_score, confusion_matrix, silhouette_score

import fairweave as fw
from benchmarks.inputs import network, segments
from fairweave import metrics
from fairweave.cluster import draw_sample, label_all, spectral_embedding
from fairweave.neighbors import plain_graph

K = 30
SHAPES = {
    "6 columns": {},
    "200 columns": {"n_columns": 200},
    "many duplicates": {"n_columns": 3, "decimals": 0},
    "50 groups": {"n_groups": 50},
    "a 0.5% minority": {"minority": 0.005},
}


def jobs(n, folder):
    for shape, options in SHAPES.items():
        yield from _on_shape(shape, *segments(n, **options))
    X, groups = segments(n)
    model = fw.FairSpectralClustering(5, n_neighbors=K, random_state=0)
    model.fit(X, sensitive_features=groups)
    yield from _kmeans(X, groups)
    yield from _communities(*network(n))
    yield from _graphs(X, groups, model.plain_graph_)
    yield from _new_rows(X, groups, model)
    yield from _measures(X, groups, model.plain_graph_, model.labels_)


def _nearest(X):
    if X.shape[1] <= 16:
        return cKDTree(X).query(X, K + 1, workers=-1)
    return neighbors.NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors()


def _on_shape(shape, X, groups):
    graph = partial(fw.fair_kneighbors_graph, X, K, sensitive_features=groups)
    peer = "cKDTree" if X.shape[1] <= 16 else "NearestNeighbors"
    yield f"`fair_kneighbors_graph`, {shape}", graph, peer, partial(_nearest, X)
    shared = {"n_neighbors": K, "random_state": 0, "n_jobs": -1}
    solver = {"affinity": "nearest_neighbors", "eigen_solver": "lobpcg"}
    for c in (5,) if SHAPES[shape] else (2, 5, 100):
        yield (
            f"`fit`, {c} clusters, {shape}",
            partial(fw.FairSpectralClustering(c, **shared).fit, X, sensitive_features=groups),
            "SpectralClustering",
            partial(cluster.SpectralClustering(c, **shared, **solver).fit, X),
        )
        yield (
            f"`FairKMeans.fit`, {c} clusters, {shape}",
            partial(fw.FairKMeans(c, random_state=0).fit, X, sensitive_features=groups),
            "KMeans, 10 starts",
            partial(cluster.KMeans(c, n_init=10, random_state=0).fit, X),
        )


def _kmeans(X, groups):
    ours = fw.FairKMeans(5, random_state=0).fit(X, sensitive_features=groups)
    theirs = cluster.KMeans(5, random_state=0).fit(X)
    predict = partial(ours.predict, X, sensitive_features=groups)
    yield "`FairKMeans.predict`", predict, "KMeans", partial(theirs.predict, X)
    yield (
        "`FairKMeans.transform`",
        partial(ours.transform, X),
        "KMeans",
        partial(theirs.transform, X),
    )


def _communities(graph, groups):
    peer = igraph.Graph(graph.shape[0], np.column_stack(sparse.triu(graph).nonzero()))
    for c in ("auto", 10):
        yield (
            f"`FairCommunities.fit`, {c} clusters",
            partial(fw.FairCommunities(c, random_state=0).fit, graph, sensitive_features=groups),
            "igraph's Leiden, 2 iterations",
            partial(peer.community_leiden, "modularity", n_iterations=2),
        )


def _graphs(X, groups, graph):
    by = {"sensitive_features": groups}
    root = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    radius = fw.fair_radius_neighbors_graph(X, return_info=True, **by)[1].radius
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
    yield "`plain_graph`", partial(plain_graph, X, K), "cKDTree", partial(_nearest, X)
    yield (
        "`spectral_embedding`",
        partial(spectral_embedding, graph, 5, random_state=0, **by),
        "eigsh",
        lambda: eigsh(root @ graph @ root, 5, which="LA", tol=1e-6),
    )


def _new_rows(X, groups, model):
    by = {"sensitive_features": groups}
    frame = pd.DataFrame({"g": groups})
    classify = partial(neighbors.KNeighborsClassifier(n_jobs=-1).fit(X, model.labels_).predict, X)
    for name, job in {
        "`predict`": partial(model.predict, X, **by),
        "`label_all`": partial(label_all, model, [X], **by),
        "`balance_scorer`": partial(metrics.balance_scorer, model, X, **by),
    }.items():
        yield name, job, "KNeighborsClassifier", classify
    yield (
        "`draw_sample`",
        partial(draw_sample, groups, len(X) // 10),
        "pandas groupby.sample",
        lambda: frame.groupby("g").sample(frac=0.1),
    )


def _measures(X, groups, graph, labels):
    by = {"sensitive_features": groups}
    counts = partial(pd.crosstab, labels, groups)
    silhouette = partial(silhouette_score, X, labels, sample_size=3000)
    for measure in (metrics.group_counts, metrics.balance, metrics.proportionality_gap):
        yield f"`{measure.__name__}`", partial(measure, labels, **by), "crosstab", counts
    yield (
        "`balance_ceiling`",
        partial(metrics.balance_ceiling, groups),
        "value_counts",
        lambda: pd.Series(groups).value_counts(),
    )
    yield "`silhouette`", partial(metrics.silhouette, X, labels), "silhouette_score", silhouette
    yield (
        "`matched_accuracy`, `clustering_error`",
        partial(metrics.clustering_error, groups, labels),
        "confusion_matrix, linear_sum_assignment",
        lambda: linear_sum_assignment(confusion_matrix(groups, labels), maximize=True),
    )
    yield (
        "`explained_variance`",
        partial(metrics.explained_variance, X, labels),
        "calinski_harabasz_score",
        partial(calinski_harabasz_score, X, labels),
    )
    for measure, given, codes in (
        (metrics.modularity, {"labels": labels}, labels),
        (metrics.inside_shares, {"labels": labels}, labels),
        (metrics.normalized_cut, {"labels": labels}, labels),
        (metrics.fair_neighborhood_share, by, groups),
    ):
        yield (
            f"`{measure.__name__}`",
            partial(measure, graph, **given),
            "a sparse product",
            lambda codes=codes: graph @ np.eye(codes.max() + 1)[codes],
        )
    yield (
        "`audit_clusters`",
        partial(fw.audit_clusters, labels, X=X, graph=graph, **by),
        "crosstab, silhouette_score",
        lambda: (counts(), silhouette()),
    )
