"""Products of a sparse matrix and dense columns, on all threads."""

import numpy as np
from scipy import sparse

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

_AHEAD = 32  # entries, whose rows are fetched early
_ENTRIES = 2**17  # per task of a thread
WIDTH = 8  # float64 lanes: `product` handles this many columns for the price of one


def product(
    matrix: sparse.csr_array,
    block: np.ndarray,
    diagonal: np.ndarray,
    *,
    before: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    """Return ``after * ((matrix + diag(diagonal)) @ (before * block))``, with factors by row."""
    n, width = block.shape
    scaled = aligned_zeros((n, width + -width % WIDTH), np.float64)
    np.multiply(block, before[:, None], out=scaled[:, :width])
    out, edges = np.empty_like(scaled), (matrix.indptr, matrix.indices, matrix.data)
    in_blocks(lambda a, b: _multiply(*edges, diagonal, after, scaled, a, b, out), n, _rows(matrix))
    return np.ascontiguousarray(out[:, :width])


def entry_products(pattern: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left @ right.T`` at the stored entries of `pattern` alone."""
    result = np.empty(pattern.nnz, left.dtype)
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    arrays = pattern.indptr, pattern.indices, left, right, result
    in_blocks(lambda start, stop: _products(*arrays, start, stop), len(left), _rows(pattern))
    return result


def _rows(matrix: sparse.csr_array) -> int:
    return 1 + matrix.shape[0] * _ENTRIES // max(matrix.nnz, 1)


@kernel
def _products(
    indptr: np.ndarray,
    indices: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    result: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width = left.shape[1]
    lanes = BYTES // left.itemsize
    whole = width - width % lanes
    for i in range(start, stop):
        for at in range(indptr[i], indptr[i + 1]):
            j, sums = indices[at], spread(left.dtype.type(0))
            later = indices[min(at + _AHEAD, len(indices) - 1)]
            for k in range(0, whole, lanes):
                prefetch(right, (later, k))
                sums = multiply_add(load(left, (i, k)), load(right, (j, k)), sums)
            product = total(sums)
            for k in range(whole, width):
                product += left[i, k] * right[j, k]
            result[at] = product


@kernel
def _multiply(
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
    for node in range(start, stop):
        others, w = indices[indptr[node] : indptr[node + 1]], weights[indptr[node] :]
        for at in range(0, x.shape[1], WIDTH):
            a = b = c = d = spread(0.0)  # Four sums, so that no addition waits for the last.
            for i in range(len(others) // 4):
                a = multiply_add(load(x, (others[4 * i], at)), w[4 * i], a)
                b = multiply_add(load(x, (others[4 * i + 1], at)), w[4 * i + 1], b)
                c = multiply_add(load(x, (others[4 * i + 2], at)), w[4 * i + 2], c)
                d = multiply_add(load(x, (others[4 * i + 3], at)), w[4 * i + 3], d)
            for i in range(len(others) // 4 * 4, len(others)):
                a = multiply_add(load(x, (others[i], at)), w[i], a)
            own = load(x, (node, at)) * diagonal[node]
            store(out, (node, at), (own + (a + b + c + d)) * scale[node])
