"""Products of a sparse matrix and dense columns, on all threads."""

import numpy as np
from scipy import sparse

from fairweave._compute.arithmetic import round_up
from fairweave._compute.kernels import kernel
from fairweave._compute.simd import (
    BYTES,
    aligned_zeros,
    load,
    multiply_add,
    prefetch,
    spread,
    store,
    total,
)
from fairweave._compute.threads import in_blocks

WIDTH = 8  # float64 lanes: `product` handles this many columns for the price of one

_PREFETCH_DISTANCE = 32  # stored entries
_ENTRIES_PER_BLOCK = 2**17


def product(
    matrix: sparse.csr_array,
    block: np.ndarray,
    diagonal: np.ndarray,
    *,
    before: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    """Return ``after * ((matrix + diag(diagonal)) @ (before * block))``, with factors by row."""
    n_rows, n_columns = block.shape
    scaled = aligned_zeros((n_rows, round_up(n_columns, WIDTH)), np.float64)
    np.multiply(block, before[:, None], out=scaled[:, :n_columns])
    out = np.empty_like(scaled)
    indptr, indices, weights = matrix.indptr, matrix.indices, matrix.data

    def multiply(start: int, stop: int) -> None:
        _multiply_rows(indptr, indices, weights, diagonal, after, scaled, start, stop, out)

    in_blocks(multiply, n_rows, _rows_per_block(matrix))
    return np.ascontiguousarray(out[:, :n_columns])


def entry_products(pattern: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left @ right.T`` at the stored entries of `pattern` alone."""
    out = np.empty(pattern.nnz, left.dtype)
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)

    def multiply(start: int, stop: int) -> None:
        _dot_entries(pattern.indptr, pattern.indices, left, right, start, stop, out)

    in_blocks(multiply, len(left), _rows_per_block(pattern))
    return out


def _rows_per_block(matrix: sparse.csr_array) -> int:
    return 1 + matrix.shape[0] * _ENTRIES_PER_BLOCK // max(matrix.nnz, 1)


@kernel
def _dot_entries(
    indptr: np.ndarray,
    indices: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Write ``left[i] @ right[j]`` for each stored entry (i, j) of the rows ``start:stop``."""
    n_columns = left.shape[1]
    lanes = BYTES // left.itemsize
    n_in_vectors = n_columns - n_columns % lanes
    for i in range(start, stop):
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            later_j = indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)]
            sums = spread(left.dtype.type(0))
            for column in range(0, n_in_vectors, lanes):
                prefetch(right, (later_j, column))
                sums = multiply_add(load(left, (i, column)), load(right, (j, column)), sums)
            dot = total(sums)
            for column in range(n_in_vectors, n_columns):
                dot += left[i, column] * right[j, column]
            out[entry] = dot


@kernel
def _multiply_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    scale: np.ndarray,
    x: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Write the rows ``start:stop`` of ``scale * ((matrix + diag(diagonal)) @ x)``."""
    for node in range(start, stop):
        others = indices[indptr[node] : indptr[node + 1]]
        weight = weights[indptr[node] :]
        n_fours = len(others) // 4
        for column in range(0, x.shape[1], WIDTH):
            a = b = c = d = spread(0.0)  # Four sums, so that no addition waits for the last.
            for i in range(n_fours):
                a = multiply_add(load(x, (others[4 * i], column)), weight[4 * i], a)
                b = multiply_add(load(x, (others[4 * i + 1], column)), weight[4 * i + 1], b)
                c = multiply_add(load(x, (others[4 * i + 2], column)), weight[4 * i + 2], c)
                d = multiply_add(load(x, (others[4 * i + 3], column)), weight[4 * i + 3], d)
            for i in range(4 * n_fours, len(others)):
                a = multiply_add(load(x, (others[i], column)), weight[i], a)
            own = load(x, (node, column)) * diagonal[node]
            store(out, (node, column), (own + (a + b + c + d)) * scale[node])
