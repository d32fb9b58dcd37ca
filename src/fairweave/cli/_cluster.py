"""``fairweave cluster``"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from fairweave import workflows
from fairweave.cli._columns import ColumnOptions
from fairweave.cli._compile_ahead import compiling_ahead
from fairweave.cli._console import folder_line, progress, show
from fairweave.cli._flags import only_typed
from fairweave.cli._graph_options import GraphOptions
from fairweave.cli._groups import KeepSensitive, RowWeight, UncertainGroupOptions
from fairweave.cli._help import under
from fairweave.cli._network import NetworkOptions
from fairweave.cli._options import Jobs, Scheduler, Seed, number_or
from fairweave.cli._table import RowOptions, TablePath

_clustering = under("The clustering")
_constraints = under("Constraints")
_embedding = under("The spectral embedding")

Clusters = Annotated[
    Any,
    Option(
        parser=number_or("auto", "auto", int, 2),
        metavar="N|auto",
        help="The number of clusters. auto chooses one.",
    ),
]
Method = Annotated[
    Literal["auto", "kmeans", "spectral", "communities"],
    _clustering(
        "auto is kmeans for a table and communities for a network. It is spectral for images "
        "and embeddings, with --tolerance none, and with any option of the graph or the "
        "spectral embedding.",
        metavar="auto|kmeans|spectral|communities",
    ),
]
Resolution = Annotated[
    float | None,
    _clustering(
        "Above 1, the default, favors smaller communities, and below 1 larger ones.", metavar="R"
    ),
]
Tolerance = Annotated[
    Any,
    _clustering(
        "How far a group's count in a cluster may stray from proportional: 0.1 allows a "
        "tenth more or less, 0 less than one row, and none any amount.",
        parser=number_or("none", None, float, 0),
        metavar="T|none",
    ),
]


def _sample(typed: Any) -> int | str:
    if (word := str(typed).strip().lower()) in ("auto", "all", "stream"):
        return word
    if word.isdecimal() and int(word) >= 2:
        return int(word)
    raise BadParameter(f"{typed!r} is not 'auto', 'all', 'stream' or a whole number of at least 2.")


Sample = Annotated[
    Any,
    _clustering(
        "Fit on this many rows, and then balance all. stream fits kmeans on all rows, a part at a "
        "time. auto takes 500,000 of over 2,000,000, but kmeans takes all, or streams Parquet.",
        parser=_sample,
        metavar="N|auto|all|stream",
    ),
]
Describe = Annotated[
    list[str] | None,
    under("Columns")(
        "Report these columns for each cluster, without clustering by them.", metavar="COL,..."
    ),
]
Separately = Annotated[
    bool,
    _constraints("Balance each --sensitive column, but not their intersections.", "--separately"),
]
Sizes = Annotated[
    str | None,
    _constraints(
        "Rows in a cluster: equal, 25, 20-30, 20- or -30, or a list with one for each cluster.",
        metavar="equal|MIN-MAX",
    ),
]
Together = Annotated[
    str | None, _constraints("Rows with the same key here share a cluster.", metavar="COL")
]
Apart = Annotated[
    str | None, _constraints("Rows with the same key here never share a cluster.", metavar="COL")
]
Spectral = Annotated[
    Literal["fsc", "sc"], _embedding("Embed with equal group means, or the ordinary way.")
]
Weights = Annotated[Literal["connectivity", "gaussian"], under("The graph")("An edge's weight.")]


def cluster(
    *,
    context: Context,
    clusters: Clusters = "auto",
    out: Annotated[Path, Option(metavar="DIR", help="The folder for labels, report and model.")],
    method: Method = "auto",
    tolerance: Tolerance = 0.0,
    resolution: Resolution = None,
    separately: Separately = False,
    sizes: Sizes = None,
    together: Together = None,
    apart: Apart = None,
    row_weight: RowWeight = None,
    spectral: Spectral = "fsc",
    normalized: Annotated[bool, _embedding("Use the normalized Laplacian.")] = True,
    sample: Sample = "auto",
    graph: GraphOptions,
    weights: Weights = "connectivity",
    network: NetworkOptions,
    table: TablePath,
    groups: UncertainGroupOptions,
    rows: RowOptions,
    columns: ColumnOptions,
    describe: Describe = None,
    keep_sensitive: KeepSensitive = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Split a table, or a network, into clusters that each mirror the population."""
    if scheduler and workflows.is_network(table, network.nodes):
        raise BadParameter("--scheduler is for a table of features, not for a network.")
    spectral_options = {
        "fair_embedding": spectral == "fsc",
        "normalized": normalized,
        "mode": weights,
        **graph.keywords(),
    }
    with progress(scheduler), compiling_ahead(jobs):
        result = workflows.cluster(
            table,
            n_clusters=clusters,
            method=method,
            describe=describe,
            out=out,
            tolerance=tolerance,
            resolution=resolution,
            intersections=not separately,
            sizes=sizes,
            together=together,
            apart=apart,
            row_weight=row_weight,
            sample=sample,
            keep_sensitive=keep_sensitive,
            random_state=seed,
            n_jobs=jobs,
            **only_typed(context, spectral_options),
            **network.keywords(),
            **groups.keywords(),
            **columns.keywords(),
            **vars(rows),
        )
    show(result, folder_line(result, out))
