"""The limits of `audit links`, held against the gaps of each attribute."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave._inputs.wording import counted
from fairweave.audit import (
    MIN_RELIABILITY,
    MIN_ROWS,
    Check,
    Estimate,
    ItemAudit,
    ItemGap,
    LinkAudit,
)
from fairweave.io.networks import ScoreFile
from fairweave.workflows._limits import Limit, too_blurred, too_few
from fairweave.workflows._list_files import MIN_LISTS

# The least cross-group share of the audited pairs, relative to that of all pairs. A sample that
# is half random non-links has at least 0.5, even if no link crosses groups.
_LEAST_MIXING = 0.4
_LEAST_MIXING_OF_LISTS = 0.9
_USE_AUDIT_LISTS = (
    "The bias may lie in the pairs that were left out: audit lists with `fairweave audit lists`."
)


def check_scores(
    findings: LinkAudit | ItemAudit,
    limits: list[Limit],
    min_coverage: float,
    file: ScoreFile | None,
) -> tuple[Check, ...]:
    """Return a `Check` for each limit that was set and each attribute. None passes on thin data.

    Nor does a gap pass if the pairs of `file` may be lists. None takes the pairs as they are.
    """
    limits = [limit for limit in limits if limit.value is not None]
    if not limits or min_coverage == 0:
        file = None
    list_length = None if file is None else _list_length(file)
    checks: list[Check] = []
    for limit in limits:
        if limit.measure == "auc":
            objection = _too_thin(findings, findings.auc, min_coverage)
            checks.append(_check(limit, findings.auc, objection))
        elif isinstance(findings, ItemAudit):
            checks += _check_items(findings, limit, min_coverage, list_length)
        else:
            for audit in findings.judged:
                gap = getattr(audit, limit.measure)
                objection = _objection_to_gap(audit, gap, limit, min_coverage)
                if file is not None and gap.value is not None:
                    objection = objection or _too_segregated(audit, list_length)
                checks.append(_check(limit, gap, objection, attribute=audit.attribute))
    return tuple(checks)


def _check(limit: Limit, found: Estimate, objection: str | None, **subject: Any) -> Check:
    bound = float(limit.value or 0)
    check = Check.of(limit.measure, found.value, bound, limit.kind, found.coverage, objection)
    return replace(check, **subject)


def _check_items(
    audit: ItemAudit, limit: Limit, min_coverage: float, list_length: int | None
) -> Iterator[Check]:
    """Check the gap over all item groups, and then the one item group that stands out most."""
    for gaps in audit.attributes:
        attribute = gaps.attribute if len(audit.attributes) > 1 else None
        gap: ItemGap = getattr(gaps, limit.measure)
        objection = _objection_to_item_gap(audit, gap, limit, min_coverage)
        if list_length is not None and gap.value is not None:
            objection = f"Most users have {list_length:,} pairs, as in lists. {_USE_AUDIT_LISTS}"
        yield _check(limit, gap, objection, attribute=attribute)
        if gap.standouts:
            worst = gap.standouts[0]
            of_one = limit._replace(measure=f"{limit.measure}_of_one_item")
            yield _check(of_one, Estimate(worst.low), None, attribute=attribute, group=worst.item)


def _too_thin(audit: LinkAudit | ItemAudit, found: Estimate, min_coverage: float) -> str | None:
    """Say why a figure that is defined rests on too little."""
    if found.value is None or found.coverage is None or min_coverage == 0:
        return None
    if audit.has_constant_scores:
        return "Every pair has the same score."
    if (n_pairs := found.n_smaller_side or 0) < MIN_ROWS:
        return f"One side of the comparison has {counted(n_pairs, 'pair')}, under {MIN_ROWS}."
    return too_few(found.coverage, "pairs", min_coverage)


def _objection_to_gap(
    audit: LinkAudit, gap: Estimate, limit: Limit, min_coverage: float
) -> str | None:
    if gap.value is None or min_coverage == 0:
        return None
    if objection := _too_thin(audit, gap, min_coverage):
        return objection
    if audit.absent_groups:
        return f"No pair has a member of the group {audit.absent_groups[0]!r}."
    return _too_uncertain(gap, limit.value or 0)


def _objection_to_item_gap(
    audit: ItemAudit, gap: ItemGap, limit: Limit, min_coverage: float
) -> str | None:
    """Say how the pairs are too few to show a gap. With the noise taken out, it could read 0."""
    if gap.value is None or gap.high is None or min_coverage == 0:
        return None
    for group in gap.by_group:
        if group.value is None or group.coverage is None:
            return f"No item has enough pairs of the group {group.group!r} and of others."
        if objection := too_few(group.coverage, f"pairs of {group.group!r}", min_coverage):
            return objection
    if gap.value <= (limit.value or 0) < gap.high:
        return f"These pairs are too few to rule out a gap of {gap.high:.3g}."
    return _too_thin(audit, gap, min_coverage)


def _too_uncertain(gap: Estimate, limit: float) -> str | None:
    """Say how a gap between uncertain groups may keep to its limit only by their uncertainty."""
    if gap.value is None or gap.reliability is None or gap.value > limit:
        return None
    if gap.reliability < MIN_RELIABILITY:
        return (
            "The probabilities hardly tell same-group from cross-group pairs: their reliability "
            f"is {gap.reliability:.3f}, under {MIN_RELIABILITY}."
        )
    return too_blurred(gap.value, gap.reliability, limit)


def _too_segregated(audit: LinkAudit, list_length: int | None) -> str | None:
    """Say how the choice of pairs already keeps groups apart, which no gap in scores can show."""
    if audit.same.n_links is not None and list_length is None:
        return None
    n_same, n_cross = (pairs.n_pairs - (pairs.n_links or 0) for pairs in (audit.same, audit.cross))
    parity = audit.cross_share_of_all_pairs or 0
    least = _LEAST_MIXING if list_length is None else _LEAST_MIXING_OF_LISTS
    if n_cross >= least * parity * (n_same + n_cross):
        return None
    pairs = "pairs" if audit.same.n_links is None else "non-links"
    return (
        f"Only {n_cross / (n_same + n_cross):.0%} of these {pairs} cross groups, against "
        f"{parity:.0%} of all pairs. {_USE_AUDIT_LISTS}"
    )


def _list_length(file: ScoreFile) -> int | None:
    """Return k if most sources have k rows, in any order, and those hold under half the targets."""
    n_rows = np.zeros(len(file.nodes.ids), np.int64)
    for sources, counts in file.scored.map(_count_sources, None):
        n_rows[sources] += counts
    n_sources_by_length = np.bincount(n_rows[n_rows > 0])
    k = int(n_sources_by_length.argmax())
    is_usual = n_sources_by_length[k] >= max(MIN_LISTS, n_sources_by_length.sum() / 2)
    return k if is_usual and 1 < k < len(file.sides.targets.ids) / 2 else None


def _count_sources(_: None, block: ScoredBlock) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(block.pairs[:, 0], return_counts=True)
