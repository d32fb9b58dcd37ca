"""The findings on a batch of new rows, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from fairweave.report._constraint_wording import basis
from fairweave.report._coverage import covered
from fairweave.report._formatting import figure, join_first, shortened
from fairweave.report._terminal_drift import drift_findings
from fairweave.report._terminal_parts import figure_table, plain

if TYPE_CHECKING:
    from fairweave.audit import AssignAudit


class _Wording(NamedTuple):
    """A rule for assigning new rows, as a row's title and as the end of "Rows were assigned"."""

    title: str
    phrase: str


RULES = {
    "with_groups": _Wording("With the group", "by their features and their group"),
    "without_groups": _Wording("Without the group", "by their features alone, without the group"),
    "balanced": _Wording(
        "As a balanced batch", "together, so that each cluster mirrors this batch"
    ),
}


def assign_findings(audit: AssignAudit) -> Iterator[RenderableType]:
    """Draw how new rows were assigned, the Balance that each rule gives, and any drift."""
    used = audit.rule
    yield plain(f"Rows were assigned {RULES[used].phrase}.", "bold")
    if audit.new_groups:
        new_groups = [f"{shortened(name)} ({size:,})" for name, size in audit.new_groups.items()]
        remark = ", whose rows go by their features alone" if used == "with_groups" else ""
        yield plain(f"Groups that are new to the model{remark}: {join_first(new_groups)}.")
    sizes = [f"{size:,} in cluster {cluster}" for cluster, size in enumerate(audit.sizes) if size]
    yield plain(f"Rows: {join_first(sizes, '; ')}.")
    if audit.balance:
        balance_heading = f"Balance (ceiling: {figure(audit.balance_ceiling)})"
        table = figure_table("Assigning", balance_heading, "Largest gap, in rows")
        for rule, wording in RULES.items():
            if rule in audit.balance:
                title = f"{wording.title} (used)" if rule == used else wording.title
                gap = figure(audit.proportionality_gap[rule], ",.2f")
                table.add_row(title, figure(audit.balance[rule]), gap)
        yield Text()
        yield table
        if audit.is_separate:
            yield plain("Each figure is that of the worst single attribute.")
        if sentences := basis(audit):
            yield plain(" ".join(sentences))
    if audit.coverage is not None and audit.coverage.is_partial:
        known = covered(audit.coverage, "rows")
        yield plain(f"The group is known for {known}. Balance leaves out the rest.")
    yield Text()
    yield from drift_findings(audit.drift)
