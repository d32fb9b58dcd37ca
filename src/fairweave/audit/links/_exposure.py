"""How often the nodes of each group are shown."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import Groups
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
    codes = groups.codes[is_eligible]
    n_groups = len(groups.names)
    sizes = np.bincount(codes, minlength=n_groups)
    node_shares = ratio(sizes, len(codes))
    exposure_shares = ratio(np.bincount(codes, exposure, n_groups), exposure.sum())
    by_group = np.split(exposure[np.argsort(codes)], sizes.cumsum()[:-1])

    def summary(group: int) -> Exposure:
        values = by_group[group]
        has_enough = len(values) >= MIN_NODES
        return Exposure(
            group=groups.names[group],
            n_nodes=len(values),
            node_share=defined(node_shares[group]),
            exposure_share=defined(exposure_shares[group]),
            ratio=defined(ratio(exposure_shares[group], node_shares[group])),
            percentiles=tuple(np.percentile(values, PERCENTILES).tolist()) if has_enough else None,
            never_shown=float(np.mean(values == 0)) if has_enough else None,
        )

    return tuple(summary(group) for group in range(n_groups))
