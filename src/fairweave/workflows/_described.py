"""The columns that describe the clusters in a report, and never shape them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairweave import audit
from fairweave._inputs.wording import listed
from fairweave.errors import Option, OptionError
from fairweave.io.tables import Table
from fairweave.report import TableSummary

MOST_NODE_COLUMNS = 100


def described_columns(table: Table, describe: Sequence[str], keys: Sequence[Any]) -> list[str]:
    """Return the table's own names for `describe`. `keys` are its groups, ids and keys."""
    names = list(dict.fromkeys(table.columns(describe)))
    if refused := [name for name in names if name in keys]:
        raise OptionError(
            Option("describe"),
            f" names {refused[0]!r}, which is a group or an id, or holds keys or weights.",
        )
    return names


def node_columns(
    table: Table, keys: Sequence[str | None], described: Sequence[str], exclude: Sequence[str]
) -> tuple[pl.DataFrame | None, tuple[str, ...]]:
    """Return the columns of a node table that the report profiles, and a note on any others.

    `keys` are the columns that it never shows, such as the ids.
    """
    left_out = {*keys, *table.columns(exclude)}
    names = [name for name in table.frame.columns if name not in left_out]
    kept = list(dict.fromkeys([*names[:MOST_NODE_COLUMNS], *described]))
    note = f"Profiles and proxies cover the first {MOST_NODE_COLUMNS} of {len(names):,} columns."
    return table.frame[kept] if kept else None, (note,) if len(kept) < len(names) else ()


def with_described(
    summary: TableSummary, described: Sequence[str], findings: "audit.ClusterAudit"
) -> TableSummary:
    """Say in the summary which columns only describe, and which of them could not."""
    change: Any = {"action": "described only", "reason": "it does not shape the clusters"}
    columns = tuple(
        decision | change if decision["column"] in described else decision
        for decision in summary.columns
    )
    notes = summary.notes
    profiled = {profile.column for profile in findings.described}
    if missing := [name for name in described if name not in profiled]:
        notes += (
            f"The report cannot describe by {listed(missing)}: that needs values that vary, "
            f"and figures that rest on at least {audit.MIN_ROWS} rows.",
        )
    return replace(summary, columns=columns, notes=notes)
