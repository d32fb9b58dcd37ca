"""How balanced a batch of new rows is, under each rule for assigning them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._drift import Drift


@dataclass(frozen=True)
class AssignAudit(Findings):
    """A batch of new rows.

    Attributes
    ----------
    rule : {"with_groups", "without_groups", "balanced"}
        The rule that gave the labels.
    sizes : tuple of int
        The rows in each cluster.
    balance, proportionality_gap : dict
        For each rule that was measured. Empty without groups.
    balance_ceiling : float or None
    new_groups : dict
        The rows of each group that the model has not seen.
    drift : Drift
        How the batch differs from the fitted rows.
    coverage : Coverage or None
        The rows of known group, on which Balance rests. None without groups.
    """

    rule: str
    sizes: tuple[int, ...]
    balance: dict[str, float | None]
    proportionality_gap: dict[str, float | None]
    balance_ceiling: float | None
    new_groups: dict[str, int]
    drift: Drift
    coverage: Coverage | None = None


def audit_assignment(
    labels_by_rule: Mapping[str, np.ndarray],
    rule: str,
    *,
    groups: Groups | None,
    n_clusters: int,
    new_groups: dict[str, int],
    drift: Drift,
) -> AssignAudit:
    """Measure the labels that each rule gave. Those of `rule` are the ones that were used."""
    sizes = tuple(np.bincount(labels_by_rule[rule], minlength=n_clusters).tolist())
    if groups is None:
        return AssignAudit(rule, sizes, {}, {}, None, new_groups, drift)
    balance = {}
    gap = {}
    for name, labels in labels_by_rule.items():
        clusters = metrics.encode_labels(labels)
        balance[name] = metrics.balance(clusters, sensitive_features=groups, n_clusters=n_clusters)
        gap[name] = metrics.proportionality_gap(clusters, sensitive_features=groups)
    ceiling = metrics.balance_ceiling(groups)
    coverage = Coverage.of_known_rows(groups)
    return AssignAudit(rule, sizes, balance, gap, ceiling, new_groups, drift, coverage)
