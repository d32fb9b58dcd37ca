"""The options that name a file of pairs and a table of nodes, and the loading of both."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from fairweave.cli._groups import GroupOptions
from fairweave.cli._help import under
from fairweave.cli._options import Decimal, Encoding, reading
from fairweave.errors import InputError

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups
    from fairweave.io import Grouping, Network, Nodes, ScoreFile
    from fairweave.report import PairsSummary, TableSummary

NODES_HELP = "A table with a row for each node."


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


_network = under("A network, with TABLE as its edges")

NodesSheet = Annotated[str | None, reading("As --sheet, for the nodes.")]
NodesSeparator = Annotated[str | None, reading("As --separator, for the nodes.")]
NodesHeader = Annotated[bool | None, reading("As --header, for the nodes.")]
WEIGHT_HELP = "The edges' weights, where 0 means no edge."


@dataclass(frozen=True)
class NetworkOptions:
    """The options that make ``cluster`` read a network."""

    nodes: Annotated[Path | None, _network(NODES_HELP, metavar="TABLE")] = None
    source: Annotated[str | None, _network("The column of first ends.", metavar="COL")] = None
    target: Annotated[str | None, _network("The column of second ends.", metavar="COL")] = None
    weight: Annotated[str | None, _network(WEIGHT_HELP, metavar="COL|none")] = None
    nodes_sheet: NodesSheet = None
    nodes_separator: NodesSeparator = None
    nodes_header: NodesHeader = None


@dataclass(frozen=True, kw_only=True)
class PairOptions(GroupOptions):
    """Each field is an option of every command that reads pairs and their nodes."""

    nodes: Annotated[Path | None, Option(metavar="TABLE", help=NODES_HELP)] = None
    id: Annotated[str | None, Option("--id", metavar="COL", help="The nodes' id column.")] = None
    source: Annotated[str | None, _column("The column of each pair's first node.")] = None
    target: Annotated[str | None, _column("The column of each pair's second node.")] = None
    sheet: Annotated[str | None, reading("The workbook's sheet of pairs.")] = None
    separator: Annotated[str | None, reading("The character between the pairs' cells.")] = None
    header: Annotated[bool | None, reading("Whether the pairs' columns have names.")] = None
    nodes_sheet: NodesSheet = None
    nodes_separator: NodesSeparator = None
    nodes_header: NodesHeader = None
    decimal: Decimal = None
    encoding: Encoding = None

    def for_reader(self) -> dict[str, Any]:
        """Return the arguments that `read_graph` and `open_scores` share."""
        given, own = vars(self), ("sheet", "separator", "header")
        both = {"decimal": self.decimal, "encoding": self.encoding}
        return {
            **{name: given[name] for name in ("nodes", "id", "sensitive", "source", "target")},
            "edge_options": both | {name: given[name] for name in own},
            "node_options": both | {name: given[f"nodes_{name}"] for name in own},
        }


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(PairOptions):
    """The options of the commands that read another model's scores."""

    scores: Annotated[Path, Argument(metavar="SCORES", help="A table of pairs and their scores.")]
    nodes: Annotated[Path, Option(metavar="TABLE", help=NODES_HELP)] = field()
    score: Annotated[str | None, _column("The column of scores.")] = None
    label: Annotated[str | None, _column("The column with 1 for a real link, else 0.")] = None


def load_network(
    options: PairOptions, edges: Path, weight: str | None, time: str | None = None
) -> "tuple[Network, PairsSummary]":
    """Read a graph with its nodes, and return what the report says of its edges."""
    from fairweave.io import read_graph
    from fairweave.report import PairsSummary

    logging.getLogger("fairweave").info("Reading %s", edges.name)
    weights: Any = False if (weight or "").lower() == "none" else weight
    network = read_graph(edges, **options.for_reader(), weight=weights, time=time)
    n_edges, nodes = network.adjacency.nnz // 2, network.nodes
    return network, PairsSummary(
        edges.name, n_edges, len(nodes.ids), nodes.n_unlisted, network.notes
    )


class NodeGroups(NamedTuple):
    """The nodes' groups, how they were made, and what the report says of their table."""

    groups: "Groups"
    grouping: "Grouping"
    table: "TableSummary"


def group_nodes(
    nodes: "Nodes", path: Path, sensitive: list[str], grouping: "Grouping"
) -> NodeGroups:
    """Find the groups in the table of nodes, which was read from `path`."""
    from fairweave.report import TableSummary

    if nodes.table is None:
        raise InputError("The groups must come from a table of nodes. Give it with --nodes.")
    notes = list(nodes.table.notes)
    groups, grouping = grouping.learn(nodes.table, sensitive, notes)
    if (~groups.unknown).sum() < 2:
        raise InputError(
            f"{' & '.join(groups.columns)!r} has under two groups. Name another column."
        )
    n_rows = len(groups) - nodes.n_unlisted
    table = TableSummary(path.name, n_rows, groups.columns, nodes.id_column, tuple(notes), ())
    return NodeGroups(groups, grouping, table)


def load_scores(
    options: ScoreOptions, path: Path, grouping: "Grouping", *, needs_label: bool = True
) -> "tuple[ScoreFile, NodeGroups, PairsSummary]":
    """Read the scores in `path`, with their nodes' groups and what the report says of the file."""
    from fairweave.io import open_scores
    from fairweave.report import PairsSummary

    logging.getLogger("fairweave").info("Reading %s", path.name)
    read = open_scores(
        path,
        **options.for_reader(),
        score=options.score,
        label=options.label,
        needs_label=needs_label,
    )
    n_nodes, n_unlisted = len(read.nodes.ids), read.nodes.n_unlisted
    pairs = PairsSummary(path.name, read.scored.n_pairs, n_nodes, n_unlisted, read.notes)
    return read, group_nodes(read.nodes, options.nodes, options.sensitive, grouping), pairs
