"""Write a graph for other tools. Each suffix has one writer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io._output import Content, FilePath, write_output
from fairweave.io.tables import escape_formulas

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_GRAPHML_START = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
"""
_GRAPHML_NODE = '<node id="{}"/>'
_GRAPHML_EDGE = '<edge source="{}" target="{}"><data key="weight">{}</data></edge>'
_GRAPHML_END = b"</graph>\n</graphml>\n"
_XML_ESCAPES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def write_graph(
    path: FilePath, graph: csr_array, *, ids: Sequence[Any] | pl.Series | None = None
) -> None:
    """Write every stored entry of `graph` as a directed edge, whole or not at all.

    Parameters
    ----------
    path : path-like
        Its suffix picks the format: ".csv" (source, target, weight), ".npz" (for
        ``scipy.sparse.load_npz``, with `ids` as an extra array) or ".graphml".
    graph : csr_array of shape (n_nodes, n_nodes)
    ids : sequence of length n_nodes, optional
        A distinct name for each node. By default, its row number from 0.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> write_graph("graph.csv", csr_array([[0, 2], [0, 0]]), ids=["ann", "bo"])
    >>> Path("graph.csv").read_text().splitlines()
    ['source,target,weight', 'ann,bo,2']
    """
    write_output(path, graph_writer(path, graph, ids=ids))


def graph_writer(
    path: FilePath, graph: csr_array, *, ids: Sequence[Any] | pl.Series | None = None
) -> Content:
    """Prepare a graph for `write_outputs`, to be written together with other files.

    Parameters
    ----------
    path, graph, ids
        As for `write_graph`. Only the suffix of `path` is used.

    Returns
    -------
    callable
        It writes the graph to the path that it is given.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> from fairweave.io import write_outputs
    >>> write_outputs("out", {"g.npz": graph_writer("g.npz", csr_array([[0, 2], [0, 0]]))})
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"The graph file's name must end in one of {listed(GRAPH_SUFFIXES)}.")
    n_nodes = graph.shape[0]
    nodes = pl.int_range(n_nodes, eager=True) if ids is None else pl.Series(ids)
    if not len(nodes) == nodes.drop_nulls().n_unique() == n_nodes:
        raise InputError(f"Each of the {n_nodes:,} nodes needs an id, and no two the same.")
    return partial(_WRITERS[suffix], graph, nodes.cast(pl.String).alias("id"))


def _edges(graph: csr_array, nodes: pl.Series) -> pl.LazyFrame:
    """Return the edges lazily, so that their text is never all in memory."""
    entries = graph.tocoo(copy=False)
    weights = entries.data.astype("uint8") if entries.dtype == bool else entries.data
    edges = pl.LazyFrame({"source": entries.row, "target": entries.col, "weight": weights})
    return edges.with_columns(
        pl.col("source", "target").map_batches(
            nodes.gather, return_dtype=pl.String, is_elementwise=True
        )
    )


def _write_csv(graph: csr_array, nodes: pl.Series, path: Path) -> None:
    safe_ids = nodes.to_frame().select(escape_formulas(pl.col("id"))).to_series()
    _edges(graph, safe_ids).sink_csv(path)


def _write_npz(graph: csr_array, nodes: pl.Series, path: Path) -> None:
    import numpy as np

    names = ("data", "indices", "indptr", "shape", "format")  # As scipy.sparse.save_npz has them.
    parts = {name: getattr(graph, name) for name in names}
    with path.open("wb") as file:
        np.savez(file, **parts, _is_array=True, ids=nodes.to_numpy().astype(str))


def _write_graphml(graph: csr_array, nodes: pl.Series, path: Path) -> None:
    if nodes.str.contains(_NOT_XML).any():
        raise InputError("GraphML cannot hold the control characters in the ids. Write a .csv.")
    nodes = nodes.str.replace_many(_XML_ESCAPES)
    node_lines = nodes.to_frame().lazy().select(pl.format(_GRAPHML_NODE, "id"))
    edge_lines = _edges(graph, nodes).select(pl.format(_GRAPHML_EDGE, "source", "target", "weight"))
    with path.open("wb", buffering=0) as file:
        file.write(_GRAPHML_START)
        for lines in (node_lines, edge_lines):
            lines.sink_csv(file, include_header=False, quote_style="never")
        file.write(_GRAPHML_END)


_WRITERS = {".csv": _write_csv, ".npz": _write_npz, ".graphml": _write_graphml}
GRAPH_SUFFIXES = tuple(_WRITERS)
