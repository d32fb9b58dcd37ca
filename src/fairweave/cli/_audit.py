"""``fairweave audit clusters`` and ``fairweave audit links``, for the results of any tool."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from fairweave import workflows
from fairweave.cli._console import progress
from fairweave.cli._groups import RowWeight, UncertainGroupOptions
from fairweave.cli._limits import MinCoverage, Out, limit, show_and_enforce_limits
from fairweave.cli._network import ItemOptions, ScoreOptions
from fairweave.cli._options import Scheduler
from fairweave.cli._table import ReaderOptions, TablePath


@dataclass(frozen=True)
class ClusterLimits:
    """The limits of ``audit clusters``."""

    min_balance: Annotated[float | None, limit("The least Balance.", 1)] = None
    max_gap: Annotated[float | None, limit("The largest gap from proportional, in rows.")] = None
    min_coverage: MinCoverage = 0.8


@dataclass(frozen=True)
class LinkLimits:
    """The limits of ``audit links``."""

    max_dp: Annotated[float | None, limit("The largest gap in mean score.")] = None
    max_ks: Annotated[float | None, limit("The largest gap between distributions.", 1)] = None
    max_fnr: Annotated[float | None, limit("As --max-ks, among links.", 1)] = None
    max_tnr: Annotated[float | None, limit("As --max-ks, among non-links.", 1)] = None
    max_sufficiency: Annotated[
        float | None, limit("The largest gap in link rate at equal scores.", 1)
    ] = None
    min_auc: Annotated[float | None, limit("The least AUC.", 1)] = None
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
            profiles=out is not None,  # Only the files show them.
            out=out,
            **groups.keywords(),
            **vars(limits),
            **vars(reader),
        )
    show_and_enforce_limits(result, out)


def audit_links(
    *,
    groups: UncertainGroupOptions,
    options: ScoreOptions,
    sides: ItemOptions,
    directed: Annotated[
        bool, Option("--directed", help="A pair runs from its source to its target.")
    ] = False,
    as_scores: Annotated[
        bool, Option("--as-scores", help="Measure the scores even if the file holds ranked lists.")
    ] = False,
    out: Out = None,
    limits: LinkLimits,
    scheduler: Scheduler = None,
) -> None:
    """Measure how a model's scores treat same-group and cross-group pairs."""
    with progress(scheduler):
        result = workflows.audit_links(
            directed=directed,
            as_scores=as_scores,
            out=out,
            **groups.keywords(),
            **vars(options),
            **vars(sides),
            **vars(limits),
        )
    show_and_enforce_limits(result, out)
