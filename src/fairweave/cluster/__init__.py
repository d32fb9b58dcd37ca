"""From a graph to labels."""

from fairweave.cluster._assigner import Assigner
from fairweave.cluster._clumps import Clump
from fairweave.cluster._count import Suggestion
from fairweave.cluster._embedding import spectral_embedding
from fairweave.cluster._estimator import FairSpectralClustering, assigning_by, ordinary_labels
from fairweave.cluster._partition import Health
from fairweave.cluster._sampling import costs_in_blocks, draw_sample, label_all, sample_size

__all__ = [
    "Assigner",
    "Clump",
    "FairSpectralClustering",
    "Health",
    "Suggestion",
    "assigning_by",
    "costs_in_blocks",
    "draw_sample",
    "label_all",
    "ordinary_labels",
    "sample_size",
    "spectral_embedding",
]
