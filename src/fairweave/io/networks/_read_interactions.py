"""Read a table with a row for each time that a user had an item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import numpy as np
import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option
from fairweave.io.networks._cells import check_no_empty_id, numbers_in
from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._pair_table import find_ends, read_pair_table, with_ends_as_text
from fairweave.io.networks._sides import ItemSource, Sides
from fairweave.io.networks._times import time_ranks
from fairweave.io.tables import Table, TableLike, remembering_pipes

_WEIGHT_NAMES = ("weight", "rating", "stars", "count", "plays", "playcount", "quantity")
_TIME_NAMES = ("timestamp", "time", "datetime", "date")

Column = str | Literal[False] | None


@dataclass(frozen=True, eq=False)
class InteractionLog:
    """The rows of a table of interactions, with any repeats.

    Attributes
    ----------
    pairs : ndarray of shape (n_rows, 2)
        The user and the item, as numbers in `sides`.
    weights, times : ndarray of shape (n_rows,) or None
        The times are ranks, which keep their order.
    sides : Sides
    notes : tuple of str
    """

    pairs: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None
    sides: Sides
    notes: tuple[str, ...]


@remembering_pipes()
def read_interactions(
    interactions: TableLike,
    users: TableLike,
    *,
    sensitive: Sequence[str] = (),
    id: str | None = None,
    items: ItemSource | None = None,
    source: str | None = None,
    target: str | None = None,
    weight: Column = None,
    time: Column = None,
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
) -> InteractionLog:
    """Read pairs of a user and an item, and join the tables of both to them.

    Parameters
    ----------
    interactions : path-like or data frame
    users : path-like or data frame
        A row for each user. Or `interactions` again, if its rows repeat each user's groups.
    sensitive, id, edge_options, node_options
        As for `read_graph`.
    items : ItemSource, optional
        Its table may be `interactions` too.
    source, target : str, optional
        The columns of users and of items. By default they are found by name, or are the first two.
    weight : str or False, optional
        The column of ratings or counts. By default one with a name such as "rating" or "plays".
    time : str or False, optional
        The column of numbers or dates. By default one with a name such as "timestamp".

    Returns
    -------
    InteractionLog

    Examples
    --------
    >>> log = pl.DataFrame({"user": ["a", "a", "b"], "film": [7, 9, 7], "sex": ["f", "f", "m"]})
    >>> found = read_interactions(log, log, sensitive=["sex"])
    >>> found.pairs.tolist(), found.sides.nodes.table.frame.rows()
    ([[0, 0], [0, 1], [1, 0]], [('a', 'f'), ('b', 'm')])
    """
    items = items or ItemSource()
    user_table, own_user_columns = _table_or_columns(
        interactions, users, id, sensitive, node_options, "user"
    )
    item_table, own_item_columns = _table_or_columns(interactions, *items, "item")

    notes: list[str] = []
    table = read_pair_table(interactions, source, target, user_table, edge_options)
    own_user_columns = _group_columns(table, own_user_columns, "user")
    own_item_columns = _group_columns(table, own_item_columns, "item")
    group_columns = [*own_user_columns, *own_item_columns]
    weight_column = _find_column(table, weight, _WEIGHT_NAMES, [source, target, *group_columns])
    time_column = _find_column(table, time, _TIME_NAMES, [source, target, *group_columns])
    taken = [weight_column, time_column, *group_columns]
    ends = find_ends(table, source, target, taken, notes, two_sided=True)
    if shared := set(ends) & set(taken):
        raise InputError(f"{shared.pop()!r} holds ids, and cannot serve as another column too.")
    table = with_ends_as_text(interactions, table, [*ends, *group_columns], edge_options)
    if unused := [name for name in table.frame.columns if name not in (*ends, *taken)]:
        notes.append(f"Not used, as ratings or otherwise: {listed(unused)}.")

    user_nodes, user_numbers = _numbered(table, ends[0], user_table, own_user_columns, notes)
    item_nodes, item_numbers = _numbered(table, ends[1], item_table, own_item_columns, notes)
    return InteractionLog(
        pairs=np.column_stack([user_numbers, item_numbers]),
        weights=_weights(table, weight_column, notes),
        times=_times(table, time_column, notes),
        sides=Sides(user_nodes, item_nodes, ends),
        notes=(*table.notes, *notes),
    )


def _table_or_columns(
    interactions: TableLike,
    table: TableLike | None,
    id: str | None,
    groups: Sequence[str],
    options: Mapping[str, Any] | None,
    noun: str,
) -> tuple[NodeTable, Sequence[str]]:
    """Return the table of users or items, and their group columns if `interactions` holds those."""
    are_paths = isinstance(table, str | PathLike) and isinstance(interactions, str | PathLike)
    is_same_file = table is interactions or (are_paths and str(table) == str(interactions))
    has_own_sheet = bool(options and options.get("sheet"))
    if is_same_file and not has_own_sheet:
        return NodeTable(None, id, groups, noun), groups
    return NodeTable.read(table, id, groups, options, noun), ()


def _group_columns(table: Table, names: Sequence[str], noun: str) -> list[str]:
    try:
        return list(dict.fromkeys(map(table.column, names)))
    except InputError as error:
        remedy = f" If the groups are in a table of {noun}s, give it with ", Option(f"{noun}s"), "."
        raise InputError(*error.parts, *remedy) from None


def _find_column(
    table: Table, named: Column, usual_names: Sequence[str], taken: Sequence[str | None]
) -> str | None:
    """Return the column that was named, or else a free one with a usual name."""
    if named is not None:
        return table.column(named) if named else None
    usual = table.named_like(usual_names)
    return None if usual in [table.column(name) for name in taken if name] else usual


def _numbered(
    table: Table, column: str, node_table: NodeTable, own_columns: Sequence[str], notes: list[str]
) -> tuple[Nodes, np.ndarray]:
    """Return the users or items whose ids are in `column`, and the number of each row's."""
    check_no_empty_id(table, column)
    ids = table.text(column)
    if own_columns:
        own_table = _one_row_each(table, column, own_columns, node_table.noun)
        first_rows = ids.arg_unique().to_numpy()
        nodes = Nodes(own_table.text(column), own_table, column, first_rows=first_rows)
    else:
        nodes = node_table.join_by_id(ids.unique(maintain_order=True), notes)
    return nodes, nodes.numbers(ids).astype(np.int32)


def _one_row_each(table: Table, id_column: str, columns: Sequence[str], noun: str) -> Table:
    """Return each id with its groups. An empty cell takes the value of the id's other rows."""
    rows = pl.DataFrame([table.text(name) for name in (id_column, *columns)])
    for name in columns:
        label = pl.col(name).str.strip_chars().str.to_lowercase()
        differs = rows.select(label != label.drop_nulls().first().over(id_column)).to_series()
        if differs.any():
            raise InputError(
                f"Data row {differs.arg_true()[0] + 1:,} gives its {noun} another {name!r} than an "
                f"earlier row does. Correct it, or give a table with one row for each {noun} with ",
                Option(f"{noun}s"),
                ".",
            )
    firsts = rows.group_by(id_column, maintain_order=True).agg(pl.all().drop_nulls().first())
    return Table(firsts, firsts.clone(), (), table.decimal, table.separator)


def _weights(table: Table, column: str | None, notes: list[str]) -> np.ndarray | None:
    if column is None:
        return None
    try:
        weights = numbers_in(table, column, "ratings or counts")
    except InputError as error:
        raise _with_way_around(error, "weight") from None
    notes.append(f"The ratings or counts are in {column!r}.")
    return weights


def _times(table: Table, column: str | None, notes: list[str]) -> np.ndarray | None:
    if column is None:
        return None
    try:
        times = time_ranks(table, column)
    except InputError as error:
        raise _with_way_around(error, "time") from None
    if (times == times[:1]).all():
        notes.append(f"Not used, as all its times are equal: {column!r}.")
        return None
    notes.append(f"The times are in {column!r}.")
    return times


def _with_way_around(error: InputError, option: str) -> InputError:
    return InputError(
        *error.parts, " To do without that column, give ", Option(option, "False"), "."
    )
