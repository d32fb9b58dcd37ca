"""Bounded calls of SciPy's HiGHS, for the integer programs of the balanced assignment."""

from typing import NamedTuple

import numpy as np
import scipy  # It loads its optimisers, which are slow to import, on first use.
from scipy import sparse

from fairweave.cluster.balance._time_limit import TimeLimit

_MOST_NODES = 300
_FIRST_SPARE_COLUMNS = 100
_RELATIVE_GAP = 0.01
_INFEASIBLE = 2  # SciPy's status


class Program(NamedTuple):
    """Minimise ``costs @ x`` for ``low <= matrix @ x <= high`` and ``0 <= x <= most``."""

    costs: np.ndarray
    matrix: sparse.csr_array
    low: np.ndarray
    high: np.ndarray
    most: np.ndarray
    is_integer: np.ndarray
    gap: float  # A solution this close to the optimum is good enough.

    def solve(self, limit: TimeLimit) -> np.ndarray | None:
        """Return a good solution, or None if there is none or none was found within the limits."""
        return self._branch_and_bound(limit, _MOST_NODES)[0]

    def _first_solution(self, limit: TimeLimit) -> np.ndarray | None:
        """As `solve`, but branch only if the heuristics find nothing. Proofs take far longer."""
        x, is_infeasible = self._branch_and_bound(limit, n_nodes=1)
        return x if x is not None or is_infeasible else self.solve(limit)

    def _branch_and_bound(self, limit: TimeLimit, n_nodes: int) -> tuple[np.ndarray | None, bool]:
        """Return the best solution found, and whether there is proof that none exists."""
        if limit.is_reached:
            return None, False
        # HiGHS takes only a relative gap, so a column that is fixed at 1 sets the scale.
        costs = np.r_[self.costs * _RELATIVE_GAP / self.gap, 1] * len(self.most)
        matrix = sparse.hstack([self.matrix, sparse.csr_array((len(self.low), 1))])
        options = {"mip_rel_gap": _RELATIVE_GAP, "node_limit": n_nodes}
        with limit.spending() as seconds:
            result = scipy.optimize.milp(
                costs,
                constraints=(matrix, self.low, self.high),
                integrality=np.r_[self.is_integer, 0],
                bounds=(np.r_[np.zeros(len(self.most)), 1], np.r_[self.most, 1]),
                options={**options, "time_limit": seconds},
            )
        if result.x is None:
            return None, result.status == _INFEASIBLE
        x = result.x[:-1]
        return np.where(self.is_integer, x.round(), x), False

    def solve_near_relaxation(
        self, limit: TimeLimit, *, thorough: bool = False
    ) -> np.ndarray | None:
        """As `solve`, but quicker: only the columns that the linear relaxation favors may change.

        The others keep their relaxed values. More are set free while there is no solution.
        Unless `thorough`, the first solution will do.
        """
        if limit.is_reached:
            return None
        has_low = np.isfinite(self.low)
        has_high = np.isfinite(self.high)
        with limit.spending() as seconds:
            relaxed = scipy.optimize.linprog(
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
        n_columns = 2 * is_open.sum() + _FIRST_SPARE_COLUMNS
        while True:
            columns = by_promise[:n_columns]
            program = self._restricted(columns, rounded)
            solved = program.solve(limit) if thorough else program._first_solution(limit)
            if solved is not None:
                rounded[columns] = solved
                return rounded
            if n_columns >= len(rounded):
                return None
            n_columns *= 3

    def _restricted(self, columns: np.ndarray, values: np.ndarray) -> "Program":
        """Return the program in these `columns` alone, with the others fixed at their `values`."""
        others = values.copy()
        others[columns] = 0
        fixed = self.matrix @ others
        return Program(
            costs=self.costs[columns],
            matrix=self.matrix[:, columns],
            low=self.low - fixed,
            high=self.high - fixed,
            most=self.most[columns],
            is_integer=self.is_integer[columns],
            gap=self.gap,
        )
