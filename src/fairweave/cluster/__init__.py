"""From a graph to labels."""

from fairweave.cluster._clumps import Clump
from fairweave.cluster._embedding import spectral_embedding
from fairweave.cluster._estimator import FairSpectralClustering, ordinary_labels
from fairweave.cluster._partition import Health

__all__ = ["Clump", "FairSpectralClustering", "Health", "ordinary_labels", "spectral_embedding"]
