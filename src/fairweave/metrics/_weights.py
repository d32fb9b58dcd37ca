"""A graph's matrix of weights, taken as given: it is not made symmetric and keeps its loops."""

from typing import Any

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import as_weight_matrix, check_weights
from fairweave.errors import InputError


def as_square(graph: Any) -> sparse.csr_array:
    """Return the graph as a square CSR array."""
    graph = as_weight_matrix(graph)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise InputError(f"A graph must be a square matrix, not one of shape {graph.shape}.")
    return graph


def check_matrix_weights(graph: sparse.csr_array) -> None:
    """Refuse weights that are negative or not finite."""
    weights = graph.data
    if weights.size and not 0 <= weights.min() <= weights.max() < np.inf:
        entries = graph.tocoo()
        check_weights(np.column_stack(entries.coords), entries.data)
