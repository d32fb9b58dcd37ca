"""From a graph to scores for pairs of nodes."""

from fairweave.links._base import LinkModel
from fairweave.links._lists import Recommendations
from fairweave.links._predictor import FairLinkPredictor
from fairweave.links._projection import project_embedding
from fairweave.links._propagation import FairLabelPropagation
from fairweave.links._repair import ScoreRepair
from fairweave.links._split import EdgeSplit, sample_non_edges, split_edges

__all__ = [
    "EdgeSplit",
    "FairLabelPropagation",
    "FairLinkPredictor",
    "LinkModel",
    "Recommendations",
    "ScoreRepair",
    "project_embedding",
    "sample_non_edges",
    "split_edges",
]
