"""From the options of `cluster` to an estimator. No other workflow module names a method."""

from dataclasses import dataclass
from typing import Any

from fairweave.cluster import FairClusterer, FairSpectralClustering
from fairweave.errors import Option
from fairweave.workflows._graph_options import GraphOptions
from fairweave.workflows._options import pop_options, refuse_changed

NOT_FOR_NETWORKS = "is for a table of features, not for a network"


@dataclass(frozen=True)
class EmbeddingOptions:
    """As in `FairSpectralClustering`."""

    fair_embedding: bool = True
    normalized: bool = True


def make_clusterer(keywords: dict[str, Any], *, is_network: bool, **shared: Any) -> FairClusterer:
    """Return the estimator that a workflow's `keywords` describe, and take those out.

    `shared` are the options of every clusterer, such as `n_clusters`.
    """
    embedding = pop_options(keywords, EmbeddingOptions)
    graph = pop_options(keywords, GraphOptions)
    if not is_network:
        return FairSpectralClustering(**shared, **vars(embedding), **vars(graph.resolved()))
    advice = ". Name a column of weights with ", Option("weight")
    refuse_changed(graph, ["mode"], NOT_FOR_NETWORKS, *advice)
    refuse_changed(graph, list(vars(graph)), NOT_FOR_NETWORKS)
    return FairSpectralClustering(**shared, **vars(embedding), affinity="precomputed")
