"""The recall of NN-Descent's queues, measured on a sample of nodes that is searched exactly."""

from typing import NamedTuple

import numpy as np

from fairweave.neighbors.exact import ExactSearch
from fairweave.neighbors.nndescent._queues import Queues

_TIE_TOLERANCE = 1e-5  # The queues rank by float32 distances.


class Goal(NamedTuple):
    """Which nodes need how many neighbors from among which, and the queue that gathers them."""

    queries: np.ndarray
    eligible: np.ndarray
    k: int
    queue: int


class RecallProbe:
    """Knows the true k-th distance of a `sample` of a goal's queries.

    Node i is row ``exact.order[i]``. A neighbor counts as found if it is no farther than the true
    k-th, or farther by at most the fraction `slack`.
    """

    def __init__(self, exact: ExactSearch, goal: Goal, sample: np.ndarray, slack: float) -> None:
        self._exact = exact
        self._goal = goal
        self._sample = sample
        rows = exact.order[sample]
        truth = exact.nearest(rows, np.sort(exact.order[goal.eligible]), goal.k)
        kth_squared = exact.space.squared_between(rows, truth.rows).max(axis=1, keepdims=True)
        self._limits = kth_squared * (1 + _TIE_TOLERANCE + slack) ** 2

    def recall(self, queues: Queues) -> float:
        """Return the share of the sample's k first entries that count as found."""
        order = self._exact.order
        found, _ = queues.nearest(self._sample, self._goal.queue, self._goal.k)
        squared = self._exact.space.squared_between(order[self._sample], order[found])
        return float(np.mean(squared <= self._limits))
