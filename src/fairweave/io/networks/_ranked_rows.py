"""Lists that were chosen from a file's candidates, as a table in that file's own terms."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairweave._inputs.wording import fold
from fairweave.io._output import FilePath, write_output
from fairweave.io.networks._lists import end_names, kept_columns
from fairweave.io.networks._score_file import ScoreFile
from fairweave.io.tables import unescape_names, write_csv


def ranked_rows(file: ScoreFile, lists: Any, kept: Sequence[pl.Series] = ()) -> pl.DataFrame:
    """Return lists under the names, and with the types, of the file's columns.

    Parameters
    ----------
    file : ScoreFile
    lists : Recommendations
        Of pairs that are numbered as in `file`.
    kept : sequence of polars.Series
        As for `lists_frame`.

    Returns
    -------
    polars.DataFrame
        The source, the rank from 1, the target, and the score or distance if the file has one.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> import numpy as np
    >>> from fairweave.io.networks import open_scores
    >>> pairs = pl.DataFrame({"from": [7], "to": [8], "p": [0.5]})
    >>> file = open_scores(pairs, pl.DataFrame({"id": [7, 8]}))
    >>> lists = SimpleNamespace(pairs=np.array([[0, 1]]), ranks=[1], scores=[0.5])
    >>> ranked_rows(file, lists).to_dicts()
    [{'from': 7, 'rank': 1, 'to': 8, 'p': 0.5}]
    """
    columns = file.columns
    first_chunk = file.chunks[0]
    stored_types = first_chunk.stored.head(1).schema
    has_items = file.items is not None
    names = columns.ends if file.has_header else end_names(has_items)
    ends = [
        _as_stored(nodes.ids, stored_types[end]).gather(numbers).alias(name)
        for nodes, end, numbers, name in zip(
            (file.nodes, file.sides.targets), columns.ends, lists.pairs.T, names, strict=True
        )
    ]
    types = (first_chunk.parsed or first_chunk.stored).head(1).schema
    scores = []
    rank = "rank"
    if columns.score is not None:
        name = columns.score if file.has_header else "score"
        scores = [_as_typed(pl.Series(name, lists.scores), types[columns.score])]
    elif columns.rank is not None and _holds_distances(columns.rank, types[columns.rank]):
        name = columns.rank if file.has_header else "distance"
        scores = [_as_typed(-pl.Series(name, lists.scores), types[columns.rank])]
    elif columns.rank is not None and file.has_header:
        rank = columns.rank
    taken = [column.name for column in (*ends, *scores)]
    ranks = pl.Series("new_rank" if rank in taken else rank, lists.ranks, dtype=pl.Int32)
    further = kept_columns(lists, kept, names[:1] if has_items else names)
    return unescape_names(pl.DataFrame([ends[0], ranks, ends[1], *scores, *further]))


def write_ranked_rows(rows: pl.DataFrame, path: FilePath) -> None:
    """Write what `ranked_rows` returned, as .parquet or else as CSV.

    Parameters
    ----------
    rows : polars.DataFrame
    path : path-like

    Examples
    --------
    >>> write_ranked_rows(pl.DataFrame({"who": [7], "rank": [1], "whom": [8]}), "lists.csv")
    """
    if Path(path).suffix.lower() == ".parquet":
        write_output(path, rows.write_parquet)
    else:
        write_output(path, partial(write_csv, rows))


def _as_stored(ids: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Return ids as numbers, if the file stores them so. The table may hold others besides."""
    return ids.alias("").cast(dtype, strict=False) if dtype.is_numeric() else ids.alias("")


def _holds_distances(column: str, dtype: pl.DataType) -> bool:
    """Say whether a column in which lower is better is a measure, and no place in a list."""
    return dtype.is_float() and "rank" not in fold(column)


def _as_typed(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Return scores in the file's type, if that comes back unchanged from a 64-bit float."""
    exact = (pl.Float32, pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)
    return values.cast(dtype) if dtype in exact else values
