"""Pure functions from arrays to numbers. A measure without enough data is None."""

from fairweave.metrics._balance import balance, balance_ceiling, group_counts, proportionality_gap
from fairweave.metrics._graphs import fair_neighborhood_share, normalized_cut
from fairweave.metrics._labels import encode_labels
from fairweave.metrics._quality import clustering_error, matched_accuracy, silhouette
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
    "auc_of_counts",
    "average_precision_of_counts",
    "balance",
    "balance_ceiling",
    "cdf_gaps",
    "clustering_error",
    "count_in_top",
    "defined",
    "encode_labels",
    "fair_neighborhood_share",
    "group_counts",
    "matched_accuracy",
    "ndkl",
    "normalized_cut",
    "proportionality_gap",
    "rank_weights",
    "ratio",
    "silhouette",
]
