"""Bounded calls of SciPy's HiGHS, for the integer programs of the balanced assignment."""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

_MOST_NODES = 300
MOST_SECONDS = 30.0  # for all the programs of one assignment


class Program(NamedTuple):
    """Minimise ``costs @ x`` for ``low <= matrix @ x <= high`` and ``0 <= x <= most``."""

    costs: np.ndarray
    matrix: sparse.csr_array
    low: np.ndarray
    high: np.ndarray
    most: np.ndarray
    is_integer: np.ndarray
    gap: float  # A solution this close to the optimum is good enough.

    def solve(self, deadline: float) -> np.ndarray | None:
        """Return a good solution, or None if there is none or none was found by the `deadline`."""
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
        # HiGHS takes only a relative gap, so a column that is fixed at 1 sets the scale.
        constant = 100 * self.gap
        matrix = sparse.hstack([self.matrix, sparse.csr_array((len(self.low), 1))])
        result = milp(
            np.r_[self.costs / constant, 1] * len(self.most),
            constraints=LinearConstraint(matrix, self.low, self.high),
            integrality=np.r_[self.is_integer, 0],
            bounds=Bounds(np.r_[np.zeros(len(self.most)), 1], np.r_[self.most, 1]),
            options={"mip_rel_gap": 0.01, "node_limit": _MOST_NODES, "time_limit": seconds},
        )
        return (
            None
            if result.x is None
            else np.where(self.is_integer, result.x[:-1].round(), result.x[:-1])
        )

    def solve_near_relaxation(self, deadline: float) -> np.ndarray | None:
        """As `solve`, but quicker: only the columns that the relaxation favors may change."""
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
        has_low, has_high = np.isfinite(self.low), np.isfinite(self.high)
        relaxed = linprog(
            self.costs / (abs(self.costs).mean() or 1.0),
            sparse.vstack([self.matrix[has_high], -self.matrix[has_low]]),
            np.r_[self.high[has_high], -self.low[has_low]],
            bounds=np.column_stack([np.zeros(len(self.most)), self.most]),
            options={"time_limit": seconds, "presolve": False},
        )
        if relaxed.status != 0:
            return None
        rounded = relaxed.x.round()
        is_open = (abs(relaxed.x - rounded) > 1e-6) | ~self.is_integer
        if not is_open.any():
            return rounded
        reduced_costs = abs(relaxed.lower.marginals + relaxed.upper.marginals)
        by_promise = np.argsort(np.where(is_open, -1, reduced_costs), kind="stable")
        n_columns = 2 * is_open.sum() + 100
        while True:
            columns = by_promise[:n_columns]
            x = rounded.copy()
            x[columns] = 0
            fixed = self.matrix @ x
            parts = (
                self.low - fixed,
                self.high - fixed,
                self.most[columns],
                self.is_integer[columns],
            )
            solved = Program(self.costs[columns], self.matrix[:, columns], *parts, self.gap).solve(
                deadline
            )
            if solved is not None:
                x[columns] = solved
                return x
            if n_columns >= len(x):
                return None
            n_columns *= 3
