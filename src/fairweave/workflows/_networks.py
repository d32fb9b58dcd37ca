"""Reading edges or scored pairs, with their table of nodes."""

import logging
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from fairweave._inputs.groups import Groups
from fairweave.errors import InputError, Option
from fairweave.io import networks
from fairweave.io.tables import Grouping, TableLike, table_name
from fairweave.report import PairsSummary, TableSummary
from fairweave.workflows._files import is_path
from fairweave.workflows._options import Names, ReadOptions, pop_options, sensitive_columns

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


class GroupedNodes(NamedTuple):
    """The nodes' groups, how they were made, and what the report says of their table."""

    groups: Groups
    grouping: Grouping
    summary: TableSummary


@dataclass(frozen=True, eq=False)
class PairReader:
    """Reads tables of pairs, and joins each to one table of nodes."""

    nodes: TableLike | None
    sensitive: list[str]
    id: str | None
    pair_options: PairOptions
    read_options: ReadOptions

    @classmethod
    def from_keywords(
        cls, nodes: TableLike | None, sensitive: Names, id: str | None, keywords: dict[str, Any]
    ) -> Self:
        """Return the reader that a workflow's `keywords` describe, and take those out."""
        pair_options = pop_options(keywords, PairOptions)
        read_options = pop_options(keywords, ReadOptions)
        return cls(nodes, sensitive_columns(sensitive), id, pair_options, read_options)

    def read_graph(
        self, edges: TableLike, *, weight: Weight, time: str | None = None
    ) -> "tuple[networks.Network, PairsSummary]":
        """Return a graph, and what the report says of its edges."""
        _log.info("Reading %s", table_name(edges))
        network = networks.read_graph(edges, **self._arguments(), weight=weight, time=time)
        n_edges = network.adjacency.nnz // 2
        return network, _summary(edges, n_edges, network.nodes, network.notes)

    def open_scores(
        self, scores: TableLike, *, score: str | None, label: str | None, needs_label: bool = True
    ) -> "tuple[networks.ScoreFile, PairsSummary]":
        """Return scored pairs, and what the report says of them."""
        _log.info("Reading %s", table_name(scores))
        file = networks.open_scores(
            scores, **self._arguments(), score=score, label=label, needs_label=needs_label
        )
        return file, _summary(scores, file.scored.n_pairs, file.nodes, file.notes)

    def group_nodes(
        self, nodes: "networks.Nodes", grouping: Grouping, *, edges: Any = None
    ) -> GroupedNodes:
        """Find the nodes' groups. Without a table of nodes, they came in the file of `edges`."""
        if nodes.table is None:
            raise InputError(
                "The groups must come from a table of nodes. Give it with ", Option("nodes"), "."
            )
        notes = list(nodes.table.notes)
        groups, grouping = grouping.learn(nodes.table, self.sensitive, notes)
        if (~groups.unknown).sum() < 2:
            raise InputError(
                f"{' & '.join(groups.columns)!r} has under two groups. Name another column."
            )
        name = table_name(edges if self.nodes is None else self.nodes)
        n_rows = len(groups) - nodes.n_unlisted
        columns = grouping.columns_of(groups)
        summary = TableSummary(name, n_rows, columns, nodes.id_column, tuple(notes), ())
        return GroupedNodes(groups, grouping, summary)

    def _arguments(self) -> dict[str, Any]:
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
