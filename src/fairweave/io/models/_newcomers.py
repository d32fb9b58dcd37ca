"""The groups and features of people who were not in a model's fit, from rows of a node table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.groups import UNKNOWN, Groups, spell_label
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError, Option
from fairweave.io._ids import ID_NAMES, check_ids, positions
from fairweave.io.points import saved_grouping
from fairweave.io.tables import Table, TableLike, read_table


def arguments_for_one(bundle: Any, row: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Return the `given` arguments, with one person's group and features from their `row`."""
    if row is None:
        if "sensitive_features" not in given:
            columns = listed(bundle.sensitive) or "the sensitive columns"
            raise InputError("Give the person's ", Option("row"), f", a dict with {columns}.")
        return given
    return _arguments(bundle, _one_row(row), given)


def arguments_for_ids(
    bundle: Any, nodes: TableLike | None, ids: Sequence[Any], given: dict[str, Any]
) -> dict[str, Any]:
    """Return the `given` arguments, with the groups and features of these rows of `nodes`."""
    return _arguments(bundle, _rows_of(nodes, ids, bundle), given)


def as_batch_of_one(
    arguments: dict[str, Any], is_known: np.ndarray, excluded: np.ndarray
) -> dict[str, Any]:
    """Return one user's arguments as `FairRecommender.recommend_new` takes those of several."""
    batch = dict(arguments)
    if not isinstance(batch["sensitive_features"], Groups):
        batch["sensitive_features"] = [batch["sensitive_features"]]
    for name in ("weights", "times"):
        if batch.get(name) is not None:
            values = np.asarray(batch[name])
            if values.shape != is_known.shape:
                raise InputError(Option(name), " must have one value for each item.")
            batch[name] = [values[is_known]]
    if len(excluded):
        batch["exclude"] = np.column_stack([np.zeros_like(excluded), excluded])
    return batch


def _arguments(bundle: Any, table: Table, given: dict[str, Any]) -> dict[str, Any]:
    found = dict(given)
    if "sensitive_features" not in given:
        found["sensitive_features"] = _groups_of(table, bundle)
    if bundle.encoder is not None and "X" not in given:
        found["X"] = _features_of(table, bundle.encoder)
    return found


def _one_row(row: Any) -> Table:
    """Return a dict of cells, a pandas series or a data frame of one row as a table."""
    if isinstance(row, Mapping) or (hasattr(row, "index") and not hasattr(row, "columns")):
        cells = {str(name): [None if _is_missing(cell) else cell] for name, cell in row.items()}
        return Table.of(pl.DataFrame(cells)).escaped()
    table = read_table(row).escaped()
    if len(table.frame) != 1:
        raise InputError(Option("row"), f" must be one row, not {len(table.frame):,}.")
    return table


def _is_missing(cell: Any) -> bool:
    return not isinstance(cell, str) and spell_label(cell) == UNKNOWN


def _rows_of(nodes: TableLike | None, ids: Sequence[Any], bundle: Any) -> Table:
    """Return the row of a table of `nodes` for each of `ids`, or an empty one where it has none."""
    wanted = pl.Series([spell_label(id) for id in ids], dtype=pl.String)
    if nodes is None:
        names = [*bundle.sensitive, *_feature_columns(bundle.encoder)]
        return Table.of(pl.DataFrame(schema=dict.fromkeys(names, pl.String)).clear(len(wanted)))
    text_columns = [*bundle.sensitive, bundle.id or 0]
    table = read_table(nodes, text_columns=text_columns).escaped()
    column = table.column(bundle.id or table.named_like(ID_NAMES) or table.frame.columns[0])
    check_ids(table.text(column), "node table")
    return table.take(positions(wanted, table.text(column)))


def _groups_of(table: Table, bundle: Any) -> Groups:
    """Return the rows' groups, with the bands and unknown codes that the model was fitted with."""
    if not bundle.sensitive:
        raise InputError("The bundle names no sensitive columns. Give sensitive_features.")
    names = {name: table.column(name) for name in bundle.sensitive}
    return saved_grouping(bundle).renamed(names).apply(table, list(names.values()), notes=[])[0]


def _features_of(table: Table, encoder: Any) -> Any:
    """Return the rows' features. A column of word counts that is absent counts no words."""
    present = set(map(fold, table.frame.columns))
    no_counts = pl.repeat(0, len(table.frame), eager=True)
    absent = {name for name in getattr(encoder, "words_", ()) if fold(name) not in present}
    columns = {
        name: no_counts if name in absent else table.frame[table.column(name)].alias("")
        for name in _feature_columns(encoder)
    }
    return encoder.transform(columns)


def _feature_columns(encoder: Any) -> list[str]:
    """Return the columns that a `NodeEncoder` or a `TableEncoder` reads."""
    if hasattr(encoder, "recipes_"):
        return [recipe["column"] for recipe in encoder.recipes_]
    return [] if encoder is None else encoder.columns_
