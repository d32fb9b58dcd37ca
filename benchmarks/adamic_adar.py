"""The classic baseline for lists of links, in SciPy alone."""

import numpy as np
from scipy import sparse


def adamic_adar(graph, nodes):
    """Return each node's ten best non-neighbors by common neighbors, weighted by 1 / log degree."""
    rows = graph[nodes]
    scores = (rows * (1 / np.log(np.maximum(graph.sum(axis=1), 2)))) @ graph
    scores = (
        scores - scores * (rows + sparse.eye_array(graph.shape[0], format="csr")[nodes])
    ).tocoo()
    order = np.lexsort((-scores.data, scores.row))
    source, target = scores.row[order], scores.col[order]
    return np.c_[nodes[source], target][
        np.arange(len(order)) - np.searchsorted(source, source) < 10
    ]
