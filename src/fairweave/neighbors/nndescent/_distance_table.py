"""The squared distances between all members of one small set of nodes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.extending import overload

from fairweave._compute.kernels import signed, unsigned
from fairweave._compute.simd import LANES, count, load, multiply_add, store
from fairweave.neighbors._distances import KernelPoints, SparseRows, squared_distance
from fairweave.neighbors._shortlists import PADDING

# A squared distance below this part of the two squared norms has lost too many digits.
_CANCELLATION = 1e-3


class JoinBuffers(NamedTuple):
    """One thread's scratch space for a set of nodes, its members."""

    nodes: np.ndarray
    codes: np.ndarray
    offsets: np.ndarray  # From the first member. It is nearby, so products lose no precision.
    squared_norms: np.ndarray  # of `offsets`
    products: np.ndarray
    table: np.ndarray  # Squared distances, from some members to all.
    near_squared: np.ndarray  # With `near_nodes`, a shortlist from one row of the table.
    near_nodes: np.ndarray

    @classmethod
    def empty(cls, points: KernelPoints, n_table_rows: int, n_members: int) -> Self:
        size = n_members + PADDING
        n_columns = 0 if isinstance(points, SparseRows) else points.shape[1]
        return cls(
            nodes=np.zeros(size, np.int32),
            codes=np.zeros(size, np.int32),
            offsets=np.zeros((size, n_columns), np.float32),
            squared_norms=np.zeros(size, np.float32),
            products=np.zeros(n_table_rows * size, np.float32),
            table=np.zeros((n_table_rows, size), np.float32),
            near_squared=np.zeros(size, np.float32),
            near_nodes=np.zeros(size, np.int32),
        )


def fill_table(points: Any, buffers: JoinBuffers, size: int, start: int, stop: int) -> None:
    """Write the squared distances from the members ``start:stop`` to all `size` members.

    They go in the table's first rows. For each set, the call with `start` 0 must come first.
    Only kernels can call this.
    """
    raise NotImplementedError


def _by_products(points: Any, buffers: JoinBuffers, size: int, start: int, stop: int) -> None:
    """For dense points: |x|^2 + |y|^2 - 2 x.y, with one matrix product."""
    nodes = buffers.nodes
    offsets = buffers.offsets
    squared_norms = buffers.squared_norms
    products = buffers.products
    table = buffers.table

    if start == 0:
        origin = unsigned(nodes[0])
        for at in range(size):
            node = unsigned(nodes[at])
            squared_norm = np.float32(0)
            for column in range(points.shape[1]):
                offsets[at, column] = points[node, column] - points[origin, column]
                squared_norm += offsets[at, column] * offsets[at, column]
            squared_norms[at] = squared_norm

    n_rows = stop - start
    np.dot(offsets[start:stop], offsets[:size].T, products[: n_rows * size].reshape(-1, size))
    for row in range(n_rows):
        member = start + row
        for at in range(0, size, LANES):
            norm_sums = load(squared_norms, at) + squared_norms[member]
            squared = multiply_add(load(products, row * size + at), -2, norm_sums)
            store(table, (row, at), squared)
            # Two nodes that are near each other but far from the first cancel to noise.
            if count(squared <= norm_sums * _CANCELLATION):
                for other in range(at, min(at + LANES, size)):
                    norm_sum = squared_norms[other] + squared_norms[member]
                    if table[row, other] <= norm_sum * _CANCELLATION:
                        i, j = signed(nodes[member]), signed(nodes[other])
                        table[row, other] = squared_distance(points, i, j)


def _by_pairs(points: Any, buffers: JoinBuffers, size: int, start: int, stop: int) -> None:
    """For sparse points: one pair at a time."""
    nodes, table = buffers.nodes, buffers.table
    for member in range(start, stop):
        for other in range(size):
            i, j = signed(nodes[member]), signed(nodes[other])
            table[member - start, other] = squared_distance(points, i, j)


@overload(fill_table, jit_options={"fastmath": {"reassoc", "contract"}})
def _choose_table(points: Any, buffers: JoinBuffers, size: int, start: int, stop: int) -> Any:
    return _by_products if isinstance(points, types.Array) else _by_pairs
