"""The two ends of a file's pairs: the same nodes, or users and items with separate ids."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._pair_table import check_one_kind
from fairweave.io.tables import TableLike, as_text


class ItemSource(NamedTuple):
    """Says that the pairs' targets are items, whose ids are apart from the users'.

    Attributes
    ----------
    table : path-like or data frame, optional
        A row for each item. Without it, the items are those that the pairs name.
    id : str, optional
        The table's id column. By default the one that holds the pairs' targets.
    groups : sequence of str
        The table's columns of item groups.
    options : mapping, optional
        As for `read_table`.

    Examples
    --------
    >>> from fairweave.io.networks import open_scores
    >>> pairs = pl.DataFrame({"user": [1, 2], "item": [2, 7], "score": [0.9, 0.2]})
    >>> users = pl.DataFrame({"id": [1, 2], "sex": ["f", "m"]})
    >>> open_scores(pairs, users, items=ItemSource()).items.ids.to_list()
    ['2', '7']
    """

    table: TableLike | None = None
    id: str | None = None
    groups: Sequence[str] = ()
    options: Mapping[str, Any] | None = None


class Sides(NamedTuple):
    """The nodes that are the sources of some pairs, and the items if the targets are items.

    `columns` are the names of the two ends in the file that was read last.
    """

    nodes: Nodes
    items: Nodes | None = None
    columns: Sequence[str] = ()

    @property
    def targets(self) -> Nodes:
        """The items, or else the nodes."""
        return self.nodes if self.items is None else self.items


class SideTables(NamedTuple):
    """What the ids in a file of pairs are joined to. `items` is None for one kind of node."""

    nodes: NodeTable
    items: NodeTable | None

    @classmethod
    def read(
        cls,
        nodes: TableLike | None,
        id: str | None,
        sensitive: Sequence[str],
        options: Mapping[str, Any] | None,
        items: ItemSource | None,
    ) -> "SideTables":
        """Read the table of nodes, or those of users and of items."""
        if items is None:
            return cls(NodeTable.read(nodes, id, sensitive, options), None)
        users = NodeTable.read(nodes, id, sensitive, options, noun="user")
        return cls(users, NodeTable.read(*items, noun="item"))

    @classmethod
    def continuing(cls, sides: Sides, may_be_strangers: bool) -> "SideTables":
        """Return tables that keep the numbers of an earlier file, and put new ids after them.

        Unless the ids `may_be_strangers`, it is an error if few of them are in the tables.
        """
        if sides.items is None:
            return cls(NodeTable.continuing(sides.nodes, "node", may_be_strangers), None)
        users = NodeTable.continuing(sides.nodes, "user", may_be_strangers)
        return cls(users, NodeTable.continuing(sides.items, "item", may_be_strangers))

    def join(
        self, ends: Sequence[str], ids: Sequence[pl.Series], same_nodes: bool, notes: list[str]
    ) -> Sides:
        """Join the distinct `ids` of the source and target columns that `ends` names."""
        if not ids[0].dtype.is_integer() or ids[0].dtype != ids[1].dtype:
            ids = list(map(as_text, ids))
        if self.items is not None:
            users = self.nodes.join_by_id(ids[0], notes)
            return Sides(users, self.items.join_by_id(ids[1], notes), ends)
        if not same_nodes:
            check_one_kind(ends, ids)
        nodes = self.nodes.join_by_id(pl.concat(ids).unique(maintain_order=True), notes)
        return Sides(nodes, None, ends)
