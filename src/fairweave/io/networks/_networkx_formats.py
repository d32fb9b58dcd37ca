"""The formats that NetworkX parses. Each reader keeps all of the file's nodes and edges."""

import re
import shlex
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import networkx as nx

from fairweave._inputs.graph_containers import check_node_count
from fairweave.errors import InputError
from fairweave.io.networks._adjacency_lists import split_rows
from fairweave.io.networks._attributed import AttributedGraph

_BYTES_PER_NODE = 2000  # Of a NetworkX node with its attributes, while it is parsed.
_NAMES = ("label", "name")


def read_gml(text: str) -> AttributedGraph:
    """Read GML, whose nodes have a number and may have a label."""
    # NetworkX refuses a repeated edge unless the file declares a multigraph.
    text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return AttributedGraph(nx.parse_gml(text, label=None), _NAMES)


def read_graphml(data: bytes) -> AttributedGraph:
    """Read GraphML, and give nodes and edges the default values that it declares."""
    if len(re.findall(rb"<graph[\s>]", data)) > 1:
        raise InputError("It holds several graphs, or nested ones. Save one flat graph.")
    graph = nx.read_graphml(BytesIO(data), force_multigraph=True)
    for values in graph.nodes.values():
        values.update(graph.graph["node_default"] | values)
    for values in graph.edges.values():
        values.update(graph.graph["edge_default"] | values)
    is_numbered = all(node == f"n{number}" for number, node in enumerate(graph))  # As by igraph.
    return AttributedGraph(graph, _NAMES, keys_are_ids=not is_numbered)


def read_gexf(data: bytes) -> AttributedGraph:
    """Read Gephi's format."""
    return AttributedGraph(nx.read_gexf(BytesIO(data)), _NAMES, keys_are_ids=True)


def read_edge_list(text: str) -> AttributedGraph:
    """Read lines such as ``1 2 {'weight': 3}``, which ``networkx.write_edgelist`` writes."""
    graph = nx.parse_edgelist(_plain_lines(text), comments=None, create_using=nx.MultiDiGraph)
    return AttributedGraph(graph, states_direction=False)


def read_adjacency_list(text: str) -> AttributedGraph:
    """Read lines of a node and its neighbors, or NetworkX's form with a line for each neighbor."""
    options: dict[str, Any] = {"comments": "\0", "create_using": nx.MultiDiGraph}
    if re.search(r"(?m) \{.*\}$", text):
        graph = nx.parse_multiline_adjlist(iter(_plain_lines(text)), **options)
    else:
        lines = ("\t".join(filter(None, row)) for row in split_rows(text.split("\n")) if any(row))
        graph = nx.parse_adjlist(lines, delimiter="\t", **options)
    return AttributedGraph(graph, states_direction=False)


def _plain_lines(text: str) -> list[str]:
    """Return the lines that are no comments, with NumPy's ``np.float64(2.0)`` as ``2.0``."""
    text = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text)
    return [line for line in text.split("\n") if line.strip() and not line.startswith("#")]


def read_pajek(text: str) -> AttributedGraph:
    """Read a Pajek network, whose nodes have a number and may have a label.

    NetworkX merges nodes with equal labels and reads one section of plain edges, so it is given
    the file in that form. Beside arcs, an undirected edge is an arc each way.
    """
    _, *sections = re.split(r"(?m)^\s*\*", re.sub(r"(?m)^\s*%.*", "", text))
    vertices: list[str] = []
    edges: list[str] = []
    arcs: list[str] = []
    for section in sections:
        heading, *lines = filter(str.strip, section.split("\n"))
        keyword, *counts = heading.lower().split()
        if keyword == "vertices" and not vertices:
            vertices = _pajek_vertices(int(counts[0]), lines)
        elif keyword.startswith("edges"):
            edges += _pajek_edges(keyword, lines)
        elif keyword != "network":
            arcs += _pajek_edges(keyword, lines)
    section = ["*arcs", *arcs, *edges, *map(_reversed_edge, edges)] if arcs else ["*edges", *edges]
    graph = nx.parse_pajek([f"*vertices {len(vertices)}", *vertices, *section])
    if len(graph) != len(vertices):
        raise InputError(f"An edge names a vertex that is not one of the {len(vertices):,}.")
    for values in graph.nodes.values():
        for name in ("id", "x", "y", "shape"):
            del values[name]
    return AttributedGraph(graph, _NAMES)


def _reversed_edge(line: str) -> str:
    return re.sub(r"^\s*(\S+)\s+(\S+)", r"\2 \1", line)


def _pajek_vertices(n_vertices: int, lines: list[str]) -> list[str]:
    """Return a line for every vertex, with its number as its label and its label as a value."""
    check_node_count(n_vertices, _BYTES_PER_NODE)
    values: dict[int, list[str]] = {number: [] for number in range(1, n_vertices + 1)}
    for number, *cells in map(shlex.split, lines):
        if cells:  # The label, then the position and shape, then names and values by turns.
            values[int(number)] += ["label", cells[0], *cells[4:]]
    return [f"{number} {number} 0 0 box {shlex.join(cells)}" for number, cells in values.items()]


def _pajek_edges(keyword: str, lines: list[str]) -> Iterator[str]:
    """Yield a line for each edge in a section."""
    if keyword in ("edges", "arcs"):
        yield from lines
    elif keyword in ("edgeslist", "arcslist"):
        for source, *targets in map(str.split, lines):
            yield from (f"{source} {target}" for target in targets)
    elif keyword == "matrix":
        for row, line in enumerate(lines, 1):
            weights = enumerate(map(float, line.split()), 1)
            yield from (f"{row} {column} {weight}" for column, weight in weights if weight)
    else:
        raise InputError("It is a Pajek project with more than a network. Save the network alone.")
