"""From the columns of a node table to the features of a link model."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairweave.errors import InputError
from fairweave.io.networks import Nodes
from fairweave.preprocessing import Decision, TableEncoder

MIN_WORDS = 32


def choose_features(
    nodes: Nodes, sensitive: Sequence[str], features: list[str], exclude: list[str]
) -> tuple[Any, tuple[Decision, ...]]:
    """Return `node_features` of the columns asked for, which never include a group or the id."""
    table = nodes.table
    if table is None or features == ["none"]:
        return None, ()
    wanted = table.columns(features)
    reserved = {nodes.id_column, *map(table.column, sensitive)}
    if refused := [name for name in wanted if name in reserved]:
        raise InputError(f"{refused[0]!r} is the id or a group, and so cannot be a feature.")
    unwanted = reserved | set(table.columns(exclude))
    candidates = dict.fromkeys(wanted or table.frame.columns)
    columns = [name for name in candidates if name not in unwanted]
    return node_features(nodes, columns, forced=bool(wanted))


def node_features(
    nodes: Nodes, columns: Sequence[str], *, forced: bool = False
) -> tuple[Any, tuple[Decision, ...]]:
    """Return the features in `columns`, or None if none is usable, and what became of each.

    Many columns of flags or rare counts are a bag of words: they stay as they are, and sparse.
    Categorical columns get a sparse flag for each code. `TableEncoder` takes the rest, and if
    `forced`, even those that look like ids.
    """
    if nodes.table is None or not columns:
        return None, ()
    frame = nodes.table.frame[list(columns)]
    words = [column for column in frame if _counts_words(column)]
    words = words if len(words) >= MIN_WORDS else []
    codes = [column for column in frame if column.dtype == pl.Categorical]
    blocks = [_bag_of_words(words)] if words else []
    blocks += map(_one_hot, codes)
    decided = {column.name: ("kept as it is", "word counts") for column in words}
    decided |= {column.name: ("one-hot encoded", "codes") for column in codes}
    rest = pl.DataFrame([column for column in frame if column.name not in decided])
    with suppress(InputError):  # No column is usable, and a link model can do without.
        encoder = TableEncoder(features=rest.columns if forced else None).fit(rest)
        decided |= {each["column"]: (each["action"], each["reason"]) for each in encoder.decisions_}
        blocks.append(encoder.transform(rest))
    decisions = []
    for name in columns:
        action, reason = decided.get(name, ("left out", "it is constant, or like an id"))
        decisions.append(Decision(column=name, action=action, reason=reason))
    if words or codes:
        return sparse.csr_array(sparse.hstack(blocks)), tuple(decisions)
    return blocks[0] if blocks else None, tuple(decisions)


def _counts_words(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    values = column.fill_null(0).to_numpy()
    is_rare = 2 * np.count_nonzero(values) < len(values)
    return bool(values.min() >= 0 and (values.max() <= 1 or is_rare))


def _bag_of_words(words: list[pl.Series]) -> sparse.csc_array:
    """Gather the columns one at a time, so that they are never dense side by side."""
    rows = []
    counts = []
    for column in words:
        values = column.fill_null(0).to_numpy()
        rows.append(np.flatnonzero(values))
        counts.append(values[rows[-1]].astype(np.float64))
    column_starts = np.cumsum([0, *map(len, rows)])
    shape = (len(words[0]), len(words))
    return sparse.csc_array((np.concatenate(counts), np.concatenate(rows), column_starts), shape)


def _one_hot(column: pl.Series) -> sparse.coo_array:
    rows = column.is_not_null().arg_true().to_numpy()
    codes = column.drop_nulls().cast(pl.String).rank("dense").to_numpy() - 1
    shape = len(column), int(codes.max(initial=0)) + 1
    return sparse.coo_array((np.ones(len(rows)), (rows, codes)), shape=shape)
