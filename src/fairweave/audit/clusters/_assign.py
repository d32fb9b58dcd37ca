"""New rows in a fitted model's clusters, and how balanced each way of assigning them is."""

from dataclasses import dataclass

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit._findings import Findings
from fairweave.cluster import FairSpectralClustering


@dataclass(frozen=True)
class AssignAudit(Findings):
    """A batch of new rows.

    Attributes
    ----------
    way : {"with_groups", "without_groups", "balanced"}
        The way that gave the labels.
    sizes : tuple of int
        The rows in each cluster.
    balance, proportionality_gap : dict
        For each way that was measured. Empty without groups.
    balance_ceiling : float or None
    new_groups : dict
        The rows of each group that the model has not seen.
    """

    way: str
    sizes: tuple[int, ...]
    balance: dict[str, float | None]
    proportionality_gap: dict[str, float | None]
    balance_ceiling: float | None
    new_groups: dict[str, int]


def assign_rows(
    model: FairSpectralClustering, costs: np.ndarray, groups: Groups | None, way: str
) -> tuple[np.ndarray, AssignAudit]:
    """Return the labels of new rows, and the Balance that each way would give them.

    `costs` come from `costs_in_blocks`. The `way` "with_groups" becomes "without_groups" if no
    row has a group that the model knows.
    """
    assigner, n_clusters = model.assigner_, costs.shape[1]
    assert assigner is not None
    found = {"without_groups": assigner.assign(costs, None)}
    balance, gap, ceiling, new = {}, {}, None, {}
    if groups is not None:
        sizes = zip(groups.names, groups.sizes.tolist(), strict=True)
        new = {name: size for name, size in sizes if name not in assigner.groups}
        if len(new) < len(groups.names):
            found["with_groups"] = assigner.assign(costs, groups)
        if way == "balanced":
            found[way] = assigner.assign_balanced(costs, groups, model.tolerance or 0)
        for name, labels in found.items():
            clusters = metrics.encode_labels(labels)
            balance[name] = metrics.balance(
                clusters, sensitive_features=groups, n_clusters=n_clusters
            )
            gap[name] = metrics.proportionality_gap(clusters, sensitive_features=groups)
        ceiling = metrics.balance_ceiling(groups)
    way = way if way in found else "without_groups"
    counts = tuple(np.bincount(found[way], minlength=n_clusters).tolist())
    return found[way], AssignAudit(way, counts, balance, gap, ceiling, new)
