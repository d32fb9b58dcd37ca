"""The limits that a user can set on an audit's measures."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fairweave._inputs.options import check_options, number, one_of
from fairweave.audit import (
    MIN_RELIABILITY,
    Check,
    ClusterAudit,
    Coverage,
    GroupSpread,
)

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
    findings: ClusterAudit, limits: list[Limit], min_coverage: float
) -> tuple[Check, ...]:
    """Return a `Check` for each limit that was set. None passes on too little of the data.

    There is one for each of several attributes, and for any intersections that are judged.
    """
    checks = []
    for limit in limits:
        if limit.value is None:
            continue
        bound = float(limit.value)
        for spread in findings.judged:
            value = getattr(spread, limit.measure)
            objection = _objection_to_clusters(findings, spread, min_coverage)
            check = Check.of(limit.measure, value, bound, limit.kind, spread.coverage, objection)
            checks.append(replace(check, attribute=spread.attribute))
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


def too_few(coverage: Coverage, unit: str, min_coverage: float) -> str | None:
    if coverage.share is None or coverage.share >= min_coverage:
        return None
    return (
        f"It covers {coverage.n_covered:,} of the {coverage.n_total:,} {unit}, "
        f"under {100 * min_coverage:g}%."
    )


def too_blurred(gap: float, reliability: float, limit: float, n_ends: int = 1) -> str | None:
    """Object if a gap keeps to its limit only as uncertain groups shrink it, once for each end."""
    true_gap = gap / reliability**n_ends
    if true_gap <= limit:
        return None
    return (
        f"The probabilities have a reliability of {reliability:.2f}, "
        f"so the true gap may be {true_gap:.3g}."
    )
