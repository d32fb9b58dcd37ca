"""``fairweave assign``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairweave import workflows
from fairweave.cli._columns import split_items
from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._help import under
from fairweave.cli._options import Scheduler, weight_column
from fairweave.cli._table import RowOptions, TablePath

Sensitive = Annotated[
    list[str] | None, Option(metavar="COL", help="The group column, if it has a new name.")
]
_renamed = under("The model's other columns, if they have new names")
Probabilities = Annotated[
    str | None, _renamed("The groups' probabilities, in the model's order.", metavar="COL,...")
]
RowWeight = Annotated[str | None, _renamed("How much each row counts.", metavar="COL|none")]
Together = Annotated[str | None, _renamed("Keys that share a cluster.", metavar="COL|none")]
Apart = Annotated[str | None, _renamed("Keys that never share one.", metavar="COL|none")]


def assign(
    *,
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.fairweave from 'cluster'.")],
    table: TablePath,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv file for the labels.")],
    groups: Annotated[bool, Option(help="Use each row's group, if the table has it.")] = True,
    balanced: Annotated[
        bool,
        Option("--balanced", help="Make each cluster mirror this batch, and keep sizes and keys."),
    ] = False,
    sensitive: Sensitive = None,
    probabilities: Probabilities = None,
    row_weight: RowWeight = None,
    together: Together = None,
    apart: Apart = None,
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
            probabilities=split_items(probabilities or ""),
            row_weight=weight_column(row_weight),
            together=weight_column(together),
            apart=weight_column(apart),
            keep_sensitive=keep_sensitive,
            **vars(options),
        )
    show(result, f"Wrote {out}")
