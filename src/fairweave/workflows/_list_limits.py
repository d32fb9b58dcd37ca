"""The limits that a user can set on the audit of top-k lists."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fairweave._inputs.groups import UNKNOWN
from fairweave._inputs.wording import counted
from fairweave.audit import (
    MIN_RELIABILITY,
    MIN_ROWS,
    AttributeLists,
    Check,
    Coverage,
    LargestGap,
    ListComparison,
    RecommendationAudit,
)
from fairweave.workflows._limits import MIN_COVERAGE, Limit, too_blurred, too_few

# The gaps that depend on the groups of both ends of a pair.
_CROSS_GAPS = ("cross_gap", "parity_gap")
# For those. Where a fifth of the people are unknown, they cover about 0.64.
MIN_PAIR_COVERAGE = 0.5


class _Measured(NamedTuple):
    """A figure to hold against a limit, with what it rests on. `unit` is that of its coverage."""

    value: float | None
    coverage: Coverage | None = None
    unit: str = ""
    attribute: str | None = None
    group: str | None = None
    objection: str | None = None


def check_lists(
    findings: ListComparison, limits: list[Limit], min_coverage: float | None
) -> tuple[Check, ...]:
    """Return a `Check` for each limit that was set and, if it is about groups, each attribute."""
    checks = []
    for limit in limits:
        if limit.value is None:
            continue
        usual = MIN_PAIR_COVERAGE if limit.measure in _CROSS_GAPS else MIN_COVERAGE
        least = usual if min_coverage is None else min_coverage
        for found in _measure(findings, limit.measure, limit.value):
            objection = None
            if least and found.value is not None and found.coverage is not None:
                objection = found.objection or too_few(found.coverage, found.unit, least)
            check = Check.of(
                limit.measure,
                found.value,
                float(limit.value),
                limit.kind,
                found.coverage,
                objection,
            )
            checks.append(replace(check, attribute=found.attribute, group=found.group))
    return tuple(checks)


def _measure(findings: ListComparison, measure: str, limit: float) -> Iterator[_Measured]:
    audit = findings.after
    if measure == "most_shown":
        yield _Measured(audit.concentration.most_shown if audit.n_pairs else None)
    elif measure == "recall":
        recall = None if audit.accuracy is None else audit.accuracy.recall
        yield _Measured(recall, audit.held_out_coverage, "held-out links")
    elif measure == "recall_loss":
        yield from _recall_losses(findings)
    elif measure == "exposure_gap" and audit.has_items:
        for items in audit.item_exposure:
            yield _of_gap(items.gap, "items", items.attribute)
    else:
        for attribute in audit.attributes:
            gap = getattr(attribute, measure)
            unit = "members" if measure == "exposure_gap" else "recommendations"
            objection = _objection_to_gap(audit, attribute, measure, limit)
            yield _of_gap(gap, unit, attribute.attribute)._replace(objection=objection)


def _of_gap(gap: LargestGap, unit: str, attribute: str | None) -> _Measured:
    return _Measured(gap.value, gap.coverage, unit, attribute, gap.group)


def _objection_to_gap(
    audit: RecommendationAudit, attribute: AttributeLists, measure: str, limit: float
) -> str | None:
    """Say how lists could keep to the limit on a gap without being fair."""
    gap = getattr(attribute, measure).value
    if gap is None or gap > limit:
        return None
    for row in attribute.by_group:
        if row.group == UNKNOWN or row.n_nodes < MIN_ROWS:
            continue
        if row.n_sources == 0:
            return f"No member of the group {row.group!r} has a list."
        if row.n_sources < min(MIN_ROWS, row.n_nodes / 2):
            return (
                f"The {row.n_nodes:,} members of the group {row.group!r} have only "
                f"{counted(row.n_sources, 'list')}, too few to judge."
            )
    if measure == "cross_gap" and audit.n_pairs < 2 * audit.n_sources:
        return "Most entries are first places, which this measure takes as given."
    if audit.reliability is None:
        return None
    if audit.reliability < MIN_RELIABILITY:
        return (
            f"The probabilities explain under {MIN_RELIABILITY:.0%} of the variation in the "
            "group, so any lists would look even."
        )
    return too_blurred(gap, audit.reliability, limit, n_ends=2 if measure in _CROSS_GAPS else 1)


def _recall_losses(findings: ListComparison) -> Iterator[_Measured]:
    """Yield each attribute's largest loss of a group, among those that chance does not explain."""
    before = None if findings.before is None else findings.before.accuracy
    if findings.change is None or before is None:
        return
    objection = None
    if before.n_hits < MIN_ROWS:
        objection = f"The earlier lists have {counted(before.n_hits, 'hit')}, under {MIN_ROWS}."
    for attribute in findings.after.attributes:
        changes = [each for each in findings.change.recall if each.attribute == attribute.attribute]
        losses = {
            each.group: each.loss
            for each in changes
            if each.loss is not None and each.margin is not None and each.loss > each.margin
        }
        group = max(losses, key=losses.__getitem__, default=None)
        value = max(losses.values(), default=0.0) if changes else None
        coverage = Coverage.of(sum(each.n_sources for each in changes), before.n_sources)
        yield _Measured(value, coverage, "tested lists", attribute.attribute, group, objection)
