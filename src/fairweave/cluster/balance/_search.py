"""Lowering any objective by repeated balanced assignment. Every step keeps the guarantee."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fairweave._compute.threads import each
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._flow import balanced_assignment, cheapest, count_cells
from fairweave.cluster.balance._prices import rough_prices
from fairweave.cluster.balance._sizes import within_limits

_MANY_ROWS = 2**16  # From here on, a flow without prices gets them from a sample first.
_PATIENCE = 3  # A search ends after this many steps in a row
_LEAST_GAIN = 1e-4  # that lower the objective by less than this share.


class Objective(Protocol):
    """What a clusterer minimises. An instance serves one search, and may keep state for it."""

    def evaluate(self, labels: np.ndarray, cost: np.ndarray) -> float:
        """Return the value of `labels`, and write each (row, cluster)'s cost around them."""


class Round(NamedTuple):
    """One round of `successive_halving`."""

    n_steps: int
    n_survivors: int


class LocalSearch:
    """Alternates between the balanced labels of least cost, and the costs around those labels.

    Parameters
    ----------
    objective : Objective
    constraints : Constraints
        Those that a flow can keep, as from `Constraints.relaxed`.
    cost : ndarray of shape (n_rows, n_clusters)
        The costs for the first assignment, on any scale. The array is overwritten.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        The best so far.
    value : float
        Their objective.
    """

    def __init__(self, objective: Objective, constraints: Constraints, cost: np.ndarray) -> None:
        self._objective = objective
        self._constraints = constraints
        self._cost = cost
        self._prices = np.zeros((constraints.codes.max() + 2, cost.shape[1]))
        self._n_idle_steps = 0
        self.labels = np.empty(0, np.int32)
        self.value = np.inf
        self._step()
        self._prices[:] = 0  # The objective's costs have another scale than the first ones.

    def run(self, n_steps: int) -> Self:
        """Take up to `n_steps` steps, fewer if they stop helping."""
        for _ in range(n_steps):
            if self._n_idle_steps < _PATIENCE:
                self._step()
        return self

    def _step(self) -> None:
        codes, tolerance = self._constraints.codes, self._constraints.tolerance
        preferred = cheapest(self._cost, codes, self._prices)
        sizes = within_limits(
            np.bincount(preferred, minlength=self._cost.shape[1]), self._constraints
        )
        prices = self._prices
        if len(codes) >= _MANY_ROWS and not prices.any():
            prices = rough_prices(self._cost, codes, sizes, tolerance, prices)
        labels, prices = balanced_assignment(self._cost, codes, sizes, tolerance, prices)
        # A cluster's mean price is what its size costs. Taking it off lets the sizes move.
        counts = count_cells(labels, codes, prices[:-1].shape)
        self._prices = prices - (prices[:-1] * counts).sum(axis=0) / sizes

        value = self._objective.evaluate(labels, self._cost)
        has_gained = value < self.value * (1 - _LEAST_GAIN)
        self._n_idle_steps = 0 if has_gained else self._n_idle_steps + 1
        if value < self.value:
            self.labels = labels
            self.value = value


def successive_halving(
    searches: list[LocalSearch], rounds: Sequence[Round], rank: Callable[[LocalSearch], Any]
) -> LocalSearch:
    """Run the searches side by side, drop the worse ones after each round, and return the best."""
    for n_steps, n_survivors in rounds:
        searches = each(partial(LocalSearch.run, n_steps=n_steps), searches)
        searches = sorted(searches, key=rank)[:n_survivors]
    return searches[0]
