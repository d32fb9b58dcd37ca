"""From a graph to scores for pairs of nodes."""

from fairweave.links._base import LinkModel
from fairweave.links._split import EdgeSplit, sample_non_edges, split_edges

__all__ = ["EdgeSplit", "LinkModel", "sample_non_edges", "split_edges"]
