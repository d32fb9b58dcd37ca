"""``fairweave repair``, for the scores of any model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairweave import workflows
from fairweave.cli._console import progress, show
from fairweave.cli._groups import GroupOptions, KeepSensitive
from fairweave.cli._network import ItemOptions, ScoreOptions
from fairweave.cli._options import Criterion, SaveModel, Scheduler, share

Strength = Annotated[float, share("How much of the gap to remove: 0 none, 1 all.")]
FitOn = Annotated[
    Path | None, Option(metavar="SCORES", help="Learn the repair from this file, with its labels.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Apply this saved repair.")]


def repair(
    groups: GroupOptions,
    options: ScoreOptions,
    sides: ItemOptions,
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
    with progress(scheduler):
        result = workflows.repair(
            out=out,
            criterion=criterion,
            strength=strength,
            fit_on=fit_on,
            model=model,
            save_model=save_model,
            keep_sensitive=keep_sensitive,
            **groups.keywords(),
            **vars(options),
            **vars(sides),
        )
    show(result, "Wrote " + " and ".join(map(str, result.written)))
