"""From a table, and any images or embeddings beside it, to points with their groups and ids."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from fairweave.errors import InputError
from fairweave.io._embeddings import read_embeddings
from fairweave.io._grouping import Grouping
from fairweave.io._images import read_images
from fairweave.io._output import Place
from fairweave.io._read import read_table
from fairweave.io._table import Table

if TYPE_CHECKING:
    from fairweave.groups import Groups
    from fairweave.preprocessing import Decision


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as the estimators take it.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    groups : Groups or None
    table : Table
    id_column, file_column : str or None
    source : {"columns", "images", "embeddings"}
        What `X` was made from.
    encoder : TableEncoder, ImageEncoder or None
    notes : tuple of str
    decisions : tuple of Decision
        What became of each column, if that was decided now.
    grouping : Grouping
        How the groups were made, if that was decided now.
    """

    X: np.ndarray
    groups: Groups | None
    table: Table
    id_column: str | None
    file_column: str | None
    source: str
    encoder: Any
    notes: tuple[str, ...]
    decisions: tuple[Decision, ...] = ()
    grouping: Grouping = field(default_factory=Grouping)

    @property
    def ids(self) -> pl.Series:
        """The id column, or else the file names, or else the rows' numbers from 1."""
        if column := self.id_column or self.file_column:
            return self.table.text(column)
        return pl.int_range(1, len(self.table.frame) + 1, eager=True).alias("row")

    def sensitive_columns(self) -> list[pl.Series]:
        """Return the columns behind the groups, as they were typed."""
        return [] if self.groups is None else list(map(self.table.text, self.groups.columns))

    def source_columns(self) -> list[str]:
        """Return the column behind each feature. Images and embeddings have none."""
        return self.encoder.source_columns() if self.source == "columns" else []


def read_rows(
    path: Place,
    *,
    sensitive: Sequence[str],
    grouping: Grouping | None = None,
    id: str | None = None,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    images: Place | None = None,
    file: str | None = None,
    embeddings: Place | None = None,
    **options: Any,
) -> Rows:
    """Read a table, and learn how to turn its rows into points.

    Parameters
    ----------
    path : path-like
    sensitive : sequence of str
    grouping : Grouping, optional
        Bands and unknown codes for those columns.
    id : str, optional
    features, exclude : sequence of str, optional
        Columns, as for `Table.columns`. The id and the groups are features only if named.
    images : path-like, optional
        A folder of images to use in place of the columns.
    file : str, optional
        The column that names each row's image.
    embeddings : path-like, optional
        A file of vectors to use in place of the columns.
    **options
        As for `read_table`.
    """
    from fairweave import preprocessing

    table = read_table(path, text_columns=[*sensitive, *filter(None, [id, file])], **options)
    notes = list(table.notes)
    groups, grouping = (grouping or Grouping()).learn(table, sensitive, notes)
    id, file = (name and table.column(name) for name in (id, file))
    if id in groups.columns:
        raise InputError(f"{id!r} cannot be both the id and a sensitive column.")
    log = logging.getLogger("fairweave")
    if embeddings is not None:
        X = read_embeddings(embeddings, len(groups))
        note = f"Rows are compared by their {X.shape[1]:,} numbers in {Path(embeddings).name!r}."
        return Rows(X, groups, table, id, None, "embeddings", None, (*notes, note), (), grouping)
    if images is not None and file is not None:
        encoder: Any = preprocessing.ImageEncoder()
        X = encoder.fit_transform(read_images(images, table.text(file).to_list()))
        note = f"Rows are compared by the images named in {file!r}."
        return Rows(X, groups, table, id, file, "images", encoder, (*notes, note), (), grouping)
    log.info("Encoding the columns")
    features, exclude = table.columns(features), table.columns(exclude)
    reserved = [name for name in (*groups.columns, id) if name and name not in features]
    candidates = table.frame.drop(reserved)
    exclude = [name for name in exclude if name not in reserved]
    encoder = preprocessing.TableEncoder(features=features or None, exclude=exclude)
    X = encoder.fit(candidates).transform(candidates)
    decisions = tuple(encoder.decisions_)
    return Rows(X, groups, table, id, None, "columns", encoder, tuple(notes), decisions, grouping)
