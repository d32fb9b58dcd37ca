"""Measure and remove group bias in graphs.

Each public name loads on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairweave.audit import audit_clusters as audit_clusters
    from fairweave.audit import audit_links as audit_links
    from fairweave.audit import audit_recommendations as audit_recommendations
    from fairweave.audit import diagnose_graph as diagnose_graph
    from fairweave.cluster import FairSpectralClustering as FairSpectralClustering
    from fairweave.errors import FairweaveWarning as FairweaveWarning
    from fairweave.errors import InputError as InputError
    from fairweave.io import load as load
    from fairweave.io import save as save
    from fairweave.links import FairLinkPredictor as FairLinkPredictor
    from fairweave.links import ScoreRepair as ScoreRepair
    from fairweave.links import split_edges as split_edges
    from fairweave.links.fairadj import FairAdj as FairAdj
    from fairweave.neighbors import FairNeighborsTransformer as FairNeighborsTransformer
    from fairweave.neighbors import fair_kneighbors_graph as fair_kneighbors_graph
    from fairweave.neighbors import fair_radius_neighbors_graph as fair_radius_neighbors_graph
    from fairweave.workers import use_dask as use_dask

__version__ = "0.1.0"

_HOMES = {
    "FairAdj": "links.fairadj",
    "FairLinkPredictor": "links",
    "FairNeighborsTransformer": "neighbors",
    "FairSpectralClustering": "cluster",
    "FairweaveWarning": "errors",
    "InputError": "errors",
    "ScoreRepair": "links",
    "audit_clusters": "audit",
    "audit_links": "audit",
    "audit_recommendations": "audit",
    "diagnose_graph": "audit",
    "fair_kneighbors_graph": "neighbors",
    "fair_radius_neighbors_graph": "neighbors",
    "load": "io",
    "save": "io",
    "split_edges": "links",
    "use_dask": "workers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairweave' has no attribute {name!r}")
    return getattr(import_module(f"fairweave.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
