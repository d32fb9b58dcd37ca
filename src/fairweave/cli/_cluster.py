"""``fairweave cluster``"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from fairweave.cli._console import progress, say, show
from fairweave.cli._help import under
from fairweave.cli._method import GraphOptions
from fairweave.cli._network import NetworkOptions, PairOptions, describe_nodes, load_network
from fairweave.cli._options import Jobs, Seed, number_or, refuse
from fairweave.cli._table import TableOptions, load

if TYPE_CHECKING:
    from fairweave.cluster import FairSpectralClustering

FILES = ("labels.csv", "report.json", "model.fairweave")
MATRICES = (".mat", ".npz")

_clustering = under("The clustering")

Clusters = Annotated[
    Any,
    Option(
        parser=number_or("auto", "auto", int, 2),
        metavar="N|auto",
        help="The number of clusters. auto suggests one, and shows why.",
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
Spectral = Annotated[
    Literal["fsc", "sc"], _clustering("Embed with equal group means, or the ordinary way.")
]
Weights = Annotated[Literal["connectivity", "gaussian"], under("The graph")("An edge's weight.")]


def cluster(
    *,
    clusters: Clusters,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for labels, report and model.")],
    tolerance: Tolerance = 0.0,
    spectral: Spectral = "fsc",
    normalized: Annotated[bool, _clustering("Use the normalized Laplacian.")] = True,
    method: GraphOptions,
    weights: Weights = "connectivity",
    network: NetworkOptions,
    rows: TableOptions,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Split a table, or a network, into clusters that each mirror the population."""
    settings = {
        "n_clusters": clusters,
        "tolerance": tolerance,
        "fair_embedding": spectral == "fsc",
        "normalized": normalized,
        "random_state": seed,
        "n_jobs": jobs,
    }
    if network.nodes is None and rows.table.suffix.lower() not in MATRICES:
        refuse(network, "is for a network, and needs --nodes", *vars(network))
        run(rows, out, **settings, **method.settings(), mode=weights)
        return
    reason = "is for a table of features, not for a network"
    refuse(method, reason, *vars(method))
    refuse(rows, reason, "features", "exclude", "images", "file", "embeddings")
    if weights != "connectivity":
        raise BadParameter(f"--weights {reason}. Name a column of weights with --weight.")
    given = vars(rows) | vars(network)
    pairs = PairOptions(**{name: given[name] for name in PairOptions.__dataclass_fields__})
    _run_on_network(rows.table, pairs, network.weight, out, **settings)


def run(source: TableOptions, out: Path | None, **settings: Any) -> None:
    """Cluster with the estimator's `settings`, show the report, and write the files to `out`."""
    with progress() as warnings:
        from fairweave import io, report

        if out is not None:
            io.check_output(out, inputs=source.inputs, folder=True, names=FILES)
        rows, table = load(source)

        from fairweave.audit import audit_fit

        model = _estimator(**settings).fit(rows.X, sensitive_features=rows.groups)
        bundle, notes = io.bundle_clustering(model, rows)
        findings = audit_fit(
            model if bundle is None else bundle.model,
            rows.X,
            sensitive_features=rows.groups,
            columns=rows.source_columns(),
        )
        table = replace(table, notes=table.notes + notes)
        result = report.ClusterReport(table, _used(model), findings, tuple(warnings))
        labels = io.csv_bytes(io.labels_frame(rows.ids, model.labels_))
        saved = None if bundle is None or out is None else io.model_bytes(bundle)
        written = _write(out, labels, report.to_json(result), saved)
    show(report.to_terminal(result))
    if written:
        say(written)


def _run_on_network(
    edges: Path, options: PairOptions, weight: str | None, out: Path, **settings: Any
) -> None:
    with progress() as warnings:
        from fairweave import io, report

        io.check_output(out, inputs=[edges, options.nodes or edges], folder=True, names=FILES)
        network, pairs = load_network(options, edges, weight)
        groups, table = describe_nodes(network.nodes, options.nodes or edges, options.sensitive)

        from fairweave.audit import audit_fit

        model = _estimator(**settings, affinity="precomputed")
        model.fit(network.adjacency, sensitive_features=groups)
        findings = audit_fit(model, sensitive_features=groups)
        result = report.ClusterReport(table, _used(model), findings, tuple(warnings), pairs)
        ids = network.nodes.ids.alias(network.nodes.id_column or "node")
        labels = io.csv_bytes(io.labels_frame(ids, model.labels_))
        written = _write(out, labels, report.to_json(result), None)
    show(report.to_terminal(result))
    say(written)


def _estimator(**settings: Any) -> "FairSpectralClustering":
    from fairweave.cluster import FairSpectralClustering

    return FairSpectralClustering(**settings)


def _used(model: "FairSpectralClustering") -> dict[str, Any]:
    return {name: value for name, value in model.get_params().items() if name != "n_jobs"}


def _write(out: Path | None, labels: bytes, report: bytes, model: bytes | None) -> str:
    """Write the files, and return a line that says so. No earlier model stays beside them."""
    from fairweave.io import write_outputs

    if out is None:
        return ""
    is_stale = model is None and (out / FILES[-1]).exists()
    write_outputs(out, dict(zip(FILES, (labels, report, model), strict=True)))
    names = FILES if model else FILES[:-1]
    line = f"Wrote {', '.join(names[:-1])} and {names[-1]} to {out}"
    return line + f", and removed an earlier run's {FILES[-1]}" * is_stale
