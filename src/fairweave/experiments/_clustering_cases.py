"""How one clustering method is run and scored."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fairweave import metrics
from fairweave.baselines import CDC, RGC, SFC, SGL
from fairweave.cluster import FairCommunities, FairKMeans, FairSpectralClustering
from fairweave.datasets import load_table, make_block_model
from fairweave.errors import InputError
from fairweave.experiments._estimators import describe, seeded
from fairweave.experiments._plan import Case
from fairweave.neighbors import plain_graph

DEFAULT = "fairweave default"  # The spectral method, at its default options.
KMEANS = "fairweave k-means"
VARIANTS = {
    f"{graph}-{step}": FairSpectralClustering(
        affinity=graph.lower().replace(" ", "_"), fair_embedding=step == "FSC", tolerance=None
    )
    for graph in ("kNN", "radius", "fair kNN", "fair radius")
    for step in ("SC", "FSC")
}
METHODS = {
    **VARIANTS,
    "RGC": RGC(2),  # Each case sets its own number of clusters.
    "SGL": SGL(2),
    "CDC": CDC(2),
    **{f"SFC ({cost})": SFC(2, cost=cost) for cost in ("kmeans", "kmedian", "ncut")},
    DEFAULT: FairSpectralClustering(),
    KMEANS: FairKMeans(),
}
NETWORK_METHODS = {"fairweave communities": FairCommunities()}


class BlockModel(NamedTuple):
    """The arguments of `make_block_model` that differ between data sets."""

    n_nodes: int
    n_features: int
    noise: tuple[float, float]


# The last is ours: only there can the features show the clusters.
BLOCK_MODELS = {
    "1000 nodes at low noise": BlockModel(1000, 100, (0.0, 0.2)),
    "1000 nodes at high noise": BlockModel(1000, 100, (0.4, 0.6)),
    "5000 nodes at low noise": BlockModel(5000, 100, (0.0, 0.2)),
    "5000 nodes at high noise": BlockModel(5000, 100, (0.4, 0.6)),
    "200 nodes with 2000 features": BlockModel(200, 2000, (0.0, 0.2)),
}
N_BLOCK_CLUSTERS = 4


class Sample(NamedTuple):
    """Points, and the plain kNN graph on which every method is scored.

    A block model also has the `network` from which its points were drawn.
    """

    X: np.ndarray
    groups: np.ndarray
    classes: np.ndarray | None
    graph: sparse.csr_array
    network: sparse.csr_array | None = None


def sample_rows(
    X: np.ndarray,
    groups: np.ndarray,
    classes: Any,
    max_rows: int | None = None,
    network: Any = None,
) -> Sample:
    """Keep a fixed random choice of at most `max_rows` rows."""
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:max_rows])
    kept_classes = None if classes is None else classes[rows]
    kept_network = None if network is None else network[rows][:, rows]
    return Sample(X[rows], groups[rows], kept_classes, plain_graph(X[rows]), kept_network)


def table_sample(name: str, max_rows: int | None) -> Sample:
    """Load a public table, which has no classes."""
    X, groups, _ = load_table(name)
    return sample_rows(X, groups, None, max_rows)


def block_model_sample(name: str, seed: int) -> Sample:
    """Draw one of `BLOCK_MODELS`, with its clusters as the classes."""
    n_nodes, n_features, noise = BLOCK_MODELS[name]
    network, groups, clusters, X = make_block_model(
        n_nodes, n_clusters=N_BLOCK_CLUSTERS, n_features=n_features, noise=noise, random_state=seed
    )
    return sample_rows(np.asarray(X), groups, clusters, network=network)


_FIGURES: Mapping[str, Callable[[Sample, np.ndarray], float | None]] = {
    "ceiling": lambda data, _: metrics.balance_ceiling(data.groups),
    "NCut": lambda data, labels: metrics.normalized_cut(data.graph, labels),
    "silhouette": lambda data, labels: metrics.silhouette(data.X, labels, sample_size=2000),
    "variance explained": lambda data, labels: metrics.explained_variance(data.X, labels),
    "smallest": lambda _, labels: np.unique_counts(labels).counts.min() / len(labels),
    "error": lambda data, labels: metrics.clustering_error(data.classes, labels),
    "accuracy": lambda data, labels: metrics.matched_accuracy(data.classes, labels),
}


def clustering_case(
    estimator: Any,
    n_clusters: int,
    figures: tuple[str, ...],
    *,
    seed: int,
    options: Callable[[Sample], dict[str, Any]] = lambda _: {},
    **fields: Any,
) -> Case:
    """Return the case that gives Balance and `figures`. `options` may depend on the data."""
    configured = partial(seeded, estimator, seed, n_clusters=n_clusters)

    def fit(data: Sample) -> np.ndarray:
        return _fit_predict(configured(**options(data)), data)

    def score(data: Sample, labels: np.ndarray) -> dict[str, float | None]:
        balance = metrics.balance(labels, sensitive_features=data.groups, n_clusters=n_clusters)
        return {"Balance": balance} | {name: _FIGURES[name](data, labels) for name in figures}

    parameters = describe(configured()) | {"figures": figures}
    return Case(seed=seed, fit=fit, score=score, parameters=parameters, **fields)


def _fit_predict(model: Any, data: Sample) -> np.ndarray:
    """Return the labels. Each step that takes the groups gets them, and none can alter `data`."""
    if not hasattr(model, "fit_predict"):
        raise InputError("A clustering method needs fit_predict.")
    if isinstance(model, Pipeline):
        steps = {f"{name}__": step for name, step in model.steps}
    else:
        steps = {"": model}
    groups = {
        f"{prefix}sensitive_features": data.groups.copy()
        for prefix, step in steps.items()
        if hasattr(step, "fit") and has_fit_parameter(step, "sensitive_features")
    }
    given = data.network if isinstance(model, FairCommunities) else data.X
    if given is None:
        raise InputError("FairCommunities needs a network, which only the block models have.")
    return np.asarray(model.fit_predict(given.copy(), **groups))
