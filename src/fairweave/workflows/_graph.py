"""The fair neighborhood graph of a table."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from scipy import sparse

from fairweave import audit, neighbors, report
from fairweave._inputs.options import Seed
from fairweave.io import FilePath
from fairweave.io.networks import GRAPH_SUFFIXES, write_graph
from fairweave.io.tables import TableLike
from fairweave.workflows._encoding import EncodedTable, FeatureOptions, encode_table
from fairweave.workflows._files import check_out_file
from fairweave.workflows._graph_options import GraphOptions
from fairweave.workflows._options import (
    GroupOptions,
    Names,
    ReadOptions,
    pop_options,
    refuse_changed,
    refuse_unknown,
    sensitive_columns,
)
from fairweave.workflows._results import Result

_log = logging.getLogger("fairweave")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GraphResult(Result):
    """A neighborhood graph, with its report.

    Attributes
    ----------
    graph : csr_array of shape (n_rows, n_rows)
        Directed, from each row to its neighbors.
    ids : polars.Series
        The id of each row.
    """

    graph: sparse.csr_array
    ids: pl.Series

    def _output(self) -> pl.DataFrame:
        edges = self.graph.tocoo(copy=False)
        ends = {"source": self.ids.gather(edges.row), "target": self.ids.gather(edges.col)}
        return pl.DataFrame(ends | {"weight": edges.data})


def graph(
    table: TableLike,
    *,
    sensitive: Names,
    id: str | None = None,
    out: FilePath | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> GraphResult:
    """Link each row of a table to near rows, with a quota for other groups.

    Parameters
    ----------
    table : path-like or data frame
    sensitive : str or list of str
        The group columns. Several mean their intersections.
    id : str, optional
        The column that names the rows in the output.
    out : path-like, optional
        A .csv, .npz or .graphml file for the graph.
    random_state : int, generator or None, default=0
    n_jobs : int, default=-1
    **options
        Those for groups, features, the graph and reading, in docs/workflows.md.

    Returns
    -------
    GraphResult

    Examples
    --------
    >>> from fairweave.datasets import make_biased_table
    >>> table = make_biased_table(100, random_state=0)
    >>> graph(table, sensitive="gender", n_neighbors=5).graph.nnz
    500
    """
    sensitive = sensitive_columns(sensitive)
    grouping = pop_options(options, GroupOptions).grouping()
    features = pop_options(options, FeatureOptions)
    reading = pop_options(options, ReadOptions)
    method = pop_options(options, GraphOptions).resolved()
    refuse_unknown(options)
    features.check()
    if method.is_radius:
        reason = "is for a kNN graph, not a radius graph"
        refuse_changed(method, ["n_neighbors", "algorithm"], reason)
    check_out_file(out, [table, features.embeddings], GRAPH_SUFFIXES)

    encoded = encode_table(
        table, sensitive=sensitive, id=id, grouping=grouping, features=features, reading=reading
    )
    edges, radius_info = _build_graph(encoded, method, random_state, n_jobs)
    findings = audit.audit_graph(
        edges, sensitive_features=encoded.groups, alpha=method.alpha, info=radius_info
    )
    ids = encoded.all_rows.ids
    if out is not None:
        _log.info("Writing the graph")
        write_graph(out, edges, ids=ids)
    written = () if out is None else (Path(out),)
    content = report.GraphReport(encoded.summary, findings)
    return GraphResult(report=content, graph=edges, ids=ids, written=written)


def _build_graph(
    encoded: EncodedTable, method: GraphOptions, random_state: Seed, n_jobs: int | None
) -> tuple[sparse.csr_array, Any]:
    """Return the graph and, for a radius graph, what was found out about the radius."""
    shared: dict[str, Any] = {
        "sensitive_features": encoded.groups,
        "alpha": method.alpha if method.is_fair else 0,
        "quota": method.quota,
        "metric": method.metric,
        "mode": method.mode,
        "n_jobs": n_jobs,
    }
    if method.is_radius:
        return neighbors.fair_radius_neighbors_graph(
            encoded.X,
            radius=method.radius or "auto",
            min_samples=method.min_samples,
            complete=method.complete,
            return_info=True,
            **shared,
        )
    edges = neighbors.fair_kneighbors_graph(
        encoded.X,
        method.n_neighbors,
        algorithm=method.algorithm,
        random_state=random_state,
        **shared,
    )
    return edges, None
