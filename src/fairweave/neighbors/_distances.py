"""The squared Euclidean distance between two rows, dense or sparse, for use in kernels."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, register_jitable
from scipy import sparse

from fairweave._compute.kernels import kernel, signed
from fairweave._inputs.points import Points


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix with sorted indices."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


KernelPoints = np.ndarray | SparseRows


def for_kernels(points: Points) -> KernelPoints:
    """Return the points in a form that kernels can take, without a copy."""
    if sparse.issparse(points):
        return SparseRows(points.indptr, points.indices, points.data)
    return points


def squared_distance(points: Any, i: int, j: int) -> float:
    """Return the squared distance between two rows of `KernelPoints`. Only kernels can call it."""
    raise NotImplementedError


def _between_dense_rows(points: Any, i: int, j: int) -> float:
    result = 0.0
    for column in range(points.shape[1]):
        result += (np.float64(points[i, column]) - np.float64(points[j, column])) ** 2
    return result


def _between_sparse_rows(points: Any, i: int, j: int) -> float:
    """Merge the two rows' entries by column. `a` and `b` are the next entry of each."""
    indptr, indices, data = points
    a, a_stop = indptr[i], indptr[i + 1]
    b, b_stop = indptr[j], indptr[j + 1]
    result = 0.0
    while a < a_stop or b < b_stop:
        takes_a = a < a_stop and (b == b_stop or indices[a] <= indices[b])
        takes_b = b < b_stop and (a == a_stop or indices[b] <= indices[a])
        result += ((data[a] if takes_a else 0.0) - (data[b] if takes_b else 0.0)) ** 2
        a += takes_a
        b += takes_b
    return result


# Reordering the sum lets it vectorise. Equal rows still give equal distances.
@overload(squared_distance, jit_options={"fastmath": {"reassoc"}})
def _choose_distance(points: Any, i: int, j: int) -> Any:
    return _between_dense_rows if isinstance(points, types.Array) else _between_sparse_rows


@register_jitable(fastmath={"reassoc", "contract"}, _nrt=False)
def rough_squared_distance(points: np.ndarray, i: int, j: int) -> float:
    """As `squared_distance` for dense rows, but in their own precision, which is quicker."""
    result = points.dtype.type(0)
    for column in range(points.shape[1]):
        difference = points[i, column] - points[j, column]
        result += difference * difference
    return result


@kernel
def measure_edges(
    points: KernelPoints,
    sources: np.ndarray,
    indptr: np.ndarray,
    targets: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Write the squared distances from ``sources[start:stop]`` to their `targets`, as in CSR."""
    for at in range(start, stop):
        for entry in range(indptr[at], indptr[at + 1]):
            out[entry] = squared_distance(points, sources[at], signed(targets[entry]))
