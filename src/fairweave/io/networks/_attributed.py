"""A graph whose nodes and edges have attributes, as a table of each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairweave._inputs.graph_containers import Edges, check_sides_apart
from fairweave._inputs.wording import counted, find_name, listed
from fairweave.errors import InputError, Option
from fairweave.io._ids import MIN_MATCH_SHARE
from fairweave.io.networks._edge_list import EdgeColumns, ListedEdges, read_weights
from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._times import time_ranks
from fairweave.io.tables import Table, as_text, read_table


class AttributedGraph(NamedTuple):
    """A NetworkX graph from a file, and where its nodes' ids may be.

    Attributes
    ----------
    graph : networkx.Graph
    name_attributes : tuple of str
        The attributes in which this format keeps the nodes' names.
    keys_are_ids : bool
        Whether the user chose the graph's keys. If not, the writer numbered the nodes, and
        names come first.
    states_direction : bool
        Whether the format says if its edges are directed, so that the graph's type can be trusted.
    """

    graph: Any
    name_attributes: tuple[str, ...] = ()
    keys_are_ids: bool = False
    states_direction: bool = True


def edges_of_attributed(
    file: AttributedGraph, named: EdgeColumns, node_table: NodeTable, notes: list[str]
) -> ListedEdges:
    """Return the graph's edges. The user's node table comes before the nodes' attributes."""
    graph = file.graph
    if named.source or named.target:
        raise InputError("This format has no source or target column. Leave them out.")
    attributes = _attribute_frame(graph.nodes.values())
    ids = _find_ids(file, attributes, node_table, notes)
    if node_table.table is None:
        nodes = _nodes_of_attributes(ids, attributes, node_table.sensitive, notes)
    else:
        nodes = node_table.join_by_id(ids, notes)
    position = {node: at for at, node in enumerate(graph)}
    ends = np.fromiter((position[end] for edge in graph.edges() for end in edge), np.int64)
    ends = ends.reshape(-1, 2)
    if not named.same_nodes:
        check_sides_apart([side for _, side in graph.nodes(data="bipartite")], ends)
    pairs = nodes.numbers(ids)[ends]

    table = Table.of(_attribute_frame(values for *_, values in graph.edges(data=True)))
    weight, time = named.find_values(table)
    if unused := [name for name in table.frame.columns if name not in (weight, time, "id")]:
        notes.append(f"Not used, as weights or otherwise: {listed(unused)}.")
    weights = np.ones(len(pairs))
    if weight is not None:
        filled = table.frame.select(table.frame[weight].cast(pl.String).fill_null("1"))
        weights = read_weights(Table.of(filled), weight, notes)
    times = None if time is None else time_ranks(table, time)
    directed = graph.is_directed() if file.states_direction else None
    return ListedEdges(Edges(pairs, weights, len(nodes.ids)), nodes, times, directed)


def _attribute_frame(rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Return a column for each attribute that holds numbers or text."""
    rows = list(rows)
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        types = set(map(type, cells)) - {type(None)}
        if types <= {int, float}:
            dtype = pl.Float64 if float in types else None
            columns.append(pl.Series(str(name), cells, dtype, strict=False))
        elif types <= {int, float, bool, str}:
            texts = [None if cell is None or cell != cell else str(cell) for cell in cells]
            columns.append(pl.Series(str(name), texts, pl.String))
    return pl.DataFrame(columns)


def _find_ids(
    file: AttributedGraph, attributes: pl.DataFrame, node_table: NodeTable, notes: list[str]
) -> pl.Series:
    """Return the nodes' names or their keys, whichever the node table knows."""
    keys = pl.Series("id", list(map(str, file.graph)), pl.String)
    wanted = file.name_attributes
    is_named = node_table.table is None and node_table.id not in (None, keys.name)
    if is_named:
        wanted = (find_name(str(node_table.id), attributes.columns, "node attribute"),)
    columns = [as_text(attributes[name]) for name in wanted if name in attributes.columns]
    names = [ids for ids in columns if ids.drop_nulls().n_unique() == len(keys)]
    if is_named and not names:
        raise InputError(f"{wanted[0]!r} is empty or repeats. Name another ", Option("id"), ".")
    if node_table.table is None and node_table.id is not None:
        choices = names if is_named else [keys]
    else:
        choices = [keys, *names] if file.keys_are_ids else [*names, keys]

    ids = choices[0]
    if node_table.share_known(ids) < MIN_MATCH_SHARE:
        # Numbers that a writer made up may overlap any ids, so a second choice must fit fully.
        ids = next((other for other in choices if node_table.share_known(other) == 1), ids)
    if len(choices) > 1:
        notes.append(f"Nodes are identified by their {ids.name!r}.")
    return ids


def _nodes_of_attributes(
    ids: pl.Series, attributes: pl.DataFrame, sensitive: Sequence[str], notes: list[str]
) -> Nodes:
    """Return the nodes with their attributes as the node table, if they have any."""
    others = [column for column in attributes if column.name != ids.name]
    if not others:
        return Nodes(ids)
    notes.append(f"The node table is the file's {counted(len(others), 'node attribute')}.")
    table = read_table(pl.DataFrame([ids, *others]), text_columns=[ids.name, *sensitive]).escaped()
    node_table = NodeTable(table, ids.name, sensitive)
    return node_table.join_by_id(ids, [])
