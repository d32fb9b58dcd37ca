"""Fair clusters of a table or a network."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairweave import audit, report
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import BOOLEAN, Seed, check_options, integer, one_of
from fairweave._inputs.wording import counted
from fairweave.cluster import FairClusterer, label_all
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.points import RuleColumns, RuleValues
from fairweave.io.tables import Grouping, TableLike, labels_frame, table_name, write_csv
from fairweave.workflows._cluster_bundle import bundle_clustering
from fairweave.workflows._clusterers import NOT_FOR_NETWORKS, is_limited_by_memory, make_clusterer
from fairweave.workflows._constraints import (
    has_sizes_in_rows,
    notes_on_repeated_ids,
    people_with_keys,
    size_limits,
)
from fairweave.workflows._described import (
    described_columns,
    node_columns,
    with_described,
)
from fairweave.workflows._encoding import (
    EncodedTable,
    FeatureOptions,
    encode_table,
    without_described,
)
from fairweave.workflows._files import check_out_folder, write_folder
from fairweave.workflows._networks import PairReader, Weight, is_network
from fairweave.workflows._options import (
    Names,
    as_texts,
    pop_groups,
    pop_options,
    refuse_changed,
    refuse_unknown,
)
from fairweave.workflows._refits import refit
from fairweave.workflows._results import PagedResult, reported_settings
from fairweave.workflows._streamed_table import LabelledParts, StreamedTable, source_to_stream
from fairweave.workflows._warnings import recorded_warnings

LABELS_FILE = "labels.csv"
MODEL_FILE = "model.fairweave"
SAMPLE_NOTE = (
    "Fitted on a random sample of {:,} rows that holds every group. The fair clusters' counts, "
    "Balance and gap are over all {:,} rows. The ordinary clusters, the other measures and the "
    "columns' encodings come from the sample."
)

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClusterResult(PagedResult):
    """Fair clusters, with their report.

    Attributes
    ----------
    labels : polars.DataFrame
        Each row's id and cluster, in the input's order. For a streamed table, the first use reads
        the table once more, and holds all labels in memory.
    model : fitted clusterer
        It knows no ids, so hand on `bundle` instead if a person can have several rows.
    bundle : fairweave.io.Bundle or None
        What `assign` and `fairweave.save` take. A network has none, nor has a table whose only
        features are ids and groups, or that has too few people for each cluster.
    """

    _labels: pl.DataFrame | LabelledParts
    model: FairClusterer
    bundle: Bundle | None = None

    @cached_property
    def labels(self) -> pl.DataFrame:
        return self._labels.to_frame() if isinstance(self._labels, LabelledParts) else self._labels

    def _write_labels(self, path: Path) -> None:
        if isinstance(self._labels, LabelledParts):
            self._labels.write_csv(path)
        else:
            write_csv(self._labels, path)


def cluster(
    table: TableLike,
    *,
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    n_clusters: int | str = "auto",
    method: str = "auto",
    id: str | None = None,
    describe: Names | None = None,
    out: FilePath | None = None,
    tolerance: float | None = 0.0,
    intersections: bool = True,
    sizes: str | int | Sequence[str | int] | None = None,
    together: str | None = None,
    apart: str | None = None,
    row_weight: str | None = None,
    sample: int | str = "auto",
    nodes: TableLike | None = None,
    weight: Weight = None,
    keep_sensitive: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> ClusterResult:
    """Split a table, or a network, into clusters that each mirror the population.

    Parameters
    ----------
    table : path-like or data frame
        A row for each person. With `nodes`, or as a .mat or .npz file, a network's edges.
    sensitive : str or list of str
        The group columns. Each is balanced on its own, and so are their intersections.
    probabilities : list of str, optional
        In place of `sensitive`, a column for each group with each row's probability of it.
    n_clusters : int or "auto", default="auto"
    method : {"auto", "kmeans", "spectral", "communities"}, default="auto"
        "auto" is k-means for a table's columns and communities for a network. It is spectral for
        images and embeddings, with ``tolerance=None``, and with any option of that method.
    id : str, optional
        The column that names the rows in the output.
    describe : str or list of str, optional
        Columns, such as a response, that the report gives for each cluster. They are no features.
    out : path-like, optional
        A folder for ``labels.csv``, ``model.fairweave``, ``report.html`` and ``report.json``.
    tolerance : float or None, default=0.0
        How far a group's count in a cluster may stray from proportional, as a share of it.
    intersections : bool, default=True
        With False, balance each sensitive column on its own, and not their intersections.
    sizes : str, int or list, optional
        The rows in each cluster: "equal", a number, or a range such as "27-28", "20-" or "-30".
        A list has a number or a range for each cluster.
    together, apart : str, optional
        Columns of keys. Rows with equal keys share a cluster, or never do. An empty key is free.
    row_weight : str, optional
        The column that says how much each row counts, in the objective and in the shares.
    sample : int, "auto", "all" or "stream", default="auto"
        Fit on this many rows, and then balance all. "stream" fits k-means on all rows, a part at a
        time. "auto" takes 500,000 of over 2,000,000, except that k-means takes all if they fit in
        memory, and streams Parquet if not. Keys, weights, probabilities and sizes other than
        "equal" need all rows in memory.
    nodes : path-like or data frame, optional
        A row for each node of a network.
    weight : str or False, optional
        The column of the edges' weights. With False, every edge weighs 1.
    keep_sensitive : bool, default=False
        Keep the sensitive columns beside the labels.
    random_state : int, generator or None, default=0
    n_jobs : int, default=-1
    **options
        `resolution`, as in `FairCommunities`; `fair_embedding` and `normalized`, as in
        `FairSpectralClustering`; and those for groups, features, the graph,
        pairs and reading, in docs/workflows.md.

    Returns
    -------
    ClusterResult

    Examples
    --------
    >>> from fairweave.datasets import make_biased_table
    >>> table = make_biased_table(100, random_state=0)
    >>> result = cluster(table, sensitive="gender", id="customer", n_clusters=2)
    >>> result.labels.columns
    ['customer', 'cluster']
    >>> result.report.findings.fair.proportionality_gap < 1
    True
    """
    has_edges = is_network(table, nodes)
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    rule_columns = RuleColumns(row_weight, together, apart)
    _check_intersections(intersections, sensitive, grouping)
    features = pop_options(options, FeatureOptions)
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    model = make_clusterer(
        method,
        options,
        is_network=has_edges,
        source=features.source,
        n_clusters=n_clusters,
        tolerance=tolerance,
        intersections=intersections,
        **size_limits(sizes),
        random_state=random_state,
        n_jobs=n_jobs,
    )
    refuse_unknown(options)
    check_options({"sample": integer(2) | one_of("auto", "all", "stream")}, sample=sample)
    if has_edges:
        _refuse_table_options(features, sample)
    else:
        _refuse_network_options(reader, weight)
        features.check()
        features = without_described(features, as_texts(describe))
    check_out_folder(out, [table, nodes, features.embeddings], [LABELS_FILE, MODEL_FILE])
    needs_all_rows = _option_for_all_rows(model, rule_columns, grouping)

    with recorded_warnings() as warnings:
        if has_edges:
            result = _cluster_network(
                model,
                table,
                reader,
                weight,
                grouping,
                rule_columns,
                as_texts(describe),
                as_texts(features.exclude),
                keep_sensitive,
            )
        elif source := source_to_stream(
            table,
            model,
            sample,
            keys=[*reader.sensitive, *filter(None, [id])],
            features=features,
            reading=reader.read_options,
            needs_all_rows=needs_all_rows,
        ):
            streamed = StreamedTable.of(
                source,
                table_name(table),
                sensitive=reader.sensitive,
                id=id,
                grouping=grouping,
                features=features,
                random_state=random_state,
                n_jobs=n_jobs,
            )
            result = _cluster_table(
                model, streamed.sample, as_texts(describe), keep_sensitive, streamed
            )
        else:
            encoded = encode_table(
                table,
                sensitive=reader.sensitive,
                id=id,
                grouping=grouping,
                rule_columns=rule_columns,
                features=features,
                reading=reader.read_options,
                sample=sample,
                whole_if_it_fits=is_limited_by_memory(model),
                needs_all_rows=needs_all_rows,
                random_state=random_state,
            )
            result = _cluster_table(model, encoded, as_texts(describe), keep_sensitive)

    result = replace(result, report=replace(result.report, warnings=tuple(warnings)))
    if out is None:
        return result
    saved = None if result.bundle is None else model_bytes(result.bundle)
    files = {LABELS_FILE: result._write_labels, MODEL_FILE: saved}
    written, removed = write_folder(out, result.report, files)
    return replace(result, written=written, removed=removed)


def _check_intersections(intersections: bool, sensitive: list[str], grouping: Grouping) -> None:
    check_options({"intersections": BOOLEAN}, intersections=intersections)
    if not intersections and (len(sensitive) < 2 or grouping.probabilities):
        separately = Option("intersections", "False")
        raise OptionError(separately, " needs several columns in ", Option("sensitive"), ".")


def _option_for_all_rows(
    model: FairClusterer, rule_columns: RuleColumns, grouping: Grouping
) -> Option | None:
    """Return an option whose constraint a fit on a sample would not keep, if there is one."""
    if grouping.probabilities:
        return Option("probabilities")
    if has_sizes_in_rows(model):
        return Option("sizes")
    return next(map(Option, rule_columns.by_option), None)


def _refuse_table_options(features: FeatureOptions, sample: int | str) -> None:
    # `exclude` keeps columns of the node table out of the report.
    for_tables = [name for name in vars(features) if name != "exclude"]
    refuse_changed(features, for_tables, NOT_FOR_NETWORKS)
    if sample not in ("auto", "all"):
        raise OptionError(Option("sample"), f" {NOT_FOR_NETWORKS}.")


def _refuse_network_options(reader: PairReader, weight: Weight) -> None:
    reason = "is for a network, and needs ", Option("nodes")
    refuse_changed(reader.pair_options, list(vars(reader.pair_options)), *reason)
    if weight is not None:
        raise OptionError(Option("weight"), " ", *reason, ".")


def _cluster_table(
    model: FairClusterer,
    encoded: EncodedTable,
    describe: list[str],
    keep_sensitive: bool,
    streamed: StreamedTable | None = None,
) -> ClusterResult:
    """Cluster the `encoded` rows, and then all rows of the table that they may be a sample of."""
    rows = encoded.all_rows
    rule_columns = encoded.rule_columns
    hidden = [rows.id_column, rows.file_column]
    hidden += _hidden_columns(rule_columns, encoded.grouping, encoded.groups)
    described = described_columns(encoded.table, describe, [*rows.group_columns, *hidden])
    model.fit(encoded.X, sensitive_features=encoded.groups, **rows.rules._asdict())
    parts = None if streamed is None else streamed.fit(model, keep_sensitive)
    bundle, notes = bundle_clustering(model, encoded)
    findings = _compare_with_unfair(
        model,
        encoded.X,
        encoded.groups,
        rows.rules,
        describe=described,
        X=encoded.X,
        columns=encoded.source_columns(),
        people=encoded.people,
        encoder=encoded.encoder if encoded.source == "columns" else None,
        table=encoded.table.frame.drop(set(filter(None, hidden))),
    )
    # The bundled model may assign by fewer features, and the report describes that one.
    predict_balance = None if bundle is None else bundle.model.predict_balance_
    findings = replace(findings, predict_balance=predict_balance)
    labels = model.labels_
    if encoded.is_sample:
        labels = label_all(model, rows.chunks, sensitive_features=rows.groups, encode=rows.encode)
        findings = _with_counts_of(labels, rows.groups, model, findings)
        notes += (SAMPLE_NOTE.format(len(encoded.X), rows.n_rows),)
    if parts is not None:
        fair = audit.with_counts(findings.fair, parts.counts, encoded.groups, model)
        findings = replace(findings, fair=fair, n_moved=None)
    if rows.id_column is not None:
        notes += notes_on_repeated_ids(rows.ids, labels, rule_columns.together)
    summary = replace(encoded.summary, notes=encoded.summary.notes + notes)
    summary = with_described(summary, described, findings.fair)
    kept = rows.sensitive_columns() if keep_sensitive else []
    return ClusterResult(
        report=report.ClusterReport(summary, reported_settings(model), findings, warnings=()),
        _labels=parts or labels_frame(rows.ids, labels, kept),
        model=model,
        bundle=bundle,
    )


def _cluster_network(
    model: FairClusterer,
    edges: TableLike,
    reader: PairReader,
    weight: Weight,
    grouping: Grouping,
    rule_columns: RuleColumns,
    describe: list[str],
    exclude: list[str],
    keep_sensitive: bool,
) -> ClusterResult:
    network, pairs = reader.read_graph(edges, weight=weight)
    nodes = network.nodes
    groups, grouping, summary = reader.group_nodes(nodes, grouping, edges=edges)
    assert nodes.table is not None  # The groups came from it.
    rule_columns = rule_columns.found_in(nodes.table)
    if rule_columns.row_weight is not None and nodes.n_unlisted:
        lacking = counted(nodes.n_unlisted, "node")
        raise InputError(
            f"The node table lacks {lacking}, and each needs a ", Option("row_weight"), "."
        )
    rules = rule_columns.read(nodes.table)
    hidden = [nodes.id_column, *_hidden_columns(rule_columns, grouping, groups)]
    described = described_columns(nodes.table, describe, [*groups.columns, *hidden])
    columns, notes = node_columns(nodes.table, hidden, described, exclude)
    graph = network.adjacency
    model.fit(graph, sensitive_features=groups, **rules._asdict())
    findings = _compare_with_unfair(
        model,
        graph,
        groups,
        rules,
        graph=graph,
        table=columns,
        people=people_with_keys(None, rules.together),
        describe=described,
    )
    summary = replace(summary, notes=summary.notes + notes)
    summary = with_described(summary, described, findings.fair)
    ids = nodes.ids.alias(nodes.id_column or "node")
    kept = nodes.columns(grouping.columns_of(groups)) if keep_sensitive else []
    return ClusterResult(
        report=report.ClusterReport(
            summary, reported_settings(model), findings, warnings=(), pairs=pairs
        ),
        _labels=labels_frame(ids, model.labels_, kept),
        model=model,
    )


def _hidden_columns(rule_columns: RuleColumns, grouping: Grouping, groups: Groups) -> list[str]:
    """Return the columns of constraints, whose values no report shows."""
    names = [*rule_columns.names, *grouping.probabilities]
    return [name for name in names if name not in groups.columns]


def _compare_with_unfair(
    model: FairClusterer, data: Any, groups: Groups, rules: RuleValues, **details: Any
) -> "audit.FitAudit":
    """Audit the model that was fitted on `data`, beside other runs. `details` go to `audit_fit`."""
    _log.info("Clustering without fairness")
    ordinary = model.refit_labels(data, None)
    refits = refit(model, data, groups, rules, ordinary)
    _log.info("Measuring the clusters")
    return audit.audit_fit(
        model,
        ordinary_labels=ordinary,
        sensitive_features=groups,
        refits=refits,
        **rules._asdict(),
        **details,
    )


def _with_counts_of(
    labels: np.ndarray, groups: Groups | None, model: FairClusterer, findings: "audit.FitAudit"
) -> "audit.FitAudit":
    """Put the counts of all rows in place of the sample's. Measures that need features stay."""
    fair = replace(
        audit.audit_clusters(
            labels,
            sensitive_features=groups,
            intersections=model.intersections,
            size_min=model.size_min,
            size_max=model.size_max,
            tolerance=model.tolerance,
        ),
        ncut=findings.fair.ncut,
        silhouette=findings.fair.silhouette,
        profiles=findings.fair.profiles,
        columns=findings.fair.columns,
        described=findings.fair.described,
        proxies=findings.fair.proxies,
    )
    return replace(findings, fair=fair, n_moved=None)
