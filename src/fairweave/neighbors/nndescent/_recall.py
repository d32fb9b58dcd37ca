"""The recall of NN-Descent's queues, measured on a sample of nodes that is searched exactly."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.graphs import inverse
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
    """Knows the true neighbors of a `sample` of a goal's queries.

    Node i is row ``exact.order[i]``. A neighbor counts as found if it is no farther than the true
    k-th, or farther by at most the fraction `slack`.

    Attributes
    ----------
    sample : ndarray
    nearest : ndarray of shape (n_sampled, n_nearest)
        The true k nearest nodes, and with a slack some more.
    """

    def __init__(self, exact: ExactSearch, goal: Goal, sample: np.ndarray, slack: float) -> None:
        self._exact = exact
        self._goal = goal
        self.sample = sample
        rows = exact.order[sample]
        n_nearest = max(goal.k, min(2 * goal.k, len(goal.eligible) - 1)) if slack else goal.k
        truth = exact.nearest(rows, np.sort(exact.order[goal.eligible]), n_nearest)
        self.nearest = inverse(exact.order)[truth.rows]
        squared = exact.space.squared_between(rows, truth.rows)
        kth_squared = np.sort(squared, axis=1)[:, goal.k - 1, None]
        self._limits = kth_squared * (1 + _TIE_TOLERANCE + slack) ** 2
        self._is_near_enough = squared <= self._limits

    def recall(self, queues: Queues) -> float:
        """Return the share of the sample's first k places that hold found nodes."""
        return float(self._found(queues, self._goal.k)[1].mean())

    def recall_if_sorted(self, queues: Queues) -> float:
        """Return the recall that the queues would have, if they were in the true order."""
        return float(self.forecast(queues, np.zeros_like(self.nearest), 0)[0])

    def forecast(self, queues: Queues, steps: np.ndarray, n_steps: int) -> np.ndarray:
        """Return the recall after each number of steps from 0 to `n_steps`.

        Step ``steps[i, j]``, counted from 0, would find ``nearest[i, j]``.
        """
        n_places = np.diff(queues.bounds)[self._goal.queue]
        found, is_counted = self._found(queues, n_places)
        n_found = is_counted.sum(axis=1)
        is_new = np.array([~np.isin(*rows) for rows in zip(self.nearest, found, strict=True)])
        is_gain = self._is_near_enough & is_new
        n_gained = [(is_gain & (steps < n_done)).sum(axis=1) for n_done in range(n_steps + 1)]
        return np.minimum(n_found + n_gained, self._goal.k).mean(axis=1) / self._goal.k

    def _found(self, queues: Queues, n_places: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first entries of the sample's queues, and whether each counts as found."""
        order = self._exact.order
        found, rough_squared = queues.nearest(self.sample, self._goal.queue, n_places)
        is_filled = np.isfinite(rough_squared)
        rows = order[np.where(is_filled, found, 0)]
        squared = self._exact.space.squared_between(order[self.sample], rows)
        return found, is_filled & (squared <= self._limits)
