"""How balanced a batch of new rows is, under each rule for assigning them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.audit.clusters._drift import Drift
from fairweave.audit.clusters._spread import balanced_groups, mean_one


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
    is_separate : bool
        Whether the measures are those of the worst single attribute. Otherwise, with several
        attributes, Balance is that of their intersections and the gap is the largest of any.
    is_expected, is_weighted : bool
        As in `ClusterAudit`.
    """

    rule: str
    sizes: tuple[int, ...]
    balance: dict[str, float | None]
    proportionality_gap: dict[str, float | None]
    balance_ceiling: float | None
    new_groups: dict[str, int]
    drift: Drift
    coverage: Coverage | None = None
    is_separate: bool = False
    is_expected: bool = False
    is_weighted: bool = False


def audit_assignment(
    labels_by_rule: Mapping[str, np.ndarray],
    rule: str,
    *,
    groups: Groups | None,
    n_clusters: int,
    new_groups: dict[str, int],
    drift: Drift,
    sample_weight: np.ndarray | None = None,
    intersections: bool = True,
) -> AssignAudit:
    """Measure the labels that each rule gave. Those of `rule` are the ones that were used."""
    sizes = tuple(np.bincount(labels_by_rule[rule], minlength=n_clusters).tolist())
    if groups is None:
        return AssignAudit(rule, sizes, {}, {}, None, new_groups, drift)
    weights = mean_one(sample_weight)
    balanced = balanced_groups(groups, intersections)
    measured: list[dict[str, Any]] = [
        {"sensitive_features": each, "sample_weight": weights} for each in balanced
    ]
    is_separate = groups not in balanced
    ceilings = [metrics.balance_ceiling(**each) for each in measured]
    balance = {}
    gap = {}
    for name, labels in labels_by_rule.items():
        clusters = metrics.encode_labels(labels)
        balances = [metrics.balance(clusters, **each, n_clusters=n_clusters) for each in measured]
        balance[name] = _lowest(balances) if is_separate else balances[0]
        gaps = [metrics.proportionality_gap(clusters, **each) for each in measured]
        gap[name] = max((each for each in gaps if each is not None), default=None)
    return AssignAudit(
        rule=rule,
        sizes=sizes,
        balance=balance,
        proportionality_gap=gap,
        balance_ceiling=_lowest(ceilings) if is_separate else ceilings[0],
        new_groups=new_groups,
        drift=drift,
        coverage=Coverage.of_known_rows(groups),
        is_separate=is_separate,
        is_expected=groups.probabilities is not None,
        is_weighted=weights is not None,
    )


def _lowest(values: list[float | None]) -> float | None:
    """Return the lowest value, or None if any is undefined."""
    defined = [value for value in values if value is not None]
    return min(defined) if len(defined) == len(values) else None
