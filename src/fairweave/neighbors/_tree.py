"""Exact search in few columns: a k-d tree with 16 children per node.

Boxes and points are stored column by column, so one vector holds a coordinate of 16 of
them. Queries come in tree order, and each starts from the radius that served the last.
"""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, aligned_zeros, load16, maximum, multiply_add, spread16
from fairweave.neighbors._rounding import Rounding
from fairweave.neighbors._select import append, keep_nearest, slack

LEAF = 2 * LANES


class Tree(NamedTuple):
    """Some rows of a space, in leaves under levels of boxes."""

    points: np.ndarray  # (leaf, column, LEAF), padded with NaN
    rows: np.ndarray  # (leaf, LEAF)
    boxes: np.ndarray  # (node, column, low or high, child), root first
    children: np.ndarray  # (node, child): nodes, or leaves on the last level
    depth: int


def tree_order(rough: np.ndarray, rows: np.ndarray, finest: int = 4) -> np.ndarray:
    """Return `rows` ordered so that aligned runs of `finest`, twice that, ... are k-d cells."""
    rows = rows.copy()
    _split(rough, rows, finest, np.empty(len(rows)), np.empty((64, 2), np.int64))
    return rows


def build_tree(rough: np.ndarray, rows: np.ndarray) -> Tree:
    """Build the tree of `rows`, which are in `tree_order`."""
    n_columns, n_leaves = rough.shape[1], -(-len(rows) // LEAF)
    ids = np.resize(rows, (n_leaves, LEAF))
    ids.reshape(-1)[len(rows) :] = rows[-1]
    cells = rough[ids.T]
    low, high = cells.min(axis=0), cells.max(axis=0)
    points = aligned_zeros((n_leaves, n_columns, LEAF), rough.dtype)
    points[:] = cells.transpose(1, 2, 0)
    points[-1, :, len(rows) - (n_leaves - 1) * LEAF :] = np.nan

    levels: list[np.ndarray] = []
    while not levels or len(low) > 1:
        padding = np.full((-len(low) % LANES, n_columns), np.inf, rough.dtype)
        low = np.vstack([low, padding]).reshape(-1, LANES, n_columns)
        high = np.vstack([high, -padding]).reshape(-1, LANES, n_columns)
        levels.insert(0, np.stack([low, high], axis=1).transpose(0, 3, 1, 2))
        low, high = low.min(axis=1), high.max(axis=1)
    starts = np.cumsum([len(level) for level in levels])
    boxes = aligned_zeros((starts[-1], n_columns, 2, LANES), rough.dtype)
    np.concatenate(levels, out=boxes)
    children = np.concatenate(
        [
            first + np.arange(len(level) * LANES).reshape(-1, LANES)
            for level, first in zip(levels, [*starts[:-1], 0], strict=True)
        ]
    )
    return Tree(points, ids, boxes, children.astype(np.int32), len(levels))


@kernel
def _split(
    rough: np.ndarray, rows: np.ndarray, finest: int, keys: np.ndarray, stack: np.ndarray
) -> None:
    stack[0, 0], stack[0, 1], height = 0, len(rows), 1
    while height:
        height -= 1
        start, stop = stack[height, 0], stack[height, 1]
        if stop - start <= finest:
            continue
        widest, largest, stride = 0, -1.0, 1 + (stop - start) // 64
        for column in range(rough.shape[1]):
            origin, first, second, n = np.float64(rough[rows[start], column]), 0.0, 0.0, 0
            for at in range(start, stop, stride):
                offset = rough[rows[at], column] - origin
                first, second, n = first + offset, second + offset * offset, n + 1
            if second - first * first / n > largest:
                widest, largest = column, second - first * first / n
        for at in range(start, stop):
            keys[at] = rough[rows[at], widest]
        # Cut near the middle, but never through a leaf or a node.
        unit = 1 if stop - start <= LEAF else LEAF
        while unit >= LEAF and unit * LANES < stop - start:
            unit *= LANES
        cut = start + (stop - start + unit) // (2 * unit) * unit
        partition(keys, rows, start, stop, cut)
        stack[height, 1], stack[height + 1, 0], stack[height + 1, 1] = cut, cut, stop
        height += 2


@hot_step
def leaves_within(
    tree: Tree, point: np.ndarray, limit: float, gaps: np.ndarray, queue: np.ndarray
) -> tuple[int, int]:
    """Find the leaves whose boxes lie within the squared distance `limit` of `point`.

    Returns the range of `queue` that holds them, and of `gaps` that holds their distances.
    """
    boxes, queue[0], start, stop = tree.boxes, 0, 0, 1
    for _ in range(tree.depth):
        size = stop
        for at in range(start, stop):
            node, gap = queue[at], spread16(point.dtype.type(0))
            for column in range(len(point)):
                x = spread16(point[column])
                low, high = load16(boxes, (node, column, 0, 0)), load16(boxes, (node, column, 1, 0))
                outside = maximum(maximum(low - x, x - high), 0)
                gap = multiply_add(outside, outside, gap)
            size = append(gaps, queue, size, gap, load16(tree.children, (node, 0)), gap <= limit)
        start, stop = stop, size
    return start, stop


@hot_step
def scan_leaf(
    tree: Tree,
    leaf: int,
    point: np.ndarray,
    query: int,
    limit: float,
    values: np.ndarray,
    rows: np.ndarray,
    size: int,
) -> int:
    """Add the rows of a leaf that lie within `limit` to a shortlist, and return its size."""
    left = right = spread16(point.dtype.type(0))
    for column in range(len(point)):
        a = load16(tree.points, (leaf, column, 0)) - point[column]
        b = load16(tree.points, (leaf, column, LANES)) - point[column]
        left, right = multiply_add(a, a, left), multiply_add(b, b, right)
    ids = load16(tree.rows, (leaf, 0))
    size = append(values, rows, size, left, ids, (left <= limit) & (ids != query))
    ids = load16(tree.rows, (leaf, LANES))
    return append(values, rows, size, right, ids, (right <= limit) & (ids != query))


@kernel
def search_tree(
    tree: Tree,
    rough: np.ndarray,
    norms: np.ndarray,
    rounding: Rounding,
    cells: Any,
    queries: np.ndarray,
    shortlist: tuple[np.ndarray, np.ndarray],
    spare: tuple[np.ndarray, np.ndarray],
    frontier: tuple[np.ndarray, np.ndarray],
    out_values: np.ndarray,
    out_rows: np.ndarray,
) -> int:
    """Write the nearest rows of each query, and return how many leaves were scanned."""
    (values, rows), (gaps, queue) = shortlist, frontier
    k, full, reach, n_scanned = out_rows.shape[1], len(values) - LEAF - LANES, 0.0, 0
    for place in range(len(queries)):
        query = signed(queries[place])
        point, norm = rough[query], norms[query]
        guess, growth = 1.15 * reach + slack(0.0, norm, rounding), 1.4
        while True:
            limit, size = guess, signed(0)
            start, stop = leaves_within(tree, point, limit, gaps, queue)
            for at in range(start, stop):
                if gaps[at] <= limit:
                    size = scan_leaf(tree, queue[at], point, query, limit, values, rows, size)
                    n_scanned += 1
                if size >= full or (size >= k and at == stop - 1):
                    reach = keep_nearest(
                        values, rows, size, k, limit, query, norm, rounding, cells, spare
                    )
                    limit, size = min(limit, reach), k
            if size >= k and reach <= guess:
                break
            guess, growth = reach if size >= k else guess * growth, min(4.0, growth * 1.4)
        for at in range(k):
            out_values[place, at], out_rows[place, at] = values[at], rows[at]
    return n_scanned
