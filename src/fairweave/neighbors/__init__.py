"""From points to a graph."""

from fairweave.neighbors._knn import (
    GRAPH_RULES,
    Neighborhoods,
    fair_kneighbors_graph,
    nearest_neighborhoods,
    plain_graph,
    resolve_n_neighbors,
)
from fairweave.neighbors._space import Space
from fairweave.neighbors._weights import weighted

__all__ = [
    "GRAPH_RULES",
    "Neighborhoods",
    "Space",
    "fair_kneighbors_graph",
    "nearest_neighborhoods",
    "plain_graph",
    "resolve_n_neighbors",
    "weighted",
]
