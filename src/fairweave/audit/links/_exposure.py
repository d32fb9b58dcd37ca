"""How often the nodes of each group are shown."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.audit.links._expectations import expected_sizes
from fairweave.metrics import defined, ratio

MIN_NODES = 5
PERCENTILES = (10, 25, 50, 75, 90)


@dataclass(frozen=True)
class Exposure:
    """The exposure of one group. Fewer than 5 nodes give no distribution.

    Attributes
    ----------
    n_nodes, node_share
        The group's nodes that could be shown, and their share of all such nodes.
    exposure_share, ratio : float or None
        The group's share of all exposure, and that divided by `node_share`.
    percentiles : tuple of float or None
        The 10th, 25th, 50th, 75th and 90th percentile of a node's exposure.
    never_shown : float or None
        The share of its nodes with no exposure.
    """

    group: str
    n_nodes: int
    node_share: float | None
    exposure_share: float | None
    ratio: float | None
    percentiles: tuple[float, ...] | None
    never_shown: float | None


def exposure_by_group(
    exposure: np.ndarray, is_eligible: np.ndarray, groups: Groups
) -> tuple[Exposure, ...]:
    """Summarise each group's exposure, from each node's and whether it could be shown at all."""
    exposure = exposure[is_eligible]
    groups = groups.take(is_eligible)
    n_groups = len(groups.names)
    sizes = expected_sizes(groups)
    if groups.probabilities is None:
        totals = np.bincount(groups.codes, exposure, n_groups)
        codes = groups.codes.astype(np.min_scalar_type(n_groups))  # These sort in linear time.
        by_group = np.split(exposure[np.argsort(codes, kind="stable")], sizes.cumsum()[:-1])
    else:
        totals = exposure @ groups.probabilities
        by_group = [exposure] * n_groups  # Every node, weighted by its chance of the group.
    node_shares = ratio(sizes, len(groups))
    exposure_shares = ratio(totals, exposure.sum())

    def summary(group: int) -> Exposure:
        values = by_group[group]
        weights = None if groups.probabilities is None else groups.probabilities[:, group]
        has_enough = sizes[group] >= MIN_NODES
        return Exposure(
            group=groups.names[group],
            n_nodes=round(sizes[group]),
            node_share=defined(node_shares[group]),
            exposure_share=defined(exposure_shares[group]),
            ratio=defined(ratio(exposure_shares[group], node_shares[group])),
            percentiles=_percentiles(values, weights) if has_enough else None,
            never_shown=float(np.average(values == 0, weights=weights)) if has_enough else None,
        )

    return tuple(summary(group) for group in range(n_groups))


def _percentiles(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, ...]:
    """Return the `PERCENTILES`. Weighted ones are not interpolated."""
    if weights is None:
        return tuple(np.percentile(values, PERCENTILES).tolist())
    weighted = np.percentile(values, PERCENTILES, weights=weights, method="inverted_cdf")
    return tuple(weighted.tolist())
