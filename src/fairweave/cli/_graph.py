"""``fairweave graph``"""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from fairweave.cli._console import progress, show
from fairweave.cli._help import under
from fairweave.cli._method import GraphOptions
from fairweave.cli._options import Jobs, Scheduler, Seed, refuse
from fairweave.cli._table import TableOptions, load
from fairweave.errors import InputError

Weights = Annotated[
    Literal["connectivity", "distance", "gaussian"], under("The graph")("An edge's weight.")
]


def graph(
    *,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .npz or .graphml file.")],
    method: GraphOptions,
    weights: Weights = "connectivity",
    source: TableOptions,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Link each row to near rows, with a quota for other groups."""
    settings = method.settings()
    affinity = settings["affinity"]
    if affinity.endswith("radius"):
        refuse(method, "is for a kNN graph, not a radius graph", "neighbors", "algorithm")
    from fairweave._compute.workers import use_dask

    with progress(), use_dask(scheduler):
        from fairweave import io, report

        if out.suffix.lower() not in io.GRAPH_SUFFIXES:
            raise InputError(f"--out must end in {' or '.join(io.GRAPH_SUFFIXES)}.")
        io.check_output(out, inputs=source.inputs, folder=False)
        rows, table = load(source)

        from fairweave import audit, neighbors

        shared: dict[str, Any] = {
            "sensitive_features": rows.groups,
            "alpha": method.alpha if affinity.startswith("fair") else 0,
            "quota": method.quota,
            "metric": method.metric,
            "mode": weights,
            "n_jobs": jobs,
        }
        if affinity.endswith("radius"):
            own = {name: settings[name] for name in ("radius", "min_samples", "complete")}
            edges, info = neighbors.fair_radius_neighbors_graph(
                rows.X, **shared, **own, return_info=True
            )
        else:
            own, info = {"algorithm": method.algorithm, "random_state": seed}, None
            edges = neighbors.fair_kneighbors_graph(rows.X, method.neighbors, **shared, **own)
        findings = audit.audit_graph(
            edges, sensitive_features=rows.groups, alpha=method.alpha, info=info
        )
        logging.getLogger("fairweave").info("Writing the graph")
        io.write_graph(out, edges, ids=rows.ids)
    show(report.GraphReport(table, findings), f"Wrote {out}")
