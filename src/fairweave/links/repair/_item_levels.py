"""Quantile levels within each item group, and rising curves that are stored as rows of a table."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.item_sample import order_by_group_and_score
from fairweave._inputs.scored_pairs import uniform_hash


def level_grid(n_points: int) -> np.ndarray:
    """Return levels from 0 to 1, denser towards both ends, as the top pairs are those shown."""
    return (1 - np.cos(np.linspace(0, np.pi, n_points))) / 2


def read_curves(curves: np.ndarray, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return ``curves[rows]`` at `levels`, by interpolating between the points of `level_grid`."""
    n_points = curves.shape[-1]
    grid = level_grid(n_points)
    angles = np.arccos(1 - 2 * np.clip(levels, 0, 1))  # This inverts the grid, without a search.
    steps = np.minimum((angles * ((n_points - 1) / np.pi)).astype(np.intp), n_points - 2)
    shares = np.clip((levels - grid[steps]) / np.diff(grid)[steps], 0, 1)
    positions = rows * n_points + steps
    below = curves.take(positions)
    return below + shares * (curves.take(positions + 1) - below)


def invert_curves(curves: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the lowest level at which each of ``curves[rows]`` reaches its value."""
    n_points = curves.shape[-1]
    grid = level_grid(n_points)
    steps = np.clip(_count_below(curves, rows, values) - 1, 0, n_points - 2)
    positions = rows * n_points + steps
    below = curves.take(positions)
    rises = curves.take(positions + 1) - below
    shares = np.divide(values - below, rises, out=(values > below) * 1.0, where=rises > 0)
    return grid[steps] + np.clip(shares, 0, 1) * np.diff(grid)[steps]


def _count_below(curves: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Count the points of each of ``curves[rows]`` that are below its value, by binary search."""
    n_points = curves.shape[-1]
    starts = rows * n_points
    positions = np.broadcast_to(starts, values.shape).copy()
    n_left = n_points
    while n_left > 1:
        half = n_left // 2
        positions += half * (curves.take(positions + half - 1) < values)
        n_left -= half
    return positions - starts + (curves.take(positions) < values)


class Quantiles(NamedTuple):
    """The scores of each item group at the levels of `level_grid`.

    Attributes
    ----------
    scores : ndarray of shape (n_item_groups, n_points)
    """

    scores: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, rows: np.ndarray, n_points: int) -> Self:
        """Describe scores by their item group's row. Every row up to the last has a score."""
        ranked = scores[order_by_group_and_score(rows, scores)]
        sizes = np.bincount(rows)[:, None]
        starts = sizes.cumsum()[:, None] - sizes
        ranks = np.clip(level_grid(n_points) * sizes - 0.5, 0, sizes - 1)
        table = np.interp(starts + ranks, np.arange(len(ranked)), ranked)
        return cls(np.maximum.accumulate(table, axis=1))

    def level_of(
        self, scores: np.ndarray, rows: np.ndarray, users: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """Return each score's level in its row. A hash of the user and the item orders ties."""
        levels = invert_curves(self.scores, rows, scores)
        n_points = self.scores.shape[1]
        grid = level_grid(n_points)
        next_points = np.minimum(np.searchsorted(grid, levels - 1e-12) + 1, n_points - 1)
        tied = np.flatnonzero(self.scores[rows, next_points] == scores)
        n_up_to = _count_below(self.scores, rows[tied], np.nextafter(scores[tied], np.inf))
        keys = (users[tied].astype(np.uint64) << 32) | items[tied].astype(np.uint64)
        levels[tied] += uniform_hash(keys) * (grid[n_up_to - 1] - levels[tied])
        return levels

    def spans(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Tell whether each score lies within those that its row has seen."""
        return (self.scores[:, 0][rows] <= scores) & (scores <= self.scores[:, -1][rows])
