"""``fairweave cluster``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._options import Alpha, Jobs, Metric, Neighbors, Seed, number_or
from fairweave.cli._table import TableOptions, load

FILES = ("labels.csv", "report.json")

Tolerance = Annotated[
    Any,
    Option(
        parser=number_or("none", None, float, 0),
        metavar="T|none",
        help="How far a group's count in a cluster may stray from proportional: 0.1 allows a "
        "tenth more or less, 0 less than one row, and none any amount.",
    ),
]


def cluster(
    source: TableOptions,
    clusters: Annotated[int, Option(min=2, metavar="N", help="The number of clusters.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the labels and the report.")],
    tolerance: Tolerance = 0.0,
    neighbors: Neighbors = "auto",
    alpha: Alpha = 0.8,
    metric: Metric = "euclidean",
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Split a table into clusters that each mirror the population."""
    settings = {"tolerance": tolerance, "n_neighbors": neighbors, "alpha": alpha, "metric": metric}
    run(source, out, n_clusters=clusters, **settings, random_state=seed, n_jobs=jobs)


def run(source: TableOptions, out: Path | None, *, n_jobs: int = -1, **settings: Any) -> None:
    """Cluster with the estimator's `settings`, show the report, and write the files to `out`."""
    with progress() as warnings:
        from fairweave import io, report

        if out is not None:
            io.check_output(out, inputs=[source.table], folder=True, names=FILES)
        table = load(source)

        from fairweave.audit import audit_fit
        from fairweave.cluster import FairSpectralClustering

        model = FairSpectralClustering(**settings, n_jobs=n_jobs)
        model.fit(table.X, sensitive_features=table.groups)
        findings = audit_fit(
            model, table.X, sensitive_features=table.groups, columns=table.encoder.source_columns()
        )
        used = {name: value for name, value in model.get_params().items() if name != "n_jobs"}
        result = report.ClusterReport(table.summary, used, findings, tuple(warnings))
        if out is not None:
            ids = table.ids.alias("id") if table.ids.name == "cluster" else table.ids
            labels = io.csv_bytes(ids.to_frame().with_columns(cluster=model.labels_))
            io.write_outputs(out, dict(zip(FILES, (labels, report.to_json(result)), strict=True)))
    show(report.to_terminal(result))
    if out is not None:
        say(f"Wrote {' and '.join(FILES)} to {out}")
