"""The chunks of a file of scored pairs, and reading them with numbers in place of ids."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave.io.networks._id_lookup import IdLookup
from fairweave.io.networks._score_columns import ScoreColumns, check_rows
from fairweave.io.networks._sides import Sides
from fairweave.io.tables import CellError, Chunk, Table


class ScoreChunk(NamedTuple):
    """Consecutive rows of scored pairs: as stored, and for a text file also as parsed."""

    stored: Chunk
    parsed: Chunk | None = None

    def read(self, names: Sequence[str] | None = None) -> Table:
        """Return the rows. By default, with all columns."""
        cells = self.stored.read(names)
        if self.parsed is not None:
            return Table(self.parsed.read(names), cells)
        return Table.of(cells.with_columns(cs.float().fill_nan(None)))


@contextmanager
def locating_errors(chunk: ScoreChunk) -> Iterator[None]:
    """Give an error about a cell the row at which the user can find it."""
    try:
        yield
    except CellError as error:
        raise chunk.stored.locate(error) from None


class BlockReader:
    """Reads a chunk with node numbers in place of its ids. It can be sent to a worker.

    Parameters
    ----------
    columns : ScoreColumns
    ends : list of polars.Series
        All distinct source ids and target ids, with the types of the file.
    sides : Sides
    """

    def __init__(self, columns: ScoreColumns, ends: list[pl.Series], sides: Sides) -> None:
        self.columns = columns
        if sides.items is None and ends[0].dtype == ends[1].dtype:
            self.lookups = [IdLookup(pl.concat(ends), sides.nodes)] * 2
        else:
            self.lookups = [IdLookup(ends[0], sides.nodes), IdLookup(ends[1], sides.targets)]

    def __call__(self, chunk: ScoreChunk) -> ScoredBlock:
        with locating_errors(chunk):
            rows = check_rows(chunk.read(self.columns.used), self.columns, chunk.stored.first_row)
        pairs = np.empty((len(rows.scores), 2), np.int32)
        for end, lookup in enumerate(self.lookups):
            pairs[:, end] = lookup(rows.ends[end])
        return ScoredBlock(rows.scores, pairs, rows.is_link, chunk.stored.first_row)
