"""What a report says, whichever way it is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from fairweave.audit import Findings

if TYPE_CHECKING:
    from fairweave.audit import (
        AssignAudit,
        Check,
        ClusterAudit,
        FitAudit,
        GraphAudit,
        GraphDiagnosis,
        HeldOutAudit,
        ItemAudit,
        LinkAudit,
        ListComparison,
        ListsAudit,
        ListTest,
    )
    from fairweave.preprocessing import Decision

# The fields of a LinkAudit that measure the gap which each criterion closes.
CRITERION_GAPS = {
    "independence": ("ks",),
    "separation": ("fnr", "tnr"),
    "sufficiency": ("sufficiency",),
}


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
class ClusterReport(Findings):
    """A fair clustering of a table, or a network of `pairs`. `settings` are the estimator's."""

    kind: ClassVar[str] = "cluster"
    table: TableSummary
    settings: dict[str, Any]
    findings: FitAudit
    warnings: tuple[str, ...]
    pairs: PairsSummary | None = None


@dataclass(frozen=True)
class ClusterAuditReport(Findings):
    """The audit of another tool's cluster labels, and the limits that the user set."""

    kind: ClassVar[str] = "audit clusters"
    table: TableSummary
    findings: ClusterAudit
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class AssignReport:
    """New rows in the clusters of a saved model."""

    kind: ClassVar[str] = "assign"
    table: TableSummary
    findings: AssignAudit


@dataclass(frozen=True)
class GraphReport:
    """The fair neighborhood graph of a table."""

    kind: ClassVar[str] = "graph"
    table: TableSummary
    findings: GraphAudit


@dataclass(frozen=True)
class PairsSummary:
    """A file of edges or scored pairs. The node table lacks `n_unlisted` of the `n_nodes`.

    If there are `n_items`, the nodes are users.
    """

    name: str
    n_pairs: int
    n_nodes: int
    n_unlisted: int
    notes: tuple[str, ...]
    n_items: int | None = None


@dataclass(frozen=True)
class LinkFindings:
    """What is known of a link model and its graph. `structure` is None beyond its theory."""

    held_out: HeldOutAudit
    lists: ListsAudit
    structure: GraphDiagnosis | None


@dataclass(frozen=True)
class LinksReport(Findings):
    """Fair recommendations for a graph. `settings` are the model's name and options.

    `test` and `misses` are as in a `ListsReport`.
    """

    kind: ClassVar[str] = "links"
    pairs: PairsSummary
    table: TableSummary
    settings: dict[str, Any]
    findings: LinkFindings
    test: ListTest
    misses: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ListsReport(Findings):
    """The audit of top-k lists. A command that makes lists sets its own `kind` in a subclass.

    `table` is that of the nodes or users. `test` is of a model that was also trained without some
    links, and `misses` are the rules that its lists could not meet.
    """

    kind: ClassVar[str] = "audit lists"
    pairs: PairsSummary
    table: TableSummary
    findings: ListComparison
    items: TableSummary | None = None
    test: ListTest | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    misses: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()


class RerankReport(ListsReport):
    """Lists that were chosen from a ranker's candidates, beside that ranker's own top k."""

    kind: ClassVar[str] = "rerank"


@dataclass(frozen=True)
class ScoresReport(Findings):
    """The audit of another model's scores."""

    kind: ClassVar[str] = "audit links"
    pairs: PairsSummary
    table: TableSummary
    findings: LinkAudit | ItemAudit
    warnings: tuple[str, ...]
    checks: tuple[Check, ...] = ()
    items: TableSummary | None = None


@dataclass(frozen=True)
class RepairReport:
    """Another model's scores, before and after a repair with these `settings`."""

    kind: ClassVar[str] = "repair"
    pairs: PairsSummary
    table: TableSummary
    settings: dict[str, Any]
    before: LinkAudit | ItemAudit
    after: LinkAudit | ItemAudit
    items: TableSummary | None = None


def has_probabilities(findings: Any) -> bool:
    """Say whether the table's sensitive columns held the probabilities of these findings."""
    findings = getattr(findings, "lists", findings)
    audit = getattr(findings, "fair", None) or getattr(findings, "after", findings)
    return getattr(audit, "is_expected", False) or getattr(audit, "reliability", None) is not None


# The reports that have an HTML page, and all reports.
PagedReport = ClusterReport | ClusterAuditReport | LinksReport | ListsReport | ScoresReport
Report = PagedReport | AssignReport | GraphReport | RepairReport
