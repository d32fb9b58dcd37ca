"""From the options of `cluster` to an estimator. No other workflow module names a method."""

from dataclasses import dataclass, fields
from typing import Any

from fairweave import cluster
from fairweave._inputs.options import check_options, one_of
from fairweave.errors import Option, OptionError
from fairweave.io.points import PointSource
from fairweave.workflows._graph_options import GraphOptions
from fairweave.workflows._options import pop_options, refuse_changed

NOT_FOR_NETWORKS = "is for a table of features, not for a network"

_METHOD = one_of("auto", "kmeans", "spectral", "communities")
_KMEANS = Option("method", "'kmeans'")
_SPECTRAL = Option("method", "'spectral'")
_COMMUNITIES = Option("method", "'communities'")


@dataclass(frozen=True)
class EmbeddingOptions:
    """As in `FairSpectralClustering`."""

    fair_embedding: bool = True
    normalized: bool = True


_SPECTRAL_OPTIONS = [field.name for field in (*fields(GraphOptions), *fields(EmbeddingOptions))]


def make_clusterer(
    method: str, keywords: dict[str, Any], *, is_network: bool, source: PointSource, **shared: Any
) -> cluster.FairClusterer:
    """Return the estimator that `method` and a workflow's `keywords` describe, and take those out.

    `source` is what a table's rows are compared by. `shared` are the options of every clusterer,
    such as `n_clusters`.
    """
    check_options({"method": _METHOD}, method=method)
    spectral_options = [name for name in _SPECTRAL_OPTIONS if keywords.get(name) is not None]
    embedding = pop_options(keywords, EmbeddingOptions)
    graph = pop_options(keywords, GraphOptions)
    resolution = keywords.pop("resolution", None)

    if method == "auto":
        # Without the guarantee, only the spectral method still does anything for fairness.
        has_no_guarantee = shared["tolerance"] is None
        if resolution is not None and is_network:
            method = "communities"
        elif spectral_options or has_no_guarantee or source != "columns":
            method = "spectral"
        else:
            method = "communities" if is_network else "kmeans"
    _refuse_other_input(method, is_network)
    if spectral_options and method != "spectral":
        raise OptionError(Option(spectral_options[0]), " is only for ", _SPECTRAL, ".")
    if resolution is not None and method != "communities":
        raise OptionError(Option("resolution"), " is only for ", _COMMUNITIES, ", on a network.")

    if method == "kmeans":
        return cluster.FairKMeans(**shared)
    if method == "communities":
        return cluster.FairCommunities(
            **shared, resolution=1.0 if resolution is None else resolution
        )
    if not is_network:
        return cluster.FairSpectralClustering(**shared, **vars(embedding), **vars(graph.resolved()))
    advice = ". Name a column of weights with ", Option("weight")
    refuse_changed(graph, ["mode"], NOT_FOR_NETWORKS, *advice)
    refuse_changed(graph, list(vars(graph)), NOT_FOR_NETWORKS)
    return cluster.FairSpectralClustering(**shared, **vars(embedding), affinity="precomputed")


def is_limited_by_memory(model: cluster.FairClusterer) -> bool:
    """Tell whether a method is so quick that only memory, not time, calls for a sample."""
    return isinstance(model, cluster.FairKMeans)


def _refuse_other_input(method: str, is_network: bool) -> None:
    """Stop if the method is for tables and the input is a network, or the other way round."""
    if method == "kmeans" and is_network:
        raise OptionError(
            _KMEANS, f" {NOT_FOR_NETWORKS}. Use ", _COMMUNITIES, " or ", _SPECTRAL, "."
        )
    if method == "communities" and not is_network:
        needs = " is for a network, and needs ", Option("nodes")
        raise OptionError(
            _COMMUNITIES, *needs, ". For a table, use ", _KMEANS, " or ", _SPECTRAL, "."
        )
