"""``fairweave cluster``"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._help import under
from fairweave.cli._method import GraphOptions
from fairweave.cli._network import NetworkOptions, PairOptions, group_nodes, load_network
from fairweave.cli._options import Jobs, Scheduler, Seed, number_or, refuse
from fairweave.cli._results import REPORTS, write_folder
from fairweave.cli._table import TableOptions, load

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups
    from fairweave.audit import FitAudit
    from fairweave.cluster import FairSpectralClustering

LABELS, MODEL = "labels.csv", "model.fairweave"
FILES = (LABELS, MODEL, *REPORTS)
MATRICES = (".mat", ".npz")
SAMPLED = (
    "Fitted on a random sample of {:,} rows that holds every group. The fair clusters' counts, "
    "Balance and gap are over all {:,} rows. The ordinary clusters, the other measures and the "
    "columns' encodings come from the sample."
)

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


def _sample(typed: Any) -> int | str:
    if (word := str(typed).strip().lower()) in ("auto", "all"):
        return word
    if word.isdecimal() and int(word) >= 2:
        return int(word)
    raise BadParameter(f"{typed!r} is not 'auto', 'all' or a whole number of at least 2.")


Sample = Annotated[
    Any,
    _clustering(
        "Fit on this many rows, and then balance all. auto takes 500,000 of over 2,000,000.",
        parser=_sample,
        metavar="N|auto|all",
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
    sample: Sample = "auto",
    method: GraphOptions,
    weights: Weights = "connectivity",
    network: NetworkOptions,
    rows: TableOptions,
    keep_sensitive: KeepSensitive = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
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
        run(
            rows,
            out,
            keep_sensitive,
            sample,
            scheduler,
            **settings,
            **method.settings(),
            mode=weights,
        )
        return
    reason = "is for a table of features, not for a network"
    refuse(method, reason, *vars(method))
    refuse(rows, reason, "features", "exclude", "images", "file", "embeddings")
    if weights != "connectivity":
        raise BadParameter(f"--weights {reason}. Name a column of weights with --weight.")
    if scheduler or sample not in ("auto", "all"):
        raise BadParameter(f"--{'scheduler' if scheduler else 'sample'} {reason}.")
    given = vars(rows) | vars(network)
    pairs = PairOptions(**{name: given[name] for name in PairOptions.__dataclass_fields__})
    _run_on_network(rows.table, pairs, network.weight, out, keep_sensitive, **settings)


def run(
    source: TableOptions,
    out: Path | None,
    keep: bool = False,
    sample: int | str = "auto",
    scheduler: str | None = None,
    **settings: Any,
) -> None:
    """Cluster with the estimator's `settings`, show the report, and write the files to `out`."""
    from fairweave._compute.workers import use_dask

    with progress() as warnings, use_dask(scheduler):
        from fairweave import io, report, workflows

        if out is not None:
            io.check_output(out, inputs=source.inputs, folder=True, names=FILES)
        rows, table = load(source, sample=sample, random_state=settings["random_state"])

        from fairweave.audit import audit_fit
        from fairweave.cluster import label_all

        model = _estimator(**settings).fit(rows.X, sensitive_features=rows.groups)
        bundle, notes = workflows.bundle_clustering(model, rows)
        findings = audit_fit(
            model if bundle is None else bundle.model,
            rows.X,
            sensitive_features=rows.groups,
            columns=rows.source_columns(),
            table=rows.table.frame.drop(filter(None, [rows.id_column, rows.file_column])),
        )
        labels = model.labels_
        if whole := rows.whole:
            groups = whole.groups
            assert groups is not None
            labels = label_all(model, whole.blocks, sensitive_features=groups, encode=whole.encode)
            findings = _counted_over(labels, groups, findings)
            notes += (SAMPLED.format(len(rows.X), rows.n_rows),)
        table = replace(table, notes=table.notes + notes)
        result = report.ClusterReport(table, _used(model), findings, tuple(warnings))
        saved = None if bundle is None or out is None else io.model_bytes(bundle)
        written = write_folder(
            out, result, {LABELS: rows.labels_writer(labels, keep), MODEL: saved}
        )
    show(result, written)


def _counted_over(labels: Any, groups: "Groups", findings: "FitAudit") -> "FitAudit":
    """Put the counts of all rows in place of the sample's."""
    from fairweave.audit import audit_clusters

    counted = audit_clusters(labels, sensitive_features=groups)
    kept = {
        name: getattr(findings.fair, name) for name in ("ncut", "silhouette", "profiles", "proxies")
    }
    return replace(findings, fair=replace(counted, **kept), n_moved=None)


def _run_on_network(
    edges: Path, options: PairOptions, weight: str | None, out: Path, keep: bool, **settings: Any
) -> None:
    with progress() as warnings:
        from fairweave import io, report

        io.check_output(out, inputs=[edges, options.nodes or edges], folder=True, names=FILES)
        network, pairs = load_network(options, edges, weight)
        nodes, path = network.nodes, options.nodes or edges
        groups, _, table = group_nodes(nodes, path, options.sensitive, options.grouping())

        from fairweave.audit import audit_fit

        model = _estimator(**settings, affinity="precomputed")
        model.fit(network.adjacency, sensitive_features=groups)
        findings = audit_fit(model, sensitive_features=groups)
        result = report.ClusterReport(table, _used(model), findings, tuple(warnings), pairs)
        ids = nodes.ids.alias(nodes.id_column or "node")
        kept = nodes.columns(groups.columns) if keep else []
        labels = io.csv_bytes(io.labels_frame(ids, model.labels_, kept))
        written = write_folder(out, result, {LABELS: labels, MODEL: None})
    show(result, written)


def _estimator(**settings: Any) -> "FairSpectralClustering":
    from fairweave.cluster import FairSpectralClustering

    return FairSpectralClustering(**settings)


def _used(model: "FairSpectralClustering") -> dict[str, Any]:
    return {name: value for name, value in model.get_params().items() if name != "n_jobs"}
