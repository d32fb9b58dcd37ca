"""Reading edges, scored pairs or lists, with their table of nodes or of users and items."""

import logging
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.items import Items
from fairweave.errors import FairweaveWarning, InputError, Option, OptionError
from fairweave.io import networks
from fairweave.io.tables import Grouping, NoRowsError, TableLike, table_name
from fairweave.report import PairsSummary, TableSummary
from fairweave.workflows._files import is_path
from fairweave.workflows._options import (
    Names,
    ReadOptions,
    as_texts,
    pop_options,
    sensitive_columns,
)

Weight = str | Literal[False] | None

_log = logging.getLogger("fairweave")


def is_network(table: TableLike, nodes: TableLike | None) -> bool:
    """Tell whether `cluster` takes `table` for edges: it has `nodes`, or is a graph file."""
    return nodes is not None or (is_path(table) and networks.is_graph_file(table))


@dataclass(frozen=True)
class PairOptions:
    """The columns of a pair's ends, and what overrules the reader of the nodes."""

    source: str | None = None
    target: str | None = None
    same_nodes: bool = False
    nodes_sheet: str | None = None
    nodes_separator: str | None = None
    nodes_header: bool | None = None


@dataclass(frozen=True)
class ItemOptions:
    """The id column of the table of items, and what overrules its reader."""

    item_id: str | None = None
    items_sheet: str | None = None
    items_separator: str | None = None
    items_header: bool | None = None


class PlainPairs(NamedTuple):
    """Pairs without scores, as numbers in `sides`, and what the report says of their file."""

    pairs: np.ndarray
    sides: "networks.Sides"
    summary: PairsSummary


class GroupedNodes(NamedTuple):
    """The nodes' groups, how they were made, and what the report says of their table."""

    groups: Groups
    grouping: Grouping
    summary: TableSummary


@dataclass(frozen=True, eq=False)
class PairReader:
    """Reads tables of pairs, and joins each to one table of nodes.

    If there are `items`, the pairs run from users to items, and `nodes` is the table of users.
    """

    nodes: TableLike | None
    sensitive: list[str]
    id: str | None
    pair_options: PairOptions
    read_options: ReadOptions
    items: "networks.ItemSource | None" = None

    @classmethod
    def from_keywords(
        cls, nodes: TableLike | None, sensitive: Names, id: str | None, keywords: dict[str, Any]
    ) -> Self:
        """Return the reader that a workflow's `keywords` describe, and take those out."""
        pair_options = pop_options(keywords, PairOptions)
        read_options = pop_options(keywords, ReadOptions)
        return cls(nodes, sensitive_columns(sensitive), id, pair_options, read_options)

    def with_items(
        self,
        users: TableLike | None,
        items: TableLike | None,
        item_group: Names | None,
        keywords: dict[str, Any],
    ) -> Self:
        """Return a reader of users and items if there are `users`, and take out `ItemOptions`."""
        options = pop_options(keywords, ItemOptions)
        if users is None and self.nodes is None:
            either = Option("nodes"), ", or for users and items with ", Option("users")
            raise OptionError("Give the table of the groups with ", *either, ".")
        if users is not None and self.nodes is not None:
            raise OptionError("Give ", Option("nodes"), " or ", Option("users"), ", not both.")
        if items is None:
            about_items = {"item_group": item_group or None, **vars(options)}
            if given := [name for name, value in about_items.items() if value is not None]:
                raise OptionError(Option(given[0]), " needs ", Option("items"), ".")
        if users is None:
            if items is not None:
                instead = Option("users"), " in place of ", Option("nodes")
                raise OptionError(Option("items"), " needs ", *instead, ".")
            return self
        if self.pair_options.same_nodes:
            raise OptionError(Option("same_nodes"), " cannot go with ", Option("users"), ".")
        read_options = replace(
            self.read_options,
            sheet=options.items_sheet,
            separator=options.items_separator,
            header=options.items_header,
        )
        groups = as_texts(item_group)
        source = networks.ItemSource(items, options.item_id, groups, vars(read_options))
        return replace(self, nodes=users, items=source)

    def read_graph(
        self,
        edges: TableLike,
        *,
        weight: Weight,
        time: str | None = None,
        directed: bool | None = False,
    ) -> "tuple[networks.Network, PairsSummary]":
        """Return a graph, and what the report says of its edges."""
        _log.info("Reading %s", table_name(edges))
        network = networks.read_graph(
            edges, **self.arguments(), weight=weight, time=time, directed=directed
        )
        return network, _summary(edges, network.n_edges, network.nodes, network.notes)

    def open_scores(
        self, scores: TableLike, **options: Any
    ) -> "tuple[networks.ScoreFile, PairsSummary]":
        """Return scored pairs, and what the report says of them.

        The `options` are those of `networks.open_scores`, such as `score`, `content` and `after`.
        """
        _log.info("Reading %s", table_name(scores))
        file = networks.open_scores(scores, **self.arguments() | options, items=self.items)
        summary = _summary(scores, file.scored.n_pairs, file.nodes, file.notes)
        return file, replace(summary, n_items=None if file.items is None else len(file.items.ids))

    def read_pairs(self, pairs: TableLike, after: "networks.Sides", **options: Any) -> PlainPairs:
        """Read one more file, such as held-out links, with the numbers of an earlier one.

        Ids that are new get the next numbers. If there is a column of labels, only its 1s count.
        The first file's sheet, separator and header do not apply.
        """
        own_layout = ReadOptions(encoding=self.read_options.encoding)
        file, summary = self.open_scores(
            pairs, content="pairs", after=after, edge_options=vars(own_layout), **options
        )
        block = file.block()
        links = block.pairs[block.is_link] if file.scored.has_labels else block.pairs
        return PlainPairs(links, file.sides, replace(summary, n_pairs=len(links)))

    def read_blocked(self, block: TableLike | None, sides: "networks.Sides") -> np.ndarray | None:
        """Return the pairs of `block` that lie among `sides`. No list could show the others.

        Among one kind of node, a blocked pair is blocked both ways.
        """
        if block is None:
            return None
        try:
            pairs = self.read_pairs(block, sides, label=False, may_be_strangers=True).pairs
        except NoRowsError:
            return None
        pairs = pairs[(pairs < [len(sides.nodes.ids), len(sides.targets.ids)]).all(axis=1)]
        if len(pairs) == 0:
            message = (
                f"No pair in {table_name(block)!r} has two known ids, so nothing is blocked. "
                "Check its columns."
            )
            warnings.warn(message, FairweaveWarning, stacklevel=3)
        return np.concatenate([pairs, pairs[:, ::-1]]) if sides.items is None else pairs

    def group_items(self, items: "networks.Nodes | None") -> Items | None:
        """Return a file's items with their groups, or None for one kind of node."""
        if items is None or self.items is None:
            return None
        if items.table is None or not self.items.groups:
            return Items(len(items.ids))
        groups, _ = Grouping().apply(items.table, self.items.groups, notes=[])
        return Items(len(items.ids), groups)

    def summarize_items(self, items: "networks.Nodes | None") -> TableSummary | None:
        """Return what the report says of the table of items, if there is one."""
        if items is None or items.table is None or self.items is None:
            return None
        columns = tuple(map(items.table.column, self.items.groups))
        n_rows = len(items.ids) - items.n_unlisted
        name = table_name(self.items.table)
        return TableSummary(name, n_rows, columns, items.id_column, items.table.notes, ())

    def group_nodes(
        self, nodes: "networks.Nodes", grouping: Grouping, *, edges: Any = None
    ) -> GroupedNodes:
        """Find the nodes' groups. Without a table of nodes, they came in the file of `edges`."""
        if nodes.table is None:
            raise InputError(
                "The groups must come from a table of nodes. Give it with ", Option("nodes"), "."
            )
        notes = list(nodes.table.notes)
        groups, grouping = grouping.learn(nodes.table, self.sensitive, notes, nodes.first_rows)
        if (~groups.unknown).sum() < 2:
            raise InputError(
                f"{' & '.join(groups.columns)!r} has under two groups. Name another column."
            )
        name = table_name(edges if self.nodes is None else self.nodes)
        n_rows = len(groups) - nodes.n_unlisted
        columns = grouping.columns_of(groups)
        summary = TableSummary(name, n_rows, columns, nodes.id_column, tuple(notes), ())
        return GroupedNodes(groups, grouping, summary)

    def arguments(self) -> dict[str, Any]:
        """Return the arguments that the readers of graphs and of scores share."""
        node_options = ReadOptions(
            sheet=self.pair_options.nodes_sheet,
            separator=self.pair_options.nodes_separator,
            header=self.pair_options.nodes_header,
            decimal=self.read_options.decimal,
            encoding=self.read_options.encoding,
        )
        return {
            "nodes": self.nodes,
            "id": self.id,
            "sensitive": self.sensitive,
            "source": self.pair_options.source,
            "target": self.pair_options.target,
            "same_nodes": self.pair_options.same_nodes,
            "edge_options": vars(self.read_options),
            "node_options": vars(node_options),
        }


def _summary(
    source: TableLike, n_pairs: int, nodes: "networks.Nodes", notes: tuple[str, ...]
) -> PairsSummary:
    return PairsSummary(table_name(source), n_pairs, len(nodes.ids), nodes.n_unlisted, notes)
