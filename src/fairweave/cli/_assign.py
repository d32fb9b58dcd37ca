"""``fairweave assign``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairweave import workflows
from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._options import Scheduler
from fairweave.cli._table import RowOptions, TablePath

Sensitive = Annotated[
    list[str] | None, Option(metavar="COL", help="The group column, if it has a new name.")
]


def assign(
    *,
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.fairweave from 'cluster'.")],
    table: TablePath,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv file for the labels.")],
    groups: Annotated[bool, Option(help="Use each row's group, if the table has it.")] = True,
    balanced: Annotated[
        bool, Option("--balanced", help="Make each cluster mirror this batch exactly.")
    ] = False,
    sensitive: Sensitive = None,
    keep_sensitive: KeepSensitive = False,
    options: RowOptions,
    scheduler: Scheduler = None,
) -> None:
    """Put new rows into the clusters of a saved model, and report drift."""
    with progress(scheduler):
        result = workflows.assign(
            model,
            table,
            out=out,
            use_groups=groups,
            balanced=balanced,
            sensitive=sensitive,
            keep_sensitive=keep_sensitive,
            **vars(options),
        )
    show(result, f"Wrote {out}")
