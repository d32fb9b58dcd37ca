"""The two passes over the chunks of scored pairs: collect their ids, then read them as numbers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.scored_pairs import ScoredBlock
from fairweave.io.networks._id_lookup import IdLookup
from fairweave.io.networks._score_columns import ScoreColumns, check_rows, checked_ends
from fairweave.io.networks._sides import Sides
from fairweave.io.tables import CellError, Chunk, Table

_MAX_GROWTH = 4  # Of the ids that wait for a merge, over those of the last merge.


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
def _locating_errors(chunk: ScoreChunk) -> Iterator[None]:
    """Give an error about a cell the row at which the user can find it."""
    try:
        yield
    except CellError as error:
        raise chunk.stored.locate(error) from None


def distinct_ids(columns: ScoreColumns, chunk: ScoreChunk) -> list[pl.Series]:
    """Return a chunk's distinct source ids and its distinct target ids. No other column is read."""
    with _locating_errors(chunk):
        ends = checked_ends(chunk.read(columns.ends), columns)
    return [ids.unique(maintain_order=True) for ids in ends]


def merge_distinct_ids(of_chunks: Iterable[list[pl.Series]]) -> list[pl.Series]:
    """Return the `distinct_ids` of all chunks together, in order of appearance.

    Merging whenever the ids have grown by a constant factor bounds both the memory and the time.
    """
    pending: list[list[pl.Series]] = [[], []]
    for of_chunk in of_chunks:
        for of_end, ids in zip(pending, of_chunk, strict=True):
            of_end.append(ids)
            if sum(map(len, of_end)) > _MAX_GROWTH * len(of_end[0]):
                of_end[:] = [pl.concat(of_end).unique(maintain_order=True)]
    return [pl.concat(of_end).unique(maintain_order=True) for of_end in pending]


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
        self.lookups = [IdLookup(ends[0], sides.nodes), IdLookup(ends[1], sides.targets)]

    def __call__(self, chunk: ScoreChunk) -> ScoredBlock:
        with _locating_errors(chunk):
            rows = check_rows(chunk.read(self.columns.used), self.columns, chunk.stored.first_row)
        pairs = np.empty((len(rows.scores), 2), np.int32)
        for end, lookup in enumerate(self.lookups):
            pairs[:, end] = lookup(rows.ends[end])
        return ScoredBlock(rows.scores, pairs, rows.is_link, chunk.stored.first_row)
