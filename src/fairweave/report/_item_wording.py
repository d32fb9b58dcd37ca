"""Sentences on the audit of scores for items, for both the terminal and the page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave._inputs.wording import counted
from fairweave.report._coverage import covered
from fairweave.report._formatting import shortened

if TYPE_CHECKING:
    from fairweave.audit import AttributeGaps, ItemAudit, ItemGap, Standout

GAP_NAMES = {
    "ks": "independence",
    "fnr": "separation on links",
    "tnr": "separation on non-links",
    "sufficiency": "sufficiency",
}


def unit(audit: ItemAudit) -> str:
    """Return what the gaps are measured within."""
    return "item" if audit.n_item_groups is None else "item group"


def measured_gaps(audit: ItemAudit, gaps: AttributeGaps) -> dict[str, ItemGap]:
    """Return the gaps that the labels allow, by their names in words."""
    names = GAP_NAMES if audit.has_labels else ["ks"]
    return {GAP_NAMES[name]: getattr(gaps, name) for name in names}


def standout(found: Standout) -> str:
    """Return words on one item group that stands out."""
    direction = "higher" if found.is_favored else "lower"
    return (
        f"“{shortened(found.item)}” scores {direction} for “{shortened(found.group)}”: "
        f"by {found.value:.2f}, and by at least {found.low:.2f} beyond chance"
    )


def caveats(audit: ItemAudit, gaps: AttributeGaps) -> list[str]:
    """Say which pairs the gaps of one attribute leave out."""
    shares = [
        f"{name} {covered(gap.coverage, 'pairs')}"
        for name, gap in measured_gaps(audit, gaps).items()
        if gap.coverage and gap.coverage.is_partial
    ]
    if not shares:
        return []
    return [
        f"The gaps cover: {'; '.join(shares)}.",
        f"The rest are of an unknown or tiny group, or their {unit(audit)} has too few to compare.",
    ]


def sampling(audit: ItemAudit) -> list[str]:
    """Say whether the figures rest on a sample, and whether there could be any gap."""
    sentences = []
    if audit.n_measured_pairs < audit.n_pairs:
        n_pairs = counted(audit.n_measured_pairs, "pair")
        sentences.append(f"The figures rest on a sample of {n_pairs}.")
    if audit.has_constant_scores:
        sentences.append("Every pair has the same score, so the scores can show no gap.")
    return sentences
