"""The classic baseline for lists of links, in SciPy alone."""

import numpy as np
from scipy import sparse


def adamic_adar(graph, nodes):
    """Return each node's ten best non-neighbors by common neighbors, weighted by 1 / log degree."""
    neighbors = graph[nodes]
    weights = 1 / np.log(np.maximum(graph.sum(axis=1), 2))
    scores = (neighbors * weights) @ graph
    excluded = neighbors + sparse.eye_array(graph.shape[0], format="csr")[nodes]
    scores = (scores - scores * excluded).tocoo()
    order = np.lexsort((-scores.data, scores.row))
    sources = scores.row[order]
    targets = scores.col[order]
    ranks = np.arange(len(order)) - np.searchsorted(sources, sources)
    return np.column_stack([nodes[sources], targets])[ranks < 10]
