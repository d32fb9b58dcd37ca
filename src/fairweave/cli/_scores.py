"""``fairweave audit links`` and ``fairweave repair``, for the scores of any model."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._network import ScoreOptions, load_scores
from fairweave.cli._options import Criterion, SaveModel, Strength, check_model_path
from fairweave.errors import InputError

if TYPE_CHECKING:
    from fairweave.groups import Groups
    from fairweave.io import ScoredPairs
    from fairweave.links import ScoreRepair

REPORT = "report.json"

FitOn = Annotated[
    Path | None, Option(metavar="SCORES", help="Learn the repair from this file, with its labels.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Apply this saved repair.")]


def audit_links(
    options: ScoreOptions,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for the report.")] = None,
) -> None:
    """Measure how a model's scores treat same-group and cross-group pairs."""
    with progress() as warnings:
        from fairweave import io, report

        if out is not None:
            io.check_output(
                out, inputs=[options.scores, options.nodes], folder=True, names=[REPORT]
            )
        read, groups, pairs, table = load_scores(options, options.scores)

        from fairweave import audit

        logging.getLogger("fairweave").info("Measuring the gaps")
        findings = audit.audit_links(
            read.scores, read.pairs, sensitive_features=groups, y_true=read.y_true
        )
        result = report.ScoresReport(pairs, table, findings, tuple(warnings))
        if out is not None:
            io.write_outputs(out, {REPORT: report.to_json(result)})
    show(report.to_terminal(result))
    if out is not None:
        say(f"Wrote {REPORT} to {out}")


def repair(
    options: ScoreOptions,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv file for the repaired scores.")],
    criterion: Criterion = "independence",
    strength: Strength = 1.0,
    fit_on: FitOn = None,
    model: Model = None,
    save_model: SaveModel = None,
) -> None:
    """Change a model's scores so that they meet a fairness criterion."""
    if model and (fit_on or criterion != "independence" or strength != 1):
        raise BadParameter("A saved --model has its own --criterion, --strength and --fit-on.")
    with progress():
        from fairweave import io, report

        if out.suffix.lower() != ".csv":
            raise InputError("--out must end in .csv.")
        inputs = list(filter(None, [options.scores, options.nodes, fit_on, model]))
        io.check_output(out, inputs=inputs, folder=False)
        check_model_path(save_model, inputs, [out])
        saved = model and io.read_bundle(model, "repair")
        read, groups, pairs, table = load_scores(
            options, options.scores, needs_label=not (fit_on or model)
        )
        logging.getLogger("fairweave").info("Repairing the scores")
        if not saved:
            known = (read, groups) if fit_on is None else load_scores(options, fit_on)[:2]
            saved = io.Bundle(_learn(*known, criterion, strength), sensitive=groups.columns)
        io.check_sensitive(saved, groups.columns)

        from fairweave import audit

        scores = saved.model.transform(read.scores, read.pairs, sensitive_features=groups)
        measure = partial(
            audit.audit_links, pairs=read.pairs, sensitive_features=groups, y_true=read.y_true
        )
        origin = fit_on or model
        settings = saved.model.get_params() | {"fit_on": origin and origin.name}
        result = report.RepairReport(pairs, table, settings, measure(read.scores), measure(scores))
        if save_model is not None:
            io.write_output(save_model, io.model_bytes(saved))
        io.write_output(out, io.csv_bytes(read.with_scores(scores)))
    show(report.to_terminal(result))
    say(f"Wrote {out}" + (f" and {save_model}" if save_model else ""))


def _learn(
    known: "ScoredPairs", groups: "Groups", criterion: str, strength: float
) -> "ScoreRepair":
    if known.y_true is None and criterion != "independence":
        raise InputError(
            f"A repair for {criterion} needs to know which pairs are links. "
            "Name that column with --label, or give a labelled file with --fit-on."
        )
    from fairweave.links import ScoreRepair

    model = ScoreRepair(criterion=criterion, strength=strength)
    return model.fit(known.scores, known.pairs, sensitive_features=groups, y_true=known.y_true)
