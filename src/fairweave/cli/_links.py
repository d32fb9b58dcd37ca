"""``fairweave links``"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fairweave import workflows
from fairweave.cli._columns import ColumnOptions
from fairweave.cli._console import folder_line, progress, show
from fairweave.cli._groups import KeepSensitive, UncertainGroupOptions
from fairweave.cli._list_rules import Block, K, ListRuleOptions, Out
from fairweave.cli._network import WEIGHT_HELP, PairOptions
from fairweave.cli._options import (
    Criterion,
    Jobs,
    SaveModel,
    Scheduler,
    Seed,
    share,
    weight_column,
)

Edges = Annotated[Path, Argument(metavar="EDGES", help="An edge list or an adjacency matrix.")]
Strength = Annotated[
    float | None, share("How much of the gap to remove. By default 1; fairadj picks its own.")
]
Directed = Annotated[
    bool, Option("--directed", help="An edge runs only from its first node to its second.")
]
Model = Annotated[Literal["predictor", "fairadj"], Option(help="fairadj needs PyTorch.")]
Adjacency = Annotated[
    Literal["csv", "npz", "graphml"] | None,
    Option(help="Also write fairadj's fair adjacency, in this format."),
]
Weight = Annotated[str | None, Option(metavar="COL|none", help=WEIGHT_HELP)]
Time = Annotated[
    str | None, Option(metavar="COL", help="Test on the latest edges, by this column.")
]


def links(
    groups: UncertainGroupOptions,
    rules: ListRuleOptions,
    options: PairOptions,
    columns: ColumnOptions,
    edges: Edges,
    out: Out,
    k: K = 10,
    criterion: Criterion = "independence",
    strength: Strength = None,
    block: Block = None,
    directed: Directed = False,
    model: Model = "predictor",
    adjacency: Adjacency = None,
    weight: Weight = None,
    time: Time = None,
    save_model: SaveModel = None,
    keep_sensitive: KeepSensitive = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Suggest new links that cross groups, and show each group in proportion."""
    with progress(scheduler):
        result = workflows.links(
            edges,
            out=out,
            k=k,
            model=model,
            criterion=criterion,
            strength=strength,
            block=block,
            directed=directed,
            weight=weight_column(weight),
            time=time,
            adjacency=adjacency,
            save_model=save_model,
            keep_sensitive=keep_sensitive,
            random_state=seed,
            n_jobs=jobs,
            **groups.keywords(),
            **rules.keywords(),
            **columns.keywords(),
            **vars(options),
        )
    saved = f"Wrote {save_model}. It holds each node's id and group: guard it like the data."
    show(result, folder_line(result, out, apart_from=save_model), saved if save_model else "")
