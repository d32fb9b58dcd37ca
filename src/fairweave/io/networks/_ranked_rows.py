"""Lists that were chosen from a file's candidates, as a table in that file's own terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import polars as pl

from fairweave._inputs.wording import fold
from fairweave.io.networks._lists import end_names, kept_columns
from fairweave.io.networks._score_file import ScoreFile
from fairweave.io.tables import unescape_names


class _ScoreColumn(NamedTuple):
    name: str
    dtype: pl.DataType
    is_distance: bool


class ListLayout(NamedTuple):
    """The names and the types of a file's columns, for lists. It can be sent to a worker.

    Attributes
    ----------
    names : sequence of str
        Of the columns of sources and of targets.
    ids : list of polars.Series
        Of all that can be sources, and of all that can be targets.
    has_items : bool
    rank : str
    score : tuple or None
    kept : sequence of polars.Series
        As for `lists_frame`.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> import numpy as np
    >>> from fairweave.io.networks import open_scores
    >>> pairs = pl.DataFrame({"from": [7], "to": [8], "p": [0.5]})
    >>> file = open_scores(pairs, pl.DataFrame({"id": [7, 8]}))
    >>> lists = SimpleNamespace(pairs=np.array([[0, 1]]), ranks=[1], scores=[0.5])
    >>> ListLayout.of(file).rows(lists).to_dicts()
    [{'from': 7, 'rank': 1, 'to': 8, 'p': 0.5}]
    """

    names: Sequence[str]
    ids: list[pl.Series]
    has_items: bool
    rank: str
    score: _ScoreColumn | None
    kept: Sequence[pl.Series]

    @classmethod
    def of(cls, file: ScoreFile, kept: Sequence[pl.Series] = ()) -> Self:
        """Return the layout of lists whose pairs are numbered as in `file`."""
        columns = file.columns
        has_items = file.items is not None
        names = columns.ends if file.has_header else end_names(has_items)
        stored_types = file.chunks[0].stored.head(1).schema
        source_type, target_type = (stored_types[end] for end in columns.ends)
        ids = [_as_stored(file.nodes.ids, source_type)] * 2
        if has_items or target_type != source_type:
            ids[1] = _as_stored(file.sides.targets.ids, target_type)
        score = None
        rank = "rank"
        if columns.score is not None:
            name = columns.score if file.has_header else "score"
            score = _ScoreColumn(name, file.types[columns.score], is_distance=False)
        elif columns.rank is not None and _holds_distances(columns.rank, file.types[columns.rank]):
            name = columns.rank if file.has_header else "distance"
            score = _ScoreColumn(name, file.types[columns.rank], is_distance=True)
        elif columns.rank is not None and file.has_header:
            rank = columns.rank
        is_taken = rank in names or (score is not None and rank == score.name)
        return cls(names, ids, has_items, "new_rank" if is_taken else rank, score, kept)

    def rows(self, lists: Any) -> pl.DataFrame:
        """Return the source, the rank from 1, the target, and the file's score or distance."""
        sources, targets = (
            ids.gather(numbers).alias(name)
            for ids, numbers, name in zip(self.ids, lists.pairs.T, self.names, strict=True)
        )
        columns = [sources, pl.Series(self.rank, lists.ranks, dtype=pl.Int32), targets]
        if self.score is not None:
            scores = pl.Series(self.score.name, lists.scores)
            scores = -scores if self.score.is_distance else scores
            columns.append(_as_typed(scores, self.score.dtype))
        columns += kept_columns(lists, self.kept, self.names[: 1 if self.has_items else 2])
        return unescape_names(pl.DataFrame(columns))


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
