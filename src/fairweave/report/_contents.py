"""What a report says, whichever way it is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from fairweave.audit import FitAudit, GraphAudit
    from fairweave.preprocessing import Decision


@dataclass(frozen=True)
class TableSummary:
    """The user's table, the notes from reading it, and what became of each column."""

    name: str
    n_rows: int
    sensitive: tuple[str, ...]
    id: str | None
    notes: tuple[str, ...]
    columns: tuple[Decision, ...]


@dataclass(frozen=True)
class ClusterReport:
    """A fair clustering of a table. `settings` are the estimator's options."""

    kind: ClassVar[str] = "cluster"
    table: TableSummary
    settings: dict[str, Any]
    findings: FitAudit
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class GraphReport:
    """The fair neighborhood graph of a table."""

    kind: ClassVar[str] = "graph"
    table: TableSummary
    findings: GraphAudit


Report = ClusterReport | GraphReport
