"""From a table, and any images or embeddings beside it, to points with their groups and ids."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed
from fairweave.cluster import draw_sample, sample_size
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.tables._csv import csv_bytes
from fairweave.io.tables._embeddings import read_embeddings
from fairweave.io.tables._grouping import Grouping
from fairweave.io.tables._images import read_images
from fairweave.io.tables._labels import labels_frame
from fairweave.io.tables._source import BLOCK_ROWS, Source, encoded_blocks, in_blocks, open_source
from fairweave.io.tables._table import Table
from fairweave.preprocessing import Decision, ImageEncoder, TableEncoder


@dataclass(frozen=True, eq=False)
class Whole:
    """All rows of a table in blocks, as `fairweave.cluster.label_all` takes them.

    Attributes
    ----------
    groups : Groups or None
    table : Table
        At least the ids and the sensitive columns.
    blocks : list
    encode : callable or None
        Turns a block into points, reading it first if it is a part of a Parquet file.
    """

    groups: Groups | None
    table: Table
    blocks: list[Any]
    encode: Callable[[Any], np.ndarray] | None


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
    whole : Whole or None
        All rows, if `X` holds only a sample of them, or none.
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
    whole: Whole | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows in the file."""
        return len((self.whole or self).table.frame)

    @property
    def ids(self) -> pl.Series:
        """For every row of the file, its id, or else its file name, or else its number from 1."""
        if column := self.id_column or self.file_column:
            return (self.whole or self).table.text(column)
        return pl.int_range(1, self.n_rows + 1, eager=True).alias("row")

    def labels_writer(self, labels: np.ndarray, keep_sensitive: bool) -> Callable[[Path], None]:
        """Return a function that writes the ids and `labels` as CSV, a block at a time."""
        names = self.groups.columns if keep_sensitive and self.groups is not None else ()
        frame = labels_frame(self.ids, labels, list(map((self.whole or self).table.text, names)))

        def write(path: Path) -> None:
            with path.open("wb") as file:
                header = file.write(csv_bytes(frame.clear()))
                file.writelines(csv_bytes(part)[header:] for part in frame.iter_slices(BLOCK_ROWS))

        return write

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
    sample: int | str = "all",
    random_state: Seed = None,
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
    sample : int, "auto" or "all", default="all"
        The rows to keep, as for `fairweave.cluster.draw_sample`. `Rows.whole` leads to the rest.
    random_state : int, generator or None, default=None
    **options
        As for `read_table`.
    """
    keys = [*sensitive, *filter(None, [id, file])]
    source = open_source(path, keys, **options)
    is_sampled = sample_size(len(source), sample) < len(source)
    everyone = table = source.read(keys if is_sampled else None)
    notes = list(table.notes)
    groups, grouping = (grouping or Grouping()).learn(table, sensitive, notes)
    id, file = (name and table.column(name) for name in (id, file))
    if id in groups.columns:
        raise InputError(f"{id!r} cannot be both the id and a sensitive column.")
    drawn: Any = slice(None)
    if is_sampled:
        drawn = draw_sample(groups, sample, random_state=random_state)
        table = source.take(drawn)
    encoder: Any = None
    if embeddings is not None:
        kind, file, X = "embeddings", None, read_embeddings(embeddings, len(groups))
        name = Path(embeddings).name
        notes.append(f"Rows are compared by their {X.shape[1]:,} numbers in {name!r}.")
    elif images is not None and file is not None:
        kind, encoder = "images", ImageEncoder()
        X = encoder.fit_transform(read_images(images, everyone.text(file).to_list()))
        notes.append(f"Rows are compared by the images named in {file!r}.")
    else:
        logging.getLogger("fairweave").info("Encoding the columns")
        kind, file = "columns", None
        encoder = _fit_encoder(source, table, features, exclude, [*groups.columns, id])
        X = encoder.transform(table.frame)
    whole = None
    if is_sampled and kind == "columns":
        used = [recipe["column"] for recipe in encoder.recipes_]
        whole = Whole(groups, everyone, *encoded_blocks(source, used, encoder.transform))
    elif is_sampled:
        whole, X = Whole(groups, everyone, in_blocks(X), None), X[drawn]
    decisions = tuple(encoder.decisions_) if kind == "columns" else ()
    found = X, groups.take(drawn), table, id, file, kind, encoder
    return Rows(*found, tuple(notes), decisions, grouping, whole)


def _fit_encoder(
    source: Source,
    table: Table,
    features: Sequence[str] | None,
    exclude: Sequence[str] | None,
    keys: Sequence[str | None],
) -> Any:
    features = table.columns(features)
    reserved = [name for name in keys if name not in features]
    exclude = [name for name in table.columns(exclude) if name not in reserved]
    columns = {column.name: column for column in table.frame if column.name not in reserved}
    if len(table.frame) < len(source):
        # Only all of its rows can show that a column counts them, and so is an id.
        for name in [name for name, column in columns.items() if _may_count(column)]:
            columns[name] = source.read([name]).frame[name]
    return TableEncoder(features=features or None, exclude=exclude).fit(columns)


def _may_count(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    return bool((column % 1 == 0).all() and column.drop_nulls().is_unique().all())
