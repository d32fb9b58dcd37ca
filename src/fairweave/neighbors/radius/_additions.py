"""The neighbors that are added to a radius graph to make up one deficit."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_step
from fairweave.neighbors.radius._deficits import Deficit


class Additions(NamedTuple):
    """Query i has room in `rows` from ``starts[i]`` to the next start, filled to ``ends[i]``."""

    queries: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray  # -1 where nothing was added.

    @classmethod
    def empty(cls, deficit: Deficit) -> Self:
        starts = np.r_[0, np.cumsum(deficit.n_required - deficit.n_present)]
        return cls(deficit.queries, starts, starts[:-1].copy(), np.full(starts[-1], -1, np.int32))

    @property
    def n_missing(self) -> np.ndarray:
        """For each query, the places that are still free."""
        return self.starts[1:] - self.ends

    def as_edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the queries, how many rows each gains, and those rows, for `graphs.extended`."""
        return self.queries, self.ends - self.starts[:-1], self.rows[self.rows >= 0]


@hot_step
def add_rows(additions: Additions, place: int, rows: np.ndarray, n_rows: int) -> None:
    """Give the first `n_rows` of `rows` to the query at this `place`."""
    end = additions.ends[place]
    for at in range(n_rows):
        additions.rows[end + at] = rows[at]
    additions.ends[place] = end + n_rows
