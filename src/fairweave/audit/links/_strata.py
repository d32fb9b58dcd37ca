"""A pair's place in the graph: the degree of its ends, and the distance between them."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel

DEGREE_STRATA = ("0", "1", *(f"{2**k}-{2 ** (k + 1) - 1}" for k in range(1, 10)), "1024+")
HOP_STRATA = ("1", "2", "3+")
NEIGHBORS, SHARED_NEIGHBOR, FURTHER = range(len(HOP_STRATA))


def degree_strata(graph: sparse.csr_array, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each pair's position in `DEGREE_STRATA`, by the lower degree of its two ends."""
    _, bit_lengths = np.frexp(np.diff(graph.indptr))
    node_strata = np.minimum(bit_lengths, len(DEGREE_STRATA) - 1)
    return np.minimum(node_strata[sources], node_strata[targets])


def hop_strata(graph: sparse.csr_array, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each pair's position in `HOP_STRATA`. The graph's rows must be sorted."""
    return _hop_strata(graph.indptr, graph.indices, sources, targets)


@kernel
def _hop_strata(
    indptr: np.ndarray, indices: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Look up each neighbor of the end with fewer among the other end's, by binary search."""
    strata = np.full(len(sources), FURTHER)
    for pair in range(len(sources)):
        small, large = sources[pair], targets[pair]
        if indptr[small + 1] - indptr[small] > indptr[large + 1] - indptr[large]:
            small, large = large, small
        # Both rows are sorted, so each search starts where the last one ended.
        low = indptr[large]
        row_end = indptr[large + 1]
        for edge in range(indptr[small], indptr[small + 1]):
            neighbor = indices[edge]
            if neighbor == large:
                strata[pair] = NEIGHBORS
                break
            high = row_end
            while strata[pair] == FURTHER and low < high:
                middle = (low + high) // 2
                if indices[middle] == neighbor:
                    strata[pair] = SHARED_NEIGHBOR
                elif indices[middle] < neighbor:
                    low = middle + 1
                else:
                    high = middle
    return strata
