"""The limits that a user can set on an audit's measures."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from fairweave._inputs.options import check_options, number, one_of
from fairweave._inputs.wording import counted
from fairweave.audit import (
    MIN_RELIABILITY,
    MIN_ROWS,
    Check,
    ClusterAudit,
    Coverage,
    GroupSpread,
)

if TYPE_CHECKING:
    from fairweave.audit import Estimate, LinkAudit

MIN_COVERAGE = 0.8


class Limit(NamedTuple):
    """A limit as the user set it.

    Attributes
    ----------
    option : str
        The keyword that set it. It begins with "min_" or "max_".
    measure : str
        The audit's field.
    value : float or None
        None if the user set none.
    highest : float
        The largest limit that makes sense.
    """

    option: str
    measure: str
    value: float | None
    highest: float = math.inf

    @property
    def kind(self) -> Literal["at most", "at least"]:
        return "at most" if self.option.startswith("max_") else "at least"


def check_limits(limits: list[Limit], min_coverage: float) -> None:
    """Refuse a limit that lies outside its measure's range."""
    check_options({"min_coverage": number(0, 1)}, min_coverage=min_coverage)
    for limit in limits:
        rule = number(0, limit.highest) | one_of(None)
        check_options({limit.option: rule}, **{limit.option: limit.value})


def compare_with_limits(
    findings: ClusterAudit | LinkAudit, limits: list[Limit], min_coverage: float
) -> tuple[Check, ...]:
    """Return a `Check` for each limit that was set. None passes on too little of the data.

    Clusters get one for each of several attributes, and for any intersections that are judged.
    """
    checks = []
    for limit in limits:
        if limit.value is None:
            continue
        bound = float(limit.value)
        if isinstance(findings, ClusterAudit):
            for spread in findings.judged:
                value = getattr(spread, limit.measure)
                objection = _objection_to_clusters(findings, spread, min_coverage)
                check = Check.of(
                    limit.measure, value, bound, limit.kind, spread.coverage, objection
                )
                checks.append(replace(check, attribute=spread.attribute))
        else:
            found = getattr(findings, limit.measure)
            objection = _objection_to_scores(findings, limit.measure, bound, min_coverage)
            checks.append(
                Check.of(limit.measure, found.value, bound, limit.kind, found.coverage, objection)
            )
    return tuple(checks)


def _objection_to_clusters(
    audit: ClusterAudit, spread: GroupSpread, min_coverage: float
) -> str | None:
    """Say how the measures of `spread` cover too few of all rows, or of one group's.

    A row alone in its cluster is as good as noise: it can never be a whole row off proportional.
    """
    if objection := too_few(spread.coverage, "rows", min_coverage):
        return objection
    counts = np.array(spread.row_counts)
    n_with_others = counts[np.array(audit.sizes) > 1].sum(axis=0)
    n_in_all = counts.sum(axis=0) + spread.noise_counts
    coverages = map(Coverage.of, n_with_others.round(), n_in_all.round())
    for group, coverage in zip(spread.groups, coverages, strict=True):
        if objection := too_few(coverage, f"rows of the group {group!r}", min_coverage):
            return objection
    share = spread.weight_covered
    if share is not None and share < min_coverage:
        return f"It covers {math.floor(100 * share)}% of the weight, under {100 * min_coverage:g}%."
    if audit.is_expected and min_coverage and (audit.reliability or 0) < MIN_RELIABILITY:
        return (
            f"The probabilities explain under {MIN_RELIABILITY:.0%} of the variation in the "
            "group, so any clusters would look even."
        )
    return None


def _objection_to_scores(
    audit: LinkAudit, measure: str, limit: float, min_coverage: float
) -> str | None:
    """Say why a figure that is defined shows too little."""
    estimate: Estimate = getattr(audit, measure)
    if estimate.value is None or estimate.coverage is None or min_coverage == 0:
        return None
    if audit.has_constant_scores:
        return "Every pair has the same score."
    if (n_pairs := estimate.n_smaller_side or 0) < MIN_ROWS:
        return f"One side of the comparison has {counted(n_pairs, 'pair')}, under {MIN_ROWS}."
    if audit.absent_groups and measure != "auc":
        return f"No pair has a member of the group {audit.absent_groups[0]!r}."
    return too_few(estimate.coverage, "pairs", min_coverage) or _too_uncertain(estimate, limit)


def _too_uncertain(gap: Estimate, limit: float) -> str | None:
    """Say how a gap between uncertain groups may keep to its limit only by their uncertainty."""
    if gap.value is None or gap.reliability is None or gap.value > limit:
        return None
    if gap.reliability < MIN_RELIABILITY:
        return (
            "The probabilities hardly tell same-group from cross-group pairs: their reliability "
            f"is {gap.reliability:.3f}, under {MIN_RELIABILITY}."
        )
    if (true_gap := gap.value / gap.reliability) > limit:
        return (
            f"The probabilities have a reliability of {gap.reliability:.2f}, "
            f"so the true gap may be {true_gap:.3g}."
        )
    return None


def too_few(coverage: Coverage, unit: str, min_coverage: float) -> str | None:
    if coverage.share is None or coverage.share >= min_coverage:
        return None
    return (
        f"It covers {coverage.n_covered:,} of the {coverage.n_total:,} {unit}, "
        f"under {100 * min_coverage:g}%."
    )
