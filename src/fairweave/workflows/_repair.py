"""The repair of any model's link scores."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairweave import audit, io, report
from fairweave._inputs.groups import Groups
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.networks import ScoreFile, columns_with_groups
from fairweave.io.points import grouping_to_extras, saved_grouping
from fairweave.io.tables import TableLike
from fairweave.links import ScoreRepair
from fairweave.workflows._bundles import open_bundle
from fairweave.workflows._files import check_model_file, check_out_file, is_path, paths_among
from fairweave.workflows._networks import PairReader
from fairweave.workflows._options import GroupOptions, Names, pop_options, refuse_unknown
from fairweave.workflows._results import Result, reported_settings

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RepairResult(Result):
    """Repaired scores, with the audits before and after.

    Attributes
    ----------
    to_frame : callable
        Returns the input's rows with their repaired scores, as a polars data frame. They are not
        in memory until it is called.
    bundle : fairweave.io.Bundle
        The repair, to apply to other scores as `model`.
    """

    to_frame: Callable[[], pl.DataFrame]
    bundle: Bundle


def repair(
    scores: TableLike,
    *,
    nodes: TableLike,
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
    scores, nodes, sensitive, id, score, label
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
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    refuse_unknown(options)
    if model is not None:
        if fit_on is not None or criterion != "independence" or strength != 1:
            raise _fixed_by_model("criterion", "strength", "fit_on")
        if grouping.bands or grouping.unknown:
            raise _fixed_by_model("bands", "quantiles", "unknown")
    inputs = [scores, nodes, fit_on, model]
    _check_outside_input_folders(out, inputs)
    check_out_file(out, inputs, [".csv", ".parquet"])
    check_model_file(save_model, inputs, [out])

    bundle = None
    if model is not None:
        bundle = open_bundle(model, ScoreRepair, "repair")
        _check_same_columns(bundle.sensitive, reader.sensitive)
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
        learned = _fit_repair(training_file, training_groups, criterion, strength)
        bundle = Bundle(learned, sensitive=groups.columns, extras=grouping_to_extras(grouping))

    _log.info("Measuring the gaps before and after")
    repaired = bundle.model.transform_parts(score_file.scored, groups)
    private = [] if keep_sensitive else columns_with_groups(score_file, groups)
    left_out = [f"Left {name!r} out of the output, as it is sensitive." for name in private]
    content = report.RepairReport(
        pairs=replace(pairs_summary, notes=(*pairs_summary.notes, *left_out)),
        table=nodes_summary,
        settings=reported_settings(bundle.model) | {"fit_on": _origin_name(origin)},
        before=audit.audit_link_parts(score_file.scored, groups),
        after=audit.audit_link_parts(repaired, groups),
    )
    if out is not None:
        _log.info("Repairing the scores")
        score_file.write(Path(out), repaired, private)
    if save_model is not None:
        io.write_output(save_model, model_bytes(bundle))
    return RepairResult(
        report=content,
        to_frame=partial(score_file.to_frame, repaired, private),
        bundle=bundle,
        written=tuple(paths_among([out, save_model])),
    )


def _origin_name(origin: Any) -> str | None:
    """Return what the report calls the other scores, or the model, that a repair came from."""
    if origin is None:
        return None
    return Path(origin).name if is_path(origin) else "data in memory"


def _fixed_by_model(first: str, second: str, third: str) -> OptionError:
    options = Option(first), ", ", Option(second), " and ", Option(third)
    return OptionError("A saved ", Option("model"), " has its own ", *options, ".")


def _check_outside_input_folders(out: FilePath | None, inputs: list[Any]) -> None:
    """Refuse an output that a later run would read as one more part of its input."""
    if out is None:
        return
    if any(path.resolve() in Path(out).resolve().parents for path in paths_among(inputs)):
        raise InputError(f"{str(out)!r} lies in a folder of input. Choose another output.")


def _check_same_columns(saved: Sequence[str], given: Sequence[str]) -> None:
    """Refuse to apply a repair to other groups than those it was learned for."""
    if saved and set(map(fold, saved)) != set(map(fold, given)):
        raise InputError(
            f"The model was learned for the groups in {listed(saved)}, not "
            f"{listed(given)}. Use those columns, under those names."
        )


def _fit_repair(file: ScoreFile, groups: Groups, criterion: str, strength: float) -> ScoreRepair:
    if not file.scored.has_labels and criterion in ("separation", "sufficiency"):
        cause = f"A repair for {criterion} needs to know which pairs are links. "
        name_it = "Name that column with ", Option("label")
        raise InputError(cause, *name_it, ", or give a labelled file with ", Option("fit_on"), ".")
    return ScoreRepair(criterion=criterion, strength=strength).fit_parts(file.scored, groups)
