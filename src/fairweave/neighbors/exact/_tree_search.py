"""Exact search in few columns, as range queries on the k-d tree.

Queries come in tree order, so each starts from the radius that served the last. It tries again
with a larger one until k rows lie inside. All distances here are rough and squared.
"""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.kernels import hot_step, kernel, signed
from fairweave._compute.simd import LANES, load16, maximum, multiply_add, spread16
from fairweave.neighbors._error_bounds import error_margin
from fairweave.neighbors._shortlists import PADDING, Refinement, Shortlist, append, keep_nearest
from fairweave.neighbors.exact._tree import LEAF_SIZE, Tree

_FIRST_GUESS = 1.15  # times the last query's k-th distance
_GROWTH = 1.4  # A guess that holds too few rows grows by this, then by its square, and so on.
_MAX_GROWTH = 4.0


class BoxQueue(NamedTuple):
    """Room for a breadth-first walk down a tree."""

    squared: np.ndarray  # From the query to each box.
    nodes: np.ndarray

    @classmethod
    def for_tree(cls, tree: Tree) -> Self:
        capacity = tree.children.size + PADDING
        return cls(np.empty(capacity, tree.points.dtype), np.empty(capacity, np.int32))


@hot_step
def leaves_within(tree: Tree, point: np.ndarray, limit: float, queue: BoxQueue) -> tuple[int, int]:
    """Find the leaves whose boxes lie within `limit` of `point`. Return their range in `queue`."""
    boxes, children = tree.boxes, tree.children
    box_squared, nodes = queue
    nodes[0] = 0  # The root.
    start, stop = 0, 1
    for _ in range(tree.depth):
        size = stop
        for at in range(start, stop):
            node = nodes[at]
            squared = spread16(point.dtype.type(0))
            for column in range(len(point)):
                x = spread16(point[column])
                low = load16(boxes, (node, column, 0, 0))
                high = load16(boxes, (node, column, 1, 0))
                outside = maximum(maximum(low - x, x - high), 0)
                squared = multiply_add(outside, outside, squared)
            child_nodes = load16(children, (node, 0))
            size = append(box_squared, nodes, size, squared, child_nodes, squared <= limit)
        start, stop = stop, size
    return start, stop


@hot_step
def scan_leaf(
    tree: Tree,
    leaf: int,
    point: np.ndarray,
    query: int,
    limit: float,
    squared: np.ndarray,
    rows: np.ndarray,
    size: int,
) -> int:
    """Add the rows of a leaf that lie within `limit` to a shortlist, and return its size."""
    left = right = spread16(point.dtype.type(0))  # The two halves of the leaf.
    for column in range(len(point)):
        left_offset = load16(tree.points, (leaf, column, 0)) - point[column]
        right_offset = load16(tree.points, (leaf, column, LANES)) - point[column]
        left = multiply_add(left_offset, left_offset, left)
        right = multiply_add(right_offset, right_offset, right)
    left_rows = load16(tree.rows, (leaf, 0))
    size = append(squared, rows, size, left, left_rows, (left <= limit) & (left_rows != query))
    right_rows = load16(tree.rows, (leaf, LANES))
    return append(squared, rows, size, right, right_rows, (right <= limit) & (right_rows != query))


@kernel
def search_tree(
    tree: Tree,
    rough: np.ndarray,
    queries: np.ndarray,
    refinement: Refinement,
    queue: BoxQueue,
    shortlist: Shortlist,
    spare: Shortlist,
    out_squared: np.ndarray,
    out_rows: np.ndarray,
) -> int:
    """Write the nearest rows of each query, and return how many leaves were scanned."""
    squared, rows = shortlist
    box_squared, leaves = queue
    _, squared_norms, error = refinement
    k = out_rows.shape[1]
    full = len(squared) - LEAF_SIZE - LANES
    kth_bound = 0.0
    n_scanned = 0
    for place in range(len(queries)):
        query = signed(queries[place])
        point = rough[query]
        guess = _FIRST_GUESS * kth_bound + error_margin(0.0, squared_norms[query], error)
        growth = _GROWTH
        while True:
            limit = guess
            size = signed(0)
            start, stop = leaves_within(tree, point, limit, queue)
            for at in range(start, stop):
                if box_squared[at] <= limit:
                    size = scan_leaf(tree, leaves[at], point, query, limit, squared, rows, size)
                    n_scanned += 1
                if size >= full or (size >= k and at == stop - 1):
                    kth_bound = keep_nearest(
                        squared, rows, size, k, limit, query, refinement, spare
                    )
                    limit = min(limit, kth_bound)
                    size = k
            if size >= k and kth_bound <= guess:
                break
            # Either too few rows were inside, or rounding may have left a nearer one outside.
            guess = guess * growth if size < k else kth_bound
            growth = min(_MAX_GROWTH, growth * _GROWTH)
        for at in range(k):
            out_squared[place, at] = squared[at]
            out_rows[place, at] = rows[at]
    return n_scanned
