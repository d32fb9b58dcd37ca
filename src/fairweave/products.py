"""Products of a sparse matrix's pattern with dense rows, on all threads."""

import numpy as np
from scipy import sparse

from fairweave.kernels import kernel
from fairweave.simd import BYTES, load, multiply_add, spread, total
from fairweave.threads import in_blocks

ROWS = 1 << 15  # per task of a thread


def entry_products(pattern: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left @ right.T`` at the stored entries of `pattern` alone."""
    result = np.empty(pattern.nnz, left.dtype)
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    arrays = pattern.indptr, pattern.indices, left, right, result
    in_blocks(lambda start, stop: _products(*arrays, start, stop), len(left), ROWS)
    return result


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
            for k in range(0, whole, lanes):
                sums = multiply_add(load(left, (i, k)), load(right, (j, k)), sums)
            product = total(sums)
            for k in range(whole, width):
                product += left[i, k] * right[j, k]
            result[at] = product
