"""Fair radius graphs: all rows within a radius, and more until each neighborhood is fair."""

from fairweave.neighbors.radius._deficits import find_deficits
from fairweave.neighbors.radius._graph import (
    RadiusInfo,
    fair_radius_neighbors_graph,
    radius_neighborhoods,
)
from fairweave.neighbors.radius._size import check_memory, resolve_radius

__all__ = [
    "RadiusInfo",
    "check_memory",
    "fair_radius_neighbors_graph",
    "find_deficits",
    "radius_neighborhoods",
    "resolve_radius",
]
