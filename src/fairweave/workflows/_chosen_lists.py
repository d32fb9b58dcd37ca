"""The lists of `rerank`, part by part: as rows of the output, and as input to the audit."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fairweave.io import FilePath
from fairweave.io.networks import ListLayout
from fairweave.io.tables import Piece, encode_piece
from fairweave.links.lists import Candidates, PartLists, Prices, Recommendations

_ENTRIES_PER_PIECE = 2**20


class ChosenLists(NamedTuple):
    """The entries that one part's lists show, and the targets of the unrepaired lists."""

    shown: Candidates
    unrepaired: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates, positions: np.ndarray) -> Self:
        """Return the lists with these `positions`."""
        unrepaired = candidates.at(candidates.top(positions.shape[1]), candidates.targets)
        return cls(candidates.shown(positions), unrepaired)

    def pieces(self, layout: ListLayout, path: FilePath) -> list[Piece]:
        """Return the rows of the output, encoded for its file."""
        n_rows = len(self.shown.sources)
        step = max(_ENTRIES_PER_PIECE * n_rows // max(len(self.shown.targets), 1), 1)
        runs = (self.shown.run(start, start + step) for start in range(0, n_rows, step))
        return [encode_piece(layout.rows(Recommendations.of_shown(run)), path) for run in runs]


def fitted_lists(part: PartLists, prices: Prices) -> ChosenLists:
    """Return a part's lists under the prices that were learned on all parts."""
    return ChosenLists.of(part.candidates, part.positions(prices))


def lists_table(parts: Sequence[Candidates], layout: ListLayout) -> pl.DataFrame:
    """Return the rows of the output, from the entries that each part shows."""
    return layout.rows(Recommendations.of_shown(Candidates.joined(parts)))


def after_and_before(parts: Sequence[ChosenLists]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the (pairs, ranks) of both versions. A cut into other parts would give the same."""
    lengths = np.concatenate([part.shown.lengths for part in parts])
    sources = np.concatenate([part.shown.sources for part in parts], dtype=np.int32)
    starts = (lengths.cumsum() - lengths).astype(np.int32)
    ranks = np.arange(1, lengths.sum() + 1, dtype=np.int32)
    ranks -= np.repeat(starts, lengths)
    # Both versions share the column of sources, which lies between their targets.
    after, own, before = columns = np.empty((3, len(ranks)), np.int32)
    own[:] = np.repeat(sources, lengths)
    np.concatenate([part.shown.targets for part in parts], out=after)
    np.concatenate([part.unrepaired for part in parts], out=before)
    return [(columns[1::-1].T, ranks), (columns[1:].T, ranks)]
