"""The options that name a file of pairs and a table of nodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fairweave.cli._help import under
from fairweave.cli._options import Decimal, Encoding, column, reading, weight_column

NODES_HELP = "A table with a row for each node."


_items = under("Users and items, whose ids are apart")
_network = under("A network, with TABLE as its edges")

NodesSheet = Annotated[str | None, reading("As --sheet, for the nodes.")]
NodesSeparator = Annotated[str | None, reading("As --separator, for the nodes.")]
NodesHeader = Annotated[bool | None, reading("As --header, for the nodes.")]
SameNodes = Annotated[
    bool, reading("An id is one node in both columns, whatever their names.", "--same-nodes")
]
WEIGHT_HELP = "The edges' weights, where 0 means no edge."


@dataclass(frozen=True)
class NetworkOptions:
    """The options that make ``cluster`` read a network."""

    nodes: Annotated[Path | None, _network(NODES_HELP, metavar="TABLE")] = None
    source: Annotated[str | None, _network("The column of first ends.", metavar="COL")] = None
    target: Annotated[str | None, _network("The column of second ends.", metavar="COL")] = None
    weight: Annotated[str | None, _network(WEIGHT_HELP, metavar="COL|none")] = None
    same_nodes: SameNodes = False
    nodes_sheet: NodesSheet = None
    nodes_separator: NodesSeparator = None
    nodes_header: NodesHeader = None

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflow takes them."""
        return vars(self) | {"weight": weight_column(self.weight)}


@dataclass(frozen=True, kw_only=True)
class PairOptions:
    """Each field is an option of every command that reads pairs and their nodes."""

    nodes: Annotated[Path | None, Option(metavar="TABLE", help=NODES_HELP)] = None
    id: Annotated[str | None, Option("--id", metavar="COL", help="The nodes' id column.")] = None
    source: Annotated[str | None, column("The column of each pair's first node.")] = None
    target: Annotated[str | None, column("The column of each pair's second node.")] = None
    sheet: Annotated[str | None, reading("The workbook's sheet of pairs.")] = None
    separator: Annotated[str | None, reading("The character between the pairs' cells.")] = None
    header: Annotated[bool | None, reading("Whether the pairs' columns have names.")] = None
    same_nodes: SameNodes = False
    nodes_sheet: NodesSheet = None
    nodes_separator: NodesSeparator = None
    nodes_header: NodesHeader = None
    decimal: Decimal = None
    encoding: Encoding = None


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(PairOptions):
    """The options of the commands that read another model's scores."""

    scores: Annotated[Path, Argument(metavar="SCORES", help="A table of pairs and their scores.")]
    score: Annotated[str | None, column("The column of scores.")] = None
    label: Annotated[str | None, column("The column with 1 for a real link, else 0.")] = None


@dataclass(frozen=True, kw_only=True)
class ItemOptions:
    """The options of the commands whose pairs may run from users to items."""

    users: Annotated[
        Path | None, _items("A row for each user, in place of --nodes.", metavar="TABLE")
    ] = None
    items: Annotated[Path | None, _items("A row for each item.", metavar="TABLE")] = None
    item_group: Annotated[
        list[str] | None,
        _items("The items' group column. By default each item is its own group.", metavar="COL"),
    ] = None
    item_id: Annotated[str | None, _items("The items' id column.", metavar="COL")] = None
    items_sheet: Annotated[str | None, reading("As --sheet, for the items.")] = None
    items_separator: Annotated[str | None, reading("As --separator, for the items.")] = None
    items_header: Annotated[bool | None, reading("As --header, for the items.")] = None
