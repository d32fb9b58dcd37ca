"""From a graph to labels."""

from fairweave.cluster._clumps import Clump
from fairweave.cluster._embedding import spectral_embedding
from fairweave.cluster._estimator import FairSpectralClustering, Health, ordinary_labels

__all__ = ["Clump", "FairSpectralClustering", "Health", "ordinary_labels", "spectral_embedding"]
