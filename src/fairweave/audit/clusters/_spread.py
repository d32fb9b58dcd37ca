"""How the groups of one attribute, or the intersections of several, are spread over clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._departures import Departure, widest_departure

Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True, kw_only=True)
class GroupSpread(Findings):
    """The counts by cluster and group, and their measures.

    A measure is None where it is undefined. `fairweave.metrics` defines each.

    Attributes
    ----------
    attribute : str or None
        The attribute's name, if it is one of several.
    groups : tuple of str
    counts : tuple of tuple of int or float
        ``counts[c][g]`` rows of group g lie in cluster c. With probabilities these are
        expectations. With weights they are sums of weights, scaled so that the average row is 1.
    unweighted_counts : tuple of tuple of int or float, or None
        The same without the weights. None if there are no weights.
    n_unknown : int
        Clustered rows whose group is unknown.
    noise_counts : tuple of int or float
        Each group's rows that lie in no cluster. They count in no measure.
    coverage : Coverage
        The rows that have both a cluster and a known group.
    weight_covered : float or None
        Those rows' share of all weight. None if there are no weights.
    balance, balance_ceiling : float or None
        Smallest over largest group count, in the worst cluster and in the whole data.
    proportionality_gap : float or None
        The most rows by which a count differs from proportional.
    widest_departure : Departure
        The group and cluster whose share lies furthest from the group's share of all rows.
    """

    attribute: str | None = None
    groups: tuple[str, ...]
    counts: Table
    unweighted_counts: Table | None
    n_unknown: int
    noise_counts: tuple[float, ...]
    coverage: Coverage
    weight_covered: float | None
    balance: float | None
    balance_ceiling: float | None
    proportionality_gap: float | None
    widest_departure: Departure

    @property
    def group_sizes(self) -> tuple[float, ...]:
        """Each group's count in all clusters together."""
        return tuple(sum(by_cluster) for by_cluster in zip(*self.counts, strict=True))

    @property
    def row_counts(self) -> Table:
        """The counts in which each row is 1, whatever its weight."""
        return self.unweighted_counts or self.counts


def measure_spread(
    clusters: Groups,
    is_clustered: np.ndarray,
    all_groups: Groups,
    weights: np.ndarray | None,
    n_clusters: int | None,
    weight_clustered: float,
) -> dict[str, Any]:
    """Return the fields of a `GroupSpread`. `clusters` and `weights` are the clustered rows'.

    `weight_clustered` is their share of all weight.
    """
    groups = all_groups.take(is_clustered)
    rows = metrics.group_counts(clusters, sensitive_features=groups)
    weighted: dict[str, Any] = {"sensitive_features": groups, "sample_weight": weights}
    counts = rows if weights is None else metrics.group_counts(clusters, **weighted)
    n_unknown = round(rows[:, groups.unknown].sum().item())
    noise = all_groups.take(~is_clustered)
    noise_counts = noise.sizes if noise.probabilities is None else noise.probabilities.sum(axis=0)
    weight_known = float(1 - counts[:, groups.unknown].sum() / counts.sum())
    return {
        "groups": groups.names,
        "counts": _as_table(counts),
        "unweighted_counts": None if weights is None else _as_table(rows),
        "n_unknown": n_unknown,
        "noise_counts": tuple(noise_counts.tolist()),
        "coverage": Coverage.of(len(groups) - n_unknown, len(all_groups)),
        "weight_covered": None if weights is None else weight_known * weight_clustered,
        "balance": metrics.balance(clusters, **weighted, n_clusters=n_clusters),
        "balance_ceiling": metrics.balance_ceiling(**weighted),
        "proportionality_gap": metrics.proportionality_gap(clusters, **weighted),
        "widest_departure": widest_departure(clusters, groups, weights),
    }


def single_attributes(groups: Groups) -> list[Groups]:
    """Return each of several attributes as groups of its own, with a name. One gives none."""
    return list(groups.by_attribute()) if len(groups.labels) > 1 else []


def balanced_groups(groups: Groups, intersections: bool) -> list[Groups]:
    """Return each division of the rows that the clusters are meant to mirror."""
    singles = single_attributes(groups)
    return singles if singles and not intersections else [groups, *singles]


def mean_one(weights: np.ndarray | None) -> np.ndarray | None:
    """Scale weights so that the average row counts as 1."""
    if weights is None:
        return None
    weights = weights / weights.max()  # Their sum may overflow.
    return weights / weights.mean()


def _as_table(counts: np.ndarray) -> Table:
    return tuple(map(tuple, counts.tolist()))
