"""``fairweave graph``"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from fairweave import workflows
from fairweave.cli._columns import ColumnOptions
from fairweave.cli._console import progress, show
from fairweave.cli._graph_options import GraphOptions
from fairweave.cli._groups import GroupOptions
from fairweave.cli._help import under
from fairweave.cli._options import Jobs, Scheduler, Seed
from fairweave.cli._table import RowOptions, TablePath

Weights = Annotated[
    Literal["connectivity", "distance", "gaussian"], under("The graph")("An edge's weight.")
]


def graph(
    *,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .npz or .graphml file.")],
    method: GraphOptions,
    weights: Weights = "connectivity",
    table: TablePath,
    groups: GroupOptions,
    rows: RowOptions,
    columns: ColumnOptions,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Link each row to near rows, with a quota for other groups."""
    with progress(scheduler):
        result = workflows.graph(
            table,
            out=out,
            mode=weights,
            random_state=seed,
            n_jobs=jobs,
            **method.keywords(),
            **groups.keywords(),
            **columns.keywords(),
            **vars(rows),
        )
    show(result, f"Wrote {out}")
