"""An opened file of scored pairs, which can be written again with other scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._compute.workers import on_workers
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.io._output import FilePath
from fairweave.io.networks._nodes import Nodes
from fairweave.io.networks._score_chunks import ScoreChunk
from fairweave.io.networks._score_columns import ScoreColumns
from fairweave.io.networks._score_ids import SourceOrder
from fairweave.io.networks._sides import Sides
from fairweave.io.tables import Chunk, Piece, encode_piece, unescape_names, write_pieces


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """A file of scored pairs, joined to its nodes. `open_scores` returns one.

    Attributes
    ----------
    scored : ScoredParts
        The pairs as node numbers, with their scores and labels.
    chunks : sequence of ScoreChunk
        The file's rows, for each part of `scored`.
    source_order : SourceOrder
        Which chunks hold which sources.
    sides : Sides
        The nodes, or the users and the items.
    columns : ScoreColumns
        The names of the columns of ``ends``, ``score``, ``label`` and ``others``.
    has_header : bool
        Whether those names are the file's own, and not positions.
    notes : tuple of str
        One sentence for each decision about the columns and the join.
    """

    scored: ScoredParts
    chunks: Sequence[ScoreChunk]
    source_order: SourceOrder
    sides: Sides
    columns: ScoreColumns
    has_header: bool
    notes: tuple[str, ...]

    @property
    def nodes(self) -> Nodes:
        """The nodes, or the users if the targets are items."""
        return self.sides.nodes

    @property
    def items(self) -> Nodes | None:
        """The items, or None if both ends are the same nodes."""
        return self.sides.items

    @cached_property
    def types(self) -> pl.Schema:
        """The columns' types: for a text file, as parsed."""
        first = self.chunks[0]
        return (first.parsed or first.stored).head(1).schema

    @property
    def score_type(self) -> type:
        """The smaller of NumPy's two usual floats that holds all scores exactly."""
        column = self.columns.score or self.columns.rank
        narrow = (pl.Float32, pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
        return np.float32 if column is not None and self.types[column] in narrow else np.float64

    def block(self) -> ScoredBlock:
        """Return all the pairs as one block in memory."""
        blocks = [self.scored.read(part) for part in self.scored.parts]
        return ScoredBlock(
            scores=np.concatenate([block.scores for block in blocks]),
            pairs=np.concatenate([block.pairs for block in blocks]),
            is_link=np.concatenate([block.is_link for block in blocks]),
            first_row=0,
        )

    def to_frame(self, scored: ScoredParts, without: Sequence[str] = ()) -> pl.DataFrame:
        """Return the rows in their order, with other scores.

        Parameters
        ----------
        scored : ScoredParts
            This file's pairs with the new scores, as ``ScoreRepair.transform_parts`` returns them.
        without : sequence of str
            Columns to leave out.

        Returns
        -------
        polars.DataFrame
            The other columns are as they were stored: a text file's are text.
        """
        return pl.concat(self._map_rescored(_Rescorer.frame, scored, without, None))

    def write(self, path: FilePath, scored: ScoredParts, without: Sequence[str] = ()) -> None:
        """Write what `to_frame` returns, chunk by chunk, as .parquet or else as CSV."""
        write_pieces(self._map_rescored(_Rescorer.piece, scored, without, path), path)

    def _map_rescored(
        self, method: Callable, scored: ScoredParts, without: Sequence[str], path: FilePath | None
    ) -> Iterator[Any]:
        """Yield the result of a method of `_Rescorer` for each chunk."""
        rescorer = _Rescorer(scored.read, self.columns.score or "score", without, path)
        tasks = (
            _Task(chunk.stored, part) for chunk, part in zip(self.chunks, scored.parts, strict=True)
        )
        return on_workers(method, rescorer, tasks)


class _Task(NamedTuple):
    """A chunk of the file, and the part of a `ScoredParts` that has its new scores."""

    chunk: Chunk
    part: Any


class _Rescorer(NamedTuple):
    """What a worker needs to give a chunk its new scores, and to encode it for `path`."""

    read_part: Callable[[Any], ScoredBlock]
    score_column: str
    without: Sequence[str]
    path: FilePath | None

    def frame(self, task: _Task) -> pl.DataFrame:
        scores = pl.Series(self.score_column, self.read_part(task.part).scores)
        rows = task.chunk.read().with_columns(scores)
        return unescape_names(rows.drop(cs.by_name(self.without)))

    def piece(self, task: _Task) -> Piece:
        assert self.path is not None
        return encode_piece(self.frame(task), self.path)
