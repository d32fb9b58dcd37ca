"""The audit of any tool's clusters."""

import logging
from typing import Any

from fairweave import audit, report
from fairweave._inputs.options import BOOLEAN, check_options
from fairweave.errors import Option, OptionError
from fairweave.io import FilePath
from fairweave.io.tables import TableLike, read_labels, read_row_weights, table_name
from fairweave.workflows._cluster_names import without_personal_names
from fairweave.workflows._described import described_columns, with_described
from fairweave.workflows._files import check_out_folder, write_folder
from fairweave.workflows._limits import MIN_COVERAGE, Limit, check_limits, compare_with_limits
from fairweave.workflows._options import (
    Names,
    ReadOptions,
    as_texts,
    pop_groups,
    pop_options,
    refuse_unknown,
)
from fairweave.workflows._results import AuditResult
from fairweave.workflows._warnings import recorded_warnings

_log = logging.getLogger("fairweave")


def audit_clusters(
    table: TableLike,
    *,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    row_weight: str | None = None,
    intersections: bool = True,
    describe: Names = (),
    profiles: bool = True,
    cluster: str | None = None,
    labels: TableLike | None = None,
    id: str | None = None,
    noise: int | str | None = None,
    out: FilePath | None = None,
    min_balance: float | None = None,
    max_gap: float | None = None,
    min_coverage: float = MIN_COVERAGE,
    **options: Any,
) -> AuditResult:
    """Measure how closely any tool's clusters mirror the population.

    Parameters
    ----------
    table : path-like or data frame
    sensitive : str or list of str
        The group columns. Each is measured on its own, and so are their intersections.
    probabilities : list of str, optional
        In place of `sensitive`, a column for each group with each row's probability of it.
    row_weight : str, optional
        The column of the rows' weights.
    intersections : bool, default=True
        False leaves the intersections out of the finding and the limits.
    describe : str or list of str, optional
        Columns, such as an outcome, to profile apart. They give no cluster its name.
    profiles : bool, default=True
        False skips the profiles and proxies of the table's columns, unless some are described.
    cluster : str, optional
        The column of clusters. By default the one that is named like "cluster".
    labels : path-like or data frame, optional
        The table with that column, if `table` does not have it.
    id : str, optional
        The column by which `labels` joins `table`.
    noise : int or str, optional
        The label of rows in no cluster. By default -1, as in `fairweave.audit_clusters`.
    out : path-like, optional
        A folder for ``report.html`` and ``report.json``.
    min_balance, max_gap : float, optional
        Limits on the Balance, and on the largest gap from proportional in rows. They apply to each
        attribute, and to the `intersections`.
    min_coverage : float, default=0.8
        A limit passes only if this share of the rows have a known group and a cluster, and this
        share of each group's rows have a cluster.
    **options
        Those for groups and for reading, in docs/workflows.md.

    Returns
    -------
    AuditResult
        A missed limit raises nothing: see `passed`.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"sex": list("fmfmff"), "cluster": [0, 0, 1, 1, 1, 1]})
    >>> result = audit_clusters(table, sensitive="sex", min_balance=0.5)
    >>> round(result.report.findings.balance, 2), result.passed
    (0.33, False)
    """
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    reading = pop_options(options, ReadOptions)
    refuse_unknown(options)
    limits = [
        Limit("min_balance", "balance", min_balance, highest=1),
        Limit("max_gap", "proportionality_gap", max_gap),
    ]
    check_options({"profiles": BOOLEAN}, profiles=profiles)
    check_limits(limits, min_coverage)
    check_out_folder(out, [table, labels])

    with recorded_warnings() as warnings:
        _log.info("Reading %s", table_name(table))
        clusters, rows = read_labels(
            table, labels, sensitive=sensitive, cluster=cluster, id=id, **vars(reading)
        )
        notes = list(rows.notes)
        clusters = without_personal_names(clusters, rows.frame, noise, notes)
        groups, grouping = grouping.learn(rows, sensitive, notes)
        group_columns = grouping.columns_of(groups)
        id_column = id and rows.column(id)
        weight_column = row_weight and rows.column(row_weight)
        cluster_column = clusters.name if labels is None else None
        described = described_columns(rows, as_texts(describe), [*group_columns, id_column])
        set_aside = {id_column, weight_column, cluster_column}
        if refused := set_aside.intersection(described):
            reason = "which holds the clusters or the weights"
            raise OptionError(Option("describe"), f" names {refused.pop()!r}, {reason}.")
        findings = audit.audit_clusters(
            clusters,
            sensitive_features=groups,
            sample_weight=read_row_weights(rows, row_weight),
            intersections=intersections,
            noise=noise,
            table=rows.frame.drop(filter(None, set_aside)) if profiles or described else None,
            describe=described,
            people=rows.cells[id_column] if id_column else None,
        )

    summary = report.TableSummary(
        table_name(table), len(clusters), group_columns, id_column, tuple(notes), ()
    )
    summary = with_described(summary, described, findings)
    checks = compare_with_limits(findings, limits, min_coverage)
    content = report.ClusterAuditReport(summary, findings, checks=checks, warnings=tuple(warnings))
    return AuditResult(report=content, written=write_folder(out, content).written)
