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
    """Summarise the exposure of each eligible node."""
    exposure, codes = exposure[is_eligible], groups.codes[is_eligible]
    sizes = np.bincount(codes, minlength=len(groups.names))
    parts = np.split(exposure[np.argsort(codes)], sizes.cumsum()[:-1])
    node_shares = ratio(sizes, len(codes))
    shares = ratio(np.bincount(codes, exposure, len(sizes)), exposure.sum())
    return tuple(
        Exposure(
            name,
            len(part),
            defined(node_share),
            defined(share),
            defined(ratio(share, node_share)),
            tuple(np.percentile(part, PERCENTILES).tolist()) if len(part) >= MIN_NODES else None,
            float(np.mean(part == 0)) if len(part) >= MIN_NODES else None,
        )
        for name, part, node_share, share in zip(
            groups.names, parts, node_shares, shares, strict=True
        )
    )
