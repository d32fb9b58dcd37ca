"""From a graph to labels."""

from fairweave.cluster._assigner import Assigner
from fairweave.cluster._clumps import Clump
from fairweave.cluster._count import Suggestion
from fairweave.cluster._embedding import spectral_embedding
from fairweave.cluster._estimator import FairSpectralClustering, assigning_by, ordinary_labels
from fairweave.cluster._partition import Health

__all__ = [
    "Assigner",
    "Clump",
    "FairSpectralClustering",
    "Health",
    "Suggestion",
    "assigning_by",
    "ordinary_labels",
    "spectral_embedding",
]
