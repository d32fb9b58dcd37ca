"""Contracting a graph: sets of nodes become nodes, and the edges between them add up."""

import numpy as np
from scipy import sparse

from fairweave._compute.csr import Csr
from fairweave._compute.kernels import hot_kernel, unsigned
from fairweave._compute.simd import LANES, prefetch

_ROWS_AHEAD = 8  # How far ahead memory is prefetched.


def rows_by_set(parents: np.ndarray, n_sets: int) -> sparse.csr_array:
    """Return the matrix whose row s lists the nodes with the parent s. It is a counting sort."""
    n_nodes = len(parents)
    arrays = np.ones(n_nodes, bool), parents, np.arange(n_nodes + 1, dtype=np.int32)
    return sparse.csc_array(arrays, (n_sets, n_nodes)).tocsr()


def contracted(
    matrix: Csr,
    sets: sparse.csr_array,
    new_columns: np.ndarray,
    n_columns: int,
    drop_diagonal: bool = False,
) -> Csr:
    """Add up the rows of each of the `sets`, and the columns that share a new number."""
    n_rows = sets.shape[0]
    room = min(len(matrix.data), n_rows * n_columns) + 1
    data = np.empty(room, matrix.data.dtype)
    out = Csr(np.zeros(n_rows + 1, np.int64), np.empty(room, np.uint32), data)
    sums = np.zeros(n_columns)
    _add_up(matrix, sets.indptr, sets.indices, new_columns, drop_diagonal, sums, out)
    return Csr(out.indptr, out.indices[: out.indptr[-1]], out.data[: out.indptr[-1]])


@hot_kernel
def _add_up(
    matrix: Csr,
    bounds: np.ndarray,
    rows: np.ndarray,
    new_columns: np.ndarray,
    drop_diagonal: bool,
    sums: np.ndarray,
    out: Csr,
) -> None:
    """The loop of `contracted`. Set s has ``rows[bounds[s] : bounds[s + 1]]``.

    `sums` is zeros, and a zero marks a column not yet met.
    """
    indptr, indices, data = matrix
    out_indptr, out_indices, out_data = out
    tiny = np.finfo(data.dtype).tiny  # Keeps the sum of a weight of 0 from being 0.
    last_place = len(rows) - 1
    size = unsigned(0)
    for parent in range(len(bounds) - 1):
        if drop_diagonal:
            sums[parent] = 1  # It then never counts as new.
        for place in range(bounds[parent], bounds[parent + 1]):
            # The rows come in no order, so each would otherwise wait for memory, twice.
            prefetch(indptr, rows[min(place + 2 * _ROWS_AHEAD, last_place)])
            later = rows[min(place + _ROWS_AHEAD, last_place)]
            for entry in (indptr[later], indptr[later] + LANES, indptr[later + 1]):
                prefetch(indices, entry)
                prefetch(data, entry)
            row = rows[place]
            for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
                column = unsigned(new_columns[indices[entry]])
                out_indices[size] = column
                size += unsigned(sums[column] == 0)
                sums[column] += data[entry] + tiny
        for entry in range(unsigned(out_indptr[parent]), size):
            out_data[entry] = sums[out_indices[entry]]
            sums[out_indices[entry]] = 0
        if drop_diagonal:
            sums[parent] = 0
        out_indptr[parent + 1] = size
