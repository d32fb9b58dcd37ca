"""From points to a graph."""

from fairweave.neighbors._exact import ExactSearch
from fairweave.neighbors._knn import (
    GRAPH_RULES,
    Neighborhoods,
    fair_kneighbors_graph,
    nearest_neighborhoods,
    plain_graph,
    resolve_n_neighbors,
)
from fairweave.neighbors._radius import (
    RadiusInfo,
    fair_radius_neighbors_graph,
    radius_neighborhoods,
)
from fairweave.neighbors._space import Space
from fairweave.neighbors._transformer import FairNeighborsTransformer
from fairweave.neighbors._weights import weighted

__all__ = [
    "GRAPH_RULES",
    "ExactSearch",
    "FairNeighborsTransformer",
    "Neighborhoods",
    "RadiusInfo",
    "Space",
    "fair_kneighbors_graph",
    "fair_radius_neighbors_graph",
    "nearest_neighborhoods",
    "plain_graph",
    "radius_neighborhoods",
    "resolve_n_neighbors",
    "weighted",
]
