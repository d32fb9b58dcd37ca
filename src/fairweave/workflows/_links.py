"""Fair recommendations of new links."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairweave import audit, io, report
from fairweave._inputs.options import Seed, check_options, integer, one_of
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.networks import graph_writer, lists_frame
from fairweave.io.tables import TableLike, write_csv
from fairweave.workflows._column_options import ColumnOptions
from fairweave.workflows._files import (
    HTML_REPORT,
    JSON_REPORT,
    check_model_file,
    check_out_folder,
    write_folder,
)
from fairweave.workflows._link_evaluation import evaluate_held_out, evaluate_lists
from fairweave.workflows._link_models import LinkModelOptions
from fairweave.workflows._networks import PairReader, Weight
from fairweave.workflows._node_features import choose_features
from fairweave.workflows._options import GroupOptions, Names, pop_options, refuse_unknown
from fairweave.workflows._results import PagedResult, reported_settings
from fairweave.workflows._warnings import recorded_warnings

LISTS_FILE = "recommendations.csv"

_RULES = {"k": integer(1), "adjacency": one_of("csv", "npz", "graphml", None)}
_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinksResult(PagedResult):
    """Fair recommendations, with their report.

    Attributes
    ----------
    recommendations : polars.DataFrame
        The columns "node", "rank", "recommended" and "score".
    bundle : fairweave.io.Bundle
        The `model` that was fitted on all edges, and its `node_ids`. It holds each node's group.
    """

    recommendations: pl.DataFrame
    bundle: Bundle


def links(
    edges: TableLike,
    *,
    sensitive: Names,
    nodes: TableLike | None = None,
    id: str | None = None,
    out: FilePath | None = None,
    k: int = 10,
    model: str = "predictor",
    criterion: str = "independence",
    strength: float | None = None,
    cross_share: float | None = None,
    exempt_groups: Sequence[Any] | None = None,
    exempt_nodes: Sequence[Any] | None = None,
    weight: Weight = None,
    time: str | None = None,
    adjacency: str | None = None,
    save_model: FilePath | None = None,
    keep_sensitive: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> LinksResult:
    """Recommend new links that treat same-group and cross-group pairs alike.

    It holds out a tenth of the edges to measure the model, and then learns from all for the lists.

    Parameters
    ----------
    edges : path-like or data frame
        An edge list or an adjacency matrix.
    sensitive : str or list of str
        The group columns of `nodes`.
    nodes : path-like or data frame
        A row for each node. Facebook100's .mat files bring their own.
    id : str, optional
        The id column of `nodes`. By default the one that holds the edges' ids.
    out : path-like, optional
        A folder for ``recommendations.csv``, ``report.html`` and ``report.json``.
    k : int, default=10
        Recommendations for each node.
    model : {"predictor", "fairadj"}, default="predictor"
        `FairLinkPredictor` or `FairAdj`.
    criterion, strength, cross_share, exempt_groups
        As for that estimator. By default the strength is the estimator's own.
    exempt_nodes : sequence, optional
        The ids of the nodes whose pairs stay unrepaired.
    weight : str or False, optional
        The column of the edges' weights. With False, every edge weighs 1.
    time : str, optional
        Test on the latest edges by this column, not on random ones.
    adjacency : {"csv", "npz", "graphml"}, optional
        Also write FairAdj's reweighted graph to `out`, in this format.
    save_model : path-like, optional
        A file for the bundle. It holds each node's id and group.
    keep_sensitive : bool, default=False
        Keep both ends' groups in the lists.
    random_state : int, generator or None, default=0
    n_jobs : int, default=-1
    **options
        Those for groups, columns, pairs and reading, in docs/workflows.md. The columns are those
        of `nodes`, and ``features="none"`` uses the graph alone.

    Returns
    -------
    LinksResult

    Examples
    --------
    >>> from fairweave.datasets import make_biased_graph
    >>> network = make_biased_graph(100, mean_degree=8, random_state=0)
    >>> source, target = network.adjacency.nonzero()
    >>> edges = pl.DataFrame({"source": source, "target": target})
    >>> nodes = pl.DataFrame({"id": range(100), "group": network.groups})
    >>> links(edges, nodes=nodes, sensitive="group", k=3).recommendations.shape
    (300, 4)
    """
    grouping = pop_options(options, GroupOptions).grouping()
    columns = pop_options(options, ColumnOptions)
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    refuse_unknown(options)
    check_options(_RULES, k=k, adjacency=adjacency)
    method = LinkModelOptions(model, criterion, strength, cross_share, exempt_groups, exempt_nodes)
    method.check(wants_adjacency=adjacency is not None)
    adjacency_file = f"adjacency.{adjacency}"
    names = [LISTS_FILE, adjacency_file] if adjacency else [LISTS_FILE]
    check_out_folder(out, [edges, nodes], names)
    check_model_file(save_model, [edges, nodes], _paths_in(out, names))

    with recorded_warnings() as warnings:
        network, pairs_summary = reader.read_graph(edges, weight=weight, time=time)
        graph = network.adjacency
        X, decisions = choose_features(network.nodes, reader.sensitive, columns)
        groups, _, nodes_summary = reader.group_nodes(network.nodes, grouping, edges=edges)
        estimator = method.make_model(
            groups, network.nodes, random_state=random_state, n_jobs=n_jobs
        )
        held_out = evaluate_held_out(
            estimator,
            graph,
            X,
            sensitive_features=groups,
            time=network.times,
            random_state=random_state,
        )
        _log.info("Learning from all edges")
        lists = estimator.fit(graph, X, sensitive_features=groups).recommend(k=k)
        lists_audit = evaluate_lists(estimator, lists, k=int(k))
        _log.info("Measuring the graph's structure")
        structure = audit.diagnose_graph(graph, X, sensitive_features=groups)

    content = report.LinksReport(
        pairs=pairs_summary,
        table=replace(nodes_summary, columns=decisions),
        settings={"model": model, **reported_settings(estimator)},
        findings=report.LinkFindings(held_out, lists_audit, structure),
        warnings=tuple(warnings),
    )
    ids = network.nodes.ids
    kept = network.nodes.columns(groups.columns) if keep_sensitive else []
    recommendations = lists_frame(lists, ids, kept)
    bundle = Bundle(
        estimator, sensitive=groups.columns, id=network.nodes.id_column, node_ids=ids.to_list()
    )

    files: dict[str, Any] = {LISTS_FILE: partial(write_csv, recommendations)}
    if adjacency:
        files[adjacency_file] = graph_writer(adjacency_file, estimator.adjacency_, ids=ids)
    saved: tuple[Path, ...] = ()
    if save_model is not None:
        io.write_output(save_model, model_bytes(bundle))
        saved = (Path(save_model),)
    written = write_folder(out, content, files).written + saved
    return LinksResult(
        report=content, recommendations=recommendations, bundle=bundle, written=written
    )


def _paths_in(out: FilePath | None, names: list[str]) -> list[Path]:
    """Return the folder `out`, and every file that the run writes there."""
    if out is None:
        return []
    return [Path(out), *(Path(out, name) for name in [*names, HTML_REPORT, JSON_REPORT])]
