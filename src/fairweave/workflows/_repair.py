"""The repair of any model's link scores."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairweave import io, report
from fairweave._inputs.groups import Groups
from fairweave._inputs.items import Items
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.networks import ScoreFile, columns_with_groups
from fairweave.io.points import grouping_to_extras, saved_grouping
from fairweave.io.tables import TableLike
from fairweave.links import ScoreRepair
from fairweave.workflows._bundles import check_same_columns, open_bundle, origin_name
from fairweave.workflows._files import (
    check_model_file,
    check_out_file,
    check_outside_input_folders,
    paths_among,
)
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import GroupOptions, Names, pop_options, refuse_unknown
from fairweave.workflows._results import Result, reported_settings
from fairweave.workflows._score_audits import audit_scores, named_items

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RepairResult(Result):
    """Repaired scores, with the audits before and after.

    `to_frame` returns the input's rows with their repaired scores. They are not in memory until
    it is called.

    Attributes
    ----------
    bundle : fairweave.io.Bundle
        The repair, to apply to other scores as `model`.
    """

    _repaired: Callable[[], pl.DataFrame]
    bundle: Bundle

    def _output(self) -> pl.DataFrame:
        return self._repaired()


def repair(
    scores: TableLike,
    *,
    nodes: TableLike | None = None,
    users: TableLike | None = None,
    items: TableLike | None = None,
    item_group: Names | None = None,
    sensitive: Names,
    id: str | None = None,
    score: str | None = None,
    label: str | None = None,
    out: FilePath | None = None,
    criterion: str = "independence",
    strength: float = 1.0,
    fit_on: TableLike | None = None,
    model: Any = None,
    save_model: FilePath | None = None,
    keep_sensitive: bool = False,
    **options: Any,
) -> RepairResult:
    """Change a model's scores so that they meet a fairness criterion.

    Parameters
    ----------
    scores, nodes, users, items, item_group, sensitive, id, score, label
        As for `fairweave.workflows.audit_links`.
    out : path-like, optional
        A .csv or .parquet file for the repaired rows. They are written part by part.
    criterion, strength
        As for `ScoreRepair`.
    fit_on : path-like or data frame, optional
        Learn the repair from these scores. Only they need labels.
    model : path-like or fairweave.io.Bundle, optional
        Apply this earlier repair, with its own criterion, strength and bands.
    save_model : path-like, optional
        A file for the bundle.
    keep_sensitive : bool, default=False
        Keep the columns of `scores` that carry the groups, by their names or their values.
    **options
        Those for groups, for pairs and for reading, in docs/workflows.md.

    Returns
    -------
    RepairResult

    Examples
    --------
    >>> nodes = pl.DataFrame({"id": list("abcd"), "sex": list("ffmm")})
    >>> ends = {"source": list("acab"), "target": list("bdcd")}
    >>> scores = pl.DataFrame(ends | {"score": [0.9, 0.7, 0.3, 0.1]})
    >>> result = repair(scores, nodes=nodes, sensitive="sex")
    >>> result.report.after.dp.value < result.report.before.dp.value
    True
    >>> result.to_frame().columns
    ['source', 'target', 'score']
    """
    grouping = pop_options(options, GroupOptions).grouping()
    reader = PairReader.from_keywords(nodes, sensitive, id, options).with_items(
        users, items, item_group, options
    )
    refuse_unknown(options)
    if model is not None:
        if fit_on is not None or criterion != "independence" or strength != 1:
            raise _fixed_by_model("criterion", "strength", "fit_on")
        if grouping.bands or grouping.unknown:
            raise _fixed_by_model("bands", "quantiles", "unknown")
    inputs = [scores, nodes, users, items, fit_on, model]
    check_outside_input_folders(out, inputs)
    check_out_file(out, inputs, [".csv", ".parquet"])
    check_model_file(save_model, inputs, [out])

    bundle = None
    if model is not None:
        bundle = open_bundle(model, ScoreRepair, "repair")
        check_same_columns(bundle.sensitive, reader.sensitive)
        grouping = saved_grouping(bundle)
    origin = fit_on if model is None else model
    open_scores = partial(reader.open_scores, score=score, label=label)
    score_file, pairs_summary = open_scores(scores, needs_label=origin is None)
    groups, grouping, nodes_summary = reader.group_nodes(score_file.nodes, grouping)
    if bundle is None:
        _log.info("Learning the repair")
        training_file = score_file
        training_groups = groups
        if fit_on is not None:
            training_file, _ = open_scores(fit_on)
            training_groups = reader.group_nodes(training_file.nodes, grouping).groups
        learned = _fit_repair(
            training_file, training_groups, named_items(reader, training_file), criterion, strength
        )
        bundle = Bundle(learned, sensitive=groups.columns, extras=grouping_to_extras(grouping))

    _log.info("Measuring the gaps before and after")
    targets = named_items(reader, score_file)
    repaired = bundle.model.transform_parts(score_file.scored, groups, targets)
    private = [] if keep_sensitive else columns_with_groups(score_file, groups)
    left_out = [f"Left {name!r} out of the output, as it is sensitive." for name in private]
    content = report.RepairReport(
        pairs=replace(pairs_summary, notes=(*pairs_summary.notes, *left_out)),
        table=nodes_summary,
        settings=reported_settings(bundle.model) | {"fit_on": origin_name(origin)},
        before=audit_scores(score_file.scored, groups, targets),
        after=audit_scores(repaired, groups, targets),
        items=reader.summarize_items(score_file.items),
    )
    if out is not None:
        _log.info("Repairing the scores")
        score_file.write(Path(out), repaired, private)
    if save_model is not None:
        io.write_output(save_model, model_bytes(bundle))
    return RepairResult(
        report=content,
        _repaired=partial(score_file.to_frame, repaired, private),
        bundle=bundle,
        written=tuple(paths_among([out, save_model])),
    )


def _fixed_by_model(first: str, second: str, third: str) -> OptionError:
    options = Option(first), ", ", Option(second), " and ", Option(third)
    return OptionError("A saved ", Option("model"), " has its own ", *options, ".")


def _fit_repair(
    file: ScoreFile, groups: Groups, items: Items | None, criterion: str, strength: float
) -> ScoreRepair:
    if not file.scored.has_labels and criterion in ("separation", "sufficiency"):
        cause = f"A repair for {criterion} needs to know which pairs are links. "
        name_it = "Name that column with ", Option("label")
        raise InputError(cause, *name_it, ", or give a labelled file with ", Option("fit_on"), ".")
    return ScoreRepair(criterion=criterion, strength=strength).fit_parts(file.scored, groups, items)
