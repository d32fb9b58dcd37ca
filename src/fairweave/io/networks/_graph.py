"""Write a graph or its recommendations for other tools."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io._output import Content, Place, write_output
from fairweave.io.tables._csv import disarmed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from fairweave.links import Recommendations

GRAPHML_START = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
"""
GRAPHML_NODE = '<node id="{}"/>'
GRAPHML_EDGE = '<edge source="{}" target="{}"><data key="weight">{}</data></edge>'
GRAPHML_END = b"</graph>\n</graphml>\n"
XML_ESCAPES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}
NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def write_graph(
    path: Place, graph: csr_array, *, ids: Sequence[Any] | pl.Series | None = None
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
    """
    write_output(path, graph_writer(path, graph, ids=ids))


def graph_writer(
    path: Place, graph: csr_array, *, ids: Sequence[Any] | pl.Series | None = None
) -> Content:
    """Return what `write_graph` would write to `path`, as content for `write_outputs`."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"The graph file's name must end in one of {listed(GRAPH_SUFFIXES)}.")
    n_nodes = graph.shape[0]
    nodes = pl.int_range(n_nodes, eager=True) if ids is None else pl.Series(ids)
    if not len(nodes) == nodes.drop_nulls().n_unique() == n_nodes:
        raise InputError(f"Each of the {n_nodes:,} nodes needs an id, and no two the same.")
    return partial(WRITERS[suffix], graph, nodes.cast(pl.String).alias("id"))


def lists_frame(
    lists: Recommendations, ids: pl.Series, kept: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """Return recommendations as a table, with `ids` in place of the nodes' numbers.

    Each column of the node table that is `kept` is added for both ends.
    """
    node, recommended = (ids.gather(end) for end in lists.pairs.T)
    scores = lists.scores.astype("float64").round(6)
    columns = {"node": node, "rank": lists.ranks, "recommended": recommended, "score": scores}
    for title, end in zip(("node", "recommended"), lists.pairs.T, strict=True):
        columns |= {f"{title}_{column.name}": column.gather(end) for column in kept}
    return pl.DataFrame(columns)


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
    _edges(graph, nodes.to_frame().select(disarmed(pl.col("id"))).to_series()).sink_csv(path)


def _write_npz(graph: csr_array, nodes: pl.Series, path: Path) -> None:
    import numpy as np

    parts = {
        part: getattr(graph, part) for part in ("data", "indices", "indptr", "shape", "format")
    }
    with path.open("wb") as file:
        np.savez(file, **parts, _is_array=True, ids=nodes.to_numpy().astype(str))


def _write_graphml(graph: csr_array, nodes: pl.Series, path: Path) -> None:
    if nodes.str.contains(NOT_XML).any():
        raise InputError("GraphML cannot hold the control characters in the ids. Write a .csv.")
    nodes = nodes.str.replace_many(XML_ESCAPES)
    with path.open("wb", buffering=0) as file:
        file.write(GRAPHML_START)
        for lines in (
            nodes.to_frame().lazy().select(pl.format(GRAPHML_NODE, "id")),
            _edges(graph, nodes).select(pl.format(GRAPHML_EDGE, "source", "target", "weight")),
        ):
            lines.sink_csv(file, include_header=False, quote_style="never")
        file.write(GRAPHML_END)


WRITERS = {".csv": _write_csv, ".npz": _write_npz, ".graphml": _write_graphml}
GRAPH_SUFFIXES = tuple(WRITERS)
