"""The squared distances from some nodes to all members of one small set of nodes."""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.extending import overload

from fairweave._compute.kernels import hot_step, signed, unsigned
from fairweave._compute.simd import (
    LANES,
    aligned_zeros,
    count,
    load,
    multiply_add,
    prefetch,
    spread,
    store,
)
from fairweave.neighbors._distances import KernelPoints, SparseRows, squared_distance
from fairweave.neighbors._shortlists import PADDING


def _has_avx512() -> bool:
    try:
        return bool(get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot tell on every system.
        return False


# The part of the table that is computed together. Its sums must fit the registers.
ROWS_AT_ONCE = 6
_PANELS_AT_ONCE = 2 if _has_avx512() else 1
# A squared distance below this part of the two squared norms has lost too many digits.
_CANCELLATION = 1e-3
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "_nrt": False}


class JoinBuffers(NamedTuple):
    """One thread's scratch space for a set of nodes, its members.

    Points are held as offsets from the first member. It is nearby, so products lose no precision.
    """

    nodes: np.ndarray
    codes: np.ndarray
    panels: np.ndarray  # (panel, column, lane): the offsets of 16 members in each panel
    squared_norms: np.ndarray  # of those offsets
    row_offsets: np.ndarray  # (row, column): the offsets of the table's current rows
    row_norms: np.ndarray
    table: np.ndarray  # Squared distances, from some nodes to all members.
    near_squared: np.ndarray  # With `near_nodes`, a shortlist from one row of the table.
    near_nodes: np.ndarray

    @classmethod
    def empty(cls, points: KernelPoints, n_table_rows: int, n_members: int) -> Self:
        n_panels = (n_members + PADDING) // LANES + 1
        size = n_panels * LANES
        n_columns = 0 if isinstance(points, SparseRows) else points.shape[1]
        return cls(
            nodes=np.zeros(size, np.int32),
            codes=np.zeros(size, np.int32),
            panels=aligned_zeros((n_panels, n_columns, LANES), np.float32),
            squared_norms=np.zeros(size, np.float32),
            row_offsets=np.zeros((ROWS_AT_ONCE, n_columns), np.float32),
            row_norms=np.zeros(ROWS_AT_ONCE, np.float32),
            table=aligned_zeros((n_table_rows + ROWS_AT_ONCE, size), np.float32),
            near_squared=np.zeros(size, np.float32),
            near_nodes=np.zeros(size, np.int32),
        )


def load_members(points: Any, buffers: JoinBuffers, size: int) -> None:
    """Prepare the first `size` of ``buffers.nodes`` for `fill_table`. Only kernels can call it."""
    raise NotImplementedError


def fill_table(points: Any, buffers: JoinBuffers, size: int, nodes: np.ndarray) -> None:
    """Write the squared distances from `nodes` to the `size` members, in the table's first rows.

    Only kernels can call this.
    """
    raise NotImplementedError


@hot_step
def _prefetch_rows(points: np.ndarray, nodes: np.ndarray) -> None:
    for node in nodes:
        for column in range(0, points.shape[1], LANES):
            prefetch(points, (node, column))
        prefetch(points, (node, points.shape[1] - 1))  # A row need not start on a cache line.


def _load_panels(points: Any, buffers: JoinBuffers, size: int) -> None:
    members, panels = buffers.nodes, buffers.panels
    origin = unsigned(members[0])
    for first in range(0, size, LANES):
        panel = unsigned(first // LANES)
        squared_norms = spread(np.float32(0))
        _prefetch_rows(points, members[first + LANES : min(first + 2 * LANES, size)])
        # Spare lanes repeat the nodes of an earlier set, or node 0.
        for lane in range(LANES):
            member = unsigned(members[unsigned(first + lane)])
            for column in range(points.shape[1]):
                panels[panel, column, lane] = points[member, column] - points[origin, column]
        for column in range(points.shape[1]):
            offsets = load(panels, (panel, column, 0))
            squared_norms = multiply_add(offsets, offsets, squared_norms)
        store(buffers.squared_norms, first, squared_norms)


def _load_nothing(points: Any, buffers: JoinBuffers, size: int) -> None:
    """Sparse points are read where they lie."""


def _by_products(points: Any, buffers: JoinBuffers, size: int, nodes: np.ndarray) -> None:
    """For dense points: |x|^2 + |y|^2 - 2 x.y, as a matrix product."""
    members, offsets, table = buffers.nodes, buffers.row_offsets, buffers.table
    squared_norms, row_norms = buffers.squared_norms, buffers.row_norms
    origin = unsigned(members[0])
    for first_row in range(0, len(nodes), ROWS_AT_ONCE):
        n_rows = min(ROWS_AT_ONCE, len(nodes) - first_row)
        for row in range(n_rows):
            node = unsigned(nodes[first_row + row])
            squared_norm = np.float32(0)
            for column in range(points.shape[1]):
                offsets[row, column] = points[node, column] - points[origin, column]
                squared_norm += offsets[row, column] * offsets[row, column]
            row_norms[row] = squared_norm

        _prefetch_rows(points, nodes[first_row + ROWS_AT_ONCE : first_row + 2 * ROWS_AT_ONCE])
        if not _multiply_rows(buffers, first_row, size):
            continue
        # Two nodes that are near each other but far from the origin cancel to noise.
        for row in range(n_rows):
            node = signed(nodes[first_row + row])
            for first in range(0, size, LANES):
                noise = (load(squared_norms, first) + row_norms[row]) * _CANCELLATION
                if not count(load(table, (first_row + row, first)) <= noise):
                    continue
                for at in range(first, min(first + LANES, size)):
                    norm_sum = squared_norms[at] + row_norms[row]
                    if table[first_row + row, at] <= norm_sum * _CANCELLATION:
                        exact = squared_distance(points, node, signed(members[at]))
                        table[first_row + row, at] = exact


@hot_step
def _multiply_rows(buffers: JoinBuffers, row: int, size: int) -> bool:
    """Write six rows of the table, from this `row` on. Say whether any distance cancelled."""
    offsets, panels = buffers.row_offsets, buffers.panels
    zero = spread(np.float32(0))
    n_cancelled = 0
    for first in range(0, size, _PANELS_AT_ONCE * LANES):
        panel = first // LANES
        left = right = (zero, zero, zero, zero, zero, zero)
        for column in range(offsets.shape[1]):
            left = _add_products(left, load(panels, (panel, column, 0)), offsets, column)
            if _PANELS_AT_ONCE == 2:
                right = _add_products(right, load(panels, (panel + 1, column, 0)), offsets, column)
        n_cancelled += _store_squared(buffers, row, first, left)
        if _PANELS_AT_ONCE == 2:
            n_cancelled += _store_squared(buffers, row, first + LANES, right)
    return n_cancelled > 0


@hot_step
def _add_products(sums: Any, members: Any, offsets: np.ndarray, column: int) -> Any:
    """Add one column's products with a vector of members to the sums of the six rows."""
    return (
        multiply_add(members, offsets[0, column], sums[0]),
        multiply_add(members, offsets[1, column], sums[1]),
        multiply_add(members, offsets[2, column], sums[2]),
        multiply_add(members, offsets[3, column], sums[3]),
        multiply_add(members, offsets[4, column], sums[4]),
        multiply_add(members, offsets[5, column], sums[5]),
    )


@hot_step
def _store_squared(buffers: JoinBuffers, first_row: int, first: int, products: Any) -> int:
    """Write a vector of squared distances to each of six rows. Return how many cancelled."""
    member_norms = load(buffers.squared_norms, first)
    n_cancelled = 0
    for row in range(ROWS_AT_ONCE):
        norm_sums = member_norms + buffers.row_norms[row]
        squared = multiply_add(products[row], -2, norm_sums)
        store(buffers.table, (first_row + row, first), squared)
        n_cancelled += count(squared <= norm_sums * _CANCELLATION)
    return n_cancelled


def _by_pairs(points: Any, buffers: JoinBuffers, size: int, nodes: np.ndarray) -> None:
    """For sparse points: one pair at a time."""
    members, table = buffers.nodes, buffers.table
    for row in range(len(nodes)):
        for at in range(size):
            table[row, at] = squared_distance(points, signed(nodes[row]), signed(members[at]))


@overload(load_members, jit_options=_OPTIONS)
def _choose_loading(points: Any, buffers: JoinBuffers, size: int) -> Any:
    return _load_panels if isinstance(points, types.Array) else _load_nothing


@overload(fill_table, jit_options=_OPTIONS)
def _choose_table(points: Any, buffers: JoinBuffers, size: int, nodes: np.ndarray) -> Any:
    return _by_products if isinstance(points, types.Array) else _by_pairs
