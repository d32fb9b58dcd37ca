"""New rows in a fitted model's clusters, and how balanced each way of assigning them is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave import metrics
from fairweave.audit._findings import Findings
from fairweave.cluster import FairSpectralClustering
from fairweave.groups import encode_groups
from fairweave.options import check_options, one_of

WAYS = ("with_groups", "without_groups", "balanced")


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
    model: FairSpectralClustering, X: Any, *, sensitive_features: Any = None, way: str = WAYS[0]
) -> tuple[np.ndarray, AssignAudit]:
    """Return the labels of new rows, and the Balance that each way would give them.

    Parameters
    ----------
    model : FairSpectralClustering
    X : array-like or sparse array of shape (n_rows, n_features)
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns), optional
    way : {"with_groups", "without_groups", "balanced"}, default="with_groups"
        "with_groups" becomes "without_groups" if no row has a group that the model knows.
    """
    check_options({"way": one_of(*WAYS)}, way=way)
    found = {"without_groups": model.predict(X)}
    assert model.assigner_ is not None
    n_clusters, known = model.assigner_.costs.shape[1], model.assigner_.groups
    balance, gap, ceiling, new = {}, {}, None, {}
    if sensitive_features is not None or way == "balanced":
        groups = encode_groups(sensitive_features, like=X)
        sizes = zip(groups.names, groups.sizes.tolist(), strict=True)
        new = {name: size for name, size in sizes if name not in known}
        if len(new) < len(groups.names):
            found["with_groups"] = model.predict(X, sensitive_features=groups)
        if way == "balanced":
            found[way] = model.predict(X, sensitive_features=groups, balanced=True)
        for name, labels in found.items():
            balance[name] = metrics.balance(
                labels, sensitive_features=groups, n_clusters=n_clusters
            )
            gap[name] = metrics.proportionality_gap(labels, sensitive_features=groups)
        ceiling = metrics.balance_ceiling(groups)
    way = way if way in found else "without_groups"
    counts = tuple(np.bincount(found[way], minlength=n_clusters).tolist())
    return found[way], AssignAudit(way, counts, balance, gap, ceiling, new)
