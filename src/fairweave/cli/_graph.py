"""``fairweave graph``"""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._options import Alpha, Jobs, Metric, Neighbors
from fairweave.cli._table import TableOptions, load
from fairweave.errors import InputError

Weights = Annotated[
    Literal["connectivity", "distance", "gaussian"], Option(help="The weight of an edge.")
]


def graph(
    source: TableOptions,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .npz or .graphml file.")],
    weights: Weights = "connectivity",
    neighbors: Neighbors = "auto",
    alpha: Alpha = 0.8,
    metric: Metric = "euclidean",
    jobs: Jobs = -1,
) -> None:
    """Link each row to near rows, with a quota for other groups."""
    with progress():
        from fairweave import io, report

        if out.suffix.lower() not in io.GRAPH_SUFFIXES:
            raise InputError(f"--out must end in {' or '.join(io.GRAPH_SUFFIXES)}.")
        io.check_output(out, inputs=[source.table], folder=False)
        table = load(source)

        from fairweave.audit import audit_graph
        from fairweave.neighbors import fair_kneighbors_graph

        edges = fair_kneighbors_graph(
            table.X,
            neighbors,
            sensitive_features=table.groups,
            alpha=alpha,
            mode=weights,
            metric=metric,
            n_jobs=jobs,
        )
        findings = audit_graph(edges, sensitive_features=table.groups, alpha=alpha)
        logging.getLogger("fairweave").info("Writing the graph")
        io.write_graph(out, edges, ids=table.ids)
    show(report.to_terminal(report.GraphReport(table.summary, findings)))
    say(f"Wrote {out}")
