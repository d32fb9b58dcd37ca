"""One reading of a user's graph for every entrance."""

from typing import Any

import numpy as np
from scipy import sparse

from fairweave.errors import InputError


def as_adjacency(graph: Any) -> sparse.csr_array:
    """Return a symmetric float64 CSR array without self-loops or stored zeros.

    An edge given in both directions keeps the larger of its weights.
    """
    if np.ndim(graph) != 2 or np.shape(graph)[0] != np.shape(graph)[1]:
        raise InputError(f"An adjacency matrix must be square, not of shape {np.shape(graph)}.")
    edges = sparse.coo_array(graph, dtype=np.float64)
    is_valid = np.isfinite(edges.data) & (edges.data >= 0)
    if not is_valid.all():
        at = is_valid.argmin()
        raise InputError(
            f"The edge in row {edges.row[at]}, column {edges.col[at]} has weight "
            f"{edges.data[at]}. Weights must be finite and not negative."
        )
    keep = edges.row != edges.col
    ends = edges.row[keep].astype(np.int32), edges.col[keep].astype(np.int32)
    directed = sparse.csr_array((edges.data[keep], ends), shape=edges.shape)
    return directed.maximum(directed.T).tocsr()
