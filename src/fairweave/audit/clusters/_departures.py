"""How far a group's share of a cluster strays from its share of all rows."""

from dataclasses import dataclass

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups


@dataclass(frozen=True)
class Departure:
    """A group's `share` of a cluster, its `overall` share, and the `size` of their difference."""

    cluster: str
    group: str
    share: float
    overall: float
    size: float


def widest_departure(
    clusters: Groups, groups: Groups, weights: np.ndarray | None = None, min_rows: int = 0
) -> Departure:
    """Find the cluster and the group whose share lies furthest from the group's overall share.

    Clusters of under `min_rows` count in the overall shares, but are never the one that is found.
    """
    counts = metrics.group_counts(clusters, sensitive_features=groups, sample_weight=weights)
    shares = metrics.ratio(counts, counts.sum(axis=1, keepdims=True))  # NaN without any weight.
    overall = counts.sum(axis=0) / counts.sum()
    sizes = np.abs(shares - overall)
    if min_rows:
        sizes[clusters.sizes < min_rows] = np.nan
    # With two groups, an excess ties with a shortfall. The excess reads more easily.
    cluster, group = np.unravel_index(np.nanargmax(sizes + 1e-12 * (shares > overall)), sizes.shape)
    return Departure(
        cluster=clusters.names[cluster],
        group=groups.names[group],
        share=float(shares[cluster, group]),
        overall=float(overall[group]),
        size=float(sizes[cluster, group]),
    )
