"""A k-d tree with 16 children per node.

Bounding boxes and points are stored column by column, so one vector holds a coordinate of 16 of
them.
"""

from typing import NamedTuple

import numpy as np

from fairweave._compute.arithmetic import ceil_div, round_up
from fairweave._compute.kernels import hot_step, kernel
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, aligned_zeros
from fairweave._compute.threads import in_blocks

LEAF_SIZE = 2 * LANES

_CELLS_PER_BLOCK = 2**17
_MAX_STACK_HEIGHT = 64
_VARIANCE_SAMPLE = 64  # rows
_SMALLEST_CELL = 4  # rows


class Tree(NamedTuple):
    """Some rows of a space, in leaves under levels of bounding boxes."""

    points: np.ndarray  # (leaf, column, LEAF_SIZE), padded with NaN
    rows: np.ndarray  # (leaf, LEAF_SIZE)
    boxes: np.ndarray  # (node, column, low or high, child), root first
    children: np.ndarray  # (node, child): nodes, or leaves on the last level
    depth: int


def tree_order(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `rows` ordered so that aligned runs of 4, 8, 16, ... are k-d cells."""
    rows = rows.copy()
    keys = np.empty(len(rows))
    stack = np.empty((_MAX_STACK_HEIGHT, 2), np.int64)
    _split_into_cells(points, rows, keys, stack)
    return rows


def build_tree(points: np.ndarray, rows: np.ndarray) -> Tree:
    """Build the tree of `rows`, which are in `tree_order`."""
    n_columns = points.shape[1]
    n_leaves = ceil_div(len(rows), LEAF_SIZE)
    n_in_last_leaf = len(rows) - (n_leaves - 1) * LEAF_SIZE
    leaf_rows = np.resize(rows, (n_leaves, LEAF_SIZE))
    leaf_rows[-1, n_in_last_leaf:] = rows[-1]  # This padding leaves the last box as it is.

    leaf_points = aligned_zeros((n_leaves, n_columns, LEAF_SIZE), points.dtype)
    low, high = np.empty((2, n_leaves, n_columns), points.dtype)

    def fill_leaves(start: int, stop: int) -> None:
        members = points[leaf_rows[start:stop].T]  # (LEAF_SIZE, leaf, column)
        leaf_points[start:stop] = members.transpose(1, 2, 0)
        low[start:stop] = members.min(axis=0)
        high[start:stop] = members.max(axis=0)

    in_blocks(fill_leaves, n_leaves, 1 + _CELLS_PER_BLOCK // (LEAF_SIZE * n_columns))
    leaf_points[-1, :, n_in_last_leaf:] = np.nan

    levels = _box_levels(low, high)
    level_ends = np.cumsum([len(level) for level in levels])
    boxes = aligned_zeros((level_ends[-1], n_columns, 2, LANES), points.dtype)
    np.concatenate(levels, out=boxes)

    # A level's children are the nodes that follow it. The last level's are the leaves.
    first_children = [*level_ends[:-1], 0]
    children = [
        first_child + np.arange(len(level) * LANES).reshape(-1, LANES)
        for level, first_child in zip(levels, first_children, strict=True)
    ]
    return Tree(leaf_points, leaf_rows, boxes, np.vstack(children).astype(np.int32), len(levels))


def _box_levels(low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """Group the leaves' boxes by 16 until one is left. Return each level's boxes, root first."""
    n_columns = low.shape[1]
    levels: list[np.ndarray] = []
    while not levels or len(low) > 1:
        # A box from +inf to -inf is empty, and infinitely far from every point.
        n_empty = round_up(len(low), LANES) - len(low)
        padding = np.full((n_empty, n_columns), np.inf, low.dtype)
        low = np.vstack([low, padding]).reshape(-1, LANES, n_columns)
        high = np.vstack([high, -padding]).reshape(-1, LANES, n_columns)
        levels.insert(0, np.stack([low, high], axis=1).transpose(0, 3, 1, 2))
        low, high = low.min(axis=1), high.max(axis=1)
    return levels


@kernel
def _split_into_cells(
    points: np.ndarray, rows: np.ndarray, keys: np.ndarray, stack: np.ndarray
) -> None:
    """Halve `rows` along the column of most variance, again and again, down to small cells."""
    stack[0, 0], stack[0, 1] = 0, len(rows)
    height = 1
    while height:
        height -= 1
        start, stop = stack[height, 0], stack[height, 1]
        size = stop - start
        if size <= _SMALLEST_CELL:
            continue
        column = _column_of_most_variance(points, rows, start, stop)
        for at in range(start, stop):
            keys[at] = points[rows[at], column]

        # Cut near the middle, but never through a leaf or a node.
        unit = 1 if size <= LEAF_SIZE else LEAF_SIZE
        while unit >= LEAF_SIZE and unit * LANES < size:
            unit *= LANES
        cut = start + (size + unit) // (2 * unit) * unit
        partition(keys, rows, start, stop, cut)

        stack[height, 0], stack[height, 1] = start, cut
        stack[height + 1, 0], stack[height + 1, 1] = cut, stop
        height += 2


@hot_step
def _column_of_most_variance(points: np.ndarray, rows: np.ndarray, start: int, stop: int) -> int:
    """Compare the columns on a sample of ``rows[start:stop]``."""
    stride = 1 + (stop - start) // _VARIANCE_SAMPLE
    best_column = 0
    best_scatter = -1.0
    for column in range(points.shape[1]):
        origin = np.float64(points[rows[start], column])  # Offsets from it do not cancel.
        total = total_of_squares = 0.0
        n_sampled = 0
        for at in range(start, stop, stride):
            offset = points[rows[at], column] - origin
            total += offset
            total_of_squares += offset * offset
            n_sampled += 1
        scatter = total_of_squares - total * total / n_sampled
        if scatter > best_scatter:
            best_column = column
            best_scatter = scatter
    return best_column
