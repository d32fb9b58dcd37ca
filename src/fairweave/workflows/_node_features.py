"""From the columns of a node table to the features of a link model."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.columns import fold_text, read_texts, spell
from fairweave._inputs.people import names_people
from fairweave._inputs.points import transformed
from fairweave._inputs.row_counters import MANY_ROWS
from fairweave.errors import InputError
from fairweave.io.networks import Nodes
from fairweave.preprocessing import Decision, NoFeaturesError
from fairweave.workflows._column_options import ColumnOptions
from fairweave.workflows._options import as_list, as_texts

MIN_WORDS = 32
MAX_WORD_COUNT = 1000  # A column with larger numbers holds amounts, or codes for no value.


def choose_features(
    nodes: Nodes, sensitive: Sequence[str], options: ColumnOptions
) -> tuple[Any, tuple[Decision, ...]]:
    """Return `node_features` of the columns asked for, which never include a group or the id."""
    table = nodes.table
    features = as_texts(options.features)
    if table is None or features == ["none"]:
        return None, ()
    wanted = table.columns(features)
    reserved = {nodes.id_column, *map(table.column, sensitive)}
    if refused := [name for name in wanted if name in reserved]:
        raise InputError(f"{refused[0]!r} is the id or a group, and so cannot be a feature.")
    unwanted = reserved | set(table.columns(as_texts(options.exclude)))
    candidates = dict.fromkeys(wanted or table.frame.columns)
    return node_features(nodes, [name for name in candidates if name not in unwanted], options)


def node_features(
    nodes: Nodes, columns: Sequence[str], options: ColumnOptions | None = None
) -> tuple[Any, tuple[Decision, ...]]:
    """Return the features in `columns`, or None if none is usable, and what became of each.

    Many columns of flags or rare counts are a bag of words: they stay as they are, and sparse.
    Categorical columns get a sparse flag for each code. `TableEncoder` takes the rest, and all
    of which the `options` say something.
    """
    if nodes.table is None:
        return None, ()
    options = options or ColumnOptions()
    frame = {name: nodes.table.frame[name].alias("") for name in columns}
    declared = {name for names in options.declared_columns(nodes.table).values() for name in names}
    plain = {name: column for name, column in frame.items() if name not in declared}
    if options.missing and not isinstance(options.missing, Mapping):
        plain = {
            name: column for name, column in plain.items() if not _holds(column, options.missing)
        }
    words = {name: column for name, column in plain.items() if _counts_words(column)}
    words = words if len(words) >= MIN_WORDS else {}
    codes = {name: column for name, column in plain.items() if _holds_codes(name, column)}
    blocks = [_bag_of_words(list(words.values()))] if words else []
    blocks += map(_one_hot, codes.values())
    decisions = [
        Decision(column=name, action="kept as it is", reason="word counts") for name in words
    ]
    decisions += [Decision(column=name, action="one-hot encoded", reason="codes") for name in codes]

    rest = {
        name: column for name, column in frame.items() if name not in words and name not in codes
    }
    encoder = options.make_encoder(
        nodes.table, rest, features=list(rest) if options.features else None
    )
    try:
        # Each node is one person.
        people = pl.int_range(len(nodes.table.frame), eager=True)
        blocks.append(transformed(encoder.fit(rest, people=people), rest))
        decisions += encoder.decisions_
    except NoFeaturesError as error:  # A link model can do without.
        decisions += error.decisions
    by_column = {decision["column"]: decision for decision in decisions}
    in_order = tuple(by_column[name] for name in columns)
    if words or codes:
        return sparse.csr_array(sparse.hstack(blocks)), in_order
    return blocks[0] if blocks else None, in_order


def _holds(column: pl.Series, missing: Any) -> bool:
    """Tell whether any cell is one of the codes for no value."""
    held = set(read_texts(nw.from_native(column, series_only=True)).folded)
    return not held.isdisjoint(map(fold_text, spell(as_list(missing))))


def _holds_codes(name: str, column: pl.Series) -> bool:
    if column.dtype != pl.Categorical:
        return False
    if column.count() >= MANY_ROWS and column.drop_nulls().n_unique() == column.count():
        return False  # An id.
    return not names_people(name, nw.from_native(column, series_only=True))


def _counts_words(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    values = column.fill_null(0).to_numpy()
    is_rare = 2 * np.count_nonzero(values) < len(values)
    return bool(values.min() >= 0 and values.max() <= (MAX_WORD_COUNT if is_rare else 1))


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
