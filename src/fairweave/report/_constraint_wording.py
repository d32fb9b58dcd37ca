"""What was asked of the clusters, and whether the labels keep it, in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from fairweave._inputs.wording import counted

if TYPE_CHECKING:
    from fairweave.audit import AssignAudit, ClusterAudit, Guarantee, KeyCheck, SizeCheck
    from fairweave.report._cluster_wording import Noun


class Statement(NamedTuple):
    """One constraint: its name, whether the labels keep it, and what they show."""

    title: str
    is_kept: bool
    text: str


def statements(audit: ClusterAudit, noun: Noun) -> list[Statement]:
    """Return a statement on each constraint that was asked."""
    checks = audit.constraints
    found = []
    if checks.guarantee and any(each.proportionality_gap is not None for each in audit.judged):
        found.append(_guarantee(checks.guarantee, audit, noun))
    if checks.sizes:
        found.append(_sizes(checks.sizes, audit, noun))
    if keys := checks.together:
        outcome = f"each lies within one {noun.one}"
        found.append(_keys("Together", keys, noun, outcome, f"split between {noun.many}"))
    if keys := checks.apart:
        outcome = f"no two of a set share a {noun.one}"
        found.append(_keys("Apart", keys, noun, outcome, f"with two in the same {noun.one}"))
    return found


def _guarantee(found: Guarantee, audit: ClusterAudit, noun: Noun) -> Statement:
    count = "expected count" if audit.is_expected else "count"
    count = f"weighted {count}" if audit.is_weighted else count
    scope = ""
    if audit.attributes:
        scope = ", for each attribute on its own"
        scope += " and for their combinations" if audit.intersections else ""
    allowed = "1 row" if found.allowance == 1 else f"{found.allowance:,g} rows"
    beyond = ""
    if found.tolerance:
        allowed += f" plus {100 * found.tolerance:g}%"
        beyond = " beyond the tolerance"
    text = (
        f"Each group's {count} in each {noun.one} may differ from proportional "
        f"by less than {allowed}{scope}. "
    )
    if audit.is_weighted or audit.constraints.together:
        unit = "set that stays together" if audit.constraints.together else "row"
        size = "heaviest" if audit.is_weighted else "largest"
        amount = "weight" if audit.is_weighted else "size"
        text += f"That bound is {'twice ' * audit.is_expected}the {amount} of the {size} {unit}. "
    if found.is_kept:
        # A gap just under the bound must not be rounded up to it.
        text += f"The furthest is off by {min(found.gap, found.allowance - 0.01):,.2f}{beyond}."
    else:
        text += f"These {noun.many} miss that: the furthest is off by {found.gap:,.2f}{beyond}."
    return Statement("Mix of groups", found.is_kept, text)


def _sizes(found: SizeCheck, audit: ClusterAudit, noun: Noun) -> Statement:
    low, high = found.size_min, found.size_max
    if isinstance(low, tuple) or isinstance(high, tuple):
        asked = f"Each {noun.one} has its own limits on its {noun.members}."
    else:
        if low and high:
            limits = _span(low, high)
        else:
            limits = f"at least {low:,}" if low else f"at most {high:,}"
        asked = f"Each {noun.one} must have {limits} {noun.members}."
    text = f"{asked} They have {_span(min(audit.sizes), max(audit.sizes))}."
    if found.n_outside:
        text += f" Outside the limits: {found.n_outside:,} of {len(audit.sizes):,}."
    return Statement("Sizes", not found.n_outside, text)


def _span(low: int, high: int) -> str:
    if low == high:
        return f"{low:,}"
    return f"{low:,} {'or' if high == low + 1 else 'to'} {high:,}"


def _keys(title: str, found: KeyCheck, noun: Noun, kept: str, broken: str) -> Statement:
    asked = (
        f"{found.n_rows:,} {noun.members}, in {counted(found.n_keys, 'set')} with the same key, "
        f"must stay {title.lower()}"
    )
    if found.n_broken:
        return Statement(title, False, f"{asked}. Sets {broken}: {found.n_broken:,}.")
    return Statement(title, True, f"{asked}, and {kept}.")


def basis(audit: ClusterAudit | AssignAudit) -> list[str]:
    """Say that the figures are expectations, or weighted, if they are."""
    sentences = []
    if audit.is_expected:
        sentences += [
            "The figures on groups are expectations, from each row's probabilities.",
            "The true counts may differ: by chance, and further if the probabilities are "
            "less accurate in some clusters than in others.",
        ]
    if (reliability := getattr(audit, "reliability", None)) is not None:
        sentences.append(
            f"The probabilities explain {reliability:.0%} of the variation in the group. "
            "The lower that is, the more of a true difference they can hide."
        )
    if audit.is_weighted:
        has_profiles = getattr(audit, "profiles", None)
        weighted = "The groups' shares and the profiles" if has_profiles else "The groups' shares"
        sentences += [
            f"{weighted} are weighted.",
            "Gaps are in rows of average weight. Sizes count rows, whatever their weight.",
        ]
    return sentences
