"""Cluster labels: any tool's as they are read, and ours as they are written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.networks._nodes import LEAST_MATCH, check_spelling, positions, sample
from fairweave.io.tables._read import read_table
from fairweave.io.tables._table import Table
from fairweave.io.tables._types import infer_types

LABEL_NAMES = ("cluster", "clusterid", "clusters", "label", "labels", "segment")


def labels_frame(
    ids: pl.Series, labels: np.ndarray, kept: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """Return each id beside its cluster, and then the columns `kept`.

    Ids that are named "cluster" are renamed "id". A kept column whose name is taken gains "_group".
    """
    frame = (ids.alias("id") if ids.name == "cluster" else ids).to_frame()
    frame = frame.with_columns(cluster=labels)
    return frame.hstack([c.alias(c.name + "_group" * (c.name in frame.columns)) for c in kept])


def read_labels(
    path: Place,
    labels: Place | None = None,
    *,
    sensitive: Sequence[str],
    cluster: str | None = None,
    id: str | None = None,
    **options: Any,
) -> tuple[pl.Series, Table]:
    """Return the clusters of a table's rows, and the rows that have one.

    Parameters
    ----------
    path : path-like
        The table with the groups.
    labels : path-like, optional
        The file with the clusters, if the table does not hold them. It is joined by `id`, or by
        a column that both have, or by its column "row", or else in order.
    sensitive : sequence of str
    cluster : str, optional
        The column of clusters. By default, the one that is named like "cluster", or the only one.
    id : str, optional
    **options
        As for `read_table`, for the table. `labels` shares its `decimal` and `encoding`.
    """
    named = [id] if labels else [id, cluster]
    table = read_table(path, text_columns=[*sensitive, *filter(None, named)], **options)
    notes, private = list(table.notes), list(map(table.column, sensitive))
    if labels is None:
        found = table.text(_cluster_column(table, cluster, private))
    else:
        shared = {name: options.get(name) for name in ("decimal", "encoding")}
        other = read_table(labels, text_columns=[cluster] if cluster else [], **shared)
        notes += [f"{Path(labels).name}: {note}" for note in other.notes]
        found = other.text(_cluster_column(other, cluster, private))
        rows = _find_rows(other, found.name, table, id, private, notes)
        if n_left := len(table.frame) - rows.count():
            notes.append(f"Left out {counted(n_left, 'row')} of the table that the labels lack.")
        if rows.has_nulls():
            notes.append(f"The table lacks {counted(rows.null_count(), 'id')}: group unknown.")
        table = table.take(rows)
    found = _tidy(found)
    notes.append(f"The clusters are in {found.name!r}.")
    if found.has_nulls():
        notes.append(f"Left out {counted(found.null_count(), 'row')} without a cluster.")
        table = table.take(found.is_not_null().arg_true())
    if found.drop_nulls().is_unique().all():
        raise InputError(f"No two rows share a value in {found.name!r}. Name the clusters' column.")
    return found.drop_nulls(), replace(table, notes=tuple(notes))


def _tidy(labels: pl.Series) -> pl.Series:
    """Spell whole numbers alike, and empty the missing cells. 1.1 and 1.10 stay two clusters."""
    typed = infer_types(labels.to_frame(), (), ".", None, []).to_series()
    if typed.dtype.is_numeric() and (typed % 1 == 0).all():
        return typed.cast(pl.Int64, strict=False)
    return labels.set(typed.is_null(), None)


def _cluster_column(table: Table, cluster: str | None, sensitive: list[str]) -> str:
    column = table.column(cluster) if cluster else table.named_like(LABEL_NAMES)
    free = [name for name in table.frame.columns if name not in (table.row_labels, *sensitive)]
    if column is None and len(free) != 1:
        raise InputError(f"Name the column of clusters with --cluster, among {listed(free, 20)}.")
    if column in sensitive and table.has_header:
        raise InputError(f"{column!r} cannot be both the clusters and a sensitive column.")
    return column or free[0]


def _find_rows(
    labels: Table, cluster: str, table: Table, id: str | None, private: list[str], notes: list[str]
) -> pl.Series:
    """Return the table's row for each label, or null."""
    taken = {fold(cluster), *map(fold, private)} if labels.has_header else {cluster}
    keys = [name for name in labels.frame.columns if fold(name) not in taken]
    ours = {fold(name): name for name in ([table.column(id)] if id else table.frame.columns)}
    numbers = pl.int_range(len(table.frame), eager=True)
    if key := next((name for name in keys if fold(name) in ours and labels.has_header), None):
        ids = table.text(ours[fold(key)])
    elif key := labels.named_like(["row"]):
        ids = (numbers + 1).cast(pl.String).alias("row numbers")
    elif id and len(keys) == 1:
        key, ids = keys[0], table.text(table.column(id))
    elif id:
        raise InputError(f"The labels have no column {id!r}. Add it, or leave out --id.")
    elif keys and not (len(keys) == 1 and _counts(labels.text(keys[0]))):
        raise InputError(f"The labels also have {listed(keys)}. Name the table's ids with --id.")
    elif len(labels.frame) != len(numbers):
        raise InputError(
            f"There are {len(labels.frame):,} labels for {len(numbers):,} rows. "
            "Give one for each row, or ids in both files."
        )
    else:
        notes.append("The labels pair in order with the table's rows.")
        return numbers
    notes.append(f"Joined the labels' {key!r} to the table's {ids.name!r}.")
    return numbers if labels.text(key).equals(ids) else _join(labels.text(key), ids)


def _counts(texts: pl.Series) -> bool:
    """Tell whether a column numbers the rows in order, from 0 or 1."""
    steps = texts.cast(pl.Int64, strict=False) - pl.int_range(len(texts), eager=True)
    return steps.unique().to_list() in ([0], [1])


def _join(theirs: pl.Series, ours: pl.Series) -> pl.Series:
    for ids, place in ((theirs, "labels"), (ours, "table")):
        if ids.has_nulls() or ids.n_unique() < len(ids):
            fault = "an empty cell" if ids.has_nulls() else sample(ids.filter(ids.is_duplicated()))
            raise InputError(
                f"Each row of the {place} needs its own id in {ids.name!r}, unlike {fault}. "
                "Correct that, or name another id column with --id."
            )
    rows = positions(theirs, ours)
    check_spelling(theirs.filter(rows.is_null()), ours, "labels", "table")
    if rows.count() < LEAST_MATCH * len(rows):
        raise InputError(
            f"The labels have ids such as {sample(theirs)}, and the table {sample(ours)}. "
            "Name the right id column with --id."
        )
    return rows
