"""The classes that a model file may name. Each is imported only when a file needs it.

A file holds a key of `CLASSES`, and never the name of a module.
"""

from pkgutil import resolve_name

CLASSES = {
    "FairKMeans": "fairweave.cluster:FairKMeans",
    "FairCommunities": "fairweave.cluster:FairCommunities",
    "FairSpectralClustering": "fairweave.cluster:FairSpectralClustering",
    "TableEncoder": "fairweave.preprocessing:TableEncoder",
    "ImageEncoder": "fairweave.preprocessing:ImageEncoder",
    "NodeEncoder": "fairweave.preprocessing:NodeEncoder",
    "StandardScaler": "sklearn.preprocessing:StandardScaler",
    "FairLinkPredictor": "fairweave.links:FairLinkPredictor",
    "FairRecommender": "fairweave.links:FairRecommender",
    "FairAdj": "fairweave.links.fairadj:FairAdj",
    "FairReranker": "fairweave.links:FairReranker",
    "ScoreRepair": "fairweave.links:ScoreRepair",
    "FairLabelPropagation": "fairweave.links:FairLabelPropagation",
}

# What is loaded instead, where a class needs an extra that is not installed.
_STAND_INS = {"FairAdj": "fairweave.links.fairadj:FrozenFairAdj"}


def class_named(kind: str) -> type:
    """Return the class that loads a model of this `kind`, which is a key of `CLASSES`."""
    try:
        return resolve_name(CLASSES[kind])
    except ImportError:
        if kind not in _STAND_INS:
            raise
        return resolve_name(_STAND_INS[kind])
