"""Pure functions from arrays to numbers. A measure without enough data is None."""

from fairweave.metrics._balance import balance, balance_ceiling, group_counts, proportionality_gap
from fairweave.metrics._bounds import (
    AveragingBounds,
    ScoreBound,
    averaging_bounds,
    layer_bound,
    score_bound,
)
from fairweave.metrics._filters import FILTERS, contraction, graph_filter, node_features
from fairweave.metrics._graphs import fair_neighborhood_share, normalized_cut
from fairweave.metrics._labels import encode_labels
from fairweave.metrics._quality import clustering_error, matched_accuracy, silhouette
from fairweave.metrics._scorer import balance_scorer
from fairweave.metrics._scores import (
    auc_of_counts,
    average_precision_of_counts,
    cdf_gaps,
    count_in_top,
    defined,
    ndkl,
    rank_weights,
    ratio,
)

__all__ = [
    "FILTERS",
    "AveragingBounds",
    "ScoreBound",
    "auc_of_counts",
    "average_precision_of_counts",
    "averaging_bounds",
    "balance",
    "balance_ceiling",
    "balance_scorer",
    "cdf_gaps",
    "clustering_error",
    "contraction",
    "count_in_top",
    "defined",
    "encode_labels",
    "fair_neighborhood_share",
    "graph_filter",
    "group_counts",
    "layer_bound",
    "matched_accuracy",
    "ndkl",
    "node_features",
    "normalized_cut",
    "proportionality_gap",
    "rank_weights",
    "ratio",
    "score_bound",
    "silhouette",
]
