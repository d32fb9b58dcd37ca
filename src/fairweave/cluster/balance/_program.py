"""The exact assignment under constraints that no flow can express, as a small integer program.

Its variables are moves of single units away from labels that are nearly right. Only the cheapest
moves into and out of each (group, cluster) are offered, and more if those do not suffice.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairweave.cluster.balance._constraints import Constraints, one_hot
from fairweave.cluster.balance._highs import Program
from fairweave.cluster.balance._sizes import within_limits

_STRICT = 1e-4  # of the allowance. The guarantee says "less than", and a program only "at most".
_GAP = 3e-3  # A solve ends within this share of the objective from the optimum.
# With few possible moves, all are offered at once, and the targets follow them.
_FEW_MOVES = 2_000
_TINY_MOVES = 400  # With so few, the solver also branches on all of them.
_MOST_MOVES = 30_000
_MOST_DENSE_ENTRIES = 500_000
_POOLS_FOR_AIM = 2


class Pool(NamedTuple):
    """The units that may move."""

    units: np.ndarray
    costs: np.ndarray  # (unit, cluster)
    net_costs: np.ndarray  # With the surcharges. These say which moves are the likely ones.


class _Rows(NamedTuple):
    """Constraints of the form ``low <= matrix @ moves <= high``."""

    matrix: sparse.csr_array
    low: Any
    high: Any


class _Moves(NamedTuple):
    units: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    costs: np.ndarray


def is_tiny(n_units: int, n_clusters: int) -> bool:
    """Say whether the solver can branch on every possible move."""
    return n_units * (n_clusters - 1) <= _TINY_MOVES


def solve_program(
    labels: np.ndarray, pools: Iterator[tuple[Pool, int]], constraints: Constraints, scale: float
) -> np.ndarray:
    """Return cheap labels that keep the constraints or, if none is found, come nearest to balance.

    Parameters
    ----------
    labels : ndarray of shape (n_units,)
    pools : iterator
        Ever larger pools, each with the number of spare moves to offer for each (group, cluster).
    constraints : Constraints
    scale : float
        The size of the whole objective, which tells what gain is not worth looking for.

    Returns
    -------
    labels : ndarray of shape (n_units,)
        The given ones, if none was found that keeps the sizes and the keys.
    """
    for pool, n_spare in pools:
        program = _MovesProgram(labels, pool, n_spare, constraints, scale)
        if not program.is_thorough and (solved := program.solve(fixed_targets=True)) is not None:
            return solved
        is_largest = program.is_complete or len(program.moves.units) > _MOST_MOVES
        if is_largest or constraints.time_limit.is_reached:
            break
    if (solved := program.solve()) is not None:
        return solved
    if constraints.miss_rank(labels, program.n_clusters) == 0:
        return labels
    nearest = program.solve(nearest=True)
    return labels if nearest is None else nearest


def solve_for_aim(
    labels: np.ndarray, pools: Iterator[tuple[Pool, int]], constraints: Constraints, scale: float
) -> np.ndarray | None:
    """As `solve_program`, within the constraints' tighter `aim`. None unless that comes easily."""
    tight = replace(constraints, allowance=constraints.aim, time_limit=constraints.aim_time_limit)
    for pool, n_spare in islice(pools, _POOLS_FOR_AIM):
        program = _MovesProgram(labels, pool, n_spare, tight, scale)
        solved = program.solve(fixed_targets=not program.is_thorough)
        if solved is not None or program.is_complete:
            return solved
    return None


class _MovesProgram:
    """The program for one pool. Its columns are the moves."""

    def __init__(
        self, labels: np.ndarray, pool: Pool, n_spare: int, constraints: Constraints, scale: float
    ) -> None:
        assert constraints.amounts is not None
        self.labels = labels
        self.constraints = constraints
        self.scale = scale
        self.n_clusters = k = pool.costs.shape[1]
        self.members = one_hot(labels, k)
        self.masses = constraints.or_ones(constraints.masses) @ self.members
        self.sizes = constraints.or_ones(constraints.sizes) @ self.members
        counts = (constraints.amounts.T @ self.members).toarray()
        self.shares = counts.sum(axis=1) / self.masses.sum()
        self.targets = np.outer(self.shares, self.masses)
        self.excess = counts - self.targets
        n_possible = len(labels) * (k - 1)
        self.is_tiny = is_tiny(len(labels), k)
        self.is_thorough = self.is_tiny or (n_possible <= _FEW_MOVES and _masses_vary(constraints))
        self.moves = self._choose_moves(pool, n_possible if self.is_thorough else n_spare)
        self.is_complete = len(self.moves.units) == n_possible

    def _choose_moves(self, pool: Pool, n_spare: int) -> _Moves:
        constraints, k = self.constraints, self.n_clusters
        assert constraints.amounts is not None
        own = self.labels[pool.units]
        at = np.arange(len(own))
        losses = pool.net_costs - pool.net_costs[at, own, None]
        losses[at, own] = np.inf
        best_loss = losses.min(axis=1)
        is_offered = np.zeros(losses.shape, bool)

        # A unit stands for the groups that it mostly belongs to, and for its cluster's size.
        amounts = constraints.amounts[pool.units]
        largest = np.repeat(amounts.max(axis=1).toarray().ravel(), np.diff(amounts.indptr))
        amounts.data = (amounts.data >= largest / 2).astype(float)
        amounts.eliminate_zeros()
        by_group = sparse.hstack([amounts, np.ones((len(own), 1))], "csc")
        misses = np.maximum(abs(self.excess) - constraints.tolerance * self.targets, 0).sum(axis=1)
        size_miss = abs(
            self.sizes - np.clip(self.sizes, constraints.size_min, constraints.size_max)
        )
        wanted = np.r_[misses, size_miss.sum() * 2 + n_spare].astype(np.int64) + n_spare
        for group, n_wanted in enumerate(wanted):
            rows = by_group.indices[by_group.indptr[group] : by_group.indptr[group + 1]]
            if len(rows) <= n_wanted:
                is_offered[rows] = True
                continue
            entering = np.argpartition(losses[rows], n_wanted, axis=0)[:n_wanted]
            is_offered[rows[entering], np.arange(k)] = True
            rows = rows[np.lexsort((best_loss[rows], own[rows]))]
            leaving = rows[np.arange(len(rows)) - np.searchsorted(own[rows], own[rows]) < n_wanted]
            is_offered[leaving, losses[leaving].argmin(axis=1)] = True
        is_offered[np.isin(pool.units, conflicted_units(self.labels, constraints, k))] = True
        is_offered[at, own] = False
        rows, targets = np.nonzero(is_offered)
        costs = pool.costs[rows, targets] - pool.costs[rows, own[rows]]
        return _Moves(pool.units[rows], own[rows], targets, costs)

    def _changes(self, values: sparse.csr_array | np.ndarray) -> sparse.csr_array:
        """Return what each move adds to each (column of `values`, cluster)."""
        k, moves = self.n_clusters, self.moves
        entries = sparse.coo_array(values[moves.units].reshape(len(moves.units), -1))
        move, column = entries.coords
        rows = np.r_[column * k + moves.targets[move], column * k + moves.sources[move]]
        data = np.r_[entries.data, -entries.data]
        shape = (entries.shape[1] * k, len(moves.units))
        return sparse.csr_array((data, (rows, np.r_[move, move])), shape)

    def _hard_rows(self, size_min: Any, size_max: Any) -> Iterator[_Rows]:
        """Yield the rows that hold in any case: one move for each unit, the sizes, and the keys."""
        constraints = self.constraints
        units, unit_of_move = np.unique(self.moves.units, return_inverse=True)
        yield _Rows(sparse.csr_array(one_hot(unit_of_move, len(units)).T), -np.inf, 1)
        sizes = self._changes(constraints.or_ones(constraints.sizes))
        yield _Rows(sizes, size_min - self.sizes, size_max - self.sizes)
        if constraints.keys is not None:
            room = 1 - (constraints.keys.T @ self.members).toarray().ravel()
            changes = self._changes(constraints.keys)
            is_used = (np.diff(changes.indptr) > 0) | (room < 0)
            yield _Rows(changes[is_used], -np.inf, room[is_used])

    def _rows_for_fixed_targets(self) -> Iterator[_Rows]:
        """Yield the hard rows and then the balance's, with each cluster's mass held near one value.

        Each amount then has a fixed range. That makes the program sparse, and far quicker.
        """
        constraints = self.constraints
        sizes = within_limits(self.sizes.astype(np.int64), constraints)
        allowance = (1 - _STRICT) * constraints.allowance
        if not constraints.is_weighted:
            masses = sizes.astype(np.float64)
            play = np.floor((allowance - 1) / 2) if allowance > 1 else 0.0
            size_min = np.maximum(sizes - play, constraints.size_min)
            yield from self._hard_rows(size_min, np.minimum(sizes + play, constraints.size_max))
        else:
            masses = self.masses
            play = allowance / 2
            yield from self._hard_rows(constraints.size_min, constraints.size_max)
            yield _Rows(self._changes(constraints.or_ones(constraints.masses)), -play, play)
        targets = np.outer(self.shares, masses)
        lost_to_play = (1 + constraints.tolerance) * play * self.shares[:, None]
        room = allowance + constraints.tolerance * targets - lost_to_play
        counts = self.excess + self.targets
        low, high = (targets - room - counts).ravel(), (targets + room - counts).ravel()
        changes = self._changes(constraints.amounts)
        if (changes.data == changes.data.round()).all():
            low, high = np.ceil(low), np.floor(high)
        yield _Rows(changes, low, high)

    def _rows_for_free_targets(self) -> tuple[list[_Rows], list[_Rows]]:
        """Return the hard rows, and those of the guarantee, whose targets follow the moves."""
        constraints = self.constraints
        amounts = self._changes(constraints.amounts)
        targets = sparse.kron(
            self.shares[:, None], self._changes(constraints.or_ones(constraints.masses))
        )
        room = (1 - _STRICT) * constraints.allowance + constraints.tolerance * self.targets
        balance = [
            _Rows(
                sparse.csr_array(sign * amounts - (sign + constraints.tolerance) * targets),
                -np.inf,
                (room - sign * self.excess).ravel(),
            )
            for sign in (1, -1)
        ]
        return list(self._hard_rows(constraints.size_min, constraints.size_max)), balance

    def solve(self, *, fixed_targets: bool = False, nearest: bool = False) -> np.ndarray | None:
        """Return the labels, or None if none were found. `nearest` minimises the worst miss."""
        moves = self.moves
        is_large = len(moves.units) * len(self.shares) > _MOST_DENSE_ENTRIES
        if fixed_targets or (nearest and is_large):
            *hard, (matrix, low, high) = self._rows_for_fixed_targets()
            balance = [_Rows(matrix, low, high)]
            if nearest:
                balance = [_Rows(matrix, -np.inf, high), _Rows(-matrix, -np.inf, -low)]
        elif is_large:
            return None
        else:
            hard, balance = self._rows_for_free_targets()
        blocks = [*hard, *balance]
        matrix = sparse.vstack([rows.matrix for rows in blocks], "csr")
        low = np.concatenate([np.broadcast_to(rows.low, rows.matrix.shape[0]) for rows in blocks])
        high = np.concatenate([np.broadcast_to(rows.high, rows.matrix.shape[0]) for rows in blocks])
        ones = np.ones(len(moves.units))
        gap = _GAP * (abs(self.scale) or 1.0)
        program = Program(moves.costs, matrix, low, high, ones, ones > 0, gap)
        if nearest:
            # One more column, the worst miss, widens the balance's rows. It outweighs all costs.
            is_balance = np.arange(len(low)) >= sum(rows.matrix.shape[0] for rows in hard)
            miss_cost = 100 * (abs(moves.costs).sum() + gap) / self.constraints.allowance
            program = Program(
                np.r_[moves.costs, miss_cost],
                sparse.hstack([matrix, sparse.csr_array(-1.0 * is_balance[:, None])], "csr"),
                low,
                high,
                np.r_[ones, np.inf],
                np.r_[ones > 0, False],
                gap,
            )
        limit = self.constraints.nearest_time_limit if nearest else self.constraints.time_limit
        if self.is_tiny:
            x = program.solve(limit)
        else:
            x = program.solve_near_relaxation(limit, thorough=nearest)
        if x is None:
            return None
        is_made = x[: len(ones)] > 0.5
        labels = self.labels.copy()
        labels[moves.units[is_made]] = moves.targets[is_made]
        return labels


def _masses_vary(constraints: Constraints) -> bool:
    """Say whether the clusters' masses can differ enough for fixed targets to be a loss."""
    size_ranges = np.subtract(constraints.size_max, constraints.size_min)
    return constraints.is_weighted or bool(size_ranges.max() > 1)


def conflicted_units(labels: np.ndarray, constraints: Constraints, n_clusters: int) -> np.ndarray:
    """Return the units with a key that some cluster holds twice."""
    if constraints.keys is None:
        return np.empty(0, np.int64)
    counts = constraints.keys.T @ one_hot(labels, n_clusters)
    return np.flatnonzero(constraints.keys @ (counts.max(axis=1).toarray().ravel() > 1))
