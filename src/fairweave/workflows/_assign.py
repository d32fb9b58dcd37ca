"""New rows in the clusters of a saved model."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairweave import audit, io, report
from fairweave._inputs.groups import Groups
from fairweave.cluster import FairClusterer
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath
from fairweave.io.points import ColumnOrNone, Steps, TablePoints, TableSchema
from fairweave.io.tables import TableLike, labels_frame, table_name, without_lone_labels, write_csv
from fairweave.workflows._bundles import open_bundle
from fairweave.workflows._drift import batch_drift, costs_and_sample, saved_reference
from fairweave.workflows._encoding import PointOptions
from fairweave.workflows._files import check_out_file, is_path
from fairweave.workflows._options import Names, ReadOptions, as_texts, pop_options, refuse_unknown
from fairweave.workflows._results import Result

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AssignResult(Result):
    """The clusters of new rows, with their report.

    Attributes
    ----------
    labels : polars.DataFrame
        Each row's id and cluster, in the input's order.
    """

    labels: pl.DataFrame


def assign(
    model: Any,
    table: TableLike,
    *,
    out: FilePath | None = None,
    use_groups: bool = True,
    balanced: bool = False,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    id: str | None = None,
    row_weight: ColumnOrNone = None,
    together: ColumnOrNone = None,
    apart: ColumnOrNone = None,
    keep_sensitive: bool = False,
    **options: Any,
) -> AssignResult:
    """Put new rows into the clusters of a model, and compare them with the fitted rows.

    Parameters
    ----------
    model : path-like, fairweave.io.Bundle or Pipeline
        The model file or the `bundle` from `cluster`, or a Pipeline that ends in a clusterer.
        A Pipeline knows no group columns, so name them with `sensitive`.
    table : path-like or data frame
        The new rows. Parquet is read a chunk at a time.
    out : path-like, optional
        A .csv file for the labels.
    use_groups : bool, default=True
        Use each row's group, if the table has it, which keeps the clusters close to balanced.
    balanced : bool, default=False
        Make each cluster mirror this batch, within the model's tolerance, and keep the model's
        sizes, keys and weights.
    sensitive, probabilities : str or list of str, optional
    id : str, optional
        The group and id columns, if they have other names than the model knows.
    row_weight, together, apart : str or False, optional
        Likewise the columns of weights and keys. False does without one.
    keep_sensitive : bool, default=False
        Keep the sensitive columns beside the labels.
    **options
        `images`, `file`, `embeddings` and those for reading, in docs/workflows.md.

    Returns
    -------
    AssignResult
        Its ``report.findings.drift`` says how the rows differ from the fitted ones.

    Examples
    --------
    >>> from fairweave import workflows
    >>> from fairweave.datasets import make_biased_table
    >>> old, new = make_biased_table(200, random_state=0).iter_slices(100)
    >>> bundle = workflows.cluster(old, sensitive="gender", n_clusters=2).bundle
    >>> assign(bundle, new).labels.shape
    (100, 2)
    """
    points = pop_options(options, PointOptions)
    reading = pop_options(options, ReadOptions)
    refuse_unknown(options)
    points.check()
    if balanced and not use_groups:
        no_groups = Option("use_groups", "False")
        raise OptionError(
            Option("balanced"), " needs the groups, so it cannot go with ", no_groups, "."
        )
    check_out_file(out, [model, table, points.embeddings], [".csv"])

    model_name = Path(model).name if is_path(model) else "the model"
    _log.info("Reading %s and %s", model_name, table_name(table))
    bundle = open_bundle(model, FairClusterer, "cluster")
    steps = Steps.of(bundle)
    clusterer = steps.model
    if getattr(clusterer, "assigner_", None) is None:
        raise InputError("The model cannot place new rows. Fit it on a table of features.")
    reference = saved_reference(bundle)
    rows = io.read_new_rows(
        table,
        bundle,
        sensitive=as_texts(sensitive),
        probabilities=as_texts(probabilities),
        id=id,
        balanced=balanced,
        row_weight=row_weight,
        together=together,
        apart=apart,
        **vars(points),
        **vars(reading),
    )
    schema = TableSchema.of(bundle)
    if balanced and rows.groups is None and not bundle.sensitive:
        raise InputError(
            Option("balanced"),
            " needs the groups. Name their column with ",
            Option("sensitive"),
            ".",
        )
    if balanced and rows.groups is None:
        lack = f"{table_name(table)!r} lacks {' & '.join(bundle.sensitive)!r}"
        option = Option("probabilities" if schema.grouping.probabilities else "sensitive")
        advice = "Add it, or give its name with ", option, "."
        raise InputError(Option("balanced"), f" needs the groups, and {lack}. ", *advice)

    _log.info("Placing all %s rows", f"{rows.n_rows:,}")
    costs, sample = costs_and_sample(clusterer, rows)
    new_groups = _unseen_groups(clusterer, rows.groups)
    labels_by_rule = _assign_by_each_rule(clusterer, costs, rows, new_groups, balanced)
    if balanced:
        rule = "balanced"
    elif use_groups and "with_groups" in labels_by_rule:
        rule = "with_groups"
    else:
        rule = "without_groups"
    notes = list(rows.notes)
    if not balanced:
        notes += _notes_on_batch_constraints(clusterer, schema)
    shown = rows.groups
    if shown is not None and shown.probabilities is None:
        fitted = {label for labels in clusterer.assigner_.group_labels for label in labels}
        shown = without_lone_labels(shown, notes, keep=fitted, word="new")
    findings = audit.audit_assignment(
        labels_by_rule,
        rule,
        groups=shown,
        n_clusters=costs.shape[1],
        new_groups=_unseen_groups(clusterer, shown),
        sample_weight=rows.rules.sample_weight,
        intersections=clusterer.intersections,
        drift=batch_drift(reference, steps.encoder, rows, sample, labels_by_rule, rule),
    )

    kept = rows.sensitive_columns() if keep_sensitive else []
    labels = labels_frame(rows.ids, labels_by_rule[rule], kept)
    if out is not None:
        io.write_output(out, partial(write_csv, labels))
    summary = report.TableSummary(
        table_name(table), rows.n_rows, rows.group_columns, rows.id_column, tuple(notes), ()
    )
    written = () if out is None else (Path(out),)
    return AssignResult(
        report=report.AssignReport(summary, findings), labels=labels, written=written
    )


def _notes_on_batch_constraints(model: FairClusterer, schema: TableSchema) -> list[str]:
    """Return a note on the model's constraints that no row can keep on its own."""
    columns = schema.rule_columns
    has_sizes = model.size_min is not None or model.size_max is not None
    unkept = ["the sizes"] if has_sizes else []
    if columns.together:
        unkept.append(f"rows together by {columns.together!r}")
    if columns.apart:
        unkept.append(f"rows apart by {columns.apart!r}")
    if not unkept:
        return []
    return [
        f"Rows are placed one by one, which does not keep {' or '.join(unkept)}. --balanced does."
    ]


def _unseen_groups(model: Any, groups: Groups | None) -> dict[str, int]:
    """Return the number of rows in each group that the model was not fitted on."""
    if groups is None:
        return {}
    known = set(model.assigner_.group_labels)
    each_group = zip(groups.names, groups.group_labels, groups.sizes.tolist(), strict=True)
    return {name: size for name, labels, size in each_group if size and labels not in known}


def _assign_by_each_rule(
    model: Any, costs: np.ndarray, rows: TablePoints, new_groups: dict[str, int], balanced: bool
) -> dict[str, np.ndarray]:
    """Return the labels by each rule that applies, so that the report can compare them."""
    assigner = model.assigner_
    groups = rows.groups
    labels = {"without_groups": assigner.assign(costs, None)}
    if groups is not None and len(new_groups) < len(groups.names):
        labels["with_groups"] = assigner.assign(costs, groups)
    if balanced:
        labels["balanced"] = model.assign_balanced(costs, groups, rows.rules.encoded(rows.n_rows))
    return labels
