"""``fairweave audit clusters`` and ``fairweave audit links``, for the results of any tool."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Exit, Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._groups import GroupOptions
from fairweave.cli._help import under
from fairweave.cli._network import ScoreOptions, load_scores
from fairweave.cli._options import Scheduler
from fairweave.cli._results import REPORTS, write_folder
from fairweave.cli._table import ReaderOptions, TablePath

if TYPE_CHECKING:
    from fairweave.audit import Check

CHECK_FAILED = 3
# The field of the audit behind each option.
MEASURES = {"gap": "proportionality_gap"}

Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for the report.")]


def _finite(limit: float | None) -> float | None:
    if limit == math.inf:
        raise BadParameter("A limit must be finite.")
    return limit


def _limit(help: str, high: float | None = None) -> Any:
    heading = f"Limits (a miss gives exit status {CHECK_FAILED})"
    return under(heading)(help, min=0, max=high, metavar="X", callback=_finite)


@dataclass(frozen=True)
class ClusterLimits:
    """Each field is "min_" or "max_" and a measure of `ClusterAudit`."""

    min_balance: Annotated[float | None, _limit("The least Balance.", 1)] = None
    max_gap: Annotated[float | None, _limit("The largest gap from proportional, in rows.")] = None


@dataclass(frozen=True)
class LinkLimits:
    """Each field is "min_" or "max_" and a measure of `LinkAudit`."""

    max_dp: Annotated[float | None, _limit("The largest gap in mean score.")] = None
    max_ks: Annotated[float | None, _limit("The largest gap between distributions.", 1)] = None
    max_fnr: Annotated[float | None, _limit("As --max-ks, among links.", 1)] = None
    max_tnr: Annotated[float | None, _limit("As --max-ks, among non-links.", 1)] = None
    max_sufficiency: Annotated[
        float | None, _limit("The largest gap in link rate at equal scores.", 1)
    ] = None
    min_auc: Annotated[float | None, _limit("The least AUC.", 1)] = None


def audit_clusters(
    *,
    table: TablePath,
    groups: GroupOptions,
    cluster: Annotated[str | None, Option(metavar="COL", help="The column of clusters.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="The file with that column, if not the table.")
    ] = None,
    out: Out = None,
    limits: ClusterLimits,
    reader: ReaderOptions,
) -> None:
    """Measure how closely any tool's clusters mirror the population."""
    grouping = groups.grouping()
    with progress() as warnings:
        from fairweave import io, report

        if out is not None:
            io.check_output(out, inputs=[table, labels or table], folder=True, names=REPORTS)
        logging.getLogger("fairweave").info("Reading %s", table.name)
        found, rows = io.read_labels(
            table, labels, sensitive=groups.sensitive, cluster=cluster, **vars(reader)
        )
        notes = list(rows.notes)
        members, _ = grouping.learn(rows, groups.sensitive, notes)

        from fairweave import audit

        id = reader.id and rows.column(reader.id)
        others = rows.frame.drop(filter(None, [id, None if labels else found.name]))
        findings = audit.audit_clusters(found, sensitive_features=members, table=others)
        summary = report.TableSummary(table.name, len(found), members.columns, id, (*notes,), ())
        result = report.ClusterAuditReport(
            summary, findings, checks=_checks(findings, limits), warnings=tuple(warnings)
        )
        written = write_folder(out, result)
    _conclude(result, written)


def audit_links(
    *, options: ScoreOptions, out: Out = None, limits: LinkLimits, scheduler: Scheduler = None
) -> None:
    """Measure how a model's scores treat same-group and cross-group pairs."""
    from fairweave._compute.workers import use_dask

    grouping = options.grouping()
    with progress() as warnings, use_dask(scheduler):
        from fairweave import io, report

        if out is not None:
            io.check_output(out, inputs=[options.scores, options.nodes], folder=True, names=REPORTS)
        read, nodes, pairs = load_scores(options, options.scores, grouping)

        from fairweave import audit

        logging.getLogger("fairweave").info("Measuring the gaps")
        findings = audit.audit_link_parts(read.scored, nodes.groups)
        result = report.ScoresReport(
            pairs, nodes.table, findings, checks=_checks(findings, limits), warnings=tuple(warnings)
        )
        written = write_folder(out, result)
    _conclude(result, written)


def _checks(findings: Any, limits: Any) -> "tuple[Check, ...]":
    from fairweave.audit import Check

    checks = []
    for option, limit in vars(limits).items():
        if limit is not None:
            side, name = option.split("_")
            measure = MEASURES.get(name, name)
            found = getattr(findings, measure)
            value = getattr(found, "value", found)  # An Estimate, or the number itself.
            checks.append(
                Check.of(measure, value, limit, "at most" if side == "max" else "at least")
            )
    return tuple(checks)


def _conclude(result: Any, written: str) -> None:
    show(result, written)
    failed = [check for check in result.checks if not check.passed]
    for check in failed:
        value = "undefined" if check.value is None else f"{check.value:.6g}"
        line = f"Failed: {check.measure} is {value}, and must be {check.kind} {check.limit:g}."
        say(line, "red", stderr=True)
    if failed:
        raise Exit(CHECK_FAILED)
