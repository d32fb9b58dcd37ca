"""What edge lists and files of scores share: a source and a target column, the pair's *ends*."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fairweave._inputs.node_kinds import are_two_kinds, is_shown_to, item_columns, user_column
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError, Option
from fairweave.io.networks._nodes import NodeTable
from fairweave.io.tables import Table, TableLike, read_table

_END_NAMES = [
    ("source", "target"),
    ("sourceid", "targetid"),
    ("source", "destination"),
    ("src", "dst"),
    ("from", "to"),
    ("node1", "node2"),
    ("node", "recommended"),
    ("u", "v"),
]


def read_pair_table(
    pairs: TableLike,
    source: str | None,
    target: str | None,
    node_table: NodeTable,
    options: Mapping[str, Any] | None,
) -> Table:
    """Read a table with the named ends as text, or else its first two columns.

    A first row that names known nodes is no header, however much it looks like one.
    """
    text_columns = [0 if source is None else source, 1 if target is None else target]
    options = {**(options or {}), "text_columns": text_columns}
    table = read_table(pairs, **options).escaped()
    if options.get("header") is None and _opens_with_column_numbers(table):
        text_columns = list(range(min(3, table.frame.width)))
        return read_table(
            pairs, **{**options, "header": True, "text_columns": text_columns}
        ).escaped()
    is_header_guessed = table.has_header and options.get("header") is None
    if is_header_guessed and not (source or target) and _header_names_nodes(table, node_table):
        return read_table(pairs, **{**options, "header": False}).escaped()
    return table


def _opens_with_column_numbers(table: Table) -> bool:
    """Say whether the first row is ",0,1", as pandas writes it for columns without names."""
    if table.has_header or table.frame.width < 3:
        return False
    return table.cells.row(0) == (None, *map(str, range(table.frame.width - 1)))


def _header_names_nodes(table: Table, node_table: NodeTable) -> bool:
    """Say whether the name of one of the first two columns is the id of a node."""
    if table.is_typed or _usual_ends(table):
        return False
    names = table.frame.columns[:2]
    is_in_pairs = any(column.is_in(names).any() for column in table.cells[:, :2])
    return is_in_pairs or node_table.has_any_id(names)


def with_ends_as_text(
    pairs: TableLike, table: Table, ends: Sequence[str], options: Mapping[str, Any] | None
) -> Table:
    """Return `table`, or read `pairs` again if its `ends` are not its first two columns."""
    names = table.frame.columns
    if set(ends) == set(names[:2]):
        return table
    changes = {"text_columns": [names.index(end) for end in ends], "header": table.has_header}
    return read_table(pairs, **{**(options or {}), **changes}).escaped()


def find_ends(
    table: Table,
    source: str | None,
    target: str | None,
    taken: Sequence[str | None],
    notes: list[str],
    two_sided: bool = False,
    likely: Sequence[str] = (),
    are_lists: bool = False,
) -> list[str]:
    """Return the source and target columns: as named, as usual, or the first two not `taken`.

    The `likely` names come before the usual ones, if the table has both.
    If the pairs are `two_sided`, a column that is named for people is the source. If they
    `are_lists` of people, one that is named like "suggestion" is the target.
    """
    named = [None if name is None else table.column(name) for name in (source, target)]
    free = [name for name in table.frame.columns if name not in (*named, *taken)]
    is_doubtful = not all(named) and table.has_header and len(free) > 2
    if likely and set(map(fold, likely)) <= set(map(fold, free)):
        free = list(map(table.column, likely))
    elif not any(named) and (usual := _usual_ends(table)):
        free = usual
    elif two_sided and (by_kind := _unnamed_ends_by_kind(named, free)):
        free = by_kind
    elif are_lists and not two_sided and not any(named) and free[1:] and is_shown_to(*free[:2]):
        free = [free[1], free[0]]
    elif not any(named) and free[:3] == [table.row_labels, "0", "1"]:  # pandas' index.
        free = free[1:]
    elif is_doubtful and table.is_row_counter(free[0]):
        raise InputError(f"{free[0]!r} may number the rows. Name the source and target columns.")
    is_named_twice = named[0] is not None and named[0] == named[1]
    if len(free) < named.count(None) or is_named_twice:
        raise InputError(
            f"Pairs need a source and a target column, but found {listed(table.frame.columns)}. "
            "Name two columns, or give the separator."
        )
    ends = [name or free.pop(0) for name in named]
    notes.append(f"Each row pairs {ends[0]!r} with {ends[1]!r}.")
    return ends


def _unnamed_ends_by_kind(named: list[str | None], free: list[str]) -> list[str]:
    """Return the columns of users and of items that are not `named`, if their names tell."""
    source, target = named
    user = source or user_column(free)
    if user is None or (source and target):
        return []
    if target:
        return [user]
    items = item_columns(free)
    if len(items) > 1:
        raise InputError(
            f"The items could be in any of {listed(items)}. Name one with ", Option("target"), "."
        )
    if not items and not source and user not in free[:2]:
        raise InputError(
            f"The users seem to be in {user!r}. Name their column with ",
            Option("source"),
            ", and that of the items with ",
            Option("target"),
            ".",
        )
    return items if source or not items else [user, *items]


def check_one_kind(ends: Sequence[str], ids: Sequence[pl.Series]) -> None:
    """Refuse `ends` that are named for two kinds of node, if their `ids`, as text, overlap."""
    if are_two_kinds(*ends):
        sources, targets = ids
        if n_shared := int(sources.unique().is_in(targets.implode()).sum()):
            raise InputError(
                f"{ends[0]!r} and {ends[1]!r} name two kinds of id, and {n_shared:,} of the ids "
                "occur in both, so each would merge two nodes into one. For users and items, give ",
                Option("users"),
                " in place of ",
                Option("nodes"),
                " to recommend, rerank, repair or an audit. If an id is the same node in both, "
                "give ",
                Option("same_nodes"),
                ".",
            )


def _usual_ends(table: Table) -> list[str] | None:
    """Return two columns with names such as "source" and "target", if the table has them."""
    for source_name, target_name in _END_NAMES:
        source = table.named_like([source_name])
        target = table.named_like([target_name])
        if source and target:
            return [source, target]
    return None
