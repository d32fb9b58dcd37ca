"""``fairweave audit links`` and ``fairweave repair``, for the scores of any model."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._network import ScoreOptions, load_scores
from fairweave.cli._options import Criterion, Strength
from fairweave.errors import InputError

REPORT = "report.json"

FitOn = Annotated[
    Path | None, Option(metavar="SCORES", help="Learn the repair from this file, with its labels.")
]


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
) -> None:
    """Change a model's scores so that they meet a fairness criterion."""
    with progress():
        from fairweave import io, report

        if out.suffix.lower() != ".csv":
            raise InputError("--out must end in .csv.")
        inputs = filter(None, [options.scores, options.nodes, fit_on])
        io.check_output(out, inputs=inputs, folder=False)
        read, groups, pairs, table = load_scores(options, options.scores, needs_label=not fit_on)
        known, known_groups = (read, groups) if fit_on is None else load_scores(options, fit_on)[:2]
        if known.y_true is None and criterion != "independence":
            raise InputError(
                f"A repair for {criterion} needs to know which pairs are links. "
                "Name that column with --label, or give a labelled file with --fit-on."
            )

        from fairweave import audit
        from fairweave.links import ScoreRepair

        logging.getLogger("fairweave").info("Repairing the scores")
        model = ScoreRepair(criterion=criterion, strength=strength)
        model.fit(known.scores, known.pairs, sensitive_features=known_groups, y_true=known.y_true)
        scores = model.transform(read.scores, read.pairs, sensitive_features=groups)
        measure = partial(
            audit.audit_links, pairs=read.pairs, sensitive_features=groups, y_true=read.y_true
        )
        settings = model.get_params() | {"fit_on": fit_on and fit_on.name}
        result = report.RepairReport(pairs, table, settings, measure(read.scores), measure(scores))
        io.write_output(out, io.csv_bytes(read.with_scores(scores)))
    show(report.to_terminal(result))
    say(f"Wrote {out}")
