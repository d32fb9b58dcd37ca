"""Pure functions from arrays to numbers. A measure without enough data is None."""

from fairweave.metrics._balance import balance, balance_ceiling, group_counts, proportionality_gap
from fairweave.metrics._graphs import fair_neighborhood_share, normalized_cut
from fairweave.metrics._labels import encode_labels
from fairweave.metrics._quality import clustering_error, matched_accuracy, silhouette

__all__ = [
    "balance",
    "balance_ceiling",
    "clustering_error",
    "encode_labels",
    "fair_neighborhood_share",
    "group_counts",
    "matched_accuracy",
    "normalized_cut",
    "proportionality_gap",
    "silhouette",
]
