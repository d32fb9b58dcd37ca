"""A sparse matrix as kernels take it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Csr(NamedTuple):
    """A sparse matrix for kernels, in fixed types so that each compiles once."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # uint32
    data: np.ndarray  # float32, unless precision matters

    @classmethod
    def of(cls, matrix: sparse.csr_array, dtype: type = np.float32) -> "Csr":
        """Return the arrays of a SciPy matrix."""
        indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.indptr.astype(np.int64), indices, matrix.data.astype(dtype, copy=False))
