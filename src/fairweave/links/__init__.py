"""From a graph to scores for pairs of nodes."""

from fairweave.links._base import LinkModel
from fairweave.links._distribution import Distribution
from fairweave.links._gap import membership
from fairweave.links._lists import Recommendations
from fairweave.links._predictor import FairLinkPredictor
from fairweave.links._projection import project_embedding
from fairweave.links._propagation import FairLabelPropagation
from fairweave.links._repair import ScoreRepair
from fairweave.links._reweighting import NOT_FINITE, mean_filter
from fairweave.links._scorer import Scorer
from fairweave.links._split import EdgeSplit, sample_non_edges, split_edges
from fairweave.links._walks import Walks

__all__ = [
    "NOT_FINITE",
    "Distribution",
    "EdgeSplit",
    "FairLabelPropagation",
    "FairLinkPredictor",
    "LinkModel",
    "Recommendations",
    "ScoreRepair",
    "Scorer",
    "Walks",
    "mean_filter",
    "membership",
    "project_embedding",
    "sample_non_edges",
    "split_edges",
]
