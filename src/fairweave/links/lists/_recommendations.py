"""Top-k lists, as every model and the reranker return them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from fairweave._display import Plottable
from fairweave.links.lists._candidates import Candidates

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Recommendations(Plottable):
    """Top-k lists, one entry per row, node after node. A node with few candidates has fewer rows.

    Attributes
    ----------
    pairs : ndarray of shape (m, 2)
        The node, and the node or item recommended to it.
    ranks : ndarray of shape (m,)
        The place in the node's list, from 1.
    scores : ndarray of shape (m,)
        The model's score of the pair.
    """

    pairs: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates, positions: np.ndarray) -> Self:
        """Return the lists that show these `positions` of each row, of shape (row, rank)."""
        return cls.of_shown(candidates.shown(positions))

    @classmethod
    def of_shown(cls, shown: Candidates) -> Self:
        """Return the lists that show all entries of each row, in their order."""
        return cls(shown.pairs(), shown.positions() + 1, shown.scores.astype(float, copy=False))

    def to_frame(self) -> "pl.DataFrame":
        """Return the entries as a polars data frame: source, rank, target and score."""
        import polars as pl

        sources, targets = self.pairs.T
        columns = {"source": sources, "rank": self.ranks, "target": targets, "score": self.scores}
        return pl.DataFrame(columns)
