"""Fair recommendations of new links."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairweave import audit, io, report
from fairweave._inputs.options import BOOLEAN, Seed, check_options, integer, one_of
from fairweave.io import FilePath
from fairweave.io.models import Bundle, model_bytes
from fairweave.io.networks import Sides, graph_writer, lists_frame
from fairweave.io.points import grouping_to_extras
from fairweave.io.tables import TableLike, write_csv
from fairweave.workflows._column_options import ColumnOptions
from fairweave.workflows._files import (
    HTML_REPORT,
    JSON_REPORT,
    LISTS_FILE,
    check_model_file,
    check_out_folder,
    write_folder,
)
from fairweave.workflows._link_evaluation import evaluate_held_out, make_lists
from fairweave.workflows._link_models import LinkModelOptions
from fairweave.workflows._list_rules import ListRules
from fairweave.workflows._networks import PairReader, Weight
from fairweave.workflows._node_features import encode_nodes
from fairweave.workflows._options import Names, pop_groups, pop_options, refuse_unknown
from fairweave.workflows._results import PagedResult, reported_settings
from fairweave.workflows._warnings import recorded_warnings

_RULES = {"k": integer(1), "directed": BOOLEAN, "adjacency": one_of("csv", "npz", "graphml", None)}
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
    sensitive: Names | None = None,
    probabilities: Names | None = None,
    nodes: TableLike | None = None,
    id: str | None = None,
    out: FilePath | None = None,
    k: int = 10,
    model: str = "predictor",
    criterion: str = "independence",
    strength: float | None = None,
    block: TableLike | None = None,
    directed: bool = False,
    weight: Weight = None,
    time: str | None = None,
    adjacency: str | None = None,
    save_model: FilePath | None = None,
    keep_sensitive: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> LinksResult:
    """Recommend new links that cross groups, and show each group in proportion.

    It holds out a tenth of the edges to measure the model, and then learns from all for the lists.

    Parameters
    ----------
    edges : path-like or data frame
        An edge list or an adjacency matrix.
    sensitive : str or list of str, optional
        The group columns of `nodes`. Each is treated on its own.
    probabilities : list of str, optional
        In place of `sensitive`: a column for each group, with the chance of being in it.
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
    criterion, strength
        As for that estimator. By default the strength is the estimator's own.
    block : path-like or data frame, optional
        Pairs of ids that no list may show, in either direction. A saved model keeps them out too.
    directed : bool, default=False
        Whether an edge runs only from its first node to its second, as in a graph of followers.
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
        Those for lists, groups, columns, pairs and reading, in docs/workflows.md. The columns are
        those of `nodes`, and ``features="none"`` uses the graph alone.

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
    sensitive, grouping = pop_groups(sensitive, probabilities, options)
    rules = pop_options(options, ListRules)
    columns = pop_options(options, ColumnOptions)
    reader = PairReader.from_keywords(nodes, sensitive, id, options)
    refuse_unknown(options)
    check_options(_RULES, k=k, directed=directed, adjacency=adjacency)
    method = LinkModelOptions(model, int(k), criterion, strength, bool(directed), rules)
    method.check(wants_adjacency=adjacency is not None, has_probabilities=probabilities is not None)
    adjacency_file = f"adjacency.{adjacency}"
    names = [LISTS_FILE, adjacency_file] if adjacency else [LISTS_FILE]
    check_out_folder(out, [edges, nodes, block], names)
    check_model_file(save_model, [edges, nodes, block], _paths_in(out, names))

    with recorded_warnings() as warnings:
        # None is undirected too, but adds a note if the file looks directed.
        network, pairs_summary = reader.read_graph(
            edges, weight=weight, time=time, directed=directed or None
        )
        graph = network.adjacency
        X, decisions, encoder = encode_nodes(network.nodes, reader.sensitive, columns)
        groups, grouping, nodes_summary = reader.group_nodes(network.nodes, grouping, edges=edges)
        blocked = reader.read_blocked(block, Sides(network.nodes))
        estimator = method.make_model(
            groups, network.nodes, random_state=random_state, n_jobs=n_jobs
        )
        held_out, test = evaluate_held_out(
            estimator, graph, X, groups, k=method.k, time=network.times, random_state=random_state
        )
        _log.info("Learning from all edges")
        estimator.fit(graph, X, sensitive_features=groups, exclude=blocked)
        lists, lists_audit, misses = make_lists(estimator, k=method.k)
        structure = None
        if groups.probabilities is None and not directed:  # The theory covers no other graph.
            _log.info("Measuring the graph's structure")
            structure = audit.diagnose_graph(graph, X, sensitive_features=groups)

    content = report.LinksReport(
        pairs=pairs_summary,
        table=replace(nodes_summary, columns=decisions),
        settings={"model": model, **reported_settings(estimator)},
        findings=report.LinkFindings(held_out, lists_audit, structure),
        test=test,
        misses=misses,
        warnings=tuple(warnings),
    )
    ids = network.nodes.ids
    columns_of_groups = nodes_summary.sensitive
    kept = network.nodes.columns(columns_of_groups) if keep_sensitive else []
    recommendations = lists_frame(lists, ids, kept)
    bundle = Bundle(
        estimator,
        encoder,
        sensitive=columns_of_groups,
        id=network.nodes.id_column,
        node_ids=ids.to_list(),
        extras=grouping_to_extras(grouping),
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
