"""An opened file of scored pairs, which can be written again with other scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._compute.workers import on_workers
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.io._output import FilePath, write_output
from fairweave.io.networks._nodes import Nodes
from fairweave.io.networks._score_chunks import ScoreChunk
from fairweave.io.networks._score_columns import ScoreColumns
from fairweave.io.networks._sides import Sides
from fairweave.io.tables import NOT_SINGLE, Chunk, csv_bytes, unescape_names


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """A file of scored pairs, joined to its nodes. `open_scores` returns one.

    Attributes
    ----------
    scored : ScoredParts
        The pairs as node numbers, with their scores and labels.
    chunks : sequence of ScoreChunk
        The file's rows, for each part of `scored`.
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
        return pl.concat(self._map_rescored(_Rescorer.frame, scored, without))

    def write(self, path: FilePath, scored: ScoredParts, without: Sequence[str] = ()) -> None:
        """Write what `to_frame` returns, chunk by chunk, as .parquet or else as CSV."""
        if Path(path).suffix.lower() == ".parquet":
            pieces = self._map_rescored(_Rescorer.parquet, scored, without)
            write_output(path, partial(_join_parquet, pieces))
        else:
            pieces = self._map_rescored(_Rescorer.csv, scored, without)
            write_output(path, partial(_join_bytes, pieces))

    def _map_rescored(
        self, method: Callable, scored: ScoredParts, without: Sequence[str]
    ) -> Iterator[Any]:
        """Yield the result of a method of `_Rescorer` for each chunk."""
        rescorer = _Rescorer(scored.read, self.columns.score or "score", without)
        tasks = (
            _Task(chunk.stored, part) for chunk, part in zip(self.chunks, scored.parts, strict=True)
        )
        return on_workers(method, rescorer, tasks)


class _Task(NamedTuple):
    """A chunk of the file, and the part of a `ScoredParts` that has its new scores."""

    chunk: Chunk
    part: Any


class _Rescorer(NamedTuple):
    """What a worker needs to give a chunk its new scores, and return it in one of three forms."""

    read_part: Callable[[Any], ScoredBlock]
    score_column: str
    without: Sequence[str]

    def frame(self, task: _Task) -> pl.DataFrame:
        scores = pl.Series(self.score_column, self.read_part(task.part).scores)
        rows = task.chunk.read().with_columns(scores)
        return unescape_names(rows.drop(cs.by_name(self.without)))

    def parquet(self, task: _Task) -> bytes:
        buffer = BytesIO()
        self.frame(task).write_parquet(buffer, compression="lz4")
        return buffer.getvalue()

    def csv(self, task: _Task) -> bytes:
        """Return the chunk's lines. Only the first chunk has the header."""
        frame = self.frame(task).drop(NOT_SINGLE).with_columns(cs.duration().dt.to_string())
        lines = csv_bytes(frame)
        return lines if task.chunk.first_row == 0 else lines.removeprefix(csv_bytes(frame.clear()))


def _join_bytes(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _join_parquet(pieces: Iterable[bytes], path: Path) -> None:
    """Write several Parquet files' bytes as one file, with few of them in memory at a time."""
    with TemporaryDirectory(dir=path.parent) as folder:
        files = []
        for number, piece in enumerate(pieces):
            file = Path(folder, str(number))
            file.write_bytes(piece)
            files.append(file)
        pl.scan_parquet(files, glob=False).sink_parquet(path)
