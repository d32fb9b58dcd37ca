"""Scaling the rows of a dense or sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms


def unit_rows(matrix: Any) -> Any:
    """Return the rows at length 1, or 0. scikit-learn's `normalize` is slow to import."""
    lengths = row_norms(matrix)[:, None]
    scaled = matrix / np.where(lengths > 0, lengths, 1)
    return sparse.csr_array(scaled) if sparse.issparse(matrix) else scaled
