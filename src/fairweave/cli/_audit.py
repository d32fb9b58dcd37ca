"""``fairweave audit clusters`` and ``fairweave audit links``, for the results of any tool."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Exit, Option

from fairweave import workflows
from fairweave.cli._console import folder_line, progress, say, show
from fairweave.cli._groups import RowWeight, UncertainGroupOptions
from fairweave.cli._help import under
from fairweave.cli._network import ScoreOptions
from fairweave.cli._options import Scheduler
from fairweave.cli._table import ReaderOptions, TablePath

CHECK_FAILED = 3

Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for the report.")]


def _finite(limit: float | None) -> float | None:
    if limit == math.inf:
        raise BadParameter("A limit must be finite.")
    return limit


def _limit(help: str, high: float | None = None) -> Any:
    heading = f"Limits (a miss gives exit status {CHECK_FAILED})"
    return under(heading)(help, min=0, max=high, metavar="X", callback=_finite)


MinCoverage = Annotated[
    float, _limit("A limit passes only if its measure covers this share of the data.", 1)
]


@dataclass(frozen=True)
class ClusterLimits:
    """The limits of ``audit clusters``."""

    min_balance: Annotated[float | None, _limit("The least Balance.", 1)] = None
    max_gap: Annotated[float | None, _limit("The largest gap from proportional, in rows.")] = None
    min_coverage: MinCoverage = 0.8


@dataclass(frozen=True)
class LinkLimits:
    """The limits of ``audit links``."""

    max_dp: Annotated[float | None, _limit("The largest gap in mean score.")] = None
    max_ks: Annotated[float | None, _limit("The largest gap between distributions.", 1)] = None
    max_fnr: Annotated[float | None, _limit("As --max-ks, among links.", 1)] = None
    max_tnr: Annotated[float | None, _limit("As --max-ks, among non-links.", 1)] = None
    max_sufficiency: Annotated[
        float | None, _limit("The largest gap in link rate at equal scores.", 1)
    ] = None
    min_auc: Annotated[float | None, _limit("The least AUC.", 1)] = None
    min_coverage: MinCoverage = 0.8


def audit_clusters(
    *,
    table: TablePath,
    groups: UncertainGroupOptions,
    separately: Annotated[
        bool, Option("--separately", help="Judge each --sensitive on its own, not intersections.")
    ] = False,
    row_weight: RowWeight = None,
    cluster: Annotated[str | None, Option(metavar="COL", help="The column of clusters.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="The file with that column, if not the table.")
    ] = None,
    noise: Annotated[
        str | None, Option(metavar="LABEL", help="The label of rows in no cluster, if not -1.")
    ] = None,
    describe: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Columns, such as an outcome, to profile apart."),
    ] = None,
    out: Out = None,
    limits: ClusterLimits,
    reader: ReaderOptions,
) -> None:
    """Measure how closely any tool's clusters mirror the population."""
    with progress():
        result = workflows.audit_clusters(
            table,
            cluster=cluster,
            labels=labels,
            noise=noise,
            row_weight=row_weight,
            intersections=not separately,
            describe=describe or (),
            out=out,
            **groups.keywords(),
            **vars(limits),
            **vars(reader),
        )
    _show_and_enforce_limits(result, out)


def audit_links(
    *,
    groups: UncertainGroupOptions,
    options: ScoreOptions,
    out: Out = None,
    limits: LinkLimits,
    scheduler: Scheduler = None,
) -> None:
    """Measure how a model's scores treat same-group and cross-group pairs."""
    with progress(scheduler):
        result = workflows.audit_links(
            out=out, **groups.keywords(), **vars(options), **vars(limits)
        )
    _show_and_enforce_limits(result, out)


def _show_and_enforce_limits(result: "workflows.AuditResult", out: Path | None) -> None:
    show(result, folder_line(result, out))
    for check in result.report.checks:
        if not check.passed:
            value = "undefined" if check.value is None else f"{check.value:.6g}"
            of = "" if check.attribute is None else f" of {check.attribute!r}"
            line = (
                f"Failed: {check.measure}{of} is {value}, and must be {check.kind} {check.limit:g}."
            )
            if check.objection:
                line = (
                    f"Failed: {check.measure}{of} is {value}, but cannot show that it is "
                    f"{check.kind} {check.limit:g}. {check.objection} "
                    "--min-coverage 0 accepts any data."
                )
            say(line, "red", stderr=True)
    failed = {check.attribute for check in result.report.checks if not check.passed}
    if None in failed and any(check.attribute for check in result.report.checks):
        say(
            "A failure that names no attribute is of the intersections. --separately drops them.",
            stderr=True,
        )
    if not result.passed:
        raise Exit(CHECK_FAILED)
