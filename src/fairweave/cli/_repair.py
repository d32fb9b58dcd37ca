"""``fairweave repair``, for the scores of any model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._network import ScoreOptions, load_scores
from fairweave.cli._options import Criterion, SaveModel, Scheduler, check_model_path, share
from fairweave.errors import InputError

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups
    from fairweave.io import ScoreFile
    from fairweave.links import ScoreRepair

Strength = Annotated[float, share("How much of the gap to remove: 0 none, 1 all.")]
FitOn = Annotated[
    Path | None, Option(metavar="SCORES", help="Learn the repair from this file, with its labels.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Apply this saved repair.")]


def repair(
    options: ScoreOptions,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .parquet file for the result.")],
    criterion: Criterion = "independence",
    strength: Strength = 1.0,
    fit_on: FitOn = None,
    model: Model = None,
    save_model: SaveModel = None,
    keep_sensitive: KeepSensitive = False,
    scheduler: Scheduler = None,
) -> None:
    """Change a model's scores so that they meet a fairness criterion."""
    if model and (fit_on or criterion != "independence" or strength != 1):
        raise BadParameter("A saved --model has its own --criterion, --strength and --fit-on.")
    if model and (options.bands or options.quantiles or options.unknown):
        raise BadParameter("A saved --model has its own --bands, --quantiles and --unknown.")
    grouping = options.grouping()
    from fairweave._compute.workers import use_dask

    with progress(), use_dask(scheduler):
        from fairweave import io, report, workflows

        inputs = list(filter(None, [options.scores, options.nodes, fit_on, model]))
        _check_out(out, inputs)
        check_model_path(save_model, inputs, [out])
        if saved := model and workflows.read_bundle(model, "repair"):
            workflows.check_sensitive(saved, options.sensitive)
            grouping = io.Grouping(**saved.extras.get("grouping", {}))
        read, (groups, grouping, table), pairs = load_scores(
            options, options.scores, grouping, needs_label=not (fit_on or model)
        )
        log = logging.getLogger("fairweave")
        if not saved:
            log.info("Learning the repair")
            known, its_groups = read, groups
            if fit_on is not None:
                known, (its_groups, *_), _ = load_scores(options, fit_on, grouping)
            learned = _learn(known, its_groups, criterion, strength)
            saved = io.Bundle(learned, None, groups.columns, extras={"grouping": vars(grouping)})
        private = [] if keep_sensitive else read.others_among(groups.columns)
        left_out = (f"Left {name!r} out of the output, as it is sensitive." for name in private)
        pairs = replace(pairs, notes=(*pairs.notes, *left_out))

        from fairweave import audit

        log.info("Measuring the gaps before and after")
        repaired = saved.model.transform_parts(read.scored, groups)
        before, after = (audit.audit_link_parts(each, groups) for each in (read.scored, repaired))
        origin = fit_on or model
        settings = saved.model.get_params() | {"fit_on": origin and origin.name}
        result = report.RepairReport(pairs, table, settings, before, after)
        log.info("Repairing the scores")
        read.write(out, repaired, private)
        if save_model is not None:
            io.write_output(save_model, io.model_bytes(saved))
    show(result, f"Wrote {out}" + (f" and {save_model}" if save_model else ""))


def _check_out(out: Path, inputs: list[Path]) -> None:
    from fairweave.io import check_output

    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("--out must end in .csv or .parquet.")
    if any(path.resolve() in out.resolve().parents for path in inputs):
        raise InputError(f"{str(out)!r} lies in a folder of input. Choose another output.")
    check_output(out, inputs=inputs, folder=False)


def _learn(known: "ScoreFile", groups: "Groups", criterion: str, strength: float) -> "ScoreRepair":
    if not known.scored.has_labels and criterion != "independence":
        raise InputError(
            f"A repair for {criterion} needs to know which pairs are links. "
            "Name that column with --label, or give a labelled file with --fit-on."
        )
    from fairweave.links import ScoreRepair

    return ScoreRepair(criterion=criterion, strength=strength).fit_parts(known.scored, groups)
