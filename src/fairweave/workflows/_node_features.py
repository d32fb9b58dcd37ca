"""From the columns of a node table to the features of a link model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from fairweave._inputs.columns import fold_text, read_texts, spell
from fairweave._inputs.options import as_list
from fairweave._inputs.people import names_people
from fairweave._inputs.row_counters import MANY_ROWS
from fairweave.errors import InputError
from fairweave.io.networks import Nodes
from fairweave.preprocessing import Decision, NodeEncoder, NoFeaturesError
from fairweave.workflows._column_options import ColumnOptions
from fairweave.workflows._options import as_texts

MIN_WORDS = 32
MAX_WORD_COUNT = 1000  # A column with larger numbers holds amounts, or codes for no value.


class NodeFeatures(NamedTuple):
    """The nodes' features, what became of each column, and the encoder for further nodes.

    `X` and `encoder` are None if no column is usable.
    """

    X: Any = None
    decisions: tuple[Decision, ...] = ()
    encoder: NodeEncoder | None = None


def encode_nodes(nodes: Nodes, sensitive: Sequence[str], options: ColumnOptions) -> NodeFeatures:
    """Return `node_features` of the columns asked for, which never include a group or the id."""
    table = nodes.table
    features = as_texts(options.features)
    if table is None or features == ["none"]:
        return NodeFeatures()
    wanted = table.columns(features)
    reserved = {nodes.id_column, *map(table.column, sensitive)}
    if refused := [name for name in wanted if name in reserved]:
        raise InputError(f"{refused[0]!r} is the id or a group, and so cannot be a feature.")
    unwanted = reserved | set(table.columns(as_texts(options.exclude)))
    candidates = dict.fromkeys(wanted or table.frame.columns)
    return node_features(nodes, [name for name in candidates if name not in unwanted], options)


def node_features(
    nodes: Nodes, columns: Sequence[str], options: ColumnOptions | None = None
) -> NodeFeatures:
    """Return the features in `columns`.

    Many columns of flags or rare counts are a bag of words: they stay as they are, and sparse.
    Categorical columns get a sparse flag for each code. `TableEncoder` takes the rest, and all
    of which the `options` say something.
    """
    if nodes.table is None:
        return NodeFeatures()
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
    decisions = [
        Decision(column=name, action="kept as it is", reason="word counts") for name in words
    ]
    decisions += [Decision(column=name, action="one-hot encoded", reason="codes") for name in codes]

    rest = {
        name: column for name, column in frame.items() if name not in words and name not in codes
    }
    table_encoder = options.make_encoder(
        nodes.table, rest, features=list(rest) if options.features else None
    )
    try:
        # Each node is one person.
        people = pl.int_range(len(nodes.table.frame), eager=True)
        fitted = table_encoder.fit(rest, people=people)
        decisions += fitted.decisions_
    except NoFeaturesError as error:  # A link model can do without.
        fitted = None
        decisions += error.decisions
    by_column = {decision["column"]: decision for decision in decisions}
    in_order = tuple(by_column[name] for name in columns)
    if not (words or codes or fitted):
        return NodeFeatures(decisions=in_order)
    encoder = NodeEncoder().fit(frame, words=list(words), coded=list(codes), table=fitted)
    return NodeFeatures(encoder.transform(frame), in_order, encoder)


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
