"""Sentences on what the figures cover, for both the terminal and the page.

Each function returns nothing where nothing is left out. Groups' names are plain text.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from fairweave._inputs.wording import counted
from fairweave.audit import MIN_RELIABILITY, Coverage
from fairweave.report._formatting import join_first, shortened

if TYPE_CHECKING:
    from fairweave.audit import ClusterAudit, LinkAudit

MAX_GROUPS = 10


def covered(coverage: Coverage, unit: str = "") -> str:
    """Return words such as "40 of 1,000 pairs (4.0%)". Only all of them read as 100%."""
    counts = f"{coverage.n_covered:,} of {coverage.n_total:,} {unit}".rstrip()
    if coverage.share is None:
        return counts
    rounded_down = math.floor(1000 * coverage.n_covered / coverage.n_total) / 1000
    return f"{counts} ({rounded_down:.1%})"


def cluster_coverage(audit: ClusterAudit) -> list[str]:
    """Say which rows the measures of clusters leave out."""
    sentences = []
    for spread in audit.attributes or (audit,):
        if spread.n_unknown:
            what = "The group" if spread.attribute is None else f"“{shortened(spread.attribute)}”"
            rows_of = "clustered rows" if any(audit.noise_counts) else "rows"
            known = Coverage.of(sum(audit.sizes) - spread.n_unknown, sum(audit.sizes))
            sentences.append(f"{what} is known for {covered(known, rows_of)}.")
    if sentences:
        sentences.append(
            "The rest show as the group “unknown”, which the measure Balance leaves out."
        )
    if any(audit.noise_counts):
        n_clustered_by_group = map(round, map(sum, zip(*audit.row_counts, strict=True)))
        rows = zip(audit.groups, map(round, audit.noise_counts), n_clustered_by_group, strict=True)
        by_share = sorted(rows, key=lambda row: -row[1] / max(row[1] + row[2], 1))
        by_group = [
            f"{n_noise:,} of the {n_noise + n_clustered:,} in “{shortened(group)}”"
            for group, n_noise, n_clustered in by_share
            if n_noise
        ]
        n_left_out = counted(audit.coverage.n_total - sum(audit.sizes), "row")
        detail = f": {join_first(by_group, '; ', MAX_GROUPS)}" if by_group else ""
        sentences.append(f"Every figure leaves out {n_left_out} in no cluster{detail}.")
    return sentences


def score_coverage(audit: LinkAudit) -> list[str]:
    """Say which pairs the gaps between scores leave out, and whether there could be any gap."""
    sentences = _uncertain_scores(audit) if audit.is_expected else []
    if audit.coverage.is_partial:
        sentences.append(
            f"The gaps cover {covered(audit.coverage, 'pairs')}. "
            f"They leave out {audit.n_unknown_pairs:,} that have a member of unknown group."
        )
    if audit.absent_groups:
        names = [f"“{shortened(group)}”" for group in audit.absent_groups]
        sentences.append(f"No pair has a member of {join_first(names, most=MAX_GROUPS)}.")
    if audit.n_self_pairs:
        n_pairs = counted(audit.n_self_pairs, "pair")
        sentences.append(f"Every figure leaves out {n_pairs} of a node with itself.")
    if audit.has_constant_scores:
        sentences.append("Every pair has the same score, so the scores can show no gap.")
    return sentences


def _uncertain_scores(audit: LinkAudit) -> list[str]:
    """Say that the figures are expectations, and how far they may understate the gaps."""
    sentences = [
        "Groups are known only as probabilities, so the figures are expectations, "
        "and the true gaps may be larger."
    ]
    reliability = audit.ks.reliability
    if reliability is None or audit.ks.value is None:
        return sentences
    sentences.append(
        f"The probabilities explain {reliability:.0%} of which pairs are same-group "
        f"(reliability {reliability:.2f})."
    )
    if reliability < MIN_RELIABILITY:
        sentences.append("That is too little: even very unequal scores would show almost no gap.")
    else:
        points = 100 * min(audit.ks.value / reliability, 1)
        sentences.append(
            f"If the scores follow the true groups, the independence gap may be {points:.0f} "
            f"points, not {100 * audit.ks.value:.0f}. The intervals do not allow for this."
        )
    return sentences
