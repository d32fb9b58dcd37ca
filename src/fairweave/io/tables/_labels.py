"""Cluster labels: any tool's as they are read, and ours as they are written."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.alignment import align_rows, row_index
from fairweave._inputs.row_counters import index_columns
from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import InputError, Option
from fairweave.io._ids import MIN_MATCH_SHARE, check_ids, join_ids
from fairweave.io.tables._frames import TableLike, table_name
from fairweave.io.tables._inference import infer_types
from fairweave.io.tables._read import read_table
from fairweave.io.tables._table import Table

LABEL_NAMES = ("cluster", "clusterid", "clusters", "label", "labels", "segment")


def labels_frame(
    ids: pl.Series, labels: np.ndarray, kept: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """Lay out the labels as the commands write them.

    Parameters
    ----------
    ids : polars.Series
        If they are named "cluster", they are renamed "id".
    labels : ndarray of shape (n_rows,)
    kept : sequence of polars.Series
        More columns. One whose name is taken gains "_group".

    Returns
    -------
    polars.DataFrame
        The ids, "cluster", and then the columns `kept`.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> labels_frame(pl.Series("name", ["a", "b"]), np.array([1, 0])).to_dicts()
    [{'name': 'a', 'cluster': 1}, {'name': 'b', 'cluster': 0}]
    """
    frame = (ids.alias("id") if ids.name == "cluster" else ids).to_frame()
    frame = frame.with_columns(cluster=labels)
    renamed = [
        column.alias(f"{column.name}_group") if column.name in frame.columns else column
        for column in kept
    ]
    return frame.hstack(renamed)


def read_labels(
    path: TableLike,
    labels: TableLike | None = None,
    *,
    sensitive: Sequence[str],
    cluster: str | None = None,
    id: str | None = None,
    **options: Any,
) -> tuple[pl.Series, Table]:
    """Read the clusters that any tool gave to a table's rows.

    Parameters
    ----------
    path : path-like or data frame
        The table with the groups.
    labels : path-like or data frame, optional
        The clusters, if the table does not hold them. They are joined by `id`, or by
        a column that both have, or by its column "row", or by pandas' index, or else in order.
    sensitive : sequence of str
    cluster : str, optional
        The column of clusters. By default, the one that is named like "cluster", or the only one.
    id : str, optional
    **options
        As for `read_table`, for the table. `labels` shares its `decimal` and `encoding`.

    Returns
    -------
    clusters : polars.Series
        Null for a row without a cluster, and for a row of the table that `labels` lacks.
    table : Table
        The table's row for each of those, with notes on both files.

    Examples
    --------
    >>> import polars as pl
    >>> people = pl.DataFrame({"id": ["a", "b", "c"], "sex": ["f", "m", "x"]})
    >>> found = pl.DataFrame({"id": ["c", "a", "b"], "segment": [2, 1, 1]})
    >>> clusters, table = read_labels(people, found, sensitive=["sex"])
    >>> clusters.to_list(), table.frame["sex"].to_list()
    ([2, 1, 1], ['x', 'f', 'm'])
    """
    keys = [id, cluster] if labels is None else [id]
    table = read_table(path, text_columns=[*sensitive, *filter(None, keys)], **options).escaped()
    notes = list(table.notes)
    sensitive = [table.column(name) for name in sensitive]
    if labels is None:
        clusters = table.text(_cluster_column(table, cluster, sensitive))
    else:
        shared = {name: options.get(name) for name in ("decimal", "encoding")}
        labelled = read_table(labels, text_columns=[cluster] if cluster else [], **shared).escaped()
        notes += [f"{table_name(labels)}: {note}" for note in labelled.notes]
        clusters = labelled.text(_cluster_column(labelled, cluster, sensitive))
        rows = _match_rows(labelled, clusters.name, table, id, sensitive, notes)
        if rows is None:
            rows = _rows_by_index(labels, path, len(table.frame), notes)
        is_unlabelled = np.ones(len(table.frame), bool)
        is_unlabelled[rows.drop_nulls().to_numpy()] = False
        unlabelled = pl.Series(np.flatnonzero(is_unlabelled), dtype=rows.dtype)
        if len(unlabelled):
            left_out = counted(len(unlabelled), "row")
            notes.append(f"Left out {left_out} of the table that the labels lack.")
        if rows.has_nulls():
            notes.append(f"The table lacks {counted(rows.null_count(), 'id')}: group unknown.")
        table = table.take(pl.concat([rows, unlabelled]))

    clusters = _type_clusters(clusters)
    notes.append(f"The clusters are in {clusters.name!r}.")
    if clusters.has_nulls():
        notes.append(f"Left out {counted(clusters.null_count(), 'row')} without a cluster.")
    if clusters.drop_nulls().n_unique() == clusters.count():
        raise InputError(
            f"No two rows share a value in {clusters.name!r}. Name the clusters' column."
        )
    clusters = clusters.extend_constant(None, len(table.frame) - len(clusters))
    return clusters, replace(table, notes=tuple(notes))


def _type_clusters(texts: pl.Series) -> pl.Series:
    """Return integers if all are whole, or else the texts, so that 1.1 and 1.10 stay apart.

    Missing cells become null.
    """
    typed = infer_types(texts.to_frame(), (), decimal=".", separator=None, notes=[]).to_series()
    if typed.dtype.is_numeric() and (typed % 1 == 0).all():
        return typed.cast(pl.Int64, strict=False)
    return texts.set(typed.is_null(), None)


def _cluster_column(table: Table, cluster: str | None, sensitive: Sequence[str]) -> str:
    """Return the column that was asked for, or one with a usual name, or the only free one."""
    column = table.column(cluster) if cluster else table.named_like(LABEL_NAMES)
    taken = {table.row_labels, *index_columns(table.frame.columns), *sensitive}
    free = [name for name in table.frame.columns if name not in taken]
    if column is None and len(free) != 1:
        raise InputError(
            "Name the column of clusters with ", Option("cluster"), f", among {listed(free, 20)}."
        )
    if column in sensitive and table.has_header:
        raise InputError(f"{column!r} cannot be both the clusters and a sensitive column.")
    return column or free[0]


def _match_rows(
    labels: Table,
    cluster: str,
    table: Table,
    id: str | None,
    sensitive: Sequence[str],
    notes: list[str],
) -> pl.Series | None:
    """Return the table's row for each row of the labels, or null. None if no ids join them."""
    join = _find_join(labels, cluster, table, id, sensitive)
    if join is None:
        if len(labels.frame) != len(table.frame):
            raise InputError(
                f"There are {len(labels.frame):,} labels for {len(table.frame):,} rows. "
                "Give one for each row, or ids in both files."
            )
        return None
    label_ids, table_ids = join
    notes.append(f"Joined the labels' {label_ids.name!r} to the table's {table_ids.name!r}.")
    if label_ids.equals(table_ids):
        return pl.int_range(len(table.frame), eager=True)
    check_ids(label_ids, "labels")
    min_matches = MIN_MATCH_SHARE * len(label_ids)
    return join_ids(
        label_ids, table_ids, ids_in="labels", known_in="table", min_matches=min_matches
    )


def _rows_by_index(labels: Any, table: Any, n_rows: int, notes: list[str]) -> pl.Series:
    """Return the table's row for each row of the labels: by pandas' index, or else in order."""
    rows = np.arange(n_rows)
    if (index := row_index(table)) is not None:
        _, numbered = align_rows(labels=labels, table=index.to_frame()[[]].assign(row=rows))
        if not numbered["row"].is_monotonic_increasing:
            notes.append("The labels are matched to the table's rows by their index.")
            return pl.Series(numbered["row"].to_numpy())
    notes.append("The labels pair in order with the table's rows.")
    return pl.Series(rows)


def _find_join(
    labels: Table, cluster: str, table: Table, id: str | None, sensitive: Sequence[str]
) -> tuple[pl.Series, pl.Series] | None:
    """Return the labels' ids and the table's, or None if the rows pair in order."""
    taken = {fold(cluster), *map(fold, sensitive)} if labels.has_header else {cluster}
    free = [name for name in labels.frame.columns if fold(name) not in taken]
    in_table = {fold(name): name for name in ([table.column(id)] if id else table.frame.columns)}
    shared = [name for name in free if fold(name) in in_table]
    if shared and labels.has_header:
        return labels.text(shared[0]), table.text(in_table[fold(shared[0])])
    if row_column := labels.named_like(["row"]):
        row_numbers = pl.int_range(1, len(table.frame) + 1, eager=True).cast(pl.String)
        return labels.text(row_column), row_numbers.alias("row numbers")
    if id and len(free) == 1:
        return labels.text(free[0]), table.text(table.column(id))
    if id:
        raise InputError(
            f"The labels have no column {id!r}. Add it, or leave out ", Option("id"), "."
        )
    if not free or (len(free) == 1 and labels.is_row_counter(free[0], starts=(0, 1))):
        return None
    raise InputError(
        f"The labels also have {listed(free)}. Name the table's ids with ", Option("id"), "."
    )
